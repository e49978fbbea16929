package views

import (
	"net/url"
	"slices"
	"strconv"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// StreamURL is a page of a stream, such as "/reset", with pairs of parameters.
func StreamURL(name, page string, pairs ...string) string {
	return address("/streams/"+name+page, url.Values{}, pairs...)
}

// PartitionName is a partition as addresses and forms have it. No topic's name has a colon.
func PartitionName(p kafka.TopicPartition) string {
	return p.Topic + ":" + strconv.Itoa(int(p.Partition))
}

// TimeRange is how far back a stream's charts reach.
type TimeRange struct {
	Name string
	Span time.Duration
}

// TimeRanges lists those that the page offers. It starts with the first.
func TimeRanges() []TimeRange {
	const day = 24 * time.Hour
	return []TimeRange{{"5m", 5 * time.Minute}, {"15m", 15 * time.Minute}, {"1h", time.Hour}, {"6h", 6 * time.Hour}, {"24h", day}, {"7d", 7 * day}, {"30d", 30 * day}}
}

// measured is one figure of a history, with a gap wherever samples are missing.
func measured(history kafka.StreamHistory, in unit, figure func(kafka.StreamSample) float64) *series {
	s := newSeries(history.From, history.To, in)
	for i, sample := range history.Samples {
		if i > 0 {
			if last := history.Samples[i-1].At; sample.At.Sub(last) > max(3*history.Step, 30*time.Second) {
				s.addGap(last.Add(history.Step))
			}
		}
		s.add(sample.At, figure(sample))
	}
	return s.scale()
}

func recordRate(s kafka.StreamSample) float64 { return s.RecordsPerSecond }

// The states of streams and of partitions have the same names where they mean the same.
func runLabel[S kafka.StreamState | kafka.PartitionState](state S) (string, tone) {
	label := capital(string(state))
	switch string(state) {
	case string(kafka.StreamRunning), string(kafka.PartitionCopying):
		return label, good
	case string(kafka.StreamStarting):
		return label, accent
	case string(kafka.StreamWaiting), string(kafka.StreamPaused):
		return label, caution
	case string(kafka.StreamHalted):
		return label, bad
	}
	return label, neutral
}

// worstFirst is the order in which states need a look.
var worstFirst = []kafka.PartitionState{kafka.PartitionHalted, kafka.PartitionWaiting, kafka.PartitionPaused, kafka.PartitionStopped, kafka.PartitionCopying}

func urgency[S kafka.StreamState | kafka.PartitionState](state S) int {
	if i := slices.Index(worstFirst, kafka.PartitionState(state)); i >= 0 {
		return i
	}
	return len(worstFirst)
}

func lagWords(s kafka.StreamSummary) (records, delay string) {
	if !s.LagKnown {
		return unknown, unknown
	}
	return countWords(float64(s.Now.Lag)), secondWords(s.Now.Delay.Seconds())
}

func offsetWords(offset int64) string {
	if offset == kafka.NoOffset {
		return unknown
	}
	return usertext.Number(int(offset))
}

func coverage(s kafka.Stream) string {
	if s.Pattern != "" {
		return s.Pattern
	}
	return usertext.JoinSome(s.Topics, 2)
}

func needsReset(p kafka.PartitionStatus) bool {
	return p.Halt != nil && len(p.Halt.Choices) > 0
}

// haltedAlike reports whether one answer suits two halts, and does the same to both.
func haltedAlike(a, b kafka.PartitionStatus) bool {
	return needsReset(a) && needsReset(b) && a.Halt.Cause == b.Halt.Cause && slices.Equal(a.Halt.Choices, b.Halt.Choices) && shrank(a) == shrank(b)
}

// shrank tells a source that has lost its newest records from one whose retention took the oldest.
func shrank(p kafka.PartitionStatus) bool {
	return p.Halt.Cause == kafka.HaltOutOfRange && p.End != kafka.NoOffset && p.Position > p.End
}

// consequence is a way to go on after a halt, and what it costs.
type consequence struct {
	label, loses, repeats string
}

func consequenceOf(p kafka.PartitionStatus, to kafka.ResetTo) consequence {
	const nothing = "Nothing."
	switch to {
	case kafka.FromEnd:
		return consequence{"Skip to the newest record", "Every record that the source has now and the destination lacks. They are never copied.", nothing}
	case kafka.FromCheckpoint:
		return consequence{"Go on where it halted", "The records before that point, unless the destination still has them. They are not copied again.", nothing}
	}
	oldest := consequence{"Start again at the oldest record", "Nothing that the source still has. What it has deleted can't be copied.", nothing}
	switch {
	case p.Halt.Cause == kafka.HaltCheckpointLost || shrank(p):
		oldest.repeats = "Every record that was copied before and that the source still has. The destination's consumers see those twice."
	case p.Halt.Cause == kafka.HaltSourceReplaced:
		oldest.repeats = "Nothing, unless the new topic was filled with the old one's records. Its records follow the old one's in the copy."
	case p.Halt.Cause == kafka.HaltDestinationReplaced:
		oldest.repeats = "Nothing, if the new copy is empty. Consumers that read the old one see those records again."
	}
	return oldest
}
