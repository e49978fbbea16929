package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// SessionLifetime is how long a login lasts.
const SessionLifetime = 12 * time.Hour

// tokenPrefix lets secret scanners know a token when they see one.
const tokenPrefix = "kst_"

// A secret has 130 random bits, so a fast hash is enough.
func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Login checks a password, and returns the secret of a new session.
func (s *Service) Login(ctx context.Context, name, password, address string) (string, error) {
	name = usertext.Shorten(strings.TrimSpace(name))
	person, err := s.db.Person(ctx, name)
	var hash string
	if err == nil {
		name = person.Name
		hash, err = s.db.PasswordHash(ctx, person.ID)
	} else if errors.Is(err, store.ErrNotFound) {
		// What was typed stays out of the log: it is often a password in the wrong field.
		person.Name, err = "(unknown)", nil
	}
	if err != nil {
		return "", err
	}
	account := strings.ToLower(name)
	refund, err := s.chargeAttempt(account, address)
	if err != nil {
		return "", err
	}
	right, err := s.checkPassword(ctx, password, hash)
	if err != nil {
		return "", err
	}
	entry := service.Actor{Person: person, Via: service.ViaBrowser, Address: address}.Entry("session.login", person.Name)
	if !right {
		return "", service.RecordRefusal(ctx, s.db, entry, service.Errorf(service.Unauthenticated, "the name or the password is wrong"))
	}
	refund()
	s.byAccount.forget(account)
	secret := rand.Text()
	entry.Detail = "signed in"
	return secret, service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		if err := tx.DeleteExpiredSessions(ctx); err != nil {
			return err
		}
		_, err := tx.AddCredential(ctx, store.Session, hashSecret(secret), person.ID, SessionLifetime)
		return err
	})
}

// chargeAttempt returns the address's refund. An attempt that it refuses isn't audited, or
// anyone could fill the disk.
func (s *Service) chargeAttempt(account, address string) (refund func(), err error) {
	now := s.db.Now()
	refund, wait := s.byAddress.charge(address, now)
	if wait == 0 {
		if _, wait = s.byAccount.charge(account, now); wait > 0 {
			refund()
		}
	}
	if wait > 0 {
		return nil, service.Errorf(service.TooMany, "too many failed attempts; try again in %s", usertext.Count(int(wait/time.Second)+1, "second"))
	}
	return refund, nil
}

// Logout ends a session.
func (s *Service) Logout(ctx context.Context, actor service.Actor, secret string) error {
	entry := actor.Entry("session.logout", actor.Name)
	entry.Detail = "signed out"
	return service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error { return tx.DeleteCredential(ctx, hashSecret(secret)) })
}

// BySession is the actor whose session has this secret.
func (s *Service) BySession(ctx context.Context, secret, address string) (service.Actor, error) {
	return s.authenticate(ctx, store.Session, secret, service.Actor{Via: service.ViaBrowser, Address: address})
}

// ByToken is the actor who owns an API token.
func (s *Service) ByToken(ctx context.Context, secret, address string) (service.Actor, error) {
	return s.authenticate(ctx, store.Token, secret, service.Actor{Via: service.ViaToken, Address: address})
}

func (s *Service) authenticate(ctx context.Context, kind store.CredentialKind, secret string, actor service.Actor) (service.Actor, error) {
	var err error
	actor.Person, err = s.db.CredentialOwner(ctx, kind, hashSecret(secret), s.db.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = service.Errorf(service.Unauthenticated, "the %s is not valid, or has expired", kind)
	}
	return actor, err
}

// CreateToken makes an API token that acts as a person. It can't be read again later.
func (s *Service) CreateToken(ctx context.Context, actor service.Actor, name string) (string, error) {
	secret := tokenPrefix + rand.Text()
	entry := actor.Entry("token.create", name)
	err := service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		if err := actor.Require(store.Admin); err != nil {
			return err
		}
		person, err := tx.Person(ctx, name)
		if err != nil {
			return service.OrNotFound(err, "there is no person named %s", usertext.Quote(name))
		}
		id, err := tx.AddCredential(ctx, store.Token, hashSecret(secret), person.ID, 0)
		entry.Object, entry.Detail = person.Name, fmt.Sprintf("created token %d for %s", id, person.Name)
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// RefuseForgery audits, and refuses, a form that came with a session but without its CSRF token.
func (s *Service) RefuseForgery(ctx context.Context, actor service.Actor, path string) error {
	return service.RecordRefusal(ctx, s.db, actor.Entry("session.forgery", path),
		service.Errorf(service.Forbidden, "the form's CSRF token is missing or from another session; reload the page and try again"))
}
