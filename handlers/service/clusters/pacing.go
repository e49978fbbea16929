package clusters

import "time"

const (
	// leastRest lies between any two reads of a snapshot, however many people ask for one.
	leastRest = 50 * time.Millisecond
	// retryAfter is the least pause after a read that failed.
	retryAfter = 5 * time.Second
	// unwatchedAfter is how long after the last look a snapshot is still kept at its full pace.
	unwatchedAfter = 10 * time.Minute
)

// pacing decides when a snapshot is read again. Pauses grow with the time that a read takes, so that a huge
// cluster is being read a tenth of the time at most, and a third while somebody keeps asking or applying.
type pacing struct {
	// began, took and failed are of the latest read that has ended.
	began  time.Time
	took   time.Duration
	failed bool
	// A read must begin after written, when the console wrote to the cluster, and after wanted, when somebody asked for one.
	written, wanted time.Time
	looked          time.Time
}

// rested is the earliest time for another read. One that failed has mostly waited, and cost the cluster nothing.
func (p pacing) rested() time.Time {
	if p.failed {
		return p.began.Add(p.took + 5*leastRest)
	}
	return p.began.Add(p.took + max(leastRest, 2*p.took))
}

// currentFrom is the time after which a read must begin to replace an outdated one.
func (p pacing) currentFrom() time.Time {
	return later(p.began, p.written)
}

func (p pacing) pause(every time.Duration) time.Duration {
	if p.failed {
		return min(every, retryAfter)
	}
	return max(every, 9*p.took)
}

// worthWaiting reports whether a page should wait for the next read: the snapshot predates a write and the cluster is quick to read,
// or it has missed a turn since nobody looked, and the wait would hardly be noticed.
func (p pacing) worthWaiting(now time.Time, every time.Duration) bool {
	return p.took <= quickRead && p.written.After(p.began) || p.took <= quickRead/8 && now.After(p.began.Add(p.took+p.pause(every)*3/2))
}

func (p pacing) due(now time.Time, every time.Duration) bool {
	pause := p.pause(every)
	if now.Sub(p.looked) > unwatchedAfter {
		pause *= 10
	}
	asked := !later(p.written, p.wanted).Before(p.began)
	return !now.Before(p.rested()) && (asked || !now.Before(p.began.Add(p.took+pause)))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
