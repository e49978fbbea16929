package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// ErrGroupInUse is a commit that the coordinator refused, since the group has members.
var ErrGroupInUse = errors.New("the group has members")

// Commit sets offsets of a group that has no members, as Kafka's tools do. The topics are from a listing, so that a broker
// which goes by their ids refuses an offset for one that was created again since. After an error, some of the offsets may be set.
func (c *Client) Commit(ctx context.Context, group string, offsets map[kafka.TopicPartition]int64, topics map[string]kafka.Topic) error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	_, err := patiently(ctx, func() (struct{}, error) { return struct{}{}, c.commitOnce(ctx, group, offsets, topics) })
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration):
		return ErrGroupInUse
	case errors.Is(err, kerr.GroupAuthorizationFailed), errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("the login %s needs read on group %s and on its topics: %w", c.settings.Principal(), kafka.Visible(group), err)
	}
	return c.diagnose(err)
}

func (c *Client) commitOnce(ctx context.Context, group string, offsets map[kafka.TopicPartition]int64, topics map[string]kafka.Topic) error {
	items := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for partition, offset := range offsets {
		item := kmsg.NewOffsetCommitRequestTopicPartition()
		item.Partition, item.Offset, item.Metadata = partition.Partition, offset, new("")
		items[partition.Topic] = append(items[partition.Topic], item)
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	for name, partitions := range items {
		topic := kmsg.OffsetCommitRequestTopic{Topic: name, Partitions: partitions}
		topic.TopicID, _ = kafka.ParseTopicID(topics[name].ID) // Without one, the broker goes by the name, or refuses.
		request.Topics = append(request.Topics, topic)
	}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return err
	}
	answers := 0
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return err
			}
			answers++
		}
	}
	if answers != len(offsets) {
		return errNoAnswer
	}
	return nil
}
