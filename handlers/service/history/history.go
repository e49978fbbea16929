// Package history tells what has happened to a topic, a principal, a stream or a group, and proposes the inverse of a change.
package history

import (
	"log/slog"

	"golang.org/x/sync/semaphore"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	specs    *specs.Service
	clusters *clusters.Service
	changes  *changes.Service
	log      *slog.Logger

	// indexing has a turn for each source, so that a large revision holds up no change.
	indexing map[store.MarkSource]*semaphore.Weighted
	wake     service.Signal
}

// New makes the service.
func New(db *store.Store, specs *specs.Service, clusters *clusters.Service, changes *changes.Service, log *slog.Logger) *Service {
	s := &Service{db: db, specs: specs, clusters: clusters, changes: changes, log: log, wake: service.NewSignal()}
	s.indexing = map[store.MarkSource]*semaphore.Weighted{}
	for _, source := range sources {
		s.indexing[source] = semaphore.NewWeighted(1)
	}
	return s
}
