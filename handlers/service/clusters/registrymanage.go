package clusters

import (
	"cmp"
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// editableRegistry gives nil for a cluster that has none yet.
func (s *Service) editableRegistry(actor service.Actor, name string) (*registryMember, error) {
	c, err := s.standing(actor, name)
	return s.registryOf(name), cmp.Or(actor.RequireAdmin(), err, c.mustBeEditable())
}

// RegistrySettings are those of a cluster that was added in the browser, without their secrets.
func (s *Service) RegistrySettings(actor service.Actor, name string) (kafka.RegistrySettings, error) {
	r, err := s.editableRegistry(actor, name)
	shown := kafka.RegistrySettings{Login: kafka.NoRegistryLogin}
	if r == nil || err != nil {
		return shown, err
	}
	shown.URLs, shown.Username, shown.Authorities, shown.Certificate = r.settings.URLs, r.settings.Username, r.settings.TLS.Trusted, r.settings.TLS.Chain
	shown.HasPassword, shown.HasToken, shown.HasKey = r.settings.Password != "", r.settings.Token != "", r.settings.TLS.Key != ""
	if r.settings.Username != "" {
		shown.Login = kafka.BasicLogin
	} else if r.settings.Token != "" {
		shown.Login = kafka.BearerLogin
	}
	return shown, nil
}

func registryValues(settings conn.Registry) string {
	return service.Values{
		"addresses": usertext.Join(settings.URLs), "login": settings.Login(), "authorities": conn.Settings{TLS: &settings.TLS}.Describe(conn.TrustStore),
	}.JSON()
}

// SetRegistry gives an added cluster a Schema Registry, or edits the one that it has. That needn't answer yet.
func (s *Service) SetRegistry(ctx context.Context, actor service.Actor, name string, form RegistryForm) error {
	entry := clusterEntry(actor, "registry.set", name)
	before, err := s.editableRegistry(actor, name)
	var settings conn.Registry
	if err == nil {
		// Opening a key can take seconds, so it comes before the transaction.
		settings, err = registrySettings(s.withHeld(actor, name, form), before)
	}
	if err != nil {
		return service.RecordRefusal(ctx, s.db, entry, err)
	}
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, _ standing) error {
		if s.registryOf(name) != before {
			return service.Errorf(service.Conflict, "the Schema Registry of %s was edited meanwhile; check it, and try again", name)
		}
		if before != nil {
			entry.Before = registryValues(before.settings)
		}
		entry.Detail, entry.After = "set the Schema Registry of "+name, registryValues(settings)
		return tx.SaveRegistry(ctx, s.registryRow(name, settings))
	})
}

// RemoveRegistry forgets how to reach an added cluster's registry. Nothing is written to that.
func (s *Service) RemoveRegistry(ctx context.Context, actor service.Actor, name string) error {
	entry := clusterEntry(actor, "registry.remove", name)
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, c standing) error {
		if err := c.mustBeEditable(); err != nil {
			return err
		}
		r := s.registryOf(name)
		if r == nil {
			return service.Errorf(service.NotFound, noRegistry, name)
		}
		entry.Detail, entry.Before = "removed the Schema Registry of "+name, registryValues(r.settings)
		return tx.DeleteRegistry(ctx, name)
	})
}

// TestRegistry lists the subjects with a form's settings, and stores nothing but an audit entry.
func (s *Service) TestRegistry(ctx context.Context, actor service.Actor, name string, form RegistryForm) (kafka.RegistryTrial, error) {
	entry := clusterEntry(actor, "registry.test", name)
	stored, err := s.editableRegistry(actor, name)
	if err != nil {
		return kafka.RegistryTrial{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	settings, err := registrySettings(s.withHeld(actor, name, form), stored)
	if err != nil {
		return kafka.RegistryTrial{}, err
	}
	trial := tryRegistry(ctx, settings)
	entry.Detail = "tested a Schema Registry at " + usertext.Join(settings.URLs) + " (login: " + settings.Login() + "): " + string(trial.Status)
	return trial, service.Record(ctx, s.db, entry)
}

func tryRegistry(ctx context.Context, settings conn.Registry) kafka.RegistryTrial {
	client, err := registry.Open(settings)
	if err != nil {
		return kafka.RegistryTrial{Status: kafka.BadCertificate, Problem: err.Error()}
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*trialPatience)
	defer cancel()
	names, err := client.Subjects(ctx)
	seen := client.Describe()
	if err != nil && seen.Problem == "" {
		return kafka.RegistryTrial{Status: kafka.Unreachable, Problem: "the subjects can't be listed: " + err.Error()}
	}
	return kafka.RegistryTrial{Status: seen.Status, Problem: seen.Problem, Subjects: len(names)}
}
