package ui

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/history"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/timeline"
	"kastellan/views"
)

const historySize = 30

func (u *UI) registerHistory(r router) {
	r.get("/clusters/:name/history", u.historyPage)
	r.get("/changes/:id/revert", func(ctx context.Context, r request) error { return u.showRevert(ctx, r, nil) })
	r.post("/changes/:id/revert", u.revert)
}

func (u *UI) historyPage(ctx context.Context, r request) error {
	view := views.History{Cluster: r.Param("name"), Object: timeline.Object{Kind: cmp.Or(plan.Kind(r.QueryParam("kind")), plan.KindTopic), Name: r.QueryParam("name")}}
	// Spaces count in the name of a principal or a group, and no other can have any.
	if view.Kind != timeline.KindPrincipal && view.Kind != plan.KindGroup {
		view.Name = r.text("name")
	}
	status, err := http.StatusOK, u.Clusters.Require(r.actor, view.Cluster)
	if err == nil && view.Name != "" {
		view.Page, err = u.History.Timeline(ctx, r.actor, history.Query{Cluster: view.Cluster, Object: view.Object, Cursor: r.QueryParam("cursor"), Limit: historySize})
	}
	if view.Forbidden = service.Is(err, service.Forbidden); view.Forbidden || service.Is(err, service.Invalid) {
		status, _ = u.Explain(ctx, err)
		view.Problem = err.Error()
	} else if err != nil {
		return err
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.TimelinePage(f, view) })
}

// reverting is for a change's page.
func (u *UI) reverting(ctx context.Context, r request, change changes.Detail) (views.Reverting, error) {
	links, err := u.History.Links(ctx, r.actor, change)
	return views.Reverting{Reverts: links.Reverts, Notes: links.Notes, RevertedBy: links.RevertedBy, Offered: links.NoRevert == nil}, err
}

func revertChoices(r request) revert.Choices {
	return revert.Choices{KeepTopics: r.FormValue("keep") != "", Overwrite: r.Request().Form["overwrite"]}
}

// showRevert says why the form was refused, if it was, and keeps what it held.
func (u *UI) showRevert(ctx context.Context, r request, refusal error) error {
	id, err := r.id("change")
	if err != nil {
		return err
	}
	change, err := u.Changes.Get(ctx, r.actor, id)
	if err != nil {
		return err
	}
	ties, err := u.reverting(ctx, r, change)
	if err != nil {
		return err
	}
	choices := revertChoices(r)
	planned, err := u.History.PlanRevert(ctx, r.actor, change, choices)
	if service.Is(err, service.Internal) {
		return err
	}
	view := views.Revert{
		Change: change.Change, Preview: views.Preview{Cluster: planned.Cluster, Plan: planned.Plan, Approvals: planned.Approvals, Problem: u.whyNot(ctx, err)},
		Latest: planned.Latest, Was: planned.Was, Text: planned.Text, Restores: planned.Restores, Notes: planned.Notes, OffersKeep: planned.OffersKeep,
		Fingerprint: planned.Fingerprint, RevertedBy: ties.RevertedBy, Unreachable: service.Is(err, service.Unavailable),
		Choices: choices, Reason: r.FormValue("reason"), Refusal: u.whyNot(ctx, refusal),
		// It is asked again for steps that the person hasn't seen.
		WithExtras: r.FormValue("extras") != "" && r.FormValue("saw") == planned.Fingerprint,
	}
	status := http.StatusOK
	if refusal != nil || service.Is(err, service.Forbidden) {
		status, _ = u.Explain(ctx, cmp.Or(refusal, err))
	}
	if r.Request().Method == http.MethodPost {
		// The diff's links keep the choices.
		query := url.Values{"overwrite": choices.Overwrite, "keep": r.Request().Form["keep"]}
		r.shownAt = &url.URL{Path: views.RevertURL(id), RawQuery: query.Encode()}
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.RevertPage(f, view) })
}

func (u *UI) revert(ctx context.Context, r request) error {
	id, err := r.id("change")
	if err != nil {
		return err
	}
	if r.FormValue("replan") != "" {
		return u.showRevert(ctx, r, nil)
	}
	opened, err := u.History.Revert(ctx, r.actor, id, history.Proposal{
		Choices: revertChoices(r), Reason: r.FormValue("reason"), WithExtras: r.FormValue("extras") != "", Saw: r.FormValue("saw"),
	})
	if err != nil {
		return u.showRevert(ctx, r, err)
	}
	return r.seeOther(views.ChangeURL(opened))
}
