package ui

import (
	"context"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/replicas"
)

func (u *UI) registerMoves(r router) {
	r.post("/changes/:id/cancel", u.withComment(u.Changes.CancelMove))
	r.post("/changes/:id/give-up", u.withComment(u.Changes.GiveUpMove))
	r.post("/changes/:id/throttle", u.throttleMove)
}

// typedThrottle is nil if the field is empty.
func typedThrottle(r request) (rate *int64, problem string) {
	text := strings.TrimSpace(r.FormValue("throttle"))
	if text == "" {
		return nil, ""
	}
	parsed, err := replicas.ParseRate(text)
	if err != nil {
		return nil, err.Error()
	}
	return &parsed, ""
}

func (u *UI) throttleMove(ctx context.Context, r request) error {
	return u.act(ctx, r, func(ctx context.Context, actor service.Actor, id int64, comment string) error {
		rate, err := replicas.ParseRate(r.FormValue("throttle"))
		if err != nil {
			return service.Errorf(service.Invalid, "%v", err)
		}
		return u.Changes.ThrottleMove(ctx, actor, id, rate, comment)
	})
}
