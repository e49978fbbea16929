package ui

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka/authz"
	"kastellan/kafka/whocan"
	"kastellan/views"
)

func (u *UI) registerAccess(r router) {
	r.get("/clusters/:name/access", func(ctx context.Context, r request) error {
		return u.asking(r.Param("name"), r.QueryParams()).show(ctx, r)
	})
	r.post("/clusters/:name/access", u.proposeAccess)
	r.get("/clusters/:name/hints", u.hints)
	r.get("/clusters/:name/acls", u.rereading(u.aclList))
	r.get("/clusters/:name/principals", u.rereading(u.principalList))
	r.get("/clusters/:name/principal", u.rereading(u.principalPage))
	r.get("/clusters/:name/resource", u.rereading(u.resourcePage))
	r.get("/clusters/:name/hygiene", u.rereading(u.hygienePage))
}

// rereading serves the link "Read again", and leaves it out of the address that the browser keeps.
func (u *UI) rereading(page handler) handler {
	return func(ctx context.Context, r request) error {
		query := r.Request().URL.Query()
		if !query.Has("fresh") {
			return page(ctx, r)
		}
		// The page says what went wrong.
		_ = u.Access.Refresh(ctx, r.actor, r.Param("name"))
		query.Del("fresh")
		return r.seeOther((&url.URL{Path: r.Request().URL.Path, RawQuery: query.Encode()}).String())
	}
}

// showAccess renders an access page, which says itself what went wrong, if the person may know of the cluster.
func (u *UI) showAccess(ctx context.Context, r request, err error, page func(views.Frame, views.AccessRead) templ.Component) error {
	read, status := views.AccessRead{Cluster: r.Param("name")}, http.StatusOK
	if err := u.Clusters.Require(r.actor, read.Cluster); err != nil {
		return err
	}
	switch {
	case err == nil:
	case access.IsDenied(err):
		read.Fault = views.ACLsForbidden
	case service.Is(err, service.Unavailable):
		read.Fault = views.ClusterUnreadable
	case service.Is(err, service.Invalid), service.Is(err, service.Forbidden):
		read.Fault = views.BadRequest
	default:
		return err
	}
	if err != nil {
		var known *service.Error
		status, known = u.Explain(ctx, err)
		read.Field, read.Problem = known.Field, known.Message
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return page(f, read) })
}

// isAsked tells a question from a link that only fills in some of the form.
func isAsked(values url.Values) bool {
	return values.Has(whocan.FieldPrincipal) && slices.ContainsFunc([]string{whocan.FieldJob, whocan.FieldOperation, whocan.FieldType}, values.Has)
}

func (u *UI) asking(cluster string, values url.Values) place {
	return place{views.AccessURL(cluster, "access"), func(ctx context.Context, r request) error {
		view := views.Asking{Values: values}
		var err error
		if isAsked(values) {
			view.Reply, err = u.ask(ctx, r, cluster, values)
		}
		if view.Reply != nil && !view.Reply.Allowed {
			view.Offer, err = u.Access.Offer(ctx, r.actor, cluster, view.Reply.Inquiry)
		}
		if !service.Is(err, service.Unavailable) {
			var hintsErr error
			if view.Hints, hintsErr = u.Access.Hints(ctx, r.actor, cluster, ""); hintsErr != nil {
				err = hintsErr
			}
		}
		return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component {
			view.AccessRead = read
			return views.AskPage(f, view)
		})
	}}
}

func (u *UI) ask(ctx context.Context, r request, cluster string, values url.Values) (*whocan.Reply, error) {
	inquiry, err := access.Parse(whocan.ParseInquiry, values)
	if err != nil {
		return nil, err
	}
	reply, err := u.Access.Ask(ctx, r.actor, cluster, inquiry)
	if err != nil {
		return nil, err
	}
	return &reply, nil
}

func (u *UI) hints(ctx context.Context, r request) error {
	hints, err := u.Access.Hints(ctx, r.actor, r.Param("name"), r.QueryParam("q"))
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, views.HintLists(r.Param("name"), hints))
}

func (u *UI) aclList(ctx context.Context, r request) error {
	var found whocan.Found
	filter, err := access.Parse(whocan.ParseFilter, r.QueryParams())
	if err == nil {
		found, err = u.Access.Search(ctx, r.actor, r.Param("name"), filter, r.pageNumber("page"))
	}
	return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component { return views.ACLsPage(f, read, found) })
}

func (u *UI) principalList(ctx context.Context, r request) error {
	roster, err := u.Access.Principals(ctx, r.actor, r.Param("name"), r.QueryParam("q"), r.pageNumber("page"))
	return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component {
		return views.PrincipalsPage(f, read, roster)
	})
}

func (u *UI) principalPage(ctx context.Context, r request) error {
	view := views.Principal{Name: r.QueryParam("name")}
	var err error
	if view.Narrowing, err = access.Parse(whocan.ParseNarrowing, r.QueryParams()); err == nil {
		view.Portrait, err = u.Access.Principal(ctx, r.actor, r.Param("name"), view.Name, view.Narrowing, r.pageNumber("patterns"), r.pageNumber("page"))
	}
	return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component {
		if view.AccessRead = read; read.Fault != views.BadRequest && read.Fault != views.ClusterUnreadable {
			view.Holdings, view.Quotas = u.credentialCard(ctx, r, view.Name), u.quotaCard(ctx, r)
		}
		return views.PrincipalPage(f, view)
	})
}

func (u *UI) resourcePage(ctx context.Context, r request) error {
	var view views.Resource
	var err error
	if view.Resource, err = access.Parse(whocan.ParseResource, r.QueryParams()); err == nil {
		view.Narrowing, err = access.Parse(whocan.ParseNarrowing, r.QueryParams())
	}
	if err == nil {
		view.Company, err = u.Access.Resource(ctx, r.actor, r.Param("name"), view.Resource, view.Narrowing, r.pageNumber("page"))
	}
	return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component {
		view.AccessRead = read
		return views.ResourcePage(f, view)
	})
}

func (u *UI) hygienePage(ctx context.Context, r request) error {
	checkup, err := u.Access.Hygiene(ctx, r.actor, r.Param("name"), r.QueryParam("q"), func(kind authz.FlawKind) int { return r.pageNumber(string(kind)) })
	return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component { return views.HygienePage(f, read, checkup) })
}
