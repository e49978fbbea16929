// Package schemas shows what a cluster's Schema Registry holds. It never contacts Kafka.
package schemas

import (
	"context"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/store"
)

// listEvery is the pause between two reads of a registry that is quick to read.
const listEvery = time.Minute

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	listings *clusters.Snapshots[listing]
}

type listing struct {
	subjects []kafka.ListedSubject
	level    kafka.CompatibilityLevel
}

// New contacts no registry.
func New(db *store.Store, known *clusters.Service) *Service {
	return &Service{db: db, clusters: known, listings: clusters.NewRegistrySnapshots(known, listEvery, readListing)}
}

func readListing(ctx context.Context, client *registry.Client) (*listing, error) {
	subjects, err := client.Overview(ctx)
	if err != nil {
		return nil, err
	}
	// Many logins may read subjects, but not the registry's own settings.
	level, _ := client.DefaultCompatibility(ctx)
	return &listing{subjects, level}, nil
}

// Run keeps the snapshots current, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.listings.Run(ctx)
}

// Refresh reads a cluster's registry again, even one that has just failed.
func (s *Service) Refresh(ctx context.Context, actor service.Actor, cluster string) error {
	if err := s.clusters.Require(actor, cluster); err != nil || !s.clusters.HasRegistry(cluster) {
		return err
	}
	if err := s.clusters.UseRegistry(cluster, func(client *registry.Client) error {
		client.Retry()
		return nil
	}); err != nil {
		return err
	}
	_, err := s.listings.Refresh(ctx, cluster)
	return err
}

// List gives the subjects that the actor's grants cover, from the snapshot. A cluster without a registry gives NotFound.
func (s *Service) List(ctx context.Context, actor service.Actor, cluster string) (kafka.Subjects, error) {
	if err := s.clusters.Require(actor, cluster); err != nil {
		return kafka.Subjects{}, err
	}
	snapshot, err := s.listings.Get(ctx, cluster)
	covered := actor.Rights.On(grants.Viewer, cluster)
	list := kafka.Subjects{Freshness: snapshot.Freshness, Partial: !covered.Cover(grants.All)}
	if err != nil {
		return list, err
	}
	list.All, list.Default = snapshot.Value.within(covered), snapshot.Value.level
	owners, known, err := s.owners(ctx, actor, cluster)
	list.Owners = map[string][]string{}
	for subject, specs := range owners {
		if covered.Cover(subject) {
			list.Owners[subject] = known.Among(specs)
		}
	}
	return list, err
}

func (l *listing) within(covered grants.Names) []kafka.ListedSubject {
	return slices.DeleteFunc(slices.Clone(l.subjects), func(subject kafka.ListedSubject) bool { return !covered.Cover(subject.Name) })
}

// owners goes by the id that the name last stood for, so that it needs no answer from Kafka.
func (s *Service) owners(ctx context.Context, actor service.Actor, cluster string) (map[string][]string, service.KnownSpecs, error) {
	ids, err := s.db.ClusterIDs(ctx)
	if err != nil {
		return nil, service.KnownSpecs{}, err
	}
	owners, err := s.db.Owners(ctx, ids[cluster], plan.KindSchema)
	if err != nil {
		return nil, service.KnownSpecs{}, err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	return owners, known, err
}

// Known lists the snapshot's subjects that the actor's grants cover, sorted. It never waits: ReadAt is zero if there is no snapshot.
func (s *Service) Known(actor service.Actor, cluster string) ([]kafka.ListedSubject, kafka.Freshness) {
	if s.clusters.Require(actor, cluster) != nil || !s.clusters.HasRegistry(cluster) {
		return nil, kafka.Freshness{}
	}
	snapshot := s.listings.Peek(cluster)
	if snapshot.Value == nil {
		return nil, snapshot.Freshness
	}
	return snapshot.Value.within(actor.Rights.On(grants.Viewer, cluster)), snapshot.Freshness
}

// OfTopic is Known for the subjects of one topic's keys and values. It gives nil if the cluster has no registry.
func (s *Service) OfTopic(actor service.Actor, cluster, topic string) *kafka.Subjects {
	if s.clusters.Require(actor, cluster) != nil || !s.clusters.HasRegistry(cluster) {
		return nil
	}
	snapshot := s.listings.Peek(cluster)
	found := &kafka.Subjects{Freshness: snapshot.Freshness}
	if snapshot.Value == nil {
		return found
	}
	for _, part := range []string{kafka.KeyPart, kafka.ValuePart} {
		name := kafka.SubjectOf(topic, part)
		i, exists := slices.BinarySearchFunc(snapshot.Value.subjects, name, func(s kafka.ListedSubject, name string) int { return strings.Compare(s.Name, name) })
		if exists && actor.Rights.On(grants.Viewer, cluster).Cover(name) {
			found.All = append(found.All, snapshot.Value.subjects[i])
		}
	}
	return found
}
