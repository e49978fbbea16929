package drift

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

const (
	// longestCheck is far above the deadlines of the reads, and only keeps a check from holding its cluster's place for good.
	longestCheck = 10 * time.Minute
	// For lagAfterApply, a broker may still answer with what was there before. News is then read again after secondLook.
	lagAfterApply, secondLook = 10 * time.Second, 500 * time.Millisecond
)

// checker lets one check of a cluster run at a time.
type checker struct {
	turn chan struct{}
	// proposing has a double click wait, and then find the change of the first.
	proposing sync.Mutex
	// began and failed are of the last checks that were recorded, and belong to whoever has the turn.
	began, failed time.Time
	// disabled is guarded by the mutex of the service, and is replaced whole.
	disabled map[revisionOn][]plan.Claim
}

func (s *Service) checkerOf(id string) *checker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkers[id] == nil {
		s.checkers[id] = &checker{turn: make(chan struct{}, 1)}
	}
	return s.checkers[id]
}

// check brings a cluster's items up to date. That it can't be read is recorded, and is no error.
func (s *Service) check(ctx context.Context, id string) error {
	c, asked := s.checkerOf(id), time.Now()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// All who have waited share one check, and nobody waits for a dead cluster twice.
	if c.began.After(asked) || c.failed.After(asked) {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, longestCheck)
	defer cancel()
	began, stamp := time.Now(), s.db.Now()
	found, err := s.lookTwice(bounded, id, c)
	if err == nil {
		err = s.db.Write(ctx, func(tx *store.Tx) error { return found.save(ctx, tx) })
	}
	switch {
	case err == nil:
		c.began = began
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case service.Is(err, service.TooMany):
		// The console is busy, which says nothing of the cluster.
		return err
	case !service.Is(err, service.Unavailable):
		s.log.ErrorContext(ctx, "checking for drift", "cluster_id", id, "error", err)
	}
	problem := service.AsError(err).Message
	if err = s.db.Write(ctx, func(tx *store.Tx) error { return tx.FailDriftCheck(ctx, id, stamp, problem) }); err == nil {
		c.failed = time.Now()
	}
	return err
}

func (s *Service) lookTwice(ctx context.Context, id string, c *checker) (findings, error) {
	found, err := s.look(ctx, id, c)
	if err != nil || !found.hasNews() {
		return found, err
	}
	if lagging, err := s.db.AppliedBetween(ctx, id, found.began.Add(-lagAfterApply), found.began); err != nil || !lagging {
		return found, err
	}
	select {
	case <-time.After(s.secondLook):
		return s.look(ctx, id, c)
	case <-ctx.Done():
		return found, ctx.Err()
	}
}

// look takes no turn from applies. It learns afterwards which objects they wrote meanwhile, and doesn't judge those.
func (s *Service) look(ctx context.Context, id string, c *checker) (found findings, err error) {
	found = findings{clusterID: id, began: s.db.Now()}
	var in plan.DriftInput
	if found.specs, err = s.specsOn(ctx, id); err != nil {
		return found, err
	}
	if in.Applied, err = s.applied(ctx, id, c); err != nil {
		return found, err
	}
	if in.State, err = s.read(ctx, id, in.Scope()); err != nil {
		return found, err
	}
	in.State = s.clusters.WithSubjects(ctx, s.registryName(id), in.State, in.Subjects())
	var writingErr, copiesErr error
	in.Writing, writingErr = s.writing(ctx, id, found.began)
	in.Copies, copiesErr = s.copies(ctx, id)
	found.earlier, err = s.db.Drift(ctx, id)
	if err := errors.Join(writingErr, copiesErr, err); err != nil {
		return found, err
	}
	for _, item := range found.earlier {
		in.Earlier = append(in.Earlier, item.Drift)
	}
	if found.now, found.unread, err = plan.FindDrift(in); err != nil {
		return found, err
	}
	// Claims and items go by the names of specs, so all of them must have been read with the same.
	after, err := s.specsOn(ctx, id)
	for name, spec := range found.specs {
		if err == nil && after[name].id != spec.id {
			return s.look(ctx, id, c)
		}
	}
	found.specs = after
	return found, err
}

// specOn is a spec, with the name of the cluster that its audit entries get.
type specOn struct {
	id      int64
	cluster string
}

func (s *Service) specsOn(ctx context.Context, id string) (map[string]specOn, error) {
	all, scopesErr := s.db.Scopes(ctx)
	deployments, err := s.deployments(ctx, id)
	names, specs := s.namesByID()[id], map[string]specOn{}
	if len(names) == 0 {
		return nil, service.Errorf(service.Unavailable, "no name stands for cluster %s any more", id)
	}
	for _, spec := range all {
		name := names[max(0, slices.IndexFunc(names, spec.Scope.HasCluster))]
		specs[spec.Spec] = specOn{spec.SpecID, name}
	}
	for _, d := range deployments {
		if slices.Contains(names, d.Cluster) {
			specs[d.Spec] = specOn{d.SpecID, d.Cluster}
		}
	}
	return specs, cmp.Or(scopesErr, err)
}

func (s *Service) writing(ctx context.Context, id string, since time.Time) (map[plan.Object]bool, error) {
	steps, err := s.db.StepsInFlux(ctx, id, since, 2*apply.DefaultPatience.Accepted)
	objects := map[plan.Object]bool{}
	var p *plan.Plan
	for i, step := range steps {
		if i == 0 || step.ChangeID != steps[i-1].ChangeID {
			if p, err = s.db.Plan(ctx, step.ChangeID); err != nil {
				return nil, err
			}
		}
		objects[p.Steps[step.Index].Transfer().Object] = true
	}
	return objects, err
}
