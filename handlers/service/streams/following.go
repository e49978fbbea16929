package streams

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// send notes what a worker may follow once it has these orders, since it may be cut off before it says so. It reports whether that is new.
func (c *crew) send(id string, assignments []kafka.Assignment) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[id]
	if m == nil {
		return false
	}
	follows := map[int64]store.Followed{}
	maps.Copy(follows, m.Follows)
	for _, assignment := range assignments {
		followed, had := follows[assignment.StreamID]
		stopped := assignment.Control.Mode == kafka.ModeStopped
		switch {
		case !had, followed.Stopped && !stopped:
			followed, changed = store.Followed{Mark: followed.Mark, Stream: assignment.Stream, Stopped: stopped}, true
		case !stopped && !slices.ContainsFunc(followed.Definitions(), assignment.Stream.Equal):
			followed.Later, changed = append(slices.Clip(followed.Later), assignment.Stream), true
		}
		follows[assignment.StreamID] = followed
	}
	m.Follows, m.unsaved = follows, m.unsaved || changed
	return changed
}

// follow takes a worker's acknowledgements, and reports whether it has given up a definition. The definitions
// are the console's own, and not the worker's word. It is called with the crew's mu held.
func (m *member) follow(shares []kafka.ShareReport, streams map[int64]posted) (movedOn bool) {
	follows := map[int64]store.Followed{}
	for id, followed := range m.Follows {
		if _, exists := streams[id]; exists {
			followed.Mark = ""
			follows[id] = followed
		}
	}
	for _, said := range shares {
		assignment, exists := streams[said.StreamID]
		followed, had := m.Follows[said.StreamID]
		switch {
		case exists && said.Mark == assignment.Mark:
			movedOn = movedOn || said.Mark != followed.Mark
			followed = store.Followed{Stream: assignment.Stream, Stopped: assignment.Control.Mode == kafka.ModeStopped}
		case exists && !had:
			followed.Stream = assignment.Stream
		case !had:
			continue
		}
		followed.Mark, followed.Stopped = said.Mark, followed.Stopped && !said.Running
		follows[said.StreamID] = followed
	}
	movedOn, m.Follows = movedOn || len(follows) < len(m.Follows), follows
	return movedOn
}

func (m *member) hasOtherCheckpoints(stream store.Stream) bool {
	followed, has := m.Follows[stream.ID]
	return has && !followed.Stopped && slices.ContainsFunc(followed.Definitions(), func(d kafka.Stream) bool { return !sameCheckpoints(d, stream.Stream) })
}

// astray names the workers that may still copy a stream in another group. Only a group keeps two writers of a
// partition apart, so nobody gets routes while there is one. Workers acknowledge without routes, so the wait ends.
func astray(hands []hand) (names []string) {
	for _, h := range hands {
		if h.astray {
			names = append(names, h.Name)
		}
	}
	return names
}

// engineIsAstray is the same for the console's own worker.
func (m *meter) engineIsAstray(stream store.Stream) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hasEngine && !sameCheckpoints(m.stream.Stream, stream.Stream)
}

func whyHeldBack(hands []hand) string {
	names := astray(hands)
	if len(names) == 0 {
		return ""
	}
	return "its group or source has changed, and it waits for " + usertext.Count(len(names), "worker") + " to leave the former group, or two would write at once: " + usertext.JoinSome(names, 3)
}

// release wakes the streams that may have waited for a worker to move on. It takes what it gave the last time.
func (s *Service) release(before []remnant) []remnant {
	runners := s.allRunners()
	streams := make([]store.Stream, len(runners))
	for i, r := range runners {
		if streams[i] = r.meter.stored(); r.heldBack.Load() != (len(astray(s.crew.hands(streams[i]))) > 0) {
			r.toSteer.Raise()
		}
	}
	remnants := s.crew.remnants(streams)
	if len(remnants) < len(before) {
		for _, r := range runners {
			r.toKeep.Raise()
		}
	}
	return remnants
}
