package streams

import (
	"context"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/store"
)

// survey is what the keeper last saw. Its maps and slices are replaced, never changed.
type survey struct {
	// changeID is that of the definition that it looked at, and 0 before it has looked.
	changeID int64
	// problem is why it couldn't look.
	problem string
	// sizes has the partitions of each source topic that the stream matches, and gone the joined topics that the source lacks.
	sizes map[string]int
	gone  map[string]bool
	// ids has those of the topics on the cluster sourceID, for a cut-over that can't ask.
	ids      map[string]string
	sourceID string
	notes    []note
	// partitions are read from the source while no worker reports them.
	partitions []kafka.PartitionReport
	measuredAt time.Time
}

// note is a finding, with the other streams that it names.
type note struct {
	kafka.Finding
	streams []string
}

// inBrief names nothing outside the stream.
func (n note) inBrief() kafka.Finding {
	if len(n.streams) > 0 {
		n.Message = "topic " + n.Subject + " can't be copied: with another stream it would make a mirror loop, or both would write one topic"
	}
	return n.WithoutOwner()
}

func (m *meter) survey() survey {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

func (m *meter) surveyed(change func(*survey)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.seen)
}

// blind reports whether there is a partition whose lag no worker tells, and gives what was last known of the partitions.
func (m *meter) blind() (bool, []kafka.PartitionReport) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := false
	for _, c := range m.claims {
		known = known || c.leftAt.IsZero() && c.LagKnown()
	}
	return !known || !m.coversAll(), m.partitions()
}

// straining are the topics with a partition that the destination refuses, which a config of the source may explain.
func (m *meter) straining() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	topics := map[string]bool{}
	for _, p := range m.claims {
		if p.Halt != nil && p.leftAt.IsZero() && (p.Halt.Cause == kafka.HaltTooLarge || p.Halt.Cause == kafka.HaltRefused) {
			topics[p.Topic] = true
		}
	}
	return topics
}

// measure reads the lag as Kafka's tools do, from the group's offsets and the ends of the source.
func (k *keeper) measure(ctx context.Context, stream store.Stream, source *kafka.State, rows map[string]store.StreamTopic, last []kafka.PartitionReport) error {
	var topics []kafka.Topic
	matches := stream.Matcher()
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		// Copy, and not Joined, since a stream that was resumed a moment ago has its lag too.
		if topic, exists := source.Topics[name]; exists && rows[name].Copy != "" && matches(name) {
			topics = append(topics, topic)
		}
	}
	var group kafka.Group
	var ranges map[string][]kafka.OffsetRange
	err := k.clusters.Sources().Use(stream.Source, func(client *cluster.Client) (err error) {
		if len(topics) > 0 {
			if group, err = client.Group(ctx, stream.GroupID); err == nil {
				ranges, err = client.Offsets(ctx, topics)
			}
		}
		return err
	})
	switch {
	case err != nil:
		return service.Errorf(service.Unavailable, "the lag can't be read from %s: %v", stream.Source, err)
	case group.Denied:
		return service.Errorf(service.Unavailable, "the login %s may not describe group %s on %s", source.Principal, kafka.Visible(stream.GroupID), stream.Source)
	}
	var partitions []kafka.PartitionReport
	before, now := byPartition(last), time.Now()
	for _, topic := range topics {
		for i, offsets := range ranges[topic.Name] {
			p := kafka.PartitionReport{TopicPartition: kafka.TopicPartition{Topic: topic.Name, Partition: int32(i)}, State: kafka.PartitionWaiting}
			p.Position, p.Checkpoint, p.End = offsets.Oldest, kafka.NoOffset, offsets.End
			if committed, has := group.Offsets[p.TopicPartition]; has {
				p.Position, p.Checkpoint = committed, committed
			} else if row := rows[topic.Name]; row.StartsID == topic.ID && i < len(row.Starts) {
				p.Position = row.Starts[i]
			}
			if p.CurrentAt = before[p.TopicPartition].CurrentAt; p.Lag() == 0 {
				p.CurrentAt = now
			} else if p.CurrentAt.IsZero() {
				p.CurrentAt = stream.ControlledAt
			}
			partitions = append(partitions, p)
		}
	}
	k.meter.surveyed(func(s *survey) { s.partitions, s.measuredAt = partitions, now })
	return nil
}
