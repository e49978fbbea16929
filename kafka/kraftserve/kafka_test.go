package kraftserve

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/kraft"
	"kastellan/kafka/spec"
)

// The node rolls a segment each second, and keeps only what its newest snapshot lacks. It looks for what to delete once a minute.
const forgetful = `
metadata.log.segment.ms=1000
metadata.log.max.record.bytes.between.snapshots=30000
metadata.max.retention.bytes=1
log.retention.hours=3
`

const secret = "hunter2"

// world is a real node with two more brokers that only its controller knows.
type world struct {
	*kafkatest.Broker
	t          *testing.T
	admin      *kadm.Client
	raw        *kgo.Client
	client     *cluster.Client
	two, three *kafkatest.Phantom
	folder     string
}

func (w *world) await(what string, differs func() string) {
	w.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); differs() != ""; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s: %s", what, differs())
		}
	}
}

func (w *world) create(name string, configs map[string]string, replicas ...[]int32) {
	w.t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for number, brokers := range replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(number), Replicas: brokers})
	}
	for name, value := range configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: 60_000}
	if answer := must(request.RequestWith(w.t.Context(), w.raw)).Topics[0]; answer.ErrorCode != 0 {
		w.t.Fatalf("creating %s: %s", name, *answer.ErrorMessage)
	}
}

func (w *world) tool(tool kafkatest.Tool, args string) {
	w.t.Helper()
	w.RunWarm(w.t, tool, strings.Fields(args)...)
}

// beforeTheSnapshot and afterTheSnapshot each use every kind of record that an admin can cause.
func (w *world) beforeTheSnapshot() {
	w.create("orders", map[string]string{
		"cleanup.policy": " delete , compact", "min.cleanable.dirty.ratio": "0.0001", "retention.ms": "+0315576000000", "preallocate": "FALSE", "segment.ms": "600000",
	}, []int32{1, 2}, []int32{2, 3}, []int32{3, 1})
	w.create("again", map[string]string{"retention.bytes": "5"}, []int32{1}, []int32{1})
	w.create("gone", nil, []int32{2})
	w.create("strict", map[string]string{"min.insync.replicas": "2", "cleanup.policy": "", "min.cleanable.dirty.ratio": "1"}, []int32{2, 3}, []int32{3, 2})
	must(w.admin.DeleteTopic(w.t.Context(), "gone"))
	w.tool(kafkatest.ACLsTool, "--add --allow-principal User:CN=app,OU=ops --consumer --topic orders --group billing")
	w.tool(kafkatest.ACLsTool, "--add --deny-principal User:* --deny-host 10.0.0.1 --operation All --resource-pattern-type prefixed --topic ord --transactional-id tx")
	w.tool(kafkatest.ACLsTool, "--add --allow-principal User:old --operation Describe --topic * --cluster")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type users --entity-name app --entity-type clients --entity-default --add-config producer_byte_rate=1024,request_percentage=12.5")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type users --entity-name app --add-config SCRAM-SHA-256=[iterations=8192,password="+secret+"]")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type brokers --entity-name 1 --add-config listener.name.other.ssl.keystore.password="+secret+",num.replica.fetchers=2")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type brokers --entity-default --add-config message.max.bytes=2000000")
	w.create("wide", nil, slices.Repeat([][]int32{{2, 3}}, 400)...)
}

