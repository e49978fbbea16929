package kafka

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Partitioning says which partition of the destination a record goes to.
type Partitioning string

// ByIdentity keeps the partition's number. ByKey hashes as Kafka's Java producer does.
const (
	ByIdentity Partitioning = "identity"
	ByKey      Partitioning = "key"
)

// Start says where a stream begins in the topics that exist when it is applied. Topics and
// partitions that come later are always copied whole.
type Start string

// With NoStart, a partition goes on only from an offset that the stream's group has, and otherwise halts.
// That holds for later topics and partitions too.
const (
	Earliest Start = "earliest"
	Latest   Start = "latest"
	NoStart  Start = "none"
)

// Stream is a mirror stream as it was approved, with its defaults filled in. Its JSON is stored
// and hashed, so a new field must be left out when it is empty.
type Stream struct {
	Name string `json:"name"`
	// Source and Destination are the names whose logins are used, and the ids are the clusters that they must lead to.
	Source        string `json:"source"`
	SourceID      string `json:"source_id"`
	Destination   string `json:"destination"`
	DestinationID string `json:"destination_id"`
	// One of Topics, which is sorted, and Pattern is set.
	Topics  []string `json:"topics,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	// At most one of Prefix and Rename is set, and Rename only for a single topic.
	Prefix            string       `json:"prefix,omitempty"`
	Rename            string       `json:"rename,omitempty"`
	Partitioning      Partitioning `json:"partitioning"`
	Start             Start        `json:"start"`
	MaxBytesPerSecond int64        `json:"max_bytes_per_second,omitempty"`
	// GroupID is the consumer group on the source that holds the checkpoints.
	GroupID string `json:"group_id"`
	// Groups are the consumer groups whose offsets are carried over, sorted. They need ByIdentity.
	Groups []string `json:"groups,omitempty"`
	// MaxWorkers is how many workers may have partitions at once, or 0 for all. The others stand by.
	MaxWorkers int `json:"max_workers,omitempty"`
	// Labels are people's own notes, such as an owner.
	Labels map[string]string `json:"labels,omitempty"`
}

// Equal reports whether two definitions are the same in every field.
func (s Stream) Equal(other Stream) bool {
	same := slices.Equal(s.Topics, other.Topics) && slices.Equal(s.Groups, other.Groups) && maps.Equal(s.Labels, other.Labels)
	s.Topics, s.Groups, s.Labels = other.Topics, other.Groups, other.Labels
	return same && reflect.DeepEqual(s, other)
}

// DefaultGroupID names the destination, so that streams of two consoles don't share checkpoints.
func DefaultGroupID(destinationID, stream string) string {
	return "kastellan." + destinationID + "." + stream
}

// CompilePattern compiles a stream's pattern, which must match a whole name.
func CompilePattern(pattern string) (*regexp.Regexp, error) {
	// Alone first, since "a)|(b" compiles once it is wrapped.
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + pattern + ")$")
}

// Matcher gives the test of whether the stream copies a topic. A pattern leaves out names that
// start with two underscores, which are Kafka's own and its components'.
func (s Stream) Matcher() func(topic string) bool {
	if s.Pattern == "" {
		return func(topic string) bool {
			_, listed := slices.BinarySearch(s.Topics, topic)
			return listed
		}
	}
	pattern, err := CompilePattern(s.Pattern)
	return func(topic string) bool {
		return err == nil && !strings.HasPrefix(topic, "__") && pattern.MatchString(topic)
	}
}

// CopyOf is the name that a topic has on the destination.
func (s Stream) CopyOf(topic string) string {
	if s.Rename != "" {
		return s.Rename
	}
	return s.Prefix + topic
}

// SourceOf is the topic whose copy would have this name, if the stream copies one.
func (s Stream) SourceOf(name string) (topic string, copies bool) {
	if s.Rename != "" && len(s.Topics) == 1 {
		return s.Topics[0], name == s.Rename
	}
	topic, copies = strings.CutPrefix(name, s.Prefix)
	return topic, copies && s.Matcher()(topic)
}

// Route is a topic that a stream copies.
type Route struct {
	Source, Destination string
	// Starts has, by partition, the offset at which to begin without a checkpoint. It holds only for the
	// topic with the id StartsID. Any other partition begins at its oldest record.
	Starts   []int64
	StartsID string
	// Checkpointed is how many partitions, counted from 0, have had a checkpoint. If one of those has none
	// now, it was lost, and the partition halts.
	Checkpointed int
}

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// Compare orders partitions by topic, and then by number.
func (p TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Partition, other.Partition))
}

// RunMode is what people have asked of a stream as a whole.
type RunMode string

// A paused stream stays in its group, and a stopped one leaves it.
const (
	ModeRunning RunMode = "running"
	ModePaused  RunMode = "paused"
	ModeStopped RunMode = "stopped"
)

// StreamControl is what people have asked of a stream outside its spec. Its JSON is stored.
type StreamControl struct {
	Mode   RunMode          `json:"mode"`
	Paused []TopicPartition `json:"paused,omitzero"`
	Resets []Reset          `json:"resets,omitempty"`
	// CutOver is set by changes, and never by an order.
	CutOver *CutOver `json:"cut_over,omitempty"`
}

// ResetTo is where a halted partition goes on.
type ResetTo string

// FromOldest is the oldest record that the source has since the stream's start, FromCheckpoint is where
// the partition halted, and FromEnd leaves out all that the source has now.
const (
	FromOldest     ResetTo = "oldest"
	FromCheckpoint ResetTo = "checkpoint"
	FromEnd        ResetTo = "end"
)

// Reset is a person's answer to a halt. It acts only on the halt with its key, so it is harmless once that is over.
type Reset struct {
	TopicPartition
	HaltKey string  `json:"halt_key"`
	To      ResetTo `json:"to"`
}
