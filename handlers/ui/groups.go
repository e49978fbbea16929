package ui

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

func (u *UI) registerGroups(r router) {
	r.get("/clusters/:name/groups", u.groupList)
	r.post("/clusters/:name/groups/refresh", refreshing(u.Groups.Refresh))
	r.get("/clusters/:name/groups/group", u.groupPage)
	r.get("/clusters/:name/groups/group/reset", u.groupChangePage(resetRequest))
	r.post("/clusters/:name/groups/group/reset", u.proposeGroupChange(resetRequest))
	r.get("/clusters/:name/groups/group/delete", u.groupChangePage(groupDeletionRequest))
	r.post("/clusters/:name/groups/group/delete", u.proposeGroupChange(groupDeletionRequest))
}

func (u *UI) groupList(ctx context.Context, r request) error {
	name := r.Param("name")
	listing, err := u.Groups.List(ctx, r.actor, name, groups.Query{Text: r.text("q"), State: r.text("state"), Sort: r.text("sort")})
	if err != nil && !service.Is(err, service.Unavailable) {
		return err
	}
	view := views.Groups{Cluster: name, GroupListing: listing.GroupListing, Age: listing.Freshness, States: listing.States, Total: listing.Total, Problem: u.whyNot(ctx, err)}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.GroupsPage(f, view) })
}

func (u *UI) groupPage(ctx context.Context, r request) error {
	name, group := r.Param("name"), r.QueryParam("name")
	if err := u.Clusters.Require(r.actor, name); err != nil {
		return err
	} else if group == "" {
		return r.seeOther(views.GroupsURL(name))
	}
	view, status := views.Group{Cluster: name}, http.StatusOK
	var err error
	switch view.GroupDetail, err = u.Groups.Get(ctx, r.actor, name, group); {
	case service.Is(err, service.NotFound):
		view.Absent, status = true, http.StatusNotFound
	case service.Is(err, service.Unavailable):
		view.Problem = err.Error()
	case err != nil:
		return err
	}
	ties, err := u.Groups.Ties(ctx, r.actor, name, group)
	if err != nil && !service.Is(err, service.NotFound) {
		return err
	}
	view.Name, view.Changes, view.MayPropose = group, ties.Changes, ties.MayPropose
	view.Checkpoints, view.CarriedAway, view.CarriedHere = ties.Checkpoints, ties.CarriedAway, ties.CarriedHere
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.GroupPage(f, view) })
}

// groupRequest reads what is asked of a group from the address, which a preview and its proposal share.
type groupRequest func(cluster string, asked url.Values) (plan.Request, error)

func groupDeletionRequest(cluster string, asked url.Values) (plan.Request, error) {
	return groups.DeletionRequest(cluster, asked.Get("name")), nil
}

// resetRequest leaves out the fields of the targets that weren't chosen, since the form sends them all.
func resetRequest(cluster string, asked url.Values) (plan.Request, error) {
	text := func(field string) string { return strings.TrimSpace(asked.Get(field)) }
	number := func(field string) (int64, error) {
		// Pages write offsets with commas, and people copy them from there.
		n, err := strconv.ParseInt(strings.ReplaceAll(text(field), ",", ""), 10, 64)
		if err != nil {
			return 0, service.BadField(field, "the %s is %s, but must be a whole number", field, usertext.Quote(text(field)))
		}
		return n, nil
	}
	reset := groups.Reset{To: plan.OffsetTo(text("to")), Topic: text("topic"), Partitions: text("partitions")}
	var unread error
	switch reset.To {
	case plan.ToTime:
		reset.Time, reset.Zone = text("time"), text("zone")
	case plan.ToOffset:
		reset.Offset = new(int64)
		*reset.Offset, unread = number("offset")
	case plan.ToBefore:
		reset.Change, unread = number("change")
	default:
	}
	request, err := groups.ResetRequest(cluster, asked.Get("name"), reset)
	return request, cmp.Or(unread, err)
}

func (u *UI) groupChangePage(read groupRequest) handler {
	return func(ctx context.Context, r request) error {
		view := views.GroupChange{Cluster: r.Param("name"), Name: r.QueryParam("name"), Asked: r.Request().URL.Query()}
		if err := u.Groups.MayPropose(r.actor, view.Cluster); err != nil {
			return err
		}
		request, err := read(view.Cluster, view.Asked)
		if view.Deletes = request.Form == plan.GroupDeletionForm; !view.Deletes && !view.Asked.Has("to") {
			err = nil
		} else if err == nil {
			view.Plan, err = u.Groups.Preview(ctx, r.actor, request)
		}
		status := http.StatusOK
		if service.Is(err, service.Internal) {
			return err
		} else if err != nil {
			var known *service.Error
			status, known = u.Explain(ctx, err)
			view.Problem, view.Field = known.Message, known.Field
		}
		if !view.Asked.Has("zone") {
			view.Asked.Set("zone", "UTC")
		}
		view.Topics = u.topicsOfGroup(r, view.Cluster, view.Name)
		r.shownAt = &url.URL{Path: r.Request().URL.Path, RawQuery: r.Request().URL.RawQuery}
		return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.GroupChangePage(f, view) })
	}
}

// topicsOfGroup are only suggestions, so the last listing will do.
func (u *UI) topicsOfGroup(r request, cluster, name string) (topics []string) {
	known := u.Groups.Known(r.actor, cluster)
	if i := slices.IndexFunc(known, func(g kafka.GroupSummary) bool { return g.Name == name }); i >= 0 {
		for _, topic := range known[i].Topics {
			topics = append(topics, topic.Topic)
		}
	}
	return topics
}

func (u *UI) proposeGroupChange(read groupRequest) handler {
	return func(ctx context.Context, r request) error {
		var id int64
		request, err := read(r.Param("name"), r.QueryParams())
		if err == nil {
			id, err = u.Groups.Propose(ctx, r.actor, request, r.FormValue("reason"))
		}
		return u.submitted(ctx, r, err, place{r.Request().URL.Path, u.groupChangePage(read)}, views.ChangeURL(id))
	}
}

// changeOffsets is for a change's page.
func (u *UI) changeOffsets(ctx context.Context, r request, change changes.Detail) (views.ChangeOffsets, error) {
	if !change.Request.AboutGroup() {
		return views.ChangeOffsets{}, nil
	}
	offsets, err := u.Groups.OffsetsOf(ctx, r.actor, change)
	return views.ChangeOffsets{OffsetMoves: offsets.OffsetMoves, Basis: offsets.Basis, Findings: offsets.Findings, Moved: offsets.Moved, Unread: offsets.Unread}, err
}
