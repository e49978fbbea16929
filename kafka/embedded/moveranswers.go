package embedded

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/replicas"
)

func isRate(name string) bool {
	return name == replicas.LeaderRate || name == replicas.FollowerRate
}

// rateFor is the lowest of the brokers', or 0 if none has one.
func (m *mover) rateFor(brokers []int32) (lowest float64) {
	for _, broker := range brokers {
		if rate, err := strconv.ParseFloat(m.rates[broker][replicas.FollowerRate], 64); err == nil && (lowest == 0 || rate < lowest) {
			lowest = rate
		}
	}
	return lowest
}

func (m *mover) configure(broker int32, request *kmsg.IncrementalAlterConfigsRequest, response *kmsg.IncrementalAlterConfigsResponse) {
	if request.ValidateOnly || len(response.Resources) != len(request.Resources) {
		return
	}
	for i, resource := range request.Resources {
		for _, config := range resource.Configs {
			if resource.ResourceType != kmsg.ConfigResourceTypeBroker || response.Resources[i].ErrorCode != 0 || !isRate(config.Name) {
				continue
			}
			if m.rates[broker] == nil {
				m.rates[broker] = map[string]string{}
			}
			if delete(m.rates[broker], config.Name); config.Value != nil {
				m.rates[broker][config.Name] = *config.Value
			}
		}
	}
}

func (m *mover) describeRates(broker int32, response *kmsg.DescribeConfigsResponse) {
	for i := range response.Resources {
		resource := &response.Resources[i]
		if resource.ResourceType != kmsg.ConfigResourceTypeBroker || resource.ErrorCode != 0 {
			continue
		}
		resource.Configs = slices.DeleteFunc(resource.Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool { return isRate(c.Name) })
		for name, value := range m.rates[broker] {
			resource.Configs = append(resource.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: &value, Source: kmsg.ConfigSourceDynamicBrokerConfig})
		}
	}
}

func (m *mover) describeReplicas(response *kmsg.MetadataResponse) {
	for _, answer := range response.Topics {
		topic := m.topics[answer.TopicID]
		for i, p := range answer.Partitions {
			if topic != nil && p.ErrorCode == 0 && int(p.Partition) < len(topic.partitions) {
				moved := topic.partitions[p.Partition]
				answer.Partitions[i].Replicas, answer.Partitions[i].ISR = moved.listed(), moved.replicas
			}
		}
	}
}

func (m *mover) describePages(response *kmsg.DescribeTopicPartitionsResponse) {
	for _, answer := range response.Topics {
		topic := m.topics[answer.TopicID]
		for i, p := range answer.Partitions {
			if topic != nil && p.ErrorCode == 0 && int(p.Partition) < len(topic.partitions) {
				moved := topic.partitions[p.Partition]
				answer.Partitions[i].Replicas, answer.Partitions[i].ISR = moved.listed(), moved.replicas
			}
		}
	}
}

func (m *mover) list(response *kmsg.ListPartitionReassignmentsResponse) {
	for _, topic := range m.topics {
		listed := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.name}
		for i, p := range topic.partitions {
			if p.target != nil {
				listed.Partitions = append(listed.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: int32(i), Replicas: p.listed(), AddingReplicas: p.adding(), RemovingReplicas: without(p.replicas, p.target),
				})
			}
		}
		if len(listed.Partitions) > 0 && response.ErrorCode == 0 {
			response.Topics = append(response.Topics, listed)
		}
	}
}

func (m *mover) describeSizes(broker int32, response *kmsg.DescribeLogDirsResponse) {
	for i := range response.Dirs {
		// kfake gives the logs' size as the volume's, which is then smaller than what is free of it.
		response.Dirs[i].TotalBytes += response.Dirs[i].UsableBytes
	}
	for _, topic := range m.topics {
		for _, dir := range response.Dirs {
			at := slices.IndexFunc(dir.Topics, func(t kmsg.DescribeLogDirsResponseDirTopic) bool { return t.Topic == topic.name })
			if at < 0 {
				continue
			}
			for i, p := range dir.Topics[at].Partitions {
				if int(p.Partition) < len(topic.partitions) && slices.Contains(topic.partitions[p.Partition].adding(), broker) {
					dir.Topics[at].Partitions[i].Size = topic.partitions[p.Partition].copied
				}
			}
		}
	}
}
