package specs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// The bases of a draft that didn't start from a revision.
const (
	// NoBase is a new spec: the save fails if the name is taken.
	NoBase = 0
	// AnyBase overwrites whatever is the latest.
	AnyBase = -1
)

// Draft is a text to save.
type Draft struct {
	Name string
	// Text may be a file's bytes, however it was saved.
	Text    string
	Message string
	// Base is the revision that the text started from.
	Base int
}

var specName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// Save stores a valid text as the next revision. A text equal to the latest makes none, and gives that one.
func (s *Service) Save(ctx context.Context, actor service.Actor, draft Draft) (store.Revision, error) {
	return s.save(ctx, actor, "spec.save", draft)
}

// Restore saves an earlier revision's text as the next revision.
func (s *Service) Restore(ctx context.Context, actor service.Actor, name string, number, base int) (store.Revision, error) {
	restored, text, err := s.Get(ctx, actor, name, number)
	if err != nil {
		return restored, err
	}
	return s.save(ctx, actor, "spec.restore", Draft{Name: name, Text: text, Base: base, Message: fmt.Sprintf("Restore revision %d", restored.Number)})
}

func (s *Service) save(ctx context.Context, actor service.Actor, action string, draft Draft) (store.Revision, error) {
	entry := actor.Entry(action, draft.Name)
	if err := actor.Require(store.Editor); err != nil {
		return store.Revision{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	text := usertext.DecodeValid([]byte(draft.Text))
	next, err := s.prepare(ctx, actor, draft, text)
	if err != nil {
		return next, err
	}
	entry.Reason = next.Message
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		latest, err := tx.Revision(ctx, draft.Name, store.Latest)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := checkBase(draft, latest); err != nil {
			return err
		}
		if latest.SHA256 == store.HashText(text) {
			next, entry.Detail = latest, fmt.Sprintf("saved %s with no change; it stays at revision %d", draft.Name, latest.Number)
			return nil
		}
		next.SpecID, next.Number = latest.SpecID, latest.Number+1
		next, err = tx.AddRevision(ctx, next, text)
		entry.Detail = fmt.Sprintf("saved revision %d of %s", next.Number, draft.Name)
		entry.Before, entry.After = auditValues(latest), auditValues(next)
		return err
	})
	return next, err
}

// prepare checks a draft before the transaction, since a parse can take seconds.
func (s *Service) prepare(ctx context.Context, actor service.Actor, draft Draft, text string) (store.Revision, error) {
	next := store.Revision{Spec: draft.Name, AuthorID: actor.ID, Author: actor.Name}
	if !specName.MatchString(draft.Name) {
		return next, service.Errorf(service.Invalid,
			`%s can't be a spec's name: use up to 100 letters, digits, ".", "_" and "-", starting with a letter or digit`, usertext.Quote(draft.Name))
	}
	var err error
	if next.Message, err = service.Prose("message", draft.Message); err != nil {
		return next, err
	}
	parsed, _, err := s.Parse(ctx, text)
	if err != nil {
		return next, err
	}
	next.Topics, next.Bindings = len(parsed.Topics), len(parsed.Bindings())
	return next, nil
}

func checkBase(draft Draft, latest store.Revision) error {
	switch {
	case draft.Base == AnyBase || draft.Base == latest.Number:
		return nil
	case draft.Base == NoBase:
		return service.Errorf(service.Outdated, "there is already a spec named %s", draft.Name)
	case latest.Number == 0:
		return service.Errorf(service.Outdated, "there is no spec named %s, so it has no revision %d", draft.Name, draft.Base)
	}
	return service.Errorf(service.Outdated, "this started from revision %d, but the latest is revision %d, by %s", draft.Base, latest.Number, latest.Author)
}

func auditValues(r store.Revision) string {
	if r.Number == 0 {
		return ""
	}
	return service.Values{
		"revision": strconv.Itoa(r.Number), "topics": strconv.Itoa(r.Topics), "bindings": strconv.Itoa(r.Bindings), "sha256": r.SHA256,
	}.JSON()
}
