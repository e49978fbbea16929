package datastreams

import (
	"context"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// allowed finds a stream for an action, if the actor may give it orders and its status is among these. It audits a refusal.
func (s *Service) allowed(ctx context.Context, actor service.Actor, action, name string, statuses ...datastream.Status) (record, error) {
	r, err := s.find(ctx, actor, name)
	switch {
	case err != nil:
	case r.exists && !r.May.Control:
		err = service.Errorf(service.Forbidden, "%s takes the editor role on what datastream %s writes on %s, which your grants don't cover", action, name, r.Destination)
	case !slices.Contains(statuses, r.status):
		err = WrongStatusError{service.Errorf(service.Conflict, "datastream %s is %s, and %s needs it to be %s",
			name, r.status, action, strings.ReplaceAll(usertext.Join(statuses), ", ", " or "))}
	}
	return r, s.refused(ctx, actor, action, name, err)
}

func (s *Service) act(ctx context.Context, actor service.Actor, action, name string, statuses []datastream.Status, order func(record) error) error {
	name = strings.TrimSpace(name)
	return s.inTurn(ctx, name, func() error {
		r, err := s.allowed(ctx, actor, action, name, statuses...)
		if err != nil {
			return err
		}
		return order(r)
	})
}

var ready = []datastream.Status{datastream.Ready}

// Pause holds a whole stream, and returns once every worker has drained it.
func (s *Service) Pause(ctx context.Context, actor service.Actor, name string) error {
	return s.pause(ctx, actor, "pause", name, func(r record) error { return s.streams.Pause(ctx, actor, streams.Order{Stream: r.Name}) })
}

// pause gives an order, and waits for the workers outside the name's turn, so that a resume or a stop needn't.
func (s *Service) pause(ctx context.Context, actor service.Actor, action, name string, order func(record) error) error {
	began := time.Now()
	err := s.act(ctx, actor, action, name, ready, order)
	if err != nil {
		return err
	}
	var r record
	if poll(ctx, s.options.Patience-time.Since(began), func() bool {
		r, err = s.find(ctx, actor, strings.TrimSpace(name))
		return err != nil || len(r.Pending) == 0
	}) {
		return err
	}
	return TimeoutError{service.Errorf(service.Unavailable, "the pause of datastream %s is still pending, since it waits for %s; the order holds", r.Name, usertext.JoinSome(r.Pending, 10))}
}

// Resume lets a paused or stopped stream go on. Partitions that were paused by themselves stay so.
func (s *Service) Resume(ctx context.Context, actor service.Actor, name string) error {
	return s.act(ctx, actor, "resume", name, []datastream.Status{datastream.Paused, datastream.Stopped}, func(r record) error {
		return s.streams.Resume(ctx, actor, streams.Order{Stream: r.Name})
	})
}

// Stop returns once every worker has drained the stream and left its group.
func (s *Service) Stop(ctx context.Context, actor service.Actor, name string, force bool) error {
	var r record
	began := time.Now()
	err := s.act(ctx, actor, "stop", name, []datastream.Status{datastream.Ready, datastream.Paused, datastream.Stopping, datastream.Stopped}, func(found record) error {
		switch r = found; {
		case r.Mode != kafka.ModeStopped:
			return s.streams.Stop(ctx, actor, streams.Order{Stream: r.Name})
		case r.status == datastream.Stopping && force:
			return s.forceStop(ctx, actor, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	name = r.Name
	settled := poll(ctx, s.options.Patience-time.Since(began), func() bool {
		r, err = s.find(ctx, actor, name)
		return err != nil || r.Mode != kafka.ModeStopped || len(r.Pending) == 0 || r.status == datastream.Stopped
	})
	switch {
	case err != nil:
		return err
	case !settled:
		return TimeoutError{service.Errorf(service.Unavailable, "datastream %s is still %s, since it waits for %s; the order holds, and force ends the wait",
			name, datastream.Stopping, usertext.JoinSome(r.Pending, 10))}
	case r.Mode != kafka.ModeStopped:
		return service.Errorf(service.Conflict, "datastream %s was resumed in the console before it had stopped", name)
	}
	return nil
}

// forceStop changes only what this API says. The console, and a cut-over above all, still wait for the workers.
func (s *Service) forceStop(ctx context.Context, actor service.Actor, r record) error {
	entry := actor.Entry("datastream.stop", r.Name)
	entry.Cluster, entry.Prefix = r.Destination, grants.PrefixOf(r.Stream)
	entry.Detail = "forced datastream " + r.Name + " to read STOPPED, with no word from " + usertext.JoinSome(r.Pending, 10)
	return service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		stream, err := tx.Stream(ctx, r.Name)
		if err != nil {
			return service.OrNotFound(err, "datastream %s has just been deleted", r.Name)
		}
		return tx.SettleStop(ctx, stream)
	})
}

// PausePartitions adds to the paused partitions. Numbers that the source doesn't have are dropped.
func (s *Service) PausePartitions(ctx context.Context, actor service.Actor, name string, selected datastream.Selection) error {
	return s.pause(ctx, actor, "pauseSourcePartitions", name, func(r record) error {
		partitions, err := s.lookUp(ctx, r.Stream, selected)
		if err != nil || len(partitions) == 0 {
			return err
		}
		return s.streams.Hold(ctx, actor, streams.Order{Stream: r.Name, Partitions: partitions}, func(kafka.TopicPartition) bool { return false })
	})
}

// ResumePartitions takes from the paused partitions those that selected picks.
func (s *Service) ResumePartitions(ctx context.Context, actor service.Actor, name string, selected func(kafka.TopicPartition) bool) error {
	return s.act(ctx, actor, "resumeSourcePartitions", name, ready, func(r record) error {
		return s.streams.Hold(ctx, actor, streams.Order{Stream: r.Name}, selected)
	})
}
