package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// These are what ListOffsets takes for a time, and for an isolation level.
const (
	oldestOffset  = -2
	endOffset     = -1
	readAll       = 0
	readCommitted = 1
)

// Offsets reads the range of each partition of topics from a listing, by topic and partition.
// An open transaction holds the end back. It gives the whole answer or an error.
func (c *Client) Offsets(ctx context.Context, topics []kafka.Topic) (map[string][]kafka.OffsetRange, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	ranges := make(map[string][]kafka.OffsetRange, len(topics))
	if len(topics) == 0 {
		return ranges, nil
	}
	// The oldest comes first, so that it is never past the end.
	oldest, err := c.listOffsets(ctx, topics, oldestOffset, readCommitted)
	if err != nil {
		return nil, err
	}
	ends, err := c.listOffsets(ctx, topics, endOffset, readCommitted)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		ranges[topic.Name] = make([]kafka.OffsetRange, topic.Partitions)
		for i, partition := range partitionsOf(topic) {
			at := kafka.TopicPartition{Topic: topic.Name, Partition: partition}
			ranges[topic.Name][i] = kafka.OffsetRange{Oldest: oldest[at], End: ends[at]}
		}
	}
	return ranges, nil
}

// Watermarks reads where each partition ends, open transactions included. It gives the whole answer or an error.
func (c *Client) Watermarks(ctx context.Context, topics []kafka.Topic) (map[kafka.TopicPartition]int64, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	if len(topics) == 0 {
		return map[kafka.TopicPartition]int64{}, nil
	}
	return c.listOffsets(ctx, topics, endOffset, readAll)
}

func partitionsOf(topic kafka.Topic) []int32 {
	partitions := make([]int32, topic.Partitions)
	for i := range partitions {
		partitions[i] = int32(i)
	}
	return partitions
}

// patiently asks again, for a few seconds, while a leader or a coordinator is being chosen.
func patiently[T any](ctx context.Context, read func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		answer, err := read()
		// franz-go doesn't repeat a request to one broker whose connection breaks.
		if broke := kgo.IsRetryableBrokerErr(err) && attempt < 3; !broke && !kerr.IsRetriable(err) || attempt == 10 {
			return answer, err
		}
		select {
		case <-ctx.Done():
			return answer, err
		case <-time.After(time.Duration(attempt) * 100 * time.Millisecond):
		}
	}
}

func (c *Client) listOffsets(ctx context.Context, topics []kafka.Topic, timestamp int64, isolation int8) (map[kafka.TopicPartition]int64, error) {
	return patiently(ctx, func() (map[kafka.TopicPartition]int64, error) {
		return c.listOffsetsOnce(ctx, topics, timestamp, isolation)
	})
}

func (c *Client) listOffsetsOnce(ctx context.Context, topics []kafka.Topic, timestamp int64, isolation int8) (map[kafka.TopicPartition]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	for _, topic := range topics {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic.Name}
		for _, partition := range partitionsOf(topic) {
			one := kmsg.NewListOffsetsRequestTopicPartition()
			one.Partition, one.Timestamp = partition, timestamp
			asked.Partitions = append(asked.Partitions, one)
		}
		request.Topics = append(request.Topics, asked)
	}
	// With a broker down, the answer is that of the others.
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		err = fmt.Errorf("reading offsets: %w", c.diagnose(err))
	}
	offsets := map[kafka.TopicPartition]int64{}
	if response == nil {
		return offsets, err
	}
	fail := func(topic string, partition int32, cause error) {
		if err == nil {
			err = fmt.Errorf("reading the offsets of partition %d of topic %s: %w", partition, topic, cause)
		}
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if refusal := kerr.ErrorForCode(partition.ErrorCode); refusal != nil {
				fail(topic.Topic, partition.Partition, refusal)
			} else if partition.Offset >= 0 {
				offsets[kafka.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}] = partition.Offset
			}
		}
	}
	for _, topic := range topics {
		for _, partition := range partitionsOf(topic) {
			if _, answered := offsets[kafka.TopicPartition{Topic: topic.Name, Partition: partition}]; !answered {
				fail(topic.Name, partition, errNoAnswer)
			}
		}
	}
	return offsets, err
}

// SomeOffsets is Offsets for work that goes on while a partition has no leader. The error says why some are left out.
func (c *Client) SomeOffsets(ctx context.Context, topics []kafka.Topic) (map[kafka.TopicPartition]kafka.OffsetRange, error) {
	ranges := map[kafka.TopicPartition]kafka.OffsetRange{}
	if len(topics) == 0 {
		return ranges, nil
	}
	list := func(timestamp int64) (map[kafka.TopicPartition]int64, error) {
		ctx, cancel := c.deadline(ctx)
		defer cancel()
		return c.listOffsets(ctx, topics, timestamp, readCommitted)
	}
	oldest, oldestErr := list(oldestOffset)
	ends, err := list(endOffset)
	for at, end := range ends {
		if first, listed := oldest[at]; listed {
			ranges[at] = kafka.OffsetRange{Oldest: first, End: end}
		}
	}
	return ranges, cmp.Or(oldestErr, err)
}

// Sizes has the bytes on disk of the largest replica of each partition. It serves estimates only,
// and a login may well not describe the cluster, so what can't be read is left out.
func (c *Client) Sizes(ctx context.Context, topics []kafka.Topic) map[kafka.TopicPartition]int64 {
	sizes := map[kafka.TopicPartition]int64{}
	// To the broker, no topics means all of them.
	if len(topics) == 0 {
		return sizes
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request := kmsg.NewPtrDescribeLogDirsRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: topic.Name, Partitions: partitionsOf(topic)})
	}
	// With a broker down, the answer is that of the others.
	response, _ := request.RequestWith(ctx, c.franz)
	if response == nil {
		return sizes
	}
	for _, dir := range response.Dirs {
		for _, topic := range dir.Topics {
			for _, partition := range topic.Partitions {
				at := kafka.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}
				sizes[at] = max(sizes[at], partition.Size)
			}
		}
	}
	return sizes
}
