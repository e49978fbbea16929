package importer

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"kastellan/kafka/conn"
)

// writeLogin adds the file of a login, and gives its name. Passwords go into such files and nowhere else.
func (r *run) writeLogin(c *cluster, use string, s *site) string {
	properties := r.clientProperties(s)
	ignored, err := r.Check(properties)
	file := File{Name: r.freeName("logins/"+c.name+"."+use, ".properties"), About: "the login of " + s.String(), Private: true}
	for _, key := range ignored {
		if given, known := s.client[key]; known {
			r.drop(given, key)
			delete(properties, key)
		}
	}
	// What the console refuses stays in the file, since the connection would be weaker without it.
	if bad, ok := errors.AsType[*conn.PropertyError](err); ok && bad.Key != "" {
		r.tell(Blocking, cmp.Or(s.client[bad.Key].at, s.at), "%s%s %s (in %s)", s.clientPrefix(), bad.Key, bad.Problem, file.Name)
	} else if err != nil {
		r.tell(Blocking, s.at, "%s: %v (in %s)", s.endpoint, err, file.Name)
	}
	file.Content = "# From Brooklin's " + s.String() + ".\n" + conn.FormatProperties(properties)
	r.Files = append(r.Files, file)
	return file.Name
}

// clientProperties are those that Kafka's Java client made use of.
func (r *run) clientProperties(s *site) map[string]string {
	properties := map[string]string{keyServers: strings.Join(s.addresses, ",")}
	protocol := strings.ToUpper(strings.TrimSpace(s.client[keyProtocol].value))
	if protocol == "" && s.plain && s.secure {
		// The mirror connector, and a provider, make nothing of the scheme.
		protocol, properties[keyProtocol] = "SSL", "SSL"
	}
	_, hasReferences := s.client["config.providers"]
	for _, key := range slices.Sorted(maps.Keys(s.client)) {
		given := s.client[key]
		if why := idle(key, protocol, s.client); why != "" {
			r.tell(Dropped, given.at, "%s: Brooklin made no use of it either, since %s", given.key, why)
			continue
		}
		if strings.HasSuffix(key, "store.location") {
			given.value = r.locate(given)
		}
		if properties[key] = given.value; !hasReferences {
			properties[key] = conn.Literal(given.value)
		}
	}
	return properties
}

// idle says why Java's client passes over a property that the console would take for a mistake.
func idle(key, protocol string, client map[string]setting) string {
	lacks := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return strings.TrimSpace(client[key].value) != "" })
	}
	switch {
	case strings.HasPrefix(key, "ssl.") && slices.Contains([]string{"", "PLAINTEXT", "SASL_PLAINTEXT"}, protocol):
		return keyProtocol + " has no SSL"
	case strings.HasPrefix(key, "sasl.") && slices.Contains([]string{"", "PLAINTEXT", "SSL"}, protocol):
		return keyProtocol + " has no SASL"
	case key == "ssl.key.password" && lacks("ssl.keystore.location", "ssl.keystore.key"):
		return "there is no key store"
	}
	return ""
}

// locate makes a store's path absolute, since the console takes a relative one from its configuration file, and Brooklin from where it was started.
func (r *run) locate(s setting) string {
	path := strings.TrimSpace(s.value)
	if path == "" || filepath.IsAbs(path) || strings.Contains(path, "${") {
		return path
	}
	found := r.Locate(s.at.File, path)
	if found != "" {
		r.tell(Check, s.at, "%s is a relative path, and is taken for %s", s.key, found)
	}
	return cmp.Or(found, path)
}
