package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// ChangeSummary is a change without its plan.
type ChangeSummary struct {
	ID              int64       `json:"id"`
	State           store.State `json:"state"`
	Digest          string      `json:"digest"`
	Spec            string      `json:"spec"`
	Revision        int         `json:"revision"`
	Cluster         string      `json:"cluster"`
	Author          string      `json:"author"`
	Reason          string      `json:"reason"`
	CreatedAt       time.Time   `json:"created_at"`
	Approvers       []string    `json:"approvers"`
	ApprovalsNeeded int         `json:"approvals_needed"`
	// ApprovalsReason is set while a policy asks for more than the cluster otherwise does.
	ApprovalsReason string `json:"approvals_reason,omitempty"`
	// Emergency is missing unless the change was applied without its approvals.
	Emergency *Emergency `json:"emergency,omitempty"`
	// Request is set in place of Spec and Revision if the change has no spec.
	Request plan.Request `json:"request,omitzero"`
}

// Emergency says who applied a change without its approvals, and why. Reviewer is empty until an approver has reviewed it.
type Emergency struct {
	By       string `json:"by"`
	Reason   string `json:"reason"`
	Reviewer string `json:"reviewer"`
}

// Change is a change with its plan and its conversation.
type Change struct {
	ChangeSummary
	Steps    []Step         `json:"steps"`
	Findings kafka.Findings `json:"findings"`
	Events   []Event        `json:"events"`
	Destroys []string       `json:"destroys,omitempty" doc:"The topics and subjects that it deletes, which an apply must confirm"`
	// FactsAt is when the facts behind the consequences among the findings were read. FactsOutdated says why that isn't now, for a change that waits.
	FactsAt       time.Time `json:"facts_at,omitzero"`
	FactsOutdated string    `json:"facts_outdated,omitempty"`
	// PromotedFrom is missing unless the change is a promotion.
	PromotedFrom *Provenance `json:"promoted_from,omitempty"`
	// Secret says what has become of the password or the HMAC that the change made.
	Secret store.SecretState `json:"secret,omitempty"`
	// Move is set once the change has got as far as moving replicas.
	Move *Move `json:"move,omitempty"`
	RevertTies
}

