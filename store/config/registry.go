package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
)

// registry reads schema_registry: an address, a list of them, or a mapping. It gives nil after a mistake.
func (r *reader) registry(block pair) *conn.Registry {
	before := len(r.mistakes)
	pairs := []pair{{name: "url", key: block.key, value: block.value}}
	if usertext.IsNull(block.value) {
		r.fail(block.key, "%s has no value; give it an address, or a url indented below it", block.name)
		return nil
	} else if block.value.Kind == yaml.MappingNode {
		pairs = r.mapping(block.value, block.name, "url", "username", "password", "token", "ca_file", "certificate_file", "key_file", "key_password", "timeout")
	}
	var form conn.RegistryForm
	var timeout time.Duration
	for _, p := range pairs {
		switch p.name {
		case "url":
			form.URL = r.addresses(p)
		case "username":
			form.Username = r.text(p)
		case "password":
			form.Password = conn.Secret(r.text(p))
		case "token":
			form.Token = conn.Secret(r.text(p))
		case "ca_file":
			form.CA = r.pemFile(p)
		case "certificate_file":
			form.Certificate = r.pemFile(p)
		case "key_file":
			form.Key = conn.Secret(r.pemFile(p))
		case "key_password":
			form.KeyPassword = conn.Secret(r.text(p))
		case "timeout":
			timeout = r.registryTimeout(p)
		}
	}
	if len(r.mistakes) > before {
		return nil
	}
	registry, err := form.Registry()
	if bad, ok := errors.AsType[*conn.PropertyError](err); ok {
		key, at := bad.Key, block.key
		if slices.Contains([]string{"ca", "certificate", "key"}, key) {
			key += "_file"
		}
		if i := slices.IndexFunc(pairs, func(p pair) bool { return p.name == key }); i >= 0 {
			at = pairs[i].key
		}
		r.fail(at, "%s: %s %s", block.name, key, bad.Problem)
		return nil
	}
	registry.Timeout = timeout
	return &registry
}

func (r *reader) addresses(p pair) string {
	if p.value.Kind != yaml.SequenceNode {
		return r.text(p)
	}
	var all []string
	for _, item := range p.value.Content {
		all = append(all, r.text(pair{name: p.name, key: item, value: usertext.Resolve(item)}))
	}
	return strings.Join(all, ",")
}

func (r *reader) pemFile(p pair) string {
	name := r.text(p)
	if strings.Contains(name, "-----BEGIN") {
		r.fail(p.key, "%s holds PEM text, but must be the path of a file", p.name)
		return ""
	} else if name == "" {
		return ""
	}
	file, err := os.ReadFile(r.resolve(name))
	text := usertext.Decode(file)
	if err != nil {
		r.fail(p.value, "%s: %v", p.name, err)
	} else if !strings.Contains(text, "-----BEGIN") {
		r.fail(p.value, "%s: %s is not a PEM file", p.name, name)
	}
	return text
}

func (r *reader) registryTimeout(p pair) time.Duration {
	text := r.text(p)
	timeout, err := time.ParseDuration(text)
	if text != "" && (err != nil || timeout < time.Second || timeout > time.Minute) {
		r.fail(p.value, "%s is %s, but must be from 1s to 60s", p.name, usertext.Quote(text))
	}
	return timeout
}

// registryInProperties takes the registry that a cluster's client properties name. Other programs share that
// file, and may use what the console can't, so a problem there becomes the registry's status and stops nothing.
func (r *reader) registryInProperties(cluster *Cluster, own login) {
	properties := map[string]string{}
	maps.Copy(properties, own.fromFile)
	maps.Copy(properties, own.inline)
	if strings.TrimSpace(properties[conn.KeyRegistryURL]) == "" {
		return
	}
	registry, err := conn.RegistryFromTrusted(properties, filepath.Dir(r.path), cluster.Settings)
	if err != nil {
		cluster.RegistryProblem = "its settings in the cluster's properties can't be used: " + err.Error()
		return
	}
	cluster.Registry = &registry
	cluster.Settings.Ignored = slices.DeleteFunc(cluster.Settings.Ignored, conn.IsRegistryKey)
}
