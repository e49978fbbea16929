package cluster

import (
	"context"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

const (
	// newestOffset asks ListOffsets for the record with the latest timestamp. Before firstWithNewest, it would get the oldest.
	newestOffset    = -3
	firstWithNewest = 7
)

// notAsked is the time of a partition that a ListOffsets call leaves out.
const notAsked = math.MinInt64

func (c *Client) readPositions(ctx context.Context, leader int32, partitions []led) {
	var reads sync.WaitGroup
	for _, pick := range []func(led) (int64, *kafka.Fact[int64]){
		func(p led) (int64, *kafka.Fact[int64]) { return oldestOffset, &p.facts.Oldest },
		func(p led) (int64, *kafka.Fact[int64]) { return endOffset, &p.facts.End },
		func(p led) (int64, *kafka.Fact[int64]) {
			if p.asked.Cutoff.IsZero() {
				return notAsked, nil
			}
			return max(p.asked.Cutoff.UnixMilli(), 0), &p.facts.Kept
		},
		func(p led) (int64, *kafka.Fact[int64]) {
			if !p.asked.LastWrite {
				return notAsked, nil
			}
			return newestOffset, &p.facts.Newest
		},
	} {
		reads.Go(func() { c.readOffsets(ctx, leader, partitions, pick) })
	}
	reads.Wait()
}

// readOffsets makes one call to a leader. pick gives each partition's time, and where the answer goes.
func (c *Client) readOffsets(ctx context.Context, leader int32, partitions []led, pick func(led) (int64, *kafka.Fact[int64])) {
	request, waiting, newest := kmsg.NewPtrListOffsetsRequest(), map[kafka.TopicPartition]*kafka.Fact[int64]{}, false
	for _, p := range partitions {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		timestamp, fact := pick(p)
		if timestamp == notAsked {
			continue
		}
		asked.Partition, asked.Timestamp, waiting[p.TopicPartition], newest = p.Partition, timestamp, fact, timestamp == newestOffset
		if last := len(request.Topics) - 1; last < 0 || request.Topics[last].Topic != p.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, asked)
	}
	if len(waiting) == 0 {
		return
	}
	response, err := askBroker[*kmsg.ListOffsetsResponse](ctx, c, leader, request)
	if err == nil && newest && response.Version < firstWithNewest {
		err = errNoNewest
	}
	if err != nil {
		c.giveUp(waiting, err)
		return
	}
	c.giveUp(waiting, errNoAnswer)
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			switch fact := waiting[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]; {
			case fact == nil:
			case p.ErrorCode != 0:
				fact.Why = c.why(kerr.ErrorForCode(p.ErrorCode))
			case newest:
				*fact = kafka.Known(p.Timestamp)
			default:
				*fact = kafka.Known(p.Offset)
			}
		}
	}
}

func (c *Client) giveUp(facts map[kafka.TopicPartition]*kafka.Fact[int64], cause error) {
	unknown := kafka.Unknown[int64](c.why(cause))
	for _, fact := range facts {
		*fact = unknown
	}
}

// readSizes asks only the leader, which gives one copy of each partition however many replicas it has.
func (c *Client) readSizes(ctx context.Context, leader int32, partitions []led) {
	request, waiting := kmsg.NewPtrDescribeLogDirsRequest(), map[kafka.TopicPartition]*kafka.Fact[int64]{}
	for _, p := range partitions {
		waiting[p.TopicPartition] = &p.facts.Bytes
		if last := len(request.Topics) - 1; last < 0 || request.Topics[last].Topic != p.Topic {
			request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: p.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, p.Partition)
	}
	response, err := c.logDirs(ctx, leader, request)
	if err != nil {
		c.giveUp(waiting, err)
		return
	}
	c.giveUp(waiting, errNoAnswer)
	for _, dir := range response.Dirs {
		for _, topic := range dir.Topics {
			for _, p := range topic.Partitions {
				// A future log is a copy on its way to another disk.
				if fact := waiting[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]; fact != nil && !p.IsFuture {
					*fact = kafka.Known(p.Size)
				}
			}
		}
	}
}
