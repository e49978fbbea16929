package groups

import (
	"kastellan/handlers/service"
	"kastellan/kafka"
)

// KnownSince says how old the list of Known is, and why it may lack groups. It never waits.
func (s *Service) KnownSince(actor service.Actor, cluster string) (age kafka.Freshness, gaps []string) {
	if s.clusters.Require(actor, cluster) != nil {
		return age, nil
	}
	snapshot := s.listings.Peek(cluster)
	if snapshot.Value != nil {
		gaps = snapshot.Value.Gaps
	}
	return snapshot.Freshness, gaps
}
