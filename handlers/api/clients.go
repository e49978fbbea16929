package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/clientconfig"
)

// Listener is an address of a cluster that the console knows.
type Listener struct {
	Name              string   `json:"name"`
	Servers           []string `json:"servers"`
	TLS               bool     `json:"tls"`
	Mechanism         string   `json:"mechanism,omitempty" doc:"The SASL mechanism that the console uses there"`
	ClientCertificate bool     `json:"client_certificate" doc:"Whether the console shows one there"`
	PrivateAuthority  bool     `json:"private_authority" doc:"Whether the system's authorities won't do"`
	AnyHost           bool     `json:"any_host" doc:"Whether the console leaves host names unchecked"`
}

// Snippet is ready settings for one kind of client. Placeholders stand where the secrets go.
type Snippet struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Note  string `json:"note,omitempty"`
	Text  string `json:"text,omitempty" doc:"Missing if this kind of client can't connect so; note then says why"`
}

func (a *API) registerClients() {
	route(a, reading("list-listeners", "/clusters/{name}/listeners"), a.listListeners)
	route(a, reading("get-client-settings", "/clusters/{name}/client-settings"), a.clientSettings)
	route(a, withSecrets(posting("check-client", "/clusters/{name}/client-checks")), a.checkClient)
}

func (a *API) listListeners(_ context.Context, actor service.Actor, in *NamePath) (*answer[List[Listener]], error) {
	listeners, err := a.Access.Listeners(actor, in.Name)
	return listOf(listeners, "", func(l kafka.Listener) Listener { return Listener(l) }), err
}

type clientSettingsInput struct {
	NamePath
	Listener  string `query:"listener" doc:"A listener's name; the first by default"`
	Mechanism string `query:"mechanism" doc:"PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; the listener's by default"`
	User      string `query:"user" doc:"The user's name, or a delegation token's id"`
	Token     bool   `query:"token" doc:"The client logs in with a delegation token"`
	Topic     string `query:"topic" doc:"A topic for the examples"`
	Group     string `query:"group" doc:"A group for the examples"`
}

func (a *API) clientSettings(_ context.Context, actor service.Actor, in *clientSettingsInput) (*answer[List[Snippet]], error) {
	client, err := a.Access.ClientSettings(actor, in.Name, access.SettingsRequest{
		Listener: in.Listener, Mechanism: in.Mechanism, User: in.User, Token: in.Token, Topic: in.Topic, Group: in.Group,
	})
	if err != nil {
		return nil, err
	}
	return listOf(client.Snippets(), "", func(s clientconfig.Snippet) Snippet { return Snippet(s) }), nil
}
