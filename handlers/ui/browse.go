package ui

import (
	"context"
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/browse"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

func (u *UI) registerBrowse(r router) {
	r.post("/clusters/:name/refresh", refreshing(u.Browse.Refresh))
	r.get("/clusters/:name/brokers", u.brokerList)
	r.get("/clusters/:name/brokers/:id", u.brokerPage)
	r.get("/clusters/:name/topics", u.topicList)
	r.get("/clusters/:name/topics/:topic", u.topicTab("", u.Browse.Topic, u.topicOverview))
	r.get("/clusters/:name/topics/:topic/configs", u.topicTab("/configs", u.Browse.Topic, u.plainTopicTab(views.TopicConfigsPage)))
	r.get("/clusters/:name/topics/:topic/consumers", u.topicTab("/consumers", u.Browse.Find, u.topicConsumers))
	r.get("/clusters/:name/topics/:topic/access", u.rereading(u.topicTab("/access", u.Browse.Find, u.topicAccess)))
	r.get("/clusters/:name/topics/:topic/streams", u.topicTab("/streams", u.Browse.Find, u.plainTopicTab(views.TopicStreamsPage)))
}

// fromSnapshot renders a page that says itself that its cluster can't be read, by the Problem of age.
func (u *UI) fromSnapshot(ctx context.Context, r request, err error, age *kafka.Freshness, page pageFunc) error {
	status := http.StatusOK
	if service.Is(err, service.Unavailable) {
		status, age.Problem = http.StatusBadGateway, err.Error()
	} else if err != nil {
		return err
	}
	return u.page(ctx, r, status, page)
}

func (u *UI) brokerList(ctx context.Context, r request) (err error) {
	view := views.Brokers{Cluster: r.Param("name")}
	view.Summary, view.Freshness, err = u.Browse.Summary(ctx, r.actor, view.Cluster)
	return u.fromSnapshot(ctx, r, err, &view.Freshness, func(f views.Frame) templ.Component { return views.BrokersPage(f, view) })
}

func (u *UI) brokerPage(ctx context.Context, r request) error {
	id, err := strconv.Atoi(r.Param("id"))
	if err != nil {
		return service.Errorf(service.NotFound, "there is no broker %s", usertext.Quote(r.Param("id")))
	}
	broker, err := u.Browse.Broker(ctx, r.actor, r.Param("name"), id)
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.BrokerPage(f, r.Param("name"), broker) })
}

func (u *UI) topicList(ctx context.Context, r request) error {
	list, err := u.Browse.Topics(ctx, r.actor, r.Param("name"), browse.Query{
		Text: r.text("q"), Health: kafka.Condition(r.text("health")), Sort: r.text("sort"), WithSystem: r.text("internal") != "",
		Page: r.pageNumber("page"), Size: listSize,
	})
	return u.fromSnapshot(ctx, r, err, &list.Freshness, func(f views.Frame) templ.Component { return views.TopicsPage(f, r.Param("name"), list) })
}

// survey adds the snapshot to a cluster's page, which says itself why there is none.
func (u *UI) survey(ctx context.Context, r request, view *views.Cluster) (err error) {
	view.Survey.Cluster = view.Name
	if view.Contents == nil {
		// It has just failed to answer, and isn't waited for a second time.
		if _, age := u.Browse.Known(r.actor, view.Name); age.ReadAt.IsZero() {
			return nil
		}
	}
	if view.Survey.Summary, view.Survey.Freshness, err = u.Browse.Summary(ctx, r.actor, view.Name); err == nil {
		view.Largest, err = u.Browse.Topics(ctx, r.actor, view.Name, browse.Query{Sort: "-size", Size: 10})
	}
	if service.Is(err, service.Unavailable) {
		view.Survey.Problem, err = err.Error(), nil
	}
	if view.Contents == nil && view.Survey.Problem == "" {
		view.Survey.Problem = view.Problem
	}
	return err
}
