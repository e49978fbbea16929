package api

import (
	"cmp"
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// SingleSignOn is the provider, what its groups give, and who waits to be let in.
type SingleSignOn struct {
	Issuer          string       `json:"issuer"`
	ClientID        string       `json:"client_id"`
	RedirectURI     string       `json:"redirect_uri" doc:"What to register at the provider"`
	Scopes          []string     `json:"scopes"`
	NameClaim       string       `json:"name_claim"`
	GroupsClaim     string       `json:"groups_claim"`
	TrustForSeconds int64        `json:"trust_for_seconds" doc:"How long rights last after a sign-in"`
	NewPeople       string       `json:"new_people" enum:"auto,add,wait"`
	LocalLogins     bool         `json:"local_logins"`
	Grants          []GroupGrant `json:"grants"`
	Problems        []string     `json:"problems" doc:"What would keep people out, such as a provider that doesn't answer now"`
	Waiting         []Newcomer   `json:"waiting"`
}

// GroupGrant is what the configuration gives a group's members.
type GroupGrant struct {
	Group    string      `json:"group"`
	Role     grants.Role `json:"role"`
	Cluster  string      `json:"cluster,omitempty" doc:"Missing for all clusters"`
	Prefix   string      `json:"prefix,omitempty" doc:"Missing for all names"`
	Messages bool        `json:"messages,omitempty"`
	Produce  bool        `json:"produce,omitempty"`
}

// Identity is who someone is to the provider, as of their last sign-in.
type Identity struct {
	ID      int64     `json:"id"`
	Issuer  string    `json:"issuer"`
	Subject string    `json:"subject"`
	Name    string    `json:"name" doc:"Only a label: people can often choose it"`
	Email   string    `json:"email,omitempty"`
	Groups  []string  `json:"groups"`
	SeenAt  time.Time `json:"seen_at"`
}

// Newcomer is an identity that waits for an admin.
type Newcomer struct {
	Identity
	Why string `json:"why" doc:"Empty if their next sign-in will add a person"`
}

func identityOf(i store.Identity) Identity {
	return Identity{ID: i.ID, Issuer: i.Issuer, Subject: i.Subject, Name: i.Name, Email: i.Email, Groups: orEmpty(i.Groups), SeenAt: i.SeenAt}
}

func (a *API) registerSSO() {
	route(a, reading("get-sso", "/sso"), a.getSSO)
	route(a, withSecrets(posting("admit-identity", "/identities/{id}/admit")), a.letIn(a.Accounts.Admit))
	route(a, withSecrets(posting("link-identity", "/identities/{id}/link")), a.letIn(a.Accounts.LinkIdentity))
	route(a, deleting("forget-identity", "/identities/{id}"), byID(a.Accounts.ForgetIdentity))
}

func (a *API) getSSO(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[SingleSignOn], error) {
	sso, ssoErr := a.Accounts.SSO(ctx, actor)
	problems, err := a.Accounts.SSOProblems(ctx, actor)
	s := sso.Settings
	if err = cmp.Or(ssoErr, err); err != nil || s.Issuer == "" {
		return nil, cmp.Or(err, accounts.ErrNoSSO)
	}
	return &answer[SingleSignOn]{SingleSignOn{
		Issuer: s.Issuer, ClientID: s.ClientID, RedirectURI: sso.RedirectURI, Scopes: orEmpty(s.Scopes), NameClaim: s.NameClaim, GroupsClaim: s.GroupsClaim,
		TrustForSeconds: int64(s.TrustFor / time.Second), NewPeople: string(s.NewPeople), LocalLogins: !s.NoLocalLogins, Problems: orEmpty(problems),
		Grants: each(s.Grants, func(g config.GroupGrant) GroupGrant {
			return GroupGrant{Group: g.Group, Role: g.Role, Cluster: g.Cluster, Prefix: g.Prefix, Messages: g.Messages, Produce: g.Produce}
		}),
		Waiting: each(sso.Waiting, func(n accounts.Newcomer) Newcomer { return Newcomer{identityOf(n.Identity), n.Why} }),
	}}, nil
}

type letInInput struct {
	ID   int64 `path:"id"`
	Body struct {
		Confirmation
		Person string `json:"person" doc:"The name that they have in the console from now"`
	}
}

func (a *API) letIn(act func(context.Context, service.Actor, int64, string) error) func(context.Context, service.Actor, *letInInput) (*answer[Account], error) {
	return func(ctx context.Context, actor service.Actor, in *letInInput) (*answer[Account], error) {
		actor, err := a.Accounts.Confirm(ctx, actor, in.Body.Password)
		if err == nil {
			err = act(ctx, actor, in.ID, in.Body.Person)
		}
		if err != nil {
			return nil, err
		}
		return a.account(ctx, actor, in.Body.Person)
	}
}
