package ui

import (
	"context"

	"kastellan/handlers/service"
)

// refreshing serves the button of a snapshot's age, on a route with a cluster's :name. It leads back to the
// page, which says it if the cluster couldn't be read.
func refreshing(refresh func(ctx context.Context, actor service.Actor, cluster string) error) handler {
	return func(ctx context.Context, r request) error {
		if err := refresh(ctx, r.actor, r.Param("name")); err != nil && !service.Is(err, service.Unavailable) {
			return err
		}
		return r.seeOther(localPath(r.FormValue("back")))
	}
}
