package streams

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

// OwnedBy is List for the streams of one spec, of which it is given a revision that the actor may read.
func (s *Service) OwnedBy(ctx context.Context, actor service.Actor, spec store.Revision) ([]kafka.StreamSummary, error) {
	streams, err := s.db.Streams(ctx)
	var summaries []kafka.StreamSummary
	for _, stream := range streams {
		owner, err := s.db.StreamOwner(ctx, stream)
		if err := unlessGone(err); err != nil {
			return nil, err
		}
		if owner == spec.Spec && actor.Rights.SeesStream(stream.Stream) {
			summaries = append(summaries, s.meterOf(stream).read(stream).StreamSummary)
		}
	}
	return summaries, err
}
