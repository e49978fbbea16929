package mirror

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"kastellan/kafka"
)

// These stand in for topic ids, which brokers before Kafka 2.8 lack.

// renewEvery is how often an unchanged checkpoint is saved again there, since Kafka 2.0 expires it even while the group is in use.
const renewEvery = 10 * time.Minute

// lacksID holds for a feed whose source is there, and has no id. The caller holds mu.
func (w *Worker) lacksID(f *feed) bool {
	source := w.source.topics[f.Topic]
	return source.has(f.Partition) && source.id == topicID{}
}

// isDue reports whether a commit should have the feed. The caller holds mu.
func (w *Worker) isDue(f *feed) bool {
	return f.unsaved() || f.loaded && w.lacksID(f) && time.Since(f.savedAt) > renewEvery
}

// confirmCheckpoints notices a source that was created again, since Kafka drops a group's offsets with their topic.
// It comes before each commit, which would wipe out that sign.
func (w *Worker) confirmCheckpoints(ctx context.Context) error {
	feeds := w.pickFeeds(func(f *feed) bool { return f.loaded && f.saved.offset != kafka.NoOffset && w.lacksID(f) })
	if len(feeds) == 0 {
		return nil
	}
	answers, err := w.fetchCheckpoints(ctx, feeds)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range feeds {
		if answer, answered := answers[f.TopicPartition]; answered && kerr.ErrorForCode(answer.ErrorCode) == nil && answer.Offset < 0 {
			// With nothing saved, the halt also holds over a restart.
			f.loaded, f.saved.point = false, at(kafka.NoOffset)
			words := fmt.Sprintf("group %s has lost the partition's checkpoint, as it does when topic %s is deleted and created again; "+
				"before Kafka 2.8 there is no other sign of that", w.job.Stream.GroupID, f.Topic)
			w.haltForPerson(f, kafka.HaltCheckpointLost, "", words, kafka.FromOldest, kafka.FromEnd)
		}
	}
	return err
}

// watchEnd reports a copy without an id whose offsets have gone back. The caller holds mu.
func (w *Worker) watchEnd(s *sink, p *parcel) {
	if s.flow.destinationID != (topicID{}) || p.base < 0 {
		return
	}
	if p.base < s.end {
		w.incidents.add(kafka.TopicPartition{}, fmt.Sprintf("partition %d of %s went back from offset %d to %d, so it lacks what was copied before: "+
			"it was deleted and created again, or has lost its end", s.partition, s.flow.destination, s.end, p.base))
	}
	s.end = p.base + int64(p.batch.Count())
}
