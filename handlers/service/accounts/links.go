package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// LinkLifetime is how long a link to choose a password lasts.
const LinkLifetime = 72 * time.Hour

var errDeadLink = service.Errorf(service.NotFound, "this link has been used, has expired or was cut short; ask an admin for a new one")

// addLink labels the link with the admin who made it.
func addLink(ctx context.Context, tx *store.Tx, admin service.Actor, person store.Person) (string, error) {
	if err := mayMint(admin); err != nil {
		return "", err
	}
	secret := rand.Text()
	_, err := tx.AddCredential(ctx, store.Credential{Kind: store.Link, Owner: person, Label: admin.Name}, hashSecret(secret), LinkLifetime)
	return secret, err
}

// ResetPassword takes away someone's password, sessions and earlier links, and returns the secret of a new link. Their tokens stay.
func (s *Service) ResetPassword(ctx context.Context, actor service.Actor, name string) (link string, err error) {
	entry := actor.Entry("person.reset", name)
	err = s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		person, err := findPerson(ctx, tx.Reader, name)
		switch err := cmp.Or(s.mustAllowPasswords(), err); {
		case err != nil:
			return err
		case person.AtProvider():
			return service.Errorf(service.Conflict, "%s signs in with single sign-on, and has no password; unlink them first", person.Name)
		case person.ID == actor.ID:
			return service.Errorf(service.Conflict, "change your own password on your account's page")
		case person.Disabled:
			return service.Errorf(service.Conflict, "%s is disabled; enable them first", person.Name)
		}
		entry.Object, entry.Detail = person.Name, "reset the password of "+person.Name+", which ended their sessions"
		if err := errors.Join(tx.SetPasswordHash(ctx, person.ID, ""), tx.DeleteCredentials(ctx, person.ID, 0, store.Session, store.Link)); err != nil {
			return err
		}
		link, err = addLink(ctx, tx, actor, person)
		return err
	})
	return link, err
}

// FirstLink makes the secret of the link that makes the first admin. It is empty if the console has people, or no local logins.
func (s *Service) FirstLink(ctx context.Context) (string, error) {
	if people, err := s.db.People(ctx); err != nil || len(people) > 0 || s.sso.NoLocalLogins {
		return "", err
	}
	secret := rand.Text()
	s.firstLink.Store(new(hashSecret(secret)))
	return secret, nil
}

// LinkOwner is whose password a link sets. For the first link it is nobody yet, with an empty name.
func (s *Service) LinkOwner(ctx context.Context, secret string) (store.Person, error) {
	return s.linkOwner(ctx, s.db.Reader, secret)
}

func (s *Service) linkOwner(ctx context.Context, r store.Reader, secret string) (store.Person, error) {
	if err := s.mustAllowPasswords(); err != nil {
		return store.Person{}, err
	}
	if first := s.firstLink.Load(); first != nil && subtle.ConstantTimeCompare(*first, hashSecret(secret)) == 1 {
		if people, err := r.People(ctx); err != nil || len(people) > 0 {
			return store.Person{}, cmp.Or(err, errDeadLink)
		}
		return store.Person{}, nil
	}
	link, err := r.Credential(ctx, store.Link, hashSecret(secret), s.db.Now())
	// The admin has seen the link, so it mustn't outlast their own access.
	var isAdmin bool
	if err == nil {
		isAdmin, err = r.IsAdmin(ctx, link.Label)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && !isAdmin {
		return store.Person{}, errDeadLink
	}
	return link.Owner, err
}

// UseLink sets a password, ends the link, and returns the secret of a new session. Only the first link takes the name.
func (s *Service) UseLink(ctx context.Context, secret, name, password, address string) (session string, err error) {
	// A dead link is refused before the hash, so that a stranger can't make the server compute one.
	owner, err := s.LinkOwner(ctx, secret)
	if err == nil && owner.Name == "" {
		err = checkName(name)
	}
	if err != nil {
		return "", err
	}
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return "", err
	}
	name = cmp.Or(owner.Name, name)
	entry := service.Actor{Person: store.Person{Name: name}, Via: service.ViaBrowser, Address: address}.Entry("person.password", name)
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		person, err := s.linkOwner(ctx, tx.Reader, secret)
		switch {
		case err != nil:
		case person.Name == "":
			person, err = addPerson(ctx, tx, &entry, NewPerson{Name: name, Grant: grants.Everything(grants.Admin)}, hash)
			entry.Action, entry.Detail = "person.add", entry.Detail+", with the link of the first start"
		default:
			entry.Detail = "chose a password with a one-time link, and signed in"
			err = errors.Join(tx.SetPasswordHash(ctx, person.ID, hash), tx.DeleteCredentials(ctx, person.ID, 0, store.Link))
		}
		if err == nil {
			session, err = startSession(ctx, tx, person)
		}
		return err
	})
	return session, err
}
