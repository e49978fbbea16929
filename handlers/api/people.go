package api

import (
	"context"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/store"
)

// Person is someone who has an account.
type Person struct {
	Name         string     `json:"name"`
	Disabled     bool       `json:"disabled"`
	HasPassword  bool       `json:"has_password" doc:"False until an invitation or a reset has been taken up, and with single sign-on"`
	SignedInAt   *time.Time `json:"signed_in_at" doc:"The last time, or null"`
	Teams        []string   `json:"teams"`
	TrustedUntil *time.Time `json:"trusted_until,omitempty" doc:"With single sign-on, when their rights lapse unless they sign in again"`
	SameAs       string     `json:"same_as,omitempty" doc:"The person whose second account this was"`
}

// PasswordLink lets a person choose a password.
type PasswordLink struct {
	Name string `json:"name"`
	Link string `json:"link" doc:"Send it to them alone. It works once, within three days, and is shown only here"`
}

func personOf(p store.Person, teams []string) Person {
	return Person{
		Name: p.Name, Disabled: p.Disabled, HasPassword: p.HasPassword, SignedInAt: timeOrNull(p.SignedInAt), Teams: orEmpty(teams),
		TrustedUntil: timeOrNull(p.TrustedUntil), SameAs: p.SameAs,
	}
}

func (a *API) registerPeople() {
	route(a, reading("list-people", "/people"), a.listPeople)
	route(a, withSecrets(creating("invite-person", "/people")), a.invite)
	route(a, reading("get-person", "/people/{name}"), a.getPerson)
	route(a, withSecrets(posting("reset-password", "/people/{name}/reset")), a.resetPassword)
	route(a, posting("disable-person", "/people/{name}/disable"), a.setDisabled(true))
	route(a, posting("enable-person", "/people/{name}/enable"), a.setDisabled(false))
}

func (a *API) listPeople(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Person]], error) {
	directory, err := a.Accounts.Directory(ctx, actor)
	teams := map[string][]string{}
	for _, m := range directory.Memberships {
		teams[m.Person] = append(teams[m.Person], m.Team)
	}
	return listOf(directory.People, "", func(p store.Person) Person { return personOf(p, teams[p.Name]) }), err
}

func (a *API) getPerson(ctx context.Context, actor service.Actor, in *NamePath) (*answer[Account], error) {
	return a.account(ctx, actor, in.Name)
}

func passwordLink(ctx context.Context, name, secret string) *answer[PasswordLink] {
	return &answer[PasswordLink]{PasswordLink{Name: name, Link: consoleURL(ctx) + handlers.WelcomePath(secret)}}
}

type inviteInput struct {
	Body struct {
		Confirmation
		Name string `json:"name" doc:"Up to 100 ASCII letters, digits and . _ @ + -"`
		Team string `json:"team,omitempty" doc:"A team to start in"`
	}
}

func (a *API) invite(ctx context.Context, actor service.Actor, in *inviteInput) (*answer[PasswordLink], error) {
	actor, err := a.Accounts.Confirm(ctx, actor, in.Body.Password)
	if err != nil {
		return nil, err
	}
	secret, err := a.Accounts.Invite(ctx, actor, accounts.NewPerson{Name: in.Body.Name, Team: in.Body.Team})
	return passwordLink(ctx, in.Body.Name, secret), err
}

type resetPasswordInput struct {
	NamePath
	Body Confirmation
}

func (a *API) resetPassword(ctx context.Context, actor service.Actor, in *resetPasswordInput) (*answer[PasswordLink], error) {
	actor, err := a.Accounts.Confirm(ctx, actor, in.Body.Password)
	if err != nil {
		return nil, err
	}
	secret, err := a.Accounts.ResetPassword(ctx, actor, in.Name)
	return passwordLink(ctx, in.Name, secret), err
}

func (a *API) setDisabled(disabled bool) func(context.Context, service.Actor, *NamePath) (*noContent, error) {
	return byName(func(ctx context.Context, actor service.Actor, name string) error {
		return a.Accounts.SetDisabled(ctx, actor, name, disabled)
	})
}
