package store

import (
	"context"
	"errors"
	"time"
)

// Webhook is how a webhook's deliveries stand.
type Webhook struct {
	Name                       string
	Delivered, Waiting, Failed int
	// TriedAt is the time of the latest attempt, and Problem why that failed, if it did.
	TriedAt time.Time
	Problem string

	// The filters are in the configuration, so the notify service fills them in. Unknown are those of Clusters that the console lacks.
	Events, Clusters, Prefixes, Unknown []string
}

// Webhook adds up the deliveries that are kept of one.
func (r Reader) Webhook(ctx context.Context, name string) (Webhook, error) {
	return one(ctx, r, func(w *Webhook) []any {
		return []any{&w.Name, &w.Delivered, &w.Waiting, &w.Failed, micros{&w.TriedAt}, &w.Problem}
	}, `SELECT ?1, count(*) FILTER (WHERE state = 'delivered'), count(*) FILTER (WHERE state = 'waiting'), count(*) FILTER (WHERE state = 'failed'),
			max(tried_at), ifnull((SELECT iif(state = 'delivered', '', last_error) FROM deliveries WHERE webhook = ?1 ORDER BY tried_at DESC LIMIT 1), '')
		FROM deliveries WHERE webhook = ?1`, name)
}

// SetWebhooks has new webhooks start at the end of the audit log, and ends the deliveries of those that are gone.
func (t *Tx) SetWebhooks(ctx context.Context, names []string, whyEnded string) error {
	head, err := t.AuditHead(ctx)
	if err != nil {
		return err
	}
	listed := toJSON(append([]string{}, names...))
	return errors.Join(
		t.run(ctx, "DELETE FROM webhooks WHERE name NOT IN (SELECT value FROM json_each(?))", listed),
		t.run(ctx, "INSERT OR IGNORE INTO webhooks (name, audit_id) SELECT value, ? FROM json_each(?)", head, listed),
		t.run(ctx, "UPDATE deliveries SET state = 'failed', last_error = ? WHERE state = 'waiting' AND webhook NOT IN (SELECT name FROM webhooks)", whyEnded))
}

// WebhookCursor is the last audit entry that a webhook has no more need of.
func (r Reader) WebhookCursor(ctx context.Context, name string) (int64, error) {
	return one(ctx, r, single[int64], "SELECT audit_id FROM webhooks WHERE name = ?", name)
}

// AdvanceWebhooks moves every cursor that is behind an audit entry to it.
func (t *Tx) AdvanceWebhooks(ctx context.Context, auditID int64) error {
	return t.run(ctx, "UPDATE webhooks SET audit_id = max(audit_id, ?)", auditID)
}

// AuditHead is the id of the last entry, or 0.
func (r Reader) AuditHead(ctx context.Context) (int64, error) {
	head, err := r.chainHead(ctx)
	return head.id, err
}

var errLater = errors.New("the entry is of a later transaction")

// NextEntries gives the entries with some actions of the first transaction after an entry that has any. Refusals don't count.
func (r Reader) NextEntries(ctx context.Context, after int64, actions []string) ([]Entry, error) {
	var entries []Entry
	// The plus keeps SQLite on the ids. By the index of actions, it would sort all that ever happened.
	err := each(ctx, r, entryColumns, func(e Entry) error {
		if len(entries) > 0 && !e.At.Equal(entries[0].At) {
			return errLater
		}
		entries = append(entries, e)
		return nil
	}, "SELECT "+entryFields+" FROM audit WHERE id > ? AND +action IN (SELECT value FROM json_each(?)) AND outcome <> ? ORDER BY id", after, toJSON(actions), OutcomeRefused)
	if errors.Is(err, errLater) {
		err = nil
	}
	return entries, err
}

// ChangeNames lists the names that a change touches, sorted.
func (r Reader) ChangeNames(ctx context.Context, changeID int64) ([]string, error) {
	return all(ctx, r, single[string], "SELECT name FROM change_names WHERE change_id = ? ORDER BY name", changeID)
}
