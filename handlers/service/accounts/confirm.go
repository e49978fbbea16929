package accounts

import (
	"context"

	"kastellan/handlers/service"
)

// Confirm checks the password of someone who has come with a token, so that this one request may make a credential.
func (s *Service) Confirm(ctx context.Context, actor service.Actor, password string) (service.Actor, error) {
	refuse := func(message string) (service.Actor, error) {
		return actor, service.RecordRefusal(ctx, s.db, actor.Entry("token.confirm", actor.Name), &service.Error{Kind: service.Forbidden, Field: "password", Message: message})
	}
	hash, err := s.db.PasswordHash(ctx, actor.ID)
	if err != nil {
		return actor, err
	}
	if hash == "" || s.sso.NoLocalLogins {
		return refuse("this takes your password besides the token, and you have none here; do it in the browser")
	}
	right, err := s.tryPassword(ctx, actor.Name, actor.Address, password, hash)
	if err != nil {
		return actor, err
	}
	if !right {
		return refuse("your password is wrong")
	}
	actor.Confirmed = true
	return actor, nil
}

// mayMint refuses a token alone. Or a leaked one could make a credential that outlasts it, or a second reviewer.
func mayMint(actor service.Actor) error {
	if actor.Via == service.ViaToken && !actor.Confirmed {
		return service.Errorf(service.Forbidden, "a token alone makes no credential; give your password too")
	}
	return nil
}
