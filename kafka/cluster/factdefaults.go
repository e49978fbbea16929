package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// brokerKey is a broker's name for a topic config, with how many of the topic's units its own is.
type brokerKey struct {
	name string
	unit int64
}

// brokerKeys has, for each topic config, those of a broker in the order in which they count.
var brokerKeys = map[string][]brokerKey{
	kafka.RetentionMs:       {{"log.retention.ms", 1}, {"log.retention.minutes", 60_000}, {"log.retention.hours", 3_600_000}},
	kafka.RetentionBytes:    {{"log.retention.bytes", 1}},
	kafka.CleanupPolicy:     {{"log.cleanup.policy", 1}},
	kafka.MaxMessageBytes:   {{"message.max.bytes", 1}},
	kafka.MinInsyncReplicas: {{kafka.MinInsyncReplicas, 1}},
}

// topicDefaults finds what a topic gets for configs that it doesn't set. A topic's own synonyms don't tell: they
// leave out a retention in hours. Other topics do, also to a login that may not read a broker's configs.
func (c *Client) topicDefaults(ctx context.Context, names, peers []string) map[string]string {
	defaults := map[string]string{}
	if len(names) == 0 {
		return defaults
	}
	var resources []kmsg.DescribeConfigsRequestResource
	for _, peer := range peers {
		resources = append(resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: peer, ConfigNames: names})
	}
	for _, config := range c.someConfigs(ctx, resources) {
		if config.Source != kmsg.ConfigSourceDynamicTopicConfig && slices.Contains(names, config.Name) {
			defaults[config.Name] = *config.Value
		}
	}
	if len(defaults) < len(names) {
		found := c.brokerDefaults(ctx, names)
		maps.Copy(found, defaults)
		return found
	}
	return defaults
}

func (c *Client) brokerDefaults(ctx context.Context, names []string) map[string]string {
	defaults := map[string]string{}
	listing, err := inTime(ctx, c, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
		return c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	})
	if err != nil {
		return defaults
	}
	resource := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(listing.Brokers[0].NodeID))}
	for _, name := range names {
		for _, key := range brokerKeys[name] {
			resource.ConfigNames = append(resource.ConfigNames, key.name)
		}
	}
	values := map[string]string{}
	for _, config := range c.someConfigs(ctx, []kmsg.DescribeConfigsRequestResource{resource}) {
		values[config.Name] = *config.Value
	}
	for _, name := range names {
		for _, key := range slices.Backward(brokerKeys[name]) {
			if number, err := strconv.ParseInt(values[key.name], 10, 64); err == nil {
				defaults[name] = strconv.FormatInt(max(number*key.unit, -1), 10)
			} else if value, set := values[key.name]; set {
				defaults[name] = value
			}
		}
	}
	return defaults
}

// someConfigs gives the configs that have a value, of the resources that can be read.
func (c *Client) someConfigs(ctx context.Context, resources []kmsg.DescribeConfigsRequestResource) (configs []kmsg.DescribeConfigsResponseResourceConfig) {
	if len(resources) == 0 {
		return nil
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = resources
	answers, _ := askAll[*kmsg.DescribeConfigsResponse](ctx, c, request)
	for _, answer := range answers {
		for _, resource := range answer.Resources {
			configs = append(configs, resource.Configs...)
		}
	}
	return slices.DeleteFunc(configs, func(config kmsg.DescribeConfigsResponseResourceConfig) bool { return config.Value == nil })
}
