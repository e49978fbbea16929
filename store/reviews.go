package store

import (
	"context"
	"database/sql"
	"time"
)

// EventKind is what happened to a change.
type EventKind string

// Every other event is named after the state that it asks for or reaches.
const (
	Commented EventKind = "commented"
	// Emergency starts an apply without its approvals, and Reviewed is the look at it afterwards.
	Emergency EventKind = "emergency"
	Reviewed  EventKind = "reviewed"
)

// Event is one entry in the conversation of a change.
type Event struct {
	// Person is empty for what the console did itself.
	Person string
	At     time.Time
	Kind   EventKind
	Text   string
}

// Events lists what happened to a change, oldest first.
func (r Reader) Events(ctx context.Context, changeID int64) ([]Event, error) {
	return all(ctx, r, func(e *Event) []any { return []any{&e.Person, micros{&e.At}, &e.Kind, &e.Text} },
		`SELECT ifnull(people.name, ''), at, kind, text FROM events LEFT JOIN people ON people.id = person_id
		WHERE change_id = ? ORDER BY events.id`, changeID)
}

// AddEvent adds to the conversation. Person 0 is the console.
func (t *Tx) AddEvent(ctx context.Context, changeID, personID int64, kind EventKind, text string) error {
	return t.run(ctx, "INSERT INTO events (change_id, person_id, at, kind, text) VALUES (?, ?, ?, ?, ?)",
		changeID, sql.NullInt64{Int64: personID, Valid: personID != 0}, t.Now.UnixMicro(), kind, text)
}

// Approvers lists who approved a change's digest.
func (r Reader) Approvers(ctx context.Context, c Change) ([]Person, error) {
	return all(ctx, r, personColumns, "SELECT "+personFields+` FROM approvals JOIN people ON people.id = person_id
		WHERE change_id = ? AND digest = ? ORDER BY approvals.rowid`, c.ID, c.Digest)
}

// AddApproval records an approval of a digest.
func (t *Tx) AddApproval(ctx context.Context, changeID, personID int64, digest string) error {
	return t.run(ctx, "INSERT INTO approvals (change_id, person_id, digest) VALUES (?, ?, ?)", changeID, personID, digest)
}
