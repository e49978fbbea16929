package streams

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// find refuses a stream that the actor may not see in the same words as one that isn't there.
func find(ctx context.Context, r store.Reader, actor service.Actor, name string) (store.Stream, error) {
	const noSuchStream = "there is no stream named %s"
	stream, err := r.Stream(ctx, name)
	if err == nil && !actor.Rights.SeesStream(stream.Stream) {
		return stream, service.Hide(noSuchStream, usertext.Quote(name))
	}
	return stream, service.OrNotFound(err, noSuchStream, usertext.Quote(name))
}

func mayControl(actor service.Actor, stream kafka.Stream) error {
	names := grants.NamesOf(stream).Written()
	if err := actor.Require(grants.Editor); err != nil || actor.Rights.On(grants.Editor, stream.Destination).CoverEach(names) {
		return err
	}
	return service.Errorf(service.Forbidden, "this takes the editor role on %s on %s, which your grants don't cover", grants.InWords(names), stream.Destination)
}

// List is the streams that the actor may see, by name. It calls no cluster.
func (s *Service) List(ctx context.Context, actor service.Actor) ([]kafka.StreamSummary, error) {
	streams, err := s.db.Streams(ctx)
	var summaries []kafka.StreamSummary
	for _, stream := range streams {
		if actor.Rights.SeesStream(stream.Stream) {
			summaries = append(summaries, s.meterOf(stream).read(stream).StreamSummary)
		}
	}
	return summaries, err
}

// RefuseTakenName says of a new stream early what its plan would say later.
func (s *Service) RefuseTakenName(ctx context.Context, actor service.Actor, name string) error {
	_, err := find(ctx, s.db.Reader, actor, name)
	if service.Is(err, service.NotFound) {
		return nil
	}
	return cmp.Or(err, service.Taken("there is already a stream named %s", name))
}

// Get is one stream as it was last measured. It calls no cluster.
func (s *Service) Get(ctx context.Context, actor service.Actor, name string) (kafka.StreamStatus, error) {
	stream, err := find(ctx, s.db.Reader, actor, name)
	if err != nil {
		return kafka.StreamStatus{}, err
	}
	r := s.meterOf(stream).read(stream)
	r.May = kafka.StreamRights{Control: mayControl(actor, stream.Stream) == nil, Reset: s.changes.MayMakeStream(actor, stream.Stream) == nil}
	r.Carried = s.carried(stream)
	known, knownErr := actor.KnownSpecs(ctx, s.db.Reader)
	owner, ownerErr := s.db.StreamOwner(ctx, stream)
	if known.Has(owner) {
		r.Spec = owner
	}
	var findingsErr error
	r.Findings, findingsErr = s.findings(ctx, actor, r.notes)
	known.HideOwners(r.Findings)
	r.Incidents, err = s.incidents(ctx, stream)
	return r.StreamStatus, errors.Join(knownErr, unlessGone(ownerErr), findingsErr, err)
}

// findings name another stream only to someone who may see it.
func (s *Service) findings(ctx context.Context, actor service.Actor, notes []note) (kafka.Findings, error) {
	if len(notes) == 0 {
		return nil, nil
	}
	streams, err := s.db.Streams(ctx)
	seen := map[string]bool{}
	for _, stream := range streams {
		seen[stream.Name] = actor.Rights.SeesStream(stream.Stream)
	}
	findings := make(kafka.Findings, len(notes))
	for i, n := range notes {
		if findings[i] = n.Finding; slices.ContainsFunc(n.streams, func(name string) bool { return !seen[name] }) {
			findings[i] = n.inBrief()
		}
	}
	return findings.WorstFirst(), err
}
