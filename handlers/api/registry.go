package api

import (
	"context"
	"strings"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// RegistrySettings say how a cluster's Schema Registry is reached. They have no secret.
type RegistrySettings struct {
	URLs        []string            `json:"urls" doc:"Empty if the cluster has no registry"`
	Login       kafka.RegistryLogin `json:"login"`
	Username    string              `json:"username,omitempty"`
	Authorities string              `json:"ca,omitempty" doc:"The trusted authorities, in PEM"`
	Certificate string              `json:"certificate,omitempty" doc:"The client certificate, in PEM"`
	HasPassword bool                `json:"has_password"`
	HasToken    bool                `json:"has_token"`
	HasKey      bool                `json:"has_key"`
}

// RegistryConnection may leave out a stored secret, unless it changes where that is sent.
type RegistryConnection struct {
	URLs        []string            `json:"urls"`
	Login       kafka.RegistryLogin `json:"login" enum:"none,basic,bearer"`
	Username    string              `json:"username,omitempty" doc:"With basic"`
	Password    string              `json:"password,omitempty" format:"password" doc:"With basic"`
	Token       string              `json:"token,omitempty" format:"password" doc:"With bearer"`
	CA          string              `json:"ca,omitempty" doc:"The trusted authorities, in PEM"`
	Certificate string              `json:"certificate,omitempty" doc:"A client certificate, in PEM"`
	Key         string              `json:"key,omitempty" format:"password" doc:"Its private key, in PEM"`
	KeyPassword string              `json:"key_password,omitempty" format:"password"`
}

func (c RegistryConnection) form() clusters.RegistryForm {
	return clusters.RegistryForm{Login: c.Login, RegistryForm: conn.RegistryForm{
		URL: strings.Join(c.URLs, ","), Username: c.Username, Password: conn.Secret(c.Password), Token: conn.Secret(c.Token),
		CA: c.CA, Certificate: c.Certificate, Key: conn.Secret(c.Key), KeyPassword: conn.Secret(c.KeyPassword),
	}}
}

// RegistryTest is how a connection to a registry fared.
type RegistryTest struct {
	Status   kafka.Status `json:"status" doc:"connected, or what is wrong"`
	Problem  string       `json:"problem,omitempty"`
	Subjects *int         `json:"subjects" doc:"How many it lists, or null if it didn't"`
}

type registryInput struct {
	NamePath
	Body RegistryConnection
}

func (a *API) registerRegistry() {
	const registry = "/clusters/{name}/registry"
	route(a, reading("get-registry", registry), a.registrySettings)
	route(a, withSecrets(putting("set-registry", registry)), a.setRegistry)
	route(a, withSecrets(posting("test-registry", registry+"/test")), a.testRegistry)
	route(a, deleting("remove-registry", registry), byName(a.Clusters.RemoveRegistry))
}

func (a *API) registrySettings(_ context.Context, actor service.Actor, in *NamePath) (*answer[RegistrySettings], error) {
	settings, err := a.Clusters.RegistrySettings(actor, in.Name)
	settings.URLs = orEmpty(settings.URLs)
	return &answer[RegistrySettings]{RegistrySettings(settings)}, err
}

func (a *API) setRegistry(ctx context.Context, actor service.Actor, in *registryInput) (*answer[RegistrySettings], error) {
	if err := a.Clusters.SetRegistry(ctx, actor, in.Name, in.Body.form()); err != nil {
		return nil, err
	}
	return a.registrySettings(ctx, actor, &in.NamePath)
}

func (a *API) testRegistry(ctx context.Context, actor service.Actor, in *registryInput) (*answer[RegistryTest], error) {
	trial, err := a.Clusters.TestRegistry(ctx, actor, in.Name, in.Body.form())
	return &answer[RegistryTest]{RegistryTest{trial.Status, trial.Problem, orNull(trial.Subjects, trial.Status == kafka.Connected)}}, err
}
