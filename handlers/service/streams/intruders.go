package streams

import (
	"context"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
)

// copyEnds reads where the copies of a look's topics end now.
func (s *Service) copyEnds(ctx context.Context, f facts) (ends map[kafka.TopicPartition]int64, problem string) {
	copies := map[string]kafka.Topic{}
	for _, p := range f.Partitions {
		if topic, exists := f.destination.Topics[f.Stream.CopyOf(p.Topic)]; exists {
			copies[topic.Name] = topic
		}
	}
	problem = within(ctx, f.Stream.Destination, func(ctx context.Context) error {
		return s.clusters.Use(f.Stream.Destination, func(client *cluster.Client) (err error) {
			ends, err = client.Watermarks(ctx, slices.Collect(maps.Values(copies)))
			return err
		})
	})
	if problem != "" {
		return nil, problem
	}
	return ends, ""
}

// intruded lists the copies of idle topics that have grown, unless another stream writes them too.
func (s *Service) intruded(ctx context.Context, stream kafka.Stream, idle []string, before, after map[kafka.TopicPartition]int64) ([]string, error) {
	grown := map[string]bool{}
	for at, was := range before {
		grown[at.Topic] = grown[at.Topic] || after[at] > was
	}
	var copies []string
	for _, topic := range idle {
		if name := stream.CopyOf(topic); grown[name] {
			copies = append(copies, name)
		}
	}
	if len(copies) == 0 {
		return nil, nil
	}
	others, err := s.db.Streams(ctx)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if other.Name == stream.Name || other.DestinationID != stream.DestinationID || other.Control.CutOver.Done() {
			continue
		}
		rows, err := s.db.StreamTopics(ctx, other.ID)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			copies = slices.DeleteFunc(copies, func(name string) bool { return name == row.Copy && isJoined(other.Stream, row) })
		}
	}
	return copies, nil
}
