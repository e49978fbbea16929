package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/views"
)

// registryForm reads only the body, so that no secret comes in an address.
func registryForm(r request) clusters.RegistryForm {
	sent := r.Request().PostForm.Get
	return clusters.RegistryForm{Login: kafka.RegistryLogin(sent("login")), Held: sent("held"), RegistryForm: conn.RegistryForm{
		URL: sent("url"), Username: sent("username"), Password: conn.Secret(sent("password")), Token: conn.Secret(sent("token")),
		CA: sent("ca"), Certificate: sent("certificate"), Key: conn.Secret(sent("key")), KeyPassword: conn.Secret(sent("key_password")),
	}}
}

func (u *UI) registrySettings(name string, trial *kafka.RegistryTrial) place {
	return place{views.RegistrySettingsURL(name), func(ctx context.Context, r request) error {
		stored, err := u.Clusters.RegistrySettings(r.actor, name)
		if err != nil {
			return err
		}
		view := views.RegistrySettings{Cluster: name, Stored: stored, Shown: stored, Trial: trial}
		if r.Request().PostForm.Has("url") {
			view.Shown, view.Held = u.Clusters.ConcealRegistry(r.actor, name, registryForm(r))
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.RegistrySettingsPage(f, view) })
	}}
}

func (u *UI) setRegistry(ctx context.Context, r request) error {
	name := r.Param("name")
	err := u.Clusters.SetRegistry(ctx, r.actor, name, registryForm(r))
	return u.submitted(ctx, r, err, u.registrySettings(name, nil), views.Done(views.SchemasURL(name), views.RegistrySaved))
}

func (u *UI) testRegistry(ctx context.Context, r request) error {
	name := r.Param("name")
	trial, err := u.Clusters.TestRegistry(ctx, r.actor, name, registryForm(r))
	if err != nil {
		return u.refused(ctx, r, err, u.registrySettings(name, nil))
	}
	page := u.registrySettings(name, &trial)
	return page.show(ctx, r.at(page))
}

func (u *UI) removeRegistry(ctx context.Context, r request) error {
	name := r.Param("name")
	return u.submitted(ctx, r, u.Clusters.RemoveRegistry(ctx, r.actor, name), u.registrySettings(name, nil), views.Done(views.ClusterURL(name), views.RegistryRemoved))
}
