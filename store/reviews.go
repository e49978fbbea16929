package store

import (
	"context"
	"database/sql"
	"slices"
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
	// PutOff is an apply that wrote nothing, and left its change open.
	PutOff EventKind = "put-off"
	// Cancelled, GaveUp and Throttled are what people do to a running move.
	Cancelled EventKind = "cancelled"
	GaveUp    EventKind = "gave-up"
	Throttled EventKind = "throttled"
	// Restored marks a change that was being applied when the backup was taken that the database comes from.
	Restored EventKind = "restored"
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

// UnreviewedAuthors lists who wrote what a change brings to its cluster for the first time: the
// revisions since the last that another change applied there, and likewise those of the specs that
// these moved entries from. An emergency apply counts once it has been reviewed, and a change
// with no steps, such as the record of a move, never. For a change that widens a stream or touches another
// cluster, only those count that someone approved or reviewed: that one may need approvals where its cluster needs none.
// What a rollback has taken back is new again. A second account counts as the person whom it was merged into.
func (r Reader) UnreviewedAuthors(ctx context.Context, c Change) ([]int64, error) {
	type row struct {
		author int64
		from   RevisionID
	}
	var authors []int64
	// A move only ever points at an earlier revision, so this ends.
	for sources := []RevisionID{{c.SpecID, c.Revision}}; len(sources) > 0; sources = sources[1:] {
		rows, err := all(ctx, r, func(r *row) []any { return []any{&r.author, &r.from.SpecID, &r.from.Number} },
			`WITH reviewed AS (SELECT id, revision, updated_at FROM changes
				WHERE spec_id = ?1 AND cluster_id = ?3 AND state = ?4 AND id <> ?5 AND steps > 0 AND (emergency = '' OR reviewer_id IS NOT NULL)
				AND (NOT ?6 OR reviewer_id IS NOT NULL OR EXISTS (SELECT 1 FROM approvals WHERE change_id = changes.id AND approvals.digest = changes.digest)))
			SELECT (SELECT ifnull(same_as, id) FROM people WHERE id = author_id), ifnull(from_spec_id, 0), ifnull(from_number, 0)
			FROM revisions LEFT JOIN revision_details USING (spec_id, number)
			WHERE spec_id = ?1 AND number <= ?2 AND number > (SELECT ifnull(max(revision), 0) FROM reviewed
				WHERE revision <= min(?2, (SELECT revision FROM reviewed ORDER BY updated_at DESC, id DESC LIMIT 1)))`,
			sources[0].SpecID, sources[0].Number, c.ClusterID, StateApplied, c.ID, len(c.Widened)+len(c.Elsewhere) > 0)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			authors = append(authors, row.author)
			if row.from.SpecID != 0 && !slices.Contains(sources, row.from) {
				sources = append(sources, row.from)
			}
		}
	}
	return authors, nil
}
