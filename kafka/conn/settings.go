package conn

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka/usertext"
)

// The SASL mechanisms that can be used.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

const (
	keyServers   = "bootstrap.servers"
	keyProtocol  = "security.protocol"
	keyMechanism = "sasl.mechanism"
	keyJAAS      = "sasl.jaas.config"
	keyUsername  = "sasl.username"
	keyPassword  = "sasl.password"
	keyClientID  = "client.id"
	keyTimeout   = "request.timeout.ms"

	defaultClientID = "kastellan"
	defaultTimeout  = 30 * time.Second
)

var usedKeys = []string{keyServers, keyProtocol, keyMechanism, keyJAAS, keyUsername, keyPassword, keyClientID, keyTimeout}

// Secret is a password. It prints as stars, however it is formatted, encoded or logged.
type Secret string

const stars = "******"

// Format hides the secret from package fmt.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(stars)) }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(stars), nil }

// LogValue hides the secret from package slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(stars) }

// Settings say how to reach a cluster.
type Settings struct {
	Servers  []string
	ClientID string
	// Timeout is the deadline of each call.
	Timeout time.Duration
	// Mechanism is empty for PLAINTEXT.
	Mechanism string
	Username  string
	Password  Secret
	// Ignored are the properties that were given and mean nothing to the console.
	Ignored []string
}

// Principal is who the brokers take these settings for, under Kafka's default rules.
func (s Settings) Principal() string {
	return "User:" + cmp.Or(s.Username, "ANONYMOUS")
}

// Attempt is how long one try may take, so that a hung broker leaves time to ask another.
func (s Settings) Attempt() time.Duration {
	return s.Timeout / 3
}

// Protocol is the security protocol, with its mechanism.
func (s Settings) Protocol() string {
	if s.Mechanism == "" {
		return "PLAINTEXT"
	}
	return "SASL_PLAINTEXT, " + s.Mechanism
}

// FromProperties checks Kafka client properties. One that bears on security and isn't
// supported is an error, never ignored.
func FromProperties(properties map[string]string) (Settings, error) {
	settings, err := readSettings(properties)
	if err == nil && settings.lacksLogin() {
		return Settings{}, missingLogin()
	}
	return settings, err
}

func (s Settings) lacksLogin() bool {
	return s.Mechanism != "" && (s.Username == "" || s.Password == "")
}

func missingLogin() error {
	return badProperty(keyJAAS, "must give a username and a password (or set %s and %s)", keyUsername, keyPassword)
}

// readSettings checks all but that the login is whole.
func readSettings(properties map[string]string) (Settings, error) {
	get := func(key string) string { return strings.TrimSpace(properties[key]) }
	settings := Settings{ClientID: cmp.Or(get(keyClientID), defaultClientID), Timeout: defaultTimeout}
	var err error
	switch protocol := strings.ToUpper(get(keyProtocol)); protocol {
	case "SSL", "SASL_SSL":
		return Settings{}, badProperty(keyProtocol, "is %s, but TLS is not supported in this release; use PLAINTEXT or SASL_PLAINTEXT", protocol)
	case "", "PLAINTEXT", "SASL_PLAINTEXT":
		if settings.Ignored, err = ignoredKeys(properties); err != nil {
			return Settings{}, err
		}
		if err := settings.readLogin(protocol == "SASL_PLAINTEXT", properties); err != nil {
			return Settings{}, err
		}
	default:
		return Settings{}, badValue(keyProtocol, protocol, "is %s; use PLAINTEXT or SASL_PLAINTEXT", "must be PLAINTEXT or SASL_PLAINTEXT")
	}
	if settings.Servers, err = parseServers(get(keyServers)); err != nil {
		return Settings{}, err
	}
	if text := get(keyTimeout); text != "" {
		millis, err := strconv.Atoi(text)
		if err != nil || millis < 1000 || millis > 300_000 {
			return Settings{}, badValue(keyTimeout, text, "is %s, but must be a number from 1000 to 300000", "must be a number from 1000 to 300000")
		}
		settings.Timeout = time.Duration(millis) * time.Millisecond
	}
	return settings, nil
}

