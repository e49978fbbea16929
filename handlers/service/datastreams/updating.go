package datastreams

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
)

// Update replaces a stream's source and metadata. It takes the place of an open change of the stream.
func (s *Service) Update(ctx context.Context, actor service.Actor, name string, d datastream.Datastream) (Outcome, error) {
	return s.write(ctx, actor, "update", name, func(outcome *Outcome) error {
		r, err := s.findGenerated(ctx, actor, outcome.Name)
		if err != nil {
			return err
		}
		w, err := s.checkUpdate(ctx, actor, d, r)
		if err != nil {
			return err
		}
		p := proposal{verb: "update", base: r.owner, holds: r.holds, stream: w.Stream, asked: w.asked(), warnings: slices.Concat(w.Warnings, s.schemeWarnings(w))}
		if !r.exists {
			p.mode = r.last.Control.Mode
		}
		if p.paused, err = s.pausedAfter(ctx, r, w); err != nil {
			return err
		}
		pauses := repauseOf(r, w, p.paused)
		repauses := len(pauses.added)+len(pauses.released) > 0 || !r.exists && !slices.Equal(p.paused, r.paused)
		proposed := r.last.Unfinished() && r.last.Stream != nil && w.is(*r.last.Stream) && (r.exists || !repauses)
		proposes := !proposed && (!r.exists || !w.is(r.Stream))
		if r.status == datastream.Deleting && (proposes || repauses) {
			return service.Errorf(service.Conflict, "change %d deletes datastream %s; withdraw it in the console first", r.last.ID, r.Name)
		}
		if proposes {
			if p.replaces, err = s.replaceable(ctx, actor, r); err != nil {
				return err
			}
			if err := s.prepare(ctx, actor, &p); err != nil {
				return err
			}
		}
		return s.repausing(ctx, actor, r, pauses, outcome, func() error {
			if proposes {
				return s.submit(ctx, actor, p, outcome)
			}
			return s.keep(ctx, actor, r, proposed, outcome)
		})
	})
}

// keep ends an update that needs no new change. If it asks for the stream as it is, it takes back the caller's open one, as a later PUT wins in Brooklin.
func (s *Service) keep(ctx context.Context, actor service.Actor, r record, proposed bool, outcome *Outcome) error {
	if !r.last.Unfinished() {
		return nil
	}
	if !proposed && r.status != datastream.Deleting {
		if open, err := s.changes.Stored(ctx, actor, r.last.ID); err == nil && open.AuthorID == actor.ID && open.State.Pending() && actor.Via != service.ViaAnonymous {
			outcome.Warnings = []string{"this is the datastream as it runs, so your open change of it is withdrawn"}
			return s.changes.Withdraw(ctx, actor, r.last.ID, "A later PUT asked for the stream as it is.")
		}
	}
	outcome.ChangeID = r.last.ID
	return nil
}

func (s *Service) checkUpdate(ctx context.Context, actor service.Actor, d datastream.Datastream, r record) (wish, error) {
	shown := s.describe(r)
	if err := mustKeep(d, shown, r); err != nil {
		return wish{}, err
	}
	// The default is for a new stream. Here it would leave the checkpoints behind, by a mere omission.
	if _, named := d.Metadata[datastream.KeyGroupID]; !named && d.Metadata != nil {
		d.Metadata = maps.Clone(d.Metadata)
		d.Metadata[datastream.KeyGroupID] = r.GroupID
	}
	w, err := s.convert(actor, d, datastream.Options{})
	if err != nil {
		return w, err
	}
	// What GET shows is taken back as it is, whatever brokers and topics have come or gone since.
	source, _ := datastream.ParseConnection(shown.Source.ConnectionString)
	destination, _ := datastream.ParseConnection(shown.Destination.ConnectionString)
	// Before anything is looked up, which would tell of topics outside the actor's grants.
	if err := s.changes.MayMakeStream(actor, w.stream()); err != nil && !actor.Rights.SeesSource(w.stream()) && w.Source.Topic != source.Topic {
		return w, err
	}
	switch {
	case w.Destination.Topic != destination.Topic && (w.Stream.Prefix != r.Prefix || w.Stream.Rename != r.Rename):
		return w, invalid("destination can't be updated: it is %s", usertext.Quote(shown.Destination.ConnectionString))
	case !slices.Equal(w.Source.Brokers, source.Brokers):
		err = s.mustBelong(ctx, actor, "source", r.Source, kafka.ReadLogin, w.Source)
	}
	if err == nil && !slices.Equal(w.Destination.Brokers, destination.Brokers) {
		err = s.mustBelong(ctx, actor, "destination", r.Destination, kafka.WriteLogin, w.Destination)
	}
	switch {
	case err != nil:
		return w, err
	case w.Source.Topic != source.Topic:
		return s.settleSource(ctx, actor, d, w)
	}
	w.Stream.Topics, w.Stream.Pattern = r.Topics, r.Pattern
	return w, nil
}

// pausedAfter is the paused partitions that an update asks for. Only topics with new ones are looked up.
func (s *Service) pausedAfter(ctx context.Context, r record, w wish) ([]kafka.TopicPartition, error) {
	was, changed := datastream.Selection{Partitions: r.paused}, w.Paused
	changed.Topics = slices.Clone(changed.Whole)
	for _, p := range changed.Partitions {
		if !was.Has(p) {
			changed.Topics = append(changed.Topics, p.Topic)
		}
	}
	changed.Topics = slices.Compact(slices.Sorted(slices.Values(changed.Topics)))
	found, err := s.lookUp(ctx, w.stream(), changed)
	kept := slices.DeleteFunc(slices.Clone(r.paused), func(p kafka.TopicPartition) bool { return !w.Paused.Has(p) })
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(kept, found)), kafka.TopicPartition.Compare)), err
}

// mustKeep refuses an update of what Brooklin never lets change.
func mustKeep(d, shown datastream.Datastream, r record) error {
	same := func(field, got, want string) error {
		switch got = strings.TrimSpace(got); got {
		case want:
			return nil
		case "":
			return invalid("%s is missing; an update sends the whole datastream, in which it is %s", field, usertext.Quote(want))
		}
		return invalid("%s can't be updated: it is %s, not %s", field, usertext.Quote(want), usertext.Quote(got))
	}
	var destination datastream.Destination
	if d.Destination != nil {
		destination = *d.Destination
	}
	// Any of the cluster's brokers will do, and the topic may be spelt as it was when the stream was made.
	c, err := datastream.ParseConnection(destination.ConnectionString)
	if err == nil && (c.Topic == cmp.Or(r.Rename, "*") || c.Topic == r.asked.Destination.Topic) {
		destination.ConnectionString = shown.Destination.ConnectionString
	}
	return cmp.Or(
		same("name", d.Name, shown.Name), same("connectorName", d.ConnectorName, shown.ConnectorName),
		same("transportProviderName", d.TransportProviderName, shown.TransportProviderName),
		same("destination", destination.ConnectionString, shown.Destination.ConnectionString), same("Status", string(d.Status), string(shown.Status)))
}
