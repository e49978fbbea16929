package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Entry is a record of a log.
type Entry struct {
	Offset     int64
	Key, Value []byte
}

// Stretch is part of a partition.
type Stretch struct {
	TopicID string
	Entries []Entry
	// Next is where to read on.
	Next int64
	kafka.OffsetRange
}

var decompressor = kgo.DefaultDecompressor()

// Stretch reads about maxBytes of a partition that has no transactions, from an offset on, and never waits for more.
// An offset that the partition doesn't have stands for its oldest.
func (c *Client) Stretch(ctx context.Context, at kafka.TopicPartition, from int64, maxBytes int32) (Stretch, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	stretch, err := patiently(ctx, func() (Stretch, error) { return c.stretchOnce(ctx, at, from, maxBytes) })
	switch {
	case err == nil:
		return stretch, nil
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return Stretch{}, fmt.Errorf("the login %s may not read topic %s", c.settings.Principal(), at.Topic)
	}
	return Stretch{}, fmt.Errorf("reading topic %s: %w", at.Topic, c.diagnose(err))
}

func (c *Client) stretchOnce(ctx context.Context, at kafka.TopicPartition, from int64, maxBytes int32) (Stretch, error) {
	id, leader, err := c.leaderOf(ctx, at)
	if err != nil {
		return Stretch{}, err
	}
	fetch := func() (*kmsg.FetchResponseTopicPartition, error) {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = at.Partition, from, maxBytes
		request := kmsg.NewPtrFetchRequest()
		request.MaxBytes, request.Topics = maxBytes, []kmsg.FetchRequestTopic{{Topic: at.Topic, TopicID: id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
		response, err := request.RequestWith(ctx, c.franz.Broker(int(leader)))
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err != nil {
			return nil, err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return nil, errNoAnswer
		}
		return &response.Topics[0].Partitions[0], kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	answer, err := fetch()
	if errors.Is(err, kerr.OffsetOutOfRange) {
		var oldest map[kafka.TopicPartition]int64
		if oldest, err = c.listOffsetsOnce(ctx, []kafka.Topic{{Name: at.Topic, Partitions: int(at.Partition) + 1}}, oldestOffset, readCommitted); err == nil {
			from = oldest[at]
			answer, err = fetch()
		}
	}
	if err != nil {
		return Stretch{}, err
	}
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from, Topic: at.Topic, Partition: at.Partition}, answer, decompressor, nil)
	stretch := Stretch{TopicID: kafka.TopicIDText(id), Next: next, OffsetRange: kafka.OffsetRange{Oldest: answer.LogStartOffset, End: answer.HighWatermark}}
	for _, record := range fetched.Records {
		stretch.Entries = append(stretch.Entries, Entry{record.Offset, record.Key, record.Value})
	}
	return stretch, fetched.Err
}

func (c *Client) leaderOf(ctx context.Context, at kafka.TopicPartition) (id [16]byte, leader int32, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &at.Topic}}, false
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return id, 0, err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return id, 0, err
		}
		for _, partition := range topic.Partitions {
			if partition.Partition == at.Partition && partition.Leader >= 0 {
				return topic.TopicID, partition.Leader, nil
			}
		}
	}
	return id, 0, kerr.LeaderNotAvailable
}
