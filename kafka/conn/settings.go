package conn

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"
)

// The SASL mechanisms that can be used.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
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
	// TLS is nil for PLAINTEXT and SASL_PLAINTEXT.
	TLS *TLS
	// Mechanism is empty for PLAINTEXT and SSL.
	Mechanism string
	Username  string
	Password  Secret
	// DelegationToken is whether Username and Password are a token's id and HMAC.
	DelegationToken bool
	// OAuth is set for OAUTHBEARER.
	OAuth *OAuth
	// Ignored are the properties that were given and mean nothing to the console.
	Ignored []string
}

// Principal is who the brokers take these settings for, under Kafka's default rules.
func (s Settings) Principal() string {
	if s.DelegationToken {
		// Kafka tells a token's owner to nobody who logs in with a token.
		return "User:(owner of token " + s.Username + ")"
	}
	if certificate := s.TLS.certificate(); certificate != nil && s.Mechanism == "" {
		return "User:" + subject(certificate)
	}
	return "User:" + cmp.Or(s.Username, "ANONYMOUS")
}

// Attempt is how long one try may take, so that a hung broker leaves time to ask another.
func (s Settings) Attempt() time.Duration {
	return s.Timeout / 3
}

// Protocol is the security protocol, with its mechanism.
func (s Settings) Protocol() string {
	if s.Mechanism == "" {
		return s.securityProtocol()
	}
	return s.securityProtocol() + ", " + s.Mechanism
}

func (s Settings) securityProtocol() string {
	return protocolName(s.Mechanism != "", s.TLS != nil)
}

func protocolName(withLogin, withTLS bool) string {
	name := "PLAINTEXT"
	if withTLS {
		name = "SSL"
	}
	if withLogin {
		return "SASL_" + name
	}
	return name
}

// FromProperties checks Kafka client properties, and reads no file and no variable. One that
// bears on security and isn't supported is an error, never ignored.
func FromProperties(properties map[string]string) (Settings, error) {
	return readWhole(properties, noFiles)
}

func readWhole(properties map[string]string, files storeReader) (Settings, error) {
	settings, err := readSettings(properties, files)
	if err == nil && settings.lacksLogin() {
		return Settings{}, settings.missingLogin()
	}
	if err == nil {
		err = settings.TLS.checkPasswordsHaveStores(properties)
	}
	return settings, err
}

// readSettings checks all but that the login is whole.
func readSettings(properties map[string]string, files storeReader) (Settings, error) {
	get := func(key string) string { return strings.TrimSpace(properties[key]) }
	settings := Settings{ClientID: cmp.Or(get(keyClientID), defaultClientID), Timeout: defaultTimeout}
	err := settings.readSecurity(properties, files)
	if err != nil {
		return Settings{}, err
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

func (s *Settings) readSecurity(properties map[string]string, files storeReader) (err error) {
	protocol := cmp.Or(strings.ToUpper(strings.TrimSpace(properties[keyProtocol])), "PLAINTEXT")
	withLogin, withTLS := strings.HasPrefix(protocol, "SASL_"), strings.HasSuffix(protocol, "SSL")
	if protocol != protocolName(withLogin, withTLS) {
		const choices = "PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"
		return badValue(keyProtocol, protocol, "is %s; use "+choices, "must be "+choices)
	}
	if s.Ignored, err = ignoredKeys(properties, withTLS); err != nil {
		return err
	}
	if withLogin {
		err = s.readLogin(properties, files)
	} else {
		err = refuseUnused(properties, append([]string{keyEndpoint, keyOAuthSecret}, loginKeys...), "set "+keyProtocol+" to "+protocolName(true, withTLS))
	}
	if err != nil || !withTLS {
		return cmp.Or(err, refuseUnused(properties, storeKeys, "set "+keyProtocol+" to "+protocolName(withLogin, true)))
	}
	s.TLS, err = readTLS(properties, files)
	return err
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
