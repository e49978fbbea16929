package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/kafka/batch"
	"kastellan/kafka/serde"
)

// The bounds of a look for schema ids, beside those of a sample.
const (
	idPartitions    = 2
	idRecords       = 1000
	idUnpacked      = 8 << 20
	idFetchesAtOnce = 4
)

// SchemaIDs gives, for each topic, the ids that keys and values start with among the oldest and the newest records of
// its fullest partitions. Nothing else of a record leaves it. It writes nothing, and joins no group.
func (c *Client) SchemaIDs(ctx context.Context, topics []kafka.Topic) map[string]kafka.Fact[[]int] {
	c = c.aside()
	requests, listed := make([]kafka.FactRequest, len(topics)), map[string]kafka.TopicFacts{}
	for i, topic := range topics {
		requests[i] = kafka.FactRequest{Topic: topic, Samples: idPartitions}
	}
	partitions := c.findLeaders(ctx, requests, listed)
	byLeader := map[int32][]led{}
	for _, p := range partitions {
		byLeader[p.leader] = append(byLeader[p.leader], p)
	}
	var reads sync.WaitGroup
	for leader, together := range byLeader {
		reads.Go(func() { c.readPositions(ctx, leader, together) })
	}
	reads.Wait()

	finder := idFinder{found: map[string]map[int]bool{}}
	samples := atBothEnds(partitions)
	var fetches errgroup.Group
	fetches.SetLimit(idFetchesAtOnce)
	for _, s := range samples {
		s.inspect = func(data []byte) {
			if err := finder.scan(s.Topic, s.from(), data); err != nil {
				s.why = "a batch can't be read: " + err.Error()
			}
		}
		fetches.Go(func() error {
			c.fetchSamples(ctx, []*sample{s})
			return nil
		})
	}
	_ = fetches.Wait() // Each sample has its own failure.

	whys := map[string]string{}
	for _, s := range samples {
		whys[s.Topic] = cmp.Or(whys[s.Topic], s.why)
	}
	ids := map[string]kafka.Fact[[]int]{}
	for name, topic := range listed {
		why := whys[name]
		for _, p := range topic.Partitions {
			why = cmp.Or(why, p.Oldest.Why, p.End.Why)
		}
		ids[name] = kafka.Fact[[]int]{Value: slices.Sorted(maps.Keys(finder.found[name])), Known: why == "", Why: why}
	}
	return ids
}

// atBothEnds samples the fullest partitions of each topic at their end, and also at their start if that is far from it.
func atBothEnds(partitions []led) (samples []*sample) {
	held := func(p led) int64 { return p.facts.End.Value - p.facts.Oldest.Value }
	partitions = slices.DeleteFunc(partitions, func(p led) bool { return !p.facts.Oldest.Known || !p.facts.End.Known || held(p) <= 0 })
	slices.SortStableFunc(partitions, func(a, b led) int { return cmp.Compare(held(b), held(a)) })
	taken := map[string]int{}
	for _, p := range partitions {
		if taken[p.Topic]++; taken[p.Topic] > idPartitions {
			continue
		}
		if samples = append(samples, &sample{led: p}); held(p) > sampleOffsets {
			p.facts = &kafka.PartitionFacts{Oldest: p.facts.Oldest, End: p.facts.Oldest}
			samples = append(samples, &sample{led: p})
		}
	}
	return samples
}

// idFinder unpacks one batch at a time, which bounds its memory.
type idFinder struct {
	mu     sync.Mutex
	codecs batch.Codecs
	found  map[string]map[int]bool
}

// scan passes over the records before an offset, with which a fetch's first batch may start.
func (f *idFinder) scan(topic string, from int64, data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.found[topic] == nil {
		f.found[topic] = map[int]bool{}
	}
	for left, budget := idRecords, idUnpacked; left > 0 && budget > 0; {
		var first batch.Batch
		if first, data, _ = batch.Next(data); first == nil {
			return nil
		} else if first.Legacy() || first.Control() {
			continue
		}
		unpacked, err := f.codecs.Unpack(first.Codec(), first[batch.HeaderSize:])
		if err != nil {
			return err
		}
		budget -= len(unpacked)
		var record batch.Record
		for records := first.Records(unpacked); left > 0 && records.Next(&record); {
			if record.Offset >= from {
				left--
				f.note(topic, record.Key)
				f.note(topic, record.Value())
			}
		}
	}
	return nil
}

func (f *idFinder) note(topic string, data []byte) {
	// Eight bytes that start with a zero are far more often a Long.
	if id, framed := serde.SchemaID(data); framed && len(data) != 8 {
		f.found[topic][id] = true
	}
}