func ignoredKeys(properties map[string]string) ([]string, error) {
	var ignored []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if slices.Contains(usedKeys, key) {
			continue
		}
		if key == "username" || key == "password" {
			return nil, badProperty(keyJAAS, "is cut short before its %s; end each of its lines but the last with a backslash, with no space after it", key)
		}
		if nearest, edits := usertext.Nearest(key, usedKeys); edits <= 2 {
			return nil, badProperty(usertext.Quote(key), "is not a client property; did you mean %s?", nearest)
		}
		if family, _, _ := strings.Cut(strings.ToLower(key), "."); slices.Contains([]string{"ssl", "sasl", "security", "config"}, family) {
			return nil, badProperty(key, "is not supported in this release, and can't be ignored since it bears on security")
		}
		ignored = append(ignored, key)
	}
	return ignored, nil
}

func parseServers(list string) ([]string, error) {
	// Before the list is split, since a password may hold a comma.
	if strings.Contains(list, "@") {
		return nil, badProperty(keyServers, "can't hold a login; put it in %s", keyJAAS)
	}
	var servers []string
	for server := range strings.SplitSeq(list, ",") {
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		// Java's client takes, and ignores, a listener name in front.
		if _, address, found := strings.Cut(server, "://"); found {
			server = address
		}
		host, port, err := net.SplitHostPort(server)
		number, _ := strconv.Atoi(port)
		if err != nil || host == "" || strings.ContainsAny(host, " \t\"';") || number < 1 || number > 65535 {
			return nil, badValue(keyServers, server, "has %s, which is not host:port", notHostPort(len(servers)))
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, badProperty(keyServers, "is missing; give one or more host:port, with commas between them")
	}
	return servers, nil
}

func notHostPort(index int) string {
	return fmt.Sprintf("must be host:port, with commas between several; address %d is not", index+1)
}

func (s *Settings) readLogin(sasl bool, properties map[string]string) error {
	if !sasl {
		for _, key := range []string{keyJAAS, keyMechanism, keyUsername, keyPassword} {
			if properties[key] != "" {
				return badProperty(key, "is set, but would not be used; set %s to SASL_PLAINTEXT", keyProtocol)
			}
		}
		return nil
	}
	switch s.Mechanism = strings.ToUpper(strings.TrimSpace(properties[keyMechanism])); s.Mechanism {
	case Plain, ScramSHA256, ScramSHA512:
	case "":
		return badProperty(keyMechanism, "is missing; use %s, %s or %s", Plain, ScramSHA256, ScramSHA512)
	case "GSSAPI":
		return badProperty(keyMechanism, "is GSSAPI, but Kerberos is not supported")
	default:
		const advice = "is not supported; use " + Plain + ", " + ScramSHA256 + " or " + ScramSHA512
		return badValue(keyMechanism, s.Mechanism, "is %s, which "+advice, "names a mechanism that "+advice)
	}
	s.Username, s.Password = strings.TrimSpace(properties[keyUsername]), Secret(properties[keyPassword])
	if line := properties[keyJAAS]; line != "" {
		if s.Username != "" || s.Password != "" {
			return badProperty(keyJAAS, "and %s both give a login; keep one", keyUsername)
		}
		return s.readJAAS(line)
	}
	return nil
}

func (s *Settings) readJAAS(line string) error {
	module, err := parseJAAS(line)
	if err != nil {
		return badProperty(keyJAAS, "%v", err)
	}
	if !strings.HasSuffix(module.class, ".PlainLoginModule") && !strings.HasSuffix(module.class, ".ScramLoginModule") {
		return badProperty(keyJAAS, "must name Kafka's PlainLoginModule or ScramLoginModule")
	}
	if strings.EqualFold(module.options["tokenauth"], "true") {
		return badProperty(keyJAAS, "logs in with a delegation token, which is not supported in this release")
	}
	s.Username, s.Password = module.options["username"], Secret(module.options["password"])
	if strings.HasPrefix(string(s.Password), "{mds5}") {
		return badProperty(keyJAAS, "has an {mds5} password, whose cipher is not published; give the plain one")
	}
	return nil
}
