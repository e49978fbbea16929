package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka/replicas"
)

// Only a broker itself reads or takes its own configs, so one that is down has to wait.
var (
	ErrBrokerDown = errors.New("the broker is down")
	ErrTopicGone  = errors.New("the topic has been deleted")
)

// holder is the settings of one topic or one broker, which succeed or fail together.
type holder struct {
	kind     kmsg.ConfigResourceType
	name     string
	source   kmsg.ConfigSource
	settings []replicas.Setting
	line     kmsg.Requestor
}

// eachHolder calls side by side, and returns the error of each setting that has one.
func (c *Client) eachHolder(ctx context.Context, settings []replicas.Setting, call func(context.Context, *holder) error) map[replicas.Setting]error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	holders := map[string]*holder{}
	for _, s := range settings {
		h := holders[s.Holder()]
		if h == nil && s.Topic != "" {
			h = &holder{kind: kmsg.ConfigResourceTypeTopic, name: s.Topic, source: kmsg.ConfigSourceDynamicTopicConfig, line: c.franz}
		} else if h == nil {
			h = &holder{kind: kmsg.ConfigResourceTypeBroker, name: strconv.Itoa(int(s.Broker)), source: kmsg.ConfigSourceDynamicBrokerConfig, line: c.at(s.Broker)}
		}
		holders[s.Holder()], h.settings = h, append(h.settings, s)
	}
	cluster, unreachable := c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	failures := map[replicas.Setting]error{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(16)
	for _, h := range holders {
		group.Go(func() error {
			err, first := unreachable, h.settings[0]
			if err == nil && first.Topic == "" && !slices.ContainsFunc(cluster.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == first.Broker }) {
				err = ErrBrokerDown
			} else if err == nil {
				err = call(ctx, h)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, s := range h.settings {
				if err != nil {
					failures[s] = fmt.Errorf("%s: %w", s.Holder(), err)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // Each failure is in the map.
	return failures
}

func throttleError(code int16, message *string) error {
	if code == kerr.UnknownTopicOrPartition.Code {
		return ErrTopicGone
	}
	return itemError(code, message)
}

// Throttles reads what topics and brokers have set themselves. An empty value is not set.
func (c *Client) Throttles(ctx context.Context, settings []replicas.Setting) (values replicas.Throttles, failures map[replicas.Setting]error) {
	values = replicas.Throttles{}
	var mu sync.Mutex
	failures = c.eachHolder(ctx, settings, func(ctx context.Context, h *holder) error {
		resource := kmsg.DescribeConfigsRequestResource{ResourceType: h.kind, ResourceName: h.name}
		for _, s := range h.settings {
			resource.ConfigNames = append(resource.ConfigNames, s.Name)
		}
		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = []kmsg.DescribeConfigsRequestResource{resource}
		response, err := request.RequestWith(ctx, h.line)
		if err != nil {
			return c.settings.Diagnose(err)
		}
		if len(response.Resources) != 1 {
			return errNoAnswer
		}
		mu.Lock()
		defer mu.Unlock()
		for _, config := range response.Resources[0].Configs {
			at := slices.Index(resource.ConfigNames, config.Name)
			switch {
			case at < 0 || config.Source != h.source:
			case config.Value == nil:
				return &Refusal{Code: kerr.InvalidConfig.Message, Message: config.Name + " is set and its value is hidden, so it could not be put back"}
			default:
				values[h.settings[at]] = *config.Value
			}
		}
		return throttleError(response.Resources[0].ErrorCode, response.Resources[0].ErrorMessage)
	})
	return values, failures
}

// SetThrottles writes settings, and removes those with an empty value. It returns the error of each that has one.
func (c *Client) SetThrottles(ctx context.Context, values replicas.Throttles, mode Mode) map[replicas.Setting]error {
	return c.eachHolder(ctx, slices.Collect(maps.Keys(values)), func(ctx context.Context, h *holder) error {
		resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: h.kind, ResourceName: h.name}
		for _, s := range h.settings {
			config := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: s.Name, Op: kmsg.IncrementalAlterConfigOpDelete}
			if value := values[s]; value != "" {
				config.Op, config.Value = kmsg.IncrementalAlterConfigOpSet, &value
			}
			resource.Configs = append(resource.Configs, config)
		}
		request := kmsg.NewPtrIncrementalAlterConfigsRequest()
		request.ValidateOnly, request.Resources = bool(mode), []kmsg.IncrementalAlterConfigsRequestResource{resource}
		response, err := request.RequestWith(ctx, c.unhurried(h.line))
		if err != nil {
			return c.settings.Diagnose(err)
		}
		if len(response.Resources) != 1 {
			return errNoAnswer
		}
		return throttleError(response.Resources[0].ErrorCode, response.Resources[0].ErrorMessage)
	})
}
