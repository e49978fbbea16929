package kafka

import "time"

// Fact is a value that may not have been readable. The zero value is unknown.
type Fact[T any] struct {
	Value T
	Known bool
	// Why says why it is unknown, to follow "since".
	Why string
}

// Known is a fact that was read.
func Known[T any](value T) Fact[T] { return Fact[T]{Value: value, Known: true} }

// Unknown is a fact that couldn't be read.
func Unknown[T any](why string) Fact[T] { return Fact[T]{Why: why} }

// FactScope is what to read beyond a State, to tell what some steps will do.
type FactScope struct {
	Topics []FactRequest
	// Readers are the topics whose groups are wanted.
	Readers []Topic
	// Defaults are topic configs whose value on the broker is wanted. Peers are topics that may inherit them.
	Defaults, Peers []string
}

// FactRequest asks about one topic. Its in-sync replicas are always read.
type FactRequest struct {
	Topic
	// Contents asks for offsets and sizes, and LastWrite for the latest timestamp.
	Contents, LastWrite bool
	// Cutoff, unless it is zero, asks where the records from that time on begin.
	Cutoff time.Time
	// Samples is from how many partitions to take the sizes of recent batches. It needs Contents.
	Samples int
}

// Facts are the answers to a FactScope. They never hold a record's contents.
type Facts struct {
	Topics map[string]TopicFacts
	// Readers has, by topic, the groups that were found. Unseen says why there may be others, or is empty.
	Readers map[string][]Reader
	Unseen  string
	// Defaults has those that could be read.
	Defaults map[string]string
	// Moves say what the reassignments among the steps take, and what stands in their way.
	Moves Findings
	// Late is set if the deadline passed before every broker had answered.
	Late bool
}

// TopicFacts are those of one topic.
type TopicFacts struct {
	Partitions []PartitionFacts
	// Batches are the sizes in bytes of some recent batches.
	Batches Fact[[]int]
}

// None is the timestamp or the offset of a record that isn't there.
const None = -1

// PartitionFacts are those of one partition, as its leader has it.
type PartitionFacts struct {
	// Oldest and End are offsets, and the end includes open transactions.
	Oldest, End Fact[int64]
	// Kept is the offset of the first record from the cutoff on, and Newest the latest timestamp in milliseconds. Either may be None.
	Kept, Newest Fact[int64]
	// Bytes are those on the leader's disk.
	Bytes  Fact[int64]
	InSync Fact[int]
}

// Reader is a group that reads a topic, or has done so.
type Reader struct {
	Group string
	// Live is set if it reads now. Members are those that do, or 0 if the group doesn't tell.
	Live    bool
	Members int
	// Offsets are those committed, by partition. OffsetsUnknown is set if they weren't read, as those of a share group never are.
	Offsets        map[int32]int64
	OffsetsUnknown bool
}
