package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync/atomic"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are the confluent client's four calls again, for settings that don't suit it.

func (c *Client) describeWithFranz(ctx context.Context, names []string, recorder *configRecorder) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range names {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return fmt.Errorf("reading topic configs: %w", c.settings.Diagnose(err))
	}
	results := make([]confluent.ConfigResourceResult, len(response.Resources))
	for i, resource := range response.Resources {
		results[i] = confluent.ConfigResourceResult{Name: resource.ResourceName, Config: map[string]confluent.ConfigEntryResult{}}
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
			results[i].Error = confluent.NewError(confluent.ErrorCode(resource.ErrorCode), err.Error(), false)
		}
		// Both clients number the sources as the protocol does.
		for _, config := range resource.Configs {
			results[i].Config[config.Name] = confluent.ConfigEntryResult{Value: *cmp.Or(config.Value, new("")), Source: confluent.ConfigSource(config.Source)}
		}
	}
	return recorder.record(results)
}

func (c *Client) timeoutMillis() int32 {
	return clamp32(int(c.settings.Timeout.Milliseconds()))
}

// clamp32 keeps a number that is too large from wrapping round to one that a broker takes.
func clamp32(n int) int32 {
	return int32(min(n, math.MaxInt32)) //nolint:gosec // None is below -1.
}

// writeWithFranz makes one call, and returns a result for each item.
func writeWithFranz[R kmsg.Response](ctx context.Context, c *Client, writes []TopicWrite, to kmsg.Requestor, request kmsg.Request, read func(R, map[string]error)) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	response, err := to.Request(ctx, request)
	if err != nil {
		return inOrder(writes, TopicWrite.name, nil, c.settings.Diagnose(err))
	}
	results := map[string]error{}
	read(response.(R), results)
	return inOrder(writes, TopicWrite.name, results, nil)
}

// sends counts how often a request goes out. The client sends it again when its connection breaks.
type sends struct{ atomic.Int32 }

// result doesn't take for a refusal the error that a repeat gets when the first try has worked.
func (s *sends) result(mode Mode, ofRepeat *kerr.Error, code int16, message *string) error {
	if mode == Write && s.Load() > 1 && code == ofRepeat.Code {
		return fmt.Errorf("the request was sent twice, and the second got %w", ofRepeat)
	}
	return itemError(code, message)
}

type countedCreate struct {
	*kmsg.CreateTopicsRequest
	sends
}

func (r *countedCreate) AppendTo(buffer []byte) []byte {
	r.Add(1)
	return r.CreateTopicsRequest.AppendTo(buffer)
}

type countedGrowth struct {
	*kmsg.CreatePartitionsRequest
	sends
}

func (r *countedGrowth) AppendTo(buffer []byte) []byte {
	r.Add(1)
	return r.CreatePartitionsRequest.AppendTo(buffer)
}

func (c *Client) createWithFranz(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis, request.ValidateOnly = c.timeoutMillis(), bool(mode)
	for _, w := range writes {
		topic := kmsg.CreateTopicsRequestTopic{
			Topic: w.Name, NumPartitions: clamp32(cmp.Or(w.Partitions, -1)),
			ReplicationFactor: int16(min(cmp.Or(w.ReplicationFactor, -1), math.MaxInt16)), //nolint:gosec // It is not below -1.
		}
		for name, value := range w.Set {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
		}
		request.Topics = append(request.Topics, topic)
	}
	counted := &countedCreate{CreateTopicsRequest: request}
	return writeWithFranz(ctx, c, writes, c.franz, counted, func(response *kmsg.CreateTopicsResponse, results map[string]error) {
		for _, answer := range response.Topics {
			results[answer.Topic] = counted.result(mode, kerr.TopicAlreadyExists, answer.ErrorCode, answer.ErrorMessage)
		}
	})
}

func (c *Client) addPartitionsWithFranz(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.TimeoutMillis, request.ValidateOnly = c.timeoutMillis(), bool(mode)
	for _, w := range writes {
		request.Topics = append(request.Topics, kmsg.CreatePartitionsRequestTopic{Topic: w.Name, Count: clamp32(w.Partitions)})
	}
	counted := &countedGrowth{CreatePartitionsRequest: request}
	return writeWithFranz(ctx, c, writes, c.franz, counted, func(response *kmsg.CreatePartitionsResponse, results map[string]error) {
		for _, answer := range response.Topics {
			results[answer.Topic] = counted.result(mode, kerr.InvalidPartitions, answer.ErrorCode, answer.ErrorMessage)
		}
	})
}

func (c *Client) alterWithFranz(ctx context.Context, writes []TopicWrite, mode Mode) []error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.ValidateOnly = bool(mode)
	for _, w := range writes {
		resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: w.Name}
		for name, value := range w.Set {
			resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value})
		}
		for _, name := range w.Remove {
			resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpDelete})
		}
		request.Resources = append(request.Resources, resource)
	}
	return writeWithFranz(ctx, c, writes, c.unhurried(c.franz), request, func(response *kmsg.IncrementalAlterConfigsResponse, results map[string]error) {
		for _, answer := range response.Resources {
			results[answer.ResourceName] = itemError(answer.ErrorCode, answer.ErrorMessage)
		}
	})
}
