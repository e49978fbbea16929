package mirror_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka/kafkatest"
)

// A large batch has this many records of this size, which no codec shrinks much.
const largeCount, valueSize = 200, 400

// anHourAgo keeps the records' timestamps apart from any that a mirror or a broker might put in their place.
var anHourAgo = time.Now().Add(-time.Hour).UnixMilli()

func noise(size int) []byte {
	bytes := make([]byte, size)
	_, _ = rand.Read(bytes)
	return bytes
}

func numberedValue(number int) []byte {
	return append(fmt.Appendf(nil, "%09d ", number), noise(valueSize-10)...)
}

// records makes records that are unlike any other of the test.
func (r *rig) records(partition int32, count int) (records []kafkatest.Record) {
	for range count {
		r.numbered++
		records = append(records, kafkatest.Record{
			Partition: partition, Timestamp: anHourAgo + int64(r.numbered),
			Key: fmt.Appendf(nil, "key-%d", r.numbered), Value: numberedValue(r.numbered),
			Headers: []kafkatest.Header{{Key: "number", Value: fmt.Append(nil, r.numbered)}},
		})
	}
	return records
}

// send writes one batch for each partition that the records name, with the Java producer.
func (r *rig) send(topic string, records ...kafkatest.Record) {
	r.t.Helper()
	if r.producer == nil {
		r.producer = new(r.source.Producer(r.t, map[string]string{"compression.type": "lz4", "metadata.max.age.ms": "1000"}))
	}
	r.producer.Send(r.t, topic, records...)
}

// write adds a batch to every partition.
func (r *rig) write(topic string, count int) {
	r.t.Helper()
	var records []kafkatest.Record
	for partition := range r.source.Ends(r.t, topic) {
		records = append(records, r.records(int32(partition), count)...)
	}
	r.send(topic, records...)
}

// feed routes two topics of two partitions, and writes numbered records to them until finish: large
// batches to one, and tiny ones to the other.
func (r *rig) feed(replicas ...int32) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	var feeders sync.WaitGroup
	for name, pace := range map[string]struct {
		count int
		every time.Duration
	}{"large": {largeCount, 500 * time.Millisecond}, "tiny": {1, 40 * time.Millisecond}} {
		topic := r.route(kafkatest.Topic{Name: name, Partitions: 2, Replicas: replicas}, nil)
		client := r.source.Client(r.t, kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(),
			kgo.MetadataMinAge(200*time.Millisecond), kgo.UnknownTopicRetries(-1), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
		feeders.Go(func() {
			for number := 0; ctx.Err() == nil; time.Sleep(pace.every) {
				for range 2 * pace.count {
					number++
					record := &kgo.Record{Partition: int32(number % 2), Key: fmt.Appendf(nil, "key-%d", number%97), Value: numberedValue(number)}
					// A record that fails is missing from the source too, which is what the copy is compared with.
					client.Produce(r.t.Context(), record, nil)
				}
				_ = client.Flush(r.t.Context())
			}
		})
	}
	r.stopFeeding = func() {
		cancel()
		feeders.Wait()
	}
	r.t.Cleanup(r.stopFeeding)
}

// flow waits until every partition has got new records, and has copied and checkpointed them.
func (r *rig) flow() {
	r.t.Helper()
	for _, topic := range r.topics() {
		for partition, end := range r.source.Ends(r.t, topic) {
			r.awaitCheckpoint(topic, int32(partition), end+1)
		}
	}
}

// finish waits for every topic to be copied and compares it with its copy. It gives the source's
// records that came more than once, by topic.
func (r *rig) finish() map[string][]kafkatest.Record {
	r.t.Helper()
	r.stopFeeding()
	r.catchUp(r.topics()...)
	repeated := map[string][]kafkatest.Record{}
	for _, topic := range r.topics() {
		repeated[topic] = r.compare(topic, r.source.Read(r.t, topic))
	}
	return repeated
}

