package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/store"
	"kastellan/views"
)

func (u *UI) clusterPage(ctx context.Context, r request) error {
	overview, err := u.Clusters.Overview(ctx, r.actor, r.Param("name"))
	if err != nil {
		return err
	}
	deployments, err := u.Changes.Deployments(ctx, r.actor, func(c store.Change) bool { return c.ClusterID == overview.Cluster.ID })
	if err != nil {
		return err
	}
	view := views.Cluster{Cluster: overview.Cluster, State: overview.State, Owners: overview.Owners, Deployments: deployments}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ClusterPage(f, view) })
}
