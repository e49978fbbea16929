package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Worker runs this process's share of one stream. It is safe for concurrent use.
type Worker struct {
	engine              *Engine
	job                 Job
	source, destination *link
	group               *kgo.Client
	// scribe is nil unless the stream keeps a ledger.
	scribe    *kgo.Client
	incidents *incidents
	tally     tally

	life    context.Context //nolint:containedctx // It is the worker's lifetime.
	end     context.CancelFunc
	running sync.WaitGroup
	// Each of these has a loop, which it makes run now.
	loadSoon, commitSoon alarm
	// updating has Update and Stop run one at a time. The others have one place, which keeps commits and the ledger's pages in order.
	updating             sync.Mutex
	committing, scribing chan struct{}

	// mu guards all below it, and every feed, flow, sink and parcel. It is never held during a call.
	mu       sync.Mutex
	orders   standingOrders
	stopping bool
	assigned map[kafka.TopicPartition]bool
	feeds    map[kafka.TopicPartition]*feed
	flows    map[kafka.TopicPartition]*flow
	fetchers map[lane]*fetcher
	senders  map[lane]*sender
	// unwritten are the pages that have changed since they were last written to the topic ledgerID.
	unwritten     map[*page]bool
	ledgerID      topicID
	ledgerTrouble trouble
	// problems has what is wrong with the whole stream, by the loop that found it.
	problems [concerns]string

	// held is the bytes of batches in memory, and parked is the part that waits for a sink that is failing.
	held, parked int64
	// rate is this worker's part of the rate limit, and fetchAt is when that allows the next fetch.
	rate    int64
	fetchAt time.Time
	// pulseAt is when the process was last seen to run.
	pulseAt, dazedUntil time.Time
	// roundTrip is the shortest that the destination has taken to acknowledge.
	roundTrip time.Duration

	traffic              kafka.Traffic
	forwarded, reencoded int64
}

// Start runs a stream. It contacts nobody before it returns.
func (e *Engine) Start(job Job, orders Orders) (*Worker, error) {
	w := &Worker{
		engine: e, job: job, incidents: newIncidents(job.OnIncident, 3*e.options.RetryEvery), loadSoon: newAlarm(), commitSoon: newAlarm(),
		assigned: map[kafka.TopicPartition]bool{}, feeds: map[kafka.TopicPartition]*feed{}, flows: map[kafka.TopicPartition]*flow{},
		fetchers: map[lane]*fetcher{}, senders: map[lane]*sender{}, committing: make(chan struct{}, 1),
		scribing: make(chan struct{}, 1), unwritten: map[*page]bool{},
	}
	w.life, w.end = context.WithCancel(context.Background())
	var sourceErr, destinationErr, groupErr error
	w.source, sourceErr = openLink(w.life, "the source", job.Source, job.Stream.SourceID, w.tally.wire.hooks(job.Source))
	w.destination, destinationErr = openLink(w.life, "the destination", job.Destination, job.Stream.DestinationID)
	if sourceErr == nil {
		w.group, groupErr = w.openGroup()
	}
	if destinationErr == nil && w.keepsLedger() {
		w.scribe, destinationErr = w.openScribe()
	}
	if err := errors.Join(sourceErr, destinationErr, groupErr); err != nil {
		w.close()
		return nil, fmt.Errorf("making the Kafka clients of stream %s: %w", job.Stream.Name, err)
	}
	w.take(orders)
	e.activities.begin(w)
	w.running.Go(func() { w.watch(w.life, w.source) })
	w.running.Go(func() { w.watch(w.life, w.destination) })
	w.running.Go(func() { w.watchGroup(w.life) })
	w.running.Go(func() { w.incidents.tell(w.life) })
	w.loop(w.loadSoon, e.options.LookEvery, w.load)
	w.loop(nil, e.options.LookEvery, w.measure)
	w.loop(nil, e.options.SessionTimeout/10, w.feelPulse)
	w.loop(w.commitSoon, e.options.CommitEvery, func(ctx context.Context) { _ = w.commit(ctx, w.writeLedger(ctx)) }) // The report says it.
	return w, nil
}

