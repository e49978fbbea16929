package mirror_test

import (
	"errors"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// Covers strimzi #5933, with TestAHaltEndsWithItsCause.
func TestARecordOf5MBPassesIfTheTopicAllowsIt(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		topic := r.route(kafkatest.Topic{Name: "huge", Partitions: 1, Configs: roomy}, roomy)
		r.write(topic, 2)
		huge := r.records(0, 1)[0]
		huge.Value = noise(5 << 20)
		r.send(topic, huge)
		r.write(topic, 2)
		// Less than the record, which must pass all the same.
		r.Options.Memory = 4 << 20
		r.start()
		r.finishExactly()
	})
}

var roomy = map[string]string{"max.message.bytes": "8000000"}

func TestABatchOverTheDestinationsLimitIsSplit(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		known := r.route(kafkatest.Topic{Name: "known", Partitions: 1}, map[string]string{"max.message.bytes": "20000"})
		lowered := r.plainRoute("lowered", 1)
		r.write(known, 5*largeCount)
		r.write(lowered, largeCount)
		r.start()
		r.catchUp(known, lowered)
		r.destination.Configure(r.t, copyOf(lowered), "max.message.bytes", "20000")
		for range 3 {
			r.write(lowered, 2*largeCount)
		}
		r.finishExactly()
	})
}

// Covers brooklin #617 (with auto-creation off, a missing copy is reported) and brooklin #633 (the source gains partitions).
func TestPartitionsWaitForTheirCopies(t *testing.T) {
	t.Parallel()
	r := newRig(t, kafka.ByIdentity)
	topic := r.prefix + "late"
	r.source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	r.write(topic, 10)
	r.start()
	r.Orders.Routes = []kafka.Route{{Source: topic, Destination: copyOf(topic)}}
	r.resume()
	awaitProblem := func(partition int32) {
		kafkatest.Await(t, func() error {
			if r.awaitState(topic, partition, kafka.PartitionWaiting).Problem == "" {
				return errors.New("the partition doesn't say why it waits")
			}
			return nil
		})
	}
	grow := func(cluster *kafkatest.Cluster, topic string) {
		if err := must(cluster.Admin.UpdatePartitions(t.Context(), 2, topic)).Error(); err != nil {
			t.Fatal(err)
		}
	}
	awaitProblem(0)
	r.destination.CreateTopic(t, kafkatest.Topic{Name: copyOf(topic), Partitions: 1})
	r.catchUp(topic)
	grow(r.source, topic)
	r.send(topic, r.records(1, 10)...)
	awaitProblem(1)
	grow(r.destination, copyOf(topic))
	r.awaitCheckpoint(topic, 1, 10)
	r.finishExactly()
}
