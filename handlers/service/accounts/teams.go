package accounts

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

func findTeam(ctx context.Context, r store.Reader, name string) (store.Team, error) {
	team, err := r.Team(ctx, name)
	return team, service.OrNotFound(err, "there is no team named %s", usertext.Quote(name))
}

// AddTeam adds a team with no members and no grants.
func (s *Service) AddTeam(ctx context.Context, actor service.Actor, name string) error {
	entry := actor.Entry("team.add", name)
	entry.Detail = "added team " + name
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		if err := checkName(name); err != nil {
			return err
		}
		if existing, err := tx.Team(ctx, name); !errors.Is(err, store.ErrNotFound) {
			return cmp.Or(err, service.Taken("there is already a team named %s", existing.Name))
		}
		return tx.AddTeam(ctx, name)
	})
}

// DeleteTeam deletes a team and its grants. Its members stay.
func (s *Service) DeleteTeam(ctx context.Context, actor service.Actor, name string) error {
	entry := actor.Entry("team.delete", name)
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		team, err := findTeam(ctx, tx.Reader, name)
		if err != nil {
			return err
		}
		memberships, membersErr := tx.Memberships(ctx)
		all, grantsErr := tx.Grants(ctx)
		var members, held []string
		for _, m := range memberships {
			if m.Team == team.Name {
				members = append(members, m.Person)
			}
		}
		for _, grant := range all {
			if grant.Team == team.Name {
				held = append(held, grant.Grant.String())
			}
		}
		entry.Object, entry.Detail = team.Name, "deleted team "+team.Name
		entry.Before = service.Values{"members": usertext.Join(members), "grants": strings.Join(held, "; ")}.JSON()
		return errors.Join(membersErr, grantsErr, tx.DeleteTeam(ctx, team.ID))
	})
}

// SetMember puts a person in a team, or takes them out.
func (s *Service) SetMember(ctx context.Context, actor service.Actor, teamName, personName string, member bool) error {
	entry := actor.Entry("team.leave", teamName)
	if member {
		entry.Action = "team.join"
	}
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		team, teamErr := findTeam(ctx, tx.Reader, teamName)
		person, personErr := findPerson(ctx, tx.Reader, personName)
		if err := cmp.Or(teamErr, inField("person", personErr)); err != nil {
			return err
		}
		changed, err := tx.SetMember(ctx, team.ID, person.ID, member)
		values := service.Values{"member": person.Name}.JSON()
		switch entry.Object = team.Name; {
		case err != nil:
			return err
		case !changed && member:
			return service.Errorf(service.Conflict, "%s is in team %s already", person.Name, team.Name)
		case !changed:
			return service.Errorf(service.Conflict, "%s is not in team %s", person.Name, team.Name)
		case member:
			entry.Detail, entry.After = "put "+person.Name+" in team "+team.Name, values
		default:
			entry.Detail, entry.Before = "took "+person.Name+" out of team "+team.Name, values
		}
		return nil
	})
}
