package changes

import (
	"cmp"
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
)

// DryRun is the plan that a change would have if it were proposed now.
type DryRun struct {
	Preview
	// Revision is the stored one that has this text, or 0. Only then is the digest that of the change.
	Revision int
	// Latest is the spec's newest revision, or 0 for a new spec.
	Latest int
	// NoProposal says why the actor couldn't propose it, or is nil.
	NoProposal error
}

// DryRun plans from a fresh read, with consequences and the broker's refusals. It stores nothing, so a viewer may ask.
func (s *Service) DryRun(ctx context.Context, actor service.Actor, candidate specs.Candidate, cluster string, options plan.Options) (DryRun, error) {
	revision := candidate.Revision
	if err := cmp.Or(s.clusters.Require(actor, cluster), mustBeInScope(revision.Scope, cluster)); err != nil {
		return DryRun{}, err
	}
	request := planRequest{
		parsed: candidate.Parsed, warnings: candidate.Warnings, scope: revision.Scope, cluster: cluster, options: options, reader: actor,
		read: s.clusters.Read, readSource: s.clusters.Sources().Read, withFacts: true,
	}
	// A new spec owns nothing, even if a hidden one has its name.
	if candidate.Latest > 0 {
		request.spec, request.revision = revision.Spec, revisionKey(revision)
	}
	preview, err := s.plan(ctx, request)
	if err != nil {
		return DryRun{}, err
	}
	if err := mustCover(actor, grants.Viewer, cluster, preview.Plan); err != nil {
		return DryRun{}, err
	}
	if err := s.warnOfLaterMoves(ctx, revision, preview.Plan); err != nil {
		return DryRun{}, err
	}
	if s.clusters.MustBeLive(cluster) == nil {
		if err := s.addRefusals(ctx, cluster, preview.Plan); err != nil {
			return DryRun{}, err
		}
	}
	run := DryRun{Preview: preview, Revision: revision.Number, Latest: candidate.Latest}
	run.NoProposal = cmp.Or(s.MayPropose(actor, revision, cluster), mustCover(actor, grants.Editor, cluster, preview.Plan))
	return run, s.fitFor(ctx, actor, grants.Viewer, cluster, preview.Plan)
}
