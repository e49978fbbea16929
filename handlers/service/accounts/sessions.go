package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// SessionLifetime is how long a login lasts.
const SessionLifetime = 12 * time.Hour

// A secret has 130 random bits, so a fast hash is enough.
func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Login checks a password, and returns the secret of a new session.
func (s *Service) Login(ctx context.Context, name, password, address string) (string, error) {
	if err := s.mustAllowPasswords(); err != nil {
		return "", err
	}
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
	entry := service.Actor{Person: person, Via: service.ViaBrowser, Address: address}.Entry("session.login", person.Name)
	right, err := s.tryPassword(ctx, name, address, password, hash)
	if err != nil {
		return "", err
	}
	if !right {
		return "", service.RecordRefusal(ctx, s.db, entry, errWrongLogin)
	}
	var secret string
	entry.Detail = "signed in"
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		// Checking the password took a while, in which an admin may have stepped in.
		person, personErr := tx.Person(ctx, name)
		current, err := tx.PasswordHash(ctx, person.ID)
		switch err := cmp.Or(personErr, err); {
		case err != nil:
			return err
		case current != hash:
			return errWrongLogin
		case person.Disabled:
			return service.Errorf(service.Unauthenticated, "this account is disabled; an admin can enable it")
		}
		secret, err = startSession(ctx, tx, person)
		return err
	})
	return secret, err
}

var errWrongLogin = service.Errorf(service.Unauthenticated, "the name or the password is wrong")

func startSession(ctx context.Context, tx *store.Tx, person store.Person) (string, error) {
	secret, lifetime := rand.Text(), SessionLifetime
	if person.AtProvider() {
		// Or a stolen session would come back to life at its owner's next sign-in.
		lifetime = min(lifetime, person.TrustedUntil.Sub(tx.Now))
	}
	_, err := tx.AddCredential(ctx, store.Credential{Kind: store.Session, Owner: person}, hashSecret(secret), lifetime)
	return secret, errors.Join(err, tx.SetSignedIn(ctx, person.ID), tx.DeleteExpired(ctx))
}

// Logout ends the actor's session.
func (s *Service) Logout(ctx context.Context, actor service.Actor) error {
	entry := actor.Entry("session.logout", actor.Name)
	entry.Detail = "signed out"
	return service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error { return tx.DeleteCredential(ctx, actor.Credential) })
}

// BySession is the actor whose session has this secret.
func (s *Service) BySession(ctx context.Context, secret, address string) (service.Actor, error) {
	actor, _, err := s.authenticate(ctx, store.Session, secret, service.Actor{Via: service.ViaBrowser, Address: address})
	return actor, err
}

func (s *Service) authenticate(ctx context.Context, kind store.CredentialKind, secret string, actor service.Actor) (service.Actor, store.Credential, error) {
	credential, err := s.db.Credential(ctx, kind, hashSecret(secret), s.db.Now())
	if errors.Is(err, store.ErrNotFound) {
		err = service.Errorf(service.Unauthenticated, "the %s is not valid, or has expired or been revoked", kind)
	}
	if err == nil {
		err = mustNotHaveLapsed(credential.Owner, s.db.Now())
	}
	if err == nil {
		actor.Person, actor.Credential = credential.Owner, credential.ID
		actor.Rights, err = s.db.Rights(ctx, actor.ID)
	}
	return actor, credential, err
}

// RefuseForgery audits, and refuses, a form that came with a session but without its CSRF token.
func (s *Service) RefuseForgery(ctx context.Context, actor service.Actor, path string) error {
	return service.RecordRefusal(ctx, s.db, actor.Entry("session.forgery", path),
		service.Errorf(service.Forbidden, "the form's CSRF token is missing or from another session; reload the page and try again"))
}
