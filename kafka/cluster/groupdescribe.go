package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// ErrNoGroup is a group that its coordinator doesn't have.
var ErrNoGroup = errors.New("there is no such group")

// described is one group's part of an answer.
type described struct {
	kafka.DescribedGroup
	code int16
}

// describer asks a coordinator about groups of one protocol. It answers GROUP_ID_NOT_FOUND for those of another.
type describer struct {
	kind     kafka.GroupType
	key      kmsg.Key
	describe func(c *Client, ctx context.Context, coordinator int32, names []string) ([]described, error)
}

// The newer protocol comes first, since the embedded cluster describes such a group as a classic one without members.
var describers = []describer{
	{kafka.ConsumerGroup, kmsg.ConsumerGroupDescribe, (*Client).describeConsumer},
	{kafka.ClassicGroup, kmsg.DescribeGroups, (*Client).describeClassic},
	{kafka.ShareGroup, kmsg.ShareGroupDescribe, (*Client).describeShare},
	{kafka.StreamsGroup, kmsg.StreamsGroupDescribe, (*Client).describeStreams},
}

// DescribeGroup reads a group of any type with its members and offsets. It gives the whole answer or an error, such as ErrNoGroup.
func (c *Client) DescribeGroup(ctx context.Context, name string) (kafka.DescribedGroup, error) {
	group, err := c.describeGroup(ctx, name)
	switch {
	case err == nil, errors.Is(err, ErrNoGroup):
		return group, err
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return group, fmt.Errorf("the login %s may not describe group %s", c.Principal(), kafka.Visible(name))
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return group, fmt.Errorf("the login %s may not describe every topic that group %s reads", c.Principal(), kafka.Visible(name))
	}
	return group, fmt.Errorf("reading group %s: %w", kafka.Visible(name), c.diagnose(err))
}

func (c *Client) describeGroup(ctx context.Context, name string) (kafka.DescribedGroup, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	// The first question about any group makes a cluster set up its coordinators.
	return patiently(ctx, func() (kafka.DescribedGroup, error) { return c.describeGroupOnce(ctx, name) })
}

func (c *Client) describeGroupOnce(ctx context.Context, name string) (none kafka.DescribedGroup, _ error) {
	find := kmsg.NewPtrFindCoordinatorRequest()
	find.CoordinatorKey = name
	found, err := find.RequestWith(ctx, c.franz)
	if err == nil {
		err = kerr.ErrorForCode(found.ErrorCode)
	}
	if err != nil {
		return none, err
	}
	offered, err := inTime(ctx, c, func(ctx context.Context) (offer, error) { return offerOf(ctx, c.at(found.NodeID)) })
	if err != nil {
		return none, err
	}
	for _, d := range describers {
		if !offered.has(d.key) {
			continue
		}
		answers, err := d.describe(c, ctx, found.NodeID, []string{name})
		if err != nil || len(answers) != 1 {
			return none, cmp.Or(err, errNoAnswer)
		}
		if answers[0].isAbsent() {
			continue
		}
		group := answers[0].DescribedGroup
		group.Coordinator = kafka.Broker{ID: int(found.NodeID), Address: net.JoinHostPort(found.Host, strconv.Itoa(int(found.Port)))}
		// Kafka takes commits whatever the members' protocol is, and a deletion must not lose them unseen.
		if err = kerr.ErrorForCode(answers[0].code); err == nil && group.Type != kafka.ShareGroup {
			group.Offsets, group.Epochs, err = c.committed(ctx, name)
		}
		if offered[kmsg.OffsetForLeaderEpoch] < epochEndsForClients {
			group.Epochs = nil
		}
		return group, err
	}
	return none, ErrNoGroup
}

// isAbsent covers a broker before 4.0, which calls such a group dead, and one that has the protocol turned off.
func (d described) isAbsent() bool {
	return d.code == kerr.GroupIDNotFound.Code || d.code == kerr.UnsupportedVersion.Code || d.code == 0 && d.State == "Dead"
}

func consumerOf(id string, instance *string, clientID, host string) kafka.Consumer {
	return kafka.Consumer{ID: id, InstanceID: *cmp.Or(instance, new("")), ClientID: clientID, Host: host}
}

func assign(member *kafka.Consumer, topic string, partitions []int32) {
	for _, partition := range partitions {
		member.Assigned = append(member.Assigned, kafka.TopicPartition{Topic: topic, Partition: partition})
	}
}

func (d *described) add(member kafka.Consumer) {
	slices.SortFunc(member.Assigned, kafka.TopicPartition.Compare)
	d.Members = append(d.Members, member)
}

