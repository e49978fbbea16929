package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/kafka/grants"
	"kastellan/views"
)

func (u *UI) registerPolicies(r router) {
	r.get("/clusters/:name/policies", u.policiesPage)
}

func (u *UI) policiesPage(ctx context.Context, r request) error {
	name := r.Param("name")
	rules, err := u.Clusters.PoliciesFor(r.actor, name)
	if err != nil {
		return err
	}
	view := views.Policies{Cluster: name, Rules: rules, Partial: !r.actor.Rights.On(grants.Viewer, name).Cover(grants.All)}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.PoliciesPage(f, view) })
}
