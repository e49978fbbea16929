package mirror

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"kastellan/kafka"
	"kastellan/kafka/batch"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
)

// fakeOf20 has only the requests of Kafka 2.0, and a topic with one partition.
func fakeOf20(t *testing.T, topic string) *fake {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("earlier"), kfake.MaxVersions(kversion.V2_0_0()), kfake.SeedTopics(1, topic)))
	t.Cleanup(cluster.Close)
	f := &fake{Cluster: &embedded.Cluster{Cluster: cluster}, t: t, id: "earlier"}
	f.settings = must(conn.FromProperties(map[string]string{"bootstrap.servers": cluster.ListenAddrs()[0]}))
	f.client = f.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return f
}

func (f *fake) recreate(topic string) {
	if err := f.DeleteTopic(topic); err != nil {
		f.t.Fatal(err)
	}
	f.create(topic, 1)
}

func TestARecreatedSourceWithoutAnIDHalts(t *testing.T) {
	t.Parallel()
	recreateWithoutAnID(t, nil)
}

func TestTheStartOfAnEarlierTopicWithoutAnIDSkipsNothing(t *testing.T) {
	t.Parallel()
	recreateWithoutAnID(t, []int64{1_000_000})
}

// recreateWithoutAnID has starts stand for those of the first topic.
func recreateWithoutAnID(t *testing.T, starts []int64) {
	t.Helper()
	w := newWorld(t, kafka.ByIdentity, 1)
	w.source = fakeOf20(t, "in")
	w.job.Source, w.job.Stream.SourceID = w.source.settings, w.source.id
	w.write(3, 0)
	worker := w.start()
	w.awaitCopied(worker)

	// The new topic is longer than the checkpoint, so no fetch would be out of range.
	w.source.recreate("in")
	w.source.client = w.source.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	w.write(10, 0)
	halt := w.await(worker, "the halt", func(r kafka.StreamReport) bool {
		return len(r.Partitions) == 1 && r.Partitions[0].Halt != nil && r.Partitions[0].Halt.Cause == kafka.HaltCheckpointLost
	}).Partitions[0].Halt

	w.orders.Routes[0].Starts = starts
	w.orders.Control.Resets = []kafka.Reset{{TopicPartition: kafka.TopicPartition{Topic: "in"}, HaltKey: halt.Key, To: kafka.FromOldest}}
	if err := worker.Update(t.Context(), w.orders); err != nil {
		t.Fatal(err)
	}
	w.await(worker, "the new topic's end", func(r kafka.StreamReport) bool { return r.Partitions[0].Checkpoint == 10 })
	seen := map[string]bool{}
	reader := w.destination.connect(kgo.ConsumeTopics("out"))
	for left := w.destination.PartitionInfo("out", 0).HighWatermark; left > 0; {
		reader.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { seen[string(r.Value)], left = true, left-1 })
	}
	if len(seen) != 13 {
		t.Errorf("the copy has %d of 13 records", len(seen))
	}
}

func TestADestinationOfKafka20GetsNoZstdAndIsWatched(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 1)
	w.destination = fakeOf20(t, "out")
	w.job.Destination, w.job.Stream.DestinationID = w.destination.settings, w.destination.id
	w.source.client = w.source.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	w.write(50, 1000)
	worker := w.start()
	w.awaitCopied(worker)
	w.check()
	first := w.destination.connect(kgo.ConsumeTopics("out")).PollFetches(t.Context()).Records()[0]
	if codec := batch.Codec(first.Attrs.CompressionType()); codec != batch.LZ4 {
		t.Errorf("the copy has the codec %v", codec)
	}

	w.destination.recreate("out")
	w.write(1, 0)
	w.await(worker, "word of the new copy", func(kafka.StreamReport) bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.ContainsFunc(w.incidents, func(i kafka.Incident) bool { return strings.Contains(i.Message, "went back from offset 50 to 0") })
	})
}