func (w *world) afterTheSnapshot() {
	w.create("again", map[string]string{"compression.type": "zstd"}, []int32{1, 3})
	w.create("only-three", nil, []int32{3})
	w.tool(kafkatest.TopicsTool, "--alter --topic orders --partitions 4 --replica-assignment 1:2,2:3,3:1,1:3")
	w.tool(kafkatest.ConfigsTool, "--alter --topic orders --delete-config segment.ms --add-config max.message.bytes=5000")
	w.tool(kafkatest.ACLsTool, "--remove --force --allow-principal User:old --operation Describe --cluster")
	w.tool(kafkatest.ACLsTool, "--add --allow-principal User:new --operation CreateTokens --user-principal app")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type users --entity-name app --entity-type clients --entity-default --delete-config request_percentage")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type ips --entity-name 127.0.0.9 --add-config connection_creation_rate=5")
	w.tool(kafkatest.ConfigsTool, "--alter --entity-type users --entity-name "+kafkatest.Scram+" --delete-config SCRAM-SHA-256")
	// The first of these moves never ends, and the second does at once.
	moves := kadm.AlterPartitionAssignmentsReq{"again": {0: {1, 2}}, "orders": {0: {1}}}
	if err := must(w.admin.AlterPartitionAssignments(w.t.Context(), moves)).Error(); err != nil {
		w.t.Fatal(err)
	}
	must(w.admin.DeleteTopics(w.t.Context(), "wide", "wider"))
	w.three.Fence(w.t, true)
}

func (w *world) liveExport() string {
	names := slices.Collect(maps.Keys(must(w.client.Read(w.t.Context(), kafka.Scope{})).Topics))
	state := must(w.client.Read(w.t.Context(), kafka.Scope{Topics: names, ACLs: true, Quotas: true}))
	return must(spec.Export(slices.Collect(maps.Values(state.Topics)), slices.Collect(maps.Keys(state.ACLs)), spec.ExportOptions{Quotas: state.Quotas})).Text
}

// exportDiffers compares all but the heading.
func (w *world) exportDiffers(until kraft.Until, live string) string {
	image, err := kraft.Read(os.DirFS(w.folder), until)
	if err != nil {
		return err.Error()
	}
	if _, text, _ := strings.Cut(must(image.Export(kraft.Selection{WithQuotas: true})).Text, "\n\n"); text != live || len(image.Skipped) > 0 {
		return fmt.Sprintf("the log has\n%s\nand the cluster\n%s\n%q", text, live, image.Warnings)
	}
	return ""
}

func TestOnKafkaALogSaysWhatItsClusterDoes(t *testing.T) {
	w := &world{Broker: kafkatest.Private(t, forgetful), t: t}
	w.raw, w.client = w.AsCluster(t).Client(t), kafkatest.Open(t, w.Properties(kafkatest.Admin))
	w.admin, w.folder = kadm.NewClient(w.raw), w.File("data/"+kraft.FolderName)
	w.two, w.three = w.Phantom(t, 2, "east"), w.Phantom(t, 3, "west")
	w.beforeTheSnapshot()
	w.await("the first export", func() string { return w.exportDiffers(kraft.Until{}, w.liveExport()) })
	// Kafka deletes nothing until it has two snapshots.
	w.await("a snapshot", func() string {
		if len(must(filepath.Glob(filepath.Join(w.folder, "*[1-9].checkpoint")))) == 0 {
			return "there is none"
		}
		return ""
	})
	w.create("wider", nil, slices.Repeat([][]int32{{2}}, 600)...)
	w.await("Kafka to delete its first segment", func() string {
		return strings.Join(must(filepath.Glob(filepath.Join(w.folder, kafkatest.SegmentName(0)))), "")
	})
	// The clock is read between two milliseconds in which nothing was changed.
	before, moment := w.liveExport(), time.Now()
	time.Sleep(5 * time.Millisecond)
	must(w.admin.DeleteTopic(t.Context(), "again"))
	w.afterTheSnapshot()
	w.await("the last export", func() string { return w.exportDiffers(kraft.Until{}, w.liveExport()) })

	var mistake kraft.Event
	must(kraft.History(os.DirFS(w.folder), kraft.Until{}, func(event kraft.Event) {
		if strings.HasPrefix(event.What, "topic again is deleted") {
			mistake = event
		}
	}))
	for _, until := range []string{fmt.Sprint(mistake.Offset), mistake.At.Format(kraft.TimeLayout), moment.Format(time.RFC3339Nano)} {
		if differs := w.exportDiffers(must(kraft.ParseUntil(until)), before); differs != "" || !strings.Contains(before, "retention.bytes: 5") {
			t.Errorf("until %s %s", until, differs)
		}
	}
	image := must(kraft.Read(os.DirFS(w.folder), kraft.Until{}))
	if image.Snapshot == "" {
		t.Error("it read no snapshot")
	}
	address := serve(t, &Server{Image: image, ClusterID: w.ClusterID, Properties: must(conn.ParseProperties(must(os.ReadFile(w.File("server.properties")))))})
	w.comparePages(address)
	w.compareTools(address)
	w.compareReads(address)
	w.tryWrites(address)
}

