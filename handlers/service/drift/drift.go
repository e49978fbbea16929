// Package drift checks each cluster against what was last applied to it, and turns what has drifted into changes.
package drift

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/store"
)

// lookEvery is how often Run asks which clusters are due, which takes no call to any.
const lookEvery = 10 * time.Second

// Service is safe for concurrent use. No check of one cluster waits for another's.
type Service struct {
	db       *store.Store
	specs    *specs.Service
	clusters *clusters.Service
	changes  *changes.Service
	log      *slog.Logger
	// every is 0 if clusters are checked only when someone asks.
	every time.Duration
	woken service.Signal
	// secondLook is the constant, except in tests whose brokers never lag.
	secondLook  time.Duration
	largeStrays *service.Shared[strayKey, Strays]

	mu       sync.Mutex
	checkers map[string]*checker
}

// New makes the service. Run does its periodic checks.
func New(db *store.Store, specs *specs.Service, clusters *clusters.Service, changes *changes.Service, log *slog.Logger, every time.Duration) *Service {
	s := &Service{db: db, specs: specs, clusters: clusters, changes: changes, log: log, every: every, woken: service.NewSignal(), checkers: map[string]*checker{}}
	s.secondLook, s.largeStrays = secondLook, newLargeStrays()
	changes.OnApplied(s.woken.Raise)
	return s
}

// Every is the time between a cluster's checks, or 0 if they are off.
func (s *Service) Every() time.Duration {
	return s.every
}

// Run checks each cluster when it is due, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var checks sync.WaitGroup
	defer checks.Wait()
	var running sync.Map
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	if s.every > 0 {
		ticker.Reset(min(s.every, lookEvery))
	}
	for {
		// A name that has never answered has nothing applied. The probes of the clusters service find its id.
		for id := range s.namesByID() {
			if _, busy := running.LoadOrStore(id, true); !busy {
				checks.Go(func() {
					checked := s.checkIfDue(ctx, id)
					// An apply may have ended meanwhile.
					if running.Delete(id); checked {
						s.woken.Raise()
					}
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-s.woken:
		case <-ticker.C:
		}
	}
}

// checkIfDue reports whether it has recorded a check, good or failed.
func (s *Service) checkIfDue(ctx context.Context, id string) bool {
	due, err := s.due(ctx, id)
	if due && err == nil {
		err = s.check(ctx, id)
	}
	if err != nil && ctx.Err() == nil {
		s.log.Error("checking for drift", "cluster_id", id, "error", err)
	}
	return due && err == nil
}

func (s *Service) due(ctx context.Context, id string) (bool, error) {
	last, err := s.db.DriftCheck(ctx, id)
	if err != nil {
		return false, err
	}
	now := s.db.Now()
	if s.every > 0 && now.Sub(last.CheckedAt).Abs() >= s.every {
		return true, nil
	}
	if s.every == 0 {
		// What someone's own check has found must still go when a change clears it.
		if items, err := s.db.CountDrift(ctx, id, everything); items == 0 || err != nil {
			return false, err
		}
	}
	return s.db.AppliedBetween(ctx, id, last.CheckedAt, now)
}
