package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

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
	var samples []*sample
	byLeader := map[int32][]*sample{}
	for _, all := range candidates {
		slices.SortStableFunc(all, func(a, b led) int { return cmp.Compare(held(b), held(a)) })
		for _, p := range all[:min(len(all), all[0].asked.Samples)] {
			s := &sample{led: p, why: cmp.Or(p.facts.Oldest.Why, p.facts.End.Why)}
			if samples = append(samples, s); s.why == "" && held(p) > 0 {
				byLeader[p.leader] = append(byLeader[p.leader], s)
			}
		}
	}
	var reads sync.WaitGroup
	for _, together := range byLeader {
		reads.Go(func() {
			c.fetchSamples(ctx, together)
			// A batch above sampleBytes is given only to the first partition of a fetch.
			for _, s := range together[1:] {
				if len(s.sizes) == 0 && s.why == "" {
					c.fetchSamples(ctx, []*sample{s})
				}
			}
		})
	}
	reads.Wait()
	batches := map[string]kafka.Fact[[]int]{}
	for _, s := range samples {
		sizes, why := slices.Concat(batches[s.Topic].Value, s.sizes), cmp.Or(batches[s.Topic].Why, s.why)
		batches[s.Topic] = kafka.Fact[[]int]{Value: sizes, Known: len(sizes) > 0 || why == "", Why: why}
	}
	for name, fact := range batches {
		topics[name] = kafka.TopicFacts{Partitions: topics[name].Partitions, Batches: fact}
	}
}

// sample is the sizes of one partition's batches, or why there are none.
type sample struct {
	led
	sizes []int
	why   string
	// inspect, if it is set, is given the batches.
	inspect func([]byte)
}

func (s *sample) from() int64 {
	return max(s.facts.Oldest.Value, s.facts.End.Value-sampleOffsets)
}

// fetchSamples makes one call, for samples of one leader that are ordered by topic.
func (c *Client) fetchSamples(ctx context.Context, samples []*sample) {
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = 0
	for _, s := range samples {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = s.Partition, s.from(), sampleBytes
		if last := len(request.Topics) - 1; last < 0 || request.Topics[last].Topic != s.Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: s.Topic, TopicID: s.topicID})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions, request.MaxBytes = append(topic.Partitions, asked), request.MaxBytes+sampleBytes
	}
	response, err := askBroker[*kmsg.FetchResponse](ctx, c, samples[0].leader, request)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	for _, s := range samples {
		failure := err
		if failure == nil {
			s.sizes, failure = s.sizesIn(response)
		}
		if failure != nil {
			s.why = c.why(failure)
		}
	}
}

func (s *sample) sizesIn(response *kmsg.FetchResponse) ([]int, error) {
	for _, topic := range response.Topics {
		// An answer has the topic's name or its id, by its version.
		named := topic.Topic == s.Topic || topic.Topic == "" && topic.TopicID == s.topicID
		for _, p := range topic.Partitions {
			if named && p.Partition == s.Partition {
				if s.inspect != nil {
					s.inspect(p.RecordBatches)
				}
				return batchSizes(p.RecordBatches), kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	return nil, errNoAnswer
}

func batchSizes(data []byte) (sizes []int) {
	for {
		var first batch.Batch
		if first, data, _ = batch.Next(data); first == nil {
			return sizes
		}
		if first.Legacy() || !first.Control() {
			sizes = append(sizes, len(first))
		}
	}
}
