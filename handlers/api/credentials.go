package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/credentials"
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// ScramUser is a user. LastChange is the console's last to it, if there is one.
type ScramUser struct {
	Name        string                  `json:"name"`
	Principal   string                  `json:"principal"`
	Credentials []kafka.ScramCredential `json:"credentials"`
	LastChange  int64                   `json:"last_change,omitempty" doc:"The console's last change to it"`
}

// DelegationTokens is a list that says whether the console is known to see every token.
type DelegationTokens struct {
	List[kafka.DelegationToken]
	Whole bool `json:"whole" doc:"Whether the console is known to see every token"`
}

// Login is a new password or token, as a client takes it.
type Login struct {
	Kind       plan.Kind              `json:"kind"`
	Username   string                 `json:"username" doc:"For a delegation token, its id"`
	Password   string                 `json:"password" doc:"For a delegation token, its HMAC"`
	Mechanisms []kafka.ScramMechanism `json:"mechanisms"`
}

func (a *API) registerCredentials() {
	const cluster = "/clusters/{name}"
	route(a, reading("list-users", cluster+"/users"), a.listScramUsers)
	route(a, creating("create-user", cluster+"/users"), a.proposePassword(plan.CreationForm))
	route(a, creating("rotate-user", cluster+"/users/rotate"), a.proposePassword(plan.RotationForm))
	route(a, creating("delete-user", cluster+"/users/delete"), a.proposeUserDeletion)
	route(a, reading("list-delegation-tokens", cluster+"/tokens"), a.listDelegationTokens)
	route(a, creating("create-delegation-token", cluster+"/tokens"), a.proposeNewToken)
	route(a, creating("renew-delegation-token", cluster+"/tokens/renew"), a.proposeOnToken(plan.RenewalForm))
	route(a, creating("expire-delegation-token", cluster+"/tokens/expire"), a.proposeOnToken(plan.ExpiryForm))
	route(a, posting("collect-secret", "/changes/{id}/secret"), a.collectSecret)
}

// unlessListed keeps a script from taking an obstacle for an empty list.
func unlessListed(obstacle kafka.Obstacle, err error) error {
	if err == nil && obstacle.Exists() {
		return service.Errorf(service.Unavailable, "%s", obstacle.Message)
	}
	return err
}

func (a *API) listScramUsers(ctx context.Context, actor service.Actor, in *NamePath) (*answer[List[ScramUser]], error) {
	users, err := a.Credentials.Users(ctx, actor, in.Name)
	return listOf(users.All, "", func(u kafka.ScramUser) ScramUser {
		return ScramUser{Name: u.Name, Principal: kafka.UserPrincipal(u.Name), Credentials: u.Credentials, LastChange: users.Last[u.Name].ID}
	}), unlessListed(users.Obstacle, err)
}

func (a *API) listDelegationTokens(ctx context.Context, actor service.Actor, in *NamePath) (*answer[DelegationTokens], error) {
	tokens, err := a.Credentials.Tokens(ctx, actor, in.Name)
	list := List[kafka.DelegationToken]{Items: orEmpty(tokens.All)}
	return &answer[DelegationTokens]{DelegationTokens{list, tokens.Whole}}, unlessListed(tokens.Obstacle, err)
}

type passwordInput struct {
	Cluster string `path:"name"`
	Body    struct {
		Name       string                 `json:"name"`
		Reason     string                 `json:"reason"`
		Mechanisms []kafka.ScramMechanism `json:"mechanisms,omitempty" doc:"A new user gets SCRAM-SHA-512 by default"`
		Iterations int                    `json:"iterations,omitempty" doc:"A new user gets 4096 by default"`
	}
}

func (a *API) proposePassword(form plan.Form) func(context.Context, service.Actor, *passwordInput) (*answer[Change], error) {
	return func(ctx context.Context, actor service.Actor, in *passwordInput) (*answer[Change], error) {
		options := plan.CredentialOptions{Mechanisms: in.Body.Mechanisms, Iterations: in.Body.Iterations}
		id, err := a.Credentials.ProposeUser(ctx, actor, form, credentials.Proposal{Cluster: in.Cluster, Name: in.Body.Name, Reason: in.Body.Reason, CredentialOptions: options})
		return a.changeAfter(ctx, actor, id, err)
	}
}

type userDeletionInput struct {
	Cluster string `path:"name"`
	Body    struct {
		Name   string `json:"name"`
		Reason string `json:"reason"`
	}
}

func (a *API) proposeUserDeletion(ctx context.Context, actor service.Actor, in *userDeletionInput) (*answer[Change], error) {
	id, err := a.Credentials.ProposeUser(ctx, actor, plan.DeletionForm, credentials.Proposal{Cluster: in.Cluster, Name: in.Body.Name, Reason: in.Body.Reason})
	return a.changeAfter(ctx, actor, id, err)
}

type newTokenInput struct {
	Cluster string `path:"name"`
	Body    struct {
		Owner         string   `json:"owner" doc:"A principal, such as User:app"`
		Reason        string   `json:"reason"`
		Renewers      []string `json:"renewers,omitempty" doc:"The other principals that may renew it"`
		MaxLifeMillis int64    `json:"max_life_ms,omitempty"`
	}
}

func (a *API) proposeNewToken(ctx context.Context, actor service.Actor, in *newTokenInput) (*answer[Change], error) {
	options := plan.CredentialOptions{Renewers: in.Body.Renewers, MaxLifeMillis: in.Body.MaxLifeMillis}
	id, err := a.Credentials.ProposeToken(ctx, actor, plan.CreationForm, credentials.Proposal{Cluster: in.Cluster, Name: in.Body.Owner, Reason: in.Body.Reason, CredentialOptions: options})
	return a.changeAfter(ctx, actor, id, err)
}

type onTokenInput struct {
	Cluster string `path:"name"`
	Body    struct {
		ID     string `json:"id"`
		Reason string `json:"reason"`
	}
}

func (a *API) proposeOnToken(form plan.Form) func(context.Context, service.Actor, *onTokenInput) (*answer[Change], error) {
	return func(ctx context.Context, actor service.Actor, in *onTokenInput) (*answer[Change], error) {
		id, err := a.Credentials.ProposeToken(ctx, actor, form, credentials.Proposal{Cluster: in.Cluster, Name: in.Body.ID, Reason: in.Body.Reason})
		return a.changeAfter(ctx, actor, id, err)
	}
}

func (a *API) collectSecret(ctx context.Context, actor service.Actor, in *idPath) (*answer[Login], error) {
	secret, err := a.Credentials.Collect(ctx, actor, in.ID)
	return &answer[Login]{Login{Kind: secret.Kind, Username: secret.Username, Password: string(secret.Password), Mechanisms: secret.Mechanisms}}, err
}
