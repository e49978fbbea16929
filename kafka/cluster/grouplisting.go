package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

const offsetsTopic = "__consumer_offsets"

// ListGroups reads every group with its lag. What a broker doesn't tell is unknown, and the listing says where groups
// may be missing. It fails if no broker lists its groups.
func (c *Client) ListGroups(ctx context.Context) (*kafka.GroupListing, error) {
	c = c.aside()
	brokers, gaps, err := c.coordinators(ctx)
	if err != nil {
		return nil, err
	}
	found, failures := make([][]*kafka.DescribedGroup, len(brokers)), make([]error, len(brokers))
	var reads sync.WaitGroup
	for i, broker := range brokers {
		reads.Go(func() { found[i], failures[i] = c.groupsOf(ctx, broker.NodeID) })
	}
	if err := c.mayListAllGroups(ctx); errors.Is(err, kerr.ClusterAuthorizationFailed) {
		gaps = append(gaps, c.why(err)+", so it is told only of the groups that it may describe")
	}
	reads.Wait()
	if !slices.Contains(failures, nil) {
		return nil, errors.New("no broker listed its groups, since " + c.why(failures[0]))
	}
	for i, err := range failures {
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("broker %d didn't list its groups, since %s", brokers[i].NodeID, c.why(err)))
		}
	}
	groups := slices.Concat(found...)
	// Two brokers can list a group while it moves between them, and only one can describe it.
	slices.SortFunc(groups, func(a, b *kafka.DescribedGroup) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.NoMembers, b.NoMembers))
	})
	groups = slices.CompactFunc(groups, func(a, b *kafka.DescribedGroup) bool { return a.Name == b.Name })
	summaries, err := c.summarize(ctx, groups)
	return &kafka.GroupListing{Groups: summaries, Gaps: gaps}, err
}

// coordinators are the live brokers. Nobody lists the groups of a partition of the offsets topic that has no leader.
func (c *Client) coordinators(ctx context.Context) (brokers []kmsg.MetadataResponseBroker, gaps []string, _ error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	response, err := c.metadata(ctx, []kmsg.MetadataRequestTopic{{Topic: new(offsetsTopic)}})
	if err != nil {
		return nil, nil, err
	}
	offline := 0
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if partition.Leader < 0 {
				offline++
			}
		}
	}
	if offline > 0 {
		gaps = append(gaps, "no broker lists the groups in "+usertext.Count(offline, "offline partition")+" of "+offsetsTopic)
	}
	slices.SortFunc(response.Brokers, func(a, b kmsg.MetadataResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	return response.Brokers, gaps, nil
}

// groupsOf reads the groups of one coordinator. One that can't be described is still there, with what the listing says of it.
func (c *Client) groupsOf(ctx context.Context, broker int32) ([]*kafka.DescribedGroup, error) {
	listing, cancel := context.WithTimeout(ctx, c.settings.Attempt())
	defer cancel()
	response, err := askBroker[*kmsg.ListGroupsResponse](listing, c, broker, kmsg.NewPtrListGroupsRequest())
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	groups, undescribed := map[string]*kafka.DescribedGroup{}, map[kafka.GroupType][]string{}
	for _, listed := range response.Groups {
		kind := kafka.GroupType(cmp.Or(strings.ToLower(listed.GroupType), string(kafka.ClassicGroup)))
		group := &kafka.DescribedGroup{Name: listed.Group, State: listed.GroupState, Type: kind}
		if kind == kafka.ClassicGroup {
			group.Type = classicType(listed.ProtocolType)
		}
		if groups[group.Name] = group; group.State != kafka.GroupEmpty {
			group.NoMembers, undescribed[kind] = c.why(errNoAnswer), append(undescribed[kind], group.Name)
		}
	}
	for _, d := range describers {
		c.describeAll(ctx, d, broker, undescribed[d.kind], groups)
	}
	all := slices.Collect(maps.Values(groups))
	c.commitsOf(ctx, slices.DeleteFunc(slices.Clone(all), func(g *kafka.DescribedGroup) bool { return !g.Type.Commits() }))
	return all, nil
}

// describeAll gives up on a broker at its first failure, which would otherwise be waited for again and again.
func (c *Client) describeAll(ctx context.Context, d describer, broker int32, names []string, groups map[string]*kafka.DescribedGroup) {
	var failure error
	for chunk := range slices.Chunk(names, groupsPerCall) {
		var answers []described
		if failure == nil {
			answers, failure = d.describe(c, ctx, broker, chunk)
		}
		for i := 0; i < len(chunk) && failure != nil; i++ {
			groups[chunk[i]].NoMembers = c.why(failure)
		}
		for _, answer := range answers {
			switch group := groups[answer.Name]; {
			case group == nil:
			case answer.isAbsent():
				group.NoMembers = "it was deleted, or changed its protocol, while it was read"
			case answer.code != 0:
				group.NoMembers = c.why(kerr.ErrorForCode(answer.code))
			default:
				*group = answer.DescribedGroup
			}
		}
	}
}

func (c *Client) commitsOf(ctx context.Context, groups []*kafka.DescribedGroup) {
	var silence error
	for chunk := range slices.Chunk(groups, groupsPerCall) {
		request, waiting := kmsg.NewPtrOffsetFetchRequest(), map[string]*kafka.DescribedGroup{}
		for _, group := range chunk {
			asked := kmsg.NewOffsetFetchRequestGroup()
			asked.Group, waiting[group.Name] = group.Name, group
			request.Groups = append(request.Groups, asked)
		}
		var answers []*kmsg.OffsetFetchResponse
		failure := silence
		if failure == nil {
			answers, failure = askAll[*kmsg.OffsetFetchResponse](ctx, c, request)
		}
		if _, refused := errors.AsType[*kerr.Error](failure); !refused {
			silence = failure
		}
		for _, answer := range answers {
			for _, part := range answer.Groups {
				if group := waiting[part.Group]; group != nil {
					c.addCommits(group, part)
					delete(waiting, part.Group)
				}
			}
		}
		for _, group := range waiting {
			group.NoOffsets = c.why(cmp.Or(failure, errNoAnswer))
		}
	}
}

func (c *Client) addCommits(group *kafka.DescribedGroup, answer kmsg.OffsetFetchResponseGroup) {
	code, offsets := answer.ErrorCode, map[kafka.TopicPartition]int64{}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			if code = cmp.Or(code, p.ErrorCode); p.Offset >= 0 {
				offsets[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.Offset
			}
		}
	}
	if code != 0 {
		group.NoOffsets = c.why(kerr.ErrorForCode(code))
	} else {
		group.Offsets = offsets
	}
}

// summarize reads the ends after the commits, so that no commit is past its end by a race.
func (c *Client) summarize(ctx context.Context, groups []*kafka.DescribedGroup) ([]kafka.GroupSummary, error) {
	topics := map[string]bool{}
	for _, group := range groups {
		for _, topic := range group.Topics() {
			topics[topic] = true
		}
	}
	logs, err := c.Logs(ctx, slices.Collect(maps.Keys(topics)), time.Time{})
	if err != nil {
		return nil, err
	}
	summaries := make([]kafka.GroupSummary, len(groups))
	for i, group := range groups {
		summaries[i] = group.Summary(group.Positions(logs))
	}
	return summaries, nil
}