// Step is a step of a plan. It has an outcome once the change has been started.
type Step struct {
	Action   plan.Action        `json:"action"`
	Kind     plan.Kind          `json:"kind"`
	Name     string             `json:"name"`
	Says     string             `json:"says,omitempty"`
	Recreate bool               `json:"recreate,omitempty"`
	Fields   []plan.Field       `json:"fields,omitempty"`
	ACL      *kafka.ACL         `json:"acl,omitempty"`
	Quota    *kafka.QuotaEntity `json:"quota,omitempty"`
	Outcome  apply.Outcome      `json:"outcome,omitempty"`
	Detail   string             `json:"detail,omitempty"`
	// Link is the page of a stream that the step has made or altered.
	Link string `json:"link,omitempty"`
	// Throttle is set for a reassignment that copies replicas. AfterMove marks a step that waits for it.
	Throttle  *int64 `json:"throttle,omitempty"`
	AfterMove bool   `json:"after_move,omitempty"`
	// Version is the latest of a subject when the plan was made. Diff is of its schema, in the unified format.
	Version int    `json:"version,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

// Event is a comment, an approval or a change of state. For stale and failed, the text says why.
type Event struct {
	Person string          `json:"person"`
	At     time.Time       `json:"time"`
	Kind   store.EventKind `json:"kind"`
	Text   string          `json:"text"`
}

func summaryOf(c store.Change) ChangeSummary {
	summary := ChangeSummary{
		ID: c.ID, State: c.State, Digest: c.Digest, Spec: c.Spec, Revision: c.Revision, Cluster: c.Cluster, Author: c.Author,
		Reason: c.Reason, CreatedAt: c.CreatedAt, Approvers: append([]string{}, c.Approvers...), ApprovalsNeeded: c.Needed, ApprovalsReason: c.WhyMore, Request: c.Request,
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
		ChangeSummary: summaryOf(d.Change), Steps: stepsOf(d.Plan),
		Findings: append(kafka.Findings{}, d.Plan.Findings...), Events: make([]Event, len(d.Events)),
		FactsAt: d.Plan.FactsAt, FactsOutdated: d.Outdated, Destroys: d.Plan.Destroys(),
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
	post := func(id, path string, status int) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, DefaultStatus: status}
	}
	route(a, huma.Operation{OperationID: "list-changes", Method: http.MethodGet, Path: "/changes"}, a.listChanges)
	route(a, huma.Operation{OperationID: "get-change", Method: http.MethodGet, Path: "/changes/{id}"}, a.getChange)
	route(a, post("propose", "/changes", http.StatusCreated), a.propose)
	route(a, post("approve", "/changes/{id}/approve", http.StatusOK), a.approve)
	route(a, post("apply", "/changes/{id}/apply", http.StatusAccepted), a.apply)
	route(a, post("emergency", "/changes/{id}/emergency", http.StatusAccepted), a.applyInEmergency)
	route(a, post("review", "/changes/{id}/review", http.StatusOK), a.withComment(a.Changes.Review))
	route(a, post("comment", "/changes/{id}/comment", http.StatusOK), a.withComment(a.Changes.Comment))
	route(a, post("reject", "/changes/{id}/reject", http.StatusOK), a.withComment(a.Changes.Reject))
	route(a, post("withdraw", "/changes/{id}/withdraw", http.StatusOK), a.withComment(a.Changes.Withdraw))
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
	Spec    string `query:"spec"`
	Cluster string `query:"cluster"`
	Cursor  int64  `query:"cursor" minimum:"0"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) listChanges(ctx context.Context, actor service.Actor, in *listChangesInput) (*answer[List[ChangeSummary]], error) {
	found, err := a.Changes.List(ctx, actor, store.ChangeFilter{Spec: in.Spec, Cluster: in.Cluster, Below: in.Cursor, Limit: in.Limit + 1})
	if len(found) > in.Limit {
		return listOf(found[:in.Limit], strconv.FormatInt(found[in.Limit-1].ID, 10), summaryOf), err
	}
	return listOf(found, "", summaryOf), err
}

type changeInput struct {
	ID int64 `path:"id"`
}

func (a *API) getChange(ctx context.Context, actor service.Actor, in *changeInput) (*answer[Change], error) {
	return a.changeAfter(ctx, actor, in.ID, nil)
}

type proposeInput struct {
	Body struct {
		Spec     string   `json:"spec"`
		Cluster  string   `json:"cluster"`
		Reason   string   `json:"reason"`
		Revision int      `json:"revision,omitempty" minimum:"0"`
		Release  bool     `json:"release,omitempty"`
		Recreate []string `json:"recreate,omitempty"`
		Throttle *int64   `json:"throttle,omitempty"`
	}
}

func (a *API) propose(ctx context.Context, actor service.Actor, in *proposeInput) (*answer[Change], error) {
	id, err := a.Changes.Propose(ctx, actor, changes.Proposal{
		Spec: in.Body.Spec, Revision: in.Body.Revision, Cluster: in.Body.Cluster, Reason: in.Body.Reason,
		Options: plan.Options{Release: in.Body.Release, Recreate: in.Body.Recreate, Throttle: in.Body.Throttle},
	})
	return a.changeAfter(ctx, actor, id, err)
}

type approveInput struct {
	ID   int64 `path:"id"`
	Body struct {
		Digest  string `json:"digest"`
		Comment string `json:"comment,omitempty"`
	}
}

func (a *API) approve(ctx context.Context, actor service.Actor, in *approveInput) (*answer[Change], error) {
	return a.changeAfter(ctx, actor, in.ID, a.Changes.Approve(ctx, actor, in.ID, in.Body.Digest, in.Body.Comment))
}

type applyInput struct {
	ID   int64 `path:"id"`
	Body *struct {
		Confirm []string `json:"confirm,omitempty"`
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
		Confirm []string `json:"confirm,omitempty"`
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
