package accounts

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// WorkerTokenPrefix starts a worker's token. Those are kept apart from people's, so neither can pass for the other.
const WorkerTokenPrefix = "kstw_"

// ErrRevoked is the refusal of a worker's token that an admin has ended, as opposed to one that was never made here.
var ErrRevoked = service.Errorf(service.Unauthenticated, "the worker's token has been revoked")

func validWorkerTokens(ctx context.Context, r store.Reader) ([]store.WorkerToken, error) {
	tokens, err := r.WorkerTokens(ctx)
	return slices.DeleteFunc(tokens, func(t store.WorkerToken) bool { return !t.RevokedAt.IsZero() }), err
}

// CreateWorkerToken makes a token that any number of workers may share. It can't be read again later.
func (s *Service) CreateWorkerToken(ctx context.Context, actor service.Actor, name string) (string, error) {
	secret := WorkerTokenPrefix + rand.Text()
	entry := actor.Entry("worker-token.create", name)
	err := service.AsAdmin(ctx, s.db, actor, &entry, func(tx *store.Tx) error {
		if err := mayMint(actor); err != nil {
			return err
		}
		if err := kafka.CheckWorkerName(name); err != nil {
			return service.BadField("name", "%s can't name a token: %v", usertext.Quote(name), err)
		}
		tokens, err := validWorkerTokens(ctx, tx.Reader)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tokens, func(t store.WorkerToken) bool { return t.Name == name }) {
			return service.Taken("there is a worker token named %s; revoke it, or choose another name", name)
		}
		entry.Detail = "created worker token " + name
		return tx.AddWorkerToken(ctx, name, actor.Name, hashSecret(secret))
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// WorkerTokens lists those that are valid, by name.
func (s *Service) WorkerTokens(ctx context.Context, actor service.Actor) ([]store.WorkerToken, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	return validWorkerTokens(ctx, s.db.Reader)
}

// RevokeWorkerToken ends a token. Its workers drain and exit when they next reach the console.
func (s *Service) RevokeWorkerToken(ctx context.Context, actor service.Actor, id int64) error {
	entry := actor.Entry("worker-token.revoke", "")
	return service.AsAdmin(ctx, s.db, actor, &entry, func(tx *store.Tx) error {
		tokens, err := validWorkerTokens(ctx, tx.Reader)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(tokens, func(t store.WorkerToken) bool { return t.ID == id })
		if i < 0 {
			return service.Errorf(service.NotFound, "there is no worker token %d; it may have been revoked already", id)
		}
		entry.Object, entry.Detail = tokens[i].Name, "revoked worker token "+tokens[i].Name
		return tx.RevokeWorkerToken(ctx, id)
	})
}

// ByWorkerToken gives no Actor, so that nothing that a person may do can be done with it.
func (s *Service) ByWorkerToken(ctx context.Context, secret string) (store.WorkerToken, error) {
	token, err := s.db.WorkerToken(ctx, hashSecret(secret))
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = service.Errorf(service.Unauthenticated, "the console has no such worker token; make one with `kastellan token create NAME --worker`")
	case err == nil && !token.RevokedAt.IsZero():
		err = ErrRevoked
	}
	return token, err
}
