package cluster

import (
	"context"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// Standing asks a broker what this login may do to some resources. It only reads, and tells nothing if no broker of that cluster answers.
func (c *Client) Standing(ctx context.Context, clusterID string, resources []kafka.Authorized) (standing kafka.Standing) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	lines := sideBySide(c.settings.Servers, func(address string) *conn.Line { return c.settings.Dial(ctx, address) })
	defer closeLines(lines)
	for _, line := range lines {
		if line.Problem != "" || enter(ctx, line, c.tokens, clusterID) == nil {
			continue
		}
		standing.From = line.From
		for _, resource := range resources {
			standing.Resources = append(standing.Resources, askAuthorized(ctx, line, resource))
		}
		break
	}
	return standing
}