// finishExactly is finish where nothing may come twice.
func (r *rig) finishExactly() {
	r.t.Helper()
	for topic, repeated := range r.finish() {
		r.wantNone(topic, repeated)
	}
}

func (r *rig) wantNone(topic string, repeated []kafkatest.Record) {
	r.t.Helper()
	if len(repeated) > 0 {
		r.t.Errorf("%s has %d duplicates, first %s", copyOf(topic), len(repeated), describe(repeated[0]))
	}
}

// content stands for all of a record that a mirror must keep. JSON tells null from empty.
func content(record kafkatest.Record) [sha256.Size]byte {
	record.Partition, record.Offset = 0, 0
	return sha256.Sum256(must(json.Marshal(record)))
}

func describe(record kafkatest.Record) string {
	return fmt.Sprintf("partition %d offset %d (time %d, key %q, %d bytes %.10q, headers %q)",
		record.Partition, record.Offset, record.Timestamp, record.Key, len(record.Value), record.Value, record.Headers)
}

// compare reads a topic's copy with the Java consumer. It must have the wanted records and no others,
// each in its right partition and first seen in the source's order. compare gives those seen again.
func (r *rig) compare(topic string, wanted [][]kafkatest.Record) (repeated []kafkatest.Record) {
	r.t.Helper()
	originals := map[[sha256.Size]byte]kafkatest.Record{}
	for _, partition := range wanted {
		for _, record := range partition {
			if twin, found := originals[content(record)]; found {
				r.t.Fatalf("%s: %s can't be told from %s", topic, describe(record), describe(twin))
			}
			originals[content(record)] = record
		}
	}
	if len(originals) == 0 {
		r.t.Fatalf("%s has nothing to compare", topic)
	}
	copies := r.destination.Read(r.t, copyOf(topic))
	belongs, seen := r.placement(wanted, len(copies)), map[[sha256.Size]byte]bool{}
	for _, partition := range copies {
		next := map[int32]int64{}
		for _, copied := range partition {
			id := content(copied)
			original, found := originals[id]
			switch {
			case !found:
				r.t.Fatalf("%s has %s, which is not among the source's", copyOf(topic), describe(copied))
			case !belongs(original, copied.Partition):
				r.t.Fatalf("%s: %s went to partition %d", topic, describe(original), copied.Partition)
			case seen[id]:
				repeated = append(repeated, original)
			case original.Offset < next[original.Partition]:
				r.t.Fatalf("%s: %s is first seen after offset %d", topic, describe(original), next[original.Partition]-1)
			default:
				seen[id], next[original.Partition] = true, original.Offset+1
			}
		}
	}
	for id, original := range originals {
		if !seen[id] {
			r.t.Fatalf("%s lacks %d of %d records, such as %s", copyOf(topic), len(originals)-len(seen), len(originals), describe(original))
		}
	}
	return repeated
}

// placement says whether a record belongs in a partition. By key, it has the Java producer send the same keys.
func (r *rig) placement(records [][]kafkatest.Record, partitions int) func(kafkatest.Record, int32) bool {
	r.t.Helper()
	if r.byIdentity() {
		return func(record kafkatest.Record, partition int32) bool { return record.Partition == partition }
	}
	chosen, probes := map[string]int32{}, []kafkatest.Record{}
	for _, partition := range records {
		for _, record := range partition {
			if _, found := chosen[string(record.Key)]; !found && record.Key != nil {
				chosen[string(record.Key)] = kafkatest.AnyPartition
				probes = append(probes, kafkatest.Record{Partition: kafkatest.AnyPartition, Key: record.Key})
			}
		}
	}
	oracle := kafkatest.Prefix() + "oracle"
	r.source.CreateTopic(r.t, kafkatest.Topic{Name: oracle, Partitions: partitions})
	r.send(oracle, probes...)
	for _, partition := range r.source.Read(r.t, oracle) {
		for _, probe := range partition {
			chosen[string(probe.Key)] = probe.Partition
		}
	}
	return func(record kafkatest.Record, partition int32) bool {
		return record.Key == nil || chosen[string(record.Key)] == partition
	}
}
