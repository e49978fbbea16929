package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// Widens reports whether a step makes a stream, or lets one do anything that it didn't: all but listing fewer
// of its topics or groups, lowering its rate, and editing its labels or max-workers. Such a step takes rights on the source.
func (s Step) Widens() bool {
	if s.Kind != KindStream || s.Action != Create && s.Action != Alter && s.Action != Reopen {
		return false
	}
	if s.Was == nil {
		return true
	}
	narrowed, now := *s.Was, *s.Stream
	if had := narrowed.Matcher(); now.Pattern == "" && !slices.ContainsFunc(now.Topics, func(topic string) bool { return !had(topic) }) {
		narrowed.Topics, narrowed.Pattern = now.Topics, ""
	}
	if limit := now.MaxBytesPerSecond; limit > 0 && (narrowed.MaxBytesPerSecond == 0 || limit < narrowed.MaxBytesPerSecond) {
		narrowed.MaxBytesPerSecond = limit
	}
	if !slices.ContainsFunc(now.Groups, func(group string) bool { return !slices.Contains(narrowed.Groups, group) }) {
		narrowed.Groups = now.Groups
	}
	narrowed.Labels, narrowed.MaxWorkers = now.Labels, now.MaxWorkers
	return !narrowed.Equal(now)
}

// Afresh reports whether a stream leaves all its checkpoints behind, or had none.
func (s Step) Afresh() bool {
	return s.Was == nil || s.Was.SourceID != s.Stream.SourceID || s.Was.GroupID != s.Stream.GroupID
}

// NewTopics keeps those of a stream's topics in which the step makes it start. Another login can
// see topics that the old one didn't, so under one, only those that the stream had are old.
func (s Step) NewTopics(topics []string, had map[string]bool) []string {
	if s.Afresh() {
		return topics
	}
	matched, sameLogin := s.Was.Matcher(), s.Was.Source == s.Stream.Source
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return matched(topic) && (sameLogin || had[topic]) })
}

// Redirects reports whether a stream's records go to other topics or partitions than before, so that its topics must join again.
func (s Step) Redirects() bool {
	return s.renames() || s.Was != nil && s.Was.Partitioning != s.Stream.Partitioning
}

func (s Step) renames() bool {
	if s.Was == nil {
		return false
	}
	// A rename is for one topic, and a prefix does the same to all.
	topic := "any"
	for _, stream := range []*kafka.Stream{s.Was, s.Stream} {
		if stream.Rename != "" && len(stream.Topics) > 0 {
			topic = stream.Topics[0]
		}
	}
	return s.Was.CopyOf(topic) != s.Stream.CopyOf(topic)
}

// Widened lists the streams that the plan makes or widens.
func (p *Plan) Widened() []kafka.Stream {
	var streams []kafka.Stream
	for _, step := range p.Steps {
		if step.Widens() {
			streams = append(streams, *step.Stream)
		}
	}
	return streams
}

// StreamsAfter is what some streams come to once steps are done.
func StreamsAfter(streams []kafka.Stream, steps []Step) []kafka.Stream {
	streams = slices.Clone(streams)
	for _, step := range steps {
		if step.Kind != KindStream {
			continue
		}
		streams = slices.DeleteFunc(streams, func(s kafka.Stream) bool { return s.Name == step.Name })
		if step.Action != Delete {
			streams = append(streams, *step.Stream)
		}
	}
	return streams
}

// The fields of a stream that aren't plainly its spec's keys.
const (
	streamTopics      = "topics"
	streamGroup       = "group "
	streamLabel       = "label "
	streamSourceID    = "source id"
	streamDestination = "destination"
)

var streamFieldOrder = []string{
	"source", streamSourceID, streamDestination, streamTopics, "pattern", "prefix", "rename", "partitioning", "start", spec.MaxBytesPerSecond, spec.MaxWorkers, spec.GroupID,
}

