package main

import (
	"crypto/md5"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/api"
	"kastellan/kafka/kafkatest"
)

// Neither connector has brokers of its own, and one store holds both the key and the authority.
const brooklinProperties = `brooklin.server.coordinator.cluster=mirrors
brooklin.server.coordinator.zkAddress=127.0.0.1:2181
brooklin.server.httpPort=PORT
brooklin.server.connectorNames=dev_ssl,stg_plaintext
brooklin.server.transportProviderNames=dev_ssl,stg_plaintext
brooklin.server.connector.dev_ssl.factoryClassName=com.linkedin.datastream.connectors.kafka.mirrormaker.KafkaMirrorMakerConnectorFactory
brooklin.server.connector.dev_ssl.consumer.security.protocol=ssl
brooklin.server.connector.dev_ssl.consumer.ssl.keystore.type=JKS
brooklin.server.connector.dev_ssl.consumer.ssl.keystore.location=STORE
brooklin.server.connector.dev_ssl.consumer.ssl.keystore.password=SECRET
brooklin.server.connector.dev_ssl.consumer.ssl.truststore.location=STORE
brooklin.server.connector.dev_ssl.consumer.ssl.truststore.password=SECRET
brooklin.server.transportProvider.dev_ssl.factoryClassName=com.linkedin.datastream.kafka.KafkaTransportProviderAdminFactory
brooklin.server.transportProvider.dev_ssl.bootstrap.servers= DEV
brooklin.server.transportProvider.dev_ssl.client.id=dev_ssl-producer
brooklin.server.transportProvider.dev_ssl.security.protocol=ssl
brooklin.server.transportProvider.dev_ssl.ssl.keystore.type=JKS
brooklin.server.transportProvider.dev_ssl.ssl.keystore.location=STORE
brooklin.server.transportProvider.dev_ssl.ssl.keystore.password=SECRET
brooklin.server.transportProvider.dev_ssl.ssl.truststore.location=STORE
brooklin.server.transportProvider.dev_ssl.ssl.truststore.password=SECRET
brooklin.server.connector.stg_plaintext.factoryClassName=com.linkedin.datastream.connectors.kafka.mirrormaker.KafkaMirrorMakerConnectorFactory
brooklin.server.connector.stg_plaintext.isGroupIdHashingEnabled=true
brooklin.server.connector.stg_plaintext.consumer.auto.offset.reset=latest
brooklin.server.transportProvider.stg_plaintext.factoryClassName=com.linkedin.datastream.kafka.KafkaTransportProviderAdminFactory
brooklin.server.transportProvider.stg_plaintext.bootstrap.servers=STG
`

const brooklinAnswer = `{"elements": [
 {"name": "TICKET-1", "connectorName": "dev_ssl", "transportProviderName": "stg_plaintext", "Status": "READY",
  "source": {"connectionString": "kafkassl://DEV/PREFIXorders "}, "destination": {"connectionString": "kafka://STG/PREFIXcopy"},
  "metadata": {"owner": "shop", "group.id": "PREFIXgroup ", "system.auto.offset.reset": "latest", "system.destination.identityPartitioningEnabled": "false"}},
 {"name": "PREFIXback", "connectorName": "stg_plaintext", "transportProviderName": "dev_ssl", "Status": "READY",
  "source": {"connectionString": "kafka://STG/^PREFIXref.*$"}, "destination": {"connectionString": "kafkassl://DEV/*"},
  "metadata": {"owner": "shop", "system.destination.identityPartitioningEnabled": "true"}}
], "paging": {"count": 10, "start": 0, "links": []}}`

const heldDatastream = `{"name": "held", "connectorName": "dev_ssl", "transportProviderName": "stg_plaintext", "Status": "READY",
 "source": {"connectionString": "kafkassl://DEV/PREFIXorders"}, "destination": {"connectionString": "kafka://STG/*"},
 "metadata": {"owner": "shop", "system.taskPrefix": "held", "system.pausedSourcePartitions": "{\"PREFIXorders\":[\"2\",\"1\"]}"}}`

