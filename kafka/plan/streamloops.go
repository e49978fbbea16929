package plan

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
)

// Hazard is why a stream must not copy a topic.
type Hazard struct {
	// Loop tells a mirror loop from two streams that write one topic.
	Loop    bool
	Message string
	// Topic is on the source of the first of Streams, which are all that take part.
	Topic   string
	Streams []string
	// Supposed is set if the hazard rests on a topic that a pattern would match, and that may never exist.
	Supposed bool
}

const (
	// runawayPasses lets a pattern pick up its own copy once, as `(dr\.)?orders` does, since that ends.
	runawayPasses = 3
	// mostCopies is a runaway too, and bounds the search.
	mostCopies = 10_000
)

// link is a stream with its pattern compiled.
type link struct {
	kafka.Stream
	matches func(topic string) bool
}

// originOf is the source topic whose copy has this name.
func (l *link) originOf(name string) (string, bool) {
	if l.Rename != "" && len(l.Topics) > 0 {
		return l.Topics[0], name == l.Rename
	}
	topic, prefixed := strings.CutPrefix(name, l.Prefix)
	return topic, prefixed && topic != "" && l.matches(topic)
}

// StreamGraph is how streams join clusters, which it tells apart by their ids.
type StreamGraph struct {
	byName   map[string]*link
	from, to map[string][]*link
}

// NewStreamGraph takes every stream, also those that are paused or stopped, since anyone may resume them.
// Those that are cut over are left out, since that takes a change.
func NewStreamGraph(streams []kafka.Stream) *StreamGraph {
	g := &StreamGraph{byName: map[string]*link{}, from: map[string][]*link{}, to: map[string][]*link{}}
	for _, stream := range streams {
		l := &link{Stream: stream, matches: stream.Matcher()}
		g.byName[l.Name] = l
		g.from[l.SourceID], g.to[l.DestinationID] = append(g.from[l.SourceID], l), append(g.to[l.DestinationID], l)
	}
	return g
}

// Reading lists the streams that copy a topic of a cluster.
func (g *StreamGraph) Reading(clusterID, topic string) (streams []kafka.Stream) {
	for _, l := range g.from[clusterID] {
		if l.matches(topic) {
			streams = append(streams, l.Stream)
		}
	}
	return streams
}

// Writing lists the streams that copy into a topic of a cluster.
func (g *StreamGraph) Writing(clusterID, topic string) (streams []kafka.Stream) {
	for _, l := range g.to[clusterID] {
		if _, writes := l.originOf(topic); writes {
			streams = append(streams, l.Stream)
		}
	}
	return streams
}

// hop is a stream copying a topic.
type hop struct {
	*link
	topic string
}

func (h hop) String() string {
	return fmt.Sprintf("stream %s copies %s on %s to %s on %s", h.Name, h.topic, h.Source, h.CopyOf(h.topic), h.Destination)
}

type place struct{ clusterID, topic string }

// trail follows the records of one topic from copy to copy.
type trail struct {
	graph *StreamGraph
	hops  []hop
	seen  map[place]bool
}

// Loop finds the loop or runaway that a stream would be part of by copying a topic, or nil.
// One further on, which the topic would only feed, is for those streams to refuse.
func (g *StreamGraph) Loop(stream, topic string) *Hazard {
	first := g.byName[stream]
	if first == nil || len(g.to[first.SourceID]) == 0 {
		return nil
	}
	t := trail{graph: g, seen: map[place]bool{}}
	return t.follow(hop{first, topic})
}

func (t *trail) follow(next hop) *Hazard {
	t.hops = append(t.hops, next)
	defer func() { t.hops = t.hops[:len(t.hops)-1] }()
	first, copied := t.hops[0], place{next.DestinationID, next.CopyOf(next.topic)}
	endless := next.Pattern != "" && t.passes(next.link) == runawayPasses
	switch {
	case copied == place{first.SourceID, first.topic} && len(t.hops) == 1:
		return t.hazard(t.hops, fmt.Sprintf("stream %s would copy topic %s onto itself, since its source and its destination are one cluster", first.Name, first.topic))
	case copied == place{first.SourceID, first.topic}:
		return t.hazard(t.hops, "a mirror loop would bring records back to where they came from: "+tell(t.hops))
	case endless && next.link == first.link, len(t.seen) == mostCopies:
		round := t.hops[:min(len(t.hops), 2+slices.IndexFunc(t.hops[1:], func(h hop) bool { return h.link == first.link }))]
		return t.hazard(t.hops, "a mirror loop would make copies of copies without end: "+tell(round)+", and so on")
	case endless, t.seen[copied]:
		return nil
	}
	t.seen[copied] = true
	for _, l := range t.graph.from[copied.clusterID] {
		if l.matches(copied.topic) {
			if hazard := t.follow(hop{l, copied.topic}); hazard != nil {
				return hazard
			}
		}
	}
	return nil
}

func (t *trail) passes(l *link) (count int) {
	for _, h := range t.hops {
		if h.link == l {
			count++
		}
	}
	return count
}

