package conn

import (
	"fmt"
	"maps"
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
		write(keyUsername, s.Username)
	}
	if s.ClientID != "" && s.ClientID != defaultClientID {
		write(keyClientID, s.ClientID)
	}
	if s.Timeout != 0 && s.Timeout != defaultTimeout {
		write(keyTimeout, strconv.FormatInt(s.Timeout.Milliseconds(), 10))
	}
	return text.String()
}

func (s Settings) securityProtocol() string {
	protocol, _, _ := strings.Cut(s.Protocol(), ",")
	return protocol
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

// Secrets are the secret properties, by key. They are plain strings, which print as they are.
func (s Settings) Secrets() map[string]string {
	secrets := map[string]string{}
	if s.Password != "" {
		secrets[keyPassword] = string(s.Password)
	}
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
		return Settings{}, badProperty(keyProtocol, "is PLAINTEXT, so the cluster takes no login")
	case s.Username == "":
		return Settings{}, badProperty(keyUsername, "is missing")
	case s.Password == "":
		return Settings{}, badProperty(keyPassword, "is missing")
	}
	return s, nil
}
