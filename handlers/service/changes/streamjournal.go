package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// streamKeeper carries out the steps on streams, which write to the database and to no cluster.
type streamKeeper struct {
	journal
	clusters *clusters.Service
}

// sourceNow is what a stream's source has at the moment of the apply.
type sourceNow struct {
	topics []string
	// starts is what "latest" comes to in the topics that are new to the stream.
	starts []store.StreamTopic
}

// WriteStreams implements apply.StreamKeeper.
func (k streamKeeper) WriteStreams(ctx context.Context, indexes []int) error {
	steps, sources := make([]plan.Step, len(indexes)), make([]sourceNow, len(indexes))
	for i, index := range indexes {
		if steps[i] = k.plan.Steps[index]; steps[i].Widens() {
			var err error
			if sources[i], err = k.readSource(ctx, steps[i]); err != nil {
				return fmt.Errorf("the source of stream %s can't be used: %w", steps[i].Name, err)
			}
		}
	}
	return k.db.Write(ctx, func(tx *store.Tx) error {
		if err := mustStillFit(ctx, tx.Reader, steps, sources); err != nil {
			return err
		}
		for i, step := range steps {
			if err := errors.Join(k.write(ctx, tx, step, sources[i].starts), k.record(ctx, tx, apply.Result{Index: indexes[i], Outcome: apply.Done})); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k streamKeeper) readSource(ctx context.Context, step plan.Step) (now sourceNow, err error) {
	stream := *step.Stream
	had, err := topicsHad(ctx, k.db.Reader, step)
	if err != nil {
		return now, err
	}
	err = k.clusters.Sources().UseProven(ctx, stream.Source, stream.SourceID, func(client *cluster.Client) error {
		// A listed topic is asked for by name: were it only missing from the listing, it would be copied whole.
		state, err := client.Read(ctx, kafka.Scope{Topics: stream.Topics})
		if err == nil {
			err = MoveCheckpoints(ctx, client, state, step)
		}
		if err != nil {
			return err
		}
		if now.topics = slices.Collect(maps.Keys(state.Topics)); stream.Start != kafka.Latest {
			return nil
		}
		topics := present(state, step.NewTopics(plan.CopiedTopics(stream, state), had))
		ranges, err := client.Offsets(ctx, topics)
		for _, topic := range topics {
			start := store.StreamTopic{Topic: topic.Name, StartsID: topic.ID}
			for _, partition := range ranges[topic.Name] {
				start.Starts = append(start.Starts, partition.End)
			}
			now.starts = append(now.starts, start)
		}
		return err
	})
	return now, err
}

// mustStillFit repeats the checks that span clusters. The apply holds only its own cluster's
// turn, so another may have written a stream since the plan was made again.
func mustStillFit(ctx context.Context, r store.Reader, steps []plan.Step, sources []sourceNow) error {
	around, err := StreamsAround(ctx, r, "")
	if err != nil {
		return err
	}
	after := plan.StreamsAfter(around.Existing, steps)
	for i, step := range steps {
		// A stream whose destination is gone can be replaced from any cluster, so a delete may meet its successor.
		if slices.ContainsFunc(around.Existing, func(s kafka.Stream) bool {
			return s.Name == step.Name && (step.Action == plan.Create || s.DestinationID != step.Stream.DestinationID)
		}) {
			return fmt.Errorf("another change has just made a stream named %s", step.Name)
		}
		if !step.Widens() {
			continue
		}
		if clashes := plan.ClashesBeside(*step.Stream, after, around.CutOver, sources[i].topics); len(clashes) > 0 {
			return errors.New("after another change that was just applied, " + clashes[0].Brief)
		}
	}
	return nil
}

func (k streamKeeper) write(ctx context.Context, tx *store.Tx, step plan.Step, starts []store.StreamTopic) error {
	if step.Action == plan.Delete {
		// The claim is under the stream's destination, which is not the change's cluster if that is gone.
		return errors.Join(tx.DeleteStream(ctx, step.Name), tx.Transfer(ctx, step.Stream.DestinationID, k.change.SpecID, step.Transfer()))
	}
	if err := tx.PutStream(ctx, *step.Stream, k.change.ID); err != nil {
		return err
	}
	stream, err := tx.Stream(ctx, step.Name)
	if err != nil {
		return err
	}
	topics, err := tx.StreamTopics(ctx, stream.ID)
	covers, kept := stream.Matcher(), map[string]store.StreamTopic{}
	for _, topic := range topics {
		switch {
		case !covers(topic.Topic) && topic.Copy == "" || step.Was.SourceID != stream.SourceID:
			err = errors.Join(err, tx.DeleteStreamTopic(ctx, stream.ID, topic.Topic))
		case step.Afresh():
			// With another group, the copy that the stream made is still its own.
			kept[topic.Topic] = store.StreamTopic{Topic: topic.Topic, Copy: topic.Copy, Made: topic.Made, MadeID: topic.MadeID}
		case !covers(topic.Topic):
			// Should it come back, its copy is still the stream's own, and a checkpoint that has expired is missed.
			topic.Joined, topic.Starts, topic.StartsID = false, nil, ""
			kept[topic.Topic] = topic
		case step.Redirects():
			topic.Joined = false
			kept[topic.Topic] = topic
		}
	}
	for _, start := range starts {
		topic := kept[start.Topic]
		topic.Topic, topic.Starts, topic.StartsID = start.Topic, start.Starts, start.StartsID
		kept[start.Topic] = topic
	}
	for _, topic := range kept {
		err = errors.Join(err, tx.PutStreamTopic(ctx, stream.ID, topic))
	}
	if step.Widens() && !stream.Control.CutOver.Done() {
		err = errors.Join(err, OpenPoints(ctx, tx, stream.Stream))
	}
	return errors.Join(err, TakeReturns(ctx, tx, stream.ID, step))
}
