package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// These stand in for what brokers before Kafka 2.4 lack.

// errBefore20 is for brokers that would take a prefixed ACL for a literal one, and of which some don't tell an override from a default.
var errBefore20 = &conn.Failure{Status: kafka.WrongProtocol, Message: "the broker is older than Kafka 2.0, which is the oldest release that kastellan works with"}

// createTopicsWithDefaults is the version of CreateTopics that came with Kafka 2.4.
const createTopicsWithDefaults = 4

// mayListACLs is another way to learn whether the login may describe the cluster, as any may where there is no authorizer.
func (c *Client) mayListACLs(ctx context.Context) error {
	access, err := inTime(ctx, c, func(ctx context.Context) (kafka.ACLAccess, error) {
		_, access, err := c.listACLs(ctx, kmsg.ACLResourceTypeCluster, new(kafka.Lacks))
		return access, err
	})
	if access == kafka.ACLsDenied {
		return kerr.ClusterAuthorizationFailed
	}
	return err
}

// zooKeeperController is the broker that creates topics on such a cluster.
func (c *Client) zooKeeperController(ctx context.Context) (int32, error) {
	response, err := c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	if err != nil {
		return 0, err
	}
	if response.ControllerID < 0 {
		return response.Brokers[0].NodeID, nil
	}
	return response.ControllerID, nil
}

// controllerShape is what the controller's file gives a topic, or zeros if the login may not ask.
func (c *Client) controllerShape(ctx context.Context) (partitions, replicationFactor int, err error) {
	const numPartitions, defaultFactor = "num.partitions", "default.replication.factor"
	controller, err := c.zooKeeperController(ctx)
	if err != nil {
		return 0, 0, err
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(controller)), ConfigNames: []string{numPartitions, defaultFactor},
	}}
	response, err := request.RequestWith(ctx, c.at(controller))
	if err != nil {
		return 0, 0, c.settings.Diagnose(err)
	}
	told := map[string]int{}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if config.Value != nil {
				told[config.Name], _ = strconv.Atoi(*config.Value)
			}
		}
	}
	return told[numPartitions], told[defaultFactor], nil
}

func (w TopicWrite) leavesShapeOpen() bool { return w.Partitions == 0 || w.ReplicationFactor == 0 }

// createWithDefaults fills in what the writes leave to the broker, if that is too old to do so itself.
func (c *Client) createWithDefaults(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	version, err := c.newestVersion(ctx, c.franz, kmsg.CreateTopics)
	if err == nil && version >= createTopicsWithDefaults {
		return c.create(ctx, writes, mode)
	}
	var partitions, replicationFactor int
	if err == nil {
		partitions, replicationFactor, err = c.controllerShape(ctx)
	}
	if err != nil {
		return inOrder(writes, TopicWrite.name, nil, err)
	}
	results := map[string]error{}
	var whole []TopicWrite
	for _, w := range writes {
		w.Partitions, w.ReplicationFactor = cmp.Or(w.Partitions, partitions), cmp.Or(w.ReplicationFactor, replicationFactor)
		if w.leavesShapeOpen() {
			results[w.Name] = unsupported("before Kafka 2.4 a broker doesn't fill in partitions and replication.factor, and its defaults can't be read; " +
				"name both, or give the login describeconfigs on the cluster")
		} else {
			whole = append(whole, w)
		}
	}
	if len(whole) > 0 {
		for i, err := range c.create(ctx, whole, mode) {
			results[whole[i].Name] = err
		}
	}
	return inOrder(writes, TopicWrite.name, results, nil)
}

// replaceConfigs is AlterConfigs before Kafka 2.3, whose only call drops each override that it isn't sent. So it reads them
// just before, from the broker that it writes to, and sends them again.
func (c *Client) replaceConfigs(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	controller, err := c.zooKeeperController(ctx)
	if err != nil {
		return inOrder(writes, TopicWrite.name, nil, err)
	}
	describe, byName := kmsg.NewPtrDescribeConfigsRequest(), map[string]TopicWrite{}
	for _, w := range writes {
		byName[w.Name] = w
		describe.Resources = append(describe.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: w.Name})
	}
	described, err := describe.RequestWith(ctx, c.at(controller))
	if err != nil {
		return inOrder(writes, TopicWrite.name, nil, c.settings.Diagnose(err))
	}
	request, results := kmsg.NewPtrAlterConfigsRequest(), map[string]error{}
	request.ValidateOnly = bool(mode)
	for _, live := range described.Resources {
		if resource, err := byName[live.ResourceName].over(live); err != nil {
			results[live.ResourceName] = err
		} else {
			request.Resources = append(request.Resources, resource)
		}
	}
	if len(request.Resources) > 0 {
		response, err := request.RequestWith(ctx, c.unhurried(c.at(controller)))
		if err != nil {
			return inOrder(writes, TopicWrite.name, nil, c.settings.Diagnose(err))
		}
		for _, answer := range response.Resources {
			results[answer.ResourceName] = itemError(answer.ErrorCode, answer.ErrorMessage)
		}
	}
	return inOrder(writes, TopicWrite.name, results, nil)
}

// over gives all the overrides that a topic is to have after the write.
func (w TopicWrite) over(live kmsg.DescribeConfigsResponseResource) (kmsg.AlterConfigsRequestResource, error) {
	resource := kmsg.AlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: w.Name}
	if err := itemError(live.ErrorCode, live.ErrorMessage); err != nil {
		return resource, err
	}
	overrides := map[string]string{}
	maps.Copy(overrides, w.Set)
	for _, config := range live.Configs {
		switch _, set := w.Set[config.Name]; {
		case set, config.Source != kmsg.ConfigSourceDynamicTopicConfig, slices.Contains(w.Remove, config.Name):
		case config.IsSensitive || config.Value == nil:
			return resource, unsupported(fmt.Sprintf("the broker hides the value of %s, which a change of any other config would drop before Kafka 2.3", config.Name))
		default:
			overrides[config.Name] = *config.Value
		}
	}
	for name, value := range overrides {
		resource.Configs = append(resource.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: name, Value: &value})
	}
	return resource, nil
}
