package accounts

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// NewPerson is someone to add. They start with the grant, unless it has no role, and in the team, if one is named.
type NewPerson struct {
	Name  string
	Grant grants.Grant
	Team  string
}

// Add adds a person who has a password.
func (s *Service) Add(ctx context.Context, actor service.Actor, who NewPerson, password string) (person store.Person, err error) {
	entry := actor.Entry("person.add", who.Name)
	if err := cmp.Or(actor.RequireAdmin(), s.check(who)); err != nil {
		return person, service.RecordRefusal(ctx, s.db, entry, err)
	}
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return person, err
	}
	err = s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		person, err = addPerson(ctx, tx, &entry, who, hash)
		return err
	})
	return person, err
}

// Invite adds a person with no password, and returns the secret of the link with which they choose one.
func (s *Service) Invite(ctx context.Context, actor service.Actor, who NewPerson) (link string, err error) {
	entry := actor.Entry("person.add", who.Name)
	err = s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		if err := cmp.Or(s.mustAllowPasswords(), s.check(who)); err != nil {
			return err
		}
		person, err := addPerson(ctx, tx, &entry, who, "")
		if err == nil {
			link, err = addLink(ctx, tx, actor, person)
		}
		return err
	})
	return link, err
}

func (s *Service) check(who NewPerson) error {
	if err := checkName(who.Name); err != nil || who.Grant == (grants.Grant{}) {
		return err
	}
	return s.checkGrant(who.Grant)
}

func addPerson(ctx context.Context, tx *store.Tx, entry *store.Entry, who NewPerson, hash string) (store.Person, error) {
	if existing, err := tx.Person(ctx, who.Name); !errors.Is(err, store.ErrNotFound) {
		return existing, cmp.Or(err, service.Taken("there is already a person named %s", existing.Name))
	}
	person, err := tx.AddPerson(ctx, who.Name, hash)
	values := service.Values{}
	entry.Detail = "added " + who.Name
	if err == nil && who.Grant.Role != "" {
		values, entry.Detail = grantValues(who.Grant), entry.Detail+" as "+who.Grant.String()
		err = tx.AddGrant(ctx, store.Holder{Person: who.Name}, who.Grant)
	}
	if err == nil && who.Team != "" {
		var team store.Team
		if team, err = findTeam(ctx, tx.Reader, who.Team); err != nil {
			return person, inField("team", err)
		}
		values["team"], entry.Detail = team.Name, entry.Detail+", in team "+team.Name
		_, err = tx.SetMember(ctx, team.ID, person.ID, true)
	}
	entry.After = values.JSON()
	return person, err
}

// inField makes a name that isn't found a mistake in the form, where it would be a missing page.
func inField(field string, err error) error {
	if service.Is(err, service.NotFound) {
		return service.BadField(field, "%v", err)
	}
	return err
}

// SetDisabled disables someone, which ends their sessions, tokens and links for good, or enables them again.
func (s *Service) SetDisabled(ctx context.Context, actor service.Actor, name string, disabled bool) error {
	entry, was, is := actor.Entry("person.enable", name), "disabled", "enabled"
	if disabled {
		entry.Action, was, is = "person.disable", is, was
	}
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		person, err := findPerson(ctx, tx.Reader, name)
		if err != nil {
			return err
		}
		if person.Disabled == disabled {
			return service.Errorf(service.Conflict, "%s is %s already", person.Name, is)
		}
		if person.SameAs != "" && person.SameAs == actor.Name {
			return service.Errorf(service.Forbidden, "%s was your second account, and once it is enabled you could approve what it wrote; another admin must do this", person.Name)
		}
		entry.Object, entry.Detail = person.Name, is+" "+person.Name
		entry.Before, entry.After = service.Values{"account": was}.JSON(), service.Values{"account": is}.JSON()
		if disabled {
			entry.Detail += ", which ended their sessions and tokens"
		}
		if person.SameAs != "" {
			entry.Detail += ", who no longer counts as " + person.SameAs
		}
		return errors.Join(tx.SetDisabled(ctx, person.ID, disabled), tx.SetSameAs(ctx, person.ID, 0),
			tx.DeleteCredentials(ctx, person.ID, 0, store.Session, store.Token, store.Link))
	})
}

// Directory is people, teams and grants.
type Directory struct {
	People      []store.Person
	Teams       []store.Team
	Memberships []store.Membership
	Grants      []store.Grant
	// Waiting counts the identities that wait to be let in.
	Waiting int
}

// Directory lists everyone.
func (s *Service) Directory(ctx context.Context, actor service.Actor) (Directory, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Directory{}, err
	}
	return s.directory(ctx)
}

func (s *Service) directory(ctx context.Context) (Directory, error) {
	var d Directory
	var errs [5]error
	d.People, errs[0] = s.db.People(ctx)
	d.Teams, errs[1] = s.db.Teams(ctx)
	d.Memberships, errs[2] = s.db.Memberships(ctx)
	d.Grants, errs[3] = s.db.Grants(ctx)
	var waiting []store.Identity
	waiting, errs[4] = s.waiting(ctx)
	d.Waiting = len(waiting)
	return d, errors.Join(errs[:]...)
}

// Account is one person, with all that gives them access.
type Account struct {
	store.Person
	Teams []string
	// Grants are their own, their groups' and their teams'.
	Grants []store.Grant
	Tokens []store.Credential
	// Identity is zero for a local person.
	Identity store.Identity
}

// Account describes the actor or, for an admin, anyone.
func (s *Service) Account(ctx context.Context, actor service.Actor, name string) (Account, error) {
	if err := actor.RequireAdmin(); err != nil && name != actor.Name {
		return Account{}, err
	}
	person, err := findPerson(ctx, s.db.Reader, name)
	if err != nil {
		return Account{}, err
	}
	d, err := s.directory(ctx)
	if err != nil {
		return Account{}, err
	}
	account := Account{Person: person}
	for _, m := range d.Memberships {
		if m.Person == person.Name {
			account.Teams = append(account.Teams, m.Team)
		}
	}
	account.Grants = slices.DeleteFunc(d.Grants, func(g store.Grant) bool { return g.Person != person.Name && !slices.Contains(account.Teams, g.Team) })
	account.Tokens, err = s.db.Tokens(ctx, person.ID)
	if err == nil && person.AtProvider() {
		account.Identity, err = s.db.IdentityOf(ctx, person.ID)
	}
	return account, err
}
