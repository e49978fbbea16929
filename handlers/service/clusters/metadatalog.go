package clusters

import (
	"kastellan/handlers/service"
	"kastellan/kafka"
)

// MustBeLive refuses a name that stands for a metadata log, as far as is known.
func (s *Service) MustBeLive(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return mustBeLive(name, s.ids[name])
}

func mustBeLive(name, clusterID string) error {
	if kafka.IsMetadataLog(clusterID) {
		return service.Errorf(service.Conflict, "cluster %s is a metadata log, served read-only: it takes no changes, and has no records or groups", name)
	}
	return nil
}
