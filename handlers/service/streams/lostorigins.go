package streams

import (
	"cmp"
	"context"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/ledger"
	"kastellan/store"
)

// recallOrigins gives the turning points the ids that their origins had, so that one that is created again can be told.
// The ledger comes first, since it has what was copied, and outlasts the console.
func (c *cutOver) recallOrigins(ctx context.Context, client *cluster.Client, stream store.Stream) {
	var recorded map[ledger.Book]string
	if len(stream.Groups) > 0 {
		// A ledger that can't be read must not hold up a cut-over that has no source. The plan of the way back warns of an id that is missing.
		_ = within(ctx, stream.Destination, func(ctx context.Context) error {
			return c.withLedger(ctx, client, stream.DestinationID, func(index *ledger.Index, _ ledger.Loader) error {
				recorded = index.LastTopicIDs()
				return nil
			})
		})
	}
	m, replaced := c.meterOf(stream), map[string]bool{}
	for _, p := range m.read(stream).Partitions {
		replaced[p.Topic] = replaced[p.Topic] || p.Halt != nil && p.Halt.Cause == kafka.HaltSourceReplaced
	}
	seen := m.survey()
	for i, point := range c.points {
		id := recorded[ledger.Book{SourceCluster: stream.SourceID, Topic: point.Origin, Copy: point.Topic, CopyID: point.TopicID}]
		if !replaced[point.Origin] && seen.sourceID == stream.SourceID {
			id = cmp.Or(id, seen.ids[point.Origin])
		}
		c.points[i].OriginID = id
	}
}

// noteIDs remembers the ids of a stream's topics. One that has changed is forgotten, since the copy may be of either topic.
func (s *survey) noteIDs(source *kafka.State, topics []string) {
	ids := make(map[string]string, len(topics))
	for _, name := range topics {
		topic, exists := source.Topics[name]
		switch was, known := s.ids[name]; {
		case !known || s.sourceID != source.ClusterID:
			if exists {
				ids[name] = topic.ID
			}
		case exists && topic.ID != was:
			ids[name] = ""
		default:
			ids[name] = was
		}
	}
	s.sourceID, s.ids = source.ClusterID, ids
}
