package records

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

const (
	// A round has at most this many fetches. Each may exceed its bytes by one batch.
	mostFetches = 8
	// A partition is asked for at least leastBytes, and for up to mostBytes if its batches need that.
	leastBytes, mostBytes = 32 << 10, 8 << 20
	// silenceMillis is how long a broker may wait when it has nothing, which is rare, since only offsets that exist are asked for.
	silenceMillis = 500
)

var errDamaged = errors.New("the broker sent something that is not in Kafka's format")

// route is the lanes that one fetch can serve.
type route struct {
	leader    int32
	isolation int8
}

// ask is a lane's part of a fetch.
type ask struct {
	*lane
	from   int64
	bytes  int32
	answer *kmsg.FetchResponseTopicPartition
	err    error
	// silent is set if no partition of the fetch got a byte, so that it wasn't for lack of room.
	silent bool
}

// round fetches about some bytes for open lanes, those first that have waited longest. It may serve only some, or none.
func (w *walk) round(ctx context.Context, lanes []*lane, bytes int32) ([]*stretch, error) {
	w.rounds++
	routes, asks := w.plan(lanes, bytes)
	var fetches sync.WaitGroup
	for to, together := range routes {
		fetches.Go(func() { w.fetch(ctx, to, together) })
	}
	if fetches.Wait(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var stretches []*stretch
	var outside []*lane
	failed := false
	for _, a := range asks {
		s, err := w.receive(a)
		switch {
		case err == nil:
			a.failures = 0
		case a.failures == tries-1 || !passes(err) && !errors.Is(err, kerr.OffsetOutOfRange):
			a.trouble = err
		case errors.Is(err, kerr.OffsetOutOfRange):
			outside, a.failures = append(outside, a.lane), a.failures+1
		default:
			failed, a.failures = true, a.failures+1
		}
		if s != nil {
			stretches = append(stretches, s)
		}
	}
	err := w.listOffsets(ctx, outside, earliest, readUncommitted, (*lane).startAt)
	if err == nil && failed {
		err = w.lookAgain(ctx)
	}
	return stretches, err
}

// startAt is for a lane whose partition has lost records while it was read.
func (l *lane) startAt(start int64) {
	if low := min(start, l.high); low > l.low {
		if !l.backward {
			l.deleted += low - l.low
		}
		l.start, l.low, l.failures = start, low, 0
	}
}

func (w *walk) plan(lanes []*lane, bytes int32) (routes map[route][]*ask, asks []*ask) {
	lanes = slices.SortedStableFunc(slices.Values(lanes), func(a, b *lane) int { return cmp.Compare(a.served, b.served) })
	share := max(bytes/int32(min(len(lanes), 1<<20)), leastBytes) //nolint:gosec // It is bounded.
	routes = map[route][]*ask{}
	for _, l := range lanes {
		a, to := &ask{lane: l, from: l.aim(), bytes: max(share, l.size)}, route{w.leaders[l.partition], readCommitted}
		if a.from >= l.stable {
			to.isolation = readUncommitted
		}
		if routes[to] == nil && len(routes) == mostFetches {
			continue
		}
		routes[to], asks = append(routes[to], a), append(asks, a)
		if bytes -= a.bytes; bytes <= 0 {
			break
		}
	}
	return routes, asks
}

func (w *walk) fetch(ctx context.Context, to route, asks []*ask) {
	request, asked := kmsg.NewPtrFetchRequest(), map[int32]*ask{}
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis, request.IsolationLevel = 1, 0, silenceMillis, to.isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: w.Name, TopicID: w.id}}
	for _, a := range asks {
		item := kmsg.NewFetchRequestTopicPartition()
		item.Partition, item.FetchOffset, item.PartitionMaxBytes = a.partition, a.from, a.bytes
		request.Topics[0].Partitions, asked[a.partition] = append(request.Topics[0].Partitions, item), a
		request.MaxBytes += a.bytes
	}
	response, err := callLeader[*kmsg.FetchResponse](ctx, w.Topic, to.leader, request)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	silent := true
	if err == nil {
		for _, topic := range response.Topics {
			for i, p := range topic.Partitions {
				if a := asked[p.Partition]; a != nil {
					a.answer, silent = &topic.Partitions[i], silent && len(p.RecordBatches) == 0
				}
			}
		}
	}
	for _, a := range asks {
		// Under a quota the answer has no partition, and the client waits before the next.
		if a.err, a.silent = err, silent; err == nil && a.answer == nil && response.ThrottleMillis == 0 {
			a.err = errNoAnswer
		}
	}
}

