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

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Kafka has no index from a topic to its groups, so each is asked, up to mostGroups and those with members first.
const (
	mostGroups    = 5000
	groupsPerCall = 500
)

// askAll gives the answers of the brokers that franz-go routes a request to, and the first failure among them.
func askAll[R kmsg.Response](ctx context.Context, c *Client, request kmsg.Request) (answers []R, _ error) {
	shards, err := inTime(ctx, c, func(ctx context.Context) ([]kgo.ResponseShard, error) {
		return c.franz.RequestSharded(ctx, request), nil
	})
	for _, shard := range shards {
		if answer, answered := shard.Resp.(R); answered && shard.Err == nil {
			answers = append(answers, answer)
		} else {
			err = cmp.Or(err, shard.Err, errNoAnswer)
		}
	}
	return answers, err
}

// census gathers the groups of some topics.
type census struct {
	*Client
	topics map[string]bool
	byID   map[string]string

	mu sync.Mutex
	// found is by topic and group.
	found map[string]map[string]*kafka.Reader
	// told has the groups whose members said what they read, and fetched those whose offsets were read.
	told, fetched map[string]bool
	unseen        string
}

// readers finds the groups that subscribe to topics, or have offsets on them. unseen says why there may be more.
func (c *Client) readers(ctx context.Context, topics []kafka.Topic) (readers map[string][]kafka.Reader, unseen string) {
	readers = map[string][]kafka.Reader{}
	if len(topics) == 0 {
		return readers, ""
	}
	n := &census{Client: c, topics: map[string]bool{}, byID: map[string]string{}, found: map[string]map[string]*kafka.Reader{}, told: map[string]bool{}, fetched: map[string]bool{}}
	for _, topic := range topics {
		n.topics[topic.Name], n.byID[topic.ID] = true, topic.Name
	}
	delete(n.byID, "")
	var reads sync.WaitGroup
	reads.Go(func() { n.fail(c.mayListAllGroups(ctx)) })
	listed := n.list(ctx)
	busy := map[string]bool{}
	for chunk := range slices.Chunk(listed, groupsPerCall) {
		var classic, consumer, share, committing []string
		for _, group := range chunk {
			busy[group.Group] = hasMembers(group)
			kind := strings.ToLower(group.GroupType)
			switch {
			case !hasMembers(group):
			case kind == "consumer":
				consumer = append(consumer, group.Group)
			case kind == "share":
				share = append(share, group.Group)
			case kind == "" || kind == "classic":
				classic = append(classic, group.Group)
			}
			if kind != "share" {
				committing = append(committing, group.Group)
			}
		}
		reads.Go(func() { n.classicMembers(ctx, classic, busy) })
		reads.Go(func() { n.consumerMembers(ctx, consumer) })
		reads.Go(func() { n.shareMembers(ctx, share) })
		reads.Go(func() { n.offsets(ctx, committing) })
		reads.Wait()
	}
	reads.Wait()
	for topic, groups := range n.found {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			reader := *groups[name]
			// A group that is rebalancing, or speaks another protocol, is taken to read where it commits.
			reader.Live = reader.Members > 0 || busy[name] && !n.told[name]
			reader.OffsetsUnknown = !n.fetched[name]
			readers[topic] = append(readers[topic], reader)
		}
	}
	return readers, n.unseen
}

// hasMembers holds for every group of a broker before 2.6, which lists no states.
func hasMembers(group kmsg.ListGroupsResponseGroup) bool {
	return group.GroupState != "Empty" && group.GroupState != "Dead"
}

