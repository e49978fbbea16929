package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

func franzClient(t *testing.T, properties map[string]string, more ...kgo.Opt) *kgo.Client {
	t.Helper()
	settings := kafkatest.Settings(t, properties)
	options, err := settings.FranzOptions(settings.Tokens())
	if err != nil {
		t.Fatal(err)
	}
	client, err := kgo.NewClient(append(options, more...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestOffsetsAndGroupsAreReadAsKafkaHasThem(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	login := broker.Properties(kafkatest.Admin)
	topic := kafka.Topic{Name: kafkatest.Prefix() + "orders", Partitions: 2}
	broker.Run(t, kafkatest.TopicsTool, "--create", "--topic", topic.Name, "--partitions", "2")
	toFirst := []kgo.Opt{kgo.DefaultProduceTopic(topic.Name), kgo.RecordPartitioner(kgo.ManualPartitioner())}
	open := franzClient(t, login, append(toFirst, kgo.TransactionalID(topic.Name))...)
	if err := open.BeginTransaction(); err != nil {
		t.Fatal(err)
	}
	for _, producer := range []*kgo.Client{franzClient(t, login, toFirst...), open} {
		if err := producer.ProduceSync(t.Context(), kgo.StringRecord("a"), kgo.StringRecord("b"), kgo.StringRecord("c")).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	client, limited := kafkatest.Open(t, login), kafkatest.Open(t, broker.Properties(kafkatest.Limited))
	topics, first := []kafka.Topic{topic}, kafka.TopicPartition{Topic: topic.Name}

	if ranges, err := client.Offsets(t.Context(), topics); err != nil || !slices.Equal(ranges[topic.Name], []kafka.OffsetRange{{End: 3}, {}}) {
		t.Errorf("with a transaction open after three records, read %v, %v", ranges, err)
	}
	if ranges, err := limited.Offsets(t.Context(), topics); err == nil {
		t.Errorf("a login with no rights read %v", ranges)
	}
	if sizes, denied := client.Sizes(t.Context(), topics), limited.Sizes(t.Context(), topics); len(sizes) != 2 || sizes[first] == 0 || len(denied) > 0 {
		t.Errorf("sizes are %v, and with no rights %v", sizes, denied)
	}

	for protocol, option := range map[string]kgo.Opt{"classic": kgo.Balancers(kgo.RangeBalancer()), "consumer": kgo.ServerSideBalancer()} {
		name := topic.Name + "-" + protocol
		if group, err := client.Group(t.Context(), name); err != nil || group.Exists || group.Denied {
			t.Errorf("before it exists, read %+v, %v", group, err)
		}
		member := franzClient(t, login, option, kgo.ClientID("reader"), kgo.ConsumerGroup(name), kgo.ConsumeTopics(topic.Name), kgo.DisableAutoCommit())
		if err := member.CommitRecords(t.Context(), member.PollRecords(t.Context(), 1).Records()...); err != nil {
			t.Fatal(err)
		}
		group, err := client.Group(t.Context(), name)
		if err != nil || !group.Exists || len(group.Members) != 1 || group.Members[0].ClientID != "reader" || group.Offsets[first] != 1 {
			t.Errorf("%s: read %+v, %v", protocol, group, err)
		}
		if group, err := limited.Group(t.Context(), name); err != nil || !group.Denied || group.Exists {
			t.Errorf("%s: a login with no rights read %+v, %v", protocol, group, err)
		}
	}
	listed := strings.Join(strings.Fields(broker.Run(t, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--list", "--type")), " ")
	for _, want := range []string{"%s-classic Classic", "%s-consumer Consumer"} {
		if want = fmt.Sprintf(want, topic.Name); !strings.Contains(listed, want) {
			t.Errorf("Kafka's tool lists %s, without %s", listed, want)
		}
	}
}

func TestAPartialReadOfOffsetsIsAnError(t *testing.T) {
	c := fake(t)
	client := kafkatest.Open(t, c.Properties())
	topics := []kafka.Topic{{Name: "orders", Partitions: 1}}
	if group, err := client.Group(t.Context(), "nobody"); err != nil || group.Exists {
		t.Errorf("read %+v, %v", group, err)
	}
	if ranges, err := client.Offsets(t.Context(), topics); err != nil || len(ranges["orders"]) != 1 {
		t.Errorf("read %+v, %v", ranges, err)
	}
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "orders", Err: kerr.UnknownServerError, Count: -1})
	if ranges, err := client.Offsets(t.Context(), topics); err == nil {
		t.Errorf("read %+v", ranges)
	}
}
