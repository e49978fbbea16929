package mirror

import (
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/kafka"
)

// remembered is how long the totals of a stream or a topic are listed after it last ran here.
const remembered = time.Hour

// Totals count from the engine's start, and never go back.
type Totals struct {
	// Read is what was taken from the source and queued for the destination. What is read again after a rewind counts again.
	Read, Acknowledged kafka.Traffic
	Errors             int64
	// Assignments counts the rebalances that the group's member went through, and Rounds those that it computed as the leader.
	Assignments, Rounds int64
	// These are of the connections to the source.
	Requests, Responses, BytesSent, BytesReceived int64
	Fetches, MetadataRequests, FailedLogins       int64
}

// Plus adds up two.
func (t Totals) Plus(u Totals) Totals {
	return Totals{
		Read: sum(t.Read, u.Read), Acknowledged: sum(t.Acknowledged, u.Acknowledged), Errors: t.Errors + u.Errors,
		Assignments: t.Assignments + u.Assignments, Rounds: t.Rounds + u.Rounds,
		Requests: t.Requests + u.Requests, Responses: t.Responses + u.Responses,
		BytesSent: t.BytesSent + u.BytesSent, BytesReceived: t.BytesReceived + u.BytesReceived,
		Fetches: t.Fetches + u.Fetches, MetadataRequests: t.MetadataRequests + u.MetadataRequests, FailedLogins: t.FailedLogins + u.FailedLogins,
	}
}

func sum(a, b kafka.Traffic) kafka.Traffic {
	return kafka.Traffic{Records: a.Records + b.Records, Bytes: a.Bytes + b.Bytes}
}

// Load is what is in hand now.
type Load struct {
	Workers int
	// Topics and Partitions are those of the source that the group has given out here, paused or not.
	Topics, Partitions int
	// Stuck counts the partitions that are halted, or wait for more than their start.
	Stuck int
	// Connections are those to the source.
	Connections int
}

// Plus adds up two.
func (l Load) Plus(m Load) Load {
	return Load{l.Workers + m.Workers, l.Topics + m.Topics, l.Partitions + m.Partitions, l.Stuck + m.Stuck, l.Connections + m.Connections}
}

// StreamActivity is what an engine has done for a stream, over all the workers that it has started for it.
type StreamActivity struct {
	// Source is the cluster's name. A stream whose source was changed has an entry for each.
	Name, Source string
	Totals
	Load
	// LostAt is when a worker last lost its place in the group, and with it partitions. It is zero if none has.
	LostAt time.Time
}

// Activity is what an engine has done, in no order.
type Activity struct {
	// Streams are those that run, or did within the last hour.
	Streams []StreamActivity
	// Former has the sums of all other streams, by the name of their source.
	Former map[string]Totals
	// Topics has what was queued for each topic of a destination that is copied to, or was within the last hour.
	Topics map[string]kafka.Traffic
}

// activities keeps an engine's totals. Its lock comes before any worker's, and no record's path takes it.
type activities struct {
	mu      sync.Mutex
	streams map[streamKey]*streamRecord
	former  map[string]Totals
	topics  map[string]topicRecord
}

type streamKey struct{ name, source string }

type streamRecord struct {
	// closed is of the workers that are no longer among the running.
	closed   StreamActivity
	closedAt time.Time
	running  []*Worker
}

type topicRecord struct {
	kafka.Traffic
	seenAt time.Time
}

func newActivities() *activities {
	return &activities{streams: map[streamKey]*streamRecord{}, former: map[string]Totals{}, topics: map[string]topicRecord{}}
}

// Activity makes no call.
func (e *Engine) Activity() Activity { return e.activities.read(time.Now()) }

func (a *activities) read(now time.Time) Activity {
	a.mu.Lock()
	defer a.mu.Unlock()
	var activity Activity
	for _, record := range a.streams {
		for _, w := range record.running {
			a.takeTopics(w, now)
		}
	}
	a.forget(now)
	for _, record := range a.streams {
		stream := record.closed
		for _, w := range record.running {
			stream.add(w.activity())
		}
		activity.Streams = append(activity.Streams, stream)
	}
	activity.Former, activity.Topics = maps.Clone(a.former), make(map[string]kafka.Traffic, len(a.topics))
	for name, record := range a.topics {
		activity.Topics[name] = record.Traffic
	}
	return activity
}

func (s *StreamActivity) add(other StreamActivity) {
	s.Totals, s.Load = s.Totals.Plus(other.Totals), s.Load.Plus(other.Load)
	if other.LostAt.After(s.LostAt) {
		s.LostAt = other.LostAt
	}
}

func (a *activities) begin(w *Worker) {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := streamKey{w.job.Stream.Name, w.job.Stream.Source}
	if a.streams[key] == nil {
		a.streams[key] = &streamRecord{closed: StreamActivity{Name: key.name, Source: key.source}}
	}
	a.streams[key].running = append(a.streams[key].running, w)
}

// end takes over the last counts of a worker, which may never have begun.
func (a *activities) end(w *Worker, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	record := a.streams[streamKey{w.job.Stream.Name, w.job.Stream.Source}]
	if record == nil || !slices.Contains(record.running, w) {
		return
	}
	last := w.activity()
	last.Load = Load{}
	record.closed.add(last)
	record.closedAt, record.running = now, slices.DeleteFunc(record.running, func(other *Worker) bool { return other == w })
	a.takeTopics(w, now)
	a.forget(now)
}

func (a *activities) takeTopics(w *Worker, now time.Time) {
	for name, queued := range w.takeQueued() {
		a.topics[name] = topicRecord{sum(a.topics[name].Traffic, queued), now}
	}
}

func (a *activities) forget(now time.Time) {
	for key, record := range a.streams {
		if len(record.running) == 0 && now.Sub(record.closedAt) > remembered {
			a.former[key.source] = a.former[key.source].Plus(record.closed.Totals)
			delete(a.streams, key)
		}
	}
	maps.DeleteFunc(a.topics, func(_ string, record topicRecord) bool { return now.Sub(record.seenAt) > remembered })
}
