package conn

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

//nolint:gosec // These are the names of properties.
const (
	keyEndpoint     = "sasl.oauthbearer.token.endpoint.url"
	keyOAuthID      = "sasl.oauthbearer.client.credentials.client.id"
	keyOAuthSecret  = "sasl.oauthbearer.client.credentials.client.secret"
	keyScope        = "sasl.oauthbearer.scope"
	keyExtensions   = "sasl.oauthbearer.extensions"
	keySubjectClaim = "sasl.oauthbearer.sub.claim.name"
	keyURLEncode    = "sasl.oauthbearer.header.urlencode"
)

var (
	oauthKeys = []string{keyEndpoint, keyOAuthID, keyOAuthSecret, keyScope, keyExtensions, keySubjectClaim, keyURLEncode}
	// extension is what RFC 7628 allows, less the space.
	extension = regexp.MustCompile(`^[A-Za-z]+=[\x21-\x7e]+$`)
)

// OAuth says where a token comes from. The client's id and secret are the settings' Username and Password.
type OAuth struct {
	Endpoint string
	Scope    string
	// Extensions go to the broker with the token.
	Extensions map[string]string
	// SubjectClaim is empty for "sub".
	SubjectClaim string
	// URLEncode escapes the id and secret as RFC 6749 asks, which Kafka doesn't by default.
	URLEncode bool
	// Trusted are the endpoint's authorities as PEM, or empty for the system's.
	Trusted string
}

// readOAuth takes the properties of Kafka 4.1, and else the JAAS options that came before them.
func (s *Settings) readOAuth(properties, options map[string]string, files storeReader) error {
	get := func(key string) string { return strings.TrimSpace(properties[key]) }
	s.Username = cmp.Or(get(keyOAuthID), options["clientId"])
	s.Password = Secret(cmp.Or(properties[keyOAuthSecret], options["clientSecret"]))
	s.OAuth = &OAuth{
		Endpoint: get(keyEndpoint), Scope: cmp.Or(get(keyScope), strings.TrimSpace(options["scope"])),
		SubjectClaim: get(keySubjectClaim), URLEncode: strings.EqualFold(get(keyURLEncode), "true"),
	}
	switch endpoint, err := url.Parse(s.OAuth.Endpoint); {
	case s.OAuth.Endpoint == "":
		return badProperty(keyEndpoint, "is missing; OAUTHBEARER works with client credentials, which are exchanged there for a token")
	case err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "":
		return badProperty(keyEndpoint, "must be an https:// or http:// address")
	case endpoint.User != nil:
		return badProperty(keyEndpoint, "can't hold a login; put it in %s and %s", keyOAuthID, keyOAuthSecret)
	}
	extensions := strings.FieldsFunc(get(keyExtensions), func(r rune) bool { return r == ',' })
	for _, option := range slices.Sorted(maps.Keys(options)) {
		if name, found := strings.CutPrefix(option, "extension_"); found {
			extensions = append(extensions, name+"="+options[option])
		} else if option == keyTLSProtocol && slices.Contains([]string{"SSL", "TLS", "TLSv1.3"}, options[option]) {
			continue // These ask for what happens anyway.
		} else if !slices.Contains([]string{"clientId", "clientSecret", "scope", keyTrustStore, keyTrustStorePassword, keyTrusted, "ssl.truststore.type"}, option) {
			return badProperty(keyJAAS, "has an option that is not supported; it takes clientId, clientSecret, scope, extension_… and ssl.truststore.…")
		}
	}
	if err := s.OAuth.addExtensions(extensions); err != nil {
		return err
	}
	var err error
	s.OAuth.Trusted, err = readTrust(options, func(_, location string) ([]byte, error) { return files(keyJAAS, location) })
	if bad, ok := err.(*PropertyError); ok && bad.Key != keyJAAS { //nolint:errorlint // readTrust wraps none.
		return badProperty(keyJAAS, "has a trust store for the token endpoint, whose %v", err)
	}
	return err
}

func (o *OAuth) addExtensions(pairs []string) error {
	for _, pair := range pairs {
		pair = strings.TrimSpace(pair)
		name, value, _ := strings.Cut(pair, "=")
		if !extension.MatchString(pair) || name == "auth" {
			return badProperty(keyMechanism, "is OAUTHBEARER, whose extensions each need a name of letters, and a value with no space")
		}
		if o.Extensions == nil {
			o.Extensions = map[string]string{}
		}
		o.Extensions[name] = value
	}
	return nil
}
