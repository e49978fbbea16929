package accounts

import (
	"cmp"
	"context"
	"errors"
	"unicode/utf8"

	"github.com/alexedwards/argon2id"

	"kastellan/handlers/service"
	"kastellan/store"
)

// MinPassword is in characters.
const MinPassword = 8

const maxPasswordBytes = 1024

// hashParams are OWASP's for Argon2id. Each hash carries its own, so they can be raised later.
var hashParams = &argon2id.Params{Memory: 19 << 10, Iterations: 2, Parallelism: 1, SaltLength: 16, KeyLength: 32}

func (s *Service) hashPassword(ctx context.Context, password string) (string, error) {
	if utf8.RuneCountInString(password) < MinPassword || len(password) > maxPasswordBytes {
		return "", service.BadField("password", "a password has at least %d characters, and at most %d bytes", MinPassword, maxPasswordBytes)
	}
	if err := s.hashing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer s.hashing.Release(1)
	return argon2id.CreateHash(password, hashParams)
}

// checkPassword takes as long with no hash as with one, so that timing doesn't tell which names exist.
func (s *Service) checkPassword(ctx context.Context, password, hash string) (bool, error) {
	if err := s.hashing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer s.hashing.Release(1)
	if hash == "" {
		_, err := argon2id.CreateHash(password, hashParams)
		return false, err
	}
	return argon2id.ComparePasswordAndHash(password, hash)
}

// ChangePassword replaces the actor's own password, and ends their other sessions.
func (s *Service) ChangePassword(ctx context.Context, actor service.Actor, current, password string) error {
	entry := actor.Entry("person.password", actor.Name)
	if actor.AtProvider() || s.sso.NoLocalLogins {
		return service.RecordRefusal(ctx, s.db, entry, service.Errorf(service.Conflict, "with single sign-on, your password is the provider's; change it there"))
	}
	wrong := &service.Error{Kind: service.Forbidden, Field: "current", Message: "the current password is wrong"}
	old, err := s.db.PasswordHash(ctx, actor.ID)
	if err != nil {
		return err
	}
	right, err := s.tryPassword(ctx, actor.Name, actor.Address, current, old)
	if err != nil {
		return err
	}
	if !right {
		return service.RecordRefusal(ctx, s.db, entry, wrong)
	}
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return err
	}
	entry.Detail = "changed their password, which ended their other sessions"
	return service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		// An admin's reset in the meantime wins.
		if stored, err := tx.PasswordHash(ctx, actor.ID); err != nil || stored != old {
			return cmp.Or[error](err, wrong)
		}
		return errors.Join(tx.SetPasswordHash(ctx, actor.ID, hash), tx.DeleteCredentials(ctx, actor.ID, actor.Credential, store.Session, store.Link))
	})
}
