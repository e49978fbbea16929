// Package accounts keeps people, teams and their grants, and tells who a password, session, token or identity belongs to.
package accounts

import (
	"context"
	"errors"
	"regexp"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"kastellan/handlers/service"
	"kastellan/handlers/service/openid"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
)

// Service is safe for concurrent use.
type Service struct {
	db *store.Store
	// hashing bounds the memory that password hashes take at once.
	hashing              *semaphore.Weighted
	byAccount, byAddress *service.Throttle
	// clusters lists the names that a grant can have.
	clusters func() []string
	// firstLink is the hash of the link that makes the first admin. It ends with the process.
	firstLink atomic.Pointer[[]byte]

	sso       config.SSO
	publicURL string
	// provider is nil without single sign-on.
	provider *openid.Provider
	returns  returnLimits
}

// New makes the service.
func New(db *store.Store, clusters func() []string) *Service {
	return &Service{
		clusters:  clusters,
		db:        db,
		hashing:   semaphore.NewWeighted(2),
		byAccount: service.NewThrottle(accountFailures, accountPause),
		byAddress: service.NewThrottle(addressFailures, addressPause),
		returns:   newReturnLimits(),
	}
}

// ASCII only, so that no name can pass for another in a review.
var legalName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}$`)

func checkName(name string) error {
	if !legalName.MatchString(name) {
		return service.BadField("name",
			"%s can't be a name: use up to 100 ASCII letters, digits and . _ @ + -, starting with a letter or digit", usertext.Quote(name))
	}
	return nil
}

func findPerson(ctx context.Context, r store.Reader, name string) (store.Person, error) {
	person, err := r.Person(ctx, name)
	return person, service.OrNotFound(err, "there is no person named %s", usertext.Quote(name))
}

// hasAdmin reports whether anyone who can sign in is an admin of everything.
func (s *Service) hasAdmin(ctx context.Context, r store.Reader) (bool, error) {
	if has, err := r.HasProviderAdmin(ctx); err != nil || has || s.sso.NoLocalLogins {
		return has, err
	}
	return r.HasAdmin(ctx)
}

// administer runs an admin's action, and undoes it if it leaves the console with no admin.
// Checking the result covers every way there: a grant, a team, a membership, a password.
func (s *Service) administer(ctx context.Context, actor service.Actor, entry *store.Entry, action func(*store.Tx) error) error {
	return service.AsAdmin(ctx, s.db, actor, entry, func(tx *store.Tx) error {
		had, err := s.hasAdmin(ctx, tx.Reader)
		if err == nil {
			err = action(tx)
		}
		if err != nil {
			return err
		}
		has, err := s.hasAdmin(ctx, tx.Reader)
		if had && !has {
			err = errors.Join(err, service.Errorf(service.Conflict, "this would remove the last admin; first make someone else an admin on all clusters, with no prefix"))
		}
		return err
	})
}
