package kafka

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// GroupType is the protocol by which a group's members agree on their work.
type GroupType string

// A ConnectGroup is a classic one whose members are Kafka Connect's workers, and an OtherGroup one of any other program that doesn't consume.
const (
	ClassicGroup  GroupType = "classic"
	ConsumerGroup GroupType = "consumer"
	ShareGroup    GroupType = "share"
	StreamsGroup  GroupType = "streams"
	ConnectGroup  GroupType = "connect"
	OtherGroup    GroupType = "other"
)

// Commits reports whether groups of the type keep their place as committed offsets.
func (t GroupType) Commits() bool {
	return t == ClassicGroup || t == ConsumerGroup || t == StreamsGroup
}

// GroupEmpty is the state of a group without members.
const GroupEmpty = "Empty"

// DescribedGroup is all that a coordinator tells of a group.
type DescribedGroup struct {
	Name string
	// State is Kafka's word, such as Stable. It is empty if that couldn't be read.
	State string
	Type  GroupType
	// Protocol is what a classic group's members call theirs, and Assignor is how they share the partitions.
	Protocol, Assignor string
	Coordinator        Broker
	Members            []Consumer
	Offsets            map[TopicPartition]int64
	// Epochs are as in Group. A listing leaves them out.
	Epochs map[TopicPartition]int32
	// NoMembers and NoOffsets say why those are unknown, to follow "since".
	NoMembers, NoOffsets string
}

// Consumer is a member of a group.
type Consumer struct {
	ID, ClientID, Host string
	// InstanceID is set for a static member.
	InstanceID string
	Subscribed []string
	Assigned   []TopicPartition
}

