package embedded

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Member is a consumer that holds its partitions, and neither reads nor commits.
type Member struct {
	Group, ClientID string
	Topics          []string
	// NewProtocol has the broker assign the partitions.
	NewProtocol bool
}

// Join returns at once, and the member stays in its group until leave is called.
func (c *Cluster) Join(member Member) (leave func(), _ error) {
	options := []kgo.Opt{kgo.ConsumerGroup(member.Group), kgo.ClientID(member.ClientID), kgo.ConsumeTopics(member.Topics...), kgo.DisableAutoCommit()}
	if member.NewProtocol {
		options = append(options, kgo.ServerSideBalancer())
	}
	client, err := c.client(options...)
	if err != nil {
		return nil, fmt.Errorf("making a consumer: %w", err)
	}
	client.PauseFetchTopics(member.Topics...)
	return client.Close, nil
}

// CommitEach gives a group without members an offset in each partition of a topic, from the first on. One below 0 is left out.
func (c *Cluster) CommitEach(ctx context.Context, group, topic string, each ...int64) error {
	client, err := c.client()
	if err != nil {
		return fmt.Errorf("making a client: %w", err)
	}
	defer client.Close()
	var offsets kadm.Offsets
	var partition int32
	for _, offset := range each {
		if offset >= 0 {
			offsets.AddOffset(topic, partition, offset, -1)
		}
		partition++
	}
	return kadm.NewClient(client).CommitAllOffsets(ctx, group, offsets)
}
