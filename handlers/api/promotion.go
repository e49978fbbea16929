package api

import (
	"context"
	"slices"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/promotion"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Sides has a value for each of two clusters.
type Sides[T any] struct {
	Left  T `json:"left"`
	Right T `json:"right"`
}

// AppliedSpec is a spec on one of them.
type AppliedSpec struct {
	Status   store.Lead `json:"status" doc:"ahead, behind, same, applied (the other side has none), never, out-of-scope or hidden"`
	Revision int        `json:"revision,omitempty"`
	Change   int64      `json:"change,omitempty"`
}

// SpecPair is a spec on both.
type SpecPair struct {
	Name   string      `json:"name"`
	Latest int         `json:"latest"`
	Left   AppliedSpec `json:"left"`
	Right  AppliedSpec `json:"right"`
}

// ObjectPair is a live object on both. Fields are by name.
type ObjectPair struct {
	Kind   plan.Kind                     `json:"kind"`
	Name   string                        `json:"name"`
	Status plan.Likeness                 `json:"status"`
	Left   plan.Presence                 `json:"left"`
	Right  plan.Presence                 `json:"right"`
	Fields map[string]Sides[*plan.Value] `json:"fields,omitempty"`
}

// ObjectPairs is a page of them. Counts cover all pages, and Gaps say why a cluster doesn't show the kind.
type ObjectPairs struct {
	Items  []ObjectPair          `json:"items"`
	Next   string                `json:"next"`
	Counts map[plan.Likeness]int `json:"counts" doc:"By status, on all pages"`
	Gaps   []string              `json:"gaps" doc:"Why a cluster doesn't show the kind"`
}

// Promotion is a revision that the caller can promote. Has is the one that is applied on To, or 0.
type Promotion struct {
	Revision  int    `json:"revision"`
	From      string `json:"from"`
	To        string `json:"to"`
	Has       int    `json:"has" doc:"The revision that is applied on to, or 0"`
	Backwards bool   `json:"backwards"`
	Waiting   int64  `json:"waiting,omitempty" doc:"An open change that promotes it"`
}

// Provenance is where a change was promoted from. It is empty if the caller may not see that.
type Provenance struct {
	Change  int64  `json:"change,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}

func (a *API) registerPromotion() {
	route(a, reading("compare-specs", "/compare/specs"), a.compareSpecs)
	route(a, reading("compare-objects", "/compare/objects"), a.compareObjects)
	route(a, reading("list-promotions", "/specs/{name}/promotions"), a.promotions)
	route(a, creating("promote", "/specs/{name}/promotions"), a.promote)
}

type compareSpecsInput struct {
	Left  string `query:"left" doc:"A cluster's name"`
	Right string `query:"right" doc:"The other's"`
	Text  string `query:"q"`
}

func (a *API) compareSpecs(ctx context.Context, actor service.Actor, in *compareSpecsInput) (*answer[List[SpecPair]], error) {
	pairs, err := a.Promotion.Specs(ctx, actor, promotion.Two{in.Left, in.Right}, in.Text)
	return listOf(pairs, "", func(p store.SpecPair) SpecPair {
		side := func(i int) AppliedSpec { return AppliedSpec{p.Leads[i], p.Applied[i].Revision, p.Applied[i].ID} }
		return SpecPair{p.Latest.Spec, p.Latest.Number, side(0), side(1)}
	}), err
}

type compareObjectsInput struct {
	Left   string `query:"left" doc:"A cluster's name"`
	Right  string `query:"right" doc:"The other's"`
	Text   string `query:"q"`
	Kind   string `query:"kind" default:"topic" doc:"topic, acl, quota or schema"`
	Show   string `query:"show" enum:"differs,left-only,right-only,unknown,same" doc:"Only this status; all but same by default"`
	Cursor int    `query:"cursor" minimum:"0"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) compareObjects(ctx context.Context, actor service.Actor, in *compareObjectsInput) (*answer[ObjectPairs], error) {
	objects, err := a.Promotion.Objects(ctx, actor, promotion.Two{in.Left, in.Right}, plan.Kind(in.Kind), in.Text)
	if err != nil {
		return nil, err
	}
	said := func(two [2]string) []string {
		return slices.DeleteFunc(two[:], func(words string) bool { return words == "" })
	}
	if problems := said(objects.Unreachable); len(problems) > 0 {
		return nil, service.Errorf(service.Unavailable, "%s", problems[0])
	}
	page, passed := ObjectPairs{Items: []ObjectPair{}, Counts: map[plan.Likeness]int{}, Gaps: said(objects.Gaps)}, 0
	for _, pair := range objects.Pairs {
		if page.Counts[pair.Likeness]++; !pair.Likeness.ShownAs(plan.Likeness(in.Show)) {
			continue
		}
		if passed++; len(page.Items) == in.Limit {
			page.Next = strconv.Itoa(in.Cursor + in.Limit)
		} else if passed > in.Cursor {
			item := ObjectPair{pair.Kind, pair.Name, pair.Likeness, pair.Presence[0], pair.Presence[1], map[string]Sides[*plan.Value]{}}
			for _, field := range pair.Fields {
				item.Fields[field.Name] = Sides[*plan.Value]{field.Values[0], field.Values[1]}
			}
			page.Items = append(page.Items, item)
		}
	}
	return &answer[ObjectPairs]{page}, nil
}

func (a *API) promotions(ctx context.Context, actor service.Actor, in *NamePath) (*answer[List[Promotion]], error) {
	latest, err := a.Specs.Revision(ctx, actor, in.Name, store.Latest)
	if err != nil {
		return nil, err
	}
	offers, err := a.Promotion.Offers(ctx, actor, latest.SpecID)
	return listOf(offers, "", func(p store.Promotion) Promotion {
		return Promotion{p.Origin.Revision, p.From, p.To, p.Has, p.Backwards(), p.Waiting}
	}), err
}

type promoteInput struct {
	Name string `path:"name"`
	Body struct {
		From     string   `json:"from" doc:"The cluster that has the revision"`
		To       string   `json:"to" doc:"The one to propose it to"`
		Revision int      `json:"revision,omitempty" minimum:"0"`
		Reason   string   `json:"reason,omitempty"`
		Release  bool     `json:"release,omitempty"`
		Recreate []string `json:"recreate,omitempty"`
		Throttle *int64   `json:"throttle,omitempty"`
	}
}

func (a *API) promote(ctx context.Context, actor service.Actor, in *promoteInput) (*answer[Change], error) {
	id, err := a.Promotion.Promote(ctx, actor, in.Body.From, changes.Proposal{
		Spec: in.Name, Revision: in.Body.Revision, Cluster: in.Body.To, Reason: in.Body.Reason,
		Options: plan.Options{Release: in.Body.Release, Recreate: in.Body.Recreate, Throttle: in.Body.Throttle},
	})
	return a.changeAfter(ctx, actor, id, err)
}

// addProvenance also warns of a step backwards, which a page shows by itself.
func (a *API) addProvenance(ctx context.Context, actor service.Actor, stored store.Change, change *Change) error {
	provenance, err := a.Promotion.Provenance(ctx, actor, stored)
	if provenance.Promoted {
		change.PromotedFrom = &Provenance{provenance.Origin.ID, provenance.Origin.Cluster}
		if stored.Revision < stored.Base {
			change.Findings.Add(kafka.Warning, kafka.Position{}, "this is a step backwards: %s had revision %d, and this applies revision %d", stored.Cluster, stored.Base, stored.Revision)
			change.Findings = change.Findings.WorstFirst()
		}
	}
	return err
}
