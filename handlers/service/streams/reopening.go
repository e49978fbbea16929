package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// reopeningForm runs a cut-over stream again. It is a change, and no order, since it undoes one and can close a loop.
type reopeningForm struct{ *Service }

func (s reopeningForm) Plan(ctx context.Context, actor service.Actor, request plan.Request) (changes.Planned, error) {
	stream, err := find(ctx, s.db.Reader, actor, request.Name)
	if err != nil {
		return changes.Planned{}, err
	}
	in := plan.Reopening{Stream: stream.Stream, Started: map[string]bool{}}
	in.Source, err = s.clusters.Sources().Read(ctx, stream.Source, kafka.Scope{})
	if err := mustBe(stream.Source, stream.SourceID, in.Source, err); err != nil {
		return changes.Planned{}, err
	}
	in.Destination, err = s.clusters.Read(ctx, stream.Destination, kafka.Scope{})
	if err := mustBe(stream.Destination, stream.DestinationID, in.Destination, err); err != nil {
		return changes.Planned{}, err
	}
	err = s.clusters.Sources().Use(stream.Source, func(client *cluster.Client) (err error) {
		in.Group, err = client.Group(ctx, stream.GroupID)
		return err
	})
	if err != nil {
		return changes.Planned{}, service.Errorf(service.Unavailable, "the checkpoints of stream %s can't be read from %s: %v", stream.Name, stream.Source, err)
	}
	rows, rowsErr := s.db.StreamTopics(ctx, stream.ID)
	for _, row := range rows {
		in.Started[row.Topic] = len(row.Starts) > 0
	}
	in.Streams, err = changes.StreamsAround(ctx, s.db.Reader, stream.DestinationID)
	steps, findings := in.Plan()
	if !stream.Control.CutOver.Done() {
		findings = nil
		findings.Add(kafka.Error, kafka.Position{}, "stream %s is not cut over, so there is nothing to reopen", stream.Name)
	}
	return planned(stream, steps, findings), cmp.Or(rowsErr, err)
}

func (reopeningForm) MayStart(context.Context, store.Reader, store.Change) error {
	return nil
}

func (s reopeningForm) CarryOut(ctx context.Context, work *changes.Work) error {
	return work.Step(ctx, func(step plan.Step) (changes.Done, error) {
		var source *kafka.State
		err := s.clusters.Sources().UseProven(ctx, step.Stream.Source, step.Stream.SourceID, func(client *cluster.Client) (err error) {
			if source, err = client.Read(ctx, kafka.Scope{}); err != nil {
				return err
			}
			return changes.MoveCheckpoints(ctx, client, source, step)
		})
		done := changes.Done{Detail: "it goes on from its checkpoints"}
		if len(step.Returns) > 0 {
			done.Detail, done.Values = "it goes on from the cut-over of stream "+step.Returns[0].Stream, service.Values{"starts on " + step.Stream.Source: offsetsInWords(endsOf(step.Returns))}
		}
		done.Write = func(tx *store.Tx) error { return reopen(context.WithoutCancel(ctx), tx, step, source) }
		return done, err
	})
}

// reopen repeats the checks that span clusters, since another change may have written a stream after the plan was made again.
func reopen(ctx context.Context, tx *store.Tx, step plan.Step, source *kafka.State) error {
	stream, streamErr := tx.Stream(ctx, step.Name)
	around, aroundErr := changes.StreamsAround(ctx, tx.Reader, "")
	if err := cmp.Or(unlessGone(streamErr), aroundErr); err != nil {
		return err
	}
	if !stream.Equal(*step.Stream) || !stream.Control.CutOver.Done() {
		return errors.New("another change has just altered, deleted or reopened the stream")
	}
	delete(around.CutOver, step.Name)
	if clashes := plan.ClashesBeside(stream.Stream, around.Existing, around.CutOver, slices.Collect(maps.Keys(source.Topics))); len(clashes) > 0 {
		return errors.New("after another change that was just applied, " + clashes[0].Brief)
	}
	control := kafka.StreamControl{Mode: kafka.ModeRunning}
	return errors.Join(changes.OpenPoints(ctx, tx, stream.Stream), changes.TakeReturns(ctx, tx, stream.ID, step), tx.UnjoinStreamTopics(ctx, stream.ID), tx.SetStreamControl(ctx, stream.ID, control))
}

func (reopeningForm) Abandon(_ context.Context, _ *store.Tx, change store.Change) (string, error) {
	return fmt.Sprintf("Stream %s was not reopened", change.Request.Name), nil
}
