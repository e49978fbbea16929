package groups

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

// Listing is the groups that someone may see, from the last read of a cluster.
type Listing struct {
	kafka.GroupListing
	kafka.Freshness
	// States counts the groups in each state that fit the rest of the query, and Total all that the person may see.
	States map[string]int
	Total  int
}

// Query narrows and orders a list. A zero field picks all.
type Query struct {
	// Text is part of the name of the group, or of one of its topics.
	Text  string
	State string
	Topic string
	// Sort is name, state, members or lag, with a minus before it for the reverse.
	Sort string
}

// sorts are the orders of a list. Groups that are equal by one stay in the order of their names.
var sorts = map[string]func(a, b kafka.GroupSummary) int{
	"name":    func(a, b kafka.GroupSummary) int { return strings.Compare(a.Name, b.Name) },
	"state":   func(a, b kafka.GroupSummary) int { return strings.Compare(a.State, b.State) },
	"members": func(a, b kafka.GroupSummary) int { return cmp.Compare(a.Members, b.Members) },
	"lag":     func(a, b kafka.GroupSummary) int { return cmp.Compare(lagRank(a), lagRank(b)) },
}

func lagRank(group kafka.GroupSummary) int64 {
	if !group.Type.Commits() || !group.Lag.Known() {
		return -1
	}
	return group.Lag.Records
}

func (q Query) fits(group kafka.GroupSummary, text string) bool {
	has := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	if _, reads := group.On(q.Topic); q.Topic != "" && !reads {
		return false
	}
	return text == "" || has(group.Name) || slices.ContainsFunc(group.Topics, func(t kafka.TopicLag) bool { return has(t.Topic) })
}

// List waits only for a cluster's first read.
func (s *Service) List(ctx context.Context, actor service.Actor, cluster string, q Query) (Listing, error) {
	if err := s.clusters.Require(actor, cluster); err != nil {
		return Listing{}, err
	}
	key, reversed := strings.CutPrefix(cmp.Or(q.Sort, "name"), "-")
	compare := sorts[key]
	if compare == nil {
		return Listing{}, service.BadField("sort", "sort is %s, but must be name, state, members or lag, with a minus before it for the reverse", usertext.Quote(q.Sort))
	}
	snapshot, err := s.listings.Get(ctx, cluster)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{GroupListing: kafka.GroupListing{Gaps: snapshot.Value.Gaps}, Freshness: snapshot.Freshness, States: map[string]int{}}
	text := strings.ToLower(q.Text)
	for _, group := range visible(actor, cluster, snapshot.Value) {
		if listing.Total++; !q.fits(group, text) {
			continue
		}
		if listing.States[group.State]++; q.State == "" || strings.EqualFold(q.State, group.State) {
			listing.Groups = append(listing.Groups, group)
		}
	}
	slices.SortFunc(listing.Groups, func(a, b kafka.GroupSummary) int {
		order := compare(a, b)
		if reversed {
			order = -order
		}
		return cmp.Or(order, strings.Compare(a.Name, b.Name))
	})
	return listing, nil
}

// visible may give the snapshot's own slice.
func visible(actor service.Actor, cluster string, listing *kafka.GroupListing) []kafka.GroupSummary {
	names := actor.Rights.On(grants.Viewer, cluster)
	if names.Cover(grants.All) {
		return listing.Groups
	}
	var groups []kafka.GroupSummary
	for _, group := range listing.Groups {
		if names.Cover(group.Name) {
			groups = append(groups, group.Within(names.Cover))
		}
	}
	return groups
}

// Refresh reads a cluster's groups again.
func (s *Service) Refresh(ctx context.Context, actor service.Actor, cluster string) error {
	if err := s.clusters.Require(actor, cluster); err != nil {
		return err
	}
	_, err := s.listings.Refresh(ctx, cluster)
	return err
}

// Reading lists the groups that read a topic, or have offsets on it, by name. The Topics and the Lag of each are of that topic alone,
// and its Members are those that read it.
func (s *Service) Reading(ctx context.Context, actor service.Actor, cluster, topic string) (Listing, error) {
	listing, err := s.List(ctx, actor, cluster, Query{Topic: topic})
	for i := range listing.Groups {
		group := &listing.Groups[i]
		on, _ := group.On(topic)
		group.Topics, group.Lag, group.Members = []kafka.TopicLag{on}, on.Lag, on.Members
	}
	return listing, err
}

// Known never waits: it is empty until the cluster has been read. The groups are sorted by name, and shared, so they must not be changed.
func (s *Service) Known(actor service.Actor, cluster string) []kafka.GroupSummary {
	if s.clusters.Require(actor, cluster) != nil {
		return nil
	}
	if listing := s.listings.Peek(cluster).Value; listing != nil {
		return visible(actor, cluster, listing)
	}
	return nil
}
