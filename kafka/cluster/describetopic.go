package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// The answers about a topic that are no fault of the cluster.
var (
	ErrNoSuchTopic = errors.New("there is no such topic")
	ErrTopicDenied = errors.New("the login may not describe the topic")
)

// PlaceTopic reads one topic's partitions, with their eligible leaders if the brokers tell those. It never creates the topic.
func (c *Client) PlaceTopic(ctx context.Context, name string) (kafka.TopicDetail, error) {
	detail, err := AsFacts(ctx, c, func(ctx context.Context, c *Client) (kafka.TopicDetail, error) { return c.placeTopic(ctx, name) })
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		err = ErrNoSuchTopic
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		err = ErrTopicDenied
	case err != nil:
		err = errors.New(c.why(err))
	}
	return detail, err
}

func (c *Client) placeTopic(ctx context.Context, name string) (detail kafka.TopicDetail, err error) {
	response, err := c.metadata(ctx, []kmsg.MetadataRequestTopic{{Topic: &name}})
	if err != nil || len(response.Topics) != 1 {
		return detail, cmp.Or(err, errNoAnswer)
	}
	answer := response.Topics[0]
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
		return detail, err
	}
	var paged []kmsg.DescribeTopicPartitionsResponseTopicPartition
	detail.TellsEligible, err = c.ifSpoken(ctx, response.Brokers, kmsg.DescribeTopicPartitions, func(broker kmsg.Requestor) error {
		topic, partitions, err := c.pageThrough(ctx, broker, name)
		if err == nil {
			answer, paged = topic, partitions
		}
		return err
	})
	if err != nil {
		return detail, err
	}
	extras, cancel := context.WithTimeout(ctx, extrasPatience/2)
	defer cancel()
	placed, err := c.placeTopics(extras, []kmsg.MetadataResponseTopic{answer})
	if err != nil || len(placed) == 0 {
		return detail, cmp.Or[error](err, kerr.UnknownTopicOrPartition)
	}
	detail.PlacedTopic = placed[0]
	for i, p := range paged {
		detail.Placed[i].Eligible, detail.Placed[i].LastKnown = p.EligibleLeaderReplicas, p.LastKnownELR
	}
	return detail, nil
}

// pageThrough follows the cursor of DescribeTopicPartitions. It gives the partitions in order, and the topic as Metadata would.
func (c *Client) pageThrough(ctx context.Context, broker kmsg.Requestor, name string) (topic kmsg.MetadataResponseTopic, partitions []kmsg.DescribeTopicPartitionsResponseTopicPartition, _ error) {
	request := kmsg.NewPtrDescribeTopicPartitionsRequest()
	request.Topics, request.ResponsePartitionLimit = []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: name}}, c.partitionsPerPage
	for {
		response, err := request.RequestWith(ctx, broker)
		if err != nil || len(response.Topics) != 1 {
			return topic, nil, cmp.Or(err, errNoAnswer)
		}
		page := response.Topics[0]
		if err := kerr.ErrorForCode(page.ErrorCode); err != nil {
			return topic, nil, err
		}
		// Pages are no snapshot: the topic may be made anew between two.
		if request.Cursor != nil && page.TopicID != topic.TopicID {
			return topic, nil, errOtherTopic
		}
		topic.Topic, topic.TopicID, topic.IsInternal = &name, page.TopicID, page.IsInternal
		partitions = append(partitions, page.Partitions...)
		next := response.NextCursor
		if next == nil {
			break
		}
		if next.Topic != name || request.Cursor != nil && next.Partition <= request.Cursor.Partition {
			return topic, nil, fmt.Errorf("the broker's cursor doesn't move on from partition %d", next.Partition)
		}
		request = &kmsg.DescribeTopicPartitionsRequest{
			Topics: request.Topics, ResponsePartitionLimit: request.ResponsePartitionLimit,
			Cursor: &kmsg.DescribeTopicPartitionsRequestCursor{Topic: name, Partition: next.Partition},
		}
	}
	slices.SortFunc(partitions, func(a, b kmsg.DescribeTopicPartitionsResponseTopicPartition) int {
		return cmp.Compare(a.Partition, b.Partition)
	})
	for _, p := range partitions {
		topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: p.Partition, Leader: p.LeaderID, Replicas: p.Replicas, ISR: p.ISR, OfflineReplicas: p.OfflineReplicas})
	}
	return topic, partitions, nil
}

