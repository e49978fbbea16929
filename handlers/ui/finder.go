package ui

import (
	"context"
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"kastellan/handlers/service/finder"
	"kastellan/kafka"
	"kastellan/views"
)

func (u *UI) registerFinder(r router) {
	r.get("/search", u.findPage)
	r.get("/search/suggestions", u.findSuggestions)
}

func (u *UI) findPage(ctx context.Context, r request) error {
	query := finder.Query{Text: r.QueryParam("q"), Kind: kafka.FoundKind(r.QueryParam("kind")), Limit: views.FoundOfEachKind}
	if query.Kind != "" {
		page, _ := strconv.ParseUint(r.QueryParam("page"), 10, 24)
		query.Offset, query.Limit = (max(int(page), 1)-1)*views.FoundPerPage, views.FoundPerPage
	}
	finds, err := u.Finder.Find(ctx, r.actor, query)
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.FinderPage(f, finds, query.Kind) })
}

func (u *UI) findSuggestions(ctx context.Context, r request) error {
	finds, err := u.Finder.Find(ctx, r.actor, finder.Query{Text: r.QueryParam("q"), Limit: views.SuggestedOfEachKind})
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, views.FinderSuggestions(finds))
}
