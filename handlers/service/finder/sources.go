package finder

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

// mostChanges is where counting stops, since each change that fits is read and checked against the grants.
const mostChanges = 100

func (s *Service) searchCluster(actor service.Actor, cluster string, h *hits) []kafka.Searched {
	topics, topicsAge := s.sources.Browse.Known(actor, cluster)
	for _, topic := range topics {
		h.offer(kafka.FoundTopic, topic, cluster, "")
	}
	// The age comes first, so that the list is at least as new as it says.
	groupsAge, gaps := s.sources.Groups.KnownSince(actor, cluster)
	for _, group := range s.sources.Groups.Known(actor, cluster) {
		h.offer(kafka.FoundGroup, group.Name, cluster, group.State)
	}
	searched := []kafka.Searched{
		{Cluster: cluster, Kind: kafka.FoundTopic, Freshness: topicsAge},
		{Cluster: cluster, Kind: kafka.FoundGroup, Freshness: groupsAge, Gaps: gaps},
		s.searchPrincipals(actor, cluster, h),
	}
	if !s.sources.Clusters.HasRegistry(cluster) {
		return searched
	}
	subjects, subjectsAge := s.sources.Schemas.Known(actor, cluster)
	for _, subject := range subjects {
		h.offer(kafka.FoundSubject, subject.Name, cluster, "")
	}
	return append(searched, kafka.Searched{Cluster: cluster, Kind: kafka.FoundSubject, Freshness: subjectsAge})
}

func (s *Service) searchStore(ctx context.Context, actor service.Actor, h *hits) error {
	streams, streamsErr := s.sources.Streams.List(ctx, actor)
	for _, stream := range streams {
		h.offer(kafka.FoundStream, stream.Name, stream.Destination, string(stream.State))
	}
	specs, specsErr := s.sources.Specs.List(ctx, actor)
	for _, spec := range specs {
		state := ""
		if spec.Archived {
			state = "archived"
		}
		h.offer(kafka.FoundSpec, spec.Spec, "", state)
	}
	return errors.Join(streamsErr, specsErr, s.searchChanges(ctx, actor, h))
}

// searchChanges finds one by its number, and others as their own list does: by reason, spec, form or author.
func (s *Service) searchChanges(ctx context.Context, actor service.Actor, h *hits) error {
	add := func(change store.Change, r rank) {
		h.add(kafka.FoundChange, hit{name: change.Reason, cluster: change.Cluster, state: string(change.State), id: change.ID, rank: r})
	}
	number, _ := strconv.ParseInt(strings.TrimPrefix(h.text, "#"), 10, 64)
	if number > 0 {
		numbered, err := s.sources.Changes.List(ctx, actor, store.ChangeFilter{ID: number, Limit: 1})
		if err != nil {
			return err
		}
		for _, change := range numbered {
			add(change, same)
		}
	}
	listed, err := s.sources.Changes.List(ctx, actor, store.ChangeFilter{Text: h.text, Limit: mostChanges + 1})
	h.moreChanges = len(listed) > mostChanges
	for _, change := range listed[:min(len(listed), mostChanges)] {
		if change.ID != number {
			add(change, inside)
		}
	}
	return err
}
