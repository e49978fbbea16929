package revert

import (
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
)

// streamPart is keys of a stream that only make sense together.
type streamPart struct {
	name string
	take func(into *kafka.Stream, from kafka.Stream)
}

var streamParts = []streamPart{
	{"source", func(s *kafka.Stream, from kafka.Stream) { s.Source = from.Source }},
	{"topics", func(s *kafka.Stream, from kafka.Stream) { s.Topics, s.Pattern = from.Topics, from.Pattern }},
	{"naming", func(s *kafka.Stream, from kafka.Stream) { s.Prefix, s.Rename = from.Prefix, from.Rename }},
	{"partitioning", func(s *kafka.Stream, from kafka.Stream) { s.Partitioning = from.Partitioning }},
	{"start", func(s *kafka.Stream, from kafka.Stream) { s.Start = from.Start }},
	{spec.MaxBytesPerSecond, func(s *kafka.Stream, from kafka.Stream) { s.MaxBytesPerSecond = from.MaxBytesPerSecond }},
	{spec.MaxWorkers, func(s *kafka.Stream, from kafka.Stream) { s.MaxWorkers = from.MaxWorkers }},
	{spec.GroupID, func(s *kafka.Stream, from kafka.Stream) { s.GroupID = from.GroupID }},
	{"groups", func(s *kafka.Stream, from kafka.Stream) { s.Groups = from.Groups }},
	{"labels", func(s *kafka.Stream, from kafka.Stream) { s.Labels = from.Labels }},
}

// partsOf has the parts that a stream sets, in words.
func partsOf(stream kafka.Stream) values {
	parts := values{}
	for _, part := range streamParts {
		var only kafka.Stream
		part.take(&only, stream)
		fields := values(timeline.StreamFields(only))
		words := fields.names()
		for i, name := range words {
			if words[i] += " " + fields[name]; name == part.name {
				words[i] = fields[name]
			}
		}
		if len(words) > 0 {
			parts[part.name] = strings.Join(words, "; ")
		}
	}
	return parts
}

func (s *subject) editStream(to spec.Presence, stream kafka.Stream) {
	s.Edits.Streams = append(s.Edits.Streams, spec.StreamEdit{Stream: stream, To: to})
}

// resolved is an entry as it would run here.
func (s *subject) resolved(e entry) kafka.Stream {
	e.stream.Name = s.step.Name
	return e.stream.Resolve(s.step.Stream.SourceID, s.step.Stream.Destination, s.State.ClusterID)
}

func (s *subject) invertStream() {
	var live *kafka.Stream
	if i := slices.IndexFunc(s.Streams, func(st kafka.Stream) bool { return st.Name == s.step.Name }); i >= 0 {
		live = &s.Streams[i]
	}
	if len(s.done) == 0 && s.now.same(s.after) {
		s.editStream(s.before.presence(), s.resolved(s.before))
	}
	for _, step := range s.done {
		switch stream := *step.Stream; {
		case stream.DestinationID != s.State.ClusterID:
			s.note(Lost, "%s went to a cluster that the console no longer had, so it doesn't come back", s)
		case step.Action == plan.Create:
			s.unmake(stream, live)
		case step.Action == plan.Delete:
			s.remake(stream, live)
		case step.Action == plan.Adopt:
			s.note(Left, "the spec goes on owning %s: leaving it out would delete it", s)
		case live == nil:
			s.note(Left, "%s doesn't exist now, so there is nothing to put back on it", s)
		default:
			s.redefine(step, *live)
		}
	}
}

func (s *subject) unmake(stream kafka.Stream, live *kafka.Stream) {
	switch {
	case live != nil && !live.Equal(stream):
		if !s.conflict("", "%s has been altered since, by %s, and reverting its creation deletes it as it is now", s, s.lastBy(plan.Step.Writes)) {
			return
		}
	case s.now.declared && !s.now.same(s.after) && !s.conflict("", "the spec's latest revision %s", s.otherwise()):
		return
	}
	if !s.now.disabled {
		s.editStream(spec.LeftOut, stream)
	}
	if live != nil {
		s.aim("", nil)
	}
	s.note(Lost, "what %s has copied stays in the topics that it wrote, and its checkpoints stay in its group on %s; delete those by a change of their own", s, stream.Source)
}

func (s *subject) remake(stream kafka.Stream, live *kafka.Stream) {
	switch {
	case live != nil && !live.Equal(stream):
		if !s.conflict("", "%s has been made again by %s, and not as the deleted one was", s, s.lastBy(plan.Step.Writes)) {
			return
		}
		s.aimAtParts(partsOf(stream), partsOf(*live))
	case s.now.declared && !partsOf(s.resolved(s.now)).same(partsOf(stream)):
		if !s.conflict("", "the spec's latest revision declares %s again, and not as the deleted one was", s) {
			return
		}
	}
	if s.editStream(spec.Declared, stream); live != nil {
		return
	}
	s.aim("", new(string))
	s.note(Lost, "%s goes on from its checkpoints if %s still has them, and else by start: %s, which can repeat or skip records. "+
		"What the source has dropped meanwhile is never copied, and the stream's pauses and charts don't come back", s, stream.Source, stream.Start)
}

func (s *subject) aimAtParts(wanted, live values) {
	for _, name := range changed(wanted, live) {
		s.aim(name, wanted.get(name))
	}
}

func (s *subject) redefine(step plan.Step, live kafka.Stream) {
	wanted := s.resolved(s.now)
	if !s.now.declared {
		if wanted = live; !s.conflict("", "the spec's latest revision %s", s.otherwise()) {
			return
		}
	}
	was, left, has, asked := partsOf(*step.Was), partsOf(*step.Stream), partsOf(live), partsOf(wanted)
	for _, part := range streamParts {
		name := part.name
		moved := func(parts values) bool { return parts[name] != left[name] && parts[name] != was[name] }
		switch {
		case was[name] == left[name]:
			continue
		case moved(has) && !s.conflict(name, "%s of %s is %s by now, as %s left it; the original change had taken it from %s to %s",
			name, s, inWords(has.get(name)), s.lastBy(plan.Step.Writes), inWords(was.get(name)), inWords(left.get(name))):
			continue
		case !moved(has) && moved(asked) && !s.conflict(name, "%s of %s is %s in the spec's latest revision; the original change had taken it from %s to %s",
			name, s, inWords(asked.get(name)), inWords(was.get(name)), inWords(left.get(name))):
			continue
		}
		if part.take(&wanted, *step.Was); has[name] != was[name] {
			s.aim(name, was.get(name))
		}
	}
	s.editStream(spec.Declared, wanted)
	if step.Was.Source == step.Stream.Source && step.Was.SourceID != step.Stream.SourceID {
		s.note(Lost, "%s doesn't go back to its earlier source, since the name %s stands for another cluster now", s, step.Was.Source)
	}
	if was["topics"] != left["topics"] || step.Afresh() || step.Redirects() {
		s.note(Lost, "what %s has copied since the original change stays where it was written, and what the source has dropped of the rest is never copied", s)
	}
}
