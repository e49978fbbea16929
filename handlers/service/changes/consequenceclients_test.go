package changes_test

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
)

// applications are the clients of a world's cluster. Their names may start with NS-.
type applications struct {
	*world
	properties map[string]string
	producer   *kgo.Client
	admin      *kadm.Client
	reader     *cluster.Client
}

func onBroker(w *world, broker *kafkatest.Broker) applications {
	return newApplications(w, broker.Properties(kafkatest.Admin))
}

func newApplications(w *world, properties map[string]string) applications {
	a := applications{world: w, properties: properties, reader: kafkatest.Open(w.TB, properties)}
	a.producer = a.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ManualFlushing())
	a.admin = kadm.NewClient(a.producer)
	return a
}

func (a applications) client(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(must(kafkatest.Settings(a.TB, a.properties).FranzOptions(nil)), options...)...))
	a.TB.Cleanup(client.Close)
	return client
}

func (a applications) create(topic string, partitions int32, configs map[string]string) {
	pointers := map[string]*string{}
	for name, value := range configs {
		pointers[name] = &value
	}
	must(a.admin.CreateTopic(a.Ctx, partitions, 1, pointers, a.own(topic)))
	a.awaitLeader(topic, int(partitions))
}

func (a applications) awaitLeader(topic string, partitions int) {
	kafkatest.Await(a.TB, func() error {
		_, err := a.reader.Offsets(a.Ctx, []kafka.Topic{{Name: a.own(topic), Partitions: partitions}})
		return err
	})
}

// tryWrite sends records of one size together, as one batch once the producer knows the topic.
func (a applications) tryWrite(topic string, partition int32, count, size int, at time.Time) (err error) {
	for range count {
		record := &kgo.Record{Topic: a.own(topic), Partition: partition, Value: bytes.Repeat([]byte("x"), size), Timestamp: at}
		a.producer.Produce(a.Ctx, record, func(_ *kgo.Record, refusal error) {
			if refusal != nil {
				err = refusal
			}
		})
	}
	a.NoError(a.producer.Flush(a.Ctx))
	return err
}

func (a applications) write(topic string, partition int32, count, size int, at time.Time) {
	a.TB.Helper()
	a.NoError(a.tryWrite(topic, partition, count, size, at))
}

// commit gives a group offsets, from partition 0 on.
func (a applications) commit(group, topic string, offsets ...int64) {
	var all kadm.Offsets
	for partition, offset := range offsets {
		all.AddOffset(a.own(topic), int32(partition), offset, -1)
	}
	kafkatest.Await(a.TB, func() error { return a.admin.CommitAllOffsets(a.Ctx, a.own(group), all) })
}

// consume returns when a new member of the group has records. It commits nothing, and stays until the test ends.
func (a applications) consume(group, topic string, options ...kgo.Opt) {
	a.TB.Helper()
	client := a.client(append(options, kgo.ConsumerGroup(a.own(group)), kgo.ConsumeTopics(a.own(topic)), kgo.DisableAutoCommit())...)
	a.NoError(client.PollRecords(a.Ctx, 1).Err())
}

// told is a change's consequences, a line each, with NS- for the world's prefix.
func (w *world) told(change changes.Detail) string {
	var lines []string
	for _, finding := range change.Plan.Findings.On(kafka.Consequence) {
		lines = append(lines, string(finding.Severity)+": "+strings.ReplaceAll(finding.Message, w.prefix, "NS-"))
	}
	return strings.Join(lines, "\n")
}

// tells wants the parts in this order.
func (w *world) tells(change changes.Detail, parts ...string) {
	w.TB.Helper()
	rest := w.told(change)
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			w.TB.Errorf("no %q, or too early, in\n%s", part, w.told(change))
			return
		}
	}
}

func (w *world) doesNotTell(change changes.Detail, parts ...string) {
	w.TB.Helper()
	if told := w.told(change); slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(told, part) }) {
		w.TB.Errorf("one of %q is in\n%s", parts, told)
	}
}
