// Package specs keeps the revisions of specs.
package specs

import (
	"context"

	"golang.org/x/sync/semaphore"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// largeText is the size from which parses queue, since each takes many times its text in memory.
const largeText = 256 << 10

// Service is safe for concurrent use.
type Service struct {
	db          *store.Store
	largeParses *semaphore.Weighted
}

// New makes the service.
func New(db *store.Store) *Service {
	return &Service{db: db, largeParses: semaphore.NewWeighted(2)}
}

func (s *Service) parseWith(ctx context.Context, text string, parse func([]byte) (*spec.Spec, kafka.Findings)) (*spec.Spec, kafka.Findings, error) {
	if len(text) >= largeText {
		if err := s.largeParses.Acquire(ctx, 1); err != nil {
			return nil, nil, err
		}
		defer s.largeParses.Release(1)
	}
	parsed, findings := parse([]byte(text))
	return parsed, findings, nil
}

// Parse reads a spec, and returns its warnings. A mistake is an Invalid error with the findings.
func (s *Service) Parse(ctx context.Context, text string) (*spec.Spec, kafka.Findings, error) {
	parsed, findings, err := s.parseWith(ctx, text, spec.Parse)
	if mistakes := findings.Of(kafka.Error); len(mistakes) > 0 {
		message := mistakes[0].String()
		if len(mistakes) > 1 {
			message += " (and " + usertext.Count(len(mistakes)-1, "more error") + ")"
		}
		return nil, nil, &service.Error{Kind: service.Invalid, Message: message, Findings: findings}
	}
	return parsed, findings, err
}

// Check says all that can be said of a text without a cluster.
func (s *Service) Check(ctx context.Context, actor service.Actor, text string) (kafka.Findings, error) {
	if err := actor.Require(store.Editor); err != nil {
		return nil, err
	}
	_, findings, err := s.parseWith(ctx, text, spec.Check)
	return findings, err
}

// List lists the latest revision of each spec, by name.
func (s *Service) List(ctx context.Context, actor service.Actor) ([]store.Revision, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return nil, err
	}
	return s.db.Specs(ctx)
}

// Revision finds a revision by its number, or store.Latest.
func (s *Service) Revision(ctx context.Context, actor service.Actor, name string, number int) (store.Revision, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return store.Revision{}, err
	}
	revision, err := s.db.Revision(ctx, name, number)
	if number == store.Latest {
		return revision, service.OrNotFound(err, "there is no spec named %s", usertext.Quote(name))
	}
	return revision, service.OrNotFound(err, "there is no revision %d of a spec named %s", number, usertext.Quote(name))
}

// Get is Revision with the text.
func (s *Service) Get(ctx context.Context, actor service.Actor, name string, number int) (store.Revision, string, error) {
	revision, err := s.Revision(ctx, actor, name, number)
	if err != nil {
		return revision, "", err
	}
	text, err := s.db.Text(ctx, revision)
	return revision, text, err
}

// History lists revisions newest first, from the one below a number, or from store.Latest.
func (s *Service) History(ctx context.Context, actor service.Actor, name string, below, limit int) ([]store.Revision, error) {
	latest, err := s.Revision(ctx, actor, name, store.Latest)
	if err != nil {
		return nil, err
	}
	return s.db.Revisions(ctx, latest.SpecID, below, limit)
}
