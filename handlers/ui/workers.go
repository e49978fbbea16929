package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/views"
)

func (u *UI) registerWorkers(r router) {
	r.get("/workers", u.workers().show)
	r.post("/workers/:id/forget", u.forgetWorker)
	r.post("/worker-tokens", u.createWorkerToken)
	r.post("/worker-tokens/:id/revoke", u.revokeWorkerToken)
}

func (u *UI) workers() place {
	return place{"/workers", func(ctx context.Context, r request) error {
		workers, err := u.Streams.Workers(ctx, r.actor)
		if err != nil {
			return err
		}
		tokens, err := u.Accounts.WorkerTokens(ctx, r.actor)
		if err != nil && !service.Is(err, service.Forbidden) {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.WorkersPage(f, workers, tokens) })
	}}
}

func (u *UI) forgetWorker(ctx context.Context, r request) error {
	return u.submitted(ctx, r, u.Streams.ForgetWorker(ctx, r.actor, r.Param("id")), u.workers(), views.Done("/workers", views.WorkerForgotten))
}

func (u *UI) createWorkerToken(ctx context.Context, r request) error {
	token, err := u.Accounts.CreateWorkerToken(ctx, r.actor, r.text("name"))
	if err != nil {
		return u.refused(ctx, r, err, u.workers())
	}
	return u.revealed(ctx, r, u.workers(), views.Secret{
		Heading: "The new token for workers", Text: token,
		Advice: "Put it in KASTELLAN_TOKEN, and run: kastellan worker --console " + r.consoleURL() + " --config worker.yaml",
	})
}

func (u *UI) revokeWorkerToken(ctx context.Context, r request) error {
	id, err := r.id("worker token")
	if err == nil {
		err = u.Accounts.RevokeWorkerToken(ctx, r.actor, id)
	}
	return u.submitted(ctx, r, err, u.workers(), views.Done("/workers", views.TokenRevoked))
}
