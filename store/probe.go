package store

import (
	"context"
	"fmt"
)

// Probe reads the database, and commits a write that reaches the disk but changes nothing.
func (s *Store) Probe(ctx context.Context) error {
	var version int
	if err := s.readers.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return fmt.Errorf("reading: %w", err)
	}
	// SQLite writes the first page again even if the value is the same.
	if err := s.Write(ctx, func(tx *Tx) error { return tx.run(ctx, fmt.Sprintf("PRAGMA user_version = %d", version)) }); err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	return nil
}
