// Package specs keeps the revisions of specs.
package specs

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/semaphore"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// largeText is the size from which parses have a queue of their own. Each takes many times its text
// in memory, and aliases can make a small text large.
const largeText = 256 << 10

// Service is safe for concurrent use.
type Service struct {
	db                       *store.Store
	smallParses, largeParses *semaphore.Weighted
	// clusters lists the names that a scope can have, of those that the actor may know of.
	clusters func(service.Actor) []string
}

// New makes the service.
func New(db *store.Store, clusters func(service.Actor) []string) *Service {
	return &Service{db: db, clusters: clusters, smallParses: semaphore.NewWeighted(4), largeParses: semaphore.NewWeighted(2)}
}

// queued runs work on a text of this size, a few at a time. The work must not wait for anything.
func (s *Service) queued(ctx context.Context, size int, work func() error) error {
	queue := s.smallParses
	if size >= largeText {
		queue = s.largeParses
	}
	if err := service.AwaitTurn(ctx, size); err != nil {
		return err
	}
	if err := queue.Acquire(ctx, 1); err != nil {
		return err
	}
	defer queue.Release(1)
	return work()
}

func (s *Service) parseWith(ctx context.Context, text string, parse func([]byte) (*spec.Spec, kafka.Findings)) (parsed *spec.Spec, findings kafka.Findings, err error) {
	parsed, err = service.LoadInTurn(ctx, func() (loaded *spec.Spec, weight int, err error) {
		err = s.queued(ctx, len(text), func() error {
			if loaded, findings = parse([]byte(text)); !findings.HasError() {
				weight = loaded.Weight()
			}
			return nil
		})
		return loaded, weight, err
	})
	return parsed, findings, err
}

// Parse reads a spec, and returns its warnings. A mistake is an Invalid error with the findings.
func (s *Service) Parse(ctx context.Context, text string) (*spec.Spec, kafka.Findings, error) {
	parsed, findings, err := s.parseWith(ctx, text, spec.Parse)
	if findings.HasError() {
		return nil, nil, refusal(service.Invalid, findings)
	}
	return parsed, findings, err
}

// refusal is an error with findings, of which at least one is an error.
func refusal(kind service.Kind, findings kafka.Findings) error {
	mistakes := findings.Of(kafka.Error)
	message := mistakes[0].String()
	if len(mistakes) > 1 {
		message += " (and " + usertext.Count(len(mistakes)-1, "more error") + ")"
	}
	return &service.Error{Kind: kind, Message: message, Findings: findings}
}

// Check says all that can be said of a draft without a cluster.
func (s *Service) Check(ctx context.Context, actor service.Actor, draft Draft) (kafka.Findings, error) {
	if err := actor.Require(grants.Editor); err != nil {
		return nil, err
	}
	parsed, findings, err := s.parseWith(ctx, draft.Text, spec.Check)
	if err != nil {
		return nil, err
	}
	// What is wrong with the scope itself has no place in the text. The preview and the save say it.
	if scope, err := s.scopeOf(ctx, actor, draft, parsed); err == nil {
		findings = append(findings, outside(parsed, scope)...)
	}
	return findings, nil
}

// List lists the latest revision of each spec that the actor may read, by name. Archived ones are among them.
func (s *Service) List(ctx context.Context, actor service.Actor) ([]store.Revision, error) {
	all, err := s.db.Specs(ctx)
	return slices.DeleteFunc(all, func(r store.Revision) bool { return !actor.Reads(r) }), err
}

// Revision finds a revision by its number, or store.Latest. A spec outside the actor's grants isn't found.
func (s *Service) Revision(ctx context.Context, actor service.Actor, name string, number int) (store.Revision, error) {
	latest, err := findLatest(ctx, s.db.Reader, actor, name)
	if err != nil || number == store.Latest || number == latest.Number {
		return latest, err
	}
	revision, err := s.db.Revision(ctx, name, number)
	if err == nil && !actor.Reads(revision) {
		return store.Revision{}, service.Errorf(service.Forbidden, "revision %d of %s is from before its scope was narrowed, and has names outside your grants", number, name)
	}
	return revision, service.OrNotFound(err, "there is no revision %d of a spec named %s", number, usertext.Quote(name))
}

// ByID finds a spec's newest revision, whatever it is called now.
func (s *Service) ByID(ctx context.Context, actor service.Actor, id int64) (store.Revision, error) {
	latest, err := s.db.LatestOf(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !actor.Reads(latest) {
		return store.Revision{}, service.Errorf(service.NotFound, "the spec is no longer within your grants")
	}
	return latest, err
}

func findLatest(ctx context.Context, r store.Reader, actor service.Actor, name string) (store.Revision, error) {
	latest, err := r.Revision(ctx, name, store.Latest)
	if errors.Is(err, store.ErrNotFound) || err == nil && !actor.Reads(latest) {
		return store.Revision{}, &service.Error{Kind: service.NotFound, Hidden: err == nil, Message: "there is no spec named " + usertext.Quote(name)}
	}
	return latest, err
}

// MayEdit says why the actor can't save the spec of this revision, or is nil.
func MayEdit(actor service.Actor, revision store.Revision) error {
	if err := actor.RequireOn(grants.Editor, revision.Scope); err != nil {
		return err
	}
	return MustBeActive(revision)
}

// MustBeActive refuses an archived spec.
func MustBeActive(revision store.Revision) error {
	if revision.Archived {
		return service.Errorf(service.Conflict, "spec %s is archived; unarchive it in its settings first", revision.Spec)
	}
	return nil
}

// Get is Revision with the text.
func (s *Service) Get(ctx context.Context, actor service.Actor, name string, number int) (store.Revision, string, error) {
	revision, err := s.Revision(ctx, actor, name, number)
	if err != nil {
		return revision, "", err
	}
	text, err := s.Text(ctx, revision)
	return revision, text, err
}

// Text loads a revision's text, in the request's turn if it is large. The caller has authorized that.
func (s *Service) Text(ctx context.Context, revision store.Revision) (string, error) {
	return service.LoadInTurn(ctx, func() (string, int, error) {
		text, err := s.db.Text(ctx, revision)
		return text, len(text), err
	})
}

// History lists revisions newest first, from the one below a number, or from store.Latest.
func (s *Service) History(ctx context.Context, actor service.Actor, name string, below, limit int) ([]store.Revision, error) {
	latest, err := s.Revision(ctx, actor, name, store.Latest)
	if err != nil {
		return nil, err
	}
	return service.Sift(int64(below), limit, func(below int64, limit int) ([]store.Revision, error) {
		return s.db.Revisions(ctx, latest.SpecID, int(below), limit)
	}, func(r store.Revision) int64 { return int64(r.Number) }, func(r *store.Revision) (bool, error) { return actor.Reads(*r), nil })
}
