package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// PlanRequest names a cluster, and a text or a stored revision to plan against it.
type PlanRequest struct {
	Spec     string   `json:"spec" doc:"The spec's name, which decides what the text owns. With a text, it needn't exist yet"`
	Cluster  string   `json:"cluster"`
	Text     *string  `json:"text,omitempty" doc:"The YAML. Without it, a stored revision is planned"`
	Revision int      `json:"revision,omitempty" minimum:"0" doc:"The stored revision; the latest by default. Not together with text"`
	Prefix   string   `json:"prefix,omitempty" doc:"With clusters, the scope that a new spec would be saved with"`
	Clusters []string `json:"clusters,omitempty"`
	plan.Options
	Unchanged bool `json:"unchanged,omitempty" doc:"Have the diff list the objects with no step too"`
}

// Plan is what a change would do if it were proposed now.
type Plan struct {
	Spec            string         `json:"spec"`
	Cluster         string         `json:"cluster"`
	Revision        int            `json:"revision" doc:"The stored revision that was planned, or 0 for a text that differs from the latest"`
	LatestRevision  int            `json:"latest_revision" doc:"The spec's newest revision, or 0 for a new spec. It is the If-Match for saving this text"`
	Digest          string         `json:"digest,omitempty" doc:"The digest that the change would have. Missing where revision is 0"`
	StepsDigest     string         `json:"steps_digest" doc:"Covers the cluster id and the steps, but no revision. A proposal can insist on it"`
	ReadAt          time.Time      `json:"read_at" doc:"When the cluster was read"`
	Steps           []Step         `json:"steps" doc:"In the order in which they would be applied. Empty if there is nothing to do"`
	Findings        kafka.Findings `json:"findings"`
	Blocked         bool           `json:"blocked" doc:"Whether an error finding would keep it from being applied"`
	Destroys        []string       `json:"destroys,omitempty" doc:"The topics and subjects that it deletes, which an apply must confirm"`
	Offers          plan.Options   `json:"offers" doc:"The options that would change this plan"`
	ApprovalsNeeded int            `json:"approvals_needed"`
	ApprovalsReason string         `json:"approvals_reason,omitempty" doc:"Why a policy asks for more approvals than the cluster does"`
	CannotPropose   string         `json:"cannot_propose,omitempty" doc:"Why you couldn't propose it, if so"`
	Diff            Diff           `json:"diff"`
}

func (a *API) registerPlans() {
	route(a, a.withSpecText(posting("plan", "/plans")), a.plan)
	route(a, reading("get-change-diff", "/changes/{id}/diff"), a.changeDiff)
}

func (a *API) candidate(ctx context.Context, actor service.Actor, request PlanRequest) (specs.Candidate, error) {
	switch {
	case request.Text == nil:
		return a.Specs.CandidateOf(ctx, actor, request.Spec, request.Revision)
	case request.Revision != 0:
		return specs.Candidate{}, service.BadField("revision", "send a text or a revision, not both")
	}
	if err := mustBeWithinLimit(len(*request.Text)); err != nil {
		return specs.Candidate{}, err
	}
	return a.Specs.Consider(ctx, actor, specs.Draft{Name: request.Spec, Text: *request.Text, Scope: askedScope(request.Clusters, request.Prefix)})
}

func (a *API) plan(ctx context.Context, actor service.Actor, in *struct{ Body PlanRequest }) (*answer[Plan], error) {
	candidate, err := a.candidate(ctx, actor, in.Body)
	if err != nil {
		return nil, err
	}
	run, err := a.Changes.DryRun(ctx, actor, candidate, in.Body.Cluster, in.Body.Options)
	if err != nil {
		return nil, err
	}
	p := run.Plan
	planned := Plan{
		Spec: in.Body.Spec, Cluster: in.Body.Cluster, Revision: run.Revision, LatestRevision: run.Latest, ReadAt: run.ReadAt, StepsDigest: p.StepsDigest(),
		Steps: stepsOf(p), Findings: orEmpty(p.Findings), Blocked: p.Blocked(), Destroys: p.ToConfirm(), Offers: p.Offers,
		ApprovalsNeeded: run.Approvals, ApprovalsReason: run.WhyMore, CannotPropose: a.whyNot(ctx, run.NoProposal), Diff: diffOf(p, in.Body.Unchanged),
	}
	if run.Revision > 0 {
		planned.Digest = p.Digest
	}
	return &answer[Plan]{planned}, nil
}

type changeDiffInput struct {
	ID        int64 `path:"id"`
	Unchanged bool  `query:"unchanged" doc:"List the objects with no step too"`
}

func (a *API) changeDiff(ctx context.Context, actor service.Actor, in *changeDiffInput) (*answer[Diff], error) {
	detail, err := a.Changes.Stored(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	return &answer[Diff]{diffOf(detail.Plan, in.Unchanged)}, nil
}
