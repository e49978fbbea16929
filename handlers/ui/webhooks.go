package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/notify"
	"kastellan/store"
	"kastellan/views"
)

const webhooksPath = "/admin/webhooks"

func (u *UI) registerWebhooks(r router) {
	r.get(webhooksPath, u.webhooks().show)
	r.post("/admin/webhooks/:name/test", u.testWebhook)
	r.post("/admin/deliveries/:id/retry", u.retryDelivery)
}

func (u *UI) webhooks() place {
	return place{webhooksPath, func(ctx context.Context, r request) (err error) {
		shown := views.Notifications{HasLinks: u.Notify.PublicURL() != ""}
		if shown.Webhooks, err = u.Notify.Webhooks(ctx, r.actor); err != nil {
			return err
		}
		query := notify.Query{Webhook: r.QueryParam("webhook"), State: r.QueryParam("state"), Cursor: r.QueryParam("cursor")}
		if shown.Deliveries, shown.Next, err = u.Notify.Deliveries(ctx, r.actor, query, listSize); err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.WebhooksPage(f, shown) })
	}}
}

func (u *UI) testWebhook(ctx context.Context, r request) error {
	delivery, err := u.Notify.Test(ctx, r.actor, r.Param("name"))
	return u.attempted(ctx, r, delivery, err)
}

func (u *UI) retryDelivery(ctx context.Context, r request) error {
	id, err := r.id("delivery")
	if err != nil {
		return err
	}
	delivery, err := u.Notify.Retry(ctx, r.actor, id)
	return u.attempted(ctx, r, delivery, err)
}

// attempted says how an attempt went that a person asked for.
func (u *UI) attempted(ctx context.Context, r request, delivery store.Delivery, err error) error {
	switch {
	case err != nil:
		return u.refused(ctx, r, err, u.webhooks())
	case delivery.State == store.Delivered:
		return r.seeOther(views.Done(webhooksPath, views.MessageDelivered))
	case delivery.Urgent:
		return r.seeOther(views.Done(webhooksPath, views.MessageUnderWay))
	}
	return u.refused(ctx, r, service.Errorf(service.Unavailable, "the message didn't reach %s: %s", delivery.Webhook, delivery.LastError), u.webhooks())
}
