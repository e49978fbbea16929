// Package accounts keeps people, and tells who a password, session or token belongs to.
package accounts

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"golang.org/x/sync/semaphore"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db *store.Store
	// hashing bounds the memory that password hashes take at once.
	hashing              *semaphore.Weighted
	byAccount, byAddress *throttle
}

// New makes the service.
func New(db *store.Store) *Service {
	return &Service{
		db:        db,
		hashing:   semaphore.NewWeighted(2),
		byAccount: newThrottle(accountFailures, accountPause),
		byAddress: newThrottle(addressFailures, addressPause),
	}
}

// ASCII only, so that no name can pass for another in a review.
var personName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}$`)

// Add adds a person with a role on all clusters.
func (s *Service) Add(ctx context.Context, actor service.Actor, name string, role store.Role, password string) (store.Person, error) {
	entry := actor.Entry("person.add", name)
	if err := actor.Require(store.Admin); err != nil {
		return store.Person{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	if !personName.MatchString(name) {
		return store.Person{}, service.Errorf(service.Invalid,
			"%s can't be a name: use up to 100 ASCII letters, digits and . _ @ + -, starting with a letter or digit", usertext.Quote(name))
	}
	if !slices.Contains(store.Roles(), role) {
		return store.Person{}, service.Errorf(service.Invalid, "%s is not a role; the roles are %s", usertext.Quote(string(role)), usertext.Join(store.Roles()))
	}
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return store.Person{}, err
	}
	var person store.Person
	entry.Detail, entry.After = "added "+name+" as "+string(role), service.Values{"role": string(role)}.JSON()
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		existing, err := tx.Person(ctx, name)
		if err == nil {
			return service.Errorf(service.Conflict, "there is already a person named %s", existing.Name)
		}
		if errors.Is(err, store.ErrNotFound) {
			person, err = tx.AddPerson(ctx, name, role, hash)
		}
		return err
	})
	return person, err
}

// Any reports whether anyone can sign in.
func (s *Service) Any(ctx context.Context) (bool, error) {
	people, err := s.db.People(ctx)
	return len(people) > 0, err
}
