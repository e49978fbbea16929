package embedded

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/replicas"
)

// mover imitates reassignments, which kfake accepts and ignores. No record moves: a new replica only counts
// bytes, at its broker's throttle. It also gives each broker its own rates, where kfake shares them.
type mover struct {
	mu      sync.Mutex
	cluster *kfake.Cluster
	brokers int32
	// topics are those that have been reassigned, by id.
	topics map[[16]byte]*movedTopic
	rates  map[int32]map[string]string
	lastAt time.Time
}

type movedTopic struct {
	name       string
	partitions []*movedPartition
	throttled  bool
}

type movedPartition struct {
	replicas []int32
	// target is set during a reassignment.
	target []int32
	copied int64
}

func without(all, some []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(all), func(broker int32) bool { return slices.Contains(some, broker) })
}

func (p *movedPartition) adding() []int32 {
	return without(p.target, p.replicas)
}

func (p *movedPartition) listed() []int32 {
	return slices.Concat(p.target, without(p.replicas, p.target))
}

// amends spares the frequent requests while there is nothing to imitate.
func (m *mover) amends(key kmsg.Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch key {
	case kmsg.AlterPartitionAssignments, kmsg.IncrementalAlterConfigs, kmsg.DescribeLogDirs:
		return true
	case kmsg.Metadata, kmsg.ListPartitionReassignments, kmsg.DescribeTopicPartitions:
		return len(m.topics) > 0
	default:
		return key == kmsg.DescribeConfigs && len(m.rates) > 0
	}
}

func (m *mover) amend(broker int32, request kmsg.Request, response kmsg.Response) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.copyOn()
	switch response := response.(type) {
	case *kmsg.AlterPartitionAssignmentsResponse:
		m.reassign(request.(*kmsg.AlterPartitionAssignmentsRequest), response)
	case *kmsg.IncrementalAlterConfigsResponse:
		m.configure(broker, request.(*kmsg.IncrementalAlterConfigsRequest), response)
	case *kmsg.DescribeConfigsResponse:
		m.describeRates(broker, response)
	case *kmsg.MetadataResponse:
		m.describeReplicas(response)
	case *kmsg.DescribeTopicPartitionsResponse:
		m.describePages(response)
	case *kmsg.ListPartitionReassignmentsResponse:
		m.list(response)
	case *kmsg.DescribeLogDirsResponse:
		m.describeSizes(broker, response)
	}
}

// topic starts from kfake's placement: the leader, and the brokers after it. New partitions take after the first.
func (m *mover) topic(name string) *movedTopic {
	info := m.cluster.TopicInfo(name)
	if info == nil {
		return &movedTopic{}
	}
	topic := cmp.Or(m.topics[info.TopicID], &movedTopic{name: name})
	m.topics[info.TopicID] = topic
	topic.throttled = info.Configs[replicas.FollowerReplicas] != nil
	partitions := m.cluster.PartitionInfos(name)
	for _, partition := range partitions[min(len(topic.partitions), len(partitions)):] {
		count := min(info.NumReplicas, int(m.brokers))
		if len(topic.partitions) > 0 {
			count = len(topic.partitions[0].listed())
		}
		placed := &movedPartition{}
		for broker := partition.Leader; len(placed.replicas) < count; broker = (broker + 1) % m.brokers {
			placed.replicas = append(placed.replicas, broker)
		}
		topic.partitions = append(topic.partitions, placed)
	}
	return topic
}

// copyOn spends the time since the last request, on one partition of each topic after the other.
func (m *mover) copyOn() {
	passed := time.Since(m.lastAt).Seconds()
	m.lastAt = time.Now()
	for id, topic := range maps.Clone(m.topics) {
		if m.topic(topic.name) != topic {
			delete(m.topics, id)
			continue
		}
		left := passed
		for i, info := range m.cluster.PartitionInfos(topic.name) {
			if i >= len(topic.partitions) || topic.partitions[i].target == nil {
				continue
			}
			p := topic.partitions[i]
			if rate := m.rateFor(p.adding()); topic.throttled && rate > 0 {
				copied := min(int64(left*rate), info.NumBytes-p.copied)
				if p.copied, left = p.copied+copied, left-float64(copied)/rate; p.copied < info.NumBytes {
					continue
				}
			}
			p.replicas, p.target = p.target, nil
		}
	}
}

func (m *mover) reassign(request *kmsg.AlterPartitionAssignmentsRequest, response *kmsg.AlterPartitionAssignmentsResponse) {
	if response.ErrorCode != 0 || len(response.Topics) != len(request.Topics) {
		return
	}
	for i, asked := range request.Topics {
		topic := m.topic(asked.Topic)
		for j, wanted := range asked.Partitions {
			if wanted.Partition < 0 || int(wanted.Partition) >= len(topic.partitions) {
				continue
			}
			p, answer := topic.partitions[wanted.Partition], &response.Topics[i].Partitions[j]
			if wanted.Replicas == nil && p.target != nil && answer.ErrorCode == kerr.NoReassignmentInProgress.Code {
				answer.ErrorCode = 0
			}
			if answer.ErrorCode == 0 {
				p.target, p.copied = wanted.Replicas, 0
			}
		}
	}
}