// receive moves the lane over what has no records. It gives a stretch only if that has pieces.
func (w *walk) receive(a *ask) (*stretch, error) {
	if a.answer == nil {
		return nil, a.err
	}
	if err := kerr.ErrorForCode(a.answer.ErrorCode); err != nil {
		return nil, err
	}
	got, err := w.split(a)
	if got.to <= a.from {
		return nil, cmp.Or(err, a.gotNothing())
	}
	a.served, a.silences = w.rounds, 0
	s := &stretch{lane: a.lane, pieces: got.pieces, far: got.to}
	if a.backward {
		if got.to < a.high {
			a.floor, a.fits = got.to, got.to-max(got.from, a.from)
			return nil, nil
		}
		// The first batch may start earlier than was asked.
		s.far = max(min(a.from, got.from), a.low)
		a.adjust(s.far, got.bytes, int(a.bytes))
		slices.Reverse(s.pieces)
	}
	if len(s.pieces) == 0 {
		s.moveTo(s.far)
		return nil, nil
	}
	return s, nil
}

func (a *ask) gotNothing() error {
	switch {
	case !a.silent:
		// Only the first partition of a fetch gets a batch that is larger than it asked for.
		a.size = min(4*a.bytes, mostBytes)
	case a.silences < tries-1:
		a.silences++
	case a.answer.HighWatermark < a.high:
		return kerr.OffsetNotAvailable
	default:
		// The cleaner of an old broker leaves a log that ends with no batch.
		a.empty, a.high, a.silences = a.empty+a.high-a.from, a.from, 0
	}
	return nil
}

// fetched is the whole batches of an answer, from the first one's offset and up to the lane's high.
type fetched struct {
	pieces   []piece
	from, to int64
	bytes    int
}

func (w *walk) split(a *ask) (got fetched, _ error) {
	listed := make([]batch.Aborted, len(a.answer.AbortedTransactions))
	for i, transaction := range a.answer.AbortedTransactions {
		listed[i] = batch.Aborted{ProducerID: transaction.ProducerID, FirstOffset: transaction.FirstOffset}
	}
	aborts := batch.NewAborts(listed)
	got.from, got.to = a.from, a.from
	for data := a.answer.RecordBatches; got.to < a.high; {
		b, rest, err := batch.Next(data)
		if err != nil {
			return got, errDamaged
		} else if b == nil {
			break
		}
		// A legacy message tells only its last offset.
		p, shown := piece{Batch: b, from: got.to, to: b.BaseOffset() + 1}, true
		if !b.Legacy() {
			p.from, p.to = b.BaseOffset(), b.NextOffset()
			p.transaction = transactionOf(b, aborts.Skips(b), a.from >= a.stable)
			shown = !b.Control() && (w.Uncommitted || p.transaction != kafka.Aborted)
		}
		if got.bytes == 0 {
			got.from = p.from
		}
		if p.from < a.high {
			got.bytes += len(b)
		}
		if shown && p.from < a.high && p.to > got.to {
			got.pieces = append(got.pieces, p)
		}
		got.to, data = max(got.to, p.to), rest
	}
	return got, nil
}

func transactionOf(b batch.Batch, aborted, unsettled bool) kafka.Transaction {
	switch {
	case !b.Transactional():
		return ""
	case unsettled:
		return kafka.Unsettled
	case aborted:
		return kafka.Aborted
	}
	return kafka.Committed
}
