package mirror

import (
	"context"
	"maps"
	"sync"
	"time"

	"kastellan/kafka"
)

// incidents counts faults, and passes each on once for as long as it keeps coming.
type incidents struct {
	listener func(kafka.Incident)
	// quiet is how long a fault must stay away to be news again.
	quiet  time.Duration
	untold chan kafka.Incident

	mu     sync.Mutex
	errors int64
	// seen is keyed by an incident without its time.
	seen    map[kafka.Incident]time.Time
	sweptAt time.Time
}

func newIncidents(listener func(kafka.Incident), quiet time.Duration) *incidents {
	return &incidents{listener: listener, quiet: max(quiet, time.Minute), untold: make(chan kafka.Incident, 256), seen: map[kafka.Incident]time.Time{}}
}

// add counts a fault at most once a second, or a broker that is down would count for each of its partitions.
func (in *incidents) add(partition kafka.TopicPartition, message string) {
	now, incident := time.Now(), kafka.Incident{TopicPartition: partition, Message: message}
	in.mu.Lock()
	defer in.mu.Unlock()
	if now.Sub(in.sweptAt) > in.quiet {
		in.sweptAt = now
		maps.DeleteFunc(in.seen, func(_ kafka.Incident, last time.Time) bool { return now.Sub(last) > in.quiet })
	}
	since := now.Sub(in.seen[incident])
	if since < time.Second {
		return
	}
	in.errors, in.seen[incident] = in.errors+1, now
	if since > in.quiet {
		incident.At = now
		select {
		case in.untold <- incident:
		default: // The report has the state of every partition, so a flood loses nothing that lasts.
		}
	}
}

func (in *incidents) count() int64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.errors
}

func (in *incidents) tell(ctx context.Context) {
	for {
		select {
		case incident := <-in.untold:
			if in.listener != nil {
				in.listener(incident)
			}
		case <-ctx.Done():
			return
		}
	}
}
