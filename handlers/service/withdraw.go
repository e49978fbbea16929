package service

import (
	"context"
	"errors"
	"fmt"

	"kastellan/store"
)

// RequireIdle refuses to go on while one of the changes is being applied.
func RequireIdle(ctx context.Context, r store.Reader, filter store.ChangeFilter) error {
	filter.States = []store.State{store.StateApplying}
	applying, err := r.Changes(ctx, filter)
	if len(applying) > 0 {
		return Errorf(Conflict, "change %d is being applied; try again when it has ended", applying[0].ID)
	}
	return err
}

// WithdrawAll ends the open changes of a spec or a cluster that is going away.
func WithdrawAll(ctx context.Context, tx *store.Tx, actor Actor, filter store.ChangeFilter, why string) error {
	if err := RequireIdle(ctx, tx.Reader, filter); err != nil {
		return err
	}
	return WithdrawOpen(ctx, tx, actor, filter, why)
}

// WithdrawOpen is WithdrawAll, whatever is being applied.
func WithdrawOpen(ctx context.Context, tx *store.Tx, actor Actor, filter store.ChangeFilter, why string) error {
	filter.States = []store.State{store.StateOpen}
	open, err := tx.Changes(ctx, filter)
	for _, change := range open {
		entry := actor.Entry("change.withdraw", change.Object())
		entry.Cluster, entry.ChangeID, entry.Reason = change.Cluster, change.ID, why
		entry.Detail = fmt.Sprintf("withdrew change %d, %s", change.ID, change.About())
		entry.Before, entry.After = Values{"state": string(store.StateOpen)}.JSON(), Values{"state": string(store.StateWithdrawn)}.JSON()
		err = errors.Join(err, tx.SetState(ctx, change.ID, store.StateWithdrawn),
			tx.AddEvent(ctx, change.ID, actor.ID, store.EventKind(store.StateWithdrawn), why), tx.Audit(ctx, entry))
	}
	return err
}
