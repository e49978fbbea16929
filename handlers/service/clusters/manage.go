package clusters

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
)

func clusterEntry(actor service.Actor, action, name string) store.Entry {
	entry := actor.Entry(action, name)
	entry.Cluster = name
	return entry
}

// standing is a copy of how a name stands at one moment.
type standing struct {
	kafka.Cluster
	stored store.Cluster
	// settings is nil if the login can't be decrypted.
	settings *conn.Settings
	// ownApprovals is what this name asks for, or the cluster's former names did if that is more.
	ownApprovals int
}

func (s *Service) standing(actor service.Actor, name string) (standing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.find(name)
	if m == nil {
		return standing{}, service.Errorf(service.NotFound, noSuchCluster, usertext.Quote(name))
	}
	c := standing{Cluster: s.describe(actor, m), stored: m.stored, ownApprovals: max(m.Approvals, s.strictestFormer(s.ids[name]).Approvals)}
	if m.client != nil {
		c.settings = &m.Settings
	}
	return c, nil
}

func (c standing) mustBeEditable() error {
	if c.InFile {
		return service.Errorf(service.Conflict, "cluster %s is in the configuration file; change it there, and restart the console", c.Name)
	}
	return nil
}

// change runs an admin's action, and brings the members in line with it.
func (s *Service) change(ctx context.Context, actor service.Actor, entry *store.Entry, action func(*store.Tx) error) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	if err := service.AsAdmin(ctx, s.db, actor, entry, action); err != nil {
		return err
	}
	return s.reload(ctx)
}

// edit is change for a name that exists.
func (s *Service) edit(ctx context.Context, actor service.Actor, entry *store.Entry, name string, action func(*store.Tx, standing) error) error {
	return s.change(ctx, actor, entry, func(tx *store.Tx) error {
		c, err := s.standing(actor, name)
		if err != nil {
			return err
		}
		return action(tx, c)
	})
}

// Editable is a cluster as its settings form shows it.
type Editable struct {
	kafka.Cluster
	// Properties has no secret.
	Properties string
	// Username is empty if the cluster takes no login.
	Username string
	// Stores say what each store holds. They are empty where there is none.
	Stores map[conn.Store]string
	// OwnApprovals leaves out what the cluster's other names ask for.
	OwnApprovals int
	// Authorizer is what this name's settings say of it.
	Authorizer kafka.Authorizer
}

// Editable describes a cluster that was added in the browser.
func (s *Service) Editable(actor service.Actor, name string) (Editable, error) {
	c, err := s.standing(actor, name)
	if err := cmp.Or(actor.RequireAdmin(), err, c.mustBeEditable()); err != nil {
		return Editable{}, err
	}
	editable := Editable{Cluster: c.Cluster, Properties: c.stored.Properties, OwnApprovals: c.ownApprovals, Authorizer: storedAuthorizer(c.stored)}
	if c.settings != nil {
		editable.Properties, editable.Username = c.settings.Text(), c.settings.Username
		editable.Stores = map[conn.Store]string{conn.TrustStore: c.settings.Describe(conn.TrustStore), conn.KeyStore: c.settings.Describe(conn.KeyStore)}
	}
	return editable, nil
}

// save stores a cluster with these settings. Of the properties that aren't used, it keeps only the names: a value may be a secret.
func (s *Service) save(ctx context.Context, tx *store.Tx, row store.Cluster, settings conn.Settings) error {
	row.Properties, row.Secrets = settings.Text(), []byte{}
	for _, key := range settings.Ignored {
		if kafka.CheckTopicName(key) == nil {
			row.Properties += key + "=\n"
		}
	}
	if secrets := settings.Secrets(); len(secrets) > 0 {
		plain, err := json.Marshal(secrets)
		if err != nil {
			return err
		}
		row.Secrets = s.box.Seal(sealedFor(row.Name), plain)
	}
	return tx.SaveCluster(ctx, row)
}

func settingsValues(settings *conn.Settings) service.Values {
	if settings == nil {
		return service.Values{}
	}
	values := service.Values{
		"servers": usertext.Join(settings.Servers), "protocol": settings.Protocol(), "login": settings.Principal(),
		"client.id": settings.ClientID, "timeout": settings.Timeout.String(),
	}
	if settings.TLS != nil {
		values["trust store"], values["key store"] = settings.Describe(conn.TrustStore), settings.Describe(conn.KeyStore)
		values["host name checked"] = strconv.FormatBool(!settings.TLS.AnyHost)
	}
	if settings.OAuth != nil {
		values["token endpoint"] = settings.OAuth.Endpoint
	}
	return values
}

