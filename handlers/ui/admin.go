package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) directoryPage(page func(views.Frame, views.Directory) templ.Component) handler {
	return func(ctx context.Context, r request) error {
		directory, err := u.Accounts.Directory(ctx, r.actor)
		if err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return page(f, views.Directory(directory)) })
	}
}

func (u *UI) people() place { return place{"/admin/people", u.directoryPage(views.PeoplePage)} }
func (u *UI) teams() place  { return place{"/admin/teams", u.directoryPage(views.TeamsPage)} }
func (u *UI) grants() place { return place{"/admin/grants", u.directoryPage(views.GrantsPage)} }

func (u *UI) tokens() place {
	return place{"/admin/tokens", func(ctx context.Context, r request) error {
		tokens, err := u.Accounts.AllTokens(ctx, r.actor)
		if err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.TokensPage(f, tokens) })
	}}
}

func (u *UI) person(name string) place {
	return place{views.PersonURL(name), func(ctx context.Context, r request) error {
		if err := r.actor.RequireAdmin(); err != nil {
			return err
		}
		account, err := u.Accounts.Account(ctx, r.actor, name)
		if err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.PersonPage(f, views.Account(account)) })
	}}
}

func (u *UI) team(name string) place {
	return place{views.TeamURL(name), func(ctx context.Context, r request) error {
		directory, err := u.Accounts.Directory(ctx, r.actor)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(directory.Teams, func(team store.Team) bool { return strings.EqualFold(team.Name, name) })
		if i < 0 {
			return service.Errorf(service.NotFound, "there is no team named %s", usertext.Quote(name))
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component {
			return views.TeamPage(f, views.Directory(directory), directory.Teams[i].Name)
		})
	}}
}

// origin is the page that a form says it is on, for the forms that several pages have.
func (u *UI) origin(r request, usual place) place {
	from := r.FormValue("from")
	if name, found := strings.CutPrefix(from, views.PersonURL("")); found {
		return u.person(name)
	}
	if name, found := strings.CutPrefix(from, views.TeamURL("")); found {
		return u.team(name)
	}
	if tokens := u.tokens(); from == tokens.path {
		return tokens
	}
	return usual
}

func grantForm(r request) grants.Grant {
	return grants.Grant{
		Role: grants.Role(r.FormValue("role")), Cluster: r.FormValue("cluster"), Prefix: r.text("prefix"),
		Messages: r.FormValue("messages") != "", Produce: r.FormValue("produce") != "",
	}
}

func (u *UI) invite(ctx context.Context, r request) error {
	name := r.text("name")
	link, err := u.Accounts.Invite(ctx, r.actor, accounts.NewPerson{Name: name, Team: r.FormValue("team")})
	if err != nil {
		return u.refused(ctx, r, err, u.people())
	}
	return u.revealed(ctx, r, u.person(name), linkFor(r, name, link))
}

func (u *UI) resetPassword(ctx context.Context, r request) error {
	name := r.Param("name")
	link, err := u.Accounts.ResetPassword(ctx, r.actor, name)
	if err != nil {
		return u.refused(ctx, r, err, u.person(name))
	}
	return u.revealed(ctx, r, u.person(name), linkFor(r, name, link))
}

func (u *UI) setDisabled(disabled bool) handler {
	return func(ctx context.Context, r request) error {
		page := u.person(r.Param("name"))
		return u.submitted(ctx, r, u.Accounts.SetDisabled(ctx, r.actor, r.Param("name"), disabled), page, page.path)
	}
}

func (u *UI) addTeam(ctx context.Context, r request) error {
	return u.submitted(ctx, r, u.Accounts.AddTeam(ctx, r.actor, r.text("name")), u.teams(), views.TeamURL(r.text("name")))
}

func (u *UI) deleteTeam(ctx context.Context, r request) error {
	return u.submitted(ctx, r, u.Accounts.DeleteTeam(ctx, r.actor, r.Param("name")), u.team(r.Param("name")), views.Done(u.teams().path, views.TeamDeleted))
}

func (u *UI) setMember(member bool) handler {
	return func(ctx context.Context, r request) error {
		page := u.team(r.Param("name"))
		return u.submitted(ctx, r, u.Accounts.SetMember(ctx, r.actor, r.Param("name"), r.text("person"), member), page, page.path)
	}
}

func (u *UI) addGrant(ctx context.Context, r request) error {
	holder := store.Holder{Person: r.FormValue("holder")}
	if team, found := strings.CutPrefix(holder.Person, views.TeamHolder); found {
		holder = store.Holder{Team: team}
	}
	page := u.origin(r, u.grants())
	return u.submitted(ctx, r, u.Accounts.AddGrant(ctx, r.actor, holder, grantForm(r)), page, views.Done(page.path, views.GrantAdded))
}

func (u *UI) withdrawGrant(ctx context.Context, r request) error {
	page := u.origin(r, u.grants())
	id, err := r.id("grant")
	if err == nil {
		err = u.Accounts.WithdrawGrant(ctx, r.actor, id)
	}
	return u.submitted(ctx, r, err, page, views.Done(page.path, views.GrantWithdrawn))
}
