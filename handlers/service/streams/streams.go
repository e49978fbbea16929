// Package streams runs the mirror streams that changes have applied: it keeps their destination
// topics, gives the engine its orders, measures, and takes people's orders to pause or go on.
package streams

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka/mirror"
	"kastellan/store"
)

// Pace is how often the service does each of its jobs.
type Pace struct {
	// Look is for new topics and partitions, and Review for the configs of all that are copied.
	Look, Review time.Duration
	// Retry is for a topic that couldn't join.
	Retry time.Duration
	// Sample is for measuring, and Save for writing what all streams measured, in one transaction.
	Sample, Save time.Duration
	// Silent is how long a worker may go without a report. Zero is the default.
	Silent time.Duration
	// CutOver is how long a cut-over waits for the drain, and again for the workers. Zero is 5 minutes.
	CutOver time.Duration
}

// DefaultPace suits a production console.
var DefaultPace = Pace{Look: 5 * time.Second, Review: 2 * time.Minute, Retry: 30 * time.Second, Sample: 2 * time.Second, Save: 10 * time.Second, Silent: 5 * time.Second}

// Service is safe for concurrent use. Each stream has its own goroutines, so none waits for another's clusters.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	changes  *changes.Service
	engine   *mirror.Engine
	log      *slog.Logger
	pace     Pace

	crew      *crew
	board     board
	startedAt time.Time
	// started is closed once every stream has had a runner, and ending when Run's context ends.
	started, ending chan struct{}

	applied, toCall service.Signal
	// closing ends when Close has waited long enough for the workers to drain.
	closing context.Context //nolint:containedctx // It is the service's lifetime.
	giveUp  context.CancelFunc
	running sync.WaitGroup
	// saving keeps a reader from seeing a sample both in memory and in the database, or in neither.
	saving sync.RWMutex

	mu sync.Mutex
	// runners are by stream id. That of a deleted stream stays until it has ended.
	runners map[int64]*runner
	// ledgers are by the id of their cluster.
	ledgers map[string]*ledgerCopy
}

// New makes the service. Nothing is copied until Run is called, and with a nil engine only by other processes.
func New(db *store.Store, clusters *clusters.Service, changes *changes.Service, engine *mirror.Engine, log *slog.Logger, pace Pace) *Service {
	s := &Service{db: db, clusters: clusters, changes: changes, engine: engine, log: log, pace: pace, applied: service.NewSignal(), runners: map[int64]*runner{}}
	s.ledgers = map[string]*ledgerCopy{}
	s.crew, s.toCall, s.startedAt = newCrew(cmp.Or(pace.Silent, DefaultPace.Silent)), service.NewSignal(), time.Now()
	s.started, s.ending = make(chan struct{}), make(chan struct{})
	s.closing, s.giveUp = context.WithCancel(context.Background())
	changes.OnApplied(s.applied.Raise)
	return s
}

// Run keeps a runner for each stream until ctx ends. Then the workers begin to drain, and Close waits for them.
func (s *Service) Run(ctx context.Context) {
	defer close(s.ending)
	s.running.Go(func() {
		service.Repeat(ctx, s.pace.Save, nil, func(bool) { s.logFailure(ctx, errors.Join(s.save(ctx), s.saveCrew(ctx))) })
	})
	s.running.Go(func() { s.watchCrew(ctx) })
	service.Repeat(ctx, s.pace.Look, s.applied, func(applied bool) { s.logFailure(ctx, s.reconcile(ctx, applied)) })
}

// Close waits for the workers to drain until ctx ends, and then only for them to commit. Run has returned by then.
func (s *Service) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.giveUp)()
	s.running.Wait()
	s.giveUp()
	ctx = context.WithoutCancel(ctx)
	return errors.Join(s.save(ctx), s.saveCrew(ctx))
}

func (s *Service) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.ErrorContext(ctx, "running streams failed", "error", err)
	}
}

func (s *Service) reconcile(ctx context.Context, applied bool) error {
	s.board.outdate()
	streams, err := s.db.Streams(ctx)
	if err := errors.Join(err, s.Recover(ctx)); err != nil {
		return err
	}
	s.mu.Lock()
	exists, leaving := map[int64]bool{}, map[string]bool{}
	for _, stream := range streams {
		exists[stream.ID] = true
	}
	for id, r := range s.runners {
		if !exists[id] {
			r.cancel()
			leaving[r.name] = true
		}
	}
	for _, stream := range streams {
		switch r := s.runners[stream.ID]; {
		case r != nil:
			r.notice(stream, applied)
		case !leaving[stream.Name]:
			// Otherwise it would share its group with the deleted stream of its name.
			s.start(ctx, stream)
		}
	}
	s.mu.Unlock()
	select {
	case <-s.started:
	default:
		close(s.started)
	}
	return s.auditOrphans(ctx)
}

// start is called with mu held.
func (s *Service) start(ctx context.Context, stream store.Stream) {
	r := &runner{Service: s, id: stream.ID, name: stream.Name, toKeep: service.NewSignal(), toSteer: service.NewSignal()}
	r.meter.stream, r.meter.crew, r.meter.hasEngine = stream, s.crew, s.engine != nil
	own, cancel := context.WithCancel(ctx)
	r.cancel, s.runners[stream.ID] = cancel, r
	s.running.Go(func() {
		defer cancel()
		r.run(own)
		if ctx.Err() == nil {
			s.mu.Lock()
			delete(s.runners, stream.ID)
			s.mu.Unlock()
			s.applied.Raise()
		}
	})
}

// runner is nil for a stream that hasn't been started yet.
func (s *Service) runner(id int64) *runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runners[id]
}

func (s *Service) allRunners() []*runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.runners))
}