func streamValues(s *kafka.Stream) map[string]string {
	if s == nil {
		return nil
	}
	values := map[string]string{
		"source": s.Source, streamSourceID: s.SourceID, streamDestination: s.Destination, streamTopics: strings.Join(s.Topics, ", "), "pattern": s.Pattern,
		"prefix": s.Prefix, "rename": s.Rename, "partitioning": string(s.Partitioning), "start": string(s.Start), spec.GroupID: s.GroupID,
	}
	for _, group := range s.Groups {
		values[streamGroup+kafka.Visible(group)] = "offsets are carried over"
	}
	for name, text := range s.Labels {
		values[streamLabel+name] = cmp.Or(text, "(empty)")
	}
	if s.MaxWorkers > 0 {
		values[spec.MaxWorkers] = strconv.Itoa(s.MaxWorkers)
	}
	if s.MaxBytesPerSecond > 0 {
		values[spec.MaxBytesPerSecond] = strconv.FormatInt(s.MaxBytesPerSecond, 10)
	}
	return values
}

func textValue(text string) *Value {
	if text == "" {
		return nil
	}
	return &Value{Text: text}
}

// streamRows compares two definitions, of which one may be nil.
func streamRows(before, after *kafka.Stream) []FieldRow {
	was, is := streamValues(before), streamValues(after)
	var rows []FieldRow
	names := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	// Each group and each label has a row of its own.
	more := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(streamFieldOrder, name) })
	slices.Sort(more)
	for _, name := range slices.Concat(streamFieldOrder, slices.Compact(more)) {
		row := FieldRow{Field{Name: name, Before: textValue(was[name]), After: textValue(is[name])}, Unchanged}
		if was[name] != is[name] {
			row.Verdict = Changed
			if row.Before == nil || row.After == nil {
				row.Verdict = fieldVerdict(row.Field)
			}
		}
		// These two go without saying, until a name has come to stand for another cluster or login.
		implied := name == streamDestination && row.Verdict != Changed || name == streamSourceID && (row.Verdict != Changed || was["source"] != is["source"])
		if !implied && (row.Before != nil || row.After != nil) {
			rows = append(rows, row)
		}
	}
	return rows
}

// sides are a stream before and after a step.
func (s Step) sides() (before, after *kafka.Stream) {
	switch s.Action {
	case Delete:
		return s.Stream, nil
	case Adopt:
		return s.Stream, s.Stream
	default:
		return s.Was, s.Stream
	}
}

func (p *Plan) streamDiffs() []StreamDiff {
	var diffs []StreamDiff
	for _, stream := range p.Same.Streams {
		diffs = append(diffs, StreamDiff{Name: stream.Name, Verdict: Unchanged, Rows: streamRows(&stream, &stream)})
	}
	for _, step := range p.Steps {
		if step.Kind == KindStream && step.Says != "" && len(step.Fields) > 0 {
			diffs = append(diffs, step.ownDiff())
		}
		if step.Kind != KindStream || step.Says != "" {
			continue
		}
		rows := streamRows(step.sides())
		if i := slices.IndexFunc(rows, func(r FieldRow) bool { return r.Name == streamTopics && r.Verdict == Changed }); i >= 0 {
			rows = slices.Replace(rows, i, i+1, topicListRows(step.Was.Topics, step.Stream.Topics)...)
		}
		if len(step.Returns) > 0 {
			rows = append(rows, returnRow(step.Returns))
		}
		diffs = append(diffs, StreamDiff{Name: step.Name, Verdict: step.verdict(), Rows: rows})
	}
	slices.SortFunc(diffs, worstFirst)
	return diffs
}

// topicListRows sets the topics that come and go apart from those that stay, among which they would be missed.
func topicListRows(before, after []string) []FieldRow {
	pick := func(topics, others []string, shared bool) *Value {
		return textValue(strings.Join(slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
			_, found := slices.BinarySearch(others, topic)
			return found != shared
		}), ", "))
	}
	rows := []FieldRow{
		{Field{Name: streamTopics + " dropped", Before: pick(before, after, false)}, Removed},
		{Field{Name: streamTopics + " added", After: pick(after, before, false)}, Added},
		{Field{Name: streamTopics + " kept", Before: pick(before, after, true), After: pick(before, after, true)}, Unchanged},
	}
	return slices.DeleteFunc(rows, func(r FieldRow) bool { return r.Before == nil && r.After == nil })
}
