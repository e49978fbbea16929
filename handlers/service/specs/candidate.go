package specs

import (
	"cmp"
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Candidate is a text that is ready to be planned, whether or not it is saved.
type Candidate struct {
	// Revision has no number unless the text is a stored one.
	Revision store.Revision
	// Latest is the spec's newest revision, or 0 if there is no such spec for the actor.
	Latest   int
	Parsed   *spec.Spec
	Warnings kafka.Findings
}

// CandidateOf makes a candidate of a revision, which may be store.Latest.
func (s *Service) CandidateOf(ctx context.Context, actor service.Actor, name string, number int) (Candidate, error) {
	latest, err := s.Revision(ctx, actor, name, store.Latest)
	if err != nil {
		return Candidate{}, err
	}
	revision, text, err := s.Get(ctx, actor, name, number)
	if err != nil {
		return Candidate{}, err
	}
	parsed, warnings, err := s.Parse(ctx, text)
	if err == nil {
		// An old revision can be wider than the scope is now.
		err = mustFit(actor, parsed, revision.Scope)
	}
	return Candidate{Revision: revision, Latest: latest.Number, Parsed: parsed, Warnings: warnings}, err
}

// Consider makes a candidate of the revision that saving a draft would give. It ignores the draft's base.
func (s *Service) Consider(ctx context.Context, actor service.Actor, draft Draft) (Candidate, error) {
	if err := cmp.Or(actor.Require(grants.Viewer), CheckName(draft.Name)); err != nil {
		return Candidate{}, err
	}
	latest, err := s.Revision(ctx, actor, draft.Name, store.Latest)
	if err != nil && !service.Is(err, service.NotFound) {
		return Candidate{}, err
	}
	if latest.Number > 0 {
		if err := mustKeepScope(actor, draft, latest); err != nil {
			return Candidate{}, err
		}
	}
	draft.Base, draft.Text = latest.Number, usertext.DecodeString(draft.Text)
	parsed, warnings, scope, err := s.parseToPlan(ctx, actor, draft)
	if err != nil {
		return Candidate{}, err
	}
	next := latest
	if latest.SHA256 != store.HashText(draft.Text) {
		next = describe(parsed, scope)
		next.SpecID, next.Spec, next.Archived, next.Newest = latest.SpecID, draft.Name, latest.Archived, true
	}
	return Candidate{Revision: next, Latest: latest.Number, Parsed: parsed, Warnings: warnings}, nil
}

// parseToPlan lets a viewer of everything plan a new spec, as a pull request's job does. For any other viewer, the name may be that of a hidden one.
func (s *Service) parseToPlan(ctx context.Context, actor service.Actor, draft Draft) (*spec.Spec, kafka.Findings, grants.Scope, error) {
	if draft.Base != NoBase || draft.Scope != nil || !actor.Rights.Everywhere(grants.Viewer) || actor.Require(grants.Editor) == nil {
		return s.ParseDraft(ctx, actor, draft)
	}
	parsed, warnings, err := s.Parse(ctx, draft.Text)
	return parsed, warnings, grants.Scope{}, err
}

func mustKeepScope(actor service.Actor, draft Draft, latest store.Revision) error {
	if draft.Scope == nil || draft.Scope.within(actor).Equal(latest.Scope) {
		return nil
	}
	return service.Errorf(service.Conflict, "the scope of %s is %s, and a save doesn't change it; its settings page does", draft.Name, latest.Scope)
}
