package embedded

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// Record is what an application writes. Its key picks the partition.
type Record struct {
	Topic      string
	Key, Value []byte
	// Time is now if it is zero.
	Time time.Time
	// Headers are pairs of a name and a value.
	Headers [][2]string
}

// Producer writes to a cluster as an application would.
type Producer struct {
	client *kgo.Client
}

func (c *Cluster) client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(c.ListenAddrs()...), kgo.SASL(plain.Auth{User: user, Pass: c.password}.AsMechanism()))...)
}

// Producer makes one, which the caller closes.
func (c *Cluster) Producer() (*Producer, error) {
	client, err := c.client(kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	if err != nil {
		return nil, fmt.Errorf("making a producer: %w", err)
	}
	return &Producer{client}, nil
}

// Produce returns when the cluster has the records.
func (p *Producer) Produce(ctx context.Context, records ...Record) error {
	batch := make([]*kgo.Record, len(records))
	for i, record := range records {
		batch[i] = &kgo.Record{Topic: record.Topic, Key: record.Key, Value: record.Value, Timestamp: record.Time}
		for _, header := range record.Headers {
			batch[i].Headers = append(batch[i].Headers, kgo.RecordHeader{Key: header[0], Value: []byte(header[1])})
		}
	}
	return p.client.ProduceSync(ctx, batch...).FirstErr()
}

// Consume reads topics in a group as an application would, until ctx ends.
func (c *Cluster) Consume(ctx context.Context, group string, topics ...string) error {
	client, err := c.client(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...))
	if err != nil {
		return fmt.Errorf("making a consumer: %w", err)
	}
	defer client.Close()
	for ctx.Err() == nil {
		client.PollFetches(ctx)
	}
	return nil
}

// Commit gives a group without members an offset in a topic's first partition.
func (c *Cluster) Commit(ctx context.Context, group, topic string, offset int64) error {
	client, err := c.client()
	if err != nil {
		return fmt.Errorf("making a client: %w", err)
	}
	defer client.Close()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	return kadm.NewClient(client).CommitAllOffsets(ctx, group, offsets)
}

// Close gives up on what hasn't been sent.
func (p *Producer) Close() {
	p.client.Close()
}
