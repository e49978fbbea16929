package accounts

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/openid"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
)

// The paths of a sign-in at the provider, below the console's public address.
const (
	SSOPath      = "/login/sso"
	CallbackPath = SSOPath + "/callback"
)

// ErrNoSSO is for what takes a provider, on a console that has none.
var ErrNoSSO = service.Errorf(service.NotFound, "this console has no single sign-on")

var errNoLocalLogins = service.Errorf(service.Forbidden, "local logins are turned off; people sign in with single sign-on")

// UseSSO takes the configuration's settings, also where they say that it is off, and brings what
// everyone holds in line with them. It is called once, before the first request.
func (s *Service) UseSSO(ctx context.Context, settings config.SSO, publicURL string) error {
	s.sso, s.publicURL = settings, publicURL
	if settings.Issuer != "" {
		s.provider = openid.New(settings, publicURL+CallbackPath, func() time.Time { return s.db.Now() })
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		linked, err := tx.Identities(ctx, true)
		for _, identity := range linked {
			if err == nil {
				_, err = s.follow(ctx, tx, service.Console(), identity)
			}
		}
		if err == nil && settings.NoLocalLogins {
			err = tx.EndLocalLogins(ctx)
		}
		return err
	})
}

// Ways are the ways to sign in.
type Ways struct {
	Password bool
	// Provider names the provider, and Start is the address at which a sign-in there begins. Both are empty without one.
	Provider, Start string
}

// Ways tells anyone how to sign in.
func (s *Service) Ways() Ways {
	if s.provider == nil {
		return Ways{Password: true}
	}
	return Ways{Password: !s.sso.NoLocalLogins, Provider: s.sso.Label, Start: s.publicURL + SSOPath}
}

func (s *Service) mustAllowPasswords() error {
	if s.sso.NoLocalLogins {
		return errNoLocalLogins
	}
	return nil
}

// BeginSSO starts a sign-in at the provider. See [openid.Provider.Begin].
func (s *Service) BeginSSO(ctx context.Context, next string, afresh bool) (openid.Departure, error) {
	if s.provider == nil {
		return openid.Departure{}, ErrNoSSO
	}
	return s.provider.Begin(ctx, next, afresh)
}

// Arrival is how a sign-in at the provider has ended.
type Arrival struct {
	// Session is the secret of the new session.
	Session string
	// Next is the page that BeginSSO was told. It comes with a refusal too, where it is known.
	Next string
}

// FinishSSO takes the provider's answer, with what the browser kept since BeginSSO.
func (s *Service) FinishSSO(ctx context.Context, answer url.Values, sealed, address string) (Arrival, error) {
	if s.provider == nil {
		return Arrival{}, ErrNoSSO
	}
	// As with passwords, an attempt that this refuses isn't audited, or anyone could fill the disk.
	limit := s.returns.stray
	if s.provider.Awaits(answer, sealed) {
		limit = s.returns.begun
	}
	refund, wait := limit.Charge(networkOf(address), s.db.Now())
	if wait > 0 {
		return Arrival{}, tooManyAttempts(wait)
	}
	who, next, err := s.provider.Finish(ctx, answer, sealed)
	arrival := Arrival{Next: next}
	actor := service.Actor{Person: store.Person{Name: "(unknown)"}, Via: service.ViaBrowser, Address: address}
	if err != nil {
		return arrival, s.recordFailure(ctx, actor, who, err)
	}
	refund()
	if refund, wait = s.returns.turnedAway.Charge(who.Subject, s.db.Now()); wait > 0 {
		return arrival, tooManyAttempts(wait)
	}
	var refusal error
	// A refusal is committed too: what the provider has withdrawn must not be rolled back.
	err = s.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) (err error) {
		arrival.Session, refusal, err = s.arrive(context.WithoutCancel(ctx), tx, actor, who)
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return Arrival{Next: next}, err
	}
	refund()
	return arrival, nil
}

// recordFailure audits an answer that can't be used, and returns its cause.
func (s *Service) recordFailure(ctx context.Context, actor service.Actor, who openid.Person, cause error) error {
	if service.Is(cause, service.Internal) {
		return cause
	}
	ctx = context.WithoutCancel(ctx)
	return cmp.Or(s.db.Write(ctx, func(tx *store.Tx) error {
		known, err := tx.IdentityAt(ctx, who.Issuer, who.Subject)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		actor.Name = cmp.Or(known.Person, actor.Name)
		return tx.Audit(ctx, signInEntry(actor, store.Identity{Issuer: who.Issuer, Subject: who.Subject, Name: who.Name}, cause))
	}), cause)
}

