package accounts

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// After this many failed logins, one more is allowed in each pause.
const (
	accountFailures = 5
	accountPause    = 30 * time.Second
	addressFailures = 30
	addressPause    = 5 * time.Second
)

// throttle slows failed logins for each key.
type throttle struct {
	failures int
	pause    time.Duration

	mu       sync.Mutex
	limiters map[string]*rate.Limiter
	swept    time.Time
}

func newThrottle(failures int, pause time.Duration) *throttle {
	return &throttle{failures: failures, pause: pause, limiters: map[string]*rate.Limiter{}}
}

// charge counts an attempt as failed before it is checked, so that guesses made in parallel
// all count. It gives a way to take that back, or how long to wait.
func (t *throttle) charge(key string, now time.Time) (refund func(), wait time.Duration) {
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

// forget clears a key's failures.
func (t *throttle) forget(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.limiters, key)
}
