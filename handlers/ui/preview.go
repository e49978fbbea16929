package ui

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) previewView(ctx context.Context, cluster string, preview changes.Preview, err error) views.Preview {
	if err == nil {
		return views.Preview{Cluster: cluster, Plan: preview.Plan, ReadAt: preview.ReadAt, Approvals: preview.Approvals, WhyMore: preview.WhyMore}
	}
	_, known := u.Explain(ctx, err)
	view := views.Preview{Problem: known.Message, Mistakes: known.Findings}
	if known.Kind == service.Unavailable {
		view.Cluster = cluster
	}
	return view
}

func proposalForm(r request, spec string) (changes.Proposal, error) {
	number, err := r.number("revision")
	throttle, _ := typedThrottle(r)
	return changes.Proposal{
		Spec: spec, Revision: number, Cluster: r.FormValue("cluster"), Reason: r.FormValue("reason"),
		Options: plan.Options{Release: r.FormValue("release") != "", Recreate: r.Request().Form["recreate"], Throttle: throttle},
	}, err
}

func (u *UI) previewPage(ctx context.Context, r request) error {
	proposal, err := proposalForm(r, r.Param("name"))
	if err != nil {
		return err
	}
	again, err := r.number("again")
	if err != nil {
		return err
	}
	if again != 0 {
		earlier, err := u.Changes.Stored(ctx, r.actor, int64(again))
		if err != nil {
			return err
		}
		// A tick that destroys data is never carried over: the first try may have done it.
		proposal.Reason, proposal.Options.Release = earlier.Reason, earlier.Options.Release
		proposal.Options.Throttle = earlier.Options.Throttle
		if proposal.Revision == store.Latest && earlier.Spec == proposal.Spec {
			if proposal.Revision, err = u.revisionMeantBy(ctx, r, earlier); err != nil {
				return err
			}
		}
	}
	_, problem := typedThrottle(r)
	return u.showPreview(ctx, r, http.StatusOK, proposal, problem)
}

// revisionMeantBy is the change's own if a later one was passed over for it, as in a rollback. Otherwise later ones are its corrections.
func (u *UI) revisionMeantBy(ctx context.Context, r request, change changes.Detail) (int, error) {
	if change.Latest <= change.Revision {
		return store.Latest, nil
	}
	next, err := u.Specs.Revision(ctx, r.actor, change.Spec, change.Revision+1)
	if service.Is(err, service.NotFound) || err == nil && next.CreatedAt.After(change.CreatedAt) {
		return store.Latest, nil
	}
	return change.Revision, err
}

func (u *UI) showPreview(ctx context.Context, r request, status int, proposal changes.Proposal, problem string) error {
	head, err := u.specHead(ctx, r, proposal.Spec)
	if err != nil {
		return err
	}
	promotion, err := u.promoting(ctx, r, &proposal)
	if err != nil {
		return err
	}
	revision, text, err := u.Specs.Get(ctx, r.actor, proposal.Spec, proposal.Revision)
	if err != nil {
		return err
	}
	if proposal.Revision = revision.Number; proposal.Cluster == "" {
		proposal.Cluster = u.firstCluster(ctx, r, revision.Scope, text, "")
	}
	var preview changes.Preview
	refusal := u.Changes.MayPropose(r.actor, revision, proposal.Cluster)
	if refusal == nil {
		if preview, err = u.Changes.Rehearse(ctx, r.actor, proposal); service.Is(err, service.Forbidden) {
			refusal = err
		}
	}
	if refusal != nil {
		preview, err = u.Changes.Preview(ctx, r.actor, specs.Draft{Name: proposal.Spec, Text: text, Base: revision.Number}, proposal.Cluster)
	}
	view := u.previewView(ctx, proposal.Cluster, preview, err)
	form := views.Proposal{Revision: revision, Reason: proposal.Reason, Options: proposal.Options, Problem: problem, NotAllowed: u.whyNot(ctx, refusal), Promotion: promotion}
	if form.Throttle = r.FormValue("throttle"); proposal.Options.Throttle != nil {
		form.Throttle = replicas.RateText(*proposal.Options.Throttle)
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component {
		if r.Request().Method == http.MethodPost {
			f.URL = previewURL(proposal, promotion.From)
		}
		return views.PreviewPage(f, head, view, form)
	})
}

// previewURL is the address that shows a posted form's plan, for the page's links.
func previewURL(proposal changes.Proposal, from string) *url.URL {
	query := url.Values{"cluster": {proposal.Cluster}, "revision": {strconv.Itoa(proposal.Revision)}, "recreate": proposal.Options.Recreate}
	if from != "" {
		query.Set("from", from)
	}
	if proposal.Options.Release {
		query.Set("release", "on")
	}
	if rate := proposal.Options.Throttle; rate != nil {
		query.Set("throttle", replicas.RateText(*rate))
	}
	return &url.URL{Path: views.SpecURL(proposal.Spec, "/preview"), RawQuery: query.Encode()}
}

func (u *UI) propose(ctx context.Context, r request) error {
	proposal, err := proposalForm(r, r.FormValue("spec"))
	if err != nil {
		return err
	}
	if _, problem := typedThrottle(r); problem != "" {
		return u.showPreview(ctx, r, http.StatusUnprocessableEntity, proposal, problem)
	}
	id, err := u.proposeOrPromote(ctx, r, proposal)
	if service.Is(err, service.Invalid) || service.Is(err, service.Unavailable) {
		status, known := u.Explain(ctx, err)
		return u.showPreview(ctx, r, status, proposal, known.Message)
	}
	if err != nil {
		return err
	}
	return r.seeOther(views.ChangeURL(id))
}
