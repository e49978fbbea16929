package mirror_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// Covers strimzi #3204 (the codec is kept), brooklin #687 (so are timestamps) and brooklin #651 (partition N lands in N).
func TestEveryCodecIsCopiedAndKept(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		codecOf := map[string]string{}
		for _, codec := range codecs {
			producer := r.source.Producer(t, map[string]string{"compression.type": codec})
			topic := r.plainRoute(codec, 2)
			for _, count := range []int{largeCount, 1, 2, 1, 3, largeCount, 1} {
				producer.Send(t, topic, append(r.records(0, count), r.records(1, count)...)...)
			}
			codecOf[copyOf(topic)] = codec
		}
		r.start()
		r.finishExactly()
		batches := r.destination.Batches(t, r.copies()...)
		for topic, codec := range codecOf {
			if len(batches[topic]) == 0 || slices.ContainsFunc(batches[topic], func(b kafkatest.Batch) bool { return b.Codec != codec }) {
				t.Errorf("%s has the batches %+v", topic, batches[topic])
			}
		}
	})
}

func (r *rig) copies() (copies []string) {
	for _, topic := range r.topics() {
		copies = append(copies, copyOf(topic))
	}
	return copies
}

func TestLargeBatchesAreForwardedUnopened(t *testing.T) {
	t.Parallel()
	const each = 4
	r := newRig(t, kafka.ByIdentity)
	for _, codec := range codecs {
		producer, topic := r.source.Producer(t, map[string]string{"compression.type": codec}), r.plainRoute(codec, 1)
		for i := range each {
			producer.Send(t, topic, r.records(0, largeCount+i)...)
		}
	}
	r.start()
	r.finishExactly()
	if report := r.worker.Report(); report.Forwarded != int64(each*len(codecs)) || report.Reencoded != 0 || report.Records != int64(r.numbered) {
		t.Errorf("of %d records, the report has %d, in %d forwarded and %d re-encoded batches", r.numbered, report.Records, report.Forwarded, report.Reencoded)
	}
	originals, copies := r.source.Batches(t, r.topics()...), r.destination.Batches(t, r.copies()...)
	for _, topic := range r.topics() {
		if len(originals[topic]) != each || !slices.Equal(originals[topic], copies[copyOf(topic)]) {
			t.Errorf("%s has the batches\n%+v, and its copy\n%+v", topic, originals[topic], copies[copyOf(topic)])
		}
	}
}

// Covers brooklin #665 (headers arrive intact, null and repeated ones too).
func TestNullsEmptiesAndRepeatedHeaders(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		odd := func() (records []kafkatest.Record) {
			kinds := [][]byte{nil, {}, []byte("x")}
			headers := [][]kafkatest.Header{
				nil, {{Key: "null"}}, {{Key: "", Value: []byte{}}},
				{{Key: "twice", Value: []byte("2")}, {Key: "größe", Value: []byte{0, 255}}, {Key: "twice", Value: []byte("1")}, {Key: "twice"}},
			}
			for i, record := range r.records(0, 3*3*len(headers)) {
				record.Key, record.Value, record.Headers = kinds[i%3], kinds[i/3%3], headers[i/9]
				// Time runs backwards within a batch too.
				record.Timestamp -= int64(i%2) * 1_000_000
				records = append(records, record)
			}
			return records
		}
		large, tiny := r.plainRoute("large", 1), r.plainRoute("tiny", 1)
		r.send(large, append(odd(), r.records(0, largeCount)...)...)
		for _, record := range odd() {
			r.send(tiny, record)
		}
		r.start()
		r.finishExactly()
	})
}

func TestOnlyCommittedTransactionsAreCopied(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		topic := r.plainRoute("orders", 1)
		producer := func(name string) kafkatest.Producer {
			return r.source.Producer(t, map[string]string{"transactional.id": r.prefix + name, "transaction.timeout.ms": "600000", "compression.type": "zstd"})
		}
		a, b, committed := producer("a"), producer("b"), 0
		write := func(producer kafkatest.Producer, count int) { producer.Send(t, topic, r.records(0, count)...) }
		for _, count := range []int{largeCount, 1} {
			a.Begin(t)
			b.Begin(t)
			write(a, count)
			write(b, count)
			r.write(topic, count)
			write(a, count)
			a.Abort(t)
			// The same producer commits right after it has aborted, and inside the other's transaction.
			a.Begin(t)
			write(a, count)
			write(b, count)
			a.Commit(t)
			b.Abort(t)
			committed += 2 * count
		}
		a.Begin(t)
		write(a, largeCount)
		open := r.source.Ends(t, topic)[0] - largeCount
		r.write(topic, 5)
		r.start()
		r.awaitCheckpoint(topic, 0, open-1)
		r.finishExactly()
		if copied := sum(r.destination.Ends(t, copyOf(topic))); copied != int64(committed) {
			t.Fatalf("%d records are copied while a transaction is open, and %d come before it", copied, committed)
		}
		a.Commit(t)
		// The checkpoint passes an aborted end, and the markers, though there is nothing to copy.
		b.Begin(t)
		write(b, 3)
		b.Abort(t)
		r.awaitCheckpoint(topic, 0, open+largeCount+5+1+3+1)
		r.finishExactly()
		batches := r.destination.Batches(t, copyOf(topic))[copyOf(topic)]
		if len(batches) == 0 || slices.ContainsFunc(batches, func(b kafkatest.Batch) bool { return b.Transactional || b.Control }) {
			t.Errorf("the copy has the batches %+v", batches)
		}
	})
}

