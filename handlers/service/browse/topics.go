package browse

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Query narrows and orders a list of topics. A zero field picks all.
type Query struct {
	// Text is part of the name, in any letter case, or the whole id.
	Text string
	// Health keeps the topics that are in this condition, or a worse one.
	Health kafka.Condition
	// Sort is name, partitions, replicas, size or health, with a minus before it for the reverse.
	Sort string
	// WithSystem adds Kafka's own topics and the console's. A search by health always has them.
	WithSystem bool
	// Page counts from 1. One beyond the ends is the nearest.
	Page, Size int
}

// sorts are the orders of a list. Topics that are equal by one come in the order of their names.
var sorts = map[string]func(a, b *kafka.PlacedTopic) int{
	"name":       func(a, b *kafka.PlacedTopic) int { return strings.Compare(a.Name, b.Name) },
	"partitions": func(a, b *kafka.PlacedTopic) int { return cmp.Compare(a.Partitions, b.Partitions) },
	"replicas":   func(a, b *kafka.PlacedTopic) int { return cmp.Compare(a.ReplicationFactor, b.ReplicationFactor) },
	"size":       func(a, b *kafka.PlacedTopic) int { return cmp.Compare(a.Bytes.Value, b.Bytes.Value) },
	"health": func(a, b *kafka.PlacedTopic) int {
		x, y := a.Health, b.Health
		return cmp.Or(cmp.Compare(x.Offline, y.Offline), cmp.Compare(x.UnderMinimum, y.UnderMinimum), cmp.Compare(x.UnderReplicated, y.UnderReplicated))
	},
}

func (q Query) check() error {
	switch {
	case sorts[strings.TrimPrefix(cmp.Or(q.Sort, "name"), "-")] == nil:
		return service.BadField("sort", "sort is %s, but must be name, partitions, replicas, size or health, with a minus before it for the reverse", usertext.Quote(q.Sort))
	case q.Health != "" && severity(q.Health) < 1:
		return service.BadField("health", "health is %s, but must be one of %s", usertext.Quote(string(q.Health)), usertext.Join(conditions[1:]))
	}
	return nil
}

func inEachOrder(read *kafka.Survey) map[string]func() []*kafka.PlacedTopic {
	sorted := map[string]func() []*kafka.PlacedTopic{}
	for key := range sorts {
		for sign, reversed := range map[string]bool{"": false, "-": true} {
			sorted[sign+key] = sync.OnceValue(func() []*kafka.PlacedTopic {
				topics := make([]*kafka.PlacedTopic, len(read.Topics))
				for i := range topics {
					topics[i] = &read.Topics[i]
				}
				slices.SortFunc(topics, orderBy(key, reversed))
				return topics
			})
		}
	}
	return sorted
}

// orderBy puts an unknown size last, either way.
func orderBy(key string, reversed bool) func(a, b *kafka.PlacedTopic) int {
	compare := sorts[key]
	return func(a, b *kafka.PlacedTopic) int {
		order := compare(a, b)
		switch {
		case key == "size" && a.Bytes.Known != b.Bytes.Known:
			if order = 1; a.Bytes.Known {
				order = -1
			}
		case reversed:
			order = -order
		}
		if order != 0 {
			return order
		}
		return strings.Compare(a.Name, b.Name)
	}
}

// keep reuses the slice. system is how many were left out only for being Kafka's or the console's.
func (q Query) keep(topics []*kafka.PlacedTopic) (kept []*kafka.PlacedTopic, system int) {
	text, least := strings.ToLower(q.Text), severity(q.Health)
	kept = slices.DeleteFunc(topics, func(topic *kafka.PlacedTopic) bool {
		if text != "" && !strings.Contains(strings.ToLower(topic.Name), text) && topic.ID != q.Text {
			return true
		}
		if least > 0 {
			worst, _ := topic.Health.Worst()
			return severity(worst) < least
		}
		if topic.IsSystem() && !q.WithSystem {
			system++
			return true
		}
		return false
	})
	return kept, system
}

