package kafka

import "time"

// LedgerTopic is where workers record, on a destination, which offset each copied record got.
const LedgerTopic = "__kastellan_offsets"

// Fit says how well an offset of the source is translated. No fit skips a record that the copy has.
type Fit string

const (
	// FitExact repeats nothing.
	FitExact Fit = "exact"
	// FitBehind is the end of what is copied, since the group has read further. It becomes exact when the stream catches up.
	FitBehind Fit = "behind"
	// FitEarlier is an earlier offset, since the ledger doesn't cover this one, or the source may have lost it. Records before the group's may come again.
	FitEarlier Fit = "earlier"
)

// CarriedOffset is where a group stands in one partition of the source, and in its copy.
type CarriedOffset struct {
	TopicPartition
	Copy string
	// Source is what the group has committed there, and SourceEnd is where that partition ends.
	Source, SourceEnd int64
	// Translated is Source in the copy, and Destination is what the group has committed there. Each may be NoOffset.
	Translated, Destination int64
	Fit                     Fit
	// Uncopied counts the offsets from Source on that the source still has, and the copy lacks: the stream began or was reset
	// after them, or retention has removed them.
	Uncopied int64
	// PastEpoch is set if Source lies past the end of its leader epoch: the source has lost records that the group read, or its client commits old epochs.
	PastEpoch bool
}

// CarriedGroup is how far one of a stream's groups is carried over.
type CarriedGroup struct {
	Name string
	// CheckedAt is when both clusters last answered. All below Problem is from then.
	CheckedAt time.Time
	// Problem is why the offsets can't be read or written now, or empty. Members on the destination are none.
	Problem string
	// While the group has members on the destination, nothing is written to it.
	SourceMembers, DestinationMembers int
	// Offsets has the stream's partitions in which the group has committed on the source, sorted.
	Offsets []CarriedOffset
	// Strays are sorted. They aren't looked for while the group has members on the destination.
	Strays []StrayOffset
}

// StrayOffset is past the oldest record of a copy, and belongs to a group that has no offset in that partition of the source.
type StrayOffset struct {
	TopicPartition
	Copy        string `json:"copy"`
	Destination int64  `json:"destination"`
}
