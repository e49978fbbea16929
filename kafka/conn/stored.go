package conn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Text is the settings as a properties file with no secret in it, for the edit form.
func (s Settings) Text() string {
	var text strings.Builder
	write := func(key, value string) { text.WriteString(key + "=" + escapeValue(value) + "\n") }
	write(keyServers, strings.Join(s.Servers, ","))
	write(keyProtocol, s.securityProtocol())
	if s.Mechanism != "" {
		write(keyMechanism, s.Mechanism)
		key, _ := s.plainKeys()
		write(key, s.Username)
	}
	if s.DelegationToken {
		write(keyJAAS, "org.apache.kafka.common.security.scram.ScramLoginModule required tokenauth=true;")
	}
	if s.OAuth != nil {
		s.OAuth.write(write)
	}
	if s.TLS != nil && s.TLS.AnyHost {
		write(keyHostCheck, "")
	}
	if s.TLS != nil && s.TLS.Version != 0 {
		write(keyTLSVersions, tlsVersions[s.TLS.Version])
	}
	if s.ClientID != "" && s.ClientID != defaultClientID {
		write(keyClientID, s.ClientID)
	}
	if s.Timeout != 0 && s.Timeout != defaultTimeout {
		write(keyTimeout, strconv.FormatInt(s.Timeout.Milliseconds(), 10))
	}
	return text.String()
}

func (o *OAuth) write(write func(key, value string)) {
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(o.Extensions)) {
		extensions = append(extensions, name+"="+o.Extensions[name])
	}
	for _, pair := range [][2]string{{keyEndpoint, o.Endpoint}, {keyScope, o.Scope}, {keyExtensions, strings.Join(extensions, ",")}, {keySubjectClaim, o.SubjectClaim}} {
		if pair[1] != "" {
			write(pair[0], pair[1])
		}
	}
	if o.URLEncode {
		write(keyURLEncode, "true")
	}
}

func escapeValue(value string) string {
	var escaped strings.Builder
	for _, r := range value {
		switch {
		case r == '\\':
			escaped.WriteString(`\\`)
		// The library doesn't join surrogate pairs, so larger characters stay as they are.
		case !unicode.IsPrint(r) && r <= 0xffff:
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Secrets are the password and the stores, by key. They are plain strings, which print as they are.
func (s Settings) Secrets() map[string]string {
	_, key := s.plainKeys()
	secrets := map[string]string{key: string(s.Password)}
	if s.TLS != nil {
		secrets[keyTrusted], secrets[keyChain], secrets[keyKey] = s.TLS.Trusted, s.TLS.Chain, string(s.TLS.Key)
	}
	maps.DeleteFunc(secrets, func(_, value string) bool { return value == "" })
	return secrets
}

// Restore is the reverse of Text and Secrets, for what the database holds.
func Restore(text string, secrets map[string]string) (Settings, error) {
	properties, err := ParseProperties([]byte(text))
	if err != nil {
		return Settings{}, err
	}
	maps.Copy(properties, secrets)
	return FromProperties(properties)
}

// WithLogin is the settings with another user name and password. As in a properties file,
// spaces around the name are dropped, and those around the password count.
func (s Settings) WithLogin(username, password string) (Settings, error) {
	s.Username, s.Password = strings.TrimSpace(username), Secret(password)
	switch {
	case s.Mechanism == "":
		return Settings{}, badProperty(keyProtocol, "is %s, so the cluster takes no login", s.securityProtocol())
	case s.Username == "":
		return Settings{}, badProperty(keyUsername, "is missing")
	case s.Password == "":
		return Settings{}, badProperty(keyPassword, "is missing")
	}
	return s, nil
}
