package cluster_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/clientconfig"
	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
)

// This is here, and not with clientconfig, because this package has the broker.
func TestReadySettingsWorkWithKafkasToolsAndJavaClient(t *testing.T) {
	t.Parallel()
	broker, name, dir := kafkatest.Shared(t, kafkatest.Encrypted), kafkatest.Prefix(), t.TempDir()
	user, admin := name+`O'Neil "the\ user" \u0041`, kafkatest.Open(t, broker.Properties(kafkatest.Admin))
	if err := admin.SetScramCredential(t.Context(), user, kafka.ScramCredential{Mechanism: kafka.ScramSHA512, Iterations: kafka.MinIterations}, `a\b"c`); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []kafka.ResourceType{kafka.ResourceTopic, kafka.ResourceGroup} {
		on := kafka.Resource{Type: kind, Pattern: kafka.Prefixed, Name: name}
		admin.CreateACLs(t.Context(), []kafka.ACL{{Resource: on, Principal: "User:" + user, Host: kafka.Wildcard, Operation: kafka.OpAll, Permission: kafka.Allow}})
	}
	soon(t, func() error { return admin.TryPassword(t.Context(), user, kafka.ScramSHA512, `a\b"c`) })
	listener := kafkatest.Settings(t, broker.ListenerProperties(kafkatest.SASLOverTLS)).Door("").Listener
	listener.Mechanism = conn.ScramSHA512
	texts := map[string]string{}
	for _, snippet := range (clientconfig.Client{Listener: listener, User: user, Topic: name + "orders", Group: name + "it's $HOME"}).Snippets() {
		texts[snippet.ID] = strings.NewReplacer(clientconfig.TrustStore, broker.File("trust.jks"), clientconfig.TrustStorePassword, kafkatest.StorePassword).Replace(snippet.Text)
	}
	// The password is escaped as each snippet's note says.
	save := func(file, id, password string) string {
		file = filepath.Join(dir, file)
		if err := os.WriteFile(file, []byte(strings.Replace(texts[id], clientconfig.Password, password, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	if output := broker.RunJava(t, "", save("Example.java", "java", `a\\\\b\\\"c`)); output != "hello\n" {
		t.Errorf("the Java program printed %q", output)
	}

	// A shell splits the commands into words.
	script := strings.NewReplacer("kafka-console-producer.sh", `printf '%s\t'`, "kafka-console-consumer.sh", `printf '\n'; printf '%s\t'`,
		"client.properties", save("client.properties", "shell-file", `a\\\\b\\"c`)).Replace(texts["shell-commands"])
	words, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	if err != nil {
		t.Fatal(err)
	}
	produce, consume, _ := strings.Cut(string(words), "\n")
	split := func(words string) []string { return strings.Split(strings.TrimSpace(words), "\t") }
	broker.RunJava(t, "from the shell\n", "org.apache.kafka.tools.ConsoleProducer", split(produce)...)
	// The group is the Java program's, which has read the first record.
	output := broker.RunJava(t, "", "org.apache.kafka.tools.consumer.ConsoleConsumer", append(split(consume), "--max-messages", "1")...)
	if !strings.HasSuffix(output, "from the shell\n") {
		t.Errorf("the console consumer printed %q", output)
	}
}
