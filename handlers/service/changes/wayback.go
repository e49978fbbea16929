package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// StreamsAround reads all streams, and the turning points of those that would go to a cluster.
func StreamsAround(ctx context.Context, r store.Reader, destinationID string) (plan.StreamInput, error) {
	stored, storedErr := r.Streams(ctx)
	points, err := r.TurningPoints(ctx, destinationID)
	input := plan.StreamInput{Existing: make([]kafka.Stream, len(stored)), CutOver: map[string]bool{}, Points: points}
	for i, stream := range stored {
		input.Existing[i], input.CutOver[stream.Name] = stream.Stream, stream.Control.CutOver.Done()
	}
	return input, errors.Join(storedErr, err)
}

// MoveCheckpoints brings a stream's group up to the step's turning points, since a checkpoint counts for more than a start.
func MoveCheckpoints(ctx context.Context, client *cluster.Client, source *kafka.State, step plan.Step) error {
	if len(step.Returns) == 0 {
		return nil
	}
	name := step.Stream.GroupID
	group, err := client.Group(ctx, name)
	if err != nil {
		return err
	}
	offsets := map[kafka.TopicPartition]int64{}
	for _, point := range step.Returns {
		topic := source.Topics[point.Topic]
		for i, end := range point.Ends[:min(len(point.Ends), topic.Partitions)] {
			partition := kafka.TopicPartition{Topic: point.Topic, Partition: int32(i)}
			// In a running stream, a partition with no checkpoint takes the same offset from its start.
			if offset, has := group.Offsets[partition]; topic.ID == point.TopicID && (has && offset < end || !has && len(group.Members) == 0) {
				offsets[partition] = end
			}
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	if len(group.Members) > 0 {
		return fmt.Errorf("group %s has checkpoints from before the cut-over, which can't be moved while it has %s; stop the stream first",
			kafka.Visible(name), usertext.Count(len(group.Members), "member"))
	}
	return client.Commit(ctx, name, offsets, source.Topics)
}

// TakeReturns makes a step's turning points the starts of its stream, unless another cut-over has replaced them since it was planned.
func TakeReturns(ctx context.Context, tx *store.Tx, streamID int64, step plan.Step) error {
	if len(step.Returns) == 0 {
		return nil
	}
	points, pointsErr := tx.TurningPoints(ctx, step.Stream.DestinationID)
	topics, err := tx.StreamTopics(ctx, streamID)
	err = errors.Join(pointsErr, err)
	rows, ends := map[string]store.StreamTopic{}, map[[3]string][]int64{}
	for _, row := range topics {
		rows[row.Topic] = row
	}
	for _, point := range points {
		ends[[3]string{point.ClusterID, point.Topic, point.Origin}] = point.Ends
	}
	for _, point := range step.Returns {
		if err == nil && !slices.Equal(ends[[3]string{point.ClusterID, point.Topic, point.Origin}], point.Ends) {
			return fmt.Errorf("another change has just moved the point from which topic %s is copied back", point.Topic)
		}
		row := rows[point.Topic]
		row.Topic, row.Starts, row.StartsID = point.Topic, point.Ends, point.TopicID
		point.TakenBy = step.Name
		err = errors.Join(err, tx.PutStreamTopic(ctx, streamID, row), tx.PutTurningPoint(ctx, point))
	}
	return err
}

// OpenPoints takes the ends off the turning points that a stream is about to write past, whichever stream left them.
// If it leads back from a point, the original gets one too, even if the stream doesn't start there.
func OpenPoints(ctx context.Context, tx *store.Tx, stream kafka.Stream) error {
	written, writtenErr := tx.TurningPoints(ctx, stream.SourceID)
	read, err := tx.TurningPoints(ctx, stream.DestinationID)
	for _, point := range written {
		read = append(read, point.Opposite(""))
	}
	err, matches := errors.Join(writtenErr, err), stream.Matcher()
	for _, point := range read {
		if point.LeadsBack(stream, matches) {
			err = errors.Join(err, tx.PutTurningPoint(ctx, point.Opposite(stream.Name)))
		}
	}
	return err
}
