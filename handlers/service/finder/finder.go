// Package finder answers the search box. It reads snapshots and the store, and never waits for a cluster.
package finder

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"kastellan/handlers/service"
	"kastellan/handlers/service/browse"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/schemas"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// LongestText is in characters. It has room for any topic's name.
const LongestText = 500

// Sources are the services whose lists are searched. Each cuts its own down to the actor's grants.
type Sources struct {
	Clusters *clusters.Service
	Browse   *browse.Service
	Groups   *groups.Service
	Schemas  *schemas.Service
	Streams  *streams.Service
	Specs    *specs.Service
	Changes  *changes.Service
}

// Service is safe for concurrent use.
type Service struct {
	sources Sources
	rosters *clusters.Snapshots[roster]
}

// New contacts no cluster.
func New(sources Sources) *Service {
	return &Service{sources: sources, rosters: clusters.NewSnapshots(sources.Clusters, rosterEvery, readRoster)}
}

// Run keeps the lists of principals current, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.rosters.Run(ctx)
}

// Query is a search. Every kind is counted, whichever is asked for.
type Query struct {
	Text string
	// Kind is the only one to get items, unless it is empty.
	Kind kafka.FoundKind
	// Offset and Limit pick the items of each kind.
	Offset, Limit int
}

// Find searches all that the actor's grants cover. Without a text it finds nothing, but tells what it would search.
func (s *Service) Find(ctx context.Context, actor service.Actor, q Query) (kafka.Finds, error) {
	finds := kafka.Finds{Text: strings.TrimSpace(q.Text)}
	switch {
	case utf8.RuneCountInString(finds.Text) > LongestText:
		return kafka.Finds{}, service.BadField("q", "the text to search for has more than %d characters", LongestText)
	case q.Kind != "" && !slices.Contains(kafka.FoundKinds(), q.Kind):
		return kafka.Finds{}, service.BadField("kind", "kind is %s, but must be one of %s", usertext.Quote(string(q.Kind)), usertext.Join(kafka.FoundKinds()))
	}
	h := newHits(finds.Text)
	for _, cluster := range s.sources.Clusters.NamesFor(actor) {
		finds.Searched = append(finds.Searched, s.searchCluster(actor, cluster, h)...)
	}
	if finds.Text == "" {
		return finds, nil
	}
	if err := s.searchStore(ctx, actor, h); err != nil {
		return kafka.Finds{}, err
	}
	var others []kafka.FoundList
	for _, kind := range kafka.FoundKinds() {
		all := h.sorted(kind)
		list := kafka.FoundList{Kind: kind, Total: len(all), More: kind == kafka.FoundChange && h.moreChanges}
		if cmp.Or(q.Kind, kind) == kind {
			rest := all[min(max(q.Offset, 0), len(all)):]
			for _, hit := range rest[:min(q.Limit, len(rest))] {
				list.Items = append(list.Items, hit.found(kind))
			}
		}
		switch {
		case len(all) == 0:
		case all[0].rank.exact():
			finds.Lists = append(finds.Lists, list)
		default:
			others = append(others, list)
		}
	}
	finds.Lists = append(finds.Lists, others...)
	return finds, nil
}
