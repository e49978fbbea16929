package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"kastellan/handlers/service"
	"kastellan/store"
)

const (
	// tokenPrefix lets secret scanners know a token when they see one.
	tokenPrefix = "kst_"
	// usePrecision keeps a busy script from making a write of every request.
	usePrecision = time.Minute
	maxLabel     = 100
	// MaxTokenDays is the longest life of a token that expires.
	MaxTokenDays = 3650
)

// NewToken asks for an API token.
type NewToken struct {
	// Person is whom it acts as.
	Person string
	// Label says what it is for.
	Label string
	// Days is how long it lasts. With 0 it never expires.
	Days int
}

// CreateToken makes an API token. It can't be read again later. Only the operator makes one for
// someone else: an admin could use it to approve their own change.
func (s *Service) CreateToken(ctx context.Context, actor service.Actor, token NewToken) (string, error) {
	label := strings.Join(strings.Fields(strings.ToValidUTF8(strings.ReplaceAll(token.Label, "\x00", ""), "")), " ")
	if utf8.RuneCountInString(label) > maxLabel {
		return "", service.BadField("label", "a token's label has at most %d characters", maxLabel)
	}
	if token.Days < 0 || token.Days > MaxTokenDays {
		return "", service.BadField("days", "a token lasts from 1 to %d days, or with 0 for ever", MaxTokenDays)
	}
	secret, lifetime := tokenPrefix+rand.Text(), time.Duration(token.Days)*24*time.Hour
	entry := actor.Entry("token.create", token.Person)
	err := service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		if actor.Via != service.ViaCommand && token.Person != actor.Name {
			return service.Errorf(service.Forbidden, "you can make tokens only for yourself")
		}
		person, err := findPerson(ctx, tx.Reader, token.Person)
		if err := cmp.Or(mayMint(actor), err); err != nil {
			return err
		}
		if person.Disabled {
			return service.Errorf(service.Conflict, "%s is disabled", person.Name)
		}
		id, err := tx.AddCredential(ctx, store.Credential{Kind: store.Token, Owner: person, Label: label}, hashSecret(secret), lifetime)
		if err != nil {
			return err
		}
		created, err := tx.Token(ctx, id)
		entry.Object, entry.Detail, entry.After = person.Name, fmt.Sprintf("created token %d for %s", id, person.Name), tokenValues(created)
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

func tokenValues(token store.Credential) string {
	values := service.Values{"expires": "never"}
	if token.Label != "" {
		values["label"] = token.Label
	}
	if !token.ExpiresAt.IsZero() {
		values["expires"] = token.ExpiresAt.Format(time.RFC3339)
	}
	return values.JSON()
}

// ByToken is the actor who owns an API token.
func (s *Service) ByToken(ctx context.Context, secret, address string) (service.Actor, error) {
	actor, token, err := s.authenticate(ctx, store.Token, secret, service.Actor{Via: service.ViaToken, Address: address})
	if err == nil && s.db.Now().Sub(token.UsedAt) >= usePrecision {
		// A full disk doesn't keep a script from reading.
		if err = s.db.Write(ctx, func(tx *store.Tx) error { return tx.SetUsed(ctx, token.ID) }); store.Unwritable(err) {
			err = nil
		}
	}
	return actor, err
}

// TokenWith describes the token that has a secret, without using it.
func (s *Service) TokenWith(ctx context.Context, secret string) (store.Credential, error) {
	token, err := s.db.Credential(ctx, store.Token, hashSecret(secret), s.db.Now())
	return token, service.OrNotFound(err, "the token has expired or been revoked")
}

// AllTokens lists everyone's tokens, newest first.
func (s *Service) AllTokens(ctx context.Context, actor service.Actor) ([]store.Credential, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	return s.db.Tokens(ctx, 0)
}

// RevokeToken ends one of the actor's tokens or, for an admin, anyone's.
func (s *Service) RevokeToken(ctx context.Context, actor service.Actor, id int64) error {
	entry := actor.Entry("token.revoke", "")
	return service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		token, err := tx.Token(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		entry.Object = token.Owner.Name
		if err != nil || token.Owner.ID != actor.ID && actor.RequireAdmin() != nil {
			return &service.Error{Kind: service.NotFound, Hidden: err == nil, Message: fmt.Sprintf("there is no token %d; it may have been revoked already", id)}
		}
		entry.Detail, entry.Before = fmt.Sprintf("revoked token %d of %s", id, token.Owner.Name), tokenValues(token)
		return tx.DeleteCredential(ctx, id)
	})
}
