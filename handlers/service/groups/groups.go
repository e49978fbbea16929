// Package groups shows a cluster's consumer groups with their lag, and resets and deletes them through review.
package groups

import (
	"context"
	"time"

	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// listEvery is how often a cluster's groups are read while somebody looks at them.
const listEvery = 30 * time.Second

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	changes  *changes.Service
	patience apply.Patience
	listings *clusters.Snapshots[kafka.GroupListing]
}

// New makes the service, and hands its forms to changes.
func New(db *store.Store, known *clusters.Service, reviews *changes.Service, patience apply.Patience) *Service {
	s := &Service{db: db, clusters: known, changes: reviews, patience: patience}
	s.listings = clusters.NewSnapshots(known, listEvery, func(ctx context.Context, client *cluster.Client) (*kafka.GroupListing, error) {
		return client.ListGroups(ctx)
	})
	reviews.AddForms(map[plan.Form]changes.Form{plan.OffsetResetForm: form{s}, plan.GroupDeletionForm: form{s}})
	return s
}

// Run keeps the lists fresh until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.listings.Run(ctx)
}
