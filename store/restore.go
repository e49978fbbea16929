package store

import (
	"context"
	"errors"
)

// DeleteAllCredentials ends everyone's of these kinds.
func (t *Tx) DeleteAllCredentials(ctx context.Context, kinds ...CredentialKind) error {
	return t.run(ctx, "DELETE FROM credentials WHERE kind IN (SELECT value FROM json_each(?))", toJSON(kinds))
}

// Continues reports whether the audit log has the last entry of an earlier one, and so all of it.
func (r Reader) Continues(ctx context.Context, earlier Reader) (bool, error) {
	last, err := one(ctx, earlier, func(e *Entry) []any { return []any{&e.ID, &e.Hash} }, "SELECT id, hash FROM audit ORDER BY id DESC LIMIT 1")
	if errors.Is(err, ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return one(ctx, r, single[bool], "SELECT count(*) > 0 FROM audit WHERE id = ? AND hash = ?", last.ID, last.Hash)
}

// EntriesAfter lists the entries with some actions that succeeded after one entry, oldest first.
// It gives ErrNotFound if the log has no entry with that id and hash.
func (r Reader) EntriesAfter(ctx context.Context, id int64, hash string, actions []string) ([]Entry, error) {
	if _, err := one(ctx, r, single[int64], "SELECT id FROM audit WHERE id = ? AND hash = ?", id, hash); err != nil {
		return nil, err
	}
	return all(ctx, r, entryColumns, "SELECT "+entryFields+" FROM audit WHERE id > ? AND +action IN (SELECT value FROM json_each(?)) AND outcome = ? ORDER BY id",
		id, toJSON(actions), OutcomeOK)
}