// Topics are those that the member subscribes to or was assigned, sorted.
func (c Consumer) Topics() []string {
	topics := slices.Clone(c.Subscribed)
	for i, at := range c.Assigned {
		if i == 0 || at.Topic != c.Assigned[i-1].Topic {
			topics = append(topics, at.Topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// Topics are those that the group has offsets on, or that a member reads, sorted.
func (g DescribedGroup) Topics() []string {
	topics := map[string]bool{}
	for at := range g.Offsets {
		topics[at.Topic] = true
	}
	for _, member := range g.Members {
		for _, topic := range member.Topics() {
			topics[topic] = true
		}
	}
	return slices.Sorted(maps.Keys(topics))
}

// TopicLog is where the partitions of a topic start and end. Kept is read only for a time that was asked about.
type TopicLog struct {
	ID         string
	Partitions []PartitionFacts
	// Unread says why not even its partitions are known, to follow "since".
	Unread string
}

// GroupPosition is where a group stands in a partition.
type GroupPosition struct {
	TopicPartition
	// Committed is None if there is no commit, or if it is Withheld, as Kafka does on a topic that the login may not describe.
	Committed   int64
	Withheld    bool
	Oldest, End Fact[int64]
	// Owner is the member that reads it, if any.
	Owner *Consumer
}

// Lag is the end less the commit, as Kafka's own tool has it. It is unknown for a commit past the end.
func (p GroupPosition) Lag() (lag int64, known bool) {
	if p.Committed == None || !p.End.Known || p.Ahead() {
		return 0, false
	}
	return p.End.Value - p.Committed, true
}

// Missed is how many offsets were deleted before the group had read them.
func (p GroupPosition) Missed() int64 {
	if p.Committed == None || !p.Oldest.Known {
		return 0
	}
	return max(p.Oldest.Value-p.Committed, 0)
}

// Ahead reports whether the commit is past the end.
func (p GroupPosition) Ahead() bool {
	return p.End.Known && p.Committed > p.End.Value
}

// GroupLag is the lag of some partitions, with how many of them it leaves out.
type GroupLag struct {
	Records int64
	// Counted partitions are in Records. Uncommitted ones have records and no commit, and the lag of Unknown ones can't be told.
	Counted, Uncommitted, Unknown int
	// OutOfRange have a commit before their start or past their end.
	OutOfRange int
	// Hidden is set if topics outside the reader's grants are left out.
	Hidden bool
}

// Partial reports whether the true lag may be more than Records.
func (l GroupLag) Partial() bool {
	return l.Uncommitted > 0 || l.Unknown > 0 || l.Hidden
}

// Known reports whether Records says anything.
func (l GroupLag) Known() bool {
	return l.Counted > 0 || !l.Partial()
}

// Plus adds another lag.
func (l GroupLag) Plus(o GroupLag) GroupLag {
	return GroupLag{l.Records + o.Records, l.Counted + o.Counted, l.Uncommitted + o.Uncommitted, l.Unknown + o.Unknown, l.OutOfRange + o.OutOfRange, l.Hidden || o.Hidden}
}

func (l *GroupLag) count(p GroupPosition) {
	switch lag, known := p.Lag(); {
	case known:
		l.Records, l.Counted = l.Records+lag, l.Counted+1
	case p.Committed != None || !p.End.Known:
		l.Unknown++
	case p.Oldest != p.End:
		l.Uncommitted++
	}
	if p.Ahead() || p.Missed() > 0 {
		l.OutOfRange++
	}
}

// TopicLag is how a group reads one topic.
type TopicLag struct {
	Topic string
	// Members are those that subscribe to it or were assigned some of it.
	Members int
	Lag     GroupLag
}

// GroupSummary is a group in a list.
type GroupSummary struct {
	Name, State string
	Type        GroupType
	Members     int
	// Topics are sorted, and Lag is that of them all. It means nothing unless the type commits.
	Topics               []TopicLag
	Lag                  GroupLag
	NoMembers, NoOffsets string
}

// Within keeps the topics that a reader may see.
func (g GroupSummary) Within(covered func(topic string) bool) GroupSummary {
	hidden := func(t TopicLag) bool { return !covered(t.Topic) }
	if slices.ContainsFunc(g.Topics, hidden) {
		g.Topics = slices.DeleteFunc(slices.Clone(g.Topics), hidden)
		g.total()
		g.Lag.Hidden = true
	}
	return g
}

// On finds a topic among the group's.
func (g GroupSummary) On(topic string) (TopicLag, bool) {
	i, found := slices.BinarySearchFunc(g.Topics, topic, func(t TopicLag, name string) int { return strings.Compare(t.Topic, name) })
	if !found {
		return TopicLag{}, false
	}
	return g.Topics[i], true
}

func (g *GroupSummary) total() {
	g.Lag = GroupLag{}
	for _, topic := range g.Topics {
		g.Lag = g.Lag.Plus(topic.Lag)
	}
	if g.NoOffsets != "" {
		g.Lag.Unknown = max(g.Lag.Unknown, 1)
	}
}

// Positions has every partition of the group's topics, in order. A topic that logs lack doesn't exist, and is left out.
func (g DescribedGroup) Positions(logs map[string]TopicLog) []GroupPosition {
	owners := map[TopicPartition]*Consumer{}
	for i := range g.Members {
		for _, at := range g.Members[i].Assigned {
			owners[at] = &g.Members[i]
		}
	}
	var positions []GroupPosition
	for _, topic := range g.Topics() {
		var partition int32
		for _, facts := range logs[topic].Partitions {
			positions = append(positions, GroupPosition{TopicPartition: TopicPartition{topic, partition}, Committed: None, Oldest: facts.Oldest, End: facts.End})
			partition++
		}
	}
	listed := len(positions)
	addUnlisted := func(at TopicPartition, committed bool) {
		if log, exists := logs[at.Topic]; exists && int(at.Partition) >= len(log.Partitions) {
			unknown := Unknown[int64](cmp.Or(log.Unread, "the broker that was asked doesn't have the partition"))
			positions = append(positions, GroupPosition{TopicPartition: at, Committed: None, Withheld: !committed && log.Unread != "", Oldest: unknown, End: unknown})
		}
	}
	for at := range g.Offsets {
		addUnlisted(at, true)
	}
	for at := range owners {
		if _, committed := g.Offsets[at]; !committed {
			addUnlisted(at, false)
		}
	}
	if len(positions) > listed {
		slices.SortFunc(positions, func(a, b GroupPosition) int { return a.Compare(b.TopicPartition) })
	}
	for i := range positions {
		p := &positions[i]
		if offset, committed := g.Offsets[p.TopicPartition]; committed {
			p.Committed = offset
		}
		p.Owner = owners[p.TopicPartition]
	}
	return positions
}

// Summary adds up the group's Positions.
func (g DescribedGroup) Summary(positions []GroupPosition) GroupSummary {
	summary := GroupSummary{Name: g.Name, State: g.State, Type: g.Type, Members: len(g.Members), NoMembers: g.NoMembers, NoOffsets: g.NoOffsets}
	readers := map[string]int{}
	for _, member := range g.Members {
		for _, topic := range member.Topics() {
			readers[topic]++
		}
	}
	for _, p := range positions {
		if last := len(summary.Topics) - 1; last < 0 || summary.Topics[last].Topic != p.Topic {
			summary.Topics = append(summary.Topics, TopicLag{Topic: p.Topic, Members: readers[p.Topic]})
		}
		if lag := &summary.Topics[len(summary.Topics)-1].Lag; g.NoOffsets != "" || !g.Type.Commits() {
			lag.Unknown++
		} else {
			lag.count(p)
		}
	}
	summary.total()
	return summary
}

// GroupListing is the groups of a cluster.
type GroupListing struct {
	// Groups are sorted by name.
	Groups []GroupSummary
	// Gaps say, a sentence each, why there may be more.
	Gaps []string
}

// GroupDetail is one group, as far as a reader may see it.
type GroupDetail struct {
	GroupSummary
	Protocol, Assignor string
	Coordinator        Broker
	Consumers          []Consumer
	// Positions is empty unless the type commits, and its offsets were read.
	Positions []GroupPosition
}
