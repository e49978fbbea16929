package api

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/drift"
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// Drift is a cluster's items, all on one page.
type Drift struct {
	List[DriftItem]
	Cluster   string       `json:"cluster"`
	CheckedAt time.Time    `json:"checked_at,omitzero" doc:"When the last check that could read the cluster began"`
	Complete  bool         `json:"complete" doc:"Whether all was compared. If not, problem or unread says why, or there was no check yet"`
	Problem   string       `json:"problem,omitempty"`
	Unread    *plan.Unread `json:"unread,omitempty"`
}

// DriftItem is an object that is no longer as a spec applied it.
type DriftItem struct {
	plan.Target
	Spec        string         `json:"spec"`
	Revision    int            `json:"revision,omitempty" doc:"The one that was last applied"`
	How         plan.DriftKind `json:"how" doc:"changed, gone or back"`
	Says        string         `json:"says"`
	Fields      []DriftField   `json:"fields"`
	FirstSeen   time.Time      `json:"first_seen"`
	ChangedAt   time.Time      `json:"changed_at" doc:"When it last drifted further"`
	Unconfirmed bool           `json:"unconfirmed,omitempty" doc:"The last check couldn't read it"`
	Change      int64          `json:"change,omitempty" doc:"The open change that will clear it"`
}

// DriftField has no value on the side where it isn't set.
type DriftField struct {
	Name    string      `json:"name"`
	Applied *plan.Value `json:"applied,omitempty"`
	Live    *plan.Value `json:"live,omitempty"`
}

func driftFields(fields []plan.Field) []DriftField {
	return each(fields, func(f plan.Field) DriftField { return DriftField{f.Name, f.Before, f.After} })
}

func anyUnread(unread plan.Unread) *plan.Unread {
	if !unread.Any() {
		return nil
	}
	return &unread
}

func driftOf(r drift.Report) Drift {
	items := listOf(r.Items, "", func(i drift.Item) DriftItem {
		return DriftItem{
			Target: i.Target, Spec: i.Spec, Revision: i.Revision, How: i.How, Says: i.String(), Fields: driftFields(i.Fields),
			FirstSeen: i.FirstSeen, ChangedAt: i.ChangedAt, Unconfirmed: i.Unconfirmed, Change: i.Change,
		}
	})
	return Drift{
		List: items.Body, Cluster: r.Cluster, CheckedAt: r.ReadAt, Problem: r.Problem, Unread: anyUnread(r.Unread),
		Complete: !r.ReadAt.IsZero() && r.Problem == "" && !r.Unread.Any(),
	}
}

func (a *API) registerDrift() {
	route(a, reading("list-drift", "/drift"), a.listDrift)
	route(a, reading("check-drift", "/clusters/{name}/drift"), a.checkDrift)
	for _, way := range []drift.Way{drift.PutBack, drift.Adopt} {
		path := "/clusters/{name}/drift/" + string(way)
		route(a, creating("drift-"+string(way), path), a.proposeForDrift(way))
		route(a, posting("preview-drift-"+string(way), path+"/preview"), a.offerForDrift(way))
	}
	route(a, reading("list-unmanaged", "/clusters/{name}/unmanaged"), a.listUnmanaged)
	route(a, reading("export-unmanaged", "/clusters/{name}/unmanaged/export"), a.exportUnmanaged)
}

func (a *API) listDrift(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Drift]], error) {
	reports, err := a.Drift.Inbox(ctx, actor)
	return listOf(reports, "", driftOf), err
}

func (a *API) checkDrift(ctx context.Context, actor service.Actor, in *NamePath) (*answer[Drift], error) {
	report, err := a.Drift.CheckNow(ctx, actor, in.Name)
	return &answer[Drift]{driftOf(report)}, err
}

// DriftPick names an item. Its other fields may stay, so that one can be sent as it was listed.
type DriftPick struct {
	_    struct{}  `additionalProperties:"true"`
	Kind plan.Kind `json:"kind"`
	Name string    `json:"name"`
}

// DriftChoice is for all of the spec's items if it lists none.
type DriftChoice struct {
	Spec        string      `json:"spec"`
	Items       []DriftPick `json:"items,omitempty" minItems:"1" doc:"All of the spec's by default"`
	Reason      string      `json:"reason,omitempty"`
	Also        bool        `json:"also,omitempty" doc:"Accept what else the change does"`
	Fingerprint string      `json:"fingerprint,omitempty" doc:"That of a preview, which must still hold"`
}

type driftChoiceInput struct {
	Name string `path:"name"`
	Body DriftChoice
}

