package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupNames lists the groups of every broker, sorted. It gives the whole answer or an error. A login
// that may describe the cluster is told of all groups, and any other only of those that it may describe.
func (c *Client) GroupNames(ctx context.Context) ([]string, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	names := []string{}
	// The merged answer can hide that one broker failed.
	for _, shard := range c.franz.RequestSharded(ctx, kmsg.NewPtrListGroupsRequest()) {
		response, _ := shard.Resp.(*kmsg.ListGroupsResponse)
		err := shard.Err
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err != nil {
			return nil, fmt.Errorf("listing groups: %w", c.diagnose(err))
		}
		for _, group := range response.Groups {
			names = append(names, group.Group)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// AbsentTopics asks for topics by name, and gives those that the cluster says it doesn't have. It says
// that only of names that the login may describe. Nothing is created.
func (c *Client) AbsentTopics(ctx context.Context, names []string) (map[string]bool, error) {
	const namesPerCall = 5000
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	absent := map[string]bool{}
	for chunk := range slices.Chunk(names, namesPerCall) {
		asked := make([]kmsg.MetadataRequestTopic, len(chunk))
		for i := range chunk {
			asked[i].Topic = &chunk[i]
		}
		response, err := c.metadata(ctx, asked)
		if err != nil {
			return nil, err
		}
		for _, answer := range response.Topics {
			if answer.Topic != nil && answer.ErrorCode == kerr.UnknownTopicOrPartition.Code {
				absent[*answer.Topic] = true
			}
		}
	}
	return absent, nil
}
