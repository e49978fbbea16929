package mirror

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

const (
	// A fetch asks for smallFetch until one comes back half full. A large one has its memory set aside, which
	// a hundred quiet streams could not all have.
	smallFetch = 256 << 10
	largeFetch = 4 << 20
	// A fetch that waits on the broker can't be changed. It waits for shortPoll if it left out a feed that
	// will soon have room, and for busyPoll while an answer from the destination could rewind one.
	longPoll  = 500 * time.Millisecond
	busyPoll  = 50 * time.Millisecond
	shortPoll = 10 * time.Millisecond
)

// fetcher reads the feeds of one lane, one request at a time.
type fetcher struct {
	*Worker
	lane lane
	soon alarm
	// feeds is guarded by mu; the rest is the fetcher's own.
	feeds   []*feed
	session session
	asks    []ask
	turn    int
	behind  bool
	trouble trouble
}

// fetcherOf starts the fetcher if it is new. The caller holds mu.
func (w *Worker) fetcherOf(at lane) *fetcher {
	f := w.fetchers[at]
	if f == nil {
		f = &fetcher{Worker: w, lane: at, soon: newAlarm()}
		w.fetchers[at] = f
		w.running.Go(func() { f.run(w.life) })
	}
	return f
}

func (f *fetcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		request, reserved, wait := f.prepare()
		if request == nil {
			f.soon.wait(ctx, wait)
			continue
		}
		f.session.request(request, f.asks)
		response, err := request.RequestWith(ctx, f.source.broker(f.lane))
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err == nil {
			f.session.answered(response.SessionID)
			f.trouble = trouble{}
			f.behind = f.receive(response) >= smallFetch/2
		} else if ctx.Err() == nil {
			f.fail(err)
		}
		f.mu.Lock()
		f.hold(-reserved)
		f.mu.Unlock()
		if f.trouble.active() {
			sleep(ctx, time.Until(f.trouble.retryAt))
		}
	}
}

// prepare picks the feeds to read. Without a request, it says how long to wait at most.
func (f *fetcher) prepare() (request *kmsg.FetchRequest, reserved int64, wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if f.isDazed(now) {
		return nil, 0, f.dazedUntil.Sub(now)
	}
	if now.Before(f.fetchAt) {
		return nil, 0, f.fetchAt.Sub(now)
	}
	if !f.hasRoom() {
		return nil, 0, longPoll
	}
	wait = f.pick(now)
	if len(f.asks) == 0 {
		return nil, 0, wait
	}
	size := int64(smallFetch)
	if f.behind {
		size = largeFetch
	}
	if rate := f.rate; rate > 0 {
		size = min(size, max(rate/10, 1))
	}
	if f.behind {
		reserved = size
		f.hold(reserved)
	}
	request = kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes, request.IsolationLevel = 1, int32(size), readCommitted
	request.MaxWaitMillis = int32(wait.Milliseconds()) //nolint:gosec // It is at most longPoll.
	return request, reserved, 0
}

func (f *fetcher) pick(now time.Time) (wait time.Duration) {
	f.asks, wait = f.asks[:0], longPoll
	// Without a session the broker serves in the order asked, so each feed gets its turn at the front.
	f.turn++
	for i := range f.feeds {
		feed := f.feeds[(f.turn+i)%len(f.feeds)]
		switch failing := feed.flow.failing > 0; {
		case !feed.open(now):
			if feed.flow.rewinding || len(feed.rounds) > 0 {
				wait = min(wait, busyPoll)
			}
		case failing && (len(feed.rounds) > 0 || f.parked > mostParked):
			// It only probes a sink that is failing, and leaves the memory to the others.
		case len(feed.rounds) >= mostRounds:
			wait = shortPoll
		case now.Before(feed.trouble.retryAt):
			wait = min(wait, max(feed.trouble.retryAt.Sub(now), shortPoll))
		default:
			if len(feed.rounds) > 0 {
				wait = min(wait, busyPoll)
			}
			// A fetch ends in part of a batch, which is read again. With large batches, more at once wastes less.
			maxBytes := min(max(8*feed.largest, 1<<20), largeFetch) &^ (1<<20 - 1)
			f.asks = append(f.asks, ask{feed, feed.sourceID, feed.next, feed.leader.epoch, int32(maxBytes)}) //nolint:gosec // It is at most largeFetch.
		}
	}
	return wait
}

func (f *fetcher) fail(err error) {
	f.session.reset()
	f.behind = false
	now, words := time.Now(), f.source.explain(err)
	f.trouble.fail(now, words)
	f.source.lookSoon.ring()
	if f.trouble.lasting(now) {
		f.incidents.add(kafka.TopicPartition{}, words)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.asks {
		a.feed.trouble.fail(now, words)
	}
}