func (in *driftChoiceInput) choice(way drift.Way) drift.Choice {
	choice := drift.Choice{Way: way, Cluster: in.Name, Spec: in.Body.Spec}
	for _, pick := range in.Body.Items {
		choice.Items = append(choice.Items, plan.Target{Kind: pick.Kind, Name: pick.Name}.ID())
	}
	return choice
}

func (a *API) proposeForDrift(way drift.Way) func(context.Context, service.Actor, *driftChoiceInput) (*answer[Change], error) {
	return func(ctx context.Context, actor service.Actor, in *driftChoiceInput) (*answer[Change], error) {
		id, err := a.Drift.Propose(ctx, actor, in.choice(way), drift.Acceptance{Reason: in.Body.Reason, Saw: in.Body.Fingerprint, Also: in.Body.Also})
		return a.changeAfter(ctx, actor, id, err)
	}
}

// DriftOffer is the change that a choice would open.
type DriftOffer struct {
	Cluster     string         `json:"cluster"`
	Revision    int            `json:"revision" doc:"The one that is proposed, or that text is an edit of"`
	Applied     int            `json:"applied_revision"`
	Text        string         `json:"text,omitempty"`
	Steps       []Step         `json:"steps"`
	Findings    kafka.Findings `json:"findings"`
	Also        []string       `json:"also" doc:"What else the change does"`
	Notes       []string       `json:"notes"`
	Obstacle    string         `json:"obstacle,omitempty" doc:"Why it can't be proposed"`
	Change      int64          `json:"change,omitempty" doc:"An open change that proposes the same"`
	Fingerprint string         `json:"fingerprint,omitempty"`
}

func (a *API) offerForDrift(way drift.Way) func(context.Context, service.Actor, *driftChoiceInput) (*answer[DriftOffer], error) {
	return func(ctx context.Context, actor service.Actor, in *driftChoiceInput) (*answer[DriftOffer], error) {
		o, err := a.Drift.Offer(ctx, actor, in.choice(way))
		planned := cmp.Or(o.Plan, &plan.Plan{})
		return &answer[DriftOffer]{DriftOffer{
			Cluster: o.Cluster, Revision: o.Base.Number, Applied: o.Applied, Text: o.After, Steps: stepsOf(planned), Findings: orEmpty(planned.Findings),
			Also: orEmpty(o.Also), Notes: orEmpty(o.Notes), Obstacle: o.Obstacle, Change: o.Twin, Fingerprint: o.Fingerprint(),
		}}, err
	}
}

// UnmanagedItem is an object that no spec owns or, with Partly, the values on an owned one that no spec names.
type UnmanagedItem struct {
	plan.Target
	Fields []DriftField `json:"fields"`
	Partly bool         `json:"partly,omitempty" doc:"A spec owns the object, but names none of these fields"`
	Specs  []string     `json:"specs,omitempty"`
}

// Unmanaged is a page of them.
type Unmanaged struct {
	List[UnmanagedItem]
	Total  int          `json:"total"`
	Unread *plan.Unread `json:"unread,omitempty"`
}

// UnmanagedSearch is exported for huma, which reads no other embedded input.
type UnmanagedSearch struct {
	Name string `path:"name"`
	Text string `query:"q"`
	Kind string `query:"kind" doc:"Only objects of this kind, such as topic or acl"`
}

func (in *UnmanagedSearch) search() drift.Search {
	return drift.Search{Cluster: in.Name, Text: in.Text, Kind: plan.Kind(in.Kind)}
}

type unmanagedInput struct {
	UnmanagedSearch
	Cursor int `query:"cursor" minimum:"0"`
	Limit  int `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) listUnmanaged(ctx context.Context, actor service.Actor, in *unmanagedInput) (*answer[Unmanaged], error) {
	strays, err := a.Drift.Unmanaged(ctx, actor, in.search())
	page, next := strays.Items[min(in.Cursor, len(strays.Items)):], ""
	if len(page) > in.Limit {
		page, next = page[:in.Limit], strconv.Itoa(in.Cursor+in.Limit)
	}
	list := listOf(page, next, func(u plan.Unmanaged) UnmanagedItem {
		return UnmanagedItem{u.Target, driftFields(u.Fields), u.Partly, u.Owners}
	})
	return &answer[Unmanaged]{Unmanaged{list.Body, len(strays.Items), anyUnread(strays.Unread)}}, err
}

func (a *API) exportUnmanaged(ctx context.Context, actor service.Actor, in *UnmanagedSearch) (*answer[Export], error) {
	export, err := a.Drift.Export(ctx, actor, in.search())
	return exportOf(export), err
}
