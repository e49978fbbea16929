package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Apply starts an approved change, and returns. confirm must name each topic and subject
// that it deletes. Of two people who call it at once, one gets a Conflict.
func (s *Service) Apply(ctx context.Context, actor service.Actor, id int64, confirm []string) error {
	return s.start(ctx, actor, id, "change.apply", "", confirm, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := j.mayApply(ctx, change); err != nil {
			return err
		}
		return moveTo(ctx, tx, id, actor.ID, store.StateApplying, "")
	})
}

// ApplyInEmergency is Apply without the approvals, and with every other check. The change
// then waits in the approvers' inboxes until one has reviewed it.
func (s *Service) ApplyInEmergency(ctx context.Context, actor service.Actor, id int64, reason string, confirm []string) error {
	reason, invalid := service.RequiredProse("reason for the emergency", reason)
	return s.start(ctx, actor, id, "change.emergency", reason, confirm, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := cmp.Or(j.mayApplyInEmergency(ctx, change), invalid); err != nil {
			return err
		}
		return errors.Join(tx.SetEmergency(ctx, id, reason), tx.SetState(ctx, id, store.StateApplying), tx.AddEvent(ctx, id, actor.ID, store.Emergency, reason))
	})
}

func (s *Service) start(ctx context.Context, actor service.Actor, id int64, action, words string, confirm []string, begin func(*store.Tx, *judge, store.Change) error) error {
	leave, err := s.admit()
	if err != nil {
		return err
	}
	defer leave()
	var started store.Change
	reviewed, err := s.db.Plan(ctx, id)
	if err != nil {
		return service.OrNotFound(err, "there is no change %d", id)
	}
	held := s.heldUp(ctx, actor, id, reviewed)
	err = s.act(ctx, actor, id, action, "started to apply", words, func(tx *store.Tx, j *judge, change store.Change) (err error) {
		if err := cmp.Or(begin(tx, j, change), held, mustBeFree(ctx, tx.Reader, change, reviewed), mustBeConfirmed(reviewed.Destroys(), confirm),
			mustConfirmSubjects(reviewed.DeletedSubjects(), confirm), tx.SetApplier(ctx, id, actor.ID, actor.Origin())); err != nil {
			return err
		}
		started, err = tx.Change(ctx, id)
		return err
	})
	if err == nil {
		s.running.Go(func() { s.run(service.ForRequestOf(ctx, s.background), started, reviewed) })
	}
	return err
}

// TakeTurn waits until nothing else is applied to a cluster, under any of its names.
func (s *Service) TakeTurn(ctx context.Context, clusterID string) (release func(), err error) {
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
	if !change.HasSpec() {
		s.runRequested(ctx, change, reviewed)
		return
	}
	release, err := s.firstTurn(change.ClusterID)
	if err != nil {
		s.finish(ctx, change, store.StateFailed, "The console was stopped before the change had its turn. Nothing was written.")
		return
	}
	state, words := s.carryOut(ctx, change, reviewed)
	s.clusters.Forget(change.ClusterID)
	if state == store.StateApplying {
		// Its topics are reserved now, so other changes can have the cluster.
		release()
		s.follow(service.ForRequestOf(ctx, s.following), change, reviewed) //nolint:contextcheck // Closing doesn't wait for a move.
		return
	}
	defer release()
	s.finish(ctx, change, state, words)
}

// carryOut gives StateApplying for a change that has moves to follow.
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
	err = s.clusters.UseToWrite(ctx, change.Cluster, change.ClusterID, func(client *cluster.Client) error {
		// Planning again can take a while, so the grants get a last look.
		if err := s.checkRights(ctx, change); err != nil {
			return err
		}
		err := s.runSteps(ctx, client, change, reviewed)
		if err != nil || len(reviewed.Goals()) == 0 {
			return err
		}
		return s.recordMoves(ctx, client, change, reviewed)
	})
	switch {
	case err != nil:
		return store.StateFailed, whyStopped(ctx, err)
	case len(reviewed.Goals()) > 0:
		return store.StateApplying, ""
	}
	return store.StateApplied, ""
}

