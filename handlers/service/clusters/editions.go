package clusters

import (
	"time"

	"kastellan/kafka"
)

// LargeReadsLast is how long pages reuse what they have read of a large cluster, within one Edition.
const LargeReadsLast = time.Minute

// IsLarge reports whether a cluster is too slow to read for each page.
func IsLarge(state *kafka.State) bool {
	return len(state.Topics) > 500 || len(state.ACLs) > 2500
}

// Edition is a key for what is kept of a cluster. It changes when the console writes to that, when its settings or
// its identity change, and when somebody asks for a new read.
type Edition struct {
	name  string
	of    sighting
	asked int
}

// Replaces reports whether this is another edition of the same name.
func (e Edition) Replaces(older Edition) bool {
	return e.name == older.name && e != older
}

// Edition is the present one of a name.
func (s *Service) Edition(name string) Edition {
	of, err := s.sighting(name)
	if err != nil {
		return Edition{name: name}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return Edition{name, of, of.member.editionsAsked}
}

// NewEdition ends the present one. The caller has authorized it.
func (s *Service) NewEdition(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.find(name); m != nil {
		m.editionsAsked++
	}
}
