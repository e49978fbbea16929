package ui

import (
	"context"
	"net/http"
	"time"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/views"
)

func (u *UI) registerQuotas(r router) {
	r.get("/clusters/:name/quotas", u.quotasPage)
}

// quotas turns a failure into a state of the view, with the status that a page of only that would have.
func (u *UI) quotas(ctx context.Context, r request) (views.Quotas, int, error) {
	listing, err := u.Clusters.Quotas(ctx, r.actor, r.Param("name"))
	view := views.Quotas{Cluster: r.Param("name"), QuotaListing: listing, Hidden: service.Is(err, service.Forbidden)}
	if err == nil {
		return view, http.StatusOK, nil
	}
	status, known := u.Explain(ctx, err)
	view.Problem = known.Message
	return view, status, err
}

func (u *UI) quotasPage(ctx context.Context, r request) error {
	view, status, err := u.quotas(ctx, r)
	if service.Is(err, service.NotFound) {
		return err
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.QuotasPage(f, view) })
}

// quotaCard never fails a page, and holds it up only briefly.
func (u *UI) quotaCard(ctx context.Context, r request) views.Quotas {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	view, _, err := u.quotas(ctx, r)
	if err != nil && ctx.Err() != nil {
		view.Problem = "the cluster didn't list them in time"
	}
	return view
}
