package ui

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/browse"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/timeline"
	"kastellan/kafka/whocan"
	"kastellan/store"
	"kastellan/views"
)

type (
	topicLoader  func(ctx context.Context, actor service.Actor, cluster, name string) (browse.Topic, error)
	topicHandler func(context.Context, request, views.Topic) error
)

// topicTab loads what every tab of a topic shows, and hands it to the tab.
func (u *UI) topicTab(tab string, load topicLoader, show topicHandler) handler {
	return func(ctx context.Context, r request) error {
		cluster, name := r.Param("name"), r.Param("topic")
		topic, err := load(ctx, r.actor, cluster, name)
		if service.Is(err, service.Unavailable) {
			return u.page(ctx, r, http.StatusBadGateway, func(f views.Frame) templ.Component {
				return views.UnreadableTopicPage(f, cluster, name, tab, err.Error())
			})
		}
		if err != nil {
			return err
		}
		view := views.Topic{Cluster: cluster, TopicDetail: topic.TopicDetail, Owners: topic.Owners, Managed: topic.Managed, Stale: topic.Stale}
		for _, owner := range topic.Owners {
			if latest, err := u.Specs.Revision(ctx, r.actor, owner, store.Latest); err == nil && specs.MayEdit(r.actor, latest) == nil {
				view.Editable = append(view.Editable, owner)
			}
		}
		if view.Streams, err = u.streamsOfTopic(ctx, r, topic); err != nil {
			return err
		}
		return show(ctx, r, view)
	}
}

func (u *UI) streamsOfTopic(ctx context.Context, r request, topic browse.Topic) (found []views.TopicStream, _ error) {
	streams, err := u.streamsAt(ctx, r, topic.ClusterID)
	for _, s := range streams {
		if s.SourceID == topic.ClusterID && s.Matcher()(topic.Name) {
			found = append(found, views.TopicStream{StreamSummary: s, Other: s.CopyOf(topic.Name)})
		}
		if source, copies := s.SourceOf(topic.Name); copies && s.DestinationID == topic.ClusterID && u.hasSource(ctx, r, s, source) {
			found = append(found, views.TopicStream{StreamSummary: s, Writes: true, Other: source})
		}
	}
	return found, err
}

// hasSource tells a copy from a topic of the destination's own whose name only fits a stream's pattern.
func (u *UI) hasSource(ctx context.Context, r request, s kafka.StreamSummary, source string) bool {
	if s.Pattern == "" {
		return true
	}
	status, err := u.Streams.Get(ctx, r.actor, s.Name)
	return err == nil && slices.ContainsFunc(status.Partitions, func(p kafka.PartitionStatus) bool { return p.Topic == source })
}

func (u *UI) plainTopicTab(page func(views.Frame, views.Topic) templ.Component) topicHandler {
	return func(ctx context.Context, r request, topic views.Topic) error {
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return page(f, topic) })
	}
}

func (u *UI) topicOverview(ctx context.Context, r request, topic views.Topic) (err error) {
	topic.Subjects = u.Schemas.OfTopic(r.actor, topic.Cluster, topic.Name)
	recent := views.History{Cluster: topic.Cluster, Object: timeline.Object{Kind: plan.KindTopic, Name: topic.Name}}
	if recent.Page, err = u.History.Timeline(ctx, r.actor, history.Query{Cluster: topic.Cluster, Object: recent.Object, Limit: 5}); err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.TopicPage(f, topic, recent) })
}

func (u *UI) topicConsumers(ctx context.Context, r request, topic views.Topic) error {
	listing, err := u.Groups.Reading(ctx, r.actor, topic.Cluster, topic.Name)
	view := views.TopicConsumers{GroupListing: listing.GroupListing, Freshness: listing.Freshness}
	return u.fromSnapshot(ctx, r, err, &view.Freshness, func(f views.Frame) templ.Component { return views.TopicConsumersPage(f, topic, view) })
}

func (u *UI) topicAccess(ctx context.Context, r request, topic views.Topic) (err error) {
	view := views.Resource{Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: topic.Name}}
	if view.Narrowing, err = access.Parse(whocan.ParseNarrowing, r.QueryParams()); err == nil {
		view.Company, err = u.Access.Resource(ctx, r.actor, topic.Cluster, view.Resource, view.Narrowing, r.pageNumber("page"))
	}
	return u.showAccess(ctx, r, err, func(f views.Frame, read views.AccessRead) templ.Component {
		view.AccessRead = read
		return views.TopicAccessPage(f, topic, view)
	})
}

// findTopic is the line on which a spec's text declares a topic for a cluster, or 0, and a sentence that says so.
func (u *UI) findTopic(ctx context.Context, text, cluster, name string) (line int, advice string) {
	parsed, _, err := u.Specs.Parse(ctx, text)
	if err != nil {
		return 0, ""
	}
	for _, topic := range parsed.Topics {
		if topic.Name == name && topic.Clusters.Has(cluster) {
			return topic.Line, fmt.Sprintf("Topic %s is on line %d.", name, topic.Line)
		}
	}
	return 0, "The latest revision doesn't declare topic " + name + " for this cluster."
}
