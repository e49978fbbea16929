package mirror

import (
	"context"
	"time"
)

// alarm wakes one goroutine. A ring while that is awake is kept for its next wait.
type alarm chan struct{}

func newAlarm() alarm { return make(alarm, 1) }

func (a alarm) ring() {
	select {
	case a <- struct{}{}:
	default:
	}
}

// wait returns at a ring or after a while, and reports whether ctx goes on.
func (a alarm) wait(ctx context.Context, atMost time.Duration) bool {
	timer := time.NewTimer(atMost)
	defer timer.Stop()
	select {
	case <-a:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, duration time.Duration) bool {
	return alarm(nil).wait(ctx, duration)
}

// trouble is a run of failures of one thing. The zero value is none.
type trouble struct {
	since, retryAt time.Time
	words          string
}

// grace is how long a failure may last before people hear of it. A leader that moves takes less.
const grace = 2 * time.Second

// fail notes a failure, and waits before the next try for about a quarter as long as they have lasted.
func (t *trouble) fail(now time.Time, words string) {
	if t.since.IsZero() {
		t.since = now
	}
	t.words, t.retryAt = words, now.Add(min(20*time.Millisecond+now.Sub(t.since)/4, time.Second))
}

func (t *trouble) active() bool { return !t.since.IsZero() }

func (t *trouble) lasting(now time.Time) bool { return t.active() && now.Sub(t.since) >= grace }
