// Package audit searches, exports and verifies the audit log. Each service writes its own
// entries, in the transaction of what they record.
package audit

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db *store.Store
}

// New makes the service.
func New(db *store.Store) *Service {
	return &Service{db: db}
}

// Query is a search as a person or a script writes it. An empty field picks all.
type Query struct {
	Text, Actor, Cluster, Object, Action string
	// Change is a change's number.
	Change string
	// From and To are RFC 3339 times, or dates in UTC. Both are included.
	From, To string
	// Cursor is the Next of the page before.
	Cursor string
}

// Page is some entries, newest first. Next is empty on the last page.
type Page struct {
	Entries []store.Entry
	Next    string
}

const maxSearchText = 500

func (q Query) filter() (store.AuditFilter, error) {
	f := store.AuditFilter{
		Text: q.Text, Actor: strings.TrimSpace(q.Actor), Cluster: strings.TrimSpace(q.Cluster),
		Object: strings.TrimSpace(q.Object), Action: strings.TrimSpace(q.Action),
	}
	if len(q.Text) > maxSearchText {
		return f, service.Errorf(service.Invalid, "the search text is longer than %d bytes", maxSearchText)
	}
	var err error
	if f.From, _, err = parseTime("from", q.From); err != nil {
		return f, err
	}
	to, span, err := parseTime("to", q.To)
	if err != nil {
		return f, err
	}
	if f.Until = to.Add(span); !f.Until.IsZero() && !f.From.Before(f.Until) {
		return f, service.Errorf(service.Invalid, "from is after to")
	}
	if f.ChangeID, err = parseID("change", q.Change); err != nil {
		return f, err
	}
	f.Below, err = parseID("cursor", q.Cursor)
	return f, err
}

// parseTime also says how long a stretch the text names.
func parseTime(name, text string) (time.Time, time.Duration, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, 0, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, 24 * time.Hour, nil
	}
	// A + that wasn't escaped in the URL arrives as a space.
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		return at, 0, service.Errorf(service.Invalid, "%s is %s, but must be a date such as 2026-01-31 or a time such as 2026-01-31T09:00:00Z", name, usertext.Quote(text))
	}
	if strings.Contains(text, ".") {
		return at, time.Microsecond, nil
	}
	return at, time.Second, nil
}

func parseID(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 {
		return 0, service.Errorf(service.Invalid, "%s is %s, but must be a positive number", name, usertext.Quote(text))
	}
	return id, nil
}

// Search finds up to limit entries, of those that the actor's grants cover.
func (s *Service) Search(ctx context.Context, actor service.Actor, query Query, limit int) (Page, error) {
	reader, err := newReader(ctx, s.db.Reader, actor)
	if err != nil {
		return Page{}, err
	}
	return reader.search(ctx, query, limit)
}

func (r *reader) search(ctx context.Context, query Query, limit int) (Page, error) {
	filter, err := query.filter()
	if err != nil {
		return Page{}, err
	}
	entries, err := r.find(ctx, filter, limit+1)
	if len(entries) <= limit {
		return Page{Entries: entries}, err
	}
	return Page{Entries: entries[:limit], Next: strconv.FormatInt(entries[limit-1].ID, 10)}, err
}

// Choices lists the people and actions that a search can filter by. Someone whose grants
// don't cover everything gets the people of their own teams.
func (s *Service) Choices(ctx context.Context, actor service.Actor) (people, actions []string, err error) {
	everyone, peopleErr := s.db.People(ctx)
	memberships, teamsErr := s.db.Memberships(ctx)
	actions, err = s.db.AuditActions(ctx)
	ownTeams, colleagues := map[string]bool{}, map[string]bool{actor.Name: true}
	for _, m := range memberships {
		ownTeams[m.Team] = ownTeams[m.Team] || m.Person == actor.Name
	}
	for _, m := range memberships {
		colleagues[m.Person] = colleagues[m.Person] || ownTeams[m.Team]
	}
	for _, person := range everyone {
		if colleagues[person.Name] || actor.Rights.Everywhere(grants.Viewer) {
			people = append(people, person.Name)
		}
	}
	return people, actions, errors.Join(peopleErr, teamsErr, err)
}

// Verify checks the whole hash chain.
func (s *Service) Verify(ctx context.Context, actor service.Actor) (store.Verification, error) {
	if err := actor.Require(grants.Viewer); err != nil {
		return store.Verification{}, err
	}
	return s.db.VerifyAudit(ctx)
}
