package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/drift"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/views"
)

func (u *UI) registerDrift(r router) {
	r.get("/drift", u.driftInbox)
	r.get("/clusters/:name/drift", named(u.clusterDrift))
	r.post("/clusters/:name/drift/check", u.checkDrift)
	for _, way := range []drift.Way{drift.PutBack, drift.Adopt} {
		r.get("/clusters/:name/drift/"+string(way), u.driftOffer(way))
		r.post("/clusters/:name/drift/"+string(way), u.proposeForDrift(way))
	}
	r.get("/clusters/:name/unmanaged", u.rereading(u.unmanagedPage))
	r.get("/clusters/:name/unmanaged/download", u.exportUnmanaged(func(_ context.Context, r request, export kafka.Export) error { return r.sendExport(export) }))
	r.get("/clusters/:name/unmanaged/edit", u.exportUnmanaged(u.editExported))
}

// countDrift fills in a frame's badges.
func (u *UI) countDrift(ctx context.Context, r request, frame *views.Frame) (err error) {
	frame.Drift.ByCluster, frame.Drift.Total, err = u.Drift.Counts(ctx, r.actor)
	return err
}

func (u *UI) driftView(report drift.Report) views.Drift {
	view := views.Drift{Cluster: report.Cluster, DriftCheck: report.DriftCheck, Every: u.Drift.Every()}
	for _, item := range report.Items {
		view.Items = append(view.Items, views.DriftItem(item))
	}
	return view
}

func (u *UI) driftInbox(ctx context.Context, r request) error {
	reports, err := u.Drift.Inbox(ctx, r.actor)
	if err != nil {
		return err
	}
	var all []views.Drift
	for _, report := range reports {
		all = append(all, u.driftView(report))
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.DriftInboxPage(f, all, u.Drift.Every()) })
}

func (u *UI) clusterDrift(name string) place {
	return place{views.DriftURL(name), func(ctx context.Context, r request) error {
		report, err := u.Drift.Report(ctx, r.actor, name)
		if err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.DriftPage(f, u.driftView(report)) })
	}}
}

// checkDrift leaves it to the page to say that the cluster can't be read.
func (u *UI) checkDrift(ctx context.Context, r request) error {
	if _, err := u.Drift.CheckNow(ctx, r.actor, r.Param("name")); err != nil && !service.Is(err, service.Unavailable) {
		return err
	}
	if r.FormValue("from") == "/drift" {
		return r.seeOther("/drift")
	}
	return r.seeOther(views.DriftURL(r.Param("name")))
}

// driftChoice is in the address, also when the form is sent.
func driftChoice(r request, way drift.Way) drift.Choice {
	return drift.Choice{Way: way, Cluster: r.Param("name"), Spec: r.QueryParam("spec"), Items: r.QueryParams()["item"]}
}

func (u *UI) driftOffer(way drift.Way) handler {
	return func(ctx context.Context, r request) error {
		choice, status := driftChoice(r, way), http.StatusOK
		o, err := u.Drift.Offer(ctx, r.actor, choice)
		view := views.DriftOffer{
			Adopts: way == drift.Adopt, From: choice.Cluster, Cluster: o.Cluster, Spec: choice.Spec, Items: o.Items, Revision: o.Base.Number, Applied: o.Applied,
			Before: o.Before, After: o.After, Plan: o.Plan, Approvals: o.Approvals, Also: o.Also, Notes: o.Notes, Obstacle: o.Obstacle, Twin: o.Twin, Fingerprint: o.Fingerprint(),
		}
		if service.Is(err, service.NotFound) || service.Is(err, service.Forbidden) {
			return err
		} else if err != nil {
			var known *service.Error
			status, known = u.Explain(ctx, err)
			view.Obstacle, view.Plan = known.Message, nil
		}
		r.shownAt = r.Request().URL
		return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.DriftOfferPage(f, view) })
	}
}

func (u *UI) proposeForDrift(way drift.Way) handler {
	return func(ctx context.Context, r request) error {
		id, err := u.Drift.Propose(ctx, r.actor, driftChoice(r, way), drift.Acceptance{Reason: r.FormValue("reason"), Saw: r.FormValue("saw"), Also: r.FormValue("also") != ""})
		return u.submitted(ctx, r, err, place{r.Request().URL.Path, u.driftOffer(way)}, views.ChangeURL(id))
	}
}

func unmanagedSearch(r request) drift.Search {
	return drift.Search{Cluster: r.Param("name"), Text: r.QueryParam("q"), Kind: plan.Kind(r.QueryParam("kind"))}
}

func (u *UI) unmanagedPage(ctx context.Context, r request) error {
	strays, err := u.Drift.RecentlyUnmanaged(ctx, r.actor, unmanagedSearch(r))
	view, status := views.Unmanaged{Cluster: r.Param("name"), Items: strays.Items, Unread: strays.Unread, ReadAt: strays.ReadAt}, http.StatusOK
	if service.Is(err, service.Unavailable) {
		status, view.Problem = http.StatusBadGateway, err.Error()
	} else if err != nil {
		return err
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.UnmanagedPage(f, view) })
}

func (u *UI) exportUnmanaged(send func(context.Context, request, kafka.Export) error) handler {
	return func(ctx context.Context, r request) error {
		export, err := u.Drift.Export(ctx, r.actor, unmanagedSearch(r))
		if err != nil {
			return err
		}
		return send(ctx, r, export)
	}
}
