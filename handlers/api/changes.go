package api

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// ChangeSummary is a change without its plan.
type ChangeSummary struct {
	ID              int64        `json:"id"`
	State           store.State  `json:"state"`
	Digest          string       `json:"digest" doc:"Covers the cluster id, the revision and the steps. An approval is bound to it"`
	Spec            string       `json:"spec" doc:"(another spec) if you may not read it, and empty for a change without one"`
	Revision        int          `json:"revision"`
	Cluster         string       `json:"cluster"`
	Author          string       `json:"author"`
	Reason          string       `json:"reason"`
	CreatedAt       time.Time    `json:"created_at"`
	Approvers       []string     `json:"approvers"`
	ApprovalsNeeded int          `json:"approvals_needed"`
	ApprovalsReason string       `json:"approvals_reason,omitempty" doc:"There while a policy asks for more approvals than the cluster does"`
	Emergency       *Emergency   `json:"emergency,omitempty" doc:"Only if it was applied without its approvals"`
	Request         plan.Request `json:"request,omitzero" doc:"What a change without a spec was made from"`
}

// Emergency says who applied a change without its approvals, and why. Reviewer is empty until an approver has reviewed it.
type Emergency struct {
	By       string `json:"by"`
	Reason   string `json:"reason"`
	Reviewer string `json:"reviewer" doc:"Empty until an approver has reviewed it"`
}

// Change is a change with its plan and its conversation.
type Change struct {
	ChangeSummary
	Steps          []Step            `json:"steps"`
	StepsDigest    string            `json:"steps_digest" doc:"As that of a plan"`
	Findings       kafka.Findings    `json:"findings"`
	Events         []Event           `json:"events"`
	Destroys       []string          `json:"destroys,omitempty" doc:"The topics and subjects that it deletes, which an apply must confirm"`
	FactsAt        time.Time         `json:"facts_at,omitzero" doc:"When the facts behind the consequences among the findings were read"`
	FactsOutdated  string            `json:"facts_outdated,omitempty" doc:"Why those of a waiting change couldn't be read again"`
	PromotedFrom   *Provenance       `json:"promoted_from,omitempty" doc:"Only for a promotion. It is empty if you may not see that change"`
	Secret         store.SecretState `json:"secret,omitempty" doc:"waiting, shown, lost or replaced, if it made a password or an HMAC"`
	Move           *Move             `json:"move,omitempty" doc:"Its move of replicas, once it has got that far"`
	LatestRevision int               `json:"latest_revision,omitempty" doc:"The spec's newest revision, if you may read it"`
	Lapsed         string            `json:"lapsed,omitempty" doc:"Why a waiting change can't be applied even with its approvals: its author's grants or its spec's scope no longer cover it"`
	RevertTies
}

// Step is a step of a plan. It has an outcome once the change has been started.
type Step struct {
	Action    plan.Action        `json:"action" doc:"create, alter, add-partitions, reassign, register, delete, adopt or release; without a spec also drain, stop, carry-over, keep, cut-over, reopen, rotate, renew, expire and reset"`
	Kind      plan.Kind          `json:"kind" doc:"topic, acl, quota, schema, stream, group, scram-user or delegation-token"`
	Name      string             `json:"name"`
	Says      string             `json:"says,omitempty" doc:"A step without a spec, in words"`
	Recreate  bool               `json:"recreate,omitempty" doc:"Marks the delete and the create of a replacement"`
	Fields    []plan.Field       `json:"fields,omitempty"`
	ACL       *kafka.ACL         `json:"acl,omitempty"`
	Quota     *kafka.QuotaEntity `json:"quota,omitempty"`
	Outcome   apply.Outcome      `json:"outcome,omitempty" doc:"There once the change has been started"`
	Detail    string             `json:"detail,omitempty" doc:"Why it failed or, while its outcome is sent, what it waits for"`
	Link      string             `json:"link,omitempty" doc:"The page of a stream that it has made or altered"`
	Throttle  *int64             `json:"throttle,omitempty" doc:"The reviewed rate of a reassignment that copies replicas"`
	AfterMove bool               `json:"after_move,omitempty" doc:"It waits for the move of replicas"`
	Version   int                `json:"version,omitempty" doc:"The subject's latest version when the plan was made"`
	Diff      string             `json:"diff,omitempty" doc:"Of a subject's schema, in the unified format"`
}

// Event is a comment, an approval or a change of state. For stale and failed, the text says why.
type Event struct {
	Person string          `json:"person"`
	At     time.Time       `json:"time"`
	Kind   store.EventKind `json:"kind"`
	Text   string          `json:"text" doc:"The comment or, for stale and failed, why"`
}

