package cluster

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// brokerNames lists the broker's configs that give a field of a topic its default.
func brokerNames(field string) []string {
	switch field {
	case spec.Partitions:
		return []string{"num.partitions"}
	case spec.ReplicationFactor:
		return []string{"default.replication.factor"}
	}
	return kafka.BrokerConfigsOf(field)
}

// DefaultConfigs asks a broker what a topic inherits for some fields. It leaves out what the broker doesn't tell, which is all if the login may not ask.
func (c *Client) DefaultConfigs(ctx context.Context, fields []string) map[string]string {
	defaults, told := map[string]string{}, map[string]string{}
	listing, err := inTime(ctx, c, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
		return c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	})
	if err != nil {
		return defaults
	}
	resource := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(listing.Brokers[0].NodeID))}
	for _, field := range fields {
		resource.ConfigNames = append(resource.ConfigNames, brokerNames(field)...)
	}
	if resource.ConfigNames == nil {
		return defaults
	}
	for _, config := range c.someConfigs(ctx, []kmsg.DescribeConfigsRequestResource{resource}) {
		told[config.Name] = kafka.Inherited(config.Name, *config.Value)
	}
	for _, field := range fields {
		for _, name := range slices.Backward(brokerNames(field)) {
			if value, has := told[name]; has {
				defaults[field] = value
			}
		}
	}
	return defaults
}

// DefaultShape is what a topic of this unused name would get if it named neither, or zeros. Nothing is created.
// The controller decides that, and its num.partitions and default.replication.factor needn't be those that a broker shows.
func (c *Client) DefaultShape(ctx context.Context, name string) (partitions, replicationFactor int) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis, request.ValidateOnly = c.timeoutMillis(), true
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: -1, ReplicationFactor: -1}}
	response, err := inTime(ctx, c, func(ctx context.Context) (*kmsg.CreateTopicsResponse, error) {
		return request.RequestWith(ctx, c.franz)
	})
	if err != nil || len(response.Topics) == 0 || response.Topics[0].ErrorCode != 0 {
		return 0, 0
	}
	return max(0, int(response.Topics[0].NumPartitions)), max(0, int(response.Topics[0].ReplicationFactor))
}