// mayListAllGroups matters since ListGroups silently leaves out groups unless the login may describe the cluster.
// Listing the reassignments of no topic takes that same right, and is refused aloud.
func (c *Client) mayListAllGroups(ctx context.Context) error {
	request := kmsg.NewPtrListPartitionReassignmentsRequest()
	request.Topics = []kmsg.ListPartitionReassignmentsRequestTopic{}
	answers, err := askAll[*kmsg.ListPartitionReassignmentsResponse](ctx, c, request)
	if err != nil {
		if lacks, _ := inTime(ctx, c, func(ctx context.Context) (bool, error) { return c.lacksAPI(ctx, kmsg.ListPartitionReassignments), nil }); lacks {
			return c.mayListACLs(ctx)
		}
	}
	for _, answer := range answers {
		err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
	}
	return err
}

func (n *census) fail(err error) {
	if err == nil {
		return
	}
	why := n.why(err)
	if errors.Is(err, kerr.ClusterAuthorizationFailed) {
		why += ", and so is told only of the groups that it may describe"
	}
	n.miss(why)
}

func (n *census) miss(why string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unseen = cmp.Or(n.unseen, why)
}

// read reports whether a group's part of an answer can be used. One that has gone since the listing is no gap.
func (n *census) read(code int16) bool {
	if code != kerr.GroupIDNotFound.Code {
		n.fail(kerr.ErrorForCode(code))
	}
	return code == 0
}

func (n *census) list(ctx context.Context) (groups []kmsg.ListGroupsResponseGroup) {
	answers, err := askAll[*kmsg.ListGroupsResponse](ctx, n.Client, kmsg.NewPtrListGroupsRequest())
	n.fail(err)
	var idle []kmsg.ListGroupsResponseGroup
	// Two brokers can list a group while it moves between them.
	seen := map[string]bool{}
	for _, answer := range answers {
		n.fail(kerr.ErrorForCode(answer.ErrorCode))
		for _, group := range answer.Groups {
			switch {
			case seen[group.Group]:
			case hasMembers(group):
				groups = append(groups, group)
			default:
				idle = append(idle, group)
			}
			seen[group.Group] = true
		}
	}
	if groups = append(groups, idle...); len(groups) > mostGroups {
		n.miss(fmt.Sprintf("only %s of the cluster's %s were read", usertext.Number(mostGroups), usertext.Count(len(groups), "group")))
	}
	return groups[:min(len(groups), mostGroups)]
}

// reader must be called under the lock.
func (n *census) reader(topic, group string) *kafka.Reader {
	if n.found[topic] == nil {
		n.found[topic] = map[string]*kafka.Reader{}
	}
	if n.found[topic][group] == nil {
		n.found[topic][group] = &kafka.Reader{Group: group, Offsets: map[int32]int64{}}
	}
	return n.found[topic][group]
}

// member counts one member of a group, which subscribes to some topics or was assigned them.
func (n *census) member(group string, topics []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		if n.told[group] = true; n.topics[topic] {
			n.reader(topic, group).Members++
		}
	}
}

func (n *census) offsets(ctx context.Context, groups []string) {
	if len(groups) == 0 {
		return
	}
	// With no topics named, each answer has only what the group has committed.
	request := kmsg.NewPtrOffsetFetchRequest()
	for _, group := range groups {
		asked := kmsg.NewOffsetFetchRequestGroup()
		asked.Group = group
		request.Groups = append(request.Groups, asked)
	}
	answers, err := askAll[*kmsg.OffsetFetchResponse](ctx, n.Client, request)
	n.fail(err)
	for _, answer := range answers {
		for _, group := range answer.Groups {
			if n.read(group.ErrorCode) {
				n.commits(group)
			}
		}
	}
}

func (n *census) commits(group kmsg.OffsetFetchResponseGroup) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.fetched[group.Group] = true
	for _, topic := range group.Topics {
		name := cmp.Or(n.byID[kafka.TopicIDText(topic.TopicID)], topic.Topic)
		for _, p := range topic.Partitions {
			if n.topics[name] && p.ErrorCode == 0 && p.Offset >= 0 {
				n.reader(name, group.Group).Offsets[p.Partition] = p.Offset
			}
		}
	}
}
