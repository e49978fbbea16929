package apply

import (
	"context"
	"errors"
	"fmt"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Group resets or deletes a consumer group in one call, and reads that back. The moves are from a plan of a moment ago. The caller
// journals it, and has the cluster's turn. HadNoEffect tells its errors apart.
func Group(ctx context.Context, c *cluster.Client, step plan.Step, moves *plan.OffsetMoves, patience Patience) (detail string, _ error) {
	var sent error
	if step.Action == plan.Delete {
		sent = c.DeleteGroup(ctx, step.Name)
	} else {
		sent = commit(ctx, c, step, moves)
	}
	if errors.Is(sent, cluster.ErrGroupInUse) {
		return "", &cluster.Unsent{Err: fmt.Errorf("a consumer joined group %s at the last moment, so Kafka refused this", kafka.Visible(step.Name))}
	} else if HadNoEffect(sent) {
		return "", sent
	}
	if cluster.IsDenial(sent) {
		// Kafka sets the offsets of the topics that the login may read, and refuses the others.
		patience.Doubted = 0
	}
	err := await(ctx, patience.Doubted, func() error { return GroupShows(ctx, c, step, moves) })
	switch {
	case err == nil && sent != nil:
		return fmt.Sprintf("the call had no clear answer (%v), but the cluster shows that it was done", sent), nil
	case err == nil:
		return "read back from the coordinator", nil
	case sent == nil:
		return fmt.Sprintf("the coordinator accepted this, but it could not be read back: %v", err), nil
	case cluster.IsDenial(sent) && errors.Is(err, errUnmoved):
		return "", &cluster.Unsent{Err: sent}
	}
	return "", fmt.Errorf("%w, and %w", sent, err)
}

func commit(ctx context.Context, c *cluster.Client, step plan.Step, moves *plan.OffsetMoves) error {
	offsets, topics := map[kafka.TopicPartition]int64{}, map[string]kafka.Topic{}
	for _, move := range moves.Moves {
		if move.To == kafka.None {
			return &cluster.Unsent{Err: fmt.Errorf("the offset for partition %d of %s isn't known", move.Partition, move.Topic)}
		}
		offsets[move.TopicPartition] = move.To
	}
	for _, topic := range step.Group.Topics {
		topics[topic.Name] = kafka.Topic{ID: topic.ID}
	}
	return c.Commit(ctx, step.Name, offsets, topics)
}

var errUnmoved = errors.New("the group is as it was")

// GroupShows is nil if the cluster is as a step on a group leaves it, and otherwise says how it is.
func GroupShows(ctx context.Context, c *cluster.Client, step plan.Step, moves *plan.OffsetMoves) error {
	group, err := c.DescribeGroup(ctx, step.Name)
	gone := errors.Is(err, cluster.ErrNoGroup)
	switch {
	case err != nil && !gone:
		return err
	case step.Action == plan.Delete && gone, step.Action == plan.Reset && moves.Reached(group.Offsets) == len(moves.Moves):
		return nil
	case step.Action == plan.Delete:
		return errors.New("the group is still there")
	}
	for _, move := range moves.Moves {
		if offset, committed := group.Offsets[move.TopicPartition]; committed && offset != move.From || !committed && move.From != kafka.None {
			return fmt.Errorf("the group is at the new offset in %s of %s", usertext.Number(moves.Reached(group.Offsets)), usertext.Count(len(moves.Moves), "partition"))
		}
	}
	return errUnmoved
}
