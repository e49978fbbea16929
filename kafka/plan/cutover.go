package plan

import (
	"fmt"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

func changing(name, before, after string) []Field {
	return []Field{{Name: name, Before: textValue(before), After: textValue(after)}}
}

// CutOverSteps depend on the definition alone, so that an approval holds while the figures move.
func CutOverSteps(stream kafka.Stream, sourceLost bool) []Step {
	from, to := stream.Source, stream.Destination
	var steps []Step
	onStream := func(action Action, format string, args ...any) {
		steps = append(steps, Step{Action: action, Kind: KindStream, Name: stream.Name, Stream: &stream, Says: fmt.Sprintf(format, args...)})
	}
	if sourceLost {
		onStream(Stop, "stop the stream without draining it; what it hasn't copied from %s never reaches %s", from, to)
	} else {
		onStream(Drain, "wait until nothing writes to the topics on %s, the groups have left, and every committed record is on %s", from, to)
		onStream(Stop, "stop the stream, wait until every worker has acknowledged that, and check that nothing has moved on %s", from)
	}
	for _, group := range stream.Groups {
		step := Step{Action: CarryOver, Kind: KindGroup, Name: group, Fields: changing("offsets on "+to, "follow those on "+from, "final, for its consumers to go on from")}
		step.Says = fmt.Sprintf("write the final offsets of group %s on %s, and read them back", kafka.Visible(group), to)
		if sourceLost {
			step.Action, step.Fields[0].After = Keep, textValue("as last carried over")
			step.Says = fmt.Sprintf("leave group %s on %s at the offsets that were last carried over", kafka.Visible(group), to)
		}
		steps = append(steps, step)
	}
	onStream(CutOver, "record the cut-over, and where each copy ends on %s, from where a stream back would start; the stream then stays stopped until a change reopens it", to)
	steps[len(steps)-1].Fields = changing("state", "copies from "+from+" to "+to, "cut over to "+to)
	return steps
}

// Findings are for the plan of a clean cut-over. None is an error, since each may be over by the time that it is applied.
func (cs Concerns) Findings() (findings kafka.Findings) {
	for _, c := range cs {
		severity := kafka.Warning
		if c.Kind == Caveat {
			severity = kafka.Note
		}
		if finding := findings.Add(severity, kafka.Position{}, "%s", c.Message); c.Holds {
			finding.Message += " (the cut-over waits for this)"
		}
	}
	return findings
}

// Loss is what is known of a stream without asking its source.
type Loss struct {
	kafka.StreamStatus
	// SourceAnswers is set if it did at the stream's last look.
	SourceAnswers bool
	// Copies has the number of partitions of each, and Groups are as the destination has them. Problem is why both are empty.
	Copies  map[string]int
	Groups  map[string]kafka.Group
	Problem string
}

// Findings say what a cut-over without the source may lose and repeat.
func (l Loss) Findings() (findings kafka.Findings) {
	tell := func(severity kafka.Severity, format string, args ...any) {
		findings.Add(severity, kafka.Position{}, format, args...)
	}
	if l.SourceAnswers {
		tell(kafka.Warning, "%s answered a moment ago; while it does, a clean cut-over loses nothing", l.Source)
	}
	lost := "how many that is can't be told, since the lag isn't known"
	if l.LagKnown {
		lost = "the lag was " + usertext.Count(int(l.Now.Lag), "record") + " when it was last measured, and anything written since adds to that"
	}
	tell(kafka.Warning, "records that only %s has are lost to the readers of %s: %s", l.Source, l.Destination, lost)
	tell(kafka.Warning, "keep the producers off %s until this is applied: a stream back leaves out all that they have written to the copies by then", l.Destination)
	if l.Refused > 0 {
		tell(kafka.Warning, "%s could not be copied at all; the stream's page says why", usertext.Count(l.Refused, "topic"))
	}
	if l.Problem != "" {
		tell(kafka.Warning, "the destination can't be read, and the cut-over fails unless it can by then: %s", l.Problem)
		return findings
	}
	carriedAt := map[string]time.Time{}
	for _, group := range l.Carried {
		carriedAt[group.Name] = group.CheckedAt
		if skips := skipsOf(group); len(skips) > 0 {
			tell(kafka.Warning, "group %s skips records in %s: when it was last carried over, the copy lacked some that it hadn't read, or it was further there than on %s",
				kafka.Visible(group.Name), skips, l.Source)
		}
		if past := pastEpochOf(group); len(past) > 0 {
			tell(kafka.Note, "the offset of group %s in %s was past the end of its leader epoch, so it may skip records if %s had an unclean leader election",
				kafka.Visible(group.Name), past, l.Source)
		}
	}
	for _, name := range l.Stream.Groups {
		group, when := l.Groups[name], ""
		if at := carriedAt[name]; !at.IsZero() {
			when = ", at " + at.UTC().Format(time.DateTime) + " UTC"
		}
		without := 0
		for topic, partitions := range l.Copies {
			for partition := range int32(partitions) { //nolint:gosec // Kafka counts them in 32 bits.
				if _, has := group.Offsets[kafka.TopicPartition{Topic: topic, Partition: partition}]; !has {
					without++
				}
			}
		}
		switch name = kafka.Visible(name); {
		case group.Denied:
			tell(kafka.Warning, "the console may not describe group %s on %s, so its offsets there are unknown", name, l.Destination)
			continue
		case len(group.Members) > 0:
			tell(kafka.Note, "group %s already has %s on %s", name, usertext.Count(len(group.Members), "member"), l.Destination)
		case len(group.Offsets) > 0:
			tell(kafka.Note, "group %s reads again what it read on %s after its offsets were last carried over%s", name, l.Source, when)
		}
		if without > 0 {
			tell(kafka.Warning, "group %s has no offset in %s of the copies; if it reads those, auto.offset.reset decides where it starts, and latest skips records",
				name, usertext.Count(without, "partition"))
		}
	}
	return findings
}

// skipsOf are the partitions for which a clean cut-over would wait, lest a group skip records.
func skipsOf(group kafka.CarriedGroup) (skips places) {
	for _, o := range group.Offsets {
		skips.addIf(!HasMoved(group) && o.Uncopied > 0 || isAhead(group, o), o.TopicPartition)
	}
	for _, stray := range group.Strays {
		skips.addIf(group.DestinationMembers == 0, stray.TopicPartition)
	}
	return skips
}
