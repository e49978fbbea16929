package kafka

import (
	"slices"
	"strings"
)

// Survey is a cluster's brokers and topics at one time. It is not changed once it has been read.
type Survey struct {
	// Brokers are sorted by id. They include those that hold replicas and are gone.
	Brokers []SurveyedBroker
	// Controller is the id of the active controller. Under KRaft it may be no broker's.
	Controller Fact[int]
	// Topics are sorted by name.
	Topics []PlacedTopic
}

// SurveyedBroker is a broker with its disks.
type SurveyedBroker struct {
	Broker
	Rack string
	// Gone is a broker that partitions name, but the cluster doesn't list. It has no address.
	Gone bool
	// Silent is a listed broker that didn't answer the console.
	Silent bool
	Dirs   Fact[[]LogDir]
}

// LogDir is one of a broker's log directories.
type LogDir struct {
	Path string
	// Problem is set if it has failed. The rest then means nothing.
	Problem string
	// Replicas and Bytes count the logs in it.
	Replicas int
	Bytes    int64
	// Total and Free are of its volume, which other directories may share.
	Total, Free Fact[int64]
}

// Full is the share of the volume that is in use, from 0 to 1.
func (d LogDir) Full() (share float64, known bool) {
	if !d.Total.Known || !d.Free.Known || d.Total.Value <= 0 || d.Free.Value > d.Total.Value {
		return 0, false
	}
	return 1 - float64(d.Free.Value)/float64(d.Total.Value), true
}

// Bytes is the size of all its logs.
func (b SurveyedBroker) Bytes() Fact[int64] {
	sum := Fact[int64]{Known: b.Dirs.Known, Why: b.Dirs.Why}
	for _, dir := range b.Dirs.Value {
		if dir.Problem != "" {
			return Unknown[int64]("a log directory has failed")
		}
		sum.Value += dir.Bytes
	}
	return sum
}

// Topic is nil if the survey has none of that name.
func (s *Survey) Topic(name string) *PlacedTopic {
	if i, found := slices.BinarySearchFunc(s.Topics, name, func(t PlacedTopic, name string) int { return strings.Compare(t.Name, name) }); found {
		return &s.Topics[i]
	}
	return nil
}

// BrokerLoad is a broker with its share of some topics.
type BrokerLoad struct {
	SurveyedBroker
	// OutOfSync are those of its Replicas that have fallen behind.
	Leaders, Replicas, OutOfSync int
}

// Summary is a survey in figures, over the topics that one person may see.
type Summary struct {
	Brokers    []BrokerLoad
	Controller Fact[int]
	// System is how many of the Topics are Kafka's own or the console's.
	Topics, System int
	Health         Health
	// Partial is set if the person's grants cover only some names. The brokers then have no Dirs.
	Partial bool
}

// Summarize counts the topics that covers accepts, or all if it is nil.
func (s *Survey) Summarize(covers func(topic string) bool) Summary {
	sum := Summary{Controller: s.Controller, Partial: covers != nil, Brokers: make([]BrokerLoad, len(s.Brokers))}
	loads := make(map[int]*BrokerLoad, len(s.Brokers))
	for i, broker := range s.Brokers {
		if sum.Partial {
			broker.Dirs = Unknown[[]LogDir]("disks hold every team's topics, and take a grant without a prefix")
		}
		sum.Brokers[i].SurveyedBroker, loads[broker.ID] = broker, &sum.Brokers[i]
	}
	for i := range s.Topics {
		topic := &s.Topics[i]
		if sum.Partial && !covers(topic.Name) {
			continue
		}
		if sum.Topics++; topic.IsSystem() {
			sum.System++
		}
		sum.Health = sum.Health.Plus(topic.Health)
		for _, p := range topic.Placed {
			p.addTo(loads)
		}
	}
	return sum
}

func (p Partition) addTo(loads map[int]*BrokerLoad) {
	for _, id := range p.Replicas {
		load := loads[int(id)]
		if load == nil {
			continue
		}
		if load.Replicas++; id == p.Leader {
			load.Leaders++
		}
		if !slices.Contains(p.InSync, id) && !slices.Contains(p.Joining, id) {
			load.OutOfSync++
		}
	}
}

// Bytes is the size of all logs, on as many brokers as told theirs. It is unknown if none did.
func (s Summary) Bytes() (sum Fact[int64], brokers int) {
	for _, broker := range s.Brokers {
		if bytes := broker.Bytes(); bytes.Known {
			sum, brokers = Known(sum.Value+bytes.Value), brokers+1
		} else if !sum.Known {
			sum = bytes
		}
	}
	return sum, brokers
}

// OwnedTopic is a topic of a survey, with its specs.
type OwnedTopic struct {
	PlacedTopic
	// Owners are the specs that own it, of those that the person may know of. Managed counts the others too.
	Owners  []string
	Managed bool
}

// TopicPage is a page of the topics that a search finds.
type TopicPage struct {
	Topics []OwnedTopic
	// Found is how many the search finds, and Seen how many the person may see. System more would be found, were they asked for.
	Found, Seen, System int
	// Number counts from 1 to Pages.
	Number, Pages int
	// Partial is set if the person's grants cover only some names.
	Partial bool
	Freshness
}

// AilingPartition is one that is not healthy.
type AilingPartition struct {
	Topic string
	Partition
	Condition Condition
}

// BrokerDetail is all that one person may see of a broker.
type BrokerDetail struct {
	BrokerLoad
	IsController bool
	// Ailing are the partitions with a replica on it that aren't healthy, the worst first.
	Ailing  []AilingPartition
	Configs Fact[[]ConfigEntry]
	Partial bool
	Freshness
}
