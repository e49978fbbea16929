package notify

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// answerPatience is how long a person waits to see how an attempt went. It goes on without them.
const answerPatience = 3 * time.Second

// PublicURL is empty if messages have no links.
func (s *Service) PublicURL() string {
	return s.publicURL
}

// Webhooks lists those of the configuration, with no part of their URLs.
func (s *Service) Webhooks(ctx context.Context, actor service.Actor) ([]store.Webhook, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	all := make([]store.Webhook, len(s.webhooks))
	for i, w := range s.webhooks {
		status, err := s.db.Webhook(ctx, w.Name)
		if err != nil {
			return nil, err
		}
		status.Events, status.Clusters, status.Prefixes, status.Unknown = w.Events, w.Clusters, w.Prefixes, s.unknownClusters(w)
		all[i] = status
	}
	return all, nil
}

// Query picks deliveries, as a page or a script asks. An empty field picks all.
type Query struct {
	Webhook, State, Cursor string
}

// Deliveries lists a page of them, newest first, and gives the cursor of the next.
func (s *Service) Deliveries(ctx context.Context, actor service.Actor, query Query, limit int) (page []store.Delivery, next string, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, "", err
	}
	filter := store.DeliveryFilter{Webhook: query.Webhook, State: store.DeliveryState(query.State), Limit: limit + 1}
	if query.State != "" && !slices.Contains(store.DeliveryStates(), filter.State) {
		return nil, "", service.BadField("state", "state is %s, but must be one of %s", usertext.Quote(query.State), usertext.Join(store.DeliveryStates()))
	}
	if filter.Below, err = strconv.ParseInt(query.Cursor, 10, 64); query.Cursor != "" && (err != nil || filter.Below < 1) {
		return nil, "", service.BadField("cursor", "the cursor %s is not one that this list gave", usertext.Quote(query.Cursor))
	}
	if page, err = s.db.Deliveries(ctx, filter); len(page) <= limit {
		return page, "", err
	}
	return page[:limit], strconv.FormatInt(page[limit-1].ID, 10), err
}

func (s *Service) webhook(name string) *webhook {
	if i := slices.IndexFunc(s.webhooks, func(w *webhook) bool { return w.Name == name }); i >= 0 {
		return s.webhooks[i]
	}
	return nil
}

// Test sends a message ahead of all that wait, and tries it only once.
func (s *Service) Test(ctx context.Context, actor service.Actor, webhook string) (store.Delivery, error) {
	entry, w := actor.Entry("webhook.test", webhook), s.webhook(webhook)
	var id int64
	err := service.AsAdmin(ctx, s.db, actor, &entry, func(tx *store.Tx) (err error) {
		if w == nil {
			return service.Errorf(service.NotFound, "the configuration has no webhook named %s", usertext.Quote(webhook))
		}
		m := &message{page: "/admin/webhooks", data: Data{Actor: actor.Name}}
		m.say(words("A test of "), link("webhook"), words(" "), name(w.Name), words(", sent by "), name(actor.Name))
		d := s.deliveryOf(w, TestEvent, tx.Now, m)
		d.Urgent, d.GiveUpAt = true, tx.Now
		id, err = tx.AddDelivery(ctx, d)
		entry.Detail = fmt.Sprintf("sent a test to webhook %s, as delivery %d", w.Name, id)
		return err
	})
	if err != nil {
		return store.Delivery{}, err
	}
	return s.awaitAttempt(ctx, w, id)
}

// Retry tries a delivery at once, and gives it its full time again.
func (s *Service) Retry(ctx context.Context, actor service.Actor, id int64) (store.Delivery, error) {
	entry := actor.Entry("webhook.retry", "")
	var w *webhook
	err := service.AsAdmin(ctx, s.db, actor, &entry, func(tx *store.Tx) error {
		d, err := tx.Delivery(ctx, id)
		entry.Object, entry.Detail, w = d.Webhook, fmt.Sprintf("retried delivery %d, of %s, to webhook %s", id, d.Event, d.Webhook), s.webhook(d.Webhook)
		switch {
		case err != nil:
			return service.OrNotFound(err, "there is no delivery %d", id)
		case d.State == store.Delivered:
			return service.Errorf(service.Conflict, "delivery %d has already arrived", id)
		case w == nil:
			return service.Errorf(service.Conflict, "the configuration no longer has webhook %s", d.Webhook)
		}
		return tx.UrgeDelivery(ctx, id, tx.Now.Add(s.pace.GiveUp))
	})
	if err != nil {
		return store.Delivery{}, err
	}
	return s.awaitAttempt(ctx, w, id)
}

// awaitAttempt gives a delivery that is still Urgent if its receiver is slow.
func (s *Service) awaitAttempt(ctx context.Context, w *webhook, id int64) (store.Delivery, error) {
	w.wakeUp.Raise()
	for deadline := time.Now().Add(answerPatience); ; service.Sleep(ctx, 25*time.Millisecond, nil) {
		if d, err := s.db.Delivery(ctx, id); err != nil || !d.Urgent || time.Now().After(deadline) {
			return d, err
		}
	}
}
