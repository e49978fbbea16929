package embedded

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// CreateUnreplicated creates a topic with one replica, and a partition for each size, which holds about that many bytes.
func (c *Cluster) CreateUnreplicated(ctx context.Context, topic string, sizes ...int) error {
	client, err := c.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	var partitions int32
	for _, size := range sizes {
		for ; size > 0; size -= 100_000 {
			records = append(records, &kgo.Record{Topic: topic, Partition: partitions, Value: make([]byte, min(size, 100_000))})
		}
		partitions++
	}
	if _, err := kadm.NewClient(client).CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return fmt.Errorf("creating topic %s: %w", topic, err)
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}
