package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Group is DescribeGroup in brief. A group that is absent, or that the login may not describe, is no error.
func (c *Client) Group(ctx context.Context, name string) (kafka.Group, error) {
	found, err := c.describeGroup(ctx, name)
	switch {
	case errors.Is(err, ErrNoGroup):
		return kafka.Group{}, nil
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return kafka.Group{Denied: true}, nil
	case err != nil:
		return kafka.Group{}, fmt.Errorf("reading group %s: %w", kafka.Visible(name), c.diagnose(err))
	}
	group := kafka.Group{Exists: true, Offsets: found.Offsets, Epochs: found.Epochs}
	for _, member := range found.Members {
		group.Members = append(group.Members, kafka.GroupMember{ClientID: member.ClientID, Host: member.Host})
	}
	return group, nil
}

func (c *Client) committed(ctx context.Context, name string) (offsets map[kafka.TopicPartition]int64, epochs map[kafka.TopicPartition]int32, _ error) {
	// franz-go turns this form, for one group, into the newer one and back.
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = name
	response, err := request.RequestWith(ctx, c.franz)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, nil, err
	}
	offsets, epochs = map[kafka.TopicPartition]int64{}, map[kafka.TopicPartition]int32{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, nil, fmt.Errorf("partition %d of topic %s: %w", partition.Partition, topic.Topic, err)
			}
			if partition.Offset < 0 {
				continue
			}
			at := kafka.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}
			if offsets[at] = partition.Offset; partition.LeaderEpoch >= 0 {
				epochs[at] = partition.LeaderEpoch
			}
		}
	}
	return offsets, epochs, nil
}
