package store

import (
	"context"
	"time"
)

// DeliveryState is where a message for a webhook stands.
type DeliveryState string

// A delivery has failed only once the console has given up on it.
const (
	DeliveryWaiting DeliveryState = "waiting"
	Delivered       DeliveryState = "delivered"
	DeliveryFailed  DeliveryState = "failed"
)

// DeliveryStates lists them all.
func DeliveryStates() []DeliveryState {
	return []DeliveryState{DeliveryWaiting, Delivered, DeliveryFailed}
}

// Delivery is one message for one webhook.
type Delivery struct {
	ID        int64
	Webhook   string
	MessageID string
	Event     string
	// At is when the event happened, Summary what it was, and Page the console's path for it.
	At            time.Time
	Summary, Page string
	Body          string

	State    DeliveryState
	Attempts int
	TriedAt  time.Time
	// LastError stays after a later attempt has succeeded.
	LastError       string
	DueAt, GiveUpAt time.Time
	// Holds has the later messages wait for this one. Urgent has it go before all others, once.
	Holds, Urgent bool
}

const selectDeliveries = "SELECT id, webhook, message_id, event, at, summary, page, body, state, attempts, tried_at, last_error, due_at, give_up_at, holds, urgent FROM deliveries"

func deliveryColumns(d *Delivery) []any {
	return []any{
		&d.ID, &d.Webhook, &d.MessageID, &d.Event, micros{&d.At}, &d.Summary, &d.Page, &d.Body, &d.State, &d.Attempts, micros{&d.TriedAt},
		&d.LastError, micros{&d.DueAt}, micros{&d.GiveUpAt}, &d.Holds, &d.Urgent,
	}
}

// Delivery reads one.
func (r Reader) Delivery(ctx context.Context, id int64) (Delivery, error) {
	return one(ctx, r, deliveryColumns, selectDeliveries+" WHERE id = ?", id)
}

// DeliveryFilter picks deliveries. A zero field picks all.
type DeliveryFilter struct {
	Webhook string
	State   DeliveryState
	Below   int64
	Limit   int
}

// Deliveries lists them, newest first.
func (r Reader) Deliveries(ctx context.Context, f DeliveryFilter) ([]Delivery, error) {
	var c conditions
	c.addIf(f.Webhook != "", "webhook = ?", f.Webhook)
	c.addIf(f.State != "", "state = ?", f.State)
	c.addIf(f.Below > 0, "id < ?", f.Below)
	return all(ctx, r, deliveryColumns, selectDeliveries+c.where()+" ORDER BY id DESC"+limitTo, append(c.args, f.Limit)...)
}

// NextDelivery is the one that a webhook sends next, which may not be due yet. That is an urgent one, or else
// the oldest that is due, or else the first to come due, of those that no other holds back.
func (r Reader) NextDelivery(ctx context.Context, webhook string, now time.Time) (Delivery, error) {
	return one(ctx, r, deliveryColumns, selectDeliveries+` WHERE id = (SELECT id FROM deliveries WHERE webhook = ?1 AND state = 'waiting'
		AND (urgent OR id <= ifnull((SELECT min(id) FROM deliveries WHERE webhook = ?1 AND state = 'waiting' AND holds), id))
		ORDER BY urgent DESC, max(due_at, ?2), id LIMIT 1)`, webhook, now.UnixMicro())
}

// WaitingDeliveries counts those of a webhook, and gives the time of the oldest one's event.
func (r Reader) WaitingDeliveries(ctx context.Context, webhook string) (count int, since time.Time, err error) {
	_, err = one(ctx, r, func(*struct{}) []any { return []any{&count, micros{&since}} },
		"SELECT count(*), min(at) FROM deliveries WHERE webhook = ? AND state = 'waiting'", webhook)
	return count, since, err
}

// AddDelivery stores a message that is due at once.
func (t *Tx) AddDelivery(ctx context.Context, d Delivery) (int64, error) {
	return t.insert(ctx, `INSERT INTO deliveries (webhook, message_id, event, at, summary, page, body, state, attempts, last_error, due_at, give_up_at, holds, urgent)
		VALUES (?, ?, ?, ?, ?, ?, ?, 'waiting', 0, '', ?, ?, 0, ?)`,
		d.Webhook, d.MessageID, d.Event, d.At.UnixMicro(), d.Summary, d.Page, d.Body, t.Now.UnixMicro(), d.GiveUpAt.UnixMicro(), d.Urgent)
}

// RecordAttempt counts an attempt, and stores what it has made of State, LastError, DueAt and Holds.
func (t *Tx) RecordAttempt(ctx context.Context, d Delivery) error {
	return t.run(ctx, "UPDATE deliveries SET attempts = attempts + 1, tried_at = ?, state = ?, last_error = ?, due_at = ?, holds = ?, urgent = 0 WHERE id = ?",
		t.Now.UnixMicro(), d.State, d.LastError, d.DueAt.UnixMicro(), d.Holds, d.ID)
}

// UrgeDelivery has one wait again, and go first.
func (t *Tx) UrgeDelivery(ctx context.Context, id int64, giveUpAt time.Time) error {
	return t.run(ctx, "UPDATE deliveries SET state = 'waiting', urgent = 1, due_at = ?, give_up_at = ? WHERE id = ?", t.Now.UnixMicro(), giveUpAt.UnixMicro(), id)
}

// HastenDeliveries makes all that wait for a webhook due.
func (t *Tx) HastenDeliveries(ctx context.Context, webhook string) error {
	return t.run(ctx, "UPDATE deliveries SET due_at = min(due_at, ?) WHERE webhook = ? AND state = 'waiting'", t.Now.UnixMicro(), webhook)
}

// PruneDeliveries removes those that ended before a time.
func (t *Tx) PruneDeliveries(ctx context.Context, before time.Time) error {
	return t.run(ctx, "DELETE FROM deliveries WHERE state <> 'waiting' AND ifnull(tried_at, due_at) < ?", before.UnixMicro())
}
