package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// epochEndsForClients is the version of OffsetForLeaderEpoch that came with Kafka 2.3. Earlier ones are for brokers only.
const epochEndsForClients = 3

// EpochEnds reads where a leader epoch of each partition ends in the log as it is now. That is NoOffset for an epoch that
// the leader can't place. The error says why some are left out.
func (c *Client) EpochEnds(ctx context.Context, epochs map[kafka.TopicPartition]int32) (map[kafka.TopicPartition]int64, error) {
	if len(epochs) == 0 {
		return map[kafka.TopicPartition]int64{}, nil
	}
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	return patiently(ctx, func() (map[kafka.TopicPartition]int64, error) { return c.epochEndsOnce(ctx, epochs) })
}

func (c *Client) epochEndsOnce(ctx context.Context, epochs map[kafka.TopicPartition]int32) (map[kafka.TopicPartition]int64, error) {
	items := map[string][]kmsg.OffsetForLeaderEpochRequestTopicPartition{}
	for at, epoch := range epochs {
		item := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
		item.Partition, item.LeaderEpoch = at.Partition, epoch
		items[at.Topic] = append(items[at.Topic], item)
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // A consumer's.
	for topic, partitions := range items {
		request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic, Partitions: partitions})
	}
	// With a broker down, the answer is that of the others.
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		err = fmt.Errorf("reading leader epochs: %w", c.diagnose(err))
	}
	ends, refusals := map[kafka.TopicPartition]int64{}, map[kafka.TopicPartition]error{}
	if response == nil {
		return ends, err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			at := kafka.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}
			if refusals[at] = kerr.ErrorForCode(partition.ErrorCode); refusals[at] == nil {
				ends[at] = partition.EndOffset
			}
		}
	}
	for at := range epochs {
		if _, answered := ends[at]; !answered && err == nil {
			err = fmt.Errorf("reading the leader epochs of partition %d of topic %s: %w", at.Partition, at.Topic, cmp.Or(refusals[at], errNoAnswer))
		}
	}
	return ends, err
}