// readAll gives what a topic has, once that is at least a number of records.
func readAll(t *testing.T, broker *kafkatest.Broker, topic string, atLeast int) (records []*kgo.Record) {
	client, count := connect(t, broker, kgo.ConsumeTopics(topic)), 0
	kafkatest.Await(t, func() error {
		count = 0
		ends, err := kadm.NewClient(connect(t, broker)).ListEndOffsets(t.Context(), topic)
		ends.Each(func(end kadm.ListedOffset) { count += int(max(0, end.Offset)) })
		if count < atLeast {
			return fmt.Errorf("topic %s has %d records (%v)", topic, count, err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	for client.ForceMetadataRefresh(); len(records) < count; {
		records = append(records, client.PollFetches(t.Context()).Records()...)
	}
	return records
}

func TestImportedStreamsGoOnFromBrooklinsOffsets(t *testing.T) {
	const javaProducer, written, midway = kafkatest.Tool("org.apache.kafka.tools.VerifiableProducer"), 300, 20
	dev, stg := kafkatest.Shared(t, kafkatest.Encrypted), kafkatest.Shared(t, kafkatest.NoAuthorizer)
	prefix, dir := kafkatest.Prefix(), t.TempDir()
	orders, copied, reference := prefix+"orders", prefix+"copy", prefix+"reference"
	must(kadm.NewClient(connect(t, dev)).CreateTopic(t.Context(), 3, 1, nil, orders))
	must(kadm.NewClient(connect(t, stg)).CreateTopics(t.Context(), 5, 1, nil, copied, reference))
	// The reference shows where Java puts each key among five partitions.
	for broker, topic := range map[*kafkatest.Broker]string{dev: orders, stg: reference} {
		broker.Run(t, javaProducer, "--topic", topic, "--max-messages", strconv.Itoa(written), "--repeating-keys", "100")
	}
	dev.Run(t, kafkatest.GroupsTool, "--group", prefix+"group ", "--topic", orders, "--reset-offsets", "--to-offset", strconv.Itoa(midway), "--execute")
	hashed := fmt.Sprintf("mirrors.%x", md5.Sum([]byte(prefix+"back")))
	stg.Run(t, kafkatest.GroupsTool, "--group", hashed, "--topic", reference+":0,1", "--reset-offsets", "--to-offset", strconv.Itoa(midway), "--execute")

	_, port, _ := strings.Cut(must(kafkatest.FreeAddress()), ":")
	fill := strings.NewReplacer("PORT", port, "PREFIX", prefix, "STORE", dev.File("both.jks"), "SECRET", kafkatest.StorePassword,
		"DEV", dev.ListenerProperties(kafkatest.MutualTLS)["bootstrap.servers"], "STG", stg.Address)
	save := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	load := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
	run := func(input string, args ...string) string {
		command := exec.CommandContext(t.Context(), "kastellan", args...)
		command.Dir, command.Stdin = dir, strings.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil || strings.Contains(string(output), kafkatest.StorePassword) {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	save("server.properties", fill.Replace(brooklinProperties))
	if report := run(fill.Replace(brooklinAnswer), "import", "brooklin", "server.properties", "-", "--approvals", "0", "--anonymous-as", "ops"); strings.Contains(report, "To put right") {
		t.Error(report)
	}
	const config = "imported/kastellan.yaml"
	save(config, strings.Replace(load(config), "127.0.0.1:8080", "127.0.0.1:0", 1))
	run("correct horse\n", "user", "add", "ops", "--role", "admin", "--password-stdin", "--config", config)
	token := run("", "token", "create", "ops", "--config", config)
	s := start(t, "serve", "--config", filepath.Join(dir, config))
	s.token = token
	defer s.stop(t)
	for destination, told := range map[string]string{
		"stg_plaintext": "it goes on from the group's offset in 3 partitions",
		"dev_ssl":       "it goes on from the group's offset in 2 partitions; with start: latest, it leaves out",
	} {
		call[api.Spec](t, s, http.MethodPut, "/specs/"+destination, load("imported/specs/to-"+destination+".yaml"))
		change := call[api.Change](t, s, http.MethodPost, "/changes", fmt.Sprintf(`{"spec": %q, "cluster": %[1]q, "reason": "Leaving Brooklin"}`, destination))
		if !strings.Contains(fmt.Sprint(change.Findings), told) {
			t.Errorf("the plan for %s says %v", destination, change.Findings)
		}
		call[api.Change](t, s, http.MethodPost, fmt.Sprintf("/changes/%d/apply", change.ID), "")
	}

	byJava, want, wantBack := map[string]int32{}, map[string]int32{}, map[string]int32{}
	for _, record := range readAll(t, stg, reference, written) {
		if byJava[string(record.Key)] = record.Partition; record.Partition < 2 && record.Offset >= midway {
			wantBack[string(record.Value)] = record.Partition
		}
	}
	for _, record := range readAll(t, dev, orders, written) {
		if record.Offset >= midway {
			want[string(record.Value)] = byJava[string(record.Key)]
		}
	}
	arrives := func(broker *kafkatest.Broker, stream, topic string, want map[string]int32) {
		readAll(t, broker, topic, len(want))
		kafkatest.Await(t, func() error {
			if now := call[api.Stream](t, s, http.MethodGet, "/streams/"+stream, ""); now.State != "running" || now.Lag == nil || *now.Lag != 0 {
				return fmt.Errorf("the stream is %+v", now)
			}
			return nil
		})
		records, got := readAll(t, broker, topic, len(want)), map[string]int32{}
		for _, record := range records {
			got[string(record.Value)] = record.Partition
		}
		if len(want) == 0 || len(records) != len(want) || !maps.Equal(got, want) {
			t.Errorf("%s has %d records in the partitions %v, want %v", topic, len(records), got, want)
		}
	}
	arrives(stg, "TICKET-1", copied, want)
	arrives(dev, prefix+"back", reference, wantBack)
	if groups := must(kadm.NewClient(connect(t, dev)).ListGroups(t.Context())).Groups(); slices.Contains(groups, prefix+"group") {
		t.Errorf("the group's space was lost: %q", groups)
	}

	// Scripts go on with Brooklin's port and names.
	script := func(method, path, body string, want int) string {
		request := must(http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:"+port+"/datastream"+path, strings.NewReader(fill.Replace(body))))
		request.Header.Set("Content-Type", "application/json")
		response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed on the next line.
		defer response.Body.Close()
		answer := string(must(io.ReadAll(response.Body)))
		if response.StatusCode != want {
			t.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
		}
		return answer
	}
	script(http.MethodPost, "/TICKET-1?action=pause", "", http.StatusOK)
	script(http.MethodDelete, "/TICKET-1", "", http.StatusConflict)
	script(http.MethodPost, "", heldDatastream, http.StatusCreated)
	if answer := script(http.MethodGet, "/held", "", http.StatusOK); !strings.Contains(answer, `orders\":[\"1\",\"2\"]`) {
		t.Errorf("its partitions aren't paused: %s", answer)
	}
}
