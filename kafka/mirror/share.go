package mirror

import (
	"context"
	"time"
)

// shareRate gives the worker as much of the stream's rate limit as it has of its partitions, so that the
// limit holds for all workers together. The caller holds mu.
func (w *Worker) shareRate() {
	if w.rate = w.job.Stream.MaxBytesPerSecond; w.rate == 0 {
		return
	}
	all := 0
	for name := range w.orders.routes {
		all += len(w.source.topics[name].leaders)
	}
	if mine := len(w.feeds); 0 < mine && mine < all {
		w.rate = max(1, int64(float64(w.rate)*float64(mine)/float64(all)))
	}
}

// feelPulse notices a freeze also while nothing is fetched.
func (w *Worker) feelPulse(context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isDazed(time.Now())
}

// isDazed reports whether the process has just woken from a freeze in which it may have lost its place. The fence
// stops it only where a new owner has written, which in a paused or stopped stream none has. The caller holds mu.
func (w *Worker) isDazed(now time.Time) bool {
	options := w.engine.options
	if !w.pulseAt.IsZero() && now.Sub(w.pulseAt) > options.SessionTimeout/2 {
		w.dazedUntil = now.Add(options.AfterFreeze)
	}
	w.pulseAt = now
	return now.Before(w.dazedUntil)
}
