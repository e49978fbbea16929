package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/conn"
)

// ReadSettings are those with which a stream reads this cluster as its source. The pointer is the same at each call.
func (c *Cluster) ReadSettings() *conn.Settings {
	return cmp.Or(c.Read, &c.Settings)
}

// WriteSettings are those with which a stream writes records to this cluster. The pointer is the same at each call.
func (c *Cluster) WriteSettings() *conn.Settings {
	return cmp.Or(c.Write, &c.Settings)
}

// login is the client properties of one login, as the file gives them.
type login struct {
	// at is nil if the file gives none.
	at *yaml.Node
	// Inline properties win over the file's, so that a password can come from the environment.
	fromFile, inline map[string]string
	places           map[string]*yaml.Node
}

func (r *reader) addTo(l *login, p pair) {
	if l.at == nil {
		l.at, l.inline, l.places = p.key, map[string]string{}, map[string]*yaml.Node{}
	}
	if strings.HasSuffix(p.name, "_file") {
		l.fromFile = r.propertiesFile(p)
		for key := range l.fromFile {
			l.places[key] = cmp.Or(l.places[key], p.value)
		}
		return
	}
	for _, property := range r.mapping(p.value, p.name) {
		l.inline[property.name], l.places[property.name] = r.property(property), property.key
	}
}

// streamLogin takes nothing from the console's login but its addresses. Were it laid over that, a
// forgotten line would have a stream run with the console's password or key.
func (r *reader) streamLogin(cluster Cluster, role string, l login) *conn.Settings {
	if l.at == nil {
		return nil
	}
	addresses := map[string]string{"bootstrap.servers": strings.Join(cluster.Settings.Servers, ",")}
	return new(r.settings(l.at, "the "+role+" login of cluster "+cluster.Name, l, addresses))
}

func (r *reader) settings(at *yaml.Node, what string, l login, defaults map[string]string) conn.Settings {
	properties := map[string]string{}
	for _, layer := range []map[string]string{defaults, l.fromFile, l.inline} {
		maps.Copy(properties, layer)
	}
	settings, err := conn.FromTrusted(properties, filepath.Dir(r.path))
	if bad, ok := errors.AsType[*conn.PropertyError](err); ok {
		at = cmp.Or(l.places[bad.Key], at)
	}
	if err != nil {
		r.fail(at, "%s: %v", what, err)
	}
	return settings
}

func (r *reader) propertiesFile(p pair) map[string]string {
	name := r.text(p)
	if name == "" {
		return nil
	}
	file, err := os.ReadFile(r.resolve(name))
	if err != nil {
		r.fail(p.value, "%v", err)
		return nil
	}
	properties, err := conn.ParseProperties(file)
	if err != nil {
		r.fail(p.value, "%s: %v", name, err)
	}
	return properties
}
