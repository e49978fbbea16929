package plan

import (
	"cmp"
	"fmt"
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
		return had(point) || slices.Contains(destroyed, point.Origin)
	})
	return PointsOf(*step.Stream, points, in.State)
}

// passes reports whether a step's stream starts after a point. Once a stream has gone back from one, latest is how its successor avoids copying all that again.
func (s Step) passes(point kafka.TurningPoint) bool {
	return point.TakenBy != "" && s.Stream.Start == kafka.Latest
}

// returnOf is where a step has its stream start in a partition, if that is a turning point.
func (s Step) returnOf(topic kafka.Topic, partition int) (offset int64, returns bool) {
	for _, point := range s.Returns {
		if point.Topic == topic.Name && point.TopicID == topic.ID {
			return point.End(partition), true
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
	return fmt.Sprintf("is the way back for %s: whatever its start, and unless a checkpoint is further on, it begins where each ended on %s when stream %s was cut over, "+
		"so it copies all that was written since, and nothing that came from %s", topicsOf(returns), stream.Source, returns[0].Stream, stream.Destination)
}

const copiesBack = "would copy records back to where they came from"

func openDetails(stream kafka.Stream, open []kafka.TurningPoint) string {
	return fmt.Sprintf(": stream %s has written to %s on %s, and was not cut over afterwards",
		open[0].Stream, topicsOf(open), stream.Source)
}

func (f *forecast) tellReturns() {
	if len(f.step.Returns) > 0 {
		f.tell(kafka.Note, "%s", returnsInWords(f.stream, f.step.Returns))
	}
	for _, warning := range returnWarnings(f.stream, f.step.Returns, f.Source, f.Group) {
		f.tell(kafka.Warning, "%s", warning)
	}
	reached, open := f.pointsOf(f.step, f.steps)
	resumed := map[string]bool{}
	for partition := range f.Group.Offsets {
		resumed[partition.Topic] = true
	}
	const overridden = "; group %s has checkpoints there, which count for more than any start, so give the stream a new group-id and start: latest"
	group := kafka.Visible(f.stream.GroupID)
	if again := slices.DeleteFunc(slices.Clone(open), func(point kafka.TurningPoint) bool { return !resumed[point.Topic] }); len(again) > 0 {
		f.refuse(copiesBack, openDetails(f.stream, again)+fmt.Sprintf(overridden, group))
	} else if len(open) > 0 && f.stream.Start != kafka.Latest {
		f.tell(kafka.Warning, "%s; start: latest leaves out all that is there now", copiesBack+openDetails(f.stream, open))
	}
	passed := slices.DeleteFunc(reached, func(point kafka.TurningPoint) bool { return !f.step.passes(point) })
	if before, _ := checkpointsAround(passed, f.Source, f.Group); len(before) > 0 {
		f.refuse(copiesBack, fmt.Sprintf(": it would go on from before the cut-over in %s"+overridden, before, group))
	}
}

// checkpointsAround has the partitions in which a group is before its turning point, and those in which it is past it.
func checkpointsAround(points []kafka.TurningPoint, source *kafka.State, group kafka.Group) (before, past places) {
	for _, point := range points {
		topic := source.Topics[point.Topic]
		for i := 0; i < topic.Partitions && topic.ID == point.TopicID; i++ {
			at := kafka.TopicPartition{Topic: point.Topic, Partition: int32(i)}
			offset, has := group.Offsets[at]
			before.addIf(has && offset < point.End(i), at)
			past.addIf(has && offset > point.End(i), at)
		}
	}
	return before, past
}

// returnWarnings say where a stream that starts at turning points may not copy just what was written since.
func returnWarnings(stream kafka.Stream, returns []kafka.TurningPoint, source *kafka.State, group kafka.Group) (warnings []string) {
	var untaken []kafka.TurningPoint
	var takenBy string
	var unknown []string
	for _, point := range returns {
		if takenBy = cmp.Or(takenBy, point.TakenBy); point.TakenBy == "" {
			untaken = append(untaken, point)
		}
		if point.OriginID == "" {
			unknown = append(unknown, point.Origin)
		}
	}
	if takenBy != "" {
		warnings = append(warnings, fmt.Sprintf("starts where stream %s once did, so it copies again what that has copied, unless it has the group that that had; "+
			"with a new group, start: latest leaves out all that is there now", takenBy))
	}
	if _, past := checkpointsAround(untaken, source, group); len(past) > 0 {
		warnings = append(warnings, fmt.Sprintf("leaves out some of what was written since the cut-over, since group %s is already past that in %s, and is never moved back; "+
			"with a new group-id it copies all of it", kafka.Visible(stream.GroupID), past))
	}
	if len(unknown) > 0 {
		warnings = append(warnings, fmt.Sprintf("can't tell whether %s on %s was created again since the cut-over; "+
			"a topic that was gets only what came after that, so delete it first to have everything copied", usertext.JoinSome(unknown, 10), stream.Destination))
	}
	return warnings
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
