package mirror

import (
	"slices"
	"time"

	"kastellan/kafka"
)

// mostRounds is how many fetches of a feed may be unacknowledged. Beyond that, what waits on
// the source comes in one piece later, and its small batches can be merged.
const mostRounds = 5

// feed is a source partition that this worker owns.
type feed struct {
	kafka.TopicPartition
	flow            *flow
	leader          leader
	paused, leaving bool
	// obstacle is what the clusters' metadata has against copying it, or empty.
	obstacle string
	trouble  trouble
	halt     *halt

	// asked is set once the group has been asked for its checkpoint, and loaded once position is known.
	asked, loaded bool
	// Everything before position is on the destination, and next is where to fetch.
	position, next point
	// These are the topics that position speaks of.
	sourceID, destinationID topicID
	destination             string
	saved                   checkpoint
	savedAt                 time.Time
	// page is nil until the ledger has heard of the feed.
	page *page
	// rounds are the fetches between position and next, oldest first.
	rounds []*round
	// ahead has what is on the destination beyond position, after a rewind by key.
	ahead marks
	// truncated is where the source's log now parts from what was read of it.
	truncated *point
	// largest is the size of the largest batch of the last fetch.
	largest int

	end int64
	// These are when end was last heard, when position was last seen at it, and the time of the last record copied.
	endAt, caughtUpAt, recordAt time.Time
	since                       time.Time
	traffic                     kafka.Traffic
}

// round is what one fetch brought of a feed.
type round struct {
	feed *feed
	end  point
	// pending counts its parcels that are not acknowledged.
	pending  int
	recordAt time.Time
	// By key, parcels are acknowledged in any order, and acked remembers which.
	acked marks
}

// marks has, for each partition of the destination, the source offset up to which its records are there. They hold only
// for one number of partitions.
type marks struct {
	partitions int32
	upTo       map[int32]int64
}

func (m *marks) raise(partition int32, offset int64) {
	if m.upTo == nil {
		m.upTo = map[int32]int64{}
	}
	m.upTo[partition] = max(m.upTo[partition], offset)
}

func newFeed(partition kafka.TopicPartition, fl *flow) *feed {
	nowhere := at(kafka.NoOffset)
	return &feed{
		TopicPartition: partition, flow: fl, since: time.Now(),
		position: nowhere, next: nowhere, end: kafka.NoOffset, saved: checkpoint{point: nowhere, producer: noProducer},
	}
}

func (f *feed) checkpoint() checkpoint {
	c := checkpoint{f.position, f.sourceID, f.destinationID, f.destination, f.flow.producer, f.flow.byKey}
	// The copy's id vouches for the producer, and the rest of a bundle may have gone on to a new copy.
	if len(f.flow.sinks) > 0 && f.destinationID != f.flow.destinationID {
		c.producer = noProducer
	}
	return c
}

func (f *feed) unsaved() bool { return f.loaded && f.saved != f.checkpoint() }

// claimed reports whether the group knows where the feed began, on which topics, and with which producer.
func (f *feed) claimed() bool {
	return f.loaded && f.saved.offset != kafka.NoOffset && f.saved.sameBut(f.checkpoint()) && f.flow.producer != noProducer
}

// open reports whether records may be taken from it now.
func (f *feed) open(now time.Time) bool {
	return !f.paused && !f.leaving && f.obstacle == "" && f.truncated == nil && !f.flow.rewinding &&
		f.claimed() && f.next.offset < f.halt.barrier(now)
}

// moveTo starts the feed at a place. It has no rounds.
func (f *feed) moveTo(place point) {
	f.loaded, f.position, f.next, f.ahead, f.truncated = true, place, place, marks{}, nil
	f.caughtUpAt, f.recordAt = time.Time{}, time.Time{}
	f.flow.generation++
}

// advance moves the position past the rounds that are complete.
func (f *feed) advance() {
	for len(f.rounds) > 0 && f.rounds[0].pending == 0 {
		f.position = f.rounds[0].end
		if recordAt := f.rounds[0].recordAt; !recordAt.IsZero() {
			f.recordAt = recordAt
		}
		f.rounds = slices.Delete(f.rounds, 0, 1)
	}
	if f.halt.passedBy(f.position.offset) {
		f.halt = nil
	}
	if f.ahead.upTo != nil && !f.hasMarkAhead() {
		f.ahead = marks{}
	}
	if len(f.rounds) == 0 && f.truncated != nil {
		f.moveTo(*f.truncated)
	}
}

func (f *feed) hasMarkAhead() bool {
	for _, offset := range f.ahead.upTo {
		if offset > f.position.offset {
			return true
		}
	}
	return false
}

// rewind forgets what was fetched and not acknowledged.
func (f *feed) rewind(partitions int32) {
	known := []marks{f.ahead}
	for _, r := range f.rounds {
		// Marks made after the topic grew would cover this round's records too, which may go elsewhere now.
		if r.acked.partitions != partitions {
			break
		}
		known = append(known, r.acked)
	}
	// A cut may be reading the old map.
	ahead := marks{partitions: partitions}
	for _, m := range known {
		for partition, offset := range m.upTo {
			if m.partitions == partitions {
				ahead.raise(partition, offset)
			}
		}
	}
	if f.truncated != nil && f.truncated.offset > f.position.offset {
		f.truncated = new(f.position)
	}
	f.rounds, f.next, f.ahead = nil, f.position, ahead
	f.advance()
}

// hearEnd takes in where the source's committed records end.
func (f *feed) hearEnd(now time.Time, end int64) {
	if f.loaded && f.position.offset >= end {
		f.caughtUpAt = now
	}
	f.end, f.endAt = end, now
}
