package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// lookPatience bounds one look at a cluster. The readiness of a stream matters most when its source is down.
const lookPatience = 8 * time.Second

// facts are a look at both clusters, with the listings that it was made from. Either may be nil.
type facts struct {
	plan.Readiness
	source, destination *kafka.State
	// copyEnds were read after the source was, so they include all that is checkpointed.
	copyEnds map[kafka.TopicPartition]int64
}

// look reads how far the source is from being drained and quiet. What can't be read is among the facts, and no error.
func (s *Service) look(ctx context.Context, stream store.Stream) (facts, error) {
	f := facts{Readiness: plan.Readiness{Stream: stream.Stream, Mode: stream.Control.Mode, CheckedAt: time.Now()}}
	rows, err := s.db.StreamTopics(ctx, stream.ID)
	if err != nil {
		return f, err
	}
	var sides sync.WaitGroup
	sides.Go(func() {
		f.DestinationProblem = within(ctx, stream.Destination, func(ctx context.Context) (err error) {
			f.destination, err = s.clusters.Read(ctx, stream.Destination, kafka.Scope{})
			return mustBe(stream.Destination, stream.DestinationID, f.destination, err)
		})
	})
	f.SourceProblem = within(ctx, stream.Source, func(ctx context.Context) error { return s.lookAtSource(ctx, stream, rows, &f) })
	if sides.Wait(); f.DestinationProblem == "" && f.SourceProblem == "" {
		f.copyEnds, f.DestinationProblem = s.copyEnds(ctx, f)
	}
	if f.DestinationProblem != "" {
		f.destination = nil
	}
	if f.SourceProblem != "" {
		f.source, f.Partitions = nil, nil
	}
	f.addStatus(s.meterOf(stream).read(stream))
	f.Groups = s.carried(stream)
	return f, ctx.Err()
}

// within gives why a read failed, or nothing.
func within(ctx context.Context, name string, read func(context.Context) error) string {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	switch err := read(ctx); {
	case err == nil:
		return ""
	case ctx.Err() != nil:
		return name + " did not answer within " + lookPatience.String()
	default:
		return err.Error()
	}
}

func mustBe(name, clusterID string, state *kafka.State, err error) error {
	if err == nil && state.ClusterID != clusterID {
		return service.Errorf(service.Unavailable, "%s is now cluster %s, not %s", name, state.ClusterID, clusterID)
	}
	return err
}

func (s *Service) lookAtSource(ctx context.Context, stream store.Stream, rows []store.StreamTopic, f *facts) (err error) {
	f.source, err = s.clusters.Sources().Read(ctx, stream.Source, kafka.Scope{})
	if err := mustBe(stream.Source, stream.SourceID, f.source, err); err != nil {
		return err
	}
	var topics []kafka.Topic
	for _, name := range plan.CopiedTopics(stream.Stream, f.source) {
		if topic, exists := f.source.Topics[name]; exists {
			topics = append(topics, topic)
		}
	}
	return s.clusters.Sources().Use(stream.Source, func(client *cluster.Client) error {
		// Each of these is read after the one that can't be past it.
		own, ownErr := client.Group(ctx, stream.GroupID)
		ranges, rangesErr := client.Offsets(ctx, topics)
		written, err := client.Watermarks(ctx, topics)
		if err := cmp.Or(ownErr, rangesErr, err); err != nil {
			return err
		}
		if own.Denied {
			return errors.New("the login may not describe group " + kafka.Visible(stream.GroupID))
		}
		f.addPartitions(topics, rows, own, ranges, written)
		f.Committed = map[string]map[kafka.TopicPartition]int64{}
		for _, name := range stream.Groups {
			group, err := client.Group(ctx, name)
			if err != nil {
				return err
			}
			maps.DeleteFunc(group.Offsets, func(p kafka.TopicPartition, _ int64) bool { return ranges[p.Topic] == nil })
			f.Committed[name] = group.Offsets
		}
		return nil
	})
}

