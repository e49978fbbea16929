package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// mostPasses is enough to create a copy, lift the limits that it turns out to have, and see that done.
const mostPasses = 3

// verdict is what the keeper makes of some topics.
type verdict struct {
	steps []store.SentStep
	// joining are rows to write, and forgotten the topics that neither cluster has any more.
	joining   []store.StreamTopic
	forgotten []string
	notes     []note
}

func (v *verdict) note(severity kafka.Severity, topic, format string, args ...any) {
	v.notes = append(v.notes, note{Finding: kafka.Finding{Severity: severity, Subject: topic, Message: fmt.Sprintf(format, args...)}})
}

// examine takes the destination's turn only if there is something to do, and then judges again from a new read.
func (k *keeper) examine(ctx context.Context, stream store.Stream, topics []string, listing *kafka.State) error {
	v, err := k.judge(ctx, stream, topics, listing, k.pace.Look, nil)
	if err == nil && len(v.steps)+len(v.joining)+len(v.forgotten) > 0 {
		v, err = k.act(ctx, stream, topics, listing)
	}
	if err == nil {
		k.conclude(topics, v.notes)
	}
	return err
}

// act holds the turn, so no change alters the stream or what specs own meanwhile, and no other stream takes the same copy.
func (k *keeper) act(ctx context.Context, stream store.Stream, topics []string, listing *kafka.State) (verdict, error) {
	release, err := k.changes.TakeTurn(ctx, stream.DestinationID)
	if err != nil {
		return verdict{}, err
	}
	defer release()
	if now, err := k.current(ctx, k.db.Reader); err != nil || now.ChangeID != stream.ChangeID || now.Control.Mode == kafka.ModeStopped {
		// It is no longer the stream that was judged.
		return verdict{}, errors.Join(err, store.ErrNotFound)
	}
	tried := map[string]bool{}
	for pass := 1; ; pass++ {
		v, err := k.judge(ctx, stream, topics, listing, 0, tried)
		if err == nil {
			err = k.admit(ctx, v)
		}
		if err != nil || len(v.steps) == 0 || pass > mostPasses {
			return v, err
		}
		for _, sent := range v.steps {
			tried[sent.Step.String()] = true
		}
		if err := k.carryOut(ctx, stream, v.steps); err != nil {
			return v, err
		}
	}
}

func (k *keeper) admit(ctx context.Context, v verdict) error {
	if len(v.joining)+len(v.forgotten) == 0 {
		return nil
	}
	defer k.toSteer.Raise()
	return k.db.Write(ctx, func(tx *store.Tx) (err error) {
		for _, row := range v.joining {
			err = errors.Join(err, tx.SetStreamCopy(ctx, k.id, row))
		}
		for _, topic := range v.forgotten {
			err = errors.Join(err, tx.DeleteStreamTopic(ctx, k.id, topic))
		}
		return err
	})
}

// judge leaves out the steps that were tried a moment ago.
func (k *keeper) judge(ctx context.Context, stream store.Stream, topics []string, listing *kafka.State, maxAge time.Duration, tried map[string]bool) (v verdict, err error) {
	in := plan.CopyInput{Stream: stream.Stream, Owners: map[string]string{}, Made: map[string]bool{}}
	onSource, onDestination := plan.CopyScopes(stream.Stream, topics, listing)
	if in.Source, err = k.readSource(ctx, stream.Stream, onSource); err != nil {
		return v, err
	}
	if in.Destination, err = k.read(ctx, stream.Destination, stream.DestinationID, onDestination, maxAge); err != nil {
		return v, err
	}
	in.Judge = k.clusters.CopyJudge(ctx, stream.Stream, in.Destination)
	rows, rowsErr := k.rows(ctx)
	owners, ownersErr := k.db.TopicOwners(ctx, stream.DestinationID)
	hazardOf, err := k.hazards(ctx, stream.Stream)
	if err := errors.Join(rowsErr, ownersErr, err); err != nil {
		return v, err
	}
	for _, topic := range topics {
		row, name := rows[topic], stream.CopyOf(topic)
		joined, vanished := isJoined(stream.Stream, row), row.Copy != "" && in.Source.Absent[topic]
		switch {
		case vanished && in.Destination.Absent[name]:
			v.forgotten = append(v.forgotten, topic)
			continue
		case vanished && stream.Pattern != "":
			continue
		case joined && in.Destination.Absent[name]:
			v.note(kafka.Error, topic, "topic %s is not copied, since its copy %s was deleted from %s; to have that created again, stop and resume the stream", topic, name, stream.Destination)
			continue
		case !joined:
			if hazard := hazardOf(topic); hazard != nil {
				v.notes = append(v.notes, *hazard)
				continue
			}
		}
		in.Topics = append(in.Topics, topic)
		in.Made[topic] = row.Made && row.Copy == name && (row.MadeID == "" || row.MadeID == in.Destination.Topics[name].ID)
		if specs := owners[name]; len(specs) > 0 {
			in.Owners[name] = specs[0]
		}
	}
	for _, topic := range k.weigh(&v, stream, in, tried) {
		row := store.StreamTopic{Topic: topic, Joined: true, Copy: stream.CopyOf(topic), Made: in.Made[topic]}
		if row.Made {
			row.MadeID = in.Destination.Topics[row.Copy].ID
		}
		if was := rows[topic]; !isJoined(stream.Stream, was) || was.Made != row.Made || was.MadeID != row.MadeID {
			v.joining = append(v.joining, row)
		}
	}
	return v, nil
}

