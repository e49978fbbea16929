// Package replicas works out how to give topics another replication factor: which brokers gain or lose a
// replica, what must be throttled, and how far a move has got. It is pure.
package replicas

import (
	"maps"
	"slices"

	"kastellan/kafka"
)

// NoLeader is the leader of a partition that is offline.
const NoLeader = kafka.NoLeader

// Layout is where the replicas of some topics were at one time.
type Layout struct {
	ClusterID string
	// Racks has every live broker. Those with no rack share the empty one, as they do for Kafka.
	Racks map[int32]string
	// Load counts each broker's replicas, of all topics that were listed.
	Load map[int32]int
	// Topics lacks those that don't exist.
	Topics map[string]Topic
}

// Topic has its partitions in order.
type Topic struct {
	ID         string
	Partitions []Partition
}

// Partition is one partition's replicas. While it is reassigned, they are the old and the new together.
type Partition struct {
	Leader           int32
	Replicas, InSync []int32
	// Target is set while it is reassigned.
	Target []int32
	// Sizes has the bytes on disk of each replica whose broker has told.
	Sizes map[int32]int64
}

// Size is that of the leader's log.
func (p Partition) Size() (bytes int64, known bool) {
	bytes, known = p.Sizes[p.Leader]
	return bytes, known
}

// Live reports whether a broker is up.
func (l *Layout) Live(broker int32) bool {
	_, live := l.Racks[broker]
	return live
}

// Brokers lists the live ones, in order.
func (l *Layout) Brokers() []int32 {
	return slices.Sorted(maps.Keys(l.Racks))
}

// Down keeps the brokers that aren't live.
func (l *Layout) Down(brokers []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(brokers), l.Live)
}

// RacksOf counts the racks that live ones of the brokers are in.
func (l *Layout) RacksOf(brokers []int32) int {
	racks := map[string]bool{}
	for _, broker := range brokers {
		if rack, live := l.Racks[broker]; live {
			racks[rack] = true
		}
	}
	return len(racks)
}

// Move gives one topic a replication factor. Its JSON is stored.
type Move struct {
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id"`
	Factor  int    `json:"factor"`
	// Shifts leaves out the partitions that have the factor already.
	Shifts []Shift `json:"shifts"`
	// Refusal is why some shift was not started.
	Refusal string `json:"refusal,omitempty"`
	// Ended is set once the move's result has been recorded.
	Ended bool `json:"ended,omitempty"`
}

// Shift is the replicas of a partition, before and after.
type Shift struct {
	Partition int32   `json:"partition"`
	From      []int32 `json:"from"`
	To        []int32 `json:"to"`
}

// Added lists the brokers that get a copy.
func (s Shift) Added() []int32 {
	return without(s.To, s.From)
}

// Names lists the topics of moves.
func Names(moves []Move) []string {
	names := make([]string, len(moves))
	for i, move := range moves {
		names[i] = move.Topic
	}
	return names
}

// Open keeps the moves that haven't ended.
func Open(moves []Move) []Move {
	return slices.DeleteFunc(slices.Clone(moves), func(m Move) bool { return m.Ended })
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(some, item) })
}

func within(all, some []int32) []int32 {
	return without(all, without(all, some))
}

func sameBrokers(a, b []int32) bool {
	return len(a) == len(b) && len(without(a, b)) == 0
}
