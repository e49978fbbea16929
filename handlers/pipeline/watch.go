package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"kastellan/handlers/api"
	"kastellan/handlers/client"
	"kastellan/kafka/apply"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	// The pause between two looks grows from the one to the other, so a quick apply ends quickly.
	shortestPause = 100 * time.Millisecond
	longestPause  = 3 * time.Second
	// lookWithin turns a connection that hangs into an outage.
	lookWithin = time.Minute
	// longestOutage lets a console restart.
	longestOutage = 3 * time.Minute
)

// watch follows a change, and keeps the report at what was last seen.
type watch struct {
	*session
	id     int64
	change api.Change
	pause  time.Duration
	// progress is what was last told.
	progress string
	// wasAway is set by a look that has met an outage.
	wasAway bool
}

func (w *watch) take(change api.Change, err error) error {
	if err == nil {
		w.change = change
		w.report.takeChange(change, w.console.Page(w.id))
	}
	return err
}

// while returns once the change has left a state.
func (w *watch) while(ctx context.Context, state store.State) error {
	for w.pause = 0; w.change.State == state; {
		if progress := progressOf(w.change); progress != w.progress {
			w.progress = progress
			w.tell("%s", progress)
		}
		if err := w.look(ctx); err != nil {
			return err
		}
	}
	return nil
}

// look pauses and reads the change, through an outage.
func (w *watch) look(ctx context.Context) error {
	var outage error
	for since := time.Now(); time.Since(since) < longestOutage; {
		w.pause = min(max(w.pause*3/2, shortestPause), longestPause)
		select {
		case <-time.After(w.pause):
		case <-ctx.Done():
		}
		call, cancel := context.WithTimeout(ctx, lookWithin)
		err := w.take(w.console.Change(call, w.id))
		cancel()
		switch {
		case !client.IsOutage(err):
			return err
		case ctx.Err() != nil:
			return errors.Join(outage, context.Cause(ctx))
		case outage == nil:
			w.tell("%v; trying again for up to %s", err, longestOutage)
		}
		outage, w.wasAway = err, true
	}
	return outage
}

func progressOf(change api.Change) string {
	if change.State == store.StateOpen {
		return fmt.Sprintf("Approvals: %d of %d", len(change.Approvers), change.ApprovalsNeeded)
	}
	done := 0
	for _, step := range change.Steps {
		if step.Outcome == apply.Done {
			done++
		}
	}
	words := fmt.Sprintf("Applying: %s of %s done", usertext.Number(done), usertext.Count(len(change.Steps), "step"))
	if move := change.Move; move != nil {
		if move.Progress != nil {
			words += fmt.Sprintf("; %d of %s moved", move.Progress.PartitionsDone, usertext.Count(move.Progress.Partitions, "partition"))
		}
		if trouble := cmp.Or(move.Problem, move.Stalled); trouble != "" {
			words += "; " + trouble
		}
	}
	return words
}
