package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

const (
	// tinyBatch is the size under which a batch costs more to send alone than to open and merge.
	tinyBatch = 4 << 10
	// partitionRate is the bytes a second that one partition should reach, however far away the destination is.
	partitionRate = 10 << 20
)

// taking is a cut with what it was made for, which must still hold when it is done.
type taking struct {
	*cut
	feed       *feed
	generation int
}

// receive turns a response into parcels, and returns its size. The cutting is done without the lock.
func (f *fetcher) receive(response *kmsg.FetchResponse) int64 {
	takings, size := f.sort(response)
	if len(takings) == 0 {
		return size
	}
	slices.SortStableFunc(takings, func(a, b taking) int { return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.bundle, b.bundle)) })
	cuts := make([]*cut, len(takings))
	for i, t := range takings {
		cuts[i] = t.cut
	}
	f.engine.cut(cuts)

	f.mu.Lock()
	defer f.mu.Unlock()
	now, in := time.Now(), &haul{bytes: size}
	if f.isDazed(now) {
		return size
	}
	// By key, a parcel holds records of several feeds, so a flow takes all of its cuts or none.
	var overtaken []*flow
	for _, t := range takings {
		if !t.feed.open(now) || t.feed.next != t.from || t.feed.flow.generation != t.generation {
			overtaken = append(overtaken, t.feed.flow)
		}
	}
	takings = slices.DeleteFunc(takings, func(t taking) bool { return slices.Contains(overtaken, t.feed.flow) })
	for _, t := range takings {
		for _, p := range t.parcels {
			f.enqueue(t.feed.flow, p, in)
			f.spend(now, len(p.batch))
		}
	}
	for _, t := range takings {
		f.accept(t)
	}
	return size
}

// spend counts bytes against the rate limit. The caller holds mu.
func (w *Worker) spend(now time.Time, bytes int) {
	if rate := w.rate; rate > 0 {
		// The time that a fetch takes is not lost, but a quiet spell saves up no more than this.
		if earliest := now.Add(-100 * time.Millisecond); w.fetchAt.Before(earliest) {
			w.fetchAt = earliest
		}
		w.fetchAt = w.fetchAt.Add(time.Duration(float64(bytes) / float64(rate) * float64(time.Second)))
	}
}

func (w *Worker) accept(t taking) {
	f := t.feed
	f.largest = t.largest
	if t.round.end != f.next {
		t.round.feed, f.next, f.rounds = f, t.round.end, append(f.rounds, t.round)
		f.advance()
	}
	if t.err != nil {
		w.haltCorrupt(f, f.next.offset, t.err)
	}
}

// sort deals with each partition's error, and prepares a cut for each that has records.
func (f *fetcher) sort(response *kmsg.FetchResponse) (takings []taking, size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			answer := &topic.Partitions[i]
			size += int64(len(answer.RecordBatches))
			feed := f.session.feeds[addressIn(topic.Topic, topic.TopicID, answer.Partition)]
			asked := f.session.asked[feed]
			if feed == nil || !feed.open(now) || feed.next != asked.from || feed.sourceID != asked.sourceID {
				continue
			}
			if f.judge(feed, answer, now) && len(answer.RecordBatches) > 0 {
				takings = append(takings, taking{f.cutOf(feed, answer, now), feed, feed.flow.generation})
			}
		}
	}
	// A session leaves out the partitions that have no news.
	for _, a := range f.asks {
		if feed := a.feed; !feed.trouble.retryAt.After(now) && feed.next == a.from && feed.open(now) {
			f.readable(feed)
			if feed.end != kafka.NoOffset {
				feed.hearEnd(now, feed.end)
			}
		}
	}
	return takings, size
}

func (w *Worker) readable(f *feed) {
	f.trouble = trouble{}
	if f.halt.is(kafka.HaltNotAuthorized) && f.halt.at == kafka.NoOffset {
		f.halt = nil
	}
}

// judge reports whether a partition's answer can be used.
func (w *Worker) judge(f *feed, answer *kmsg.FetchResponseTopicPartition, now time.Time) bool {
	refusal := kerr.TypedErrorForCode(answer.ErrorCode)
	switch {
	case refusal == nil && answer.DivergingEpoch.EndOffset >= 0:
		w.followTruncation(f, point{answer.DivergingEpoch.EndOffset, answer.DivergingEpoch.Epoch})
	case refusal == nil:
		f.hearEnd(now, answer.LastStableOffset)
		return true
	case refusal == kerr.OffsetOutOfRange:
		w.haltOutOfRange(f)
	case refusal == kerr.TopicAuthorizationFailed:
		w.haltUnreadable(f)
	case refusal == kerr.CorruptMessage:
		w.haltAt(f, kafka.HaltCorrupt, f.next.offset, fmt.Sprintf("the source can't read its own log at offset %d", f.next.offset))
	default:
		f.trouble.fail(now, w.source.explain(refusal))
		if w.source.lookSoon.ring(); f.trouble.lasting(now) {
			w.incidents.add(kafka.TopicPartition{}, f.trouble.words)
		}
	}
	return false
}

// followTruncation goes back to where a new leader's log parts from the old one. Going on would skip what it has written since.
func (w *Worker) followTruncation(f *feed, fork point) {
	if fork.offset < f.next.offset {
		w.incidents.add(f.TopicPartition, fmt.Sprintf("the source lost offsets %d to %d, as it can after an unclean leader election; "+
			"the destination keeps them, and copying goes on from offset %d", fork.offset, f.next.offset-1, fork.offset))
	} else if fork.offset = f.next.offset; fork == f.next {
		fork.epoch = -1
	}
	f.truncated = &fork
	f.advance()
}

func (w *Worker) cutOf(f *feed, answer *kmsg.FetchResponseTopicPartition, now time.Time) *cut {
	fl := f.flow
	c := &cut{
		topic: f.Topic, partition: f.Partition, data: answer.RecordBatches, aborted: answer.AbortedTransactions,
		from: f.next, barrier: f.halt.barrier(now), alone: f.halt != nil, ledgered: w.keepsLedger(),
		partitions: fl.partitions(), bundle: fl.bundle, limit: fl.limit(), mergeBelow: tinyBatch,
		lacksZstd: w.destination.topics[fl.destination].lacksZstd,
	}
	if f.ahead.partitions == c.partitions {
		c.ahead = f.ahead.upTo
	}
	// A partition has five batches in flight, so a long round trip calls for larger ones when there is a backlog.
	if needed := int(w.roundTrip.Seconds() * partitionRate / mostInFlight); len(c.data) > mostInFlight*needed {
		c.mergeBelow = max(tinyBatch, min(needed, 128<<10))
	}
	if fl.narrowed {
		c.mostRecords = map[int32]int32{}
		for _, s := range fl.sinks {
			if s.mostRecords > 0 {
				c.mostRecords[s.partition] = s.mostRecords
			}
		}
		fl.narrowed = len(c.mostRecords) > 0
	}
	return c
}