// comparePages puts the same DescribeTopicPartitions to both, page by page.
func (w *world) comparePages(address string) {
	type cursor = kmsg.DescribeTopicPartitionsRequestCursor
	served := brokerAt(w.t, address)
	page := func(broker *kgo.Broker, request kmsg.DescribeTopicPartitionsRequest) (string, *cursor) {
		response := must(request.RequestWith(w.t.Context(), broker))
		for i := range response.Topics {
			response.Topics[i].AuthorizedOperations = 0
		}
		if next := response.NextCursor; next != nil {
			return string(must(json.Marshal(response))), &cursor{Topic: next.Topic, Partition: next.Partition}
		}
		return string(must(json.Marshal(response))), nil
	}
	var all string
	for _, names := range [][]string{nil, {"orders"}, {"gone"}, {"strict", "no such", "again", "orders", "gone", "orders", "__consumer_offsets", "zz"}} {
		for _, limit := range []int32{-1, 1, 3, 4, 2000} {
			for _, start := range []*cursor{nil, {Topic: "orders", Partition: 2}, {Topic: "orders", Partition: 9}, {Topic: "orders", Partition: -1}, {Topic: "b"}} {
				request := kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit, Cursor: start}
				for _, name := range names {
					request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
				}
				for more := true; more; more = request.Cursor != nil {
					got, _ := page(served, request)
					want, next := page(w.raw.SeedBrokers()[0], request)
					if got != want {
						w.t.Fatalf("%+v from %+v gives\n%s\nand Kafka\n%s", request, request.Cursor, got, want)
					}
					request.Cursor, all = next, all+got
				}
			}
		}
	}
	for _, seen := range []string{`"EligibleLeaderReplicas":[3]`, `"LeaderID":-1`, `"LeaderEpoch":1`, `"OfflineReplicas":[3]`, `"ErrorCode":3,`, `"ErrorCode":17`, `"ErrorCode":42`} {
		if !strings.Contains(all, seen) {
			w.t.Errorf("no page had %s", seen)
		}
	}
}

// words sorts them, since the tools print sets in any order.
func words(output string) []string {
	return slices.Sorted(strings.FieldsFuncSeq(output, func(r rune) bool { return r == '\n' || r == ',' || r == '\t' || r == ' ' }))
}

func (w *world) compareTools(address string) {
	id := must(w.client.Read(w.t.Context(), kafka.Scope{})).Topics["again"].ID
	for _, c := range []struct {
		tool      kafkatest.Tool
		args, has string
	}{
		{kafkatest.TopicsTool, "--list", "only-three"},
		{kafkatest.TopicsTool, "--describe", "Adding Replicas: 2\tRemoving Replicas: 3"},
		{kafkatest.TopicsTool, "--describe --topic again", "TopicId: " + id},
		{kafkatest.TopicsTool, "--describe --topic-id=" + id, "Topic: again"},
		{kafkatest.TopicsTool, "--describe --topic orders --partition-size-limit-per-response 1", "min.cleanable.dirty.ratio=1.0E-4"},
		{kafkatest.TopicsTool, "--describe --under-min-isr-partitions", "strict"},
		{kafkatest.TopicsTool, "--describe --unavailable-partitions", "only-three"},
		{kafkatest.ACLsTool, "--list", "CREATE_TOKENS"},
		{kafkatest.ACLsTool, "--list --topic orders", "OU=ops"},
		{kafkatest.ACLsTool, "--list --topic orders --resource-pattern-type match", "User:old"},
		{kafkatest.ACLsTool, "--list --topic ord --resource-pattern-type any --principal User:*", "DENY"},
		{kafkatest.ConfigsTool, "--describe --entity-type users", "iterations=8192"},
		{kafkatest.ConfigsTool, "--describe --entity-type users --entity-name app --entity-type clients --entity-default", "producer_byte_rate=1024"},
		{kafkatest.ConfigsTool, "--describe --entity-type ips", "127.0.0.9"},
		{kafkatest.ConfigsTool, "--describe --entity-type topics --entity-name strict", "min.insync.replicas=2"},
		{kafkatest.ConfigsTool, "--describe --entity-type brokers --entity-name 1", "password=null sensitive=true"},
		{kafkatest.ConfigsTool, "--describe --entity-type brokers --entity-default", "message.max.bytes=2000000"},
		{kafkatest.ReassignTool, "--list", "again-0"},
	} {
		got, err := w.TryWarm(w.t, c.tool, append([]string{"--bootstrap-server", address}, strings.Fields(c.args)...)...)
		want := w.RunWarm(w.t, c.tool, strings.Fields(c.args)...)
		if err != nil || !strings.Contains(got, c.has) || strings.Contains(got, secret) || !slices.Equal(words(withoutSynonyms(got)), words(withoutSynonyms(want))) {
			w.t.Errorf("%s: %v\n%s\nand from Kafka\n%s", c.args, err, got, want)
		}
	}
}

