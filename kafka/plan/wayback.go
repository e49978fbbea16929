package plan

import (
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// PointsOf picks the turning points that a stream leads back from: those that it can start at, and those whose stream
// was never cut over. An origin that is gone, or was created again, has none of the copy's records, so it needs them all.
func PointsOf(stream kafka.Stream, points []kafka.TurningPoint, destination *kafka.State) (reached, open []kafka.TurningPoint) {
	matches := stream.Matcher()
	for _, point := range points {
		switch origin, exists := destination.Topics[point.Origin]; {
		case !point.LeadsBack(stream, matches), !exists, point.OriginID != "" && point.OriginID != origin.ID:
		case len(point.Ends) == 0:
			open = append(open, point)
		default:
			reached = append(reached, point)
		}
	}
	return reached, open
}

// pointsOf keeps those of the topics that a step sends to their origins for the first time.
func (in Input) pointsOf(step Step, steps []Step) (reached, open []kafka.TurningPoint) {
	if !step.Widens() || in.Streams.CutOver[step.Name] {
		return nil, nil
	}
	had := func(kafka.TurningPoint) bool { return false }
	if !step.Afresh() {
		matched := step.Was.Matcher()
		had = func(point kafka.TurningPoint) bool { return point.LeadsBack(*step.Was, matched) }
	}
	destroyed := (&Plan{Steps: steps}).Destroys()
	points := slices.DeleteFunc(slices.Clone(in.Streams.Points), func(point kafka.TurningPoint) bool {
		// Once a stream has gone back from a point, latest is how its successor avoids copying all that again.
		return had(point) || slices.Contains(destroyed, point.Origin) || point.TakenBy != "" && step.Stream.Start == kafka.Latest
	})
	return PointsOf(*step.Stream, points, in.State)
}

// returnOf is where a step has its stream start in a partition, if that is a turning point.
func (s Step) returnOf(topic kafka.Topic, partition int) (offset int64, returns bool) {
	for _, point := range s.Returns {
		if point.Topic == topic.Name && point.TopicID == topic.ID {
			// A partition that was added since has nothing from the origin.
			if partition < len(point.Ends) {
				offset = point.Ends[partition]
			}
			return offset, true
		}
	}
	return 0, false
}

func topicsOf(points []kafka.TurningPoint) string {
	topics := make([]string, len(points))
	for i, point := range points {
		topics[i] = point.Topic
	}
	return usertext.JoinSome(topics, 10)
}

func returnRow(returns []kafka.TurningPoint) FieldRow {
	return FieldRow{Field{Name: "starts at the cut-over in", After: textValue(topicsOf(returns))}, Added}
}

func returnsInWords(stream kafka.Stream, returns []kafka.TurningPoint) string {
	return fmt.Sprintf("is the way back for %s: whatever its start and its checkpoints, it begins where each ended on %s when stream %s was cut over, "+
		"so it copies all that was written since, and nothing that came from %s", topicsOf(returns), stream.Source, returns[0].Stream, stream.Destination)
}

func openInWords(stream kafka.Stream, open []kafka.TurningPoint) string {
	return fmt.Sprintf("would copy records back to where they came from: stream %s has written to %s on %s, and was not cut over afterwards",
		open[0].Stream, topicsOf(open), stream.Source)
}

func (f *forecast) tellReturns() {
	if len(f.step.Returns) > 0 {
		f.tell(kafka.Note, "%s", returnsInWords(f.stream, f.step.Returns))
	}
	if i := slices.IndexFunc(f.step.Returns, func(point kafka.TurningPoint) bool { return point.TakenBy != "" }); i >= 0 {
		f.tell(kafka.Warning, "starts where stream %s once did, so it copies again what that has copied, unless it has that stream's group; start: latest leaves out all that is there now",
			f.step.Returns[i].TakenBy)
	}
	if _, open := f.pointsOf(f.step, f.steps); len(open) > 0 && f.stream.Start != kafka.Latest {
		f.tell(kafka.Warning, "%s; start: latest leaves out all that is there now", openInWords(f.stream, open))
	}
}

// ClashesBeside is StreamClashes where some streams are cut over. Those copy nothing, and keep their groups.
func ClashesBeside(stream kafka.Stream, all []kafka.Stream, cutOver map[string]bool, topics []string) kafka.Findings {
	all = slices.Clone(all)
	for i := range all {
		if cutOver[all[i].Name] {
			all[i].Topics, all[i].Pattern, all[i].Groups = nil, "", nil
		}
	}
	if cutOver[stream.Name] {
		stream.Groups = nil
		return groupClashes(stream, all)
	}
	return StreamClashes(stream, all, topics)
}

// Reopening is what the plan for running a cut-over stream again depends on.
type Reopening struct {
	Stream              kafka.Stream
	Streams             StreamInput
	Source, Destination *kafka.State
}

// Plan gives the one step, and what stands in its way.
func (r Reopening) Plan() ([]Step, kafka.Findings) {
	stream, others := r.Stream, maps.Clone(r.Streams.CutOver)
	delete(others, stream.Name)
	findings := ClashesBeside(stream, r.Streams.Existing, others, slices.Collect(maps.Keys(r.Source.Topics)))
	tell := func(severity kafka.Severity, format string, args ...any) {
		tellOf(&findings, severity, stream, kafka.Position{}, format, args...)
	}
	returns, open := PointsOf(stream, r.Streams.Points, r.Destination)
	// Its checkpoints are past those that it has started from before.
	returns = slices.DeleteFunc(returns, func(point kafka.TurningPoint) bool { return point.TakenBy == stream.Name })
	switch {
	case len(findings) > 0:
		tell(kafka.Note, "can be reopened once the other stream is cut over")
	case len(open) > 0:
		tell(kafka.Error, "%s; cut that stream over first or, if it is gone, delete this one and declare it under a new name with start: latest", openInWords(stream, open))
	case len(returns) > 0:
		tell(kafka.Note, "%s", returnsInWords(stream, returns))
	default:
		tell(kafka.Warning, "goes on from its checkpoints, and no stream has gone the other way since: what was written to the copies on %s since the cut-over never reaches %s", stream.Destination, stream.Source)
	}
	return []Step{{
		Action: Reopen, Kind: KindStream, Name: stream.Name, Stream: &stream, Returns: returns,
		Fields: changing("state", "cut over to "+stream.Destination, "copies from "+stream.Source+" to "+stream.Destination),
		Says:   fmt.Sprintf("move the stream's checkpoints past any records that came from %s, and run it again", stream.Destination),
	}}, findings
}

// WayBack drafts the streams that copy a stream's topics to their originals. No key takes a prefix off, so then each topic needs its own.
func WayBack(stream kafka.Stream, topics []string) []spec.Stream {
	const longest = 88
	back := spec.Stream{
		Name: stream.Name[:min(len(stream.Name), longest)] + "-back", Source: stream.Destination, Clusters: spec.Clusters{stream.Source},
		Partitioning: stream.Partitioning, Groups: stream.Groups, MaxBytesPerSecond: stream.MaxBytesPerSecond, MaxWorkers: stream.MaxWorkers, Labels: stream.Labels,
	}
	if stream.Prefix == "" && stream.Rename == "" {
		back.Topics, back.Pattern = stream.Topics, stream.Pattern
		return []spec.Stream{back}
	}
	streams := make([]spec.Stream, len(topics))
	for i, topic := range topics {
		streams[i] = back
		if streams[i].Topics, streams[i].Rename = []string{stream.CopyOf(topic)}, topic; i > 0 {
			streams[i].Name += fmt.Sprint("-", i+1)
		}
	}
	return streams
}
