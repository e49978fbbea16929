package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// A sample starts this many offsets before a partition's end, and has about this many bytes, or else one batch.
const (
	sampleOffsets = 200
	sampleBytes   = 2 << 20
)

// sampleBatches reads the sizes of recent batches, in each topic's fullest partitions. The records are never decoded.
func (c *Client) sampleBatches(ctx context.Context, partitions []led, topics map[string]kafka.TopicFacts) {
	candidates := map[string][]led{}
	for _, p := range partitions {
		if p.asked.Samples > 0 {
			candidates[p.Topic] = append(candidates[p.Topic], p)
		}
	}
	held := func(p led) int64 { return p.facts.End.Value - p.facts.Oldest.Value }
	samples := map[string][]kafka.Fact[[]int]{}
	var reads errgroup.Group
	reads.SetLimit(4)
	for topic, all := range candidates {
		slices.SortStableFunc(all, func(a, b led) int { return cmp.Compare(held(b), held(a)) })
		taken := make([]kafka.Fact[[]int], min(len(all), all[0].asked.Samples))
		samples[topic] = taken
		for i := range taken {
			reads.Go(func() error {
				taken[i] = c.sample(ctx, all[i])
				return nil
			})
		}
	}
	_ = reads.Wait() // Each failure is an unknown fact.
	for name, taken := range samples {
		topic := topics[name]
		topic.Batches = kafka.Known([]int{})
		for _, sample := range taken {
			topic.Batches.Value, topic.Batches.Why = append(topic.Batches.Value, sample.Value...), cmp.Or(topic.Batches.Why, sample.Why)
		}
		topic.Batches.Known = len(topic.Batches.Value) > 0 || topic.Batches.Why == ""
		topics[name] = topic
	}
}

func (c *Client) sample(ctx context.Context, p led) kafka.Fact[[]int] {
	oldest, end := p.facts.Oldest, p.facts.End
	if !oldest.Known || !end.Known {
		return kafka.Unknown[[]int](cmp.Or(oldest.Why, end.Why))
	}
	if oldest.Value >= end.Value {
		return kafka.Known([]int{})
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = p.Partition, max(oldest.Value, end.Value-sampleOffsets), sampleBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes, request.Topics = sampleBytes, []kmsg.FetchRequestTopic{{Topic: p.Topic, TopicID: p.topicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := askBroker[*kmsg.FetchResponse](ctx, c, p.leader, request)
	switch {
	case err != nil:
	case response.ErrorCode != 0:
		err = kerr.ErrorForCode(response.ErrorCode)
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
		err = errNoAnswer
	default:
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if err != nil {
		return kafka.Unknown[[]int](c.why(err))
	}
	var sizes []int
	for rest := response.Topics[0].Partitions[0].RecordBatches; ; {
		var first batch.Batch
		if first, rest, _ = batch.Next(rest); first == nil {
			return kafka.Known(sizes)
		}
		if first.Legacy() || !first.Control() {
			sizes = append(sizes, len(first))
		}
	}
}
