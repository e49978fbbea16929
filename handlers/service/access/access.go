// Package access says who can do what on a cluster, and why.
package access

import (
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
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
}

// New makes the service.
func New(db *store.Store, clusters *clusters.Service, specs *specs.Service, changes *changes.Service) *Service {
	return &Service{db: db, clusters: clusters, specs: specs, changes: changes, checks: newCheckLimits()}
}
