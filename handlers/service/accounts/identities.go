package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

func identityValues(identity store.Identity) service.Values {
	return service.Values{"issuer": identity.Issuer, "subject": identity.Subject, "name at the provider": identity.Name}
}

func findIdentity(ctx context.Context, r store.Reader, id int64) (store.Identity, error) {
	identity, err := r.Identity(ctx, id)
	return identity, service.OrNotFound(err, "there is no identity %d; another admin may have dealt with it", id)
}

// findCurrentIdentity refuses one that could never sign in, since linking it would only take someone's password away.
func (s *Service) findCurrentIdentity(ctx context.Context, r store.Reader, id int64) (store.Identity, error) {
	identity, err := findIdentity(ctx, r, id)
	if err == nil && identity.Issuer != s.sso.Issuer {
		err = service.Errorf(service.Conflict, "this identity is from %s, which is no longer the console's provider", identity.Issuer)
	}
	return identity, err
}

func addFor(ctx context.Context, tx *store.Tx, entry *store.Entry, identity store.Identity, name string) error {
	person, err := addPerson(ctx, tx, entry, NewPerson{Name: name}, "")
	if err != nil {
		return err
	}
	entry.After = identityValues(identity).JSON()
	return tx.LinkIdentity(ctx, identity.ID, person.ID)
}

// Admit makes a new person of an identity that waits.
func (s *Service) Admit(ctx context.Context, actor service.Actor, id int64, name string) error {
	entry := actor.Entry("person.add", name)
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		identity, err := s.findCurrentIdentity(ctx, tx.Reader, id)
		if err := cmp.Or(mayMint(actor), err, checkName(name)); err != nil {
			return err
		}
		if identity.Person != "" {
			return service.Errorf(service.Conflict, "this identity signs in as %s already", identity.Person)
		}
		if err := addFor(ctx, tx, &entry, identity, name); err != nil {
			return err
		}
		identity.Person, entry.Detail = name, entry.Detail+", who signs in with single sign-on"
		_, err = s.follow(ctx, tx, actor, identity)
		return err
	})
}

// LinkIdentity has an identity sign in as a local person, whose password ends. If it had a person
// of its own, that account is disabled, and what it did counts as the local person's in reviews.
func (s *Service) LinkIdentity(ctx context.Context, actor service.Actor, id int64, name string) error {
	entry := actor.Entry("person.link", name)
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		identity, identityErr := s.findCurrentIdentity(ctx, tx.Reader, id)
		person, personErr := findPerson(ctx, tx.Reader, name)
		switch err := cmp.Or(mayMint(actor), identityErr, inField("person", personErr)); {
		case err != nil:
			return err
		case person.AtProvider():
			return service.Errorf(service.Conflict, "%s has an identity already; unlink that one first", person.Name)
		case person.Disabled:
			return service.Errorf(service.Conflict, "%s is disabled; enable them first", person.Name)
		}
		entry.Object, entry.After = person.Name, identityValues(identity).JSON()
		entry.Detail = "linked " + person.Name + " to an identity at the provider, which ended their password"
		if identity.Person != "" {
			entry.Detail += ", and disabled their second account, " + identity.Person
			if err := merge(ctx, tx, actor, identity.Person, person); err != nil {
				return err
			}
		}
		identity.Person = person.Name
		err := errors.Join(tx.LinkIdentity(ctx, id, person.ID), tx.SetPasswordHash(ctx, person.ID, ""),
			tx.DeleteCredentials(ctx, person.ID, actor.Credential, store.Session, store.Link))
		if err == nil {
			_, err = s.follow(ctx, tx, actor, identity)
		}
		return err
	})
}

func merge(ctx context.Context, tx *store.Tx, actor service.Actor, name string, into store.Person) error {
	second, err := detach(ctx, tx, actor, name)
	if err != nil {
		return err
	}
	return errors.Join(tx.SetDisabled(ctx, second.ID, true), tx.SetSameAs(ctx, second.ID, into.ID))
}

