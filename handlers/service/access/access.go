// Package access says who can do what on a cluster, and why.
package access

import (
	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/whocan"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	specs    *specs.Service
	changes  *changes.Service

	catalogs catalogs
	checks   checkLimits
	// These are of large clusters only.
	largeStates  *service.Shared[clusters.Edition, *kafka.State]
	examinations *service.Shared[examined, whocan.Examination]
}

// New makes the service.
func New(db *store.Store, known *clusters.Service, specs *specs.Service, changes *changes.Service) *Service {
	return &Service{
		db: db, clusters: known, specs: specs, changes: changes, checks: newCheckLimits(),
		largeStates:  &service.Shared[clusters.Edition, *kafka.State]{For: clusters.LargeReadsLast, Most: 16, Outdates: clusters.Edition.Replaces},
		examinations: &service.Shared[examined, whocan.Examination]{For: clusters.LargeReadsLast, Most: 16, Outdates: examined.replaces},
	}
}
