package clusters

import (
	"cmp"

	"kastellan/kafka/replicas"
)

// Throttle is the rate at which replicas are copied on a cluster unless a proposal says another: the lowest that any of its names has.
func (s *Service) Throttle(name, clusterID string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lowest *int64
	for _, m := range s.members {
		if m.Throttle != nil && (m.Name == name || s.isCluster(m, clusterID)) && (lowest == nil || replicas.Faster(*lowest, *m.Throttle)) {
			lowest = m.Throttle
		}
	}
	return *cmp.Or(lowest, s.throttle, new(replicas.DefaultRate))
}