// Topics is a page of the snapshot's topics.
func (s *Service) Topics(ctx context.Context, actor service.Actor, name string, q Query) (kafka.TopicPage, error) {
	if err := cmp.Or(s.clusters.Require(actor, name), q.check()); err != nil {
		return kafka.TopicPage{}, err
	}
	snapshot, err := s.snapshot(ctx, actor, name)
	page := kafka.TopicPage{Freshness: snapshot.Freshness, Partial: !covered(actor, name).Cover(grants.All)}
	if err != nil {
		return page, err
	}
	topics, names := slices.Clone(snapshot.Value.sorted[cmp.Or(q.Sort, "name")]()), covered(actor, name)
	if page.Partial {
		topics = slices.DeleteFunc(topics, func(topic *kafka.PlacedTopic) bool { return !names.Cover(topic.Name) })
	}
	page.Seen = len(topics)
	topics, page.System = q.keep(topics)
	size := max(q.Size, 1)
	page.Found, page.Pages = len(topics), (len(topics)+size-1)/size
	page.Number = max(1, min(q.Page, page.Pages))
	page.Topics, err = s.withOwners(ctx, actor, snapshot.ClusterID, topics[(page.Number-1)*size:min(page.Number*size, len(topics))])
	return page, err
}

// Listing is some topics in the order of their names. Next is the cursor for those after them, or empty.
type Listing struct {
	Topics []kafka.OwnedTopic
	Next   string
	ReadAt time.Time
}

// Current lists topics for a script, which may just have made one, so it gives nothing stale. Sizes are the snapshot's, where it has them.
func (s *Service) Current(ctx context.Context, actor service.Actor, name, text, cursor string, limit int) (Listing, error) {
	// So many are slow to list, and calls within maxAge share one read.
	const manyTopics, maxAge = 1000, time.Second
	if err := s.clusters.Require(actor, name); err != nil {
		return Listing{}, err
	}
	since, sized := time.Now(), s.surveys.Peek(name).Value
	if sized != nil && len(sized.Topics) > manyTopics {
		since = since.Add(-maxAge)
	}
	snapshot, err := s.listings.Within(ctx, name, time.Since(since))
	if err := cmp.Or(err, snapshot.Err); err != nil {
		return Listing{}, err
	}
	if snapshot.ReadAt.Before(since) {
		return Listing{}, service.Errorf(service.Unavailable, "cluster %s didn't list its topics in time", name)
	}
	topics, _ := Query{Text: text, WithSystem: true}.keep(visible(actor, name, snapshot.Value))
	topics = slices.DeleteFunc(topics, func(topic *kafka.PlacedTopic) bool { return topic.Name <= cursor })
	listing := Listing{ReadAt: snapshot.ReadAt}
	if len(topics) > limit {
		topics, listing.Next = topics[:limit], topics[limit-1].Name
	}
	listing.Topics, err = s.withOwners(ctx, actor, snapshot.ClusterID, topics)
	for i := 0; sized != nil && i < len(listing.Topics); i++ {
		if earlier := sized.Topic(listing.Topics[i].Name); earlier != nil && earlier.ID == listing.Topics[i].ID {
			listing.Topics[i].Bytes = earlier.Bytes
		}
	}
	return listing, err
}

func (s *Service) withOwners(ctx context.Context, actor service.Actor, clusterID string, topics []*kafka.PlacedTopic) ([]kafka.OwnedTopic, error) {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Name
	}
	owners, err := s.db.OwnersOf(ctx, clusterID, plan.KindTopic, names)
	if err != nil {
		return nil, err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	listed := make([]kafka.OwnedTopic, len(topics))
	for i, topic := range topics {
		listed[i] = kafka.OwnedTopic{PlacedTopic: *topic, Managed: len(owners[topic.Name]) > 0, Owners: known.Among(owners[topic.Name])}
	}
	return listed, err
}
