package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// TopicWrite is one item of a call that writes topics. Each call reads the fields that it needs.
type TopicWrite struct {
	Name string
	ID   string
	// Partitions and ReplicationFactor are the broker's default where they are 0.
	Partitions        int
	ReplicationFactor int
	Set               map[string]string
	Remove            []string
}

func (w TopicWrite) name() string { return w.Name }

// Mode says whether a call writes, or only asks the broker whether it would.
type Mode bool

// The modes.
const (
	Write        Mode = false
	ValidateOnly Mode = true
)

func (m Mode) option() confluent.AdminOptionValidateOnly {
	return confluent.SetAdminValidateOnly(bool(m))
}

// requestTimeout also keeps librdkafka from sending a request after its caller has given up.
func (c *Client) requestTimeout() confluent.AdminOptionRequestTimeout {
	return confluent.SetAdminRequestTimeout(c.settings.Timeout)
}

func (c *Client) operationTimeout() confluent.AdminOptionOperationTimeout {
	return confluent.SetAdminOperationTimeout(c.settings.Timeout)
}

// writeTopics makes one call, and returns a result for each item.
func (c *Client) writeTopics(ctx context.Context, writes []TopicWrite,
	call func(context.Context, *confluent.AdminClient) ([]confluent.TopicResult, error),
) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	results := map[string]error{}
	err := c.withAdmin(ctx, func(admin *confluent.AdminClient) error {
		answers, err := call(ctx, admin)
		if err != nil {
			return c.settings.Diagnose(err)
		}
		for _, answer := range answers {
			results[answer.Topic] = confluentItemError(answer.Error)
		}
		return nil
	})
	return inOrder(writes, TopicWrite.name, results, err)
}

// CreateTopics creates topics with the overrides in Set.
func (c *Client) CreateTopics(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	if slices.ContainsFunc(writes, TopicWrite.leavesShapeOpen) {
		return c.createWithDefaults(ctx, writes, mode)
	}
	return c.create(ctx, writes, mode)
}

func (c *Client) create(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	if c.franzOnly {
		return c.createWithFranz(ctx, writes, mode)
	}
	topics := make([]confluent.TopicSpecification, len(writes))
	for i, w := range writes {
		topics[i] = confluent.TopicSpecification{
			Topic: w.Name, NumPartitions: cmp.Or(w.Partitions, -1), ReplicationFactor: w.ReplicationFactor, Config: w.Set,
		}
	}
	return c.writeTopics(ctx, writes, func(ctx context.Context, admin *confluent.AdminClient) ([]confluent.TopicResult, error) {
		return admin.CreateTopics(ctx, topics, mode.option(), c.requestTimeout(), c.operationTimeout())
	})
}

// AddPartitions raises topics to their Partitions.
func (c *Client) AddPartitions(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	if c.franzOnly {
		return c.addPartitionsWithFranz(ctx, writes, mode)
	}
	topics := make([]confluent.PartitionsSpecification, len(writes))
	for i, w := range writes {
		topics[i] = confluent.PartitionsSpecification{Topic: w.Name, IncreaseTo: w.Partitions}
	}
	return c.writeTopics(ctx, writes, func(ctx context.Context, admin *confluent.AdminClient) ([]confluent.TopicResult, error) {
		return admin.CreatePartitions(ctx, topics, mode.option(), c.requestTimeout(), c.operationTimeout())
	})
}

// AlterConfigs sets and removes the named overrides, and touches no others.
func (c *Client) AlterConfigs(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	switch version, err := c.newestVersion(ctx, c.franz, kmsg.IncrementalAlterConfigs); {
	case err != nil:
		return inOrder(writes, TopicWrite.name, nil, err)
	case version < 0:
		return c.replaceConfigs(ctx, writes, mode)
	case c.franzOnly:
		return c.alterWithFranz(ctx, writes, mode)
	}
	resources := make([]confluent.ConfigResource, len(writes))
	for i, w := range writes {
		var entries []confluent.ConfigEntry
		for name, value := range w.Set {
			entries = append(entries, confluent.ConfigEntry{Name: name, Value: value, IncrementalOperation: confluent.AlterConfigOpTypeSet})
		}
		for _, name := range w.Remove {
			entries = append(entries, confluent.ConfigEntry{Name: name, IncrementalOperation: confluent.AlterConfigOpTypeDelete})
		}
		resources[i] = confluent.ConfigResource{Type: confluent.ResourceTopic, Name: w.Name, Config: entries}
	}
	return c.writeTopics(ctx, writes, func(ctx context.Context, admin *confluent.AdminClient) ([]confluent.TopicResult, error) {
		answers, err := admin.IncrementalAlterConfigs(ctx, resources, mode.option(), c.requestTimeout())
		results := make([]confluent.TopicResult, len(answers))
		for i, answer := range answers {
			results[i] = confluent.TopicResult{Topic: answer.Name, Error: answer.Error}
		}
		return results, err
	})
}

// DeleteTopics deletes by id, so it can't hit a later topic of the same name. Only a topic
// that has no id is deleted by name.
func (c *Client) DeleteTopics(ctx context.Context, writes []TopicWrite) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TimeoutMillis = c.timeoutMillis()
	nameOf := map[[16]byte]string{}
	for _, w := range writes {
		topic := kmsg.DeleteTopicsRequestTopic{Topic: &w.Name}
		if w.ID != "" {
			id, ok := kafka.ParseTopicID(w.ID)
			if !ok {
				return inOrder(writes, TopicWrite.name, nil, fmt.Errorf("%q is not a topic id", w.ID))
			}
			topic = kmsg.DeleteTopicsRequestTopic{TopicID: id}
			nameOf[topic.TopicID] = w.Name
		}
		// Brokers before 2.8 read TopicNames, and later ones Topics.
		request.Topics, request.TopicNames = append(request.Topics, topic), append(request.TopicNames, w.Name)
	}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return inOrder(writes, TopicWrite.name, nil, c.settings.Diagnose(err))
	}
	results := map[string]error{}
	for _, answer := range response.Topics {
		name := nameOf[answer.TopicID]
		if answer.Topic != nil {
			name = *answer.Topic
		}
		results[name] = deleteError(answer)
	}
	return inOrder(writes, TopicWrite.name, results, nil)
}

func deleteError(answer kmsg.DeleteTopicsResponseTopic) error {
	// The client sends a request again when its connection breaks, and the first may have worked.
	if answer.ErrorCode == kerr.UnknownTopicID.Code || answer.ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return kerr.ErrorForCode(answer.ErrorCode)
	}
	return itemError(answer.ErrorCode, answer.ErrorMessage)
}
