package cluster

import (
	"context"

	"kastellan/kafka/records"
)

// OpenTopic is the way to a topic's records, on connections that no other call shares. The caller closes it.
func (c *Client) OpenTopic(ctx context.Context, name string) (*records.Topic, error) {
	return c.records.Open(ctx, name)
}