// detach takes from a person all that came with their identity. Their tokens go too, since nothing would bound those any more.
func detach(ctx context.Context, tx *store.Tx, actor service.Actor, name string) (store.Person, error) {
	person, err := tx.Person(ctx, name)
	if err != nil {
		return person, err
	}
	return person, errors.Join(setGroupGrants(ctx, tx, actor, person, nil), tx.SetTrustedUntil(ctx, person.ID, time.Time{}),
		tx.DeleteCredentials(ctx, person.ID, 0, store.Session, store.Token))
}

// ForgetIdentity dismisses an identity that waits, or unlinks one from its person, who is then a local one with no password.
func (s *Service) ForgetIdentity(ctx context.Context, actor service.Actor, id int64) error {
	entry := actor.Entry("person.unlink", "")
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		identity, err := findIdentity(ctx, tx.Reader, id)
		if err != nil {
			return err
		}
		entry.Object, entry.Before, entry.Detail = identity.Person, identityValues(identity).JSON(), "dismissed an identity that waited to be let in"
		if identity.Person != "" {
			entry.Detail = "unlinked " + identity.Person + " from the provider, which ended their sessions and tokens"
			_, err = detach(ctx, tx, actor, identity.Person)
		}
		return errors.Join(err, tx.DeleteIdentity(ctx, id))
	})
}

// waiting leaves out those of an earlier provider.
func (s *Service) waiting(ctx context.Context) ([]store.Identity, error) {
	waiting, err := s.db.Identities(ctx, false)
	return slices.DeleteFunc(waiting, func(i store.Identity) bool { return i.Issuer != s.sso.Issuer }), err
}

// Newcomer is an identity that waits for an admin.
type Newcomer struct {
	store.Identity
	// Why it waits. It is empty if the next sign-in will add a person.
	Why string
	// Grants are those that its groups would give.
	Grants []store.GroupGrant
}

// SSO is single sign-on as an admin sees it. Settings have no Issuer if it is off.
type SSO struct {
	Settings    config.SSO
	RedirectURI string
	Waiting     []Newcomer
}

// SSO describes single sign-on. It doesn't call the provider.
func (s *Service) SSO(ctx context.Context, actor service.Actor) (SSO, error) {
	if err := actor.RequireAdmin(); err != nil {
		return SSO{}, err
	}
	sso := SSO{Settings: s.sso, RedirectURI: s.publicURL + CallbackPath}
	waiting, err := s.waiting(ctx)
	for _, identity := range waiting {
		if err == nil {
			newcomer := Newcomer{Identity: identity, Grants: s.grantsOf(identity)}
			newcomer.Why, err = s.whyWait(ctx, s.db.Reader, identity)
			sso.Waiting = append(sso.Waiting, newcomer)
		}
	}
	return sso, err
}

// SSOProblems asks the provider whether it answers, and lists that and whatever else would keep people out.
func (s *Service) SSOProblems(ctx context.Context, actor service.Actor) (problems []string, err error) {
	if err := actor.RequireAdmin(); err != nil || s.provider == nil {
		return nil, err
	}
	if err := s.provider.Check(ctx); service.Is(err, service.Internal) {
		return nil, err
	} else if err != nil {
		problems = append(problems, err.Error())
	}
	known, mapsAdmin := s.clusters(), false
	for _, grant := range s.sso.Grants {
		mapsAdmin = mapsAdmin || grants.Of(grant.Grant).Everywhere(grants.Admin)
		if grant.Cluster != grants.All && !slices.Contains(known, grant.Cluster) {
			problems = append(problems, fmt.Sprintf("a grant of the group %s gives nothing: %s", grant.Group, service.NoSuchCluster(grant.Cluster, known)))
		}
	}
	hasAdmin, err := s.hasAdmin(ctx, s.db.Reader)
	if s.sso.NoLocalLogins && !mapsAdmin && !hasAdmin {
		problems = append(problems, "local logins are off, and no group is mapped to admin on all clusters and names, so nobody can manage people")
	}
	return slices.Compact(problems), err
}
