// Package mirror copies topics from one Kafka cluster to another, at least once and in order.
//
// A Worker runs one stream. The source's group coordinator gives it partitions, each of which is a
// feed. Fetchers read the feeds, a cutter turns what they read into parcels, which are whole batches
// forwarded unopened where that is possible, and senders write those to the destination's partitions,
// the sinks. A feed's position moves when all before it is acknowledged, and is the group's offset.
// docs/reference/engine.md has the reasons.
package mirror

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

const (
	// window is the most that one stream holds of batches. It allows 300 MB/s over a round trip of 50 ms.
	window = 16 << 20
	// leastWindow is what a stream may hold for its healthy partitions however much the others do.
	leastWindow = 1 << 20
	// mostParked is the part of the window that may wait for partitions that are failing.
	mostParked = window / 2
	// mostCutters bounds the memory for decoding on a machine with many cores.
	mostCutters = 8
)

// Options are an engine's limits and intervals. Zero is the default.
type Options struct {
	// Name tells this process from other workers. It is the client id of its members of groups.
	Name string
	// Memory is the bytes of batches that all streams hold together.
	Memory int64
	// SessionTimeout is how long a worker that has died keeps its partitions.
	SessionTimeout time.Duration
	CommitEvery    time.Duration
	// LookEvery is how often the topics' metadata and end offsets are read.
	LookEvery time.Duration
	// RetryEvery is how often a halt that needs no decision is tried again.
	RetryEvery time.Duration
	// AfterFreeze is how long a process that was frozen takes no records, so that it first hears from its group and of new orders.
	AfterFreeze time.Duration
}

// Engine is what the workers of a process share. It is safe for concurrent use.
type Engine struct {
	options Options
	held    atomic.Int64
	cutting chan struct{}
	cutters sync.Pool

	activities *activities
}

// NewEngine makes an engine.
func NewEngine(options Options) *Engine {
	return &Engine{
		options: Options{
			Name:           options.Name,
			Memory:         cmp.Or(options.Memory, 64<<20),
			SessionTimeout: cmp.Or(options.SessionTimeout, 10*time.Second),
			CommitEvery:    cmp.Or(options.CommitEvery, time.Second),
			LookEvery:      cmp.Or(options.LookEvery, 2*time.Second),
			AfterFreeze:    options.AfterFreeze,
			RetryEvery:     cmp.Or(options.RetryEvery, 30*time.Second),
		},
		cutting: make(chan struct{}, min(runtime.GOMAXPROCS(0), mostCutters)),
		cutters: sync.Pool{New: func() any { return newCutter() }},

		activities: newActivities(),
	}
}

// Job is what stays the same for as long as a worker runs.
type Job struct {
	// Of the Stream, a worker reads the name, the clusters' names and ids, the partitioning, the start, the limits, the group, and whether it has Groups.
	Stream              kafka.Stream
	Source, Destination conn.Settings
	// OnIncident may be nil. It is called from one goroutine, and once for a fault that repeats.
	OnIncident func(kafka.Incident)
}

// Orders are what can change while a worker runs.
type Orders struct {
	Routes []kafka.Route
	// Any Mode but running pauses every partition. It is for the caller to Stop.
	Control kafka.StreamControl
}

// cut runs the cuts of one fetch.
func (e *Engine) cut(cuts []*cut) {
	e.cutting <- struct{}{}
	defer func() { <-e.cutting }()
	c, _ := e.cutters.Get().(*cutter)
	c.cutAll(cuts)
	if !c.bloated() {
		e.cutters.Put(c)
	}
}
