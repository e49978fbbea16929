package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

func (u *UI) registerFailover(r router) {
	r.get("/streams/:name/failover", named(u.failover))
	r.post("/streams/:name/cut-over", u.proposeCutOver)
	r.post("/streams/:name/reopen", u.proposeReopening)
	r.get("/streams/:name/way-back", u.draftWayBack)
}

func (u *UI) failover(name string) place {
	return place{views.StreamURL(name, "/failover"), func(ctx context.Context, r request) error {
		found, err := u.Streams.Failover(ctx, r.actor, name)
		if err != nil {
			return err
		}
		view := views.Failover{
			StreamSummary: found.StreamSummary, Readiness: found.Readiness, MissingACLs: found.MissingACLs,
			Points: found.Points, Back: found.Back, Open: found.Open, NoProposal: u.whyNot(ctx, found.NoProposal),
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.FailoverPage(f, view) })
	}}
}

func (u *UI) proposeOnStream(ctx context.Context, r request, asked plan.Request) error {
	id, err := u.Changes.Request(ctx, r.actor, asked, r.FormValue("reason"))
	return u.submitted(ctx, r, err, u.failover(asked.Name), views.ChangeURL(id))
}

func (u *UI) proposeCutOver(ctx context.Context, r request) error {
	way := r.text("way")
	if way != "clean" && way != "lost" {
		return u.refused(ctx, r, service.BadField("way", "way is %s, but must be clean or lost", usertext.Quote(way)), u.failover(r.Param("name")))
	}
	return u.proposeOnStream(ctx, r, streams.CutOverRequest(r.Param("name"), way == "lost"))
}

func (u *UI) proposeReopening(ctx context.Context, r request) error {
	return u.proposeOnStream(ctx, r, streams.ReopeningRequest(r.Param("name")))
}

// draftWayBack leads to the editor with a new spec. It saves nothing.
func (u *UI) draftWayBack(ctx context.Context, r request) error {
	drafts, err := u.Streams.WayBack(ctx, r.actor, r.Param("name"))
	if err != nil {
		return err
	}
	first, destination := drafts[0], drafts[0].Clusters[0]
	edited, err := u.Specs.WithWayBack(ctx, r.actor, drafts)
	if err != nil {
		return err
	}
	return u.showEdited(ctx, r, edited, views.Editor{
		Name: first.Name, Cluster: destination, Message: "Copy back from " + first.Source + " to " + destination,
		Advice: "The way back is in the text below, which is not saved yet. Save it, and then propose it to " + destination + ". It starts where the copies ended at the cut-over.",
	})
}