// weigh adds the plan for the copies to a verdict, and gives the topics that can be copied.
func (k *keeper) weigh(v *verdict, stream store.Stream, in plan.CopyInput, tried map[string]bool) (ready []string) {
	copies := plan.MakeCopies(in)
	for _, finding := range copies.Findings {
		v.notes = append(v.notes, note{Finding: finding})
	}
	origins, held := map[string]string{}, map[string]bool{}
	for _, topic := range in.Topics {
		origins[stream.CopyOf(topic)] = topic
	}
	for _, step := range copies.Steps {
		topic := origins[step.Name]
		last, failed := k.failures[step.String()]
		switch {
		case !tried[step.String()]:
			v.steps = append(v.steps, store.SentStep{StreamID: k.id, Stream: k.name, ChangeID: stream.ChangeID, Cluster: stream.Destination, Topic: topic, Step: step})
		case failed && step.Action == plan.Alter:
			// Only an odd record needs this, and it halts its partition with the reason.
			v.note(kafka.Warning, topic, "the stream could not %s on %s: %s", step, stream.Destination, last.why)
			copies.Ready = append(copies.Ready, topic)
			continue
		case failed:
			v.note(kafka.Error, topic, "the stream could not %s on %s: %s", step, stream.Destination, last.why)
		}
		held[topic] = true
	}
	return slices.DeleteFunc(copies.Ready, func(topic string) bool { return held[topic] })
}

// hazards gives the check of a topic that is to join. Of two streams that match one copy, the first to join it keeps it.
func (k *keeper) hazards(ctx context.Context, mine kafka.Stream) (func(topic string) *note, error) {
	streams, err := k.db.Streams(ctx)
	streams = slices.DeleteFunc(streams, func(stream store.Stream) bool { return stream.Control.CutOver.Done() })
	definitions, copied := make([]kafka.Stream, len(streams)), map[[2]string]bool{}
	for i, stream := range streams {
		definitions[i] = stream.Stream
		if err != nil || stream.ID == k.id || stream.DestinationID != mine.DestinationID {
			continue
		}
		var rows []store.StreamTopic
		rows, err = k.db.StreamTopics(ctx, stream.ID)
		for _, row := range rows {
			copied[[2]string{stream.Name, row.Topic}] = row.Copy == stream.CopyOf(row.Topic)
		}
	}
	graph, remnantOf := plan.NewStreamGraph(definitions), k.remnantsAgainst(mine, definitions, k.crew.remnants(streams))
	return func(topic string) *note {
		hazard := graph.Loop(mine.Name, topic)
		if hazard == nil {
			hazard = graph.Collision(mine.Name, topic, func(stream, topic string) bool { return copied[[2]string{stream, topic}] })
		}
		if hazard == nil {
			return remnantOf(topic)
		}
		return &note{kafka.Finding{Severity: kafka.Error, Subject: topic, Message: "topic " + topic + " can't be copied: " + hazard.Message}, hazard.Streams[1:]}
	}, err
}
