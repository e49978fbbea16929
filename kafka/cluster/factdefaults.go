package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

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
		found := c.DefaultConfigs(ctx, names)
		maps.Copy(found, defaults)
		return found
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
