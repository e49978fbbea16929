package specs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Edited is a spec's text with an edit that is not saved. Base is the revision that it started from, and is zero for a new spec.
type Edited struct {
	Base store.Revision
	Text string
}

// WithStream writes a stream to a destination into the spec of that name or, with no name, into a new one. It saves nothing.
func (s *Service) WithStream(ctx context.Context, actor service.Actor, name, destination string, stream spec.Stream) (Edited, error) {
	if err := cmp.Or(actor.Require(grants.Editor), s.checkEnds(actor, stream.Source, destination), checkStream(stream)); err != nil {
		return Edited{}, err
	}
	stream.Clusters = spec.Clusters{destination}
	if err := actor.Rights.MayCopy(stream.Resolve("", destination, "")); err != nil {
		return Edited{}, &service.Error{Kind: service.Forbidden, Field: "source", Message: err.Error()}
	}
	add := func(text string) (string, error) { return spec.AddStream(text, stream) }
	if name == "" {
		if _, err := s.db.Revision(ctx, stream.Name, store.Latest); !errors.Is(err, store.ErrNotFound) {
			return Edited{}, cmp.Or(err, service.Taken("there is already a spec named %s; choose a spec to add the stream to, or another name", stream.Name))
		}
		text, err := add("")
		return Edited{Text: text}, err
	}
	edited, err := s.edited(ctx, actor, name, add)
	if err == nil && !edited.Base.Scope.HasCluster(destination) {
		err = service.Errorf(service.Invalid, "spec %s can't be applied to %s: its scope is %s", name, destination, edited.Base.Scope)
	}
	if err == nil {
		_, _, _, err = s.ParseDraft(ctx, actor, Draft{Name: name, Text: edited.Text, Base: edited.Base.Number})
	}
	if known := service.AsError(err); known.Kind != service.Internal {
		known.Field = "spec"
		// The person hasn't seen the text, so its lines mean nothing to them.
		if mistakes := known.Findings.Of(kafka.Error); len(mistakes) > 0 {
			known.Message = mistakes[0].Message
		}
	}
	return edited, err
}

// WithWayBack writes the streams that lead back from a cut-over, of which there is at least one, into a new spec. It saves nothing.
func (s *Service) WithWayBack(ctx context.Context, actor service.Actor, streams []spec.Stream) (Edited, error) {
	edited, err := s.WithStream(ctx, actor, "", streams[0].Clusters[0], streams[0])
	if err != nil {
		return Edited{}, err
	}
	for _, stream := range streams[1:] {
		if edited.Text, err = spec.AddStream(edited.Text, stream); err != nil {
			return Edited{}, service.Errorf(service.Invalid, "the way back takes a stream for each of %s: %v", usertext.Count(len(streams), "topic"), err)
		}
	}
	return edited, nil
}

// WithStreamDisabled marks a stream of a spec as one that must not exist. It saves nothing.
func (s *Service) WithStreamDisabled(ctx context.Context, actor service.Actor, name string, stream kafka.Stream) (Edited, error) {
	if name == "" {
		return Edited{}, service.Errorf(service.Conflict, "no spec within your grants owns stream %s; to delete it, propose a spec that has it with disabled: true", stream.Name)
	}
	return s.edited(ctx, actor, name, func(text string) (string, error) {
		parsed, _ := spec.Parse([]byte(text))
		if parsed != nil && slices.ContainsFunc(parsed.Streams, func(s spec.Stream) bool { return s.Name == stream.Name }) {
			return spec.DisableStream(text, stream.Name)
		}
		// A revision that isn't applied yet has dropped the entry.
		return spec.AddStream(text, spec.Stream{Name: stream.Name, Clusters: spec.Clusters{stream.Destination}, Disabled: true})
	})
}

func (s *Service) edited(ctx context.Context, actor service.Actor, name string, edit func(string) (string, error)) (Edited, error) {
	latest, text, err := s.Get(ctx, actor, name, store.Latest)
	if err := cmp.Or(err, MayEdit(actor, latest)); err != nil {
		return Edited{}, err
	}
	err = s.queued(ctx, len(text), func() (err error) {
		if text, err = edit(text); err != nil {
			return service.Errorf(service.Invalid, "%v", err)
		}
		return nil
	})
	return Edited{Base: latest, Text: text}, err
}

func (s *Service) checkEnds(actor service.Actor, source, destination string) error {
	return cmp.Or(service.CheckCluster("source", source, s.clusters(actor)), service.CheckCluster("destination", destination, s.clusters(actor)))
}

// checkStream finds the field that is wrong, by putting one after another into a stream that is right.
// The rules stay the parser's alone.
func checkStream(stream spec.Stream) error {
	if err := spec.CheckStreamName(stream.Name); err != nil {
		return service.BadField("name", "%s can't be a stream's name: %v", usertext.Quote(stream.Name), err)
	}
	trial := spec.Stream{Name: stream.Name, Source: stream.Source}
	selection := "topics"
	if stream.Pattern != "" {
		selection = "pattern"
	}
	for _, step := range []struct {
		field string
		put   func()
	}{
		{selection, func() { trial.Topics, trial.Pattern = stream.Topics, stream.Pattern }},
		{"prefix", func() { trial.Prefix = stream.Prefix }},
		{"rename", func() { trial.Rename = stream.Rename }},
		{"partitioning", func() { trial.Partitioning = stream.Partitioning }},
		{"start", func() { trial.Start = stream.Start }},
		{"limit", func() { trial.MaxBytesPerSecond = stream.MaxBytesPerSecond }},
		{"groups", func() { trial.Groups = stream.Groups }},
	} {
		step.put()
		if _, err := spec.AddStream("", trial); err != nil {
			return service.BadField(step.field, "%v", err)
		}
	}
	return nil
}
