package changes

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// largePlan is the number of objects, changed or not, from which the readers of a change share its plan.
const largePlan = 500

// planKey has the time of the last change of state, since an apply stores new findings.
type planKey struct {
	id    int64
	since int64
}

// storedPlan is a plan with what its pages need of it. Its findings aren't yet cut down to a reader's grants.
type storedPlan struct {
	plan *plan.Plan
	diff func() plan.Diff
	// results are set only once they are final.
	results []apply.Result
}

func newSharedPlans() *service.Shared[planKey, storedPlan] {
	return &service.Shared[planKey, storedPlan]{For: 2 * time.Minute, Most: 8, Outdates: func(newer, older planKey) bool { return newer.id == older.id && newer.since > older.since }}
}

func (s *Service) sharedPlan(ctx context.Context, change store.Change) (storedPlan, error) {
	objects := 0
	for _, count := range change.Counts {
		objects += count
	}
	if objects < largePlan {
		return s.loadPlan(ctx, change)
	}
	return s.largePlans.Get(ctx, planKey{change.ID, change.UpdatedAt.UnixMicro()}, func() (storedPlan, bool, error) {
		stored, err := s.loadPlan(ctx, change)
		return stored, true, err
	})
}

func (s *Service) loadPlan(ctx context.Context, change store.Change) (stored storedPlan, err error) {
	if stored.plan, err = s.db.Plan(ctx, change.ID); err == nil && change.State == store.StateApplied {
		stored.results, err = s.results(ctx, change)
	}
	stored.diff = sync.OnceValue(stored.plan.Diff)
	return stored, err
}

// copyFor copies what is cut down for a reader with this sight. The steps stay shared.
func (p storedPlan) copyFor(sight service.Sight) (*plan.Plan, func() plan.Diff) {
	own := *p.plan
	own.Findings, own.TakesOver = slices.Clone(own.Findings), slices.Clone(own.TakesOver)
	if sight == service.Whole {
		return &own, p.diff
	}
	same := &own.Same
	same.Topics, same.ACLs, same.Streams, same.Schemas = maps.Clone(same.Topics), slices.Clone(same.ACLs), slices.Clone(same.Streams), slices.Clone(same.Schemas)
	return &own, own.Diff
}
