package store

import (
	"context"

	"kastellan/kafka/plan"
)

// OffsetMoves are those that a change to a group set out to make. It has none unless it got that far.
func (r Reader) OffsetMoves(ctx context.Context, changeID int64) (*plan.OffsetMoves, error) {
	moves, err := one(ctx, r, func(m *plan.OffsetMoves) []any { return []any{fromJSON(m)} }, "SELECT moves FROM offset_moves WHERE change_id = ?", changeID)
	return &moves, err
}

// AddOffsetMoves records them, once.
func (t *Tx) AddOffsetMoves(ctx context.Context, changeID int64, moves *plan.OffsetMoves) error {
	return t.run(ctx, "INSERT INTO offset_moves (change_id, moves) VALUES (?, ?)", changeID, toJSON(moves))
}
