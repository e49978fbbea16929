package datastreams

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Outcome is what a call that writes has done.
type Outcome struct {
	Name string
	// ChangeID is the change that it opened or found open, or 0.
	ChangeID int64
	Warnings []string
}

// write runs a call in its name's turn, and audits a refusal.
func (s *Service) write(ctx context.Context, actor service.Actor, verb, name string, call func(*Outcome) error) (Outcome, error) {
	outcome := Outcome{Name: strings.TrimSpace(name)}
	err := actor.Require(grants.Editor)
	if err == nil {
		defer s.untidy.Raise()
		err = s.inTurn(ctx, outcome.Name, func() error { return call(&outcome) })
	}
	return outcome, s.refused(ctx, actor, verb, outcome.Name, err)
}

// Create makes a stream or, if that takes approvals, opens the change that will.
func (s *Service) Create(ctx context.Context, actor service.Actor, d datastream.Datastream) (Outcome, error) {
	return s.write(ctx, actor, "create", d.Name, func(outcome *Outcome) error {
		w, err := s.convert(actor, d, datastream.Options{})
		if err != nil {
			return err
		}
		if err := cmp.Or(s.changes.MayMakeStream(actor, w.stream()), s.mustBeFree(ctx, outcome.Name)); err != nil {
			return err
		}
		if err := cmp.Or(s.mustBelong(ctx, actor, "source", w.Stream.Source, kafka.ReadLogin, w.Source),
			s.mustBelong(ctx, actor, "destination", w.destination, kafka.WriteLogin, w.Destination)); err != nil {
			return err
		}
		if w, err = s.settleSource(ctx, actor, d, w); err != nil {
			return err
		}
		mode := d.Status.Mode()
		if mode != kafka.ModeRunning {
			w.Warnings = append(w.Warnings, "as its Status asks, the stream begins "+string(mode)+", and copies nothing until it is resumed")
		}
		p := proposal{verb: "create", mode: mode, stream: w.Stream, asked: w.asked(), warnings: slices.Concat(w.Warnings, s.schemeWarnings(w))}
		if p.paused, err = s.lookUp(ctx, w.stream(), w.Paused); err != nil {
			return err
		}
		if p.base.Spec, err = s.freeSpecName(ctx, outcome.Name); err != nil {
			return err
		}
		if err := s.prepare(ctx, actor, &p); err != nil {
			return err
		}
		return s.submit(ctx, actor, p, outcome)
	})
}

func (s *Service) mustBeFree(ctx context.Context, name string) error {
	last, lastErr := s.db.LastDatastreamChange(ctx, name)
	_, err := s.db.Stream(ctx, name)
	if err == nil || last.Unfinished() {
		return service.Taken("there is already a datastream named %s", name)
	}
	return errors.Join(unlessAbsent(lastErr), unlessAbsent(err))
}

// Delete deletes a stream or, if that takes approvals, opens the change that will. One that isn't made yet is withdrawn.
func (s *Service) Delete(ctx context.Context, actor service.Actor, name string) (Outcome, error) {
	return s.write(ctx, actor, "delete", name, func(outcome *Outcome) error {
		r, err := s.findGenerated(ctx, actor, outcome.Name)
		if err != nil {
			return err
		}
		if r.status == datastream.Deleting {
			outcome.ChangeID = r.last.ID
			return nil
		}
		p := proposal{verb: "delete", base: r.owner, holds: r.holds, stream: spec.Stream{Name: r.Name, Clusters: spec.Clusters{r.Destination}, Disabled: true}}
		if p.replaces, err = s.replaceable(ctx, actor, r); err != nil {
			return err
		}
		if !r.exists {
			return s.changes.Withdraw(ctx, actor, p.replaces, "The datastream was deleted before it was made.")
		}
		if err := s.prepare(ctx, actor, &p); err != nil {
			return err
		}
		if err := s.submit(ctx, actor, p, outcome); err != nil {
			return err
		}
		if _, err := s.db.Stream(ctx, r.Name); errors.Is(err, store.ErrNotFound) {
			s.awaitDeparture(ctx, r.Stream)
		}
		return nil
	})
}
