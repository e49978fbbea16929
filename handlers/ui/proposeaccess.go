package ui

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka/whocan"
	"kastellan/views"
)

// proposeAccess has its inquiry in the address, as the page that it is on does.
func (u *UI) proposeAccess(ctx context.Context, r request) error {
	cluster := r.Param("name")
	inquiry, err := access.Parse(whocan.ParseInquiry, r.QueryParams())
	if err != nil {
		return err
	}
	id, err := u.Access.Propose(ctx, r.actor, cluster, access.Proposal{
		Inquiry: inquiry, Saw: r.FormValue("saw"), Spec: r.FormValue("spec"), NewSpec: r.text("new_spec"), Reason: r.FormValue("reason"),
	})
	if known := service.AsError(err); known.Field == "name" {
		// Here that is the name of a resource.
		known.Field = "new_spec"
	}
	return u.submitted(ctx, r, err, u.asking(cluster, r.QueryParams()), views.ChangeURL(id))
}