// withoutSynonyms drops what the config tool prints of the values that don't count, among which are Kafka's built-in ones.
func withoutSynonyms(output string) (kept string) {
	for line := range strings.Lines(output) {
		line, _, _ = strings.Cut(line, "synonyms=")
		kept += line + "\n"
	}
	return kept
}

// compareReads has both of the console's clients read the log.
func (w *world) compareReads(address string) {
	live := w.liveExport()
	served := *w
	served.client = kafkatest.Open(w.t, map[string]string{"bootstrap.servers": address})
	if got := served.liveExport(); got != live {
		w.t.Errorf("through the server, the export is\n%s", got)
	}
	state := must(served.client.Read(w.t.Context(), kafka.Scope{Topics: []string{"again", "gone"}}))
	inherited := state.Topics["again"].Inherited
	if state.ClusterID != kafka.MetadataLogID(w.ClusterID) || len(state.Brokers) != 2 || !state.Absent["gone"] ||
		inherited[kafka.RetentionMs] != "10800000" || inherited[kafka.MaxMessageBytes] != "2000000" {
		w.t.Errorf("got %+v", state)
	}
	told := must(json.Marshal(served.client.BrokerConfigs(w.t.Context(), 1)))
	if text := string(told); strings.Contains(text, "secret") || strings.Contains(text, secret) || !strings.Contains(text, "log.retention.hours") {
		w.t.Errorf("the broker's configs are %s", told)
	}
}

func (w *world) tryWrites(address string) {
	for tool, all := range map[kafkatest.Tool][]string{
		kafkatest.TopicsTool: {"--create --topic new", "--delete --topic orders", "--alter --topic orders --partitions 9"},
		kafkatest.ACLsTool:   {"--add --allow-principal User:x --operation Read --topic x", "--remove --force --topic orders"},
	} {
		for _, args := range all {
			output, err := w.TryWarm(w.t, tool, append([]string{"--bootstrap-server", address}, strings.Fields(args)...)...)
			if err == nil || !strings.Contains(err.Error(), *why) {
				w.t.Errorf("%s: %v\n%s", args, err, output)
			}
		}
	}
	// The config tool prints its errors where they aren't kept.
	client := must(kadm.NewOptClient(kgo.SeedBrokers(address)))
	defer client.Close()
	set := []kadm.AlterConfig{{Name: kafka.RetentionMs, Value: new("1")}}
	for _, answer := range append(must(client.AlterTopicConfigs(w.t.Context(), set, "orders")), must(client.AlterTopicConfigsState(w.t.Context(), set, "orders"))[0]) {
		if !errors.Is(answer.Err, kerr.PolicyViolation) || answer.ErrMessage != *why {
			w.t.Errorf("got %+v", answer)
		}
	}
}