func sum(numbers []int64) (total int64) {
	for _, number := range numbers {
		total += number
	}
	return total
}

func TestACompactedTopicWithGapsAndTombstones(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		configs := map[string]string{"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.001"}
		topic := r.route(kafkatest.Topic{Name: "state", Partitions: 1, Configs: configs}, map[string]string{"cleanup.policy": "compact"})
		gapped, emptied, later := r.records(0, 2*largeCount), r.records(0, 3), r.records(0, 2*largeCount)
		for i := range largeCount / 2 {
			later[i].Key = gapped[4*i+3*(i%2)].Key
		}
		for i := range emptied {
			later[largeCount+i].Key = emptied[i].Key
		}
		later[0].Value, later[len(later)-1].Value = nil, nil
		r.send(topic, gapped...)
		// The cleaner keeps a producer's last batch, even with no record left in it.
		r.source.Producer(t, nil).Send(t, topic, emptied...)
		r.send(topic, later...)
		// An hour later, so it starts a segment and leaves the first to the cleaner.
		r.send(topic, kafkatest.Record{Key: []byte("last"), Value: []byte("now")})
		kafkatest.Await(t, func() error {
			if left := len(r.source.Read(t, topic)[0]); left > r.numbered {
				return fmt.Errorf("the cleaner has left all %d records", left)
			}
			return nil
		})
		batches := r.source.Batches(t, topic)[topic]
		if len(batches) != 4 || batches[0].Count != 3*largeCount/2 || batches[1].Count != 0 || !batches[2].DeleteHorizon || batches[2].Count != len(later) {
			t.Fatalf("the source should have a batch with gaps, an empty one and a whole one with a delete horizon: %+v", batches)
		}
		r.start()
		r.finishExactly()
		batches = r.destination.Batches(t, copyOf(topic))[copyOf(topic)]
		if len(batches) == 0 || slices.ContainsFunc(batches, func(b kafkatest.Batch) bool { return b.DeleteHorizon }) {
			t.Errorf("the copy has the batches %+v", batches)
		}
	})
}

// trim deletes every partition's records before an offset, as retention would.
func (r *rig) trim(topic string, before int64) {
	r.t.Helper()
	var offsets kadm.Offsets
	for partition := range r.source.Ends(r.t, topic) {
		offsets.AddOffset(topic, int32(partition), before, -1)
	}
	deleted, err := r.source.Admin.DeleteRecords(r.t.Context(), offsets)
	if err := errors.Join(err, deleted.Error()); err != nil {
		r.t.Fatal(err)
	}
}

func TestAStartInTheMiddleOfABatch(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		started, trimmed := r.plainRoute("started", 3), r.plainRoute("trimmed", 1)
		for _, count := range []int{largeCount, 3, largeCount} {
			r.write(started, count)
			r.write(trimmed, count)
		}
		id := must(r.source.Admin.ListTopics(t.Context(), started))[started].ID
		starts := []int64{77, largeCount + 1, 2*largeCount + 3}
		r.Orders.Routes[0].Starts, r.Orders.Routes[0].StartsID = starts, base64.RawURLEncoding.EncodeToString(id[:])
		r.trim(trimmed, 77)
		r.start()
		// The last partition starts at its end, and gets a checkpoint with nothing to copy.
		r.catchUp(started, trimmed)
		wanted := r.source.Read(t, started)
		for partition, start := range starts {
			wanted[partition] = wanted[partition][start:]
		}
		r.wantNone(started, r.compare(started, wanted))
		r.wantNone(trimmed, r.compare(trimmed, r.source.Read(t, trimmed)))
	})
}

func TestLogAppendTimeIsKept(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		stamping := map[string]string{"message.timestamp.type": "LogAppendTime"}
		topic := r.route(kafkatest.Topic{Name: "stamped", Partitions: 1, Configs: stamping}, nil)
		for _, count := range []int{largeCount, 1, 2, largeCount} {
			r.write(topic, count)
		}
		if first := r.source.Read(t, topic)[0][0]; first.Timestamp < anHourAgo+time.Hour.Milliseconds() {
			t.Fatalf("the source kept the producer's time: %s", describe(first))
		}
		r.start()
		r.finishExactly()
	})
}
