package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Group reads a consumer group's members and committed offsets. It gives the whole answer or an error.
func (c *Client) Group(ctx context.Context, name string) (kafka.Group, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	// The first question about any group makes a cluster set up its coordinators.
	return patiently(ctx, func() (kafka.Group, error) { return c.groupOnce(ctx, name) })
}

func (c *Client) groupOnce(ctx context.Context, name string) (kafka.Group, error) {
	group, err := c.classicGroup(ctx, name)
	if err == nil && !group.Exists {
		group, err = c.consumerGroup(ctx, name)
	}
	if err == nil && group.Exists {
		group.Offsets, err = c.committed(ctx, name)
	}
	switch {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return kafka.Group{Denied: true}, nil
	case err != nil:
		return kafka.Group{}, fmt.Errorf("reading group %s: %w", kafka.Visible(name), c.diagnose(err))
	}
	return group, nil
}

// diagnose leaves a broker's own answer as it is, since that is no failure to connect.
func (c *Client) diagnose(err error) error {
	var answer *kerr.Error
	if errors.As(err, &answer) || errors.Is(err, errNoAnswer) {
		return err
	}
	return c.settings.Diagnose(err)
}

func (c *Client) classicGroup(ctx context.Context, name string) (kafka.Group, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{name}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return kafka.Group{}, err
	}
	if len(response.Groups) != 1 {
		return kafka.Group{}, errNoAnswer
	}
	described := response.Groups[0]
	// Before Kafka 4.0, a group that isn't there is called dead.
	if described.ErrorCode == kerr.GroupIDNotFound.Code || described.ErrorCode == 0 && described.State == "Dead" {
		return kafka.Group{}, nil
	}
	group := kafka.Group{Exists: true}
	for _, member := range described.Members {
		group.Members = append(group.Members, kafka.GroupMember{ClientID: member.ClientID, Host: member.ClientHost})
	}
	return group, kerr.ErrorForCode(described.ErrorCode)
}

// consumerGroup finds a group of the newer protocol, which DescribeGroups takes for absent.
func (c *Client) consumerGroup(ctx context.Context, name string) (kafka.Group, error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{name}
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.franz)
	if err != nil || !slices.ContainsFunc(versions.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == request.Key() }) {
		return kafka.Group{}, err
	}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return kafka.Group{}, err
	}
	if len(response.Groups) != 1 {
		return kafka.Group{}, errNoAnswer
	}
	described := response.Groups[0]
	if described.ErrorCode == kerr.GroupIDNotFound.Code || described.ErrorCode == kerr.UnsupportedVersion.Code {
		return kafka.Group{}, nil
	}
	group := kafka.Group{Exists: true}
	for _, member := range described.Members {
		group.Members = append(group.Members, kafka.GroupMember{ClientID: member.ClientID, Host: member.ClientHost})
	}
	return group, kerr.ErrorForCode(described.ErrorCode)
}

func (c *Client) committed(ctx context.Context, name string) (map[kafka.TopicPartition]int64, error) {
	// franz-go turns this form, for one group, into the newer one and back.
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = name
	response, err := request.RequestWith(ctx, c.franz)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	offsets := map[kafka.TopicPartition]int64{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d of topic %s: %w", partition.Partition, topic.Topic, err)
			}
			if partition.Offset >= 0 {
				offsets[kafka.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}] = partition.Offset
			}
		}
	}
	return offsets, nil
}
