package ui

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) inbox(ctx context.Context, r request) error {
	inbox, err := u.Changes.Inbox(ctx, r.actor)
	if err != nil {
		return err
	}
	recent, err := u.Changes.List(ctx, r.actor, store.ChangeFilter{States: []store.State{store.StateApplied}, Actionable: true, Limit: 8})
	if err != nil {
		return err
	}
	view := views.Inbox{Emergencies: inbox.Emergencies, Review: inbox.Review, Apply: inbox.Apply, Rework: inbox.Rework, Waiting: inbox.Waiting, Recent: recent}
	frame := u.bareFrame(r)
	frame.Inbox = inbox.Count()
	if err := u.countDrift(ctx, r, &frame); err != nil {
		return err
	}
	return r.render(http.StatusOK, views.InboxPage(frame, view))
}

func (u *UI) pageOfChanges(ctx context.Context, r request, filter store.ChangeFilter) (changes []store.Change, next string, err error) {
	below, err := r.number("cursor")
	if err != nil {
		return nil, "", err
	}
	filter.Below, filter.Limit = int64(below), listSize+1
	changes, err = u.Changes.List(ctx, r.actor, filter)
	changes, next = cut(changes, func(c store.Change) int64 { return c.ID })
	return changes, next, err
}

func (u *UI) changeList(ctx context.Context, r request) error {
	filter := store.ChangeFilter{Text: strings.TrimSpace(r.QueryParam("q")), Cluster: r.QueryParam("cluster")}
	if state := r.QueryParam("state"); state == string(store.Emergency) {
		filter.Emergency = true
	} else if state != "" {
		filter.States = []store.State{store.State(state)}
	}
	changes, next, err := u.pageOfChanges(ctx, r, filter)
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ChangesPage(f, changes, next) })
}

func (u *UI) changeView(ctx context.Context, r request) (views.Change, error) {
	id, err := r.id("change")
	if err != nil {
		return views.Change{}, err
	}
	turning := r.Request().Method == http.MethodGet && slices.ContainsFunc([]string{"page", "steps", "q", "show", "view"}, r.QueryParams().Has)
	sheet, err := u.Changes.Sheet(ctx, r.actor, id, turning)
	if err != nil {
		return views.Change{}, err
	}
	detail := sheet.Detail
	view := views.Change{
		Change: detail.Change, Latest: detail.Latest, Plan: detail.Plan, Diff: sheet.Diff, Events: detail.Events, Results: detail.Results, Moving: detail.Moving, Outdated: detail.Outdated,
		CanReject: detail.NoRejection == nil, CanWithdraw: detail.NoWithdrawal == nil,
		CanComment: detail.NoComment == nil, CanApplyInEmergency: detail.NoEmergency == nil,
		NoApproval: u.whyNot(ctx, detail.NoApproval), NoReview: u.whyNot(ctx, detail.NoReview), NoApply: u.whyNot(ctx, detail.NoApply),
	}
	if err := u.addPromotion(ctx, r, &view); err != nil {
		return views.Change{}, err
	}
	if view.Reverting, err = u.reverting(ctx, r, detail); err != nil {
		return views.Change{}, err
	}
	if view.Offsets, err = u.changeOffsets(ctx, r, detail); err != nil {
		return views.Change{}, err
	}
	view.Handover, err = u.Credentials.Handover(ctx, r.actor, detail)
	return view, err
}

func (u *UI) whyNot(ctx context.Context, err error) string {
	if err == nil {
		return ""
	}
	_, known := u.Explain(ctx, err)
	return known.Message
}

// atChange makes a frame's links lead to the change's page, whichever route renders it.
func atChange(f views.Frame, id int64) views.Frame {
	f.URL = &url.URL{Path: views.ChangeURL(id), RawQuery: f.URL.RawQuery}
	return f
}

func (u *UI) showChange(ctx context.Context, r request, status int, problem, comment string) error {
	view, err := u.changeView(ctx, r)
	if err != nil {
		return err
	}
	view.Problem, view.Comment, view.EmergencyReason = problem, comment, r.FormValue("reason")
	view.Throttle = r.FormValue("throttle")
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.ChangePage(atChange(f, view.ID), view) })
}

func (u *UI) changePage(ctx context.Context, r request) error {
	return u.showChange(ctx, r, http.StatusOK, "", "")
}

func (u *UI) progress(ctx context.Context, r request) error {
	view, err := u.changeView(ctx, r)
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, views.Progress(atChange(u.bareFrame(r), view.ID), view))
}

// act does something to the change in the address. If that is refused, its page says why, and keeps the comment.
func (u *UI) act(ctx context.Context, r request, action func(ctx context.Context, actor service.Actor, id int64, comment string) error) error {
	id, err := r.id("change")
	if err != nil {
		return err
	}
	comment := r.FormValue("comment")
	if err = action(ctx, r.actor, id, comment); err == nil {
		return r.seeOther(views.ChangeURL(id))
	}
	status, known := u.Explain(ctx, err)
	return u.showChange(ctx, r, status, known.Message, comment)
}

func (u *UI) withComment(action func(ctx context.Context, actor service.Actor, id int64, comment string) error) handler {
	return func(ctx context.Context, r request) error { return u.act(ctx, r, action) }
}

func (u *UI) approve(ctx context.Context, r request) error {
	return u.act(ctx, r, func(ctx context.Context, actor service.Actor, id int64, comment string) error {
		return u.Changes.Approve(ctx, actor, id, r.FormValue("digest"), comment)
	})
}

func confirmed(r request) []string {
	typed := strings.Join(r.Request().PostForm["confirm"], "\n")
	names := strings.FieldsFunc(typed, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	// A subject's name can have commas and spaces.
	for line := range strings.Lines(typed) {
		names = append(names, strings.TrimSpace(line))
	}
	return names
}

func (u *UI) apply(ctx context.Context, r request) error {
	return u.act(ctx, r, func(ctx context.Context, actor service.Actor, id int64, _ string) error {
		return u.Changes.Apply(ctx, actor, id, confirmed(r))
	})
}

func (u *UI) applyInEmergency(ctx context.Context, r request) error {
	return u.act(ctx, r, func(ctx context.Context, actor service.Actor, id int64, _ string) error {
		return u.Changes.ApplyInEmergency(ctx, actor, id, r.FormValue("reason"), confirmed(r))
	})
}
