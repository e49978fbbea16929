package store

import (
	"context"
	"time"

	"kastellan/kafka"
)

// WorkerToken lets workers get orders and report, without its secret.
type WorkerToken struct {
	ID              int64
	Name, CreatedBy string
	// RevokedAt is zero while it is valid.
	CreatedAt, RevokedAt time.Time
}

const selectWorkerTokens = "SELECT id, name, created_by, created_at, revoked_at FROM worker_tokens" //nolint:gosec // It is a query.

func workerTokenColumns(t *WorkerToken) []any {
	return []any{&t.ID, &t.Name, &t.CreatedBy, micros{&t.CreatedAt}, micros{&t.RevokedAt}}
}

// WorkerTokens lists them by name, the revoked ones too.
func (r Reader) WorkerTokens(ctx context.Context) ([]WorkerToken, error) {
	return all(ctx, r, workerTokenColumns, selectWorkerTokens+" ORDER BY name, id")
}

// WorkerToken is the one whose secret has this hash, even if it is revoked.
func (r Reader) WorkerToken(ctx context.Context, secretHash []byte) (WorkerToken, error) {
	return one(ctx, r, workerTokenColumns, selectWorkerTokens+" WHERE secret_hash = ?", secretHash)
}

// AddWorkerToken records the hash of a secret.
func (t *Tx) AddWorkerToken(ctx context.Context, name, createdBy string, secretHash []byte) error {
	return t.run(ctx, "INSERT INTO worker_tokens (name, secret_hash, created_by, created_at) VALUES (?, ?, ?, ?)", name, secretHash, createdBy, t.Now.UnixMicro())
}

// RevokeWorkerToken ends one.
func (t *Tx) RevokeWorkerToken(ctx context.Context, id int64) error {
	return t.run(ctx, "UPDATE worker_tokens SET revoked_at = ? WHERE id = ?", t.Now.UnixMicro(), id)
}

// Worker is a process that may be mirroring.
type Worker struct {
	kafka.WorkerIdentity
	TokenID            int64
	Version, Address   string
	StartedAt, HeardAt time.Time
	// Follows is by stream id. It is replaced, never changed.
	Follows map[int64]Followed
}

// Followed is what a worker has acknowledged of a stream, and what it has been sent since.
type Followed struct {
	Mark   string       `json:"mark"`
	Stream kafka.Stream `json:"stream"`
	// Later are the other definitions that it has been sent. It may follow any of them.
	Later []kafka.Stream `json:"later,omitempty"`
	// Stopped is set if it doesn't run the stream, and has been sent no order to.
	Stopped bool `json:"stopped,omitempty"`
}

// Definitions are all that the worker may follow.
func (f Followed) Definitions() []kafka.Stream {
	return append([]kafka.Stream{f.Stream}, f.Later...)
}

// Workers lists them all.
func (r Reader) Workers(ctx context.Context) ([]Worker, error) {
	return all(ctx, r, func(w *Worker) []any {
		return []any{&w.ID, &w.Name, &w.TokenID, &w.Version, &w.Address, micros{&w.StartedAt}, micros{&w.HeardAt}, fromJSON(&w.Follows)}
	}, "SELECT id, name, token_id, version, address, started_at, heard_at, follows FROM workers")
}

// AddWorker comes before its first orders.
func (t *Tx) AddWorker(ctx context.Context, w Worker) error {
	return t.run(ctx, "INSERT INTO workers (id, name, token_id, version, address, started_at, heard_at, follows) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		w.ID, w.Name, w.TokenID, w.Version, w.Address, w.StartedAt.UnixMicro(), w.HeardAt.UnixMicro(), toJSON(w.Follows))
}

// SetWorkerHeard writes Address, HeardAt and Follows. It does nothing if the worker has been deleted.
func (t *Tx) SetWorkerHeard(ctx context.Context, w Worker) error {
	return t.run(ctx, "UPDATE workers SET address = ?, heard_at = ?, follows = ? WHERE id = ?", w.Address, w.HeardAt.UnixMicro(), toJSON(w.Follows), w.ID)
}

// DeleteWorker forgets one.
func (t *Tx) DeleteWorker(ctx context.Context, id string) error {
	return t.run(ctx, "DELETE FROM workers WHERE id = ?", id)
}
