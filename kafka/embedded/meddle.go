package embedded

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// These change a cluster as another tool would.

func send[R kmsg.Response](ctx context.Context, c *Cluster, request kmsg.Request, code func(R) int16) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := client.Request(ctx, request)
	if answer, ok := response.(R); ok && err == nil {
		err = kerr.ErrorForCode(code(answer))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", kmsg.NameForKey(request.Key()), err)
	}
	return nil
}

// Configure sets a topic's config, or removes it if the value is nil.
func (c *Cluster) Configure(ctx context.Context, topic, name string, value *string) error {
	config := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: value}
	if value == nil {
		config.Op = kmsg.IncrementalAlterConfigOpDelete
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{config},
	}}
	return send(ctx, c, request, func(r *kmsg.IncrementalAlterConfigsResponse) int16 { return r.Resources[0].ErrorCode })
}

// Grow gives a topic this many partitions.
func (c *Cluster) Grow(ctx context.Context, topic string, partitions int32) error {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: partitions}}
	return send(ctx, c, request, func(r *kmsg.CreatePartitionsResponse) int16 { return r.Topics[0].ErrorCode })
}

// Revoke deletes a principal's bindings on a resource.
func (c *Cluster) Revoke(ctx context.Context, principal string, on kafka.Resource) error {
	filter := kmsg.DeleteACLsRequestFilter{ResourceName: &on.Name, Principal: &principal, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny}
	if err := errors.Join(filter.ResourceType.UnmarshalText([]byte(on.Type)), filter.ResourcePatternType.UnmarshalText([]byte(on.Pattern))); err != nil {
		return err
	}
	request := kmsg.NewPtrDeleteACLsRequest()
	request.Filters = []kmsg.DeleteACLsRequestFilter{filter}
	return send(ctx, c, request, func(r *kmsg.DeleteACLsResponse) int16 { return r.Results[0].ErrorCode })
}
