package store

import (
	"context"
	"errors"

	"kastellan/kafka"
)

// StreamHalts lists the causes of a stream's halts that the audit log has told, and that aren't known to be over.
func (r Reader) StreamHalts(ctx context.Context, streamID int64) ([]kafka.HaltCause, error) {
	causes, err := one(ctx, r, func(c *[]kafka.HaltCause) []any { return []any{fromJSON(c)} }, "SELECT causes FROM stream_halts WHERE stream_id = ?", streamID)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return causes, err
}

// SetStreamHalts replaces them.
func (t *Tx) SetStreamHalts(ctx context.Context, streamID int64, causes []kafka.HaltCause) error {
	return t.run(ctx, "INSERT OR REPLACE INTO stream_halts (stream_id, causes) VALUES (?, ?)", streamID, toJSON(causes))
}