// DescribeTopic is PlaceTopic with the configs, the offsets and the sizes. Those are unknown if ctx ends first.
func (c *Client) DescribeTopic(ctx context.Context, name string) (kafka.TopicDetail, error) {
	detail, err := c.PlaceTopic(ctx, name)
	if err != nil {
		return detail, err
	}
	var reads sync.WaitGroup
	reads.Go(func() { detail.Configs = c.TopicConfigs(ctx, name) })
	logs := c.aside().topicFacts(ctx, []kafka.FactRequest{{Topic: detail.Topic, Contents: true}})[name].Partitions
	reads.Wait()
	detail.Logs, detail.Bytes, detail.MinInSync = logs, kafka.Known[int64](0), kafka.Unknown[int](detail.Configs.Why)
	for _, log := range logs {
		if !log.Bytes.Known {
			detail.Bytes = log.Bytes
			break
		}
		detail.Bytes.Value += log.Bytes.Value
	}
	if detail.Configs.Known {
		detail.MinInSync = minimumIn(detail.Configs.Value)
	}
	detail.Judge()
	return detail, nil
}

// TopicConfigs reads all configs of a topic.
func (c *Client) TopicConfigs(ctx context.Context, name string) kafka.Fact[[]kafka.ConfigEntry] {
	return c.aside().configsOf(ctx, kmsg.ConfigResourceTypeTopic, name)
}

// BrokerConfigs asks a broker for all its configs.
func (c *Client) BrokerConfigs(ctx context.Context, id int) kafka.Fact[[]kafka.ConfigEntry] {
	return c.aside().configsOf(ctx, kmsg.ConfigResourceTypeBroker, strconv.Itoa(id))
}

func (c *Client) configsOf(ctx context.Context, kind kmsg.ConfigResourceType, name string) kafka.Fact[[]kafka.ConfigEntry] {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}}
	answers, err := askAll[*kmsg.DescribeConfigsResponse](ctx, c, request)
	if err != nil || len(answers) == 0 || len(answers[0].Resources) == 0 {
		return kafka.Unknown[[]kafka.ConfigEntry](c.why(cmp.Or(err, errNoAnswer)))
	}
	switch err := kerr.ErrorForCode(answers[0].Resources[0].ErrorCode); {
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed):
		return kafka.Unknown[[]kafka.ConfigEntry]("the login " + c.Principal() + " isn't allowed describeconfigs")
	case err != nil:
		return kafka.Unknown[[]kafka.ConfigEntry](c.why(err))
	}
	return kafka.Known(configEntries(answers[0].Resources[0].Configs))
}

var configSources = map[kmsg.ConfigSource]kafka.ConfigSource{
	kmsg.ConfigSourceDynamicTopicConfig:         kafka.SetOnTopic,
	kmsg.ConfigSourceDynamicBrokerConfig:        kafka.SetOnBroker,
	kmsg.ConfigSourceDynamicDefaultBrokerConfig: kafka.SetOnCluster,
	kmsg.ConfigSourceStaticBrokerConfig:         kafka.SetInFile,
	kmsg.ConfigSourceDefaultConfig:              kafka.BuiltIn,
}

// configEntries drops a sensitive value, even from a broker that sends it.
func configEntries(configs []kmsg.DescribeConfigsResponseResourceConfig) []kafka.ConfigEntry {
	entries := make([]kafka.ConfigEntry, len(configs))
	for i, config := range configs {
		entries[i] = kafka.ConfigEntry{Name: config.Name, Source: cmp.Or(configSources[config.Source], kafka.UnknownSource), Sensitive: config.IsSensitive, ReadOnly: config.ReadOnly}
		if !config.IsSensitive {
			entries[i].Value = config.Value
		}
	}
	slices.SortFunc(entries, func(a, b kafka.ConfigEntry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
