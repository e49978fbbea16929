package changes

import (
	"context"
	"fmt"
	"slices"

	"kastellan/handlers/service"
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
}

// Rehearse makes the plan that Propose would, and stores nothing.
func (s *Service) Rehearse(ctx context.Context, actor service.Actor, proposal Proposal) (Preview, error) {
	if err := actor.Require(store.Editor); err != nil {
		return Preview{}, err
	}
	revision, err := s.specs.Revision(ctx, actor, proposal.Spec, proposal.Revision)
	if err != nil {
		return Preview{}, err
	}
	return s.planChecked(ctx, revision, proposal.Cluster, proposal.Options)
}

// Propose reads the cluster afresh and opens a change. A plan with an error finding, or
// with nothing to do, is a change too.
func (s *Service) Propose(ctx context.Context, actor service.Actor, proposal Proposal) (int64, error) {
	entry := actor.Entry("change.propose", proposal.Spec)
	entry.Cluster = proposal.Cluster
	if err := actor.Require(store.Editor); err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	var err error
	if entry.Reason, err = service.RequiredProse("reason", proposal.Reason); err != nil {
		return 0, err
	}
	revision, err := s.specs.Revision(ctx, actor, proposal.Spec, proposal.Revision)
	if err != nil {
		return 0, err
	}
	preview, err := s.planChecked(ctx, revision, proposal.Cluster, proposal.Options)
	if err != nil {
		return 0, err
	}
	p := preview.Plan
	change := store.Change{
		SpecID: revision.SpecID, Revision: revision.Number, Cluster: proposal.Cluster, AuthorID: actor.ID,
		Reason: entry.Reason, Options: proposal.Options, Counts: p.Diff().Counts(),
	}
	entry.Detail = fmt.Sprintf("proposed revision %d of %s: %s", revision.Number, revision.Spec, summary(p))
	entry.After = service.Values{"state": string(store.StateOpen), "digest": p.Digest}.JSON()
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		var err error
		if change.Base, err = tx.AppliedRevision(ctx, revision.SpecID, p.ClusterID); err != nil {
			return err
		}
		entry.ChangeID, err = tx.AddChange(ctx, change, p)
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