// whatMoved checks everything again, now that it is the change's turn. It is empty if the
// reviewed plan is still exactly the plan.
func (s *Service) whatMoved(ctx context.Context, change store.Change, reviewed *plan.Plan) ([]string, error) {
	// Ownership is right only once earlier steps in doubt are settled.
	if err := errors.Join(s.checkRights(ctx, change), mustBeFree(ctx, s.db.Reader, change, reviewed), s.settleCluster(ctx, change.ClusterID)); err != nil {
		return nil, err
	}
	applied, err := s.db.AppliedRevision(ctx, change.SpecID, change.ClusterID)
	if err != nil {
		return nil, err
	}
	if overtakes(applied, change) {
		return []string{overtakenBy(applied)}, nil
	}
	revision, err := s.db.Revision(ctx, change.Spec, change.Revision)
	if err != nil {
		return nil, err
	}
	now, err := s.planChecked(ctx, service.Operator(), revision, change.Cluster, change.Options)
	if err != nil {
		return nil, err
	}
	if moved := append(differences(reviewed, now.Plan), sharersMoved(change, now.Plan)...); len(moved) > 0 {
		return moved, nil
	}
	if moved, err := s.lossesMoved(ctx, change.ID, now); err != nil || len(moved) > 0 {
		return moved, err
	}
	return nil, s.keepConsequences(ctx, change.ID, reviewed, now)
}

// differences are stored as text, for readers who may not know of the other specs and streams.
func differences(reviewed, now *plan.Plan) []string {
	brief := *now
	brief.Findings = make(kafka.Findings, len(now.Findings))
	for i, finding := range now.Findings {
		brief.Findings[i] = finding.InBrief().WithoutOwner()
	}
	moved := plan.Moved(reviewed, &brief)
	if len(moved) == 0 && now.Digest != reviewed.Digest {
		moved = []string{"the plan is no longer the one that was reviewed"}
	}
	return moved
}

// checkRights asks whether those who proposed, approved and applied a change could all still do so.
func (s *Service) checkRights(ctx context.Context, change store.Change) error {
	j := s.judge(s.db.Reader, service.Console())
	applier, applierErr := s.db.Person(ctx, change.Applier.Actor)
	current, err := j.load(ctx, change.ID)
	if err := errors.Join(applierErr, err); err != nil {
		return err
	}
	role, allowed := grants.Editor, mustBeApproved(current)
	if change.Emergency != "" {
		role, allowed = grants.Admin, j.mustAllowEmergency(current)
	}
	if has, err := j.hasWithSources(ctx, applier.ID, role, current); err != nil || !has {
		return cmp.Or(err, fmt.Errorf("%s no longer has the grants to apply this change", applier.Name))
	}
	return cmp.Or(s.mustNotBeRestored(ctx, change.ID), j.mustStillStand(ctx, current), allowed)
}

// overtakes reports whether the applied revision is another one, applied since the change was proposed.
func overtakes(applied int, change store.Change) bool {
	return applied != change.Base && applied != change.Revision
}

func overtakenBy(applied int) string {
	return fmt.Sprintf("revision %d has been applied to this cluster since this was proposed", applied)
}

// finish records how an apply ended. If the console stops before it can, the next start finds the change
// still applying, and settles it from the journal.
func (s *Service) finish(ctx context.Context, change store.Change, state store.State, words string) {
	s.finishWith(ctx, change, func(*store.Tx) (store.State, string, error) { return state, words, nil })
}

func (s *Service) finishWith(ctx context.Context, change store.Change, ending func(*store.Tx) (store.State, string, error)) {
	defer s.tellListeners()
	ctx = context.WithoutCancel(ctx)
	change.State = store.StateApplying
	var state store.State
	err := s.insist(ctx, change.ID, func() error {
		return s.db.Write(ctx, func(tx *store.Tx) (err error) {
			var words string
			if state, words, err = ending(tx); err != nil {
				return err
			}
			return end(ctx, tx, change, state, words)
		})
	})
	if err != nil {
		s.log.ErrorContext(ctx, "recording the end of an apply", "change", change.ID, "state", state, "error", err)
		return
	}
	s.log.InfoContext(ctx, "apply ended", "change", change.ID, "cluster", change.Cluster, "state", state, "emergency", change.Emergency != "")
}

func end(ctx context.Context, tx *store.Tx, change store.Change, state store.State, words string) error {
	if err := conclude(ctx, tx, change.Applier, change, state, words); err != nil || state != store.StateApplied {
		return err
	}
	if !change.HasSpec() {
		return retireRepeats(ctx, tx, change)
	}
	return errors.Join(tx.SetDeployment(ctx, change), retireOvertaken(ctx, tx, change))
}

func conclude(ctx context.Context, tx *store.Tx, origin store.Origin, change store.Change, state store.State, words string) error {
	entry := changeEntry(origin, "change."+string(state), change)
	entry.Detail = strings.TrimSuffix(fmt.Sprintf("change %d, %s, is %s: %s", change.ID, change.About(), state, words), ": ") + emergencyMark(change)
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
		// A rollback can lead back to a change's base, and so make it look as if nothing had happened.
		if overtakes(applied.Revision, change) || applied.Revision != applied.Base && applied.Revision != change.Revision {
			err = errors.Join(err, conclude(ctx, tx, service.Console().Origin(), change, store.StateStale, overtakenBy(applied.Revision)))
		}
	}
	return err
}
