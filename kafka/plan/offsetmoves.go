package plan

import (
	"fmt"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// OffsetMove is what a step on a group does to one partition. An offset that isn't there, or isn't known, is kafka.None.
type OffsetMove struct {
	kafka.TopicPartition
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	Oldest int64 `json:"oldest"`
	End    int64 `json:"end"`
}

// Shift is how many records the group skips or, below 0, reads again. Those that are gone count as neither.
func (m OffsetMove) Shift() (records int64, known bool) {
	if m.From == kafka.None || m.To == kafka.None || m.Oldest == kafka.None || m.End == kafka.None {
		return 0, false
	}
	return m.To - min(max(m.From, m.Oldest), m.End), true
}

// OffsetMoves are a step on a group as offsets, at one time. They are outside the digest. Their JSON is stored.
type OffsetMoves struct {
	Moves    []OffsetMove      `json:"moves"`
	TopicIDs map[string]string `json:"topic_ids,omitempty"`
	ReadAt   time.Time         `json:"read_at"`
	// Holds say why the step can't be carried out just now, though nothing is wrong with it.
	Holds []string `json:"holds,omitempty"`
}

// OffsetBasis says when the offsets of a change were read.
type OffsetBasis string

// The bases.
const (
	WhenProposed OffsetBasis = "proposed"
	AsOfNow      OffsetBasis = "now"
	WhenApplied  OffsetBasis = "applied"
)

// Shifts adds up the records that are skipped, and those that are read again.
func (o *OffsetMoves) Shifts() (skipped, repeated int64) {
	for _, move := range o.Moves {
		shift, _ := move.Shift()
		skipped, repeated = skipped+max(shift, 0), repeated+max(-shift, 0)
	}
	return skipped, repeated
}

// Effect says what a reset's Shifts come to.
func (o *OffsetMoves) Effect() string {
	skipped, repeated := o.Shifts()
	return fmt.Sprintf("skips %s, and reads %s again", usertext.Count(int(skipped), "record"), usertext.Number(int(repeated)))
}

// Sides have, for each topic, its partitions' offsets before and after, as in "0=15 1=none".
func (o *OffsetMoves) Sides() (before, after map[string]string) {
	side := func(pick func(OffsetMove) int64) map[string]string {
		parts, sides := map[string][]string{}, map[string]string{}
		for _, move := range o.Moves {
			text := fmt.Sprintf("%d=none", move.Partition)
			if offset := pick(move); offset != kafka.None {
				text = fmt.Sprintf("%d=%d", move.Partition, offset)
			}
			parts[move.Topic] = append(parts[move.Topic], text)
		}
		for topic, offsets := range parts {
			sides[offsetsField(topic)] = strings.Join(offsets, " ")
		}
		return sides
	}
	return side(func(m OffsetMove) int64 { return m.From }), side(func(m OffsetMove) int64 { return m.To })
}

func offsetsField(topic string) string {
	return "offsets on " + topic
}

// Reached counts the partitions in which a group's offsets are where the moves lead.
func (o *OffsetMoves) Reached(offsets map[kafka.TopicPartition]int64) (reached int) {
	for _, move := range o.Moves {
		if offset, committed := offsets[move.TopicPartition]; committed && offset == move.To {
			reached++
		}
	}
	return reached
}
