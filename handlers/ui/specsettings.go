package ui

import (
	"cmp"
	"context"
	"fmt"
	"mime"
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) download(ctx context.Context, r request) error {
	revision, text, err := u.revision(ctx, r, "revision")
	if err != nil {
		return err
	}
	name := revision.Spec + ".yaml"
	if !revision.Newest {
		name = fmt.Sprintf("%s-r%d.yaml", revision.Spec, revision.Number)
	}
	r.Response().Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	return r.Blob(http.StatusOK, "application/yaml", []byte(text))
}

func (u *UI) specSettings(name string) place {
	return place{views.SpecURL(name, "/settings"), func(ctx context.Context, r request) error {
		head, err := u.specHead(ctx, r, name)
		if err := cmp.Or(err, r.actor.RequireOn(grants.Editor, head.Latest.Scope)); err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.SpecSettingsPage(f, head) })
	}}
}

func scopeForm(r request) specs.Scope {
	return specs.Scope{Prefix: r.text("prefix"), Clusters: r.Request().Form["clusters"]}
}

func (u *UI) rename(ctx context.Context, r request) error {
	err := u.Specs.Rename(ctx, r.actor, r.Param("name"), r.text("name"))
	return u.submitted(ctx, r, err, u.specSettings(r.Param("name")), views.Done(views.SpecURL(r.text("name"), "/settings"), views.SpecRenamed))
}

func (u *UI) setScope(ctx context.Context, r request) error {
	page := u.specSettings(r.Param("name"))
	return u.submitted(ctx, r, u.Specs.SetScope(ctx, r.actor, r.Param("name"), scopeForm(r)), page, views.Done(page.path, views.ScopeSaved))
}

func (u *UI) setArchived(archived bool) handler {
	return func(ctx context.Context, r request) error {
		name := r.Param("name")
		return u.submitted(ctx, r, u.Specs.SetArchived(ctx, r.actor, name, archived), u.specSettings(name), views.SpecURL(name, ""))
	}
}

func (u *UI) moveChoice(name string) place {
	return place{views.SpecURL(name, "/move"), func(ctx context.Context, r request) error {
		source, items, itemsErr := u.Specs.Items(ctx, r.actor, name)
		targets, err := u.Specs.List(ctx, r.actor)
		if err := cmp.Or(itemsErr, err); err != nil {
			return err
		}
		targets = slices.DeleteFunc(targets, func(t store.Revision) bool { return t.SpecID == source.SpecID || specs.MayEdit(r.actor, t) != nil })
		// The ticks of a form from an older revision would stand for other entries now.
		if base, _ := r.number("base"); base != source.Number {
			r.outcome.Sent.Values.Del("item")
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.MovePage(f, source, items, targets) })
	}}
}

func moveForm(r request) (specs.Move, error) {
	base, baseErr := r.number("base")
	targetBase, err := r.number("target_base")
	return specs.Move{
		Source: r.Param("name"), Target: r.FormValue("target"), Keys: r.Request().PostForm["item"],
		SourceBase: base, TargetBase: targetBase, Message: r.FormValue("message"),
	}, cmp.Or(baseErr, err)
}

func (u *UI) previewMove(ctx context.Context, r request) error {
	move, err := moveForm(r)
	var m specs.Moving
	if err == nil {
		m, err = u.Specs.PreviewMove(ctx, r.actor, move)
	}
	if err != nil {
		return u.refused(ctx, r, err, u.moveChoice(move.Source))
	}
	side := func(s specs.Side) views.MoveSide {
		return views.MoveSide{Latest: s.Latest, Before: s.Before, After: s.After}
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component {
		return views.MovePreviewPage(f, side(m.Source), side(m.Target), move.Keys, move.Message)
	})
}

func (u *UI) move(ctx context.Context, r request) error {
	move, err := moveForm(r)
	if err == nil {
		err = u.Specs.Move(ctx, r.actor, move)
	}
	return u.submitted(ctx, r, err, u.moveChoice(move.Source), views.Done(views.SpecURL(move.Target, ""), views.Moved))
}
