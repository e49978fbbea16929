package streams

import (
	"context"
	"errors"
	"fmt"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/ledger"
)

// readEpochEnds asks whether the source's log still leads to each offset, as a consumer does before it goes on from one.
func (c *carrying) readEpochEnds(ctx context.Context, client *cluster.Client, g *carriedGroup) {
	asked := map[kafka.TopicPartition]int32{}
	for _, o := range g.Offsets {
		// A partition that didn't give its range would only hold up every group again.
		_, measured := c.ranges[o.TopicPartition]
		if epoch, has := g.epochs[o.TopicPartition]; has && measured {
			asked[o.TopicPartition] = epoch
		}
	}
	var err error
	if g.epochEnds, err = client.EpochEnds(ctx, asked); err != nil {
		g.partial = fmt.Errorf("on %s, %w", c.stream.Source, err)
	}
}

func (g *carriedGroup) isPastEpoch(o kafka.CarriedOffset) bool {
	end, answered := g.epochEnds[o.TopicPartition]
	return answered && 0 <= end && end < o.Source
}

// hasUncheckedEpoch is also true of an offset that retention has reached, since a leader forgets the epochs of the records that it removes.
func (g *carriedGroup) hasUncheckedEpoch(o kafka.CarriedOffset, had kafka.OffsetRange) bool {
	_, hasEpoch := g.epochs[o.TopicPartition]
	end, answered := g.epochEnds[o.TopicPartition]
	return hasEpoch && (!answered || 0 <= end && end <= had.Oldest)
}

func (c *carrying) translate(ctx context.Context, client *cluster.Client) error {
	if _, exists := c.destination.Topics[kafka.LedgerTopic]; !exists {
		return errors.New("there is no topic " + kafka.LedgerTopic + " that the console may read")
	}
	return c.withLedger(ctx, client, c.stream.DestinationID, func(index *ledger.Index, load ledger.Loader) error {
		copies, err := client.SomeOffsets(ctx, c.topics(c.destination, func(o kafka.CarriedOffset) string { return o.Copy }))
		if err != nil {
			c.partial = fmt.Errorf("on %s, %w", c.stream.Destination, err)
		}
		t := translation{carrying: c, index: index, load: load, copies: copies}
		for i := range c.groups {
			g := &c.groups[i]
			for j := range g.Offsets {
				if err := t.place(ctx, g, &g.Offsets[j]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// translation is a round while it has the ledger.
type translation struct {
	*carrying
	index  *ledger.Index
	load   ledger.Loader
	copies map[kafka.TopicPartition]kafka.OffsetRange
}

func (t translation) place(ctx context.Context, g *carriedGroup, o *kafka.CarriedOffset) error {
	had, measured := t.ranges[o.TopicPartition]
	if measured {
		o.SourceEnd = had.End
	}
	held, exists := t.copies[kafka.TopicPartition{Topic: o.Copy, Partition: o.Partition}]
	if !exists {
		return nil
	}
	book := t.bookOf(o.TopicPartition)
	place, err := t.index.Translate(book, o.Source, held, t.load)
	// Going back to the end of the epoch, as Kafka's consumer does, would hold a group there for good if its client never updates the epoch.
	if o.PastEpoch = g.isPastEpoch(*o); err == nil && (o.PastEpoch || g.hasUncheckedEpoch(*o, had)) {
		g.latest[o.TopicPartition] = place.Offset
		place, err = t.index.FirstCopy(book, o.Source, place, held, t.load)
	}
	if place.Fit == kafka.FitEarlier && err == nil {
		var start int64
		start, err = t.startOf(ctx, o.TopicPartition)
		place.Missing += max(0, min(t.index.Shortfall(book, o.Source, held), start-o.Source))
	}
	o.Translated, o.Fit, o.Uncopied = place.Offset, place.Fit, max(0, place.Missing-max(0, had.Oldest-o.Source))
	if turn := t.returns[o.TopicPartition]; o.Source < turn && err == nil {
		place, err = t.index.Translate(book, turn, held, t.load)
		g.turns[o.TopicPartition] = place.Offset
	}
	return err
}

func (c *carrying) bookOf(at kafka.TopicPartition) ledger.Book {
	itsCopy := c.stream.CopyOf(at.Topic)
	return ledger.Book{
		SourceCluster: c.stream.SourceID, Topic: at.Topic, TopicID: c.source.Topics[at.Topic].ID,
		Copy: itsCopy, CopyID: c.destination.Topics[itsCopy].ID, Partition: at.Partition,
	}
}

// startOf is where start: latest had the stream begin in a partition, or 0.
func (c *carrying) startOf(ctx context.Context, at kafka.TopicPartition) (int64, error) {
	if c.starts == nil {
		topics, err := c.db.StreamTopics(ctx, c.stream.ID)
		if err != nil {
			return 0, err
		}
		c.starts = map[string][]int64{}
		for _, topic := range topics {
			if topic.StartsID == c.source.Topics[topic.Topic].ID {
				c.starts[topic.Topic] = topic.Starts
			}
		}
	}
	if _, turned := c.returns[at]; turned || int(at.Partition) >= len(c.starts[at.Topic]) {
		return 0, nil
	}
	return c.starts[at.Topic][at.Partition], nil
}