func summaryOf(c store.Change) ChangeSummary {
	summary := ChangeSummary{
		ID: c.ID, State: c.State, Digest: c.Digest, Spec: c.Spec, Revision: c.Revision, Cluster: c.Cluster, Author: c.Author,
		Reason: c.Reason, CreatedAt: c.CreatedAt, Approvers: orEmpty(c.Approvers), ApprovalsNeeded: c.Needed, ApprovalsReason: c.WhyMore, Request: c.Request,
	}
	if c.Emergency != "" {
		summary.Emergency = &Emergency{By: c.Applier.Actor, Reason: c.Emergency, Reviewer: c.Reviewer}
	}
	return summary
}

func stepsOf(p *plan.Plan) []Step {
	return each(p.Steps, func(s plan.Step) Step {
		step := Step{Action: s.Action, Kind: s.Kind, Name: s.Name, Says: s.Says, Recreate: s.Recreate, Fields: s.Fields, ACL: s.ACL, Quota: s.Quota}
		step.Throttle, step.AfterMove = s.Throttle, s.AfterMove
		if s.Schema != nil {
			step.Version, step.Diff = s.Schema.Version, schemaDiff(s.Fields...)
		}
		return step
	})
}

func changeOf(d changes.Detail) Change {
	change := Change{
		ChangeSummary: summaryOf(d.Change), Steps: stepsOf(d.Plan), StepsDigest: d.Plan.StepsDigest(),
		Findings: orEmpty(d.Plan.Findings), Events: make([]Event, len(d.Events)),
		FactsAt: d.Plan.FactsAt, FactsOutdated: d.Outdated, Destroys: d.Plan.ToConfirm(), LatestRevision: d.Latest, Lapsed: d.Lapsed,
	}
	change.Move = moveOf(d.Moving)
	for _, result := range d.Results {
		change.Steps[result.Index].Outcome, change.Steps[result.Index].Detail = result.Outcome, result.Detail
		if step := d.Plan.Steps[result.Index]; result.Outcome == apply.Done && step.LeavesStream() {
			change.Steps[result.Index].Link = "/streams/" + step.Name
		}
	}
	for i, event := range d.Events {
		change.Events[i] = Event(event)
	}
	return change
}

func (a *API) registerChanges() {
	route(a, reading("list-changes", "/changes"), a.listChanges)
	route(a, reading("get-change", "/changes/{id}"), a.getChange)
	route(a, creating("propose", "/changes"), a.propose)
	route(a, posting("approve", "/changes/{id}/approve"), a.approve)
	route(a, starting("apply", "/changes/{id}/apply"), a.apply)
	route(a, starting("emergency", "/changes/{id}/emergency"), a.applyInEmergency)
	route(a, posting("review", "/changes/{id}/review"), a.withComment(a.Changes.Review))
	route(a, posting("comment", "/changes/{id}/comment"), a.withComment(a.Changes.Comment))
	route(a, posting("reject", "/changes/{id}/reject"), a.withComment(a.Changes.Reject))
	route(a, posting("withdraw", "/changes/{id}/withdraw"), a.withComment(a.Changes.Withdraw))
	a.registerMoves()
}

