package changes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Proposal asks for a revision to be applied to a cluster.
type Proposal struct {
	Spec string
	// Revision may be store.Latest.
	Revision int
	Cluster  string
	Reason   string
	Options  plan.Options
	// StepsDigest, if set, is what the plan's must be.
	StepsDigest string
	// Also, if set, runs in the transaction that opens the change, whose audit entry it may add to.
	Also func(*store.Tx, *store.Entry) error
}

// MayPropose says why the actor can't propose a revision to a cluster, or is nil.
func (s *Service) MayPropose(actor service.Actor, revision store.Revision, cluster string) error {
	if err := cmp.Or(actor.Require(grants.Editor), s.clusters.Require(actor, cluster), mustBeInScope(revision.Scope, cluster), specs.MustBeActive(revision)); err != nil {
		return err
	}
	if revision.Needs().Prefix != revision.Scope.Prefix {
		return service.Errorf(service.Forbidden, "revision %d has names outside the spec's present scope", revision.Number)
	}
	if !actor.Rights.On(grants.Editor, cluster).Meet(revision.Scope.Prefix) {
		return actor.RequireOn(grants.Editor, grants.ScopeOn(cluster, revision.Scope.Prefix))
	}
	return s.clusters.MustBeLive(cluster)
}

func (s *Service) planProposal(ctx context.Context, actor service.Actor, proposal Proposal) (store.Revision, Preview, error) {
	revision, err := s.specs.Revision(ctx, actor, proposal.Spec, proposal.Revision)
	if err == nil {
		err = s.MayPropose(actor, revision, proposal.Cluster)
	}
	if err != nil {
		return revision, Preview{}, err
	}
	preview, err := s.planChecked(ctx, actor, revision, proposal.Cluster, proposal.Options)
	return revision, preview, err
}

// Rehearse makes the plan that Propose would, and stores nothing.
func (s *Service) Rehearse(ctx context.Context, actor service.Actor, proposal Proposal) (Preview, error) {
	_, preview, err := s.planProposal(ctx, actor, proposal)
	if err != nil {
		return Preview{}, err
	}
	return preview, s.fitFor(ctx, actor, grants.Editor, proposal.Cluster, preview.Plan)
}

// touched lists the names that a plan's steps need grants for. With no steps, that is the spec's whole prefix.
func touched(p *plan.Plan, scope grants.Scope) []string {
	if len(p.Steps) == 0 {
		return []string{scope.Prefix}
	}
	names := make([]string, 0, len(p.Steps))
	for _, step := range p.Steps {
		names = append(names, step.AllNeeds()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Propose reads the cluster afresh and opens a change. A plan with an error finding, or
// with nothing to do, is a change too.
func (s *Service) Propose(ctx context.Context, actor service.Actor, proposal Proposal) (int64, error) {
	entry := actor.Entry("change.propose", proposal.Spec)
	entry.Cluster = proposal.Cluster
	reason, err := service.RequiredProse("reason", proposal.Reason)
	if err := cmp.Or(actor.Require(grants.Editor), err); err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	entry.Reason = reason
	revision, preview, err := s.planProposal(ctx, actor, proposal)
	if err == nil {
		err = mustCover(actor, grants.Editor, proposal.Cluster, preview.Plan)
	}
	if err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	p := preview.Plan
	if proposal.StepsDigest != "" && proposal.StepsDigest != p.StepsDigest() {
		return 0, service.Errorf(service.Conflict, "the steps are no longer those that were planned, so no change was opened; plan again")
	}
	change := store.Change{
		SpecID: revision.SpecID, Revision: revision.Number, Cluster: proposal.Cluster, AuthorID: actor.ID,
		Reason: entry.Reason, Options: proposal.Options, Counts: p.Diff().Counts(), Elsewhere: p.Elsewhere,
	}
	if strictest := s.clusters.RulesWith(change.Cluster, p.ClusterID, p.Losses).Strictest; strictest != change.Cluster {
		change.ReviewedAs = strictest
	}
	entry.Detail = fmt.Sprintf("proposed revision %d of %s: %s", revision.Number, revision.Spec, summary(p))
	entry.After = service.Values{"state": string(store.StateOpen), "digest": p.Digest}.JSON()
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		latest, err := tx.LatestOf(ctx, revision.SpecID)
		if err := cmp.Or(err, specs.MustBeActive(latest)); err != nil {
			return err
		}
		if change.Base, err = tx.AppliedRevision(ctx, revision.SpecID, p.ClusterID); err != nil {
			return err
		}
		if entry.ChangeID, err = tx.AddChange(ctx, change, p, touched(p, revision.Scope)); err != nil || proposal.Also == nil {
			return err
		}
		if err = proposal.Also(tx, &entry); err != nil {
			// The next change gets that id, and the refusal isn't about it.
			entry.ChangeID = 0
		}
		return err
	})
	return entry.ChangeID, err
}

// summary names what a plan touches, so that a search for a topic finds the change before it is applied.
func summary(p *plan.Plan) string {
	if len(p.Steps) == 0 {
		return "no steps"
	}
	var names []string
	for _, step := range p.Steps {
		names = append(names, step.Subject())
		if step.ACL != nil {
			names = append(names, step.ACL.Principal)
		}
	}
	slices.Sort(names)
	return usertext.Count(len(p.Steps), "step") + " on " + usertext.JoinSome(slices.Compact(names), 1000)
}
