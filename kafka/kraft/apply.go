package kraft

import "kastellan/kafka"

type newTopic struct {
	name string
	id   UUID
}

func (r newTopic) apply(s *state) bool {
	// The controller frees a name and an id before it uses them again. If it didn't, the later record wins.
	earlier, named := s.topicIDs[r.name]
	if named {
		delete(s.topics, earlier)
	}
	if other := s.topics[r.id]; other != nil {
		delete(s.topicIDs, other.name)
	}
	s.topics[r.id], s.topicIDs[r.name] = &topicState{name: r.name, partitions: map[int32]*Partition{}}, r.id
	return true
}

type removeTopic UUID

// No records follow for its partitions and configs.
func (r removeTopic) apply(s *state) bool {
	if topic := s.topics[r]; topic != nil {
		delete(s.topicIDs, topic.name)
		delete(s.configs, Resource{TopicResource, topic.name})
	}
	return drop(s.topics, UUID(r))
}

type newPartition struct {
	topic UUID
	Partition
}

func (r *newPartition) apply(s *state) bool {
	topic := s.topics[r.topic]
	if topic != nil {
		topic.partitions[r.Number] = &r.Partition
	}
	return topic != nil
}

// partitionChange has nil for each list that stays as it is.
type partitionChange newPartition

const sameLeader = -2

func (r *partitionChange) apply(s *state) bool {
	topic := s.topics[r.topic]
	if topic == nil || topic.partitions[r.Number] == nil {
		return false
	}
	p := topic.partitions[r.Number]
	replace(&p.Replicas, r.Replicas)
	replace(&p.InSync, r.InSync)
	replace(&p.Joining, r.Joining)
	replace(&p.Leaving, r.Leaving)
	replace(&p.Eligible, r.Eligible)
	replace(&p.LastKnown, r.LastKnown)
	replace(&p.directories, r.directories)
	if r.Leader != sameLeader {
		p.Leader = r.Leader
		p.LeaderEpoch++
	}
	return true
}

func replace[T any](list *[]T, with []T) {
	if with != nil {
		*list = with
	}
}

// clearEligible names a topic, or is empty for all.
type clearEligible string

func (r clearEligible) apply(s *state) bool {
	topics := s.topics
	if r != "" {
		id, exists := s.topicIDs[string(r)]
		if !exists {
			return false
		}
		topics = map[UUID]*topicState{id: s.topics[id]}
	}
	for _, topic := range topics {
		for _, p := range topic.partitions {
			p.Eligible, p.LastKnown = nil, nil
		}
	}
	return true
}

type configChange struct {
	resource Resource
	name     string
	// value is nil if it is sensitive.
	value   *string
	removed bool
}

func (r configChange) apply(s *state) bool {
	setIn(s.configs, r.resource, r.name, r.value, r.removed)
	return true
}

type newACL struct {
	id UUID
	kafka.ACL
}

func (r newACL) apply(s *state) bool {
	s.acls[r.id] = r.ACL
	return true
}

type removeACL UUID

func (r removeACL) apply(s *state) bool { return drop(s.acls, UUID(r)) }

type registerBroker Broker

func (r registerBroker) apply(s *state) bool {
	s.brokers[r.ID] = Broker(r)
	return true
}

type unregisterBroker int32

func (r unregisterBroker) apply(s *state) bool { return drop(s.brokers, int32(r)) }

type brokerChange struct {
	id int32
	// fenced is 1, -1 for unfenced, or 0 for no change.
	fenced      int8
	directories []UUID
}

func (r brokerChange) apply(s *state) bool {
	broker, registered := s.brokers[r.id]
	if !registered {
		return false
	}
	if r.fenced != 0 {
		broker.Fenced = r.fenced > 0
	}
	if len(r.directories) > 0 {
		broker.directories = r.directories
	}
	s.brokers[r.id] = broker
	return true
}

type quotaChange struct {
	entity  kafka.QuotaEntity
	key     kafka.QuotaKey
	value   float64
	removed bool
}

func (r quotaChange) apply(s *state) bool {
	setIn(s.quotas, r.entity, r.key, r.value, r.removed)
	return true
}

type newCredential struct {
	credentialKey
	iterations int
}

func (r newCredential) apply(s *state) bool {
	s.credentials[r.credentialKey] = r.iterations
	return true
}

type removeCredential credentialKey

func (r removeCredential) apply(s *state) bool { return drop(s.credentials, credentialKey(r)) }

type featureLevel struct {
	name  string
	level int16
}

func (r featureLevel) apply(s *state) bool {
	if s.features[r.name] = r.level; r.level == 0 {
		delete(s.features, r.name)
	}
	return true
}

type unknownType int

// A log that made up a type for each record would otherwise take memory by its size.
const mostUnknownTypes = 100

func (r unknownType) apply(s *state) bool {
	if s.skipped[int(r)] == 0 && len(s.skipped) >= mostUnknownTypes {
		r = -1
	}
	s.skipped[int(r)]++
	return true
}

// marker begins or ends a transaction. The replay acts on those that fit, and applies only one that ends none.
type marker int

const (
	begin marker = iota
	commit
	abort
)

func (marker) apply(*state) bool { return false }
