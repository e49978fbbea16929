package kafka

import "slices"

// NoLeader is the leader of a partition that is offline.
const NoLeader = -1

// Partition says where a partition's replicas are, and how they do.
type Partition struct {
	Number, Leader int32
	// Replicas has the preferred leader first. Offline are those on a broker that is gone, or on a failed disk.
	Replicas, InSync, Offline []int32
	// Joining are the replicas that a reassignment is adding.
	Joining []int32
	// Eligible are out of sync, yet have every committed record. LastKnown were eligible until an unclean shutdown.
	Eligible, LastKnown []int32
}

// Health counts partitions. As in Kafka's topic tool, one that is offline counts as under its minimum too.
type Health struct {
	Partitions, UnderReplicated, UnderMinimum, Offline int
	// Unjudged are under-replicated, in a topic whose min.insync.replicas couldn't be read.
	Unjudged int
}

// Plus adds two counts.
func (h Health) Plus(o Health) Health {
	return Health{h.Partitions + o.Partitions, h.UnderReplicated + o.UnderReplicated, h.UnderMinimum + o.UnderMinimum, h.Offline + o.Offline, h.Unjudged + o.Unjudged}
}

// Condition is the worst that holds for some partitions.
type Condition string

// UnderMinimum is fewer in-sync replicas than min.insync.replicas, so that writes with acks=all are refused.
const (
	Healthy         Condition = "healthy"
	UnderReplicated Condition = "under-replicated"
	UnderMinimum    Condition = "under-min-isr"
	Offline         Condition = "offline"
)

// Conditions lists them from the best to the worst.
func Conditions() []Condition {
	return []Condition{Healthy, UnderReplicated, UnderMinimum, Offline}
}

// Worst is the worst condition among the partitions, and how many are in it.
func (h Health) Worst() (Condition, int) {
	switch {
	case h.Offline > 0:
		return Offline, h.Offline
	case h.UnderMinimum > 0:
		return UnderMinimum, h.UnderMinimum
	case h.UnderReplicated > 0:
		return UnderReplicated, h.UnderReplicated
	}
	return Healthy, 0
}

// Short reports whether too few replicas are in sync. Those that are only joining aren't missed.
func (p Partition) Short() bool {
	return len(p.InSync) < len(p.Replicas)-len(p.Joining)
}

// Health judges a partition by its topic's min.insync.replicas. Like brokers since 3.7, it asks for no more than there are replicas.
func (p Partition) Health(minInSync Fact[int]) Health {
	h := Health{Partitions: 1}
	if p.Short() {
		h.UnderReplicated = 1
	}
	switch {
	case p.Leader == NoLeader:
		h.Offline, h.UnderMinimum = 1, 1
	case !p.Short():
	case !minInSync.Known:
		h.Unjudged = 1
	case len(p.InSync) < minInSync.Value:
		h.UnderMinimum = 1
	}
	return h
}

// On reports whether a broker has a replica.
func (p Partition) On(broker int) bool {
	return slices.ContainsFunc(p.Replicas, func(id int32) bool { return int(id) == broker })
}

// PlacedTopic is a topic with its partitions.
type PlacedTopic struct {
	Topic
	// Placed is in the order of the partitions' numbers.
	Placed []Partition
	// MinInSync may be left unknown while no partition is short of replicas.
	MinInSync Fact[int]
	Health    Health
	// Bytes is the size of one copy: that of the leaders' logs, without what tiered storage has moved away.
	Bytes Fact[int64]
}

// Judge sets Health from the partitions.
func (t *PlacedTopic) Judge() {
	t.Health = Health{}
	for _, p := range t.Placed {
		t.Health = t.Health.Plus(p.Health(t.MinInSync))
	}
}

// IsSystem reports whether the topic is Kafka's own or the console's, and so no team's.
func (t Topic) IsSystem() bool {
	return t.Internal || IsInternalTopic(t.Name) || t.Name == LedgerTopic
}

// ConfigSource is where a config's value comes from.
type ConfigSource string

// The sources, from the one that wins to the one that yields.
const (
	SetOnTopic    ConfigSource = "topic"
	SetOnBroker   ConfigSource = "broker"
	SetOnCluster  ConfigSource = "cluster"
	SetInFile     ConfigSource = "file"
	BuiltIn       ConfigSource = "default"
	UnknownSource ConfigSource = "unknown"
)

// ConfigEntry is a config of a topic or a broker.
type ConfigEntry struct {
	Name string `json:"name"`
	// Value is nil if the config has none, and always if it is Sensitive.
	Value     *string      `json:"value"`
	Source    ConfigSource `json:"source"`
	Sensitive bool         `json:"sensitive,omitempty"`
	ReadOnly  bool         `json:"read_only,omitempty"`
}

// TopicDetail is all that a cluster says of one topic.
type TopicDetail struct {
	PlacedTopic
	// TellsEligible is false where brokers lack DescribeTopicPartitions, and so name no eligible leaders.
	TellsEligible bool
	// Logs has the offsets and the size of each of Placed.
	Logs []PartitionFacts
	// Configs are sorted by name.
	Configs Fact[[]ConfigEntry]
}

// Records adds up the spans of the partitions' offsets. Compaction and transactions leave fewer records than that.
func (t TopicDetail) Records() Fact[int64] {
	var sum int64
	for _, log := range t.Logs {
		span := log.Span()
		if !span.Known {
			return span
		}
		sum += span.Value
	}
	return Known(sum)
}

// Span is how many offsets lie between the oldest and the end.
func (f PartitionFacts) Span() Fact[int64] {
	switch {
	case !f.Oldest.Known:
		return f.Oldest
	case !f.End.Known:
		return f.End
	}
	// The two are separate calls, between which records may be written and deleted.
	return Known(max(0, f.End.Value-f.Oldest.Value))
}
