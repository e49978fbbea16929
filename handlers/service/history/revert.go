package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Revert is the inverse of a change, planned from a fresh read. Nothing of it is stored.
type Revert struct {
	changes.Preview
	// Latest is the revision that it edits, from the text Was to Text. Restores is the earlier revision whose very text that is, or 0.
	Latest    store.Revision
	Cluster   string
	Was, Text string
	Restores  int
	Notes     revert.Notes
	// OffersKeep is set if revert.Choices.KeepTopics makes a difference.
	OffersKeep bool
	// Fingerprint covers the text, the steps and the notes.
	Fingerprint string

	submission changes.Submission
}

// PlanRevert works out what reverting a change would do.
func (s *Service) PlanRevert(ctx context.Context, actor service.Actor, change changes.Detail, choices revert.Choices) (Revert, error) {
	r, err := s.load(ctx, actor, change)
	if err != nil {
		return Revert{}, err
	}
	r.input.Choices = choices
	inverse := revert.Of(r.input)
	planned, err := s.planInverse(ctx, actor, r, inverse)
	if err == nil && inverse.ReleasesMore(planned.Plan) {
		r.input.NoRelease = true
		return s.planInverse(ctx, actor, r, revert.Of(r.input))
	}
	return planned, err
}

func (s *Service) planInverse(ctx context.Context, actor service.Actor, r reverting, inverse revert.Inverse) (planned Revert, err error) {
	planned = Revert{Latest: r.latest, Cluster: r.cluster, OffersKeep: inverse.OffersKeep}
	if planned.Text, planned.Restores, err = s.text(ctx, r, inverse.Edits); err != nil {
		return Revert{}, err
	}
	staged, err := s.specs.StageEdit(ctx, actor, r.latest, r.cluster, planned.Text, fmt.Sprintf("Revert change %d on %s", r.change.ID, r.cluster))
	if errors.Is(err, specs.ErrOutsideScope) {
		return Revert{}, service.Errorf(service.Conflict, "the inverse has names outside the scope of spec %s, which is %s by now; widen that in its settings first", r.latest.Spec, r.latest.Scope)
	} else if err != nil {
		return Revert{}, err
	}
	if planned.submission, err = s.changes.PrepareWith(ctx, actor, staged, r.cluster, inverse.Options); err != nil {
		return Revert{}, err
	}
	planned.Preview, planned.Notes = planned.submission.Preview, inverse.Check(planned.submission.Plan)
	seen, err := json.Marshal([]any{planned.Text, planned.Plan.Steps, planned.Notes})
	if planned.Fingerprint = store.HashText(string(seen)); err == nil {
		planned.Was, err = s.specs.Text(ctx, r.latest)
	}
	return planned, err
}

// Proposal asks for a revert.
type Proposal struct {
	revert.Choices
	Reason string
	// WithExtras accepts the steps that are no part of the inverse.
	WithExtras bool
	// Saw, if set, is the fingerprint of the revert that the person saw.
	Saw string
}

// Revert saves the inverse as a revision and opens its change, or stores nothing. If the same revert is open already, as after a double click, it gives that one.
func (s *Service) Revert(ctx context.Context, actor service.Actor, id int64, proposal Proposal) (int64, error) {
	entry := actor.Entry("change.propose", "")
	change, err := s.changes.Get(ctx, actor, id)
	if err == nil {
		entry.Object, entry.Cluster = change.Object(), change.Cluster
		id, err = s.revert(ctx, actor, change, proposal)
	}
	if err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	return id, nil
}

func (s *Service) revert(ctx context.Context, actor service.Actor, change changes.Detail, proposal Proposal) (int64, error) {
	if err := actor.Require(grants.Editor); err != nil {
		return 0, err
	}
	reason, err := service.RequiredProse("reason", proposal.Reason)
	if err != nil {
		return 0, service.BadField("reason", "%v", err)
	}
	planned, err := s.PlanRevert(ctx, actor, change, proposal.Choices)
	if err != nil {
		return 0, err
	}
	if err := mustBeAsAsked(planned, proposal); err != nil {
		return 0, err
	}
	opened, _, err := s.changes.Submit(ctx, actor, planned.submission, changes.Submitting{
		Reason: reason, LeaveOpen: true,
		Also: func(tx *store.Tx, _ store.Revision, opened store.Change) error {
			if twin, err := twinOf(ctx, tx.Reader, change.ID, planned, opened.ID); twin != 0 || err != nil {
				return cmp.Or(err, service.Errorf(service.Conflict, "change %d proposes the same revert", twin))
			}
			return tx.AddRevert(ctx, opened.ID, change.ID, planned.Notes)
		},
	})
	if err != nil {
		if twin, _ := twinOf(ctx, s.db.Reader, change.ID, planned, 0); twin != 0 {
			return twin, nil
		}
	}
	return opened.ID, err
}

func mustBeAsAsked(planned Revert, proposal Proposal) error {
	extras := planned.Notes.Of(revert.Extra)
	unknown := slices.IndexFunc(proposal.Overwrite, func(key string) bool {
		return !slices.ContainsFunc(planned.Notes, func(n revert.Note) bool { return n.Key == key })
	})
	switch {
	case proposal.Saw != "" && proposal.Saw != planned.Fingerprint:
		return service.Errorf(service.Conflict, "this is no longer the revert that you saw, so nothing was proposed; read it again")
	case unknown >= 0:
		return service.BadField("overwrite", "this revert has no conflict with the key %s", usertext.Quote(proposal.Overwrite[unknown]))
	case planned.Plan.Blocked():
		return service.Errorf(service.Conflict, "the revert is blocked, so nothing was proposed: %s", planned.Plan.Findings.Of(kafka.Error)[0].Message)
	case len(planned.Plan.Steps) == 0:
		return service.Errorf(service.Conflict, "the revert has no steps, so nothing was proposed")
	case len(extras) > 0 && !proposal.WithExtras:
		return &service.Error{Kind: service.Conflict, Field: "extras", Message: "the plan would also " + extras[0].Message +
			", which is no part of the revert; accept its other steps, or first take them out of the spec"}
	}
	return nil
}

// twinOf is an open revert of a change with the same text and steps, other than one.
func twinOf(ctx context.Context, r store.Reader, reverted int64, planned Revert, except int64) (int64, error) {
	all, err := r.RevertsOf(ctx, reverted)
	for _, other := range all {
		if other.State != store.StateOpen || other.ID == except {
			continue
		}
		revision, revisionErr := r.RevisionOf(ctx, store.RevisionID{SpecID: other.SpecID, Number: other.Revision})
		p, err := r.Plan(ctx, other.ID)
		if err := cmp.Or(revisionErr, err); err != nil {
			return 0, err
		}
		if revision.SHA256 == store.HashText(planned.Text) && len(plan.Moved(p, planned.Plan)) == 0 {
			return other.ID, nil
		}
	}
	return 0, err
}
