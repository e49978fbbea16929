package kraftserve

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kraft"
)

// values has, for each config, what is set for it, from the one that wins to the one that yields.
type values map[string][]kmsg.DescribeConfigsResponseResourceConfigConfigSynonym

func (v values) add(set kraft.Configs, source kmsg.ConfigSource) {
	for name, value := range set {
		v[name] = append(v[name], kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: name, Value: value, Source: source})
	}
}

// ownSources has the source of what is set on a resource of each type.
var ownSources = map[kmsg.ConfigResourceType]kmsg.ConfigSource{
	kmsg.ConfigResourceTypeTopic:         kmsg.ConfigSourceDynamicTopicConfig,
	kmsg.ConfigResourceTypeBroker:        kmsg.ConfigSourceDynamicBrokerConfig,
	kmsg.ConfigResourceTypeClientMetrics: kmsg.ConfigSourceClientMetricsConfig,
	kmsg.ConfigResourceTypeGroupConfig:   kmsg.ConfigSourceGroupConfig,
}

var configTypes = map[kafka.ConfigType]kmsg.ConfigType{
	kafka.ConfigString: kmsg.ConfigTypeString, kafka.ConfigBool: kmsg.ConfigTypeBoolean, kafka.ConfigInt: kmsg.ConfigTypeInt,
	kafka.ConfigLong: kmsg.ConfigTypeLong, kafka.ConfigDouble: kmsg.ConfigTypeDouble, kafka.ConfigList: kmsg.ConfigTypeList,
}

// describeConfigs leaves out Kafka's built-in defaults. The log doesn't have them, and they change between releases.
func (c call) describeConfigs(request *kmsg.DescribeConfigsRequest, response *kmsg.DescribeConfigsResponse) {
	resourceOf := func(asked kmsg.DescribeConfigsRequestResource) kraft.Resource {
		return kraft.Resource{Type: int8(asked.ResourceType), Name: asked.ResourceName}
	}
	shared := c.sharedByBrokers()
	inherited := inheritedFrom(shared)
	for _, asked := range distinct(request.Resources, resourceOf) {
		answer := kmsg.DescribeConfigsResponseResource{ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}
		resource, all, fallback := resourceOf(asked), values{}, values{}
		source, known := ownSources[asked.ResourceType]
		switch {
		case !known:
			answer.ErrorCode, answer.ErrorMessage = kerr.InvalidRequest.Code, new("A metadata log has no configs of that type.")
		case resource.Type == kraft.TopicResource && c.Image.Topic(resource.Name) == nil:
			answer.ErrorCode = absent(resource.Name)
		case resource.Type == kraft.TopicResource:
			fallback = inherited
		case resource == kraft.Resource{Type: kraft.BrokerResource}:
			source = kmsg.ConfigSourceDynamicDefaultBrokerConfig
		case resource.Type == kraft.BrokerResource && !c.hasBroker(resource.Name):
			answer.ErrorCode, answer.ErrorMessage = kerr.InvalidRequest.Code, new("The metadata log has no such broker.")
		case resource.Type == kraft.BrokerResource:
			fallback = shared
		}
		if answer.ErrorCode == 0 {
			all.add(c.Image.Configs[resource], source)
			for name, others := range fallback {
				all[name] = append(all[name], others...)
			}
			answer.Configs = all.entries(resource.Type, asked.ConfigNames, request.IncludeSynonyms)
		}
		response.Resources = append(response.Resources, answer)
	}
}

func (c call) hasBroker(name string) bool {
	named := func(broker kraft.Broker) bool { return strconv.Itoa(int(broker.ID)) == name }
	return slices.ContainsFunc(c.brokers, named) || slices.ContainsFunc(c.Image.Brokers, named)
}

// sharedByBrokers takes one node's file to speak for all. Of that it has only the defaults of topics, none of which is a secret.
func (c call) sharedByBrokers() values {
	shared, inFile := values{}, kraft.Configs{}
	shared.add(c.Image.Configs[kraft.Resource{Type: kraft.BrokerResource}], kmsg.ConfigSourceDynamicDefaultBrokerConfig)
	for name, value := range c.Properties {
		if kraft.TypeOf(kraft.BrokerResource, name) != kafka.ConfigUnknown {
			inFile[name] = kraft.Shown(kraft.BrokerResource, name, value)
		}
	}
	shared.add(inFile, kmsg.ConfigSourceStaticBrokerConfig)
	return shared
}

func inheritedFrom(shared values) values {
	inherited := values{}
	for _, name := range kafka.ConfigNames() {
		for _, brokerName := range kafka.BrokerConfigsOf(name) {
			if len(shared[brokerName]) > 0 {
				inherited[name] = append(inherited[name], shared[brokerName]...)
			}
		}
	}
	// Kafka's topic tool fails without this one, whose default has never changed.
	inherited.add(kraft.Configs{kafka.MinInsyncReplicas: new("1")}, kmsg.ConfigSourceDefaultConfig)
	return inherited
}

// entries gives those that were asked for, or all if none was.
func (v values) entries(resourceType int8, asked []string, withSynonyms bool) (entries []kmsg.DescribeConfigsResponseResourceConfig) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if len(asked) > 0 && !slices.Contains(asked, name) {
			continue
		}
		winner := v[name][0]
		entry := kmsg.DescribeConfigsResponseResourceConfig{
			Name: name, Value: winner.Value, Source: winner.Source, IsSensitive: winner.Value == nil,
			IsDefault: winner.Source == kmsg.ConfigSourceDefaultConfig, ConfigType: configTypes[kraft.TypeOf(resourceType, name)],
		}
		if winner.Name != name && winner.Value != nil {
			entry.Value = new(kafka.Inherited(winner.Name, *winner.Value))
			// Kafka calls a value built-in that comes from a config in another unit, such as log.retention.hours.
			if winner.Name != kafka.BrokerConfigsOf(name)[0] {
				entry.Source, entry.IsDefault = kmsg.ConfigSourceDefaultConfig, true
			}
		}
		if withSynonyms {
			entry.ConfigSynonyms = v[name]
		}
		entries = append(entries, entry)
	}
	return entries
}
