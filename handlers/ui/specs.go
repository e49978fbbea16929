package ui

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"kastellan/store"
	"kastellan/views"
)

const listSize = 50

// cut drops the one extra item that was read to see whether there is a next page, and gives that page's cursor.
func cut[T any](items []T, id func(T) int64) (page []T, next string) {
	if len(items) <= listSize {
		return items, ""
	}
	return items[:listSize], strconv.FormatInt(id(items[listSize-1]), 10)
}

func (u *UI) specList(ctx context.Context, r request) error {
	specs, err := u.Specs.List(ctx, r.actor)
	if err != nil {
		return err
	}
	deployments, err := u.Changes.Deployments(ctx, r.actor, func(store.Change) bool { return true })
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.SpecsPage(f, specs, deployments) })
}

// specHead loads what the pages of a spec share.
func (u *UI) specHead(ctx context.Context, r request, name string) (views.Spec, error) {
	latest, err := u.Specs.Revision(ctx, r.actor, name, store.Latest)
	if err != nil {
		return views.Spec{}, err
	}
	deployments, err := u.Changes.Deployments(ctx, r.actor, func(d store.Change) bool { return d.SpecID == latest.SpecID })
	if err != nil {
		return views.Spec{}, err
	}
	owned, err := u.Streams.OwnedBy(ctx, r.actor, latest)
	return views.Spec{Latest: latest, Deployments: deployments, Streams: owned}, err
}

// specPage renders one of the pages of the spec in the address.
func (u *UI) specPage(ctx context.Context, r request, page func(views.Frame, views.Spec) templ.Component) error {
	head, err := u.specHead(ctx, r, r.Param("name"))
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return page(f, head) })
}

// revision loads the revision whose number is in a parameter, or the latest.
func (u *UI) revision(ctx context.Context, r request, param string) (store.Revision, string, error) {
	number, err := r.number(param)
	if err != nil {
		return store.Revision{}, "", err
	}
	return u.Specs.Get(ctx, r.actor, r.Param("name"), number)
}

func (u *UI) specText(ctx context.Context, r request) error {
	revision, text, err := u.revision(ctx, r, "revision")
	if err != nil {
		return err
	}
	offers, err := u.Promotion.Offers(ctx, r.actor, revision.SpecID)
	if err != nil {
		return err
	}
	return u.specPage(ctx, r, func(f views.Frame, s views.Spec) templ.Component {
		s.Offers = offers
		return views.SpecPage(f, s, revision, text)
	})
}

func (u *UI) specHistory(ctx context.Context, r request) error {
	below, err := r.number("cursor")
	if err != nil {
		return err
	}
	revisions, err := u.Specs.History(ctx, r.actor, r.Param("name"), below, listSize+1)
	if err != nil {
		return err
	}
	revisions, next := cut(revisions, func(r store.Revision) int64 { return int64(r.Number) })
	return u.specPage(ctx, r, func(f views.Frame, s views.Spec) templ.Component { return views.HistoryPage(f, s, revisions, next) })
}

func (u *UI) specCompare(ctx context.Context, r request) error {
	from, fromText, fromErr := u.revision(ctx, r, "from")
	to, toText, toErr := u.revision(ctx, r, "to")
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	return u.specPage(ctx, r, func(f views.Frame, s views.Spec) templ.Component {
		return views.ComparePage(f, s, from, to, fromText, toText)
	})
}

func (u *UI) specChanges(ctx context.Context, r request) error {
	changes, next, err := u.pageOfChanges(ctx, r, store.ChangeFilter{Spec: r.Param("name")})
	if err != nil {
		return err
	}
	return u.specPage(ctx, r, func(f views.Frame, s views.Spec) templ.Component { return views.SpecChangesPage(f, s, changes, next) })
}

func (u *UI) restore(ctx context.Context, r request) error {
	number, numberErr := r.number("revision")
	base, baseErr := r.number("base")
	if err := cmp.Or(numberErr, baseErr); err != nil {
		return err
	}
	if _, err := u.Specs.Restore(ctx, r.actor, r.Param("name"), number, base); err != nil {
		return err
	}
	return r.seeOther(views.SpecURL(r.Param("name"), "/history"))
}
