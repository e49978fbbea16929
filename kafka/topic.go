// Package kafka is the vocabulary that every other package shares: topics, ACLs
// and the state of a cluster.
package kafka

import (
	"errors"
	"fmt"
	"strings"
)

// Topic is a topic as a cluster holds it.
type Topic struct {
	Name string
	// ID tells a topic from a later one of the same name. Brokers before 2.8 have none.
	ID         string
	Internal   bool
	Partitions int
	// ReplicationFactor is the fewest replicas that a partition has, and MostReplicas
	// the most. They differ only after a partial reassignment.
	ReplicationFactor int
	MostReplicas      int
	// Reassigning is set while replicas of any partition are being moved.
	Reassigning bool
	// MayBeReassigning is set if a replica is out of sync, and the cluster doesn't tell whether that is why:
	// before Kafka 2.4, or to a login that may not describe the cluster.
	MayBeReassigning bool
	// Overrides are the configs set on the topic itself; Inherited are the broker's values
	// for the rest. Both are nil unless the topic was in the scope of the read.
	Overrides map[string]string
	Inherited map[string]string
}

// CountPartition takes in a partition with this many replicas, less those that a reassignment is removing.
func (t *Topic) CountPartition(replicas int) {
	if t.Partitions == 0 || replicas < t.ReplicationFactor {
		t.ReplicationFactor = replicas
	}
	t.Partitions, t.MostReplicas = t.Partitions+1, max(t.MostReplicas, replicas)
}

// MaxTopicNameLength is Kafka's limit.
const MaxTopicNameLength = 249

// CheckTopicName says why Kafka would refuse a name.
func CheckTopicName(name string) error {
	switch name {
	case "":
		return errors.New("it is empty")
	case ".", "..":
		return errors.New(`"." and ".." are reserved`)
	}
	for _, r := range name {
		if !isTopicNameRune(r) {
			return fmt.Errorf(`it contains %+q; use ASCII letters, digits, ".", "_" and "-"`, string(r))
		}
	}
	if len(name) > MaxTopicNameLength {
		return fmt.Errorf("it has %d characters, and the limit is %d", len(name), MaxTopicNameLength)
	}
	return nil
}

func isTopicNameRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' ||
		r == '.' || r == '_' || r == '-'
}

// CollisionKey is equal for names that Kafka won't hold together, such as a.b and a_b.
func CollisionKey(name string) string {
	return strings.ReplaceAll(name, ".", "_")
}

// IsInternalTopic reports whether Kafka itself creates and manages a topic of this name.
func IsInternalTopic(name string) bool {
	switch name {
	case "__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata":
		return true
	}
	return false
}
