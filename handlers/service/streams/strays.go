package streams

import (
	"context"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/ledger"
	"kastellan/kafka/plan"
)

// unmatched are a group's offsets in the copies that have no counterpart on the source. origins are the source's topics, by copy.
func (g *carriedGroup) unmatched(origins map[string]kafka.Topic) (strays []kafka.StrayOffset) {
	for inCopy, offset := range g.onDestination {
		origin := origins[inCopy.Topic]
		at := kafka.TopicPartition{Topic: origin.Name, Partition: inCopy.Partition}
		_, matched := slices.BinarySearchFunc(g.Offsets, at, kafka.CarriedOffset.Compare)
		if !matched && int(at.Partition) < origin.Partitions {
			strays = append(strays, kafka.StrayOffset{TopicPartition: at, Copy: inCopy.Topic, Destination: offset})
		}
	}
	slices.SortFunc(strays, func(a, b kafka.StrayOffset) int { return a.Compare(b.TopicPartition) })
	return strays
}

// findStrays looks for the offsets that no translation accounts for. It asks the destination nothing unless there may be some.
func (c *carrying) findStrays(ctx context.Context, client *cluster.Client) error {
	origins, copies := map[string]kafka.Topic{}, map[string]kafka.Topic{}
	for _, topic := range plan.CopiedTopics(c.stream.Stream, c.source) {
		if itsCopy, exists := c.destination.Topics[c.stream.CopyOf(topic)]; exists {
			origins[itsCopy.Name] = c.source.Topics[topic]
		}
	}
	for i := range c.groups {
		if g := &c.groups[i]; g.DestinationMembers == 0 {
			g.Strays = g.unmatched(origins)
			for _, stray := range g.Strays {
				copies[stray.Copy] = c.destination.Topics[stray.Copy]
			}
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return c.withLedger(ctx, client, c.stream.DestinationID, func(index *ledger.Index, load ledger.Loader) error {
		ranges, err := client.SomeOffsets(ctx, slices.Collect(maps.Values(copies)))
		for i := range c.groups {
			c.groups[i].Strays = slices.DeleteFunc(c.groups[i].Strays, func(stray kafka.StrayOffset) bool {
				held := ranges[kafka.TopicPartition{Topic: stray.Copy, Partition: stray.Partition}]
				// On the way back, the group's own offset from before the cut-over passes over nothing that the stream has copied.
				var first ledger.Place
				if turn, returns := c.returns[stray.TopicPartition]; returns && err == nil {
					first, err = index.Translate(c.bookOf(stray.TopicPartition), turn, held, load)
				}
				return stray.Destination <= max(held.Oldest, first.Offset)
			})
		}
		return err
	})
}
