package specs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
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
	// SpecID, if set, is the spec that it started from, whose name another may have taken since.
	SpecID int64
	// Scope is for a new spec. Without one, it gets the widest of the actor's that holds the text.
	Scope *Scope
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
		return restored, service.RecordRefusal(ctx, s.db, actor.Entry("spec.restore", name), err)
	}
	return s.save(ctx, actor, "spec.restore", Draft{Name: name, Text: text, Base: base, Message: fmt.Sprintf("Restore revision %d", restored.Number)})
}

func (s *Service) save(ctx context.Context, actor service.Actor, action string, draft Draft) (store.Revision, error) {
	entry := actor.Entry(action, draft.Name)
	draft.Text = usertext.DecodeString(draft.Text)
	next, parsed, err := s.prepare(ctx, actor, draft)
	if err != nil {
		return next, service.RecordRefusal(ctx, s.db, entry, err)
	}
	entry.Reason = next.Message
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		latest, err := s.replaced(ctx, tx.Reader, actor, draft)
		if err != nil {
			return err
		}
		if latest.Number > 0 {
			next.Scope = latest.Scope
		}
		if len(entries(parsed)) == 0 {
			next.Prefix = next.Scope.Prefix
		}
		if err := cmp.Or(checkBase(draft, latest), mustFit(actor, parsed, next.Scope), actor.RequireOn(grants.Editor, next.Scope)); err != nil {
			return err
		}
		if latest.SHA256 == store.HashText(draft.Text) {
			next, entry.Detail = latest, fmt.Sprintf("saved %s with no change; it stays at revision %d", draft.Name, latest.Number)
			entry.SpecID, entry.Prefix = latest.SpecID, latest.Prefix
			return nil
		}
		next, err = addRevision(ctx, tx, &entry, latest, next, draft.Text)
		return err
	})
	return next, err
}

// replaced is the revision that a draft would follow, if the actor may replace it. For a new spec it is zero.
func (s *Service) replaced(ctx context.Context, r store.Reader, actor service.Actor, draft Draft) (store.Revision, error) {
	latest, err := r.Revision(ctx, draft.Name, store.Latest)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return latest, nil
	case err != nil:
		return latest, err
	case !actor.Reads(latest):
		return latest, &service.Error{Kind: service.Forbidden, Field: "name", Message: "the name " + draft.Name + " is taken by a spec outside your grants"}
	case draft.SpecID != 0 && draft.SpecID != latest.SpecID:
		return latest, service.Errorf(service.Conflict, "the spec has just been renamed; save again")
	case draft.Base == NoBase:
		return latest, &service.Error{Kind: service.Outdated, Field: "name", Message: "there is already a spec named " + draft.Name}
	}
	return latest, cmp.Or(mustKeepScope(actor, draft, latest), MayEdit(actor, latest))
}

// addRevision stores next after latest, and describes that in the audit entry.
func addRevision(ctx context.Context, tx *store.Tx, entry *store.Entry, latest, next store.Revision, text string) (store.Revision, error) {
	next.SpecID, next.Number = latest.SpecID, latest.Number+1
	next, err := tx.AddRevision(ctx, next, text)
	entry.SpecID, entry.Prefix, entry.Detail = next.SpecID, next.Prefix, fmt.Sprintf("saved revision %d of %s", next.Number, next.Spec)
	entry.Before, entry.After = auditValues(latest), auditValues(next)
	if latest.Number == 0 {
		entry.Detail += ", for " + next.Scope.String()
	}
	return next, err
}

// CheckName says why a text can't name a spec.
func CheckName(name string) error {
	if !specName.MatchString(name) {
		return service.BadField("name",
			`%s can't be a spec's name: use up to 100 letters, digits, ".", "_" and "-", starting with a letter or digit`, usertext.Quote(name))
	}
	return nil
}

// prepare checks a draft before the transaction, since a parse can take seconds.
func (s *Service) prepare(ctx context.Context, actor service.Actor, draft Draft) (store.Revision, *spec.Spec, error) {
	message, err := service.Prose("message", draft.Message)
	if err := cmp.Or(actor.Require(grants.Editor), CheckName(draft.Name), err); err != nil {
		return store.Revision{}, nil, err
	}
	parsed, _, err := s.Parse(ctx, draft.Text)
	if err != nil {
		return store.Revision{}, nil, err
	}
	scope, err := s.newScope(actor, draft.Scope, parsed)
	next := describe(parsed, scope)
	next.Spec, next.AuthorID, next.Author, next.Message = draft.Name, actor.ID, actor.Name, message
	return next, parsed, err
}

// describe is what a revision says of its text.
func describe(parsed *spec.Spec, scope grants.Scope) store.Revision {
	revision := store.Revision{Scope: scope, Topics: len(parsed.Topics), Bindings: parsed.CountBindings(), Streams: len(parsed.Streams), Quotas: len(parsed.Quotas), Prefix: scope.Prefix}
	revision.Schemas = len(parsed.Schemas)
	var names []string
	for _, entry := range entries(parsed) {
		names = append(names, entry.needs)
	}
	if len(names) > 0 {
		revision.Prefix = grants.CommonPrefix(names)
	}
	return revision
}

func checkBase(draft Draft, latest store.Revision) error {
	switch {
	case draft.Base == AnyBase || draft.Base == latest.Number:
		return nil
	case latest.Number == 0:
		return service.Errorf(service.Outdated, "there is no spec named %s, so it has no revision %d", draft.Name, draft.Base)
	}
	return service.Errorf(service.Outdated, "this started from revision %d, but the latest is revision %d, by %s", draft.Base, latest.Number, latest.Author)
}

func auditValues(r store.Revision) string {
	if r.Number == 0 {
		return ""
	}
	values := service.Values{
		"revision": strconv.Itoa(r.Number), "topics": strconv.Itoa(r.Topics), "bindings": strconv.Itoa(r.Bindings), "sha256": r.SHA256,
	}
	if r.Streams > 0 {
		values["streams"] = strconv.Itoa(r.Streams)
	}
	if r.Quotas > 0 {
		values["quotas"] = strconv.Itoa(r.Quotas)
	}
	if r.Schemas > 0 {
		values["schemas"] = strconv.Itoa(r.Schemas)
	}
	return values.JSON()
}
