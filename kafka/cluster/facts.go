package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

var (
	errLate       = errors.New("a broker didn't answer in time")
	errNoNewest   = errors.New("brokers before Kafka 3.0 don't tell")
	errOtherTopic = errors.New("the topic was deleted or changed while it was read")
)

// Facts reads what it can before ctx ends, and says of the rest why it is unknown. It writes nothing, and joins no group.
func (c *Client) Facts(ctx context.Context, scope kafka.FactScope) *kafka.Facts {
	facts, c := &kafka.Facts{}, c.aside()
	var reads sync.WaitGroup
	reads.Go(func() { facts.Topics = c.topicFacts(ctx, scope.Topics) })
	reads.Go(func() { facts.Readers, facts.Unseen = c.readers(ctx, scope.Readers) })
	reads.Go(func() { facts.Defaults = c.topicDefaults(ctx, scope.Defaults, scope.Peers) })
	reads.Wait()
	facts.Late = ctx.Err() != nil
	return facts
}

// aside is the client with connections of its own. A broker answers each connection in order, so a slow
// look into a log would otherwise hold up pages and applies.
func (c *Client) aside() *Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.side == nil && !c.closed {
		// It can fail only where this client's own Open would have.
		c.side, _ = Open(c.settings)
	}
	return cmp.Or(c.side, c)
}

// inTime stops waiting when ctx ends, but lets the call run to the client's own deadline: to cancel a request
// closes its connection, which other reads share.
func inTime[T any](ctx context.Context, c *Client, call func(context.Context) (T, error)) (none T, _ error) {
	if ctx.Err() != nil {
		return none, errLate
	}
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		ctx, cancel := c.deadline(context.WithoutCancel(ctx))
		defer cancel()
		value, err := call(ctx)
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return none, errLate
	}
}

// AsFacts makes some calls as Facts does its own: on the connections aside, and with no waiting once ctx has ended.
func AsFacts[T any](ctx context.Context, c *Client, calls func(context.Context, *Client) (T, error)) (T, error) {
	side := c.aside()
	return inTime(ctx, side, func(ctx context.Context) (T, error) { return calls(ctx, side) })
}

// askBroker leaves out franz-go's own routing, under which one partition without a leader holds up all the others.
func askBroker[R kmsg.Response](ctx context.Context, c *Client, broker int32, request kmsg.Request) (R, error) {
	return inTime(ctx, c, func(ctx context.Context) (R, error) {
		response, err := c.franz.Broker(int(broker)).Request(ctx, request)
		typed, _ := response.(R)
		return typed, err
	})
}

// why puts an error as kafka.Fact wants it.
func (c *Client) why(err error) string {
	login := "the login " + c.Principal()
	var refusal *kerr.Error
	switch {
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		return login + " may not describe the cluster"
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return login + " may not read the topic"
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return login + " may not describe every group"
	case errors.Is(err, kerr.LeaderNotAvailable), errors.Is(err, kerr.NotLeaderForPartition):
		return "a partition has no leader"
	case errors.As(err, &refusal):
		return "a broker answered " + refusal.Message
	case errors.Is(err, errLate), errors.Is(err, errNoNewest), errors.Is(err, errOtherTopic), errors.Is(err, errNoAnswer):
		return err.Error()
	case looksUnoffered(err):
		return "the server doesn't offer that request"
	}
	return "a broker can't be reached: " + c.settings.Diagnose(err).Error()
}

// led is a partition with a leader, and where its facts go.
type led struct {
	kafka.TopicPartition
	topicID [16]byte
	leader  int32
	asked   *kafka.FactRequest
	facts   *kafka.PartitionFacts
}

func (c *Client) topicFacts(ctx context.Context, requests []kafka.FactRequest) map[string]kafka.TopicFacts {
	topics := make(map[string]kafka.TopicFacts, len(requests))
	if len(requests) == 0 {
		return topics
	}
	partitions := c.findLeaders(ctx, requests, topics)
	byLeader := map[int32][]led{}
	for _, partition := range partitions {
		if partition.asked.Contents {
			byLeader[partition.leader] = append(byLeader[partition.leader], partition)
		}
	}
	var reads sync.WaitGroup
	for leader, partitions := range byLeader {
		reads.Go(func() { c.readSizes(ctx, leader, partitions) })
		reads.Go(func() { c.readPositions(ctx, leader, partitions) })
	}
	reads.Wait()
	c.sampleBatches(ctx, partitions, topics)
	return topics
}

// findLeaders fills in every topic, with the in-sync replicas, and with why nothing more can be read where that is so.
func (c *Client) findLeaders(ctx context.Context, requests []kafka.FactRequest, topics map[string]kafka.TopicFacts) []led {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	for i := range requests {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &requests[i].Name})
	}
	response, failure := inTime(ctx, c, func(ctx context.Context) (*kmsg.MetadataResponse, error) { return request.RequestWith(ctx, c.franz) })
	answers := map[string]kmsg.MetadataResponseTopic{}
	if failure == nil {
		failure = errOtherTopic
		for _, answer := range response.Topics {
			if answer.Topic != nil && answer.ErrorCode == 0 {
				answers[*answer.Topic] = answer
			}
		}
	}
	var partitions []led
	for i := range requests {
		asked, answer := &requests[i], answers[requests[i].Name]
		topic := kafka.TopicFacts{Partitions: make([]kafka.PartitionFacts, asked.Partitions), Batches: kafka.Unknown[[]int](c.why(kerr.LeaderNotAvailable))}
		if len(answer.Partitions) != asked.Partitions || kafka.TopicIDText(answer.TopicID) != asked.ID {
			answer.Partitions, topic.Batches.Why = nil, c.why(failure)
		}
		unknown := kafka.Unknown[int64](topic.Batches.Why)
		for p := range topic.Partitions {
			topic.Partitions[p] = kafka.PartitionFacts{Oldest: unknown, End: unknown, Kept: unknown, Newest: unknown, Bytes: unknown, InSync: kafka.Unknown[int](unknown.Why)}
		}
		for _, p := range answer.Partitions {
			if p.Leader >= 0 && p.Partition >= 0 && int(p.Partition) < asked.Partitions {
				topic.Partitions[p.Partition].InSync = kafka.Known(len(p.ISR))
				partitions = append(partitions, led{kafka.TopicPartition{Topic: asked.Name, Partition: p.Partition}, answer.TopicID, p.Leader, asked, &topic.Partitions[p.Partition]})
			}
		}
		if asked.Samples == 0 {
			topic.Batches.Why = ""
		}
		topics[asked.Name] = topic
	}
	return partitions
}
