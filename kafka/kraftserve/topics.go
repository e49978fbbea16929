package kraftserve

import (
	"cmp"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kraft"
)

// mostPerPage is the default of Kafka's max.request.partition.size.limit.
const mostPerPage = 2000

// notAsked is Kafka's value for operations that the request didn't ask for.
const notAsked = math.MinInt32

// absent is the error for a name that the cluster lacks.
func absent(name string) int16 {
	if kafka.CheckTopicName(name) != nil {
		return kerr.InvalidTopicException.Code
	}
	return kerr.UnknownTopicOrPartition.Code
}

// metadata never creates a topic, whatever the request allows.
func (c call) metadata(request *kmsg.MetadataRequest, response *kmsg.MetadataResponse) {
	response.ClusterID, response.ControllerID = &c.ClusterID, c.brokers[0].ID
	response.UnknownTags.Set(kafka.MetadataLogTag, nil)
	for _, broker := range c.brokers {
		response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: broker.ID, Host: c.self.host, Port: c.self.port, Rack: broker.Rack})
	}
	if request.IncludeClusterAuthorizedOperations {
		response.AuthorizedOperations = mayDescribe
	}
	// Version 0 has no null, and means all by none.
	if request.Topics == nil || request.Version == 0 && len(request.Topics) == 0 {
		for _, topic := range c.Image.Topics {
			response.Topics = append(response.Topics, metadataOf(topic))
		}
	}
	told := map[*kraft.Topic]bool{}
	for _, asked := range request.Topics {
		if topic, missing := c.find(asked, request.Version); topic == nil {
			response.Topics = append(response.Topics, missing)
		} else if !told[topic] {
			response.Topics, told[topic] = append(response.Topics, metadataOf(topic)), true
		}
	}
	for i := range response.Topics {
		if response.Topics[i].AuthorizedOperations = notAsked; request.IncludeTopicAuthorizedOperations {
			response.Topics[i].AuthorizedOperations = mayDescribe
		}
	}
}

// find gives a topic, or else the answer for its absence.
func (c call) find(asked kmsg.MetadataRequestTopic, version int16) (*kraft.Topic, kmsg.MetadataResponseTopic) {
	if asked.TopicID == (kraft.UUID{}) {
		name := cmp.Or(asked.Topic, new(""))
		return c.Image.Topic(*name), kmsg.MetadataResponseTopic{Topic: name, ErrorCode: absent(*name)}
	}
	missing := kmsg.MetadataResponseTopic{TopicID: asked.TopicID, ErrorCode: kerr.UnknownTopicID.Code}
	if version < 12 {
		missing.Topic = new("") // It can't be null yet.
	}
	return c.byID[asked.TopicID], missing
}

func metadataOf(topic *kraft.Topic) kmsg.MetadataResponseTopic {
	answer := kmsg.MetadataResponseTopic{Topic: &topic.Name, TopicID: topic.ID, IsInternal: kafka.IsInternalTopic(topic.Name)}
	answer.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, p := range topic.Partitions {
		answer.Partitions[i] = kmsg.MetadataResponseTopicPartition{
			Partition: p.Number, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.InSync, OfflineReplicas: p.Offline,
		}
		if p.Leader == kafka.NoLeader {
			answer.Partitions[i].ErrorCode = kerr.LeaderNotAvailable.Code
		}
	}
	return answer
}

// describeTopicPartitions gives one page. Its cursor names the first partition that isn't on it.
func (c call) describeTopicPartitions(request *kmsg.DescribeTopicPartitionsRequest, response *kmsg.DescribeTopicPartitionsResponse) {
	cursor := cmp.Or(request.Cursor, &kmsg.DescribeTopicPartitionsRequestCursor{})
	names := c.namesAsked(request)
	from, listed := slices.BinarySearch(names, cursor.Topic)
	if request.Cursor != nil && (cursor.Partition < 0 || len(request.Topics) > 0 && !listed) {
		// As in Kafka, the error has no place but on the topics that were named.
		for _, asked := range request.Topics {
			response.Topics = append(response.Topics, kmsg.DescribeTopicPartitionsResponseTopic{Topic: &asked.Topic, ErrorCode: kerr.InvalidRequest.Code})
		}
		return
	}
	room := int(max(1, min(mostPerPage, request.ResponsePartitionLimit)))
	for _, name := range names[from:] {
		if room == 0 {
			response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			return
		}
		answer := kmsg.DescribeTopicPartitionsResponseTopic{Topic: &name, IsInternal: kafka.IsInternalTopic(name)}
		var rest []kraft.Partition
		if topic := c.Image.Topic(name); topic == nil {
			answer.ErrorCode = absent(name)
		} else if answer.TopicID, rest = topic.ID, topic.Partitions; name == cursor.Topic {
			first, _ := slices.BinarySearchFunc(rest, cursor.Partition, func(p kraft.Partition, number int32) int { return cmp.Compare(p.Number, number) })
			rest = rest[first:]
		}
		taken := min(room, len(rest))
		for _, partition := range rest[:taken] {
			answer.Partitions = append(answer.Partitions, described(partition))
		}
		response.Topics, room = append(response.Topics, answer), room-taken
		if taken < len(rest) {
			response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: rest[taken].Number}
			return
		}
	}
}

// namesAsked are sorted. A request with none asks for all.
func (c call) namesAsked(request *kmsg.DescribeTopicPartitionsRequest) (names []string) {
	if len(request.Topics) == 0 {
		for _, topic := range c.Image.Topics {
			names = append(names, topic.Name)
		}
		return names
	}
	for _, asked := range request.Topics {
		names = append(names, asked.Topic)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func described(p kraft.Partition) kmsg.DescribeTopicPartitionsResponseTopicPartition {
	return kmsg.DescribeTopicPartitionsResponseTopicPartition{
		Partition: p.Number, LeaderID: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.InSync, OfflineReplicas: p.Offline,
		// Brokers send these empty, never null.
		EligibleLeaderReplicas: append([]int32{}, p.Eligible...), LastKnownELR: append([]int32{}, p.LastKnown...),
	}
}

func (c call) listReassignments(request *kmsg.ListPartitionReassignmentsRequest, response *kmsg.ListPartitionReassignmentsResponse) {
	type topicPartition struct {
		topic  string
		number int32
	}
	asked := map[topicPartition]bool{}
	for _, topic := range request.Topics {
		for _, number := range topic.Partitions {
			asked[topicPartition{topic.Topic, number}] = true
		}
	}
	for _, topic := range c.Image.Topics {
		answer := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.Name}
		for _, p := range topic.Partitions {
			if p.Reassigning() && (request.Topics == nil || asked[topicPartition{topic.Name, p.Number}]) {
				answer.Partitions = append(answer.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: p.Number, Replicas: p.Replicas, AddingReplicas: p.Joining, RemovingReplicas: p.Leaving,
				})
			}
		}
		if answer.Partitions != nil {
			response.Topics = append(response.Topics, answer)
		}
	}
}
