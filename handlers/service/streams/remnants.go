package streams

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// remnant is a definition that a worker may still run, although its stream has been deleted, edited or cut over.
type remnant struct {
	kafka.Stream
	streamID int64
	worker   string
	silent   bool
}

// remnants has each definition once, with a silent worker if one runs it.
func (c *crew) remnants(streams []store.Stream) (remnants []remnant) {
	current := make(map[int64]kafka.Stream, len(streams))
	for _, stream := range streams {
		if !stream.Control.CutOver.Done() {
			current[stream.ID] = stream.Stream
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, m := range c.sorted() {
		for id, followed := range m.Follows {
			if followed.Stopped || c.rolls[id].lacks(m) {
				continue
			}
			for _, definition := range followed.Definitions() {
				found := remnant{definition, id, m.Name, c.isSilent(m, now)}
				switch i := slices.IndexFunc(remnants, func(r remnant) bool { return r.streamID == id && r.Equal(definition) }); {
				case sameCopies(definition, current[id]):
				case i < 0:
					remnants = append(remnants, found)
				case found.silent:
					remnants[i] = found
				}
			}
		}
	}
	return remnants
}

func sameCopies(a, b kafka.Stream) bool {
	return a.SourceID == b.SourceID && a.DestinationID == b.DestinationID && slices.Equal(a.Topics, b.Topics) && a.Pattern == b.Pattern && a.Prefix == b.Prefix && a.Rename == b.Rename
}

// remnantsAgainst gives the check of a topic against what workers still run, beside the streams that are defined.
// Its finding names no other stream, since nobody's rights to a deleted one can be told from its name.
func (k *keeper) remnantsAgainst(mine kafka.Stream, defined []kafka.Stream, remnants []remnant) func(topic string) *note {
	if len(remnants) == 0 {
		return func(string) *note { return nil }
	}
	definitions, byName := slices.Clone(defined), map[string]remnant{}
	for i, r := range remnants {
		// No stream has a name with a space.
		r.Name += " " + strconv.Itoa(i)
		if r.SourceID == mine.SourceID {
			// Even by key, it would put old records after new ones.
			r.Partitioning = kafka.ByIdentity
		}
		definitions, byName[r.Name] = append(definitions, r.Stream), r
	}
	graph := plan.NewStreamGraph(definitions)
	// A shared group keeps two writers apart, and a stream waits for its own former group before it gets routes.
	rival := func(name, _ string) bool {
		r, is := byName[name]
		return is && r.streamID != k.id && !sameCheckpoints(r.Stream, mine)
	}
	return func(topic string) *note {
		hazard, harm := graph.Loop(mine.Name, topic), "would make a mirror loop with it"
		if hazard == nil {
			hazard, harm = graph.Collision(mine.Name, topic, rival), "writes the same copy"
		}
		if hazard == nil {
			return nil
		}
		var cause remnant
		for _, name := range hazard.Streams {
			if r, is := byName[name]; is && !cause.silent {
				cause = r
			}
		}
		// A worker that reports will have drained in a moment.
		severity := kafka.Warning
		if cause.silent {
			severity = kafka.Error
		}
		return &note{Finding: kafka.Finding{Severity: severity, Subject: topic, Message: fmt.Sprintf(
			"topic %s can't be copied yet: worker %s may still run a stream that has since been deleted, edited or cut over, and that %s", topic, cause.worker, harm)}}
	}
}
