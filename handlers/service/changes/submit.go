package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Submission is a generated revision with its plan. Nothing of it is stored until Submit, which stores all or nothing.
type Submission struct {
	// Preview has only what the actor may know of.
	Preview
	staged  specs.Staged
	cluster string
	plan    *plan.Plan
	options plan.Options
}

// Prepare plans a staged revision from a fresh read, with every check that Propose makes. It stores and audits nothing.
func (s *Service) Prepare(ctx context.Context, actor service.Actor, staged specs.Staged, cluster string) (Submission, error) {
	return s.PrepareWith(ctx, actor, staged, cluster, plan.Options{})
}

// PrepareWith is Prepare with the choices of the change form.
func (s *Service) PrepareWith(ctx context.Context, actor service.Actor, staged specs.Staged, cluster string, options plan.Options) (Submission, error) {
	if err := s.MayPropose(actor, staged.Revision, cluster); err != nil {
		return Submission{}, err
	}
	preview, err := s.plan(ctx, planRequest{
		spec: staged.Revision.Spec, parsed: staged.Parsed, warnings: staged.Warnings, scope: staged.Revision.Scope, cluster: cluster, reader: actor,
		read: s.clusters.Read, readSource: s.clusters.Sources().Read, withFacts: true, options: options,
	})
	if err == nil {
		err = s.addRefusals(ctx, cluster, preview.Plan)
	}
	if err != nil {
		return Submission{}, err
	}
	whole, shown := preview.Plan, *preview.Plan
	shown.Findings, shown.TakesOver = slices.Clone(shown.Findings), slices.Clone(shown.TakesOver)
	preview.Plan = &shown
	return Submission{Preview: preview, staged: staged, cluster: cluster, plan: whole, options: options}, s.fitFor(ctx, actor, grants.Editor, cluster, &shown)
}

// Submitting says what goes with a submission.
type Submitting struct {
	Reason string
	// Replaces is an open change to withdraw, or 0.
	Replaces int64
	// LeaveOpen has a person apply it, even if it needs no approval. One that deletes a topic or a subject is always left open.
	LeaveOpen bool
	// Also, if set, runs in the same transaction, once the revision and the change are there.
	Also func(*store.Tx, store.Revision, store.Change) error
}

// Submit saves the revision and opens its change. If that needs no approval it is started in the same transaction, so
// a crash can't leave it open, and ended is closed when the apply has ended. Otherwise ended is nil. The caller audits a refusal.
func (s *Service) Submit(ctx context.Context, actor service.Actor, submission Submission, with Submitting) (change store.Change, ended <-chan struct{}, err error) {
	leave, err := s.admit()
	if err != nil {
		return change, nil, err
	}
	defer leave()
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		j := s.judge(tx.Reader, actor)
		if with.Replaces != 0 {
			if err := j.withdrawReplaced(ctx, tx, with.Replaces); err != nil {
				return err
			}
		}
		revision, err := submission.staged.Store(ctx, tx)
		if err != nil {
			return err
		}
		if change, err = j.openSubmitted(ctx, tx, submission, revision, with.Reason); err != nil {
			return err
		}
		if change.State == store.StateApproved && !with.LeaveOpen && len(submission.plan.ToConfirm()) == 0 {
			if change, err = j.startSubmitted(ctx, tx, change); err != nil {
				return err
			}
		}
		if with.Also == nil {
			return nil
		}
		return with.Also(tx, revision, change)
	})
	if err != nil || change.State != store.StateApplying {
		return change, nil, err
	}
	done, started := make(chan struct{}), change
	s.running.Go(func() {
		defer close(done)
		s.run(service.ForRequestOf(ctx, s.background), started, submission.plan)
	})
	return change, done, nil
}

func (j *judge) openSubmitted(ctx context.Context, tx *store.Tx, submission Submission, revision store.Revision, reason string) (change store.Change, err error) {
	p := submission.plan
	p.Bind(revisionKey(revision))
	change = store.Change{SpecID: revision.SpecID, Revision: revision.Number, Cluster: submission.cluster, AuthorID: j.actor.ID, Reason: reason, Counts: p.Diff().Counts()}
	change.Options, change.Elsewhere = submission.options, p.Elsewhere
	if strictest := j.clusters.RulesWith(change.Cluster, p.ClusterID, p.Losses).Strictest; strictest != change.Cluster {
		change.ReviewedAs = strictest
	}
	if change.Base, err = tx.AppliedRevision(ctx, revision.SpecID, p.ClusterID); err != nil {
		return change, err
	}
	id, err := tx.AddChange(ctx, change, p, touched(p, revision.Scope))
	if err != nil {
		return change, err
	}
	change, err = j.load(ctx, id)
	entry := changeEntry(j.actor.Origin(), "change.propose", change)
	entry.Detail = fmt.Sprintf("proposed revision %d of %s: %s", revision.Number, revision.Spec, summary(p))
	entry.After = service.Values{"state": string(store.StateOpen), "digest": p.Digest}.JSON()
	return change, cmp.Or(err, tx.Audit(ctx, entry))
}

func (j *judge) startSubmitted(ctx context.Context, tx *store.Tx, change store.Change) (store.Change, error) {
	if err := j.mayApply(ctx, change); err != nil {
		return change, err
	}
	err := errors.Join(j.move(ctx, tx, change, store.StateApplying, "change.apply", "started to apply", ""), tx.SetApplier(ctx, change.ID, j.actor.ID, j.actor.Origin()))
	if err != nil {
		return change, err
	}
	return tx.Change(ctx, change.ID)
}

func (j *judge) withdrawReplaced(ctx context.Context, tx *store.Tx, id int64) error {
	change, err := j.load(ctx, id)
	if err := cmp.Or(err, j.mayWithdraw(ctx, change)); err != nil {
		return err
	}
	return j.move(ctx, tx, change, store.StateWithdrawn, "change.withdraw", "withdrew", "A later change replaces it.")
}

// move is what act does, inside a transaction that does more.
func (j *judge) move(ctx context.Context, tx *store.Tx, change store.Change, state store.State, action, did, words string) error {
	entry := changeEntry(j.actor.Origin(), action, change)
	entry.Reason, entry.Detail = cmp.Or(words, entry.Reason), fmt.Sprintf("%s change %d, revision %d of %s", did, change.ID, change.Revision, change.Spec)
	entry.Before, entry.After = stateValues(change), stateValues(store.Change{State: state})
	return errors.Join(moveTo(ctx, tx, change.ID, j.actor.ID, state, words), tx.Audit(ctx, entry))
}

// revisionKey is how a revision enters a plan's digest.
func revisionKey(revision store.Revision) string {
	return fmt.Sprintf("%d %d %s", revision.SpecID, revision.Number, revision.SHA256)
}