func (f *facts) addPartitions(topics []kafka.Topic, rows []store.StreamTopic, own kafka.Group, ranges map[string][]kafka.OffsetRange, written map[kafka.TopicPartition]int64) {
	byTopic := map[string]store.StreamTopic{}
	for _, row := range rows {
		byTopic[row.Topic] = row
	}
	for _, topic := range topics {
		row := byTopic[topic.Name]
		if !isJoined(f.Stream, row) {
			f.Unjoined = append(f.Unjoined, topic.Name)
		}
		for i, held := range ranges[topic.Name] {
			at := kafka.TopicPartition{Topic: topic.Name, Partition: int32(i)}
			p := plan.Backlog{TopicPartition: at, TopicID: topic.ID, Oldest: held.Oldest, Checkpoint: held.Oldest, End: held.End, Written: written[at]}
			if committed, has := own.Offsets[at]; has {
				p.Checkpoint = committed
			} else if row.StartsID == topic.ID && i < len(row.Starts) {
				p.Checkpoint = row.Starts[i]
			}
			f.Partitions = append(f.Partitions, p)
		}
	}
}

// addStatus adds what only the workers and the keeper know.
func (f *facts) addStatus(status reading) {
	if status.State == kafka.StreamWaiting {
		f.WorkersProblem = status.Problem
	}
	for _, share := range status.Workers {
		if share.State == kafka.WorkerSilent {
			f.Silent = append(f.Silent, "worker "+share.Worker.Name)
		}
	}
	refused := map[string]bool{}
	for _, n := range status.notes {
		if n.Severity == kafka.Error && !refused[n.Subject] {
			refused[n.Subject], f.Refusals = true, append(f.Refusals, n.inBrief().Message)
		}
	}
	f.Unjoined = slices.DeleteFunc(f.Unjoined, func(topic string) bool { return refused[topic] })
	reports := map[kafka.TopicPartition]kafka.PartitionStatus{}
	for _, p := range status.Partitions {
		reports[p.TopicPartition] = p
	}
	for i, p := range f.Partitions {
		report := reports[p.TopicPartition]
		if f.Partitions[i].Paused = report.Held; report.Halt != nil {
			f.Partitions[i].Halt = report.Problem
		}
	}
}

// lookAgain also shows what has moved since, and has the groups as they stand now.
func (s *Service) lookAgain(ctx context.Context, stream store.Stream, earlier facts) (facts, error) {
	select {
	case <-ctx.Done():
		return earlier, ctx.Err()
	case <-time.After(time.Until(earlier.CheckedAt.Add(s.pace.Sample))):
	}
	// These come before the source, so that whatever the stream has added to them shows there.
	var ends map[kafka.TopicPartition]int64
	var problem string
	if earlier.copyEnds != nil {
		ends, problem = s.copyEnds(ctx, earlier)
	}
	f, err := s.look(ctx, stream)
	f.Since(earlier.Readiness)
	if f.DestinationProblem = cmp.Or(f.DestinationProblem, problem); err == nil {
		f.Intruded, err = s.intruded(ctx, f.Stream, f.IdleSince(earlier.Readiness), earlier.copyEnds, ends)
	}
	// This is the round that a stream that isn't stopped does by itself every few seconds.
	if r := s.runner(stream.ID); r != nil && f.source != nil && f.destination != nil && stream.Control.Mode != kafka.ModeStopped {
		f.Groups, f.GroupsAreNewer = r.carryGroups(ctx, stream), true
	}
	return f, err
}

// assess is all that a cut-over depends on, whoever asks.
func (s *Service) assess(ctx context.Context, stream store.Stream) (plan.Readiness, error) {
	f, err := s.look(ctx, stream)
	// The registries are compared during the pause between the two looks.
	schemas := make(chan *plan.SchemaIDs, 1)
	go func(source *kafka.State) { schemas <- s.compareSchemaIDs(ctx, stream, source) }(f.source)
	if err == nil && f.source != nil && f.destination != nil {
		f, err = s.lookAgain(ctx, stream, f)
	}
	if err == nil && f.source != nil && f.destination != nil {
		f.Access = s.compareAccess(ctx, f)
	}
	f.Schemas = <-schemas
	return f.Readiness, err
}

func (s *Service) compareAccess(ctx context.Context, f facts) *plan.Access {
	var states [2]*kafka.State
	for i, name := range []string{f.Stream.Source, f.Stream.Destination} {
		problem := within(ctx, name, func(ctx context.Context) (err error) {
			states[i], err = s.clusters.Read(ctx, name, kafka.Scope{ACLs: true})
			return err
		})
		if problem != "" {
			return &plan.Access{Unknown: problem}
		}
		states[i] = s.clusters.WithSettings(name, states[i])
	}
	return plan.CompareAccess(f.Stream, plan.CopiedTopics(f.Stream, f.source), states[0], states[1], []string{states[0].Principal, f.source.Principal})
}
