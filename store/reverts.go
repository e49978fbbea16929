package store

import (
	"context"

	"kastellan/kafka/revert"
)

// AddRevert records that a change is the inverse of another.
func (t *Tx) AddRevert(ctx context.Context, changeID, revertedID int64, notes revert.Notes) error {
	return t.run(ctx, "INSERT INTO reverts (change_id, reverted_id, notes) VALUES (?, ?, ?)", changeID, revertedID, toJSON(notes))
}

// A revert that turned stale or failed is planned again from its revision, and is still that revert until one such change is applied.
const revertsAndRetries = `FROM reverts r JOIN changes first ON first.id = r.change_id
	JOIN changes retry ON retry.spec_id = first.spec_id AND retry.cluster_id = first.cluster_id AND retry.revision = first.revision AND retry.id >= first.id
		AND (retry.id = first.id OR retry.steps > 0 AND retry.base = first.base)`

// Revert is what a change reverts, and what its reviewers are told.
type Revert struct {
	Reverted int64
	// First is the change that the notes were written for, which a retry is not.
	First int64
	Notes revert.Notes
}

// RevertIn gives ErrNotFound for a change that is no revert.
func (r Reader) RevertIn(ctx context.Context, changeID int64) (Revert, error) {
	return one(ctx, r, func(r *Revert) []any { return []any{&r.Reverted, &r.First, fromJSON(&r.Notes)} },
		"SELECT r.reverted_id, first.id, r.notes "+revertsAndRetries+" WHERE retry.id = ? ORDER BY first.id DESC LIMIT 1", changeID)
}

// RevertsOf lists the changes that were proposed to revert one, newest first.
func (r Reader) RevertsOf(ctx context.Context, changeID int64) ([]Change, error) {
	return all(ctx, r, changeColumns, selectChanges+" WHERE c.id IN (SELECT retry.id "+revertsAndRetries+" WHERE r.reverted_id = ?) ORDER BY c.id DESC", changeID)
}

// LaterMoments lists the changes with steps under some keys that were started on a cluster after one, oldest first.
func (r Reader) LaterMoments(ctx context.Context, keys []string, change Change) ([]Moment, error) {
	return all(ctx, r, func(m *Moment) []any { return []any{&m.Ref, fromJSON(&m.Marks)} },
		`SELECT h.ref, json_group_array(h.id) FROM history h JOIN changes c ON c.id = h.ref
		WHERE h.key IN (SELECT value FROM json_each(?)) AND h.cluster_id = ? AND h.source = ? AND c.state IN ('applying', 'applied', 'failed')
			AND c.id <> ? AND c.updated_at >= ? GROUP BY h.ref ORDER BY c.updated_at`,
		toJSON(keys), change.ClusterID, MarkChange, change.ID, change.UpdatedAt.UnixMicro())
}
