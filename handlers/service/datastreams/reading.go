package datastreams

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// record is all that is known under one name.
type record struct {
	// StreamStatus has only the Stream and CreatedAt that were asked for, while the stream doesn't exist.
	kafka.StreamStatus
	exists bool
	status datastream.Status
	paused []kafka.TopicPartition
	// asked is the call behind the definition, if there was one.
	asked store.Asked
	// owner is the newest revision of the spec that owns the stream, or that would.
	owner store.Revision
	// holds is the prefix of what that spec owns. Only findGenerated sets it.
	holds string
	// last is the API's last change of that spec. Its ID is 0 if there is none.
	last store.DatastreamChange
}

func unlessAbsent(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// find refuses a stream that the actor may not see in the same words as one that isn't there.
func (s *Service) find(ctx context.Context, actor service.Actor, name string) (r record, err error) {
	// The change is read first: if it is applied meanwhile, the stream is then found.
	if r.last, err = s.db.LastDatastreamChange(ctx, name); unlessAbsent(err) != nil {
		return r, err
	}
	const noSuchStream = "there is no datastream named %s"
	r.StreamStatus, err = s.streams.Get(ctx, actor, name)
	switch wanted := r.last.Stream; {
	case err == nil:
		if err = s.complete(ctx, actor, &r); errors.Is(err, store.ErrNotFound) {
			return r, service.Errorf(service.NotFound, noSuchStream, usertext.Quote(name))
		}
		return r, err
	case !service.Is(err, service.NotFound):
		return r, err
	case service.AsError(err).Hidden, wanted != nil && !actor.Rights.SeesStream(*wanted):
		return r, service.Hide(noSuchStream, usertext.Quote(name))
	case wanted == nil || r.last.State == store.StateApplied:
		return r, service.Errorf(service.NotFound, noSuchStream, usertext.Quote(name))
	case !r.last.Unfinished():
		return r, service.Errorf(service.NotFound, noSuchStream+": change %d, which asked for it, is %s", usertext.Quote(name), r.last.ID, r.last.State)
	}
	r.Stream, r.CreatedAt, r.status, r.paused, r.asked = *r.last.Stream, r.last.CreatedAt, datastream.Initializing, r.last.Control.Paused, r.last.Asked
	if r.owner, err = s.db.LatestOf(ctx, r.last.SpecID); actor.Reads(r.owner) {
		r.Spec = r.owner.Spec
	}
	return r, err
}

// complete fills in the record of a stream that exists.
func (s *Service) complete(ctx context.Context, actor service.Actor, r *record) error {
	stored, err := s.db.Stream(ctx, r.Name)
	if err != nil {
		return err
	}
	written, writtenErr := s.db.DatastreamChange(ctx, r.ChangeID)
	settled, settledErr := s.hasStopped(ctx, actor, stored, r.Pending)
	owner, err := s.db.StreamOwner(ctx, stored)
	if err == nil {
		r.owner, err = s.db.Revision(ctx, owner, store.Latest)
	}
	if r.last.SpecID != r.owner.SpecID {
		r.last = store.DatastreamChange{}
	}
	r.exists, r.paused, r.asked, r.status = true, stored.Control.Paused, written.Asked, datastream.StatusOf(r.Mode, len(r.Pending) == 0 || settled)
	if r.last.Unfinished() && r.last.Stream == nil {
		r.status = datastream.Deleting
	}
	return errors.Join(unlessAbsent(writtenErr), settledErr, unlessAbsent(err))
}

// hasStopped remembers a stop that every worker has acknowledged, since they are pending again after
// any update, as is one that has just started, although none of them copies.
func (s *Service) hasStopped(ctx context.Context, actor service.Actor, stored store.Stream, pending []string) (bool, error) {
	if stored.Control.Mode != kafka.ModeStopped {
		return false, nil
	}
	if settled, err := s.db.StopIsSettled(ctx, stored); settled || err != nil {
		return settled, err
	}
	// One that was made stopped has never run.
	if !stored.ControlledAt.Equal(stored.CreatedAt) {
		if len(pending) > 0 {
			return false, nil
		}
		// That reading is older than stored, so it may be of an earlier order.
		if now, err := s.streams.Get(ctx, actor, stored.Name); err != nil || len(now.Pending) > 0 {
			return false, err
		}
	}
	return true, s.db.Write(ctx, func(tx *store.Tx) error { return tx.SettleStop(ctx, stored) })
}

func (s *Service) describe(r record) datastream.Datastream {
	facts := datastream.Facts{
		Source: s.clusters.Connection(r.Source, kafka.ReadLogin), Destination: s.clusters.Connection(r.Destination, kafka.WriteLogin),
		Status: r.status, CreatedAt: r.CreatedAt, Paused: r.paused, Owner: cmp.Or(r.Spec, "kastellan"),
	}
	d := datastream.FromStream(r.Stream, facts)
	if asked := r.asked; asked.Stream != nil {
		d.Source.ConnectionString = asked.Source.String()
		if asked.Destination.Brokers != nil {
			// Any prefix is in the metadata by now.
			asked.Destination.Topic = cmp.Or(r.Rename, "*")
			d.Destination.ConnectionString = asked.Destination.String()
		}
	}
	report := func(key, value string, known bool) {
		if known && value != "" {
			d.Metadata[key] = value
		}
	}
	report(datastream.KeyState, string(r.State), r.exists)
	report(datastream.KeyProblem, r.Problem, r.exists)
	report(datastream.KeyPending, strings.Join(r.Pending, ","), true)
	report(datastream.KeyLag, strconv.FormatInt(r.Now.Lag, 10), r.LagKnown)
	report(datastream.KeySpec, r.Spec, true)
	report(datastream.KeyChange, strconv.FormatInt(r.last.ID, 10)+" "+string(r.last.State), r.last.ID != 0)
	return d
}

// Get describes a stream, or one that an unfinished change asks for. It calls no cluster.
func (s *Service) Get(ctx context.Context, actor service.Actor, name string) (datastream.Datastream, error) {
	r, err := s.find(ctx, actor, strings.TrimSpace(name))
	if err != nil {
		return datastream.Datastream{}, err
	}
	return s.describe(r), nil
}

// All stands for a count with no limit.
const All = -1

// each visits what the actor may see, by name, until visit returns false.
func (s *Service) each(ctx context.Context, actor service.Actor, visit func(record) bool) error {
	names, err := s.db.DatastreamNames(ctx)
	for _, name := range names {
		switch r, err := s.find(ctx, actor, name); {
		case service.Is(err, service.NotFound):
		case err != nil:
			return err
		case !visit(r):
			return nil
		}
	}
	return err
}

// List is a page of what Get would find, by name.
func (s *Service) List(ctx context.Context, actor service.Actor, start, count int) ([]datastream.Datastream, error) {
	page := []datastream.Datastream{}
	if count == 0 {
		return page, nil
	}
	err := s.each(ctx, actor, func(r record) bool {
		if start--; start < 0 {
			page = append(page, s.describe(r))
		}
		return len(page) != count
	})
	return page, err
}

// Task is a stream that is meant to be in its group, as it was last measured.
type Task struct {
	datastream.Datastream
	Measured kafka.StreamStatus
}

// Tasks lists those that the actor may see, by name.
func (s *Service) Tasks(ctx context.Context, actor service.Actor) (tasks []Task, err error) {
	err = s.each(ctx, actor, func(r record) bool {
		if r.exists && r.status != datastream.Stopped && (r.Mode != kafka.ModeStopped || len(r.Pending) > 0) {
			tasks = append(tasks, Task{s.describe(r), r.StreamStatus})
		}
		return true
	})
	return tasks, err
}
