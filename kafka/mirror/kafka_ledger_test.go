package mirror_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/ledger"
)

func newLedgerRig(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, kafka.ByIdentity)
	r.Stream.Groups = []string{"any"}
	if _, err := r.destination.Admin.CreateTopic(t.Context(), 1, 1, nil, kafka.LedgerTopic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		t.Fatal(err)
	}
	return r
}

// checkLedger translates every offset of the rig's topics, and compares what a consumer then reads with what it would have on the source.
// Where records were copied twice, it may get those again.
func (r *rig) checkLedger(repeats bool) {
	r.t.Helper()
	client := must(cluster.Open(kafkatest.Settings(r.t, r.destination.Properties(kafkatest.Admin))))
	defer client.Close()
	var index ledger.Index
	for stretch := (cluster.Stretch{OffsetRange: kafka.OffsetRange{End: 1}}); stretch.Next < stretch.End; {
		stretch = must(client.Stretch(r.t.Context(), kafka.TopicPartition{Topic: kafka.LedgerTopic}, stretch.Next, 1<<20))
		for _, entry := range stretch.Entries {
			index.Add(entry.Offset, string(entry.Key), must(ledger.Decode(entry.Value)))
		}
	}
	idOf := func(c *kafkatest.Cluster, topic string) string {
		id := must(c.Admin.ListTopics(r.t.Context(), topic))[topic].ID
		return base64.RawURLEncoding.EncodeToString(id[:])
	}
	for _, topic := range r.topics() {
		book := ledger.Book{SourceCluster: r.source.ID, Topic: topic, TopicID: idOf(r.source, topic), Copy: copyOf(topic), CopyID: idOf(r.destination, copyOf(topic))}
		originals, copies, ends := r.source.Read(r.t, topic), r.destination.Read(r.t, copyOf(topic)), r.source.Ends(r.t, topic)
		for partition, records := range originals {
			book.Partition = int32(partition)
			last, held := map[[32]byte]int64{}, kafka.OffsetRange{End: int64(len(copies[partition]))}
			for _, copied := range copies[partition] {
				last[content(copied)] = copied.Offset
			}
			// Going backwards, want is the last place from which all that is still to be read comes.
			for offset, want := ends[partition], held.End; offset >= 0; offset-- {
				if next := len(records) - 1; next >= 0 && records[next].Offset == offset {
					want, records = min(want, last[content(records[next])]), records[:next]
				}
				got := must(index.Translate(book, offset, held, nil))
				if got.Fit != kafka.FitExact || got.Offset > want || got.Offset < want && !repeats {
					r.t.Fatalf("offset %d of partition %d of %s is translated to %+v, want %d", offset, partition, topic, got, want)
				}
			}
		}
	}
}

func TestTheLedgerIsExactOverHandOversAndLostAnswers(t *testing.T) {
	r := newLedgerRig(t)
	r.feed()
	r.inFlight()
	first := r.start()
	r.flow()
	r.start()
	r.awaitMembers(2)
	r.writing.LoseAnswers(kmsg.Produce, 4)
	r.flow()
	if err := stop(first); err != nil {
		t.Fatal(err)
	}
	r.flow()
	r.finishExactly()
	r.checkLedger(false)
}

func TestAKillLeavesNoHoleInTheLedger(t *testing.T) {
	r := newLedgerRig(t)
	r.Options.SessionTimeout, r.Options.CommitEvery = shortSession, time.Second
	r.feed()
	r.inFlight()
	process := r.spawn(t)
	r.flow()
	r.awaitUncheckpointed()
	process.Kill()
	r.Options.SessionTimeout = time.Minute
	r.start()
	r.flow()
	r.finish()
	r.checkLedger(true)
}

func TestTheLedgerIsExactInACompactedTopic(t *testing.T) {
	r := newLedgerRig(t)
	configs := map[string]string{"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.001"}
	topic := r.route(kafkatest.Topic{Name: "state", Partitions: 1, Configs: configs}, nil)
	// That is enough gaps to fill several pages.
	records := r.records(0, 6000)
	for i := range records {
		if i%3 == 0 {
			records[i].Key = []byte("overwritten")
		}
		records[i].Value = fmt.Append(nil, i)
	}
	r.send(topic, records...)
	// An hour later, so it starts a segment and leaves the first to the cleaner.
	r.send(topic, kafkatest.Record{Key: []byte("last"), Value: []byte("now")})
	kafkatest.Await(t, func() error {
		if left := r.source.Read(t, topic)[0]; len(left) > len(records) {
			return fmt.Errorf("the cleaner has left %d records", len(left))
		}
		return nil
	})
	r.start()
	r.finishExactly()
	r.checkLedger(false)
}