func (t *trail) hazard(hops []hop, message string) *Hazard {
	hazard := &Hazard{Loop: true, Message: message, Topic: hops[0].topic}
	for _, h := range hops {
		if !slices.Contains(hazard.Streams, h.Name) {
			hazard.Streams = append(hazard.Streams, h.Name)
		}
	}
	return hazard
}

func tell(hops []hop) string {
	words := make([]string, len(hops))
	for i, h := range hops {
		words[i] = h.String()
	}
	return strings.Join(words, ", then ")
}

// Collision finds another stream that writes the same copy, where either keeps partition numbers, or nil.
// Of the topics that the others match, it counts those for which copies reports true.
func (g *StreamGraph) Collision(stream, topic string, copies func(stream, topic string) bool) *Hazard {
	mine := g.byName[stream]
	if mine == nil {
		return nil
	}
	name := mine.CopyOf(topic)
	for _, other := range g.to[mine.DestinationID] {
		if other == mine || other.Partitioning == kafka.ByKey && mine.Partitioning == kafka.ByKey {
			continue
		}
		if origin, writes := other.originOf(name); writes && copies(other.Name, origin) {
			return &Hazard{
				Topic: topic, Streams: []string{mine.Name, other.Name}, Supposed: other.Pattern != "",
				Message: fmt.Sprintf("streams %s and %s would both write topic %s on %s (from %s on %s and %s on %s), and by identity a partition can have only one source; "+
					"give one a prefix, or partition both by key", mine.Name, other.Name, name, mine.Destination, topic, mine.Source, origin, other.Source),
			}
		}
	}
	return nil
}

// StreamHazards is the check before a stream is made. It gives at most one loop, and one collision with
// each other stream. Existing are the topics of its source. Patterns are tried with sample names too,
// which can miss an overlap, so each topic is checked again when it joins.
func StreamHazards(stream kafka.Stream, others []kafka.Stream, existing []string) []Hazard {
	others = slices.DeleteFunc(slices.Clone(others), func(other kafka.Stream) bool { return other.Name == stream.Name })
	g := NewStreamGraph(append(slices.Clone(others), stream))
	mine := g.byName[stream.Name]
	known := stream.Topics
	if stream.Pattern != "" {
		known = slices.DeleteFunc(slices.Sorted(slices.Values(existing)), func(topic string) bool { return !mine.matches(topic) })
	}
	tried := slices.Concat(known, g.suppose(mine, others))

	var hazards []Hazard
	if loop := g.anyLoop(stream.Name, tried, others); loop != nil {
		loop.Supposed = g.byName[loop.Streams[0]].Pattern != "" && (loop.Streams[0] != stream.Name || !slices.Contains(known, loop.Topic))
		hazards = append(hazards, *loop)
	}
	met := map[string]bool{}
	for i, topic := range tried {
		for {
			hazard := g.Collision(stream.Name, topic, func(other, _ string) bool { return !met[other] })
			if hazard == nil {
				break
			}
			// Two streams from one cluster that match one name take the same topic.
			other := g.byName[hazard.Streams[1]]
			origin, _ := other.originOf(stream.CopyOf(topic))
			hazard.Supposed = i >= len(known) || hazard.Supposed && (other.SourceID != stream.SourceID || !slices.Contains(existing, origin))
			met[other.Name], hazards = true, append(hazards, *hazard)
		}
	}
	return hazards
}

// anyLoop also starts from the other streams, whose names may reach this one only after several copies.
func (g *StreamGraph) anyLoop(stream string, topics []string, others []kafka.Stream) *Hazard {
	for _, topic := range topics {
		if loop := g.Loop(stream, topic); loop != nil {
			return loop
		}
	}
	for _, other := range others {
		for _, topic := range namesOf(other) {
			if !g.byName[other.Name].matches(topic) {
				continue
			}
			if loop := g.Loop(other.Name, topic); loop != nil && slices.Contains(loop.Streams, stream) {
				return loop
			}
		}
	}
	return nil
}

// suppose lists names that a stream's pattern matches, chosen to meet the other streams.
func (g *StreamGraph) suppose(mine *link, others []kafka.Stream) []string {
	if mine.Pattern == "" {
		return nil
	}
	own := sampleNames(mine.Pattern)
	names := slices.Clone(own)
	for _, other := range others {
		for _, name := range namesOf(other) {
			// What the other reads or writes, as this stream would have to find it to read or write the same.
			for _, theirs := range []string{name, other.CopyOf(name)} {
				names = append(names, theirs, strings.TrimPrefix(theirs, mine.Prefix))
				for _, sample := range own[:min(len(own), joinedSamples)] {
					if other.Pattern != "" {
						names = append(names, sample+theirs, strings.TrimPrefix(theirs, mine.Prefix)+sample)
					}
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return kafka.CheckTopicName(name) != nil || !mine.matches(name) })
}

func namesOf(stream kafka.Stream) []string {
	if stream.Pattern == "" {
		return stream.Topics
	}
	return sampleNames(stream.Pattern)
}