// classicType goes by the members' protocol. A group that has only ever been committed to has none.
func classicType(protocol string) kafka.GroupType {
	switch protocol {
	case "", "consumer":
		return kafka.ClassicGroup
	case "connect":
		return kafka.ConnectGroup
	}
	return kafka.OtherGroup
}

func (c *Client) describeClassic(ctx context.Context, coordinator int32, names []string) (groups []described, _ error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = names
	response, err := askBroker[*kmsg.DescribeGroupsResponse](ctx, c, coordinator, request)
	if err != nil {
		return nil, err
	}
	for _, g := range response.Groups {
		d := described{kafka.DescribedGroup{Name: g.Group, State: g.State, Type: classicType(g.ProtocolType), Protocol: g.ProtocolType, Assignor: g.Protocol}, g.ErrorCode}
		for _, m := range g.Members {
			member := consumerOf(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
			// The broker passes these bytes on unread, and has none while the group rebalances.
			var subscription kmsg.ConsumerMemberMetadata
			if d.Type == kafka.ClassicGroup && subscription.ReadFrom(m.ProtocolMetadata) == nil {
				member.Subscribed = subscription.Topics
			}
			var assignment kmsg.ConsumerMemberAssignment
			if d.Type == kafka.ClassicGroup && assignment.ReadFrom(m.MemberAssignment) == nil {
				for _, topic := range assignment.Topics {
					assign(&member, topic.Topic, topic.Partitions)
				}
			}
			d.add(member)
		}
		groups = append(groups, d)
	}
	return groups, nil
}

func (c *Client) describeConsumer(ctx context.Context, coordinator int32, names []string) (groups []described, _ error) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = names
	response, err := askBroker[*kmsg.ConsumerGroupDescribeResponse](ctx, c, coordinator, request)
	if err != nil {
		return nil, err
	}
	for _, g := range response.Groups {
		d := described{kafka.DescribedGroup{Name: g.Group, State: g.State, Type: kafka.ConsumerGroup, Assignor: g.AssignorName}, g.ErrorCode}
		for _, m := range g.Members {
			member := consumerOf(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
			member.Subscribed = m.SubscribedTopics
			for _, topic := range m.Assignment.TopicPartitions {
				assign(&member, topic.Topic, topic.Partitions)
			}
			d.add(member)
		}
		groups = append(groups, d)
	}
	return groups, nil
}

func (c *Client) describeShare(ctx context.Context, coordinator int32, names []string) (groups []described, _ error) {
	request := kmsg.NewPtrShareGroupDescribeRequest()
	request.GroupIDs = names
	response, err := askBroker[*kmsg.ShareGroupDescribeResponse](ctx, c, coordinator, request)
	if err != nil {
		return nil, err
	}
	for _, g := range response.Groups {
		d := described{kafka.DescribedGroup{Name: g.GroupID, State: g.GroupState, Type: kafka.ShareGroup, Assignor: g.Assignor}, g.ErrorCode}
		for _, m := range g.Members {
			member := consumerOf(m.MemberID, nil, m.ClientID, m.ClientHost)
			member.Subscribed = m.SubscribedTopicNames
			for _, topic := range m.Assignment.TopicPartitions {
				assign(&member, topic.Topic, topic.Partitions)
			}
			d.add(member)
		}
		groups = append(groups, d)
	}
	return groups, nil
}

func (c *Client) describeStreams(ctx context.Context, coordinator int32, names []string) (groups []described, _ error) {
	request := kmsg.NewPtrStreamsGroupDescribeRequest()
	request.Groups = names
	response, err := askBroker[*kmsg.StreamsGroupDescribeResponse](ctx, c, coordinator, request)
	if err != nil {
		return nil, err
	}
	for _, g := range response.Groups {
		d := described{kafka.DescribedGroup{Name: g.Group, State: g.State, Type: kafka.StreamsGroup}, g.ErrorCode}
		inputs := inputsOf(g.Topology)
		for _, m := range g.Members {
			member := consumerOf(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost)
			// A task reads the partition of its number in every input of its subtopology.
			for _, tasks := range m.Assignment.ActiveTasks {
				for _, topic := range inputs[tasks.SubtopologyID] {
					assign(&member, topic, tasks.Partitions)
				}
			}
			d.add(member)
		}
		groups = append(groups, d)
	}
	return groups, nil
}

// inputsOf has the topics that each subtopology reads.
func inputsOf(topology *kmsg.StreamsGroupDescribeResponseGroupTopology) map[string][]string {
	inputs := map[string][]string{}
	if topology == nil {
		return inputs
	}
	for _, part := range topology.Subtopologies {
		inputs[part.SubtopologyID] = part.SourceTopics
		for _, topic := range part.RepartitionSourceTopics {
			inputs[part.SubtopologyID] = append(inputs[part.SubtopologyID], topic.Topic)
		}
	}
	return inputs
}
