package store

import (
	"context"
	"time"

	"kastellan/kafka/apply"
)

// The outcomes that a step has besides those that apply reports.
const (
	// Sent is a step whose call has started, and has no result yet.
	Sent apply.Outcome = "sent"
	// Waiting and Skipped are a step with no journal row, before and after the apply has ended.
	Waiting apply.Outcome = "waiting"
	Skipped apply.Outcome = "skipped"
)

// Journal lists the steps of a change that have been started, in order.
func (r Reader) Journal(ctx context.Context, changeID int64) ([]apply.Result, error) {
	return all(ctx, r, func(r *apply.Result) []any { return []any{&r.Index, &r.Outcome, &r.Detail, &r.Provisional} },
		"SELECT step, outcome, detail, unsettled AND outcome = 'failed' FROM journal WHERE change_id = ? ORDER BY step", changeID)
}

// StartStep records that a step is about to be sent. It fails for a step that was sent before.
func (t *Tx) StartStep(ctx context.Context, changeID int64, index int) error {
	return t.run(ctx, "INSERT INTO journal (change_id, step, outcome, detail, started_at, unsettled) VALUES (?, ?, ?, '', ?, TRUE)",
		changeID, index, Sent, t.Now.UnixMicro())
}

// NoteStep says what a step that has been started is waiting for.
func (t *Tx) NoteStep(ctx context.Context, changeID int64, index int, words string) error {
	return t.run(ctx, "UPDATE journal SET detail = ? WHERE change_id = ? AND step = ?", words, changeID, index)
}

// FinishStep records a step's result.
func (t *Tx) FinishStep(ctx context.Context, changeID int64, result apply.Result) error {
	return t.run(ctx, "UPDATE journal SET outcome = ?, detail = ?, finished_at = ?, unsettled = ? WHERE change_id = ? AND step = ?",
		result.Outcome, result.Detail, t.Now.UnixMicro(), result.Provisional || result.Outcome == apply.InDoubt, changeID, result.Index)
}

// ConfirmFailures makes final the provisional failures of a change that are at least this old.
func (t *Tx) ConfirmFailures(ctx context.Context, changeID int64, age time.Duration) error {
	return t.run(ctx, "UPDATE journal SET unsettled = FALSE WHERE change_id = ? AND unsettled AND outcome = ? AND finished_at <= ?",
		changeID, apply.Failed, t.Now.Add(-age).UnixMicro())
}
