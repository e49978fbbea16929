package clusters

import (
	"bytes"
	"encoding/json"
	"strings"

	"kastellan/kafka/conn"
	"kastellan/store"
	"kastellan/store/secret"
)

// registrySecrets are plain strings, since a conn.Secret encodes as stars.
type registrySecrets struct {
	Password, Token, Key, KeyPassword string
}

func (r registrySecrets) encode() []byte {
	plain, _ := json.Marshal(r) //nolint:gosec // It is sealed next. Strings always encode.
	return plain
}

// registrySealedFor has the addresses, so that the secrets open for no others.
func registrySealedFor(row store.Registry) string {
	return "registry of " + row.Cluster + " at " + row.URLs
}

func (s *Service) registryRow(name string, settings conn.Registry) store.Registry {
	row := store.Registry{
		Cluster: name, URLs: strings.Join(settings.URLs, ","), Username: settings.Username, Authorities: settings.TLS.Trusted, Certificate: settings.TLS.Chain,
	}
	secrets := registrySecrets{Password: string(settings.Password), Token: string(settings.Token), Key: string(settings.TLS.Key)}
	row.Secrets = s.box.Seal(registrySealedFor(row), secrets.encode())
	return row
}

func (s *Service) restoreRegistry(row store.Registry) *registryMember {
	settings := conn.Registry{URLs: strings.Split(row.URLs, ","), Username: row.Username, TLS: conn.TLS{Trusted: row.Authorities, Chain: row.Certificate}}
	r := &registryMember{settings: settings, problem: "its login can't be decrypted, since " + secret.FileName + " is not the key that it was saved with"}
	var secrets registrySecrets
	if plain, err := s.box.Unseal(registrySealedFor(row), row.Secrets); err == nil && json.Unmarshal(plain, &secrets) == nil {
		settings.Password, settings.Token, settings.TLS.Key = conn.Secret(secrets.Password), conn.Secret(secrets.Token), conn.Secret(secrets.Key)
		r = newRegistryMember(settings)
	}
	r.sealed = row.Secrets
	return r
}

// reloadRegistries brings those of the added clusters in line with the database. The caller holds mu.
func (s *Service) reloadRegistries(rows []store.Registry) {
	next := map[string]*registryMember{}
	for _, m := range s.members {
		if r := s.registries[m.Name]; m.inFile && r != nil {
			next[m.Name] = r
		}
	}
	for _, row := range rows {
		if m := s.find(row.Cluster); m == nil || m.inFile {
			continue
		}
		// Each save seals anew, so this tells any edit.
		if next[row.Cluster] = s.registries[row.Cluster]; next[row.Cluster] == nil || !bytes.Equal(next[row.Cluster].sealed, row.Secrets) {
			next[row.Cluster] = s.restoreRegistry(row)
		}
	}
	for name, r := range s.registries {
		if next[name] != r {
			r.close()
		}
	}
	s.registries = next
}
