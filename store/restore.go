package store

import "context"

// Restored marks a change that was being applied when the backup was taken that the database comes from.
const Restored EventKind = "restored"

// DeleteAllCredentials ends everyone's of these kinds.
func (t *Tx) DeleteAllCredentials(ctx context.Context, kinds ...CredentialKind) error {
	return t.run(ctx, "DELETE FROM credentials WHERE kind IN (SELECT value FROM json_each(?))", toJSON(kinds))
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
