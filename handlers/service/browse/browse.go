// Package browse shows what a cluster holds: its brokers and its topics.
package browse

import (
	"context"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
)

// surveyEvery is the pause between two reads of a cluster that is quick to read.
const surveyEvery = 30 * time.Second

// Service is safe for concurrent use.
type Service struct {
	clusters *clusters.Service
	surveys  *clusters.Snapshots[kafka.State]
}

// New contacts no cluster.
func New(known *clusters.Service) *Service {
	return &Service{clusters: known, surveys: clusters.NewSnapshots(known, surveyEvery, func(ctx context.Context, c *cluster.Client) (*kafka.State, error) {
		return c.Read(ctx, kafka.Scope{})
	})}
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

// Known lists the snapshot's topics that the actor's grants cover, sorted. It never waits: ReadAt is zero if there is no snapshot.
func (s *Service) Known(actor service.Actor, name string) ([]string, kafka.Freshness) {
	if s.clusters.Require(actor, name) != nil {
		return nil, kafka.Freshness{}
	}
	snapshot := s.surveys.Peek(name)
	if snapshot.Value == nil {
		return nil, snapshot.Freshness
	}
	return actor.Rights.On(grants.Viewer, name).Sorted(slices.Collect(maps.Keys(snapshot.Value.Topics))), snapshot.Freshness
}
