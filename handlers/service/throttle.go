package service

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Throttle slows failed attempts for each key.
type Throttle struct {
	failures int
	pause    time.Duration

	mu       sync.Mutex
	limiters map[string]*rate.Limiter
	swept    time.Time
}

// NewThrottle allows a number of failures, and then one in each pause.
func NewThrottle(failures int, pause time.Duration) *Throttle {
	return &Throttle{failures: failures, pause: pause, limiters: map[string]*rate.Limiter{}}
}

// Charge counts an attempt as failed before it is checked, so that guesses made in parallel
// all count. It gives a way to take that back, or how long to wait.
func (t *Throttle) Charge(key string, now time.Time) (refund func(), wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.swept) > time.Minute {
		t.swept = now
		maps.DeleteFunc(t.limiters, func(_ string, l *rate.Limiter) bool { return l.TokensAt(now) >= float64(t.failures) })
	}
	if t.limiters[key] == nil {
		t.limiters[key] = rate.NewLimiter(rate.Every(t.pause), t.failures)
	}
	reservation := t.limiters[key].ReserveN(now, 1)
	refund = func() { reservation.CancelAt(now) }
	if wait = reservation.DelayFrom(now); wait > 0 {
		refund()
	}
	return refund, wait
}

// Forget clears a key's failures.
func (t *Throttle) Forget(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.limiters, key)
}
