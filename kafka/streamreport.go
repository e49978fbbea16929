package kafka

import "time"

// NoOffset stands for an offset that isn't known.
const NoOffset = -1

// NoPartition is in an Incident that concerns a whole topic.
const NoPartition = -1

// PartitionState is what a stream is doing with one partition.
type PartitionState string

// A partition is Waiting while it starts, or for something that passes, such as a broker that is
// down. It is Halted by something that a person must put right.
const (
	PartitionCopying PartitionState = "copying"
	PartitionWaiting PartitionState = "waiting"
	PartitionPaused  PartitionState = "paused"
	PartitionHalted  PartitionState = "halted"
	PartitionStopped PartitionState = "stopped"
)

// JustStarting is the Problem of a partition that waits only for its start.
const JustStarting = "starting"

// HaltCause is the kind of thing that halted a partition.
type HaltCause string

// These are tried again now and then, and end when the cause is gone.
const (
	HaltTooLarge      HaltCause = "record-too-large"
	HaltRefused       HaltCause = "refused"
	HaltNotAuthorized HaltCause = "not-authorized"
	HaltCorrupt       HaltCause = "corrupt"
)

// These wait for a Reset, since going on would lose or repeat records.
const (
	HaltOutOfRange          HaltCause = "out-of-range"
	HaltSourceReplaced      HaltCause = "source-replaced"
	HaltDestinationReplaced HaltCause = "destination-replaced"
	HaltCheckpointLost      HaltCause = "checkpoint-lost"
)

// Halt is why a partition is halted.
type Halt struct {
	Cause HaltCause
	// Key tells this halt from any other of the partition, and is the same after a restart.
	Key string
	// Choices are the resets that end it. There are none if it is tried again by itself.
	Choices []ResetTo
}

// Traffic counts what the destination has acknowledged. Bytes are those of the batches as sent, compressed.
type Traffic struct {
	Records, Bytes int64
}

// PartitionReport is how far a stream is with one partition of the source.
type PartitionReport struct {
	TopicPartition
	State PartitionState
	// Problem says in plain words why it waits or is halted.
	Problem string
	Halt    *Halt
	// Position is the first offset that the destination may lack, Checkpoint is what the group has of
	// that, and End is where the committed records end. Each may be NoOffset.
	Position, Checkpoint, End int64
	// CurrentAt is the time up to which the destination has the partition's records.
	CurrentAt time.Time
	Traffic
}

// LagKnown reports whether Lag and Delay mean anything.
func (p PartitionReport) LagKnown() bool {
	return p.Position != NoOffset && p.End != NoOffset
}

// Lag counts offsets, as Kafka's tools do, so it includes transaction markers and what compaction removed.
func (p PartitionReport) Lag() int64 {
	if p.Position == NoOffset {
		return 0
	}
	return max(0, p.End-p.Position)
}

// Delay is about how long the oldest record that isn't copied has waited.
func (p PartitionReport) Delay(now time.Time) time.Duration {
	if p.Lag() == 0 || p.CurrentAt.IsZero() {
		return 0
	}
	return max(0, now.Sub(p.CurrentAt))
}

// Incident is something that went wrong in a stream, in plain words.
type Incident struct {
	At time.Time
	// Topic is empty if it concerns the whole stream.
	TopicPartition
	Message string
}

// StreamReport is what a worker knows of its share of a stream. Its counts run from the worker's start.
type StreamReport struct {
	// Partitions are those that the group has given the worker, sorted.
	Partitions []PartitionReport
	// Problem is what keeps the whole stream from working, or empty.
	Problem string
	Traffic
	// Forwarded counts the batches that were sent unopened, and Reencoded the others.
	Forwarded, Reencoded int64
	Errors               int64
}
