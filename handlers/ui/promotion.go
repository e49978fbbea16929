package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/promotion"
	"kastellan/kafka/plan"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) registerPromotion(r router) {
	r.get("/compare", u.compareClusters)
}

func (u *UI) compareClusters(ctx context.Context, r request) error {
	view, status := views.SideBySide{Names: promotion.Two{r.QueryParam("left"), r.QueryParam("right")}, Kind: plan.Kind(r.QueryParam("kind"))}, http.StatusOK
	known, text := u.Clusters.NamesFor(r.actor), strings.TrimSpace(r.QueryParam("q"))
	for side, name := range view.Names {
		if other := slices.IndexFunc(known, func(name string) bool { return name != view.Names[1-side] }); name == "" && other >= 0 {
			view.Names[side] = known[other]
		}
	}
	var err error
	switch {
	case len(known) < 2:
	case view.Kind == "":
		view.Specs, err = u.Promotion.Specs(ctx, r.actor, view.Names, text)
	default:
		var objects promotion.Objects
		objects, err = u.Promotion.Objects(ctx, r.actor, view.Names, view.Kind, text)
		if view.Objects = views.PairedObjects(objects); objects.Unreachable != [2]string{} {
			status = http.StatusBadGateway
		}
	}
	if service.Is(err, service.Invalid) {
		status, view.Problem = http.StatusUnprocessableEntity, err.Error()
	} else if err != nil {
		return err
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.SideBySidePage(f, view) })
}

// promoting fills in a proposal that comes from another cluster. It is the zero value for any other.
func (u *UI) promoting(ctx context.Context, r request, proposal *changes.Proposal) (view store.Promotion, err error) {
	from := r.FormValue("from")
	if from == "" {
		return view, nil
	}
	if view, err = u.Promotion.Check(ctx, r.actor, from, *proposal); err != nil {
		return view, err
	}
	proposal.Revision, proposal.Reason = view.Origin.Revision, cmp.Or(proposal.Reason, view.Origin.Reason)
	return view, nil
}

func (u *UI) proposeOrPromote(ctx context.Context, r request, proposal changes.Proposal) (int64, error) {
	if from := r.FormValue("from"); from != "" {
		return u.Promotion.Promote(ctx, r.actor, from, proposal)
	}
	return u.Changes.Propose(ctx, r.actor, proposal)
}

func (u *UI) addPromotion(ctx context.Context, r request, view *views.Change) (err error) {
	if view.Provenance, err = u.Promotion.Provenance(ctx, r.actor, view.Change); err == nil {
		view.Offer, err = u.Promotion.OfferOf(ctx, r.actor, view.Change)
	}
	return err
}
