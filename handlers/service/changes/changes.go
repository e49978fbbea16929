// Package changes takes a spec, or what a form requests, from preview to proposal, review and apply.
package changes

import (
	"context"
	"log/slog"
	"sync"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	specs    *specs.Service
	clusters *clusters.Service
	log      *slog.Logger
	patience apply.Patience
	forms    map[plan.Form]Form

	factTimes   factTimes
	rereads     rereads
	largePlans  *service.Shared[planKey, storedPlan]
	inboxCounts *service.Shared[inboxKey, int]

	// An apply outlives the request that starts it.
	background context.Context //nolint:containedctx // It is the service's lifetime.
	stop       context.CancelFunc
	running    sync.WaitGroup
	// Closing doesn't wait for moves: Kafka goes on with them, and the next run follows them again.
	following     context.Context //nolint:containedctx // It is the service's lifetime, up to Close.
	stopFollowing context.CancelFunc
	// admitting ends when a shutdown begins.
	admitting     context.Context //nolint:containedctx // It is the service's lifetime, up to Drain.
	stopAdmitting context.CancelFunc
	// followers has a *follower for each change id.
	followers sync.Map

	mu sync.Mutex
	// turns has, for each cluster id, a place that one apply at a time can hold.
	turns     map[string]chan struct{}
	listeners []func()
}

// New makes the service. Call Recover before anything is applied, and Close at the end.
func New(db *store.Store, specs *specs.Service, clusters *clusters.Service, log *slog.Logger, patience apply.Patience) *Service {
	s := &Service{db: db, specs: specs, clusters: clusters, log: log, patience: patience, forms: map[plan.Form]Form{}, turns: map[string]chan struct{}{}}
	s.factTimes, s.largePlans, s.inboxCounts = defaultFactTimes, newSharedPlans(), newInboxCounts()
	s.background, s.stop = context.WithCancel(context.Background())
	s.following, s.stopFollowing = context.WithCancel(s.background)
	s.admitting, s.stopAdmitting = context.WithCancel(s.background)
	return s
}

// Close lets running applies finish until ctx ends. Then it stops them, and each records where it got to.
func (s *Service) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, s.stop)()
	s.Drain()
	s.stopFollowing()
	s.running.Wait()
	s.stop()
	s.rereads.wait()
}

// OnApplied adds a function to call whenever an apply or a recovery has ended, however it ended.
// The cluster's turn may still be held, so the function must not wait.
func (s *Service) OnApplied(listener func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
}

func (s *Service) tellListeners() {
	s.mu.Lock()
	listeners := s.listeners
	s.mu.Unlock()
	for _, listener := range listeners {
		listener()
	}
}