// Add adds a cluster from the text of a client properties file. It needn't answer yet.
func (s *Service) Add(ctx context.Context, actor service.Actor, name, properties string, approvals int, uploads ...conn.Upload) error {
	entry := clusterEntry(actor, "cluster.add", name)
	if err := actor.RequireAdmin(); err != nil {
		return service.RecordRefusal(ctx, s.db, entry, err)
	}
	// Opening a store can take seconds, so it comes before the transaction.
	settings, invalid := pasted(properties, nil, uploads)
	return s.change(ctx, actor, &entry, func(tx *store.Tx) error {
		if err := config.CheckClusterName(name); err != nil {
			return service.BadField("name", "%v", err)
		}
		names := s.Names()
		if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
			return service.Taken("there is already a cluster named %s", names[i])
		}
		if err := cmp.Or(checkApprovals(approvals), invalid); err != nil {
			return err
		}
		values := settingsValues(&settings)
		values["approvals"] = strconv.Itoa(approvals)
		entry.Detail, entry.After = "added cluster "+name, values.JSON()
		return s.save(ctx, tx, store.Cluster{Name: name, Approvals: approvals}, settings)
	})
}

// Edit replaces a cluster's properties. They needn't repeat the password, unless they change where or how it is sent.
func (s *Service) Edit(ctx context.Context, actor service.Actor, name, properties string, uploads ...conn.Upload) error {
	entry := clusterEntry(actor, "cluster.edit", name)
	return s.replaceSettings(ctx, actor, &entry, func(c standing) (conn.Settings, error) {
		settings, err := pasted(properties, c.settings, uploads)
		if err != nil {
			return settings, err
		}
		entry.Detail, entry.Before, entry.After = "edited the connection of "+name, settingsValues(c.settings).JSON(), settingsValues(&settings).JSON()
		return settings, nil
	})
}

// replaceSettings works out a cluster's new settings, which can take seconds, before the transaction that stores them.
func (s *Service) replaceSettings(ctx context.Context, actor service.Actor, entry *store.Entry, next func(standing) (conn.Settings, error)) error {
	before, err := s.standing(actor, entry.Cluster)
	var settings conn.Settings
	if err = cmp.Or(actor.RequireAdmin(), err, before.mustBeEditable()); err == nil {
		settings, err = next(before)
	}
	if err != nil {
		return service.RecordRefusal(ctx, s.db, *entry, err)
	}
	return s.edit(ctx, actor, entry, before.Name, func(tx *store.Tx, c standing) error {
		if c.stored.Properties != before.stored.Properties || !bytes.Equal(c.stored.Secrets, before.stored.Secrets) {
			return service.Errorf(service.Conflict, "cluster %s was edited meanwhile; check its connection, and try again", c.Name)
		}
		return s.save(ctx, tx, c.stored, settings)
	})
}

// RotateLogin replaces a cluster's user name and password, if the new ones work. Some brokers just hang up on
// a wrong password, so any failure counts. Edit stores a login untested.
func (s *Service) RotateLogin(ctx context.Context, actor service.Actor, name, username, password string) error {
	entry := clusterEntry(actor, "cluster.rotate", name)
	return s.replaceSettings(ctx, actor, &entry, func(c standing) (conn.Settings, error) {
		settings, err := c.withLogin(username, password)
		if err != nil {
			return settings, err
		}
		if trial := s.try(ctx, name, settings); trial.Problem != "" {
			return settings, &service.Error{Kind: service.Conflict, Field: "password", Message: trial.Problem + "; the old login is kept"}
		}
		entry.Detail = "gave " + name + " a new login"
		entry.Before, entry.After = service.Values{"login": c.Principal}.JSON(), service.Values{"login": settings.Principal()}.JSON()
		return settings, nil
	})
}

func (c standing) withLogin(username, password string) (conn.Settings, error) {
	if c.settings == nil {
		return conn.Settings{}, service.Errorf(service.Conflict, "the stored connection of %s can't be read; paste its properties again", c.Name)
	}
	settings, err := c.settings.WithLogin(username, password)
	if err != nil && username == "" {
		return settings, service.BadField("username", "%v", err)
	} else if err != nil {
		return settings, service.BadField("password", "%v", err)
	}
	return settings, nil
}

// Remove forgets how to reach a cluster; confirm must repeat the name. Nothing is written to it.
// Grants and scopes keep the name, since dropping it from a scope would show the spec to more people.
// The name keeps its id, so that it takes an admin's word before another cluster inherits them.
func (s *Service) Remove(ctx context.Context, actor service.Actor, name, confirm string) error {
	entry := clusterEntry(actor, "cluster.remove", name)
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, c standing) error {
		if err := c.mustBeEditable(); err != nil {
			return err
		}
		if confirm != name {
			return service.BadField("confirm", "type the cluster's name, %s, to remove it", name)
		}
		if err := s.leave(ctx, tx, actor, c, "Cluster "+name+" was removed from the console."); err != nil {
			return err
		}
		values := settingsValues(c.settings)
		values["approvals"] = strconv.Itoa(c.ownApprovals)
		entry.Detail, entry.Before = "removed cluster "+name, values.JSON()
		return tx.DeleteCluster(ctx, name)
	})
}