// signInEntry is never in the name that the provider sent, which could be someone else's here.
func signInEntry(actor service.Actor, identity store.Identity, refusal error) store.Entry {
	entry := actor.Entry("session.login", actor.Name)
	entry.Detail = "signed in with single sign-on"
	if identity.Subject != "" {
		entry.After = identityValues(identity).JSON()
	}
	if refusal != nil {
		entry.Outcome, entry.Detail = store.OutcomeRefused, "single sign-on: "+refusal.Error()
	}
	if service.Is(refusal, service.Unavailable) {
		entry.Outcome = store.OutcomeFailed
	}
	return entry
}

// arrive records what the provider says of someone, and starts their session unless it refuses them.
func (s *Service) arrive(ctx context.Context, tx *store.Tx, actor service.Actor, who openid.Person) (session string, refusal, err error) {
	identity, err := tx.SeeIdentity(ctx, store.Identity{Issuer: who.Issuer, Subject: who.Subject, Name: who.Name, Email: who.Email, Groups: who.Groups})
	if err != nil {
		return "", nil, err
	}
	if len(s.grantsOf(identity)) == 0 {
		refusal = s.noMappedGroup(identity)
	}
	switch {
	case identity.Person != "":
	case refusal != nil:
		err = tx.DeleteIdentity(ctx, identity.ID)
	default:
		identity.Person, refusal, err = s.receive(ctx, tx, actor, identity)
	}
	if err == nil && identity.Person != "" {
		actor.Name = identity.Person
		actor.Person, err = s.follow(ctx, tx, actor, identity)
	}
	if actor.Disabled {
		refusal = service.Errorf(service.Forbidden, "this account is disabled; an admin can enable it")
	}
	if err == nil && refusal == nil {
		session, err = startSession(ctx, tx, actor.Person)
	}
	if err != nil {
		return "", nil, err
	}
	return session, refusal, tx.Audit(ctx, signInEntry(actor, identity, refusal))
}

func (s *Service) noMappedGroup(identity store.Identity) error {
	you := "you"
	if identity.Name != "" {
		you += ", " + usertext.Quote(identity.Name) + ","
	}
	if len(identity.Groups) == 0 {
		return service.Errorf(service.Forbidden, "the provider names no groups for %s in its claim %s, and only groups give access here; ask an admin which one to join",
			you, usertext.Quote(s.sso.GroupsClaim))
	}
	return service.Errorf(service.Forbidden, "the provider puts %s in %s, and no such group gives access here; ask an admin which one to join", you, someGroups(identity.Groups))
}

// receive adds a person for a new identity and returns their name, or else leaves it waiting for an admin.
func (s *Service) receive(ctx context.Context, tx *store.Tx, actor service.Actor, identity store.Identity) (name string, refusal, err error) {
	why, err := s.whyWait(ctx, tx.Reader, identity)
	if err != nil || why != "" {
		return "", service.Errorf(service.Forbidden, "an admin has to let you in once, since %s; ask one to look under Admin, Single sign-on, and then sign in again", why), err
	}
	actor.Name = identity.Name
	entry := actor.Entry("person.add", identity.Name)
	if err := addFor(ctx, tx, &entry, identity, identity.Name); err != nil {
		return "", nil, err
	}
	entry.Detail += " at their first single sign-on"
	return identity.Name, nil, tx.Audit(ctx, entry)
}

// whyWait is empty if a new identity can become a new person with no admin's help.
func (s *Service) whyWait(ctx context.Context, r store.Reader, identity store.Identity) (string, error) {
	if former, err := r.FormerPerson(ctx, identity); !errors.Is(err, store.ErrNotFound) {
		return "this identity was unlinked from " + former + ", and nobody may have two accounts", err
	}
	if identity.Name == "" {
		return "the provider's claim " + usertext.Quote(s.sso.NameClaim) + " has no name that it vouches for", nil
	}
	if !legalName.MatchString(identity.Name) {
		return usertext.Quote(identity.Name) + " can't be a name here", nil
	}
	if namesake, err := r.Person(ctx, identity.Name); !errors.Is(err, store.ErrNotFound) {
		return "the name " + namesake.Name + " is taken here", err
	}
	if s.sso.NewPeople == config.WaitForAdmin {
		return "new people are not added unasked", nil
	}
	if s.sso.NewPeople == config.AddAtOnce || s.sso.NoLocalLogins {
		return "", nil
	}
	if some, err := r.HasLocalPeople(ctx); err != nil || !some {
		return "", err
	}
	return "some people here sign in with a password, and nobody may have two accounts", nil
}
