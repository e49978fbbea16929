package kafkatest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"kastellan/kafka/conn"
)

// JavaClient is Kafka's Java clients under some properties. Each call connects and logs in afresh. Its error
// is the client's, with the name of the exception, such as TopicAuthorizationException.
type JavaClient struct {
	java       *javaClients
	properties map[string]string
}

// jvm is the package's, started at its first use.
func (b *Broker) jvm(tb testing.TB) *javaClients {
	tb.Helper()
	shared.Lock()
	if shared.java == nil {
		shared.java = &javaClients{classpath: b.classpath}
	}
	java := shared.java
	shared.Unlock()
	java.started(tb)
	return java
}

// Java gives clients with these properties. Unless they say otherwise, the clients bootstrap from the broker.
func (b *Broker) Java(tb testing.TB, properties map[string]string) JavaClient {
	tb.Helper()
	client := JavaClient{b.jvm(tb), map[string]string{"bootstrap.servers": b.Address, "enable.metrics.push": "false", "max.block.ms": "30000"}}
	maps.Copy(client.properties, properties)
	return client
}

// With is the client with one more property, such as a transactional.id.
func (c JavaClient) With(key, value string) JavaClient {
	c.properties = maps.Clone(c.properties)
	c.properties[key] = value
	return c
}

// LogIn only connects, which takes no ACL. A wrong password gives a SaslAuthenticationException.
func (c JavaClient) LogIn() error {
	return c.java.post("login", javaCall{Properties: c.properties}, nil)
}

// Produce sends values, in one transaction if there is a transactional.id.
func (c JavaClient) Produce(topic string, values ...string) error {
	records := make([]Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	return c.java.post("produce", javaCall{Properties: c.properties, Topic: topic, Records: records}, nil)
}

// Consume joins a group, reads the committed values from its offsets or else the start to the end, commits and leaves.
func (c JavaClient) Consume(group, topic string) (values []string, err error) {
	var records []Record
	err = c.java.post("consume", javaCall{Properties: c.With("group.id", group).properties, Topic: topic, Load: Load{Records: 1 << 30}}, &records)
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values, err
}

// Login is the client properties of any user, with PLAIN or a SCRAM mechanism.
func (b *Broker) Login(mechanism, user, password string) map[string]string {
	module, quote := "scram.ScramLoginModule", strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	if mechanism == conn.Plain {
		module = "plain.PlainLoginModule"
	}
	return map[string]string{
		"bootstrap.servers": b.Address, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism,
		"sasl.jaas.config": fmt.Sprintf(`org.apache.kafka.common.security.%s required username="%s" password="%s";`, module, quote(user), quote(password)),
	}
}

// TokenLogin is the client properties of a delegation token. The HMAC is in base64.
func (b *Broker) TokenLogin(id, hmac string) map[string]string {
	properties := b.Login(conn.ScramSHA256, id, hmac)
	properties["sasl.jaas.config"] = strings.TrimSuffix(properties["sasl.jaas.config"], ";") + ` tokenauth="true";`
	return properties
}

// RunWarm is Run in the JVM of the Java clients, which saves the seconds that a new one takes to start.
func (b *Broker) RunWarm(tb testing.TB, tool Tool, args ...string) (output string) {
	tb.Helper()
	output, err := b.TryWarm(tb, tool, b.asAdmin(args)...)
	if err != nil {
		tb.Fatalf("%s %s: %v\n%s", tool, strings.Join(args, " "), err, b.jvm(tb).host.process.Output())
	}
	return output
}

// TryWarm is RunWarm with only these arguments, so the tool can be aimed at another server. The error is the tool's.
func (b *Broker) TryWarm(tb testing.TB, tool Tool, args ...string) (output string, err error) {
	tb.Helper()
	err = b.jvm(tb).post("tool", javaCall{Command: append([]string{string(tool)}, args...)}, &output)
	return output, err
}
