package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/notify"
	"kastellan/store"
)

// Webhook is a receiver of notifications, without its URL. An empty filter lets everything through.
type Webhook struct {
	Name            string    `json:"name"`
	Events          []string  `json:"events" doc:"A filter, as are clusters and prefixes. An empty one lets everything through"`
	Clusters        []string  `json:"clusters"`
	Prefixes        []string  `json:"prefixes"`
	UnknownClusters []string  `json:"unknown_clusters,omitempty" doc:"Those of clusters that the console doesn't have"`
	Delivered       int       `json:"delivered"`
	Waiting         int       `json:"waiting"`
	Failed          int       `json:"failed"`
	LastAttempt     time.Time `json:"last_attempt,omitzero"`
	Problem         string    `json:"problem,omitempty" doc:"Why the last attempt failed"`
}

func webhookOf(w store.Webhook) Webhook {
	return Webhook{
		Name: w.Name, Events: orEmpty(w.Events), Clusters: orEmpty(w.Clusters), Prefixes: orEmpty(w.Prefixes),
		UnknownClusters: w.Unknown, Delivered: w.Delivered, Waiting: w.Waiting, Failed: w.Failed, LastAttempt: w.TriedAt, Problem: w.Problem,
	}
}

// Delivery is one message for one webhook. Body is the text that is signed.
type Delivery struct {
	ID          int64               `json:"id"`
	Webhook     string              `json:"webhook"`
	MessageID   string              `json:"message_id"`
	Event       string              `json:"event"`
	Time        time.Time           `json:"time"`
	Summary     string              `json:"summary"`
	State       store.DeliveryState `json:"state" doc:"waiting, delivered or failed"`
	Attempts    int                 `json:"attempts"`
	LastAttempt time.Time           `json:"last_attempt,omitzero"`
	LastError   string              `json:"last_error,omitempty"`
	NextAttempt time.Time           `json:"next_attempt,omitzero" doc:"The earliest time for it"`
	Body        string              `json:"body" doc:"The text that is signed"`
}

func deliveryOf(d store.Delivery) Delivery {
	delivery := Delivery{
		ID: d.ID, Webhook: d.Webhook, MessageID: d.MessageID, Event: d.Event, Time: d.At, Summary: d.Summary, State: d.State,
		Attempts: d.Attempts, LastAttempt: d.TriedAt, LastError: d.LastError, Body: d.Body,
	}
	if d.State == store.DeliveryWaiting {
		delivery.NextAttempt = d.DueAt
	}
	return delivery
}

func (a *API) registerWebhooks() {
	route(a, reading("list-webhooks", "/webhooks"), a.listWebhooks)
	route(a, posting("test-webhook", "/webhooks/{name}/test"), a.testWebhook)
	route(a, reading("list-deliveries", "/deliveries"), a.listDeliveries)
	route(a, posting("retry-delivery", "/deliveries/{id}/retry"), a.retryDelivery)
}

func (a *API) listWebhooks(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Webhook]], error) {
	webhooks, err := a.Notify.Webhooks(ctx, actor)
	return listOf(webhooks, "", webhookOf), err
}

type deliveriesInput struct {
	Webhook string `query:"webhook" doc:"Only this webhook's"`
	State   string `query:"state" doc:"waiting, delivered or failed"`
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) listDeliveries(ctx context.Context, actor service.Actor, in *deliveriesInput) (*answer[List[Delivery]], error) {
	deliveries, next, err := a.Notify.Deliveries(ctx, actor, notify.Query{Webhook: in.Webhook, State: in.State, Cursor: in.Cursor}, in.Limit)
	return listOf(deliveries, next, deliveryOf), err
}

func (a *API) testWebhook(ctx context.Context, actor service.Actor, in *NamePath) (*answer[Delivery], error) {
	delivery, err := a.Notify.Test(ctx, actor, in.Name)
	return &answer[Delivery]{deliveryOf(delivery)}, err
}

func (a *API) retryDelivery(ctx context.Context, actor service.Actor, in *idPath) (*answer[Delivery], error) {
	delivery, err := a.Notify.Retry(ctx, actor, in.ID)
	return &answer[Delivery]{deliveryOf(delivery)}, err
}
