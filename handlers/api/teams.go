package api

import (
	"context"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Team is people who share grants.
type Team struct {
	Name    string   `json:"name"`
	Members []string `json:"members"`
	Grants  []Grant  `json:"grants"`
}

// Grant is a role on a cluster or all, and on a prefix or all names.
type Grant struct {
	ID int64 `json:"id"`
	GrantTerms
	Group string `json:"group,omitempty" doc:"The provider's group that gives it. Such a grant can't be withdrawn here"`
}

// GrantTerms say who is given what.
type GrantTerms struct {
	Person   string      `json:"person,omitempty" doc:"Who has it. Exactly one of person and team is set"`
	Team     string      `json:"team,omitempty"`
	Role     grants.Role `json:"role"`
	Cluster  string      `json:"cluster,omitempty" minLength:"1" doc:"Missing for all clusters. An empty one is refused, or an unset variable in a script would widen the grant"`
	Prefix   string      `json:"prefix,omitempty" minLength:"1" doc:"What the names that it covers start with. Missing for all names, and never empty"`
	Messages bool        `json:"messages,omitempty" doc:"The right to read records, which an admin has without it"`
	Produce  bool        `json:"produce,omitempty" doc:"The right to write test records, which an admin has without it"`
}

func grantOf(g store.Grant) Grant {
	return Grant{ID: g.ID, Group: g.Group, GrantTerms: GrantTerms{Person: g.Person, Team: g.Team, Role: g.Role, Cluster: g.Cluster, Prefix: g.Prefix, Messages: g.Messages, Produce: g.Produce}}
}

func teamOf(directory accounts.Directory, name string) Team {
	team := Team{Name: name, Members: []string{}, Grants: []Grant{}}
	for _, m := range directory.Memberships {
		if m.Team == name {
			team.Members = append(team.Members, m.Person)
		}
	}
	for _, grant := range directory.Grants {
		if grant.Team == name {
			team.Grants = append(team.Grants, grantOf(grant))
		}
	}
	return team
}

func (a *API) registerTeams() {
	route(a, reading("list-teams", "/teams"), a.listTeams)
	route(a, creating("add-team", "/teams"), a.addTeam)
	route(a, reading("get-team", "/teams/{name}"), a.getTeam)
	route(a, deleting("delete-team", "/teams/{name}"), byName(a.Accounts.DeleteTeam))
	route(a, putting("add-member", "/teams/{name}/members/{person}"), a.setMember(true))
	route(a, deleting("remove-member", "/teams/{name}/members/{person}"), a.setMember(false))
	route(a, reading("list-grants", "/grants"), a.listGrants)
	route(a, creating("add-grant", "/grants"), a.addGrant)
	route(a, deleting("withdraw-grant", "/grants/{id}"), byID(a.Accounts.WithdrawGrant))
}

func (a *API) listTeams(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Team]], error) {
	directory, err := a.Accounts.Directory(ctx, actor)
	return listOf(directory.Teams, "", func(t store.Team) Team { return teamOf(directory, t.Name) }), err
}

func (a *API) getTeam(ctx context.Context, actor service.Actor, in *NamePath) (*answer[Team], error) {
	directory, err := a.Accounts.Directory(ctx, actor)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(directory.Teams, func(team store.Team) bool { return strings.EqualFold(team.Name, in.Name) })
	if i < 0 {
		return nil, service.Errorf(service.NotFound, "there is no team named %s", usertext.Quote(in.Name))
	}
	return &answer[Team]{teamOf(directory, directory.Teams[i].Name)}, nil
}

type addTeamInput struct {
	Body struct {
		Name string `json:"name"`
	}
}

func (a *API) addTeam(ctx context.Context, actor service.Actor, in *addTeamInput) (*answer[Team], error) {
	return &answer[Team]{teamOf(accounts.Directory{}, in.Body.Name)}, a.Accounts.AddTeam(ctx, actor, in.Body.Name)
}

type memberPath struct {
	Team   string `path:"name"`
	Person string `path:"person" doc:"The person's name"`
}

// Resolve is for huma.
func (p *memberPath) Resolve(ctx huma.Context) []error {
	p.Team, p.Person = pathParam(ctx, "name"), pathParam(ctx, "person")
	return nil
}

func (a *API) setMember(member bool) func(context.Context, service.Actor, *memberPath) (*noContent, error) {
	return func(ctx context.Context, actor service.Actor, in *memberPath) (*noContent, error) {
		return &noContent{}, a.Accounts.SetMember(ctx, actor, in.Team, in.Person, member)
	}
}

func (a *API) listGrants(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Grant]], error) {
	directory, err := a.Accounts.Directory(ctx, actor)
	return listOf(directory.Grants, "", grantOf), err
}

func (a *API) addGrant(ctx context.Context, actor service.Actor, in *struct{ Body GrantTerms }) (*answer[Grant], error) {
	terms := in.Body
	if (terms.Person == "") == (terms.Team == "") {
		return nil, service.BadField("person", "give either a person or a team")
	}
	holder := store.Holder{Person: terms.Person, Team: terms.Team}
	grant := grants.Grant{Role: terms.Role, Cluster: terms.Cluster, Prefix: terms.Prefix, Messages: terms.Messages, Produce: terms.Produce}
	if err := a.Accounts.AddGrant(ctx, actor, holder, grant); err != nil {
		return nil, err
	}
	added, err := a.Accounts.FindGrant(ctx, actor, holder, grant)
	return &answer[Grant]{grantOf(added)}, err
}