// changeAfter answers with the change, unless what was done to it failed.
func (a *API) changeAfter(ctx context.Context, actor service.Actor, id int64, err error) (*answer[Change], error) {
	if err != nil {
		return nil, err
	}
	detail, err := a.Changes.Get(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	change := changeOf(detail)
	for i, step := range change.Steps {
		if step.Link != "" {
			change.Steps[i].Link = handlers.VisitOf(ctx).Prefix + step.Link
		}
	}
	if err := a.addProvenance(ctx, actor, detail.Change, &change); err != nil {
		return nil, err
	}
	if change.RevertTies, err = a.revertTies(ctx, actor, detail); err != nil {
		return nil, err
	}
	handover, err := a.Credentials.Handover(ctx, actor, detail)
	change.Secret = handover.State
	return &answer[Change]{change}, err
}

type listChangesInput struct {
	Spec      string      `query:"spec" doc:"Only this spec's"`
	Cluster   string      `query:"cluster" doc:"Only those to this cluster"`
	Text      string      `query:"q" doc:"A part of the spec's name, the author or the reason"`
	State     store.State `query:"state" enum:"open,applying,applied,failed,stale,rejected,withdrawn" doc:"open also finds those that are approved"`
	Emergency bool        `query:"emergency" doc:"Only those that were applied without their approvals"`
	Cursor    int64       `query:"cursor" minimum:"0"`
	Limit     int         `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) listChanges(ctx context.Context, actor service.Actor, in *listChangesInput) (*answer[List[ChangeSummary]], error) {
	filter := store.ChangeFilter{Spec: in.Spec, Cluster: in.Cluster, Text: in.Text, Emergency: in.Emergency, Below: in.Cursor, Limit: in.Limit + 1}
	if in.State != "" {
		filter.States = []store.State{in.State}
	}
	found, err := a.Changes.List(ctx, actor, filter)
	if len(found) > in.Limit {
		return listOf(found[:in.Limit], strconv.FormatInt(found[in.Limit-1].ID, 10), summaryOf), err
	}
	return listOf(found, "", summaryOf), err
}

func (a *API) getChange(ctx context.Context, actor service.Actor, in *idPath) (*answer[Change], error) {
	return a.changeAfter(ctx, actor, in.ID, nil)
}

// insistedDigest refuses null, which is what jq makes of an unset variable, and which huma takes for no value.
type insistedDigest string

func (d *insistedDigest) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return errors.New("steps_digest is null; give a plan's, or leave it out")
	}
	return json.Unmarshal(text, (*string)(d))
}

type proposeInput struct {
	Body struct {
		Spec        string         `json:"spec"`
		Cluster     string         `json:"cluster"`
		Reason      string         `json:"reason"`
		Revision    int            `json:"revision,omitempty" minimum:"0" doc:"The latest by default"`
		Release     bool           `json:"release,omitempty" doc:"Keep on the cluster what the spec owns and no longer declares"`
		Recreate    []string       `json:"recreate,omitempty" doc:"Topics with recreate: true to replace although their shape is right"`
		Throttle    *int64         `json:"throttle,omitempty" doc:"Bytes a second for each broker while replicas are copied, or 0 for no limit"`
		StepsDigest insistedDigest `json:"steps_digest,omitempty" pattern:"^[0-9a-f]{64}$" doc:"That of an earlier plan. No change is opened if the steps would now be others"`
	}
}

func (a *API) propose(ctx context.Context, actor service.Actor, in *proposeInput) (*answer[Change], error) {
	id, err := a.Changes.Propose(ctx, actor, changes.Proposal{
		Spec: in.Body.Spec, Revision: in.Body.Revision, Cluster: in.Body.Cluster, Reason: in.Body.Reason, StepsDigest: string(in.Body.StepsDigest),
		Options: plan.Options{Release: in.Body.Release, Recreate: in.Body.Recreate, Throttle: in.Body.Throttle},
	})
	return a.changeAfter(ctx, actor, id, err)
}

type approveInput struct {
	ID   int64 `path:"id"`
	Body struct {
		Digest  string `json:"digest" doc:"That of the plan that you reviewed"`
		Comment string `json:"comment,omitempty"`
	}
}

func (a *API) approve(ctx context.Context, actor service.Actor, in *approveInput) (*answer[Change], error) {
	return a.changeAfter(ctx, actor, in.ID, a.Changes.Approve(ctx, actor, in.ID, in.Body.Digest, in.Body.Comment))
}

type applyInput struct {
	ID   int64 `path:"id"`
	Body *struct {
		Confirm []string `json:"confirm,omitempty" doc:"The names of all topics and subjects that it deletes"`
	}
}

func (a *API) apply(ctx context.Context, actor service.Actor, in *applyInput) (*answer[Change], error) {
	var confirm []string
	if in.Body != nil {
		confirm = in.Body.Confirm
	}
	return a.changeAfter(ctx, actor, in.ID, a.Changes.Apply(ctx, actor, in.ID, confirm))
}

type emergencyInput struct {
	ID   int64 `path:"id"`
	Body struct {
		Reason  string   `json:"reason"`
		Confirm []string `json:"confirm,omitempty" doc:"The names of all topics and subjects that it deletes"`
	}
}

func (a *API) applyInEmergency(ctx context.Context, actor service.Actor, in *emergencyInput) (*answer[Change], error) {
	return a.changeAfter(ctx, actor, in.ID, a.Changes.ApplyInEmergency(ctx, actor, in.ID, in.Body.Reason, in.Body.Confirm))
}

type commentInput struct {
	ID   int64 `path:"id"`
	Body *struct {
		Comment string `json:"comment,omitempty"`
	}
}

func (a *API) withComment(action func(context.Context, service.Actor, int64, string) error) func(context.Context, service.Actor, *commentInput) (*answer[Change], error) {
	return func(ctx context.Context, actor service.Actor, in *commentInput) (*answer[Change], error) {
		var comment string
		if in.Body != nil {
			comment = in.Body.Comment
		}
		return a.changeAfter(ctx, actor, in.ID, action(ctx, actor, in.ID, comment))
	}
}
