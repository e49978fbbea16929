package backups

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/store"
)

// Precautions count what a restore has ended. A backup doesn't know what happened after it, so nothing that
// it had begun or allowed may go on by itself.
type Precautions struct {
	// Withdrawn are the changes that were open or approved, and Interrupted those that were being applied.
	Withdrawn, Interrupted int
	Streams                []string
	Tokens, WorkerTokens   int
}

func (r Restoring) takePrecautions(ctx context.Context, tx *store.Tx, backup store.Verification) (p Precautions, err error) {
	operator := service.Operator()
	if p.Withdrawn, p.Interrupted, err = endChanges(ctx, tx, operator); err != nil {
		return p, err
	}
	if p.Streams, err = streams.StopAll(ctx, tx, operator, "The console was restored from a backup."); err != nil {
		return p, err
	}
	if !r.KeepTokens {
		if p.Tokens, p.WorkerTokens, err = revokeTokens(ctx, tx); err != nil {
			return p, err
		}
	}
	entry := operator.Entry("database.restore", filepath.Base(r.Backup))
	entry.Detail = fmt.Sprintf("restored a backup whose audit log ends at entry %d; what happened between that and this is not in the log", backup.Entries)
	if backup.Problem != "" {
		entry.Detail = "restored a backup whose audit chain is broken: " + backup.Problem
	}
	entry.After = service.Values{
		"withdrawn changes": strconv.Itoa(p.Withdrawn), "interrupted applies": strconv.Itoa(p.Interrupted), "stopped streams": strconv.Itoa(len(p.Streams)),
		"revoked API tokens": strconv.Itoa(p.Tokens), "revoked worker tokens": strconv.Itoa(p.WorkerTokens),
	}.JSON()
	return p, errors.Join(
		tx.DeleteAllCredentials(ctx, store.Session, store.Link),
		// At the next start each webhook counts as new, so it hears only of what happens from then on.
		tx.SetWebhooks(ctx, nil, "the console was restored from a backup, and may have sent this since"),
		tx.Audit(ctx, entry))
}

// endChanges leaves an apply to the next start, which settles it by reading the cluster.
func endChanges(ctx context.Context, tx *store.Tx, operator service.Actor) (withdrawn, interrupted int, err error) {
	open, openErr := tx.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateOpen}})
	applying, err := tx.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateApplying}})
	for _, change := range applying {
		err = errors.Join(err, tx.AddEvent(ctx, change.ID, 0, store.Restored, ""))
	}
	const why = "The console was restored from a backup, after which this may have been applied or ended. Propose it again if it is still needed."
	return len(open), len(applying), errors.Join(openErr, err, service.WithdrawOpen(ctx, tx, operator, store.ChangeFilter{}, why))
}

func revokeTokens(ctx context.Context, tx *store.Tx) (tokens, workerTokens int, err error) {
	ofPeople, peopleErr := tx.Tokens(ctx, 0)
	ofWorkers, err := tx.WorkerTokens(ctx)
	for _, token := range ofWorkers {
		if token.RevokedAt.IsZero() {
			workerTokens, err = workerTokens+1, errors.Join(err, tx.RevokeWorkerToken(ctx, token.ID))
		}
	}
	return len(ofPeople), workerTokens, errors.Join(peopleErr, err, tx.DeleteAllCredentials(ctx, store.Token))
}
