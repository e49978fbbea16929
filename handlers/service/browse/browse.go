// Package browse shows what a cluster holds: its brokers and its topics. Lists come from a snapshot,
// and the page of one topic or broker from the cluster itself.
package browse

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/store"
)

const (
	// surveyEvery is the pause between two reads of a cluster that is quick to read.
	surveyEvery = 30 * time.Second
	// livePatience is how long a page waits for what it asks the cluster itself.
	livePatience = 8 * time.Second
)

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	surveys  *clusters.Snapshots[survey]
	// listings are for scripts, and are read only when one asks.
	listings *clusters.Snapshots[kafka.Survey]
}

// survey comes with its figures for those who may see all of it.
type survey struct {
	*kafka.Survey
	whole kafka.Summary
	// sorted has the topics in each order that a list can have. Each is sorted when it is first asked for.
	sorted map[string]func() []*kafka.PlacedTopic
}

// New contacts no cluster.
func New(db *store.Store, known *clusters.Service) *Service {
	return &Service{
		db: db, clusters: known,
		surveys: clusters.NewSnapshots(known, surveyEvery, func(ctx context.Context, c *cluster.Client) (*survey, error) {
			read, err := c.Survey(ctx)
			if err != nil {
				return nil, err
			}
			return &survey{read, read.Summarize(nil), inEachOrder(read)}, nil
		}),
		listings: clusters.NewSnapshots(known, surveyEvery, func(ctx context.Context, c *cluster.Client) (*kafka.Survey, error) { return c.Listing(ctx) }),
	}
}

// Run keeps the snapshots current, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.surveys.Run(ctx)
}

// Refresh reads a cluster again.
func (s *Service) Refresh(ctx context.Context, actor service.Actor, name string) error {
	if err := s.clusters.Require(actor, name); err != nil {
		return err
	}
	_, err := s.surveys.Refresh(ctx, name)
	return err
}

// snapshot waits only for a cluster's first read.
func (s *Service) snapshot(ctx context.Context, actor service.Actor, name string) (clusters.Snapshot[survey], error) {
	if err := s.clusters.Require(actor, name); err != nil {
		return clusters.Snapshot[survey]{}, err
	}
	return s.surveys.Get(ctx, name)
}

// Known lists the snapshot's topics that the actor's grants cover, sorted. It never waits: ReadAt is zero if there is no snapshot.
func (s *Service) Known(actor service.Actor, name string) ([]string, kafka.Freshness) {
	if s.clusters.Require(actor, name) != nil {
		return nil, kafka.Freshness{}
	}
	snapshot := s.surveys.Peek(name)
	if snapshot.Value == nil {
		return nil, snapshot.Freshness
	}
	topics := visible(actor, name, snapshot.Value.Survey)
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Name
	}
	return names, snapshot.Freshness
}

func covered(actor service.Actor, name string) grants.Names {
	return actor.Rights.On(grants.Viewer, name)
}

// visible gives the topics that the actor's grants cover, by name. They are the snapshot's own, and must not be changed.
func visible(actor service.Actor, name string, read *kafka.Survey) []*kafka.PlacedTopic {
	names, topics := covered(actor, name), make([]*kafka.PlacedTopic, 0, len(read.Topics))
	for i := range read.Topics {
		if names.Cover(read.Topics[i].Name) {
			topics = append(topics, &read.Topics[i])
		}
	}
	return topics
}
