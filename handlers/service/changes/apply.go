package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Apply starts an approved change, and returns. confirm must name each topic that it
// deletes. Of two people who call it at once, one gets a Conflict.
func (s *Service) Apply(ctx context.Context, actor service.Actor, id int64, confirm []string) error {
	var started store.Change
	reviewed, err := s.db.Plan(ctx, id)
	if err != nil {
		return service.OrNotFound(err, "there is no change %d", id)
	}
	err = s.act(ctx, actor, id, "change.apply", "started to apply", "", func(tx *store.Tx, change store.Change) error {
		if err := cmp.Or(mayApply(actor, change), mustBeConfirmed(reviewed.Destroys(), confirm)); err != nil {
			return err
		}
		started = change
		started.Applier = actor.Origin()
		return errors.Join(tx.SetApplier(ctx, id, actor.ID, actor.Origin()), moveTo(ctx, tx, id, actor.ID, store.StateApplying, ""))
	})
	if err == nil {
		s.running.Go(func() { s.run(s.background, started, reviewed) })
	}
	return err
}

// takeTurn waits until nothing else is applied to a cluster, under any of its names.
func (s *Service) takeTurn(ctx context.Context, clusterID string) (release func(), err error) {
	s.mu.Lock()
	if s.turns[clusterID] == nil {
		s.turns[clusterID] = make(chan struct{}, 1)
	}
	turn := s.turns[clusterID]
	s.mu.Unlock()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Service) run(ctx context.Context, change store.Change, reviewed *plan.Plan) {
	release, err := s.takeTurn(ctx, change.ClusterID)
	if err != nil {
		s.finish(ctx, change, store.StateFailed, "The console was stopped before the change had its turn. Nothing was written.")
		return
	}
	defer release()
	state, words := s.carryOut(ctx, change, reviewed)
	s.clusters.Forget(change.ClusterID)
	s.finish(ctx, change, state, words)
}

func (s *Service) carryOut(ctx context.Context, change store.Change, reviewed *plan.Plan) (store.State, string) {
	moved, err := s.whatMoved(ctx, change, reviewed)
	if err != nil {
		return store.StateFailed, "Nothing was written: " + err.Error()
	}
	if len(moved) > 0 {
		const most = 20
		if len(moved) > most {
			moved = append(moved[:most], "and "+usertext.Count(len(moved)-most, "more difference"))
		}
		return store.StateStale, strings.Join(moved, "\n")
	}
	client, err := s.clusters.Client(change.Cluster)
	if err == nil {
		err = apply.Run(ctx, client, reviewed, journal{s.db, change, reviewed}, s.patience)
	}
	if err != nil {
		return store.StateFailed, err.Error()
	}
	return store.StateApplied, ""
}

// whatMoved checks everything again, now that it is the change's turn. It is empty if the
// reviewed plan is still exactly the plan.
func (s *Service) whatMoved(ctx context.Context, change store.Change, reviewed *plan.Plan) ([]string, error) {
	// Ownership is right only once earlier steps in doubt are settled.
	if err := errors.Join(s.checkRights(ctx, change), s.settleCluster(ctx, change.ClusterID)); err != nil {
		return nil, err
	}
	applied, err := s.db.AppliedRevision(ctx, change.SpecID, change.ClusterID)
	if err != nil {
		return nil, err
	}
	if overtakes(applied, change) {
		return []string{overtakenBy(applied, change)}, nil
	}
	revision, err := s.db.Revision(ctx, change.Spec, change.Revision)
	if err != nil {
		return nil, err
	}
	now, err := s.planChecked(ctx, revision, change.Cluster, change.Options)
	if err != nil {
		return nil, err
	}
	moved := plan.Moved(reviewed, now.Plan)
	if len(moved) == 0 && now.Plan.Digest != change.Digest {
		moved = []string{"the plan is no longer the one that was reviewed"}
	}
	return moved, nil
}

func (s *Service) checkRights(ctx context.Context, change store.Change) error {
	applier, err := s.db.Person(ctx, change.Applier.Actor)
	if err != nil {
		return err
	}
	if !applier.Role.Includes(store.Editor) {
		return fmt.Errorf("%s may no longer apply changes", applier.Name)
	}
	current, err := s.load(ctx, s.db.Reader, change.ID)
	if err != nil {
		return err
	}
	return mustBeApproved(current)
}

// overtakes reports whether the applied revision is another one, applied since the change was proposed.
func overtakes(applied int, change store.Change) bool {
	return applied != change.Base && applied != change.Revision
}

func overtakenBy(applied int, change store.Change) string {
	return fmt.Sprintf("revision %d of %s has been applied to this cluster since this was proposed", applied, change.Spec)
}

// finish records how an apply ended. If even that fails, the next start finds the change
// still applying, and settles it from the journal.
func (s *Service) finish(ctx context.Context, change store.Change, state store.State, words string) {
	ctx = context.WithoutCancel(ctx)
	change.State = store.StateApplying
	err := s.db.Write(ctx, func(tx *store.Tx) error { return end(ctx, tx, change, state, words) })
	if err != nil {
		s.log.Error("recording the end of an apply", "change", change.ID, "state", state, "error", err)
		return
	}
	s.log.Info("apply ended", "change", change.ID, "cluster", change.Cluster, "state", state)
}

func end(ctx context.Context, tx *store.Tx, change store.Change, state store.State, words string) error {
	if err := conclude(ctx, tx, change.Applier, change, state, words); err != nil || state != store.StateApplied {
		return err
	}
	return errors.Join(tx.SetDeployment(ctx, change), retireOvertaken(ctx, tx, change))
}

func conclude(ctx context.Context, tx *store.Tx, origin store.Origin, change store.Change, state store.State, words string) error {
	entry := changeEntry(origin, "change."+string(state), change)
	entry.Detail = strings.TrimSuffix(fmt.Sprintf("change %d, revision %d of %s, is %s: %s", change.ID, change.Revision, change.Spec, state, words), ": ")
	entry.Before, entry.After = stateValues(change), stateValues(store.Change{State: state})
	if state != store.StateApplied {
		entry.Outcome = store.OutcomeFailed
	}
	return errors.Join(moveTo(ctx, tx, change.ID, 0, state, words), tx.Audit(ctx, entry))
}

// retireOvertaken marks at once the open changes that could only turn stale, so that nobody reviews them.
func retireOvertaken(ctx context.Context, tx *store.Tx, applied store.Change) error {
	open, err := tx.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateOpen}, Spec: applied.Spec, ClusterID: applied.ClusterID, Actionable: true})
	for _, change := range open {
		if overtakes(applied.Revision, change) {
			err = errors.Join(err, conclude(ctx, tx, service.Console().Origin(), change, store.StateStale, overtakenBy(applied.Revision, change)))
		}
	}
	return err
}
