package streams

import (
	"context"
	"errors"
	"fmt"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// cutOverForm ends a stream so that its consumers and producers can go on at its destination.
type cutOverForm struct{ *Service }

func (s cutOverForm) Plan(ctx context.Context, actor service.Actor, request plan.Request) (changes.Planned, error) {
	stream, err := find(ctx, s.db.Reader, actor, request.Name)
	if err != nil {
		return changes.Planned{}, err
	}
	var findings kafka.Findings
	switch {
	case stream.Control.CutOver.Done():
		findings.Add(kafka.Error, kafka.Position{}, "stream %s is already cut over, by change %d", stream.Name, stream.Control.CutOver.Change)
	case request.SourceLost:
		var loss plan.Loss
		loss, err = s.loss(ctx, stream)
		findings = loss.Findings()
	default:
		var readiness plan.Readiness
		readiness, err = s.assess(ctx, stream)
		findings = readiness.Concerns().Findings()
	}
	return planned(stream, plan.CutOverSteps(stream.Stream, request.SourceLost), findings), err
}

// loss contacts only the destination.
func (s *Service) loss(ctx context.Context, stream store.Stream) (plan.Loss, error) {
	rows, err := s.db.StreamTopics(ctx, stream.ID)
	m := s.meterOf(stream)
	loss := plan.Loss{StreamStatus: m.read(stream).StreamStatus, Copies: map[string]int{}, Groups: map[string]kafka.Group{}}
	seen := m.survey()
	loss.Carried = s.carried(stream)
	loss.SourceAnswers = seen.changeID != 0 && seen.problem == "" && loss.StreamSummary.Problem == ""
	loss.Problem = within(ctx, stream.Destination, func(ctx context.Context) error {
		state, err := s.clusters.Read(ctx, stream.Destination, kafka.Scope{})
		if err := mustBe(stream.Destination, stream.DestinationID, state, err); err != nil {
			return err
		}
		for _, topic := range copiesOf(stream.Stream, rows, state) {
			loss.Copies[topic.Name] = topic.Partitions
		}
		return s.clusters.Use(stream.Destination, func(client *cluster.Client) (err error) {
			for i := 0; i < len(stream.Groups) && err == nil; i++ {
				loss.Groups[stream.Groups[i]], err = client.Group(ctx, stream.Groups[i])
			}
			return err
		})
	})
	return loss, err
}

// copiesOf has, by source topic, the copies that a stream has written and that the destination still has.
func copiesOf(stream kafka.Stream, rows []store.StreamTopic, destination *kafka.State) map[string]kafka.Topic {
	copies, matches := map[string]kafka.Topic{}, stream.Matcher()
	for _, row := range rows {
		if topic, exists := destination.Topics[row.Copy]; exists && matches(row.Topic) && row.Copy == stream.CopyOf(row.Topic) {
			copies[row.Topic] = topic
		}
	}
	return copies
}

// MayStart leaves a stream that is gone, or cut over, to the new plan, which turns the change stale.
func (cutOverForm) MayStart(ctx context.Context, r store.Reader, change store.Change) error {
	stream, err := r.Stream(ctx, change.Request.Name)
	if err != nil || stream.Control.CutOver.Done() {
		return unlessGone(err)
	}
	applying, err := r.Changes(ctx, store.ChangeFilter{About: change.Request, States: []store.State{store.StateApplying}})
	switch {
	case len(applying) > 0:
		return service.Errorf(service.Conflict, "change %d is cutting stream %s over; wait until it has ended, or pause the stream to end it", applying[0].ID, stream.Name)
	case !change.Request.SourceLost && stream.Control.Mode != kafka.ModeRunning:
		return service.Errorf(service.Conflict, "stream %s is %s, so it can't be drained; resume it first", stream.Name, stream.Control.Mode)
	}
	return err
}

func (s cutOverForm) CarryOut(ctx context.Context, work *changes.Work) error {
	// With the workers gone there is nothing to wait for.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	c := &cutOver{Service: s.Service, work: work, definition: *work.Plan.Steps[0].Stream, lost: work.Change.Request.SourceLost}
	steps := map[plan.Action]func(context.Context, plan.Step) (changes.Done, error){
		plan.Drain: c.drain, plan.Stop: c.stop, plan.CarryOver: c.carryOver, plan.Keep: c.keep, plan.CutOver: c.record,
	}
	for range work.Plan.Steps {
		err := work.Step(ctx, func(step plan.Step) (changes.Done, error) { return steps[step.Action](ctx, step) })
		if err != nil && ctx.Err() != nil {
			return errors.New("the console stopped during the apply")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Abandon lets the stream go on, since a standby that is left stopped falls behind. Offsets that were written are those that it would carry over anyway.
func (cutOverForm) Abandon(ctx context.Context, tx *store.Tx, change store.Change) (string, error) {
	stream, err := tx.Stream(ctx, change.Request.Name)
	if err != nil {
		return "There is no stream " + change.Request.Name + " any more", unlessGone(err)
	}
	control, again := stream.Control, ""
	if mark := control.CutOver; mark != nil && mark.Change == change.ID {
		control.CutOver = nil
		if mark.Phase == kafka.CutOverDraining || mark.Was == kafka.ModeStopped {
			err = tx.TidyStreamControl(ctx, stream.ID, control)
		} else {
			control.Mode, again = mark.Was, " again"
			entry := service.Console().Entry("stream.resume", stream.Name)
			entry.Cluster, entry.Prefix, entry.ChangeID = stream.Destination, grants.PrefixOf(stream.Stream), change.ID
			entry.Detail = fmt.Sprintf("put stream %s back to %s, since its cut-over failed", stream.Name, control.Mode)
			entry.Before, entry.After = controlValues(stream.Control), controlValues(control)
			err = errors.Join(tx.SetStreamControl(ctx, stream.ID, control), tx.UnjoinStreamTopics(ctx, stream.ID), tx.Audit(ctx, entry))
		}
	}
	if control.CutOver.Done() {
		return fmt.Sprintf("Stream %s was cut over by change %d", stream.Name, control.CutOver.Change), err
	}
	return fmt.Sprintf("Stream %s is not cut over, and is %s%s; its clients must stay off %s", stream.Name, control.Mode, again, stream.Destination), err
}
