package cluster

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Each group protocol has its own way to tell what a member reads.

// classicMembers also takes out of busy the groups that turn out to be empty.
func (n *census) classicMembers(ctx context.Context, groups []string, busy map[string]bool) {
	if len(groups) == 0 {
		return
	}
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = groups
	answers, err := askAll[*kmsg.DescribeGroupsResponse](ctx, n.Client, request)
	n.fail(err)
	for _, answer := range answers {
		for _, group := range answer.Groups {
			if !n.read(group.ErrorCode) {
				continue
			}
			busy[group.Group] = len(group.Members) > 0
			for _, member := range group.Members {
				var subscription kmsg.ConsumerMemberMetadata
				if group.ProtocolType == "consumer" && subscription.ReadFrom(member.ProtocolMetadata) == nil {
					n.member(group.Group, subscription.Topics)
				}
			}
		}
	}
}

func (n *census) consumerMembers(ctx context.Context, groups []string) {
	if len(groups) == 0 {
		return
	}
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = groups
	answers, err := askAll[*kmsg.ConsumerGroupDescribeResponse](ctx, n.Client, request)
	n.fail(err)
	for _, answer := range answers {
		for _, group := range answer.Groups {
			if !n.read(group.ErrorCode) {
				continue
			}
			for _, member := range group.Members {
				// A subscription by pattern shows only in what is assigned.
				topics := slices.Clone(member.SubscribedTopics)
				for _, assigned := range slices.Concat(member.Assignment.TopicPartitions, member.TargetAssignment.TopicPartitions) {
					topics = append(topics, assigned.Topic)
				}
				n.member(group.Group, topics)
			}
		}
	}
}

func (n *census) shareMembers(ctx context.Context, groups []string) {
	if len(groups) == 0 {
		return
	}
	request := kmsg.NewPtrShareGroupDescribeRequest()
	request.GroupIDs = groups
	answers, err := askAll[*kmsg.ShareGroupDescribeResponse](ctx, n.Client, request)
	n.fail(err)
	for _, answer := range answers {
		for _, group := range answer.Groups {
			if !n.read(group.ErrorCode) {
				continue
			}
			for _, member := range group.Members {
				n.member(group.GroupID, member.SubscribedTopicNames)
			}
		}
	}
}
