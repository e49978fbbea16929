package streams

import (
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

// Hold pauses the order's partitions, and resumes those that release picks, as one order. The caller has
// found the order's partitions on the source, so they may be newer than the stream's last look at it.
func (s *Service) Hold(ctx context.Context, actor service.Actor, order Order, release func(kafka.TopicPartition) bool) error {
	action := "stream.pause"
	if len(order.Partitions) == 0 {
		action = "stream.resume"
	}
	return s.control(ctx, actor, action, order, mayControl, func(_ *store.Tx, stream *store.Stream) (string, error) {
		before := stream.Control.Paused
		if before != nil || len(order.Partitions) > 0 {
			// Empty, and not nil, once all are resumed: Brooklin's API shows the difference.
			stream.Control.Paused = append([]kafka.TopicPartition{}, sorted(slices.Concat(slices.DeleteFunc(slices.Clone(before), release), order.Partitions))...)
		}
		paused, resumed := listed(sorted(order.Partitions)), listed(without(before, stream.Control.Paused))
		switch of := " of stream " + stream.Name; {
		case paused != "" && resumed != "":
			return "paused " + paused + " and resumed " + resumed + of, nil
		case paused != "":
			return "paused " + paused + of, nil
		case resumed != "":
			return "resumed " + resumed + of, nil
		default:
			return "resumed no partition" + of, nil
		}
	})
}