func (w *Worker) loop(soon alarm, every time.Duration, work func(context.Context)) {
	w.running.Go(func() {
		for soon.wait(w.life, every) {
			work(w.life)
		}
	})
}

// Update takes effect at once. It returns when what it pauses or drops is drained and committed, or ctx ends.
func (w *Worker) Update(ctx context.Context, orders Orders) error {
	w.updating.Lock()
	defer w.updating.Unlock()
	if w.life.Err() != nil {
		return errors.New("the worker has stopped")
	}
	return w.settle(ctx, w.take(orders))
}

// Stop drains, commits and leaves the group. If ctx ends first, it still commits what was acknowledged.
func (w *Worker) Stop(ctx context.Context) error {
	var all []*feed
	w.rearrange(func() { w.stopping, all = true, slices.Collect(maps.Values(w.feeds)) })
	w.updating.Lock()
	defer w.updating.Unlock()
	if w.life.Err() != nil {
		return nil
	}
	err := w.settle(ctx, all)
	w.mu.Lock()
	w.drop(func(*feed) bool { return true })
	w.mu.Unlock()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWord)
	defer cancel()
	_ = w.group.LeaveGroupContext(leaving) // If it fails, the session runs out.
	w.close()
	return err
}

func (w *Worker) close() {
	w.end()
	if w.group != nil {
		w.group.Close()
	}
	if w.scribe != nil {
		w.scribe.Close()
	}
	w.source.close()
	w.destination.close()
	w.running.Wait()
	w.engine.activities.end(w, time.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hold(-w.held)
}

// lastWord is how long a commit or a goodbye may take once the caller's time is up.
const lastWord = 2 * time.Second

func withLastWord(ctx context.Context) (context.Context, context.CancelFunc) {
	last, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lastWord, cancel) })
	return last, func() {
		stop()
		cancel()
	}
}

// settle waits until feeds have nothing in flight, commits, and drops those of them that are leaving.
func (w *Worker) settle(ctx context.Context, feeds []*feed) error {
	var undrained error
	busy, unsaved := w.unsettled(feeds)
	for ; busy > 0 && undrained == nil; busy, unsaved = w.unsettled(feeds) {
		if !sleep(ctx, 5*time.Millisecond) {
			undrained = fmt.Errorf("the destination has not acknowledged all that was read from %s", usertext.Count(busy, "partition"))
		}
	}
	var covered map[*feed]checkpoint
	if len(feeds) > 0 || w.isStopping() {
		covered = w.closeLedger(ctx)
	}
	var uncommitted error
	if unsaved {
		uncommitted = w.commitInsistently(ctx, covered)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	gone := make(map[*feed]bool, len(feeds))
	for _, f := range feeds {
		gone[f] = f.leaving
	}
	w.drop(func(f *feed) bool { return gone[f] })
	return errors.Join(undrained, uncommitted)
}

func (w *Worker) isStopping() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stopping
}

func (w *Worker) unsettled(feeds []*feed) (busy int, unsaved bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range feeds {
		if w.feeds[f.TopicPartition] == f {
			busy += min(len(f.rounds), 1)
			unsaved = unsaved || f.unsaved()
		}
	}
	return busy, unsaved
}

// rearrange makes a change under the lock, and gives the feeds that it has paused or made leave.
func (w *Worker) rearrange(change func()) (affected []*feed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	type rest struct{ paused, leaving bool }
	before := make(map[*feed]rest, len(w.feeds))
	for _, f := range w.feeds {
		before[f] = rest{f.paused, f.leaving}
	}
	change()
	w.arrange()
	for f, was := range before {
		if f.paused && !was.paused || f.leaving && !was.leaving {
			affected = append(affected, f)
		}
	}
	return affected
}

// hold counts memory that is taken, or given back. The caller holds mu.
func (w *Worker) hold(bytes int64) {
	w.held += bytes
	w.engine.held.Add(bytes)
	if bytes < 0 {
		w.wakeFetchers()
	}
}

func (w *Worker) hasRoom() bool {
	return w.held-w.parked < leastWindow && w.held < window || w.held < window && w.engine.held.Load() < w.engine.options.Memory
}

func (w *Worker) wakeFetchers() {
	for _, f := range w.fetchers {
		f.soon.ring()
	}
}
