package datastreams

import (
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
)

// repause is what an update does to the paused partitions that it found. Both lists are sorted.
type repause struct {
	wish
	added, released []kafka.TopicPartition
}

// repauseOf never releases a topic that the update drops: a worker that still has the old definition would copy it.
func repauseOf(r record, w wish, paused []kafka.TopicPartition) repause {
	matches, stays := w.stream().Matcher(), among(paused)
	return repause{
		wish: w, added: slices.DeleteFunc(slices.Clone(paused), among(r.paused)),
		released: slices.DeleteFunc(slices.Clone(r.paused), func(p kafka.TopicPartition) bool { return stays(p) || !matches(p.Topic) }),
	}
}

func among(sorted []kafka.TopicPartition) func(kafka.TopicPartition) bool {
	return datastream.Selection{Partitions: sorted}.Has
}

// repausing pauses before the update, so that a topic that it adds begins paused, and releases only once the
// stream has the definition that was sent, so that nothing flows under one that the caller wanted to be rid of.
func (s *Service) repausing(ctx context.Context, actor service.Actor, r record, pauses repause, outcome *Outcome, update func() error) error {
	if !r.exists {
		return update()
	}
	hold := func(add, release []kafka.TopicPartition) error {
		if len(add)+len(release) == 0 {
			return nil
		}
		return s.streams.Hold(ctx, actor, streams.Order{Stream: r.Name, Partitions: add}, among(release))
	}
	if err := hold(pauses.added, nil); err != nil {
		return err
	}
	failure := update()
	now, err := s.db.Stream(ctx, r.Name)
	switch {
	case failure != nil && err == nil && pauses.is(now.Stream):
		return failure
	case failure != nil:
		if err == nil {
			err = hold(nil, pauses.added)
		}
		if known := service.AsError(failure); err != nil && len(pauses.added) > 0 && known.Kind != service.Internal {
			return service.Errorf(known.Kind, "%s; but the partitions that this call paused are still paused: %s", known.Message, service.AsError(err).Message)
		}
		return failure
	case err != nil || len(pauses.released) == 0:
		return unlessAbsent(err)
	case !pauses.is(now.Stream):
		outcome.Warnings = append(outcome.Warnings,
			"the pause of "+usertext.Count(len(pauses.released), "partition")+" holds, since the change isn't applied yet; send this again once it is, or use resumeSourcePartitions")
		return nil
	}
	return hold(nil, pauses.released)
}
