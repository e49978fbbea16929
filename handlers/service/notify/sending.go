package notify

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"kastellan/handlers/service"
	"kastellan/store"
)

// triesInTurn is how often a message that may itself be at fault is tried before later ones go past it.
const triesInTurn = 3

// keepSending sends a webhook's messages, one at a time, until ctx ends.
func (s *Service) keepSending(ctx context.Context, w *webhook) {
	for ctx.Err() == nil {
		now := s.db.Now()
		d, err := s.db.NextDelivery(ctx, w.Name, now)
		switch {
		case errors.Is(err, store.ErrNotFound):
			service.Sleep(ctx, s.pace.LongestPause, w.wakeUp)
			continue
		case err == nil && !d.Urgent && d.DueAt.After(now):
			service.Sleep(ctx, min(d.DueAt.Sub(now), s.pace.LongestPause), w.wakeUp)
		case err == nil:
			err = s.attempt(ctx, w, d)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("sending to a webhook", "webhook", w.Name, "error", err)
			// A store that can't record an attempt must not make a flood of them.
			service.Sleep(ctx, s.pace.LongestPause, nil)
		}
	}
}

// attempt records nothing if the console stops before the answer, so the next run sends the message again.
func (s *Service) attempt(ctx context.Context, w *webhook, d store.Delivery) error {
	fault := s.post(ctx, w, d)
	if fault != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	ctx = context.WithoutCancel(ctx)
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		// Someone may have given it more time meanwhile.
		stored, err := tx.Delivery(ctx, d.ID)
		if err != nil {
			return err
		}
		d.GiveUpAt = stored.GiveUpAt
		d = s.pace.after(d, fault, tx.Now)
		if err := tx.RecordAttempt(ctx, d); err != nil || fault != nil || !d.Urgent {
			return err
		}
		// A person has just shown that the receiver works.
		return tx.HastenDeliveries(ctx, w.Name)
	})
	switch {
	case err != nil:
	case fault == nil:
		w.delivered.Add(1)
	case d.State == store.DeliveryFailed:
		w.failedAttempts.Add(1)
		w.failed.Add(1)
		s.log.Warn("gave up on a delivery", "webhook", w.Name, "delivery", d.ID, "attempts", d.Attempts, "error", fault.words)
	default:
		w.failedAttempts.Add(1)
		s.log.Info("a delivery will be tried again", "webhook", w.Name, "delivery", d.ID, "attempts", d.Attempts, "error", fault.words)
	}
	return err
}

// after is a delivery once an attempt has ended.
func (p Pace) after(d store.Delivery, fault *fault, now time.Time) store.Delivery {
	d.Attempts++
	if fault == nil {
		d.State = store.Delivered
		return d
	}
	d.LastError = fault.words
	if fault.final || d.Event == TestEvent || !now.Before(d.GiveUpAt) {
		d.State = store.DeliveryFailed
		return d
	}
	pause := min(p.FirstPause<<min(d.Attempts-1, 20), p.LongestPause)
	pause -= rand.N(pause/4 + 1) //nolint:gosec // It only keeps retries apart.
	d.DueAt = now.Add(min(max(pause, fault.retryAfter), d.GiveUpAt.Sub(now)))
	d.Holds = fault.ofReceiver || d.Attempts < triesInTurn
	return d
}
