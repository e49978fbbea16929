package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/store"
)

// Account is one person, with all that gives them access.
type Account struct {
	Person
	Grants   []Grant   `json:"grants" doc:"Their own, their groups' and their teams'"`
	Tokens   []Token   `json:"tokens"`
	Identity *Identity `json:"identity,omitempty" doc:"Missing for a local person"`
}

// Token is an API token without its secret.
type Token struct {
	ID        int64      `json:"id"`
	Person    string     `json:"person" doc:"Whom it acts as"`
	Label     string     `json:"label"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at" doc:"Null for never"`
	UsedAt    *time.Time `json:"used_at" doc:"To the minute, or null for never"`
}

// NewToken is a token that has just been made.
type NewToken struct {
	Token
	Secret string `json:"secret" doc:"What scripts send as the bearer token. It is shown only here"`
}

// WorkerToken is a token for workers without its secret.
type WorkerToken struct {
	ID        int64     `json:"id"`
	Name      string    `json:"name"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
}

// NewWorkerToken is a token for workers that has just been made.
type NewWorkerToken struct {
	Name   string `json:"name"`
	Secret string `json:"secret" doc:"What workers take as KASTELLAN_TOKEN. It is shown only here"`
}

// Confirmation goes with each request that makes a credential.
type Confirmation struct {
	Password string `json:"password" format:"password" doc:"Your own password, since a token alone makes no credential"`
}

func tokenOf(c store.Credential) Token {
	return Token{ID: c.ID, Person: c.Owner.Name, Label: c.Label, CreatedAt: c.CreatedAt, ExpiresAt: timeOrNull(c.ExpiresAt), UsedAt: timeOrNull(c.UsedAt)}
}

func (a *API) registerAccount() {
	route(a, reading("get-account", "/account"), a.ownAccount)
	route(a, withSecrets(posting("change-password", "/account/password")), a.changePassword)
	route(a, reading("list-tokens", "/tokens"), a.listTokens)
	route(a, withSecrets(creating("create-token", "/tokens")), a.createToken)
	route(a, deleting("revoke-token", "/tokens/{id}"), byID(a.Accounts.RevokeToken))
	route(a, reading("list-worker-tokens", "/worker-tokens"), a.listWorkerTokens)
	route(a, withSecrets(creating("create-worker-token", "/worker-tokens")), a.createWorkerToken)
	route(a, deleting("revoke-worker-token", "/worker-tokens/{id}"), byID(a.Accounts.RevokeWorkerToken))
}

func byID(act func(context.Context, service.Actor, int64) error) func(context.Context, service.Actor, *idPath) (*noContent, error) {
	return func(ctx context.Context, actor service.Actor, in *idPath) (*noContent, error) {
		return &noContent{}, act(ctx, actor, in.ID)
	}
}

func byName(act func(context.Context, service.Actor, string) error) func(context.Context, service.Actor, *NamePath) (*noContent, error) {
	return func(ctx context.Context, actor service.Actor, in *NamePath) (*noContent, error) {
		return &noContent{}, act(ctx, actor, in.Name)
	}
}

func (a *API) account(ctx context.Context, actor service.Actor, name string) (*answer[Account], error) {
	found, err := a.Accounts.Account(ctx, actor, name)
	return &answer[Account]{Account{
		Person: personOf(found.Person, found.Teams), Grants: each(found.Grants, grantOf), Tokens: each(found.Tokens, tokenOf),
		Identity: orNull(identityOf(found.Identity), found.AtProvider()),
	}}, err
}

func (a *API) ownAccount(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[Account], error) {
	return a.account(ctx, actor, actor.Name)
}

type changePasswordInput struct {
	Body struct {
		Current  string `json:"current" format:"password"`
		Password string `json:"password" format:"password" doc:"The new one, of at least 8 characters"`
	}
}

func (a *API) changePassword(ctx context.Context, actor service.Actor, in *changePasswordInput) (*noContent, error) {
	return &noContent{}, a.Accounts.ChangePassword(ctx, actor, in.Body.Current, in.Body.Password)
}

func (a *API) listTokens(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Token]], error) {
	tokens, err := a.Accounts.AllTokens(ctx, actor)
	return listOf(tokens, "", tokenOf), err
}

type createTokenInput struct {
	Body struct {
		Confirmation
		Label string `json:"label" doc:"What it is for"`
		Days  int    `json:"days" doc:"How long it lasts, up to 3650, or 0 for ever"`
	}
}

func (a *API) createToken(ctx context.Context, actor service.Actor, in *createTokenInput) (*answer[NewToken], error) {
	actor, err := a.Accounts.Confirm(ctx, actor, in.Body.Password)
	if err != nil {
		return nil, err
	}
	secret, err := a.Accounts.CreateToken(ctx, actor, accounts.NewToken{Person: actor.Name, Label: in.Body.Label, Days: in.Body.Days})
	if err != nil {
		return nil, err
	}
	token, err := a.Accounts.TokenWith(ctx, secret)
	return &answer[NewToken]{NewToken{tokenOf(token), secret}}, err
}

func (a *API) listWorkerTokens(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[WorkerToken]], error) {
	tokens, err := a.Accounts.WorkerTokens(ctx, actor)
	return listOf(tokens, "", func(t store.WorkerToken) WorkerToken { return WorkerToken{t.ID, t.Name, t.CreatedBy, t.CreatedAt} }), err
}

type createWorkerTokenInput struct {
	Body struct {
		Confirmation
		Name string `json:"name"`
	}
}

func (a *API) createWorkerToken(ctx context.Context, actor service.Actor, in *createWorkerTokenInput) (*answer[NewWorkerToken], error) {
	actor, err := a.Accounts.Confirm(ctx, actor, in.Body.Password)
	if err != nil {
		return nil, err
	}
	secret, err := a.Accounts.CreateWorkerToken(ctx, actor, in.Body.Name)
	return &answer[NewWorkerToken]{NewWorkerToken{in.Body.Name, secret}}, err
}
