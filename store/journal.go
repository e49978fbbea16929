package store

import (
	"context"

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

// inDoubt is spelled as the index journal_in_doubt has it.
const inDoubt = "outcome IN ('sent', 'in-doubt')"

// Journal lists the steps of a change that have been started, in order.
func (r Reader) Journal(ctx context.Context, changeID int64) ([]apply.Result, error) {
	return all(ctx, r, func(r *apply.Result) []any { return []any{&r.Index, &r.Outcome, &r.Detail} },
		"SELECT step, outcome, detail FROM journal WHERE change_id = ? ORDER BY step", changeID)
}

// StartStep records that a step is about to be sent. It fails for a step that was sent before.
func (t *Tx) StartStep(ctx context.Context, changeID int64, index int) error {
	return t.run(ctx, "INSERT INTO journal (change_id, step, outcome, detail, started_at) VALUES (?, ?, ?, '', ?)",
		changeID, index, Sent, t.Now.UnixMicro())
}

// FinishStep records a step's result.
func (t *Tx) FinishStep(ctx context.Context, changeID int64, result apply.Result) error {
	return t.run(ctx, "UPDATE journal SET outcome = ?, detail = ?, finished_at = ? WHERE change_id = ? AND step = ?",
		result.Outcome, result.Detail, t.Now.UnixMicro(), changeID, result.Index)
}
