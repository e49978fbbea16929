package conn

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kastellan/kafka"
)

const (
	guestClientID = "kastellan-check"
	// maxLogin is far more than any user name or password.
	maxLogin = 4096
)

// Door is all that someone else's client may have of a cluster's settings: addresses and trust.
// It has no room for a secret, so that a check can't succeed as the console.
type Door struct {
	kafka.Listener
	trusted string
}

// Door gives the part of the settings that may be lent.
func (s Settings) Door(name string) Door {
	door := Door{Listener: kafka.Listener{Name: name, Servers: s.Servers, Mechanism: s.Mechanism}}
	if s.TLS != nil {
		door.TLS, door.AnyHost, door.ClientCertificate = true, s.TLS.AnyHost, s.TLS.Key != ""
		door.trusted, door.PrivateAuthority = s.TLS.Trusted, s.TLS.Trusted != ""
	}
	return door
}

// At is the door's trust at other addresses, with commas between them.
func (d Door) At(servers string, withTLS bool) (Door, error) {
	list, err := parseServers(servers)
	if err != nil || slices.ContainsFunc(list, func(server string) bool { return !plainAddress.MatchString(server) }) {
		return d, badProperty(GuestAddress, "must be host:port, with commas between several")
	}
	d.Servers, d.TLS = list, withTLS
	return d, nil
}

// Has reports whether an address is one of the door's.
func (d Door) Has(server string) bool {
	return slices.ContainsFunc(d.Servers, func(own string) bool { return strings.EqualFold(own, server) })
}

// The keys of a *PropertyError about a Guest's own fields.
const (
	GuestAddress   = "the address"
	GuestMechanism = "the mechanism"
	GuestUser      = "the user name"
	GuestPassword  = "the password"
	GuestTokenID   = "the token's id"
	GuestHMAC      = "the HMAC"
)

// Guest is a client's credentials, as a person gave them for one check.
type Guest struct {
	Way       kafka.Way
	Mechanism string
	// Username and Password are a token's id and HMAC too.
	Username string
	Password Secret
	// Properties have the stores' passwords themselves.
	Properties                                        Secret
	Uploads                                           []Upload
	TrustStorePassword, KeyStorePassword, KeyPassword Secret
}

// Settings are the guest's at a door. Pasted properties name their own addresses, which the caller must
// check, and take their trust from the one of the others that has them. lent says whether a door's trust
// stands in for the client's. An error is a *PropertyError, and quotes no value.
func (g Guest) Settings(door Door, others []Door) (settings Settings, lent bool, err error) {
	if g.Way == kafka.WithProperties {
		return g.pasted(door, others)
	}
	settings = Settings{Servers: door.Servers, ClientID: guestClientID, Timeout: defaultTimeout}
	if err := g.readLogin(&settings); err != nil {
		return Settings{}, false, err
	}
	if g.Way == kafka.WithCertificate && !g.has(KeyStore) {
		return Settings{}, false, badProperty(string(KeyStore), "is missing; choose the file with the client's key and certificate")
	}
	if !door.TLS && len(g.Uploads) == 0 {
		return settings, false, nil
	}
	if settings.TLS, err = g.readStores(); err != nil {
		return Settings{}, false, err
	}
	settings.TLS.AnyHost = door.AnyHost
	return settings, door.lend(settings.TLS), nil
}

func (d Door) lend(t *TLS) bool {
	if t == nil || t.Trusted != "" || d.trusted == "" {
		return false
	}
	t.Trusted = d.trusted
	return true
}

func (g Guest) has(store Store) bool {
	return slices.ContainsFunc(g.Uploads, func(u Upload) bool { return u.Store == store })
}

func (g Guest) readLogin(s *Settings) error {
	mechanisms, user, password := []string{Plain, ScramSHA256, ScramSHA512}, GuestUser, GuestPassword
	s.Mechanism, s.Username, s.Password = g.Mechanism, strings.TrimSpace(g.Username), g.Password
	switch g.Way {
	case kafka.WithPassword:
	case kafka.WithToken:
		mechanisms, user, password = mechanisms[1:], GuestTokenID, GuestHMAC
		s.DelegationToken, s.Password = true, Secret(strings.TrimSpace(string(g.Password)))
	case kafka.WithCertificate, kafka.WithNothing:
		s.Mechanism, s.Username, s.Password = "", "", ""
		return nil
	default:
		return badProperty("the kind of credentials", "is not known; choose one above the form")
	}
	switch {
	case !slices.Contains(mechanisms, s.Mechanism):
		return badProperty(GuestMechanism, "must be %s", strings.Join(mechanisms, " or "))
	case s.Username == "":
		return badProperty(user, "is missing")
	case len(s.Username) > maxLogin || !utf8.ValidString(s.Username) || strings.ContainsFunc(s.Username, unicode.IsControl):
		return badProperty(user, "is too long, or has a control character")
	case s.Password == "":
		return badProperty(password, "is missing")
	case len(s.Password) > maxLogin || strings.Contains(string(s.Password), "\x00"):
		return badProperty(password, "is too long, or has a NUL character")
	}
	return nil
}

// readStores blames a store for its passwords too, since the form has no properties.
func (g Guest) readStores() (*TLS, error) {
	p := paste{uploads: g.Uploads, properties: map[string]string{
		keyTrustStorePassword: string(g.TrustStorePassword), keyKeyStorePassword: string(g.KeyStorePassword), keyKeyPassword: string(g.KeyPassword),
	}}
	trimPasswords(p.properties)
	if err := p.placeUploads(); err != nil {
		return nil, p.locate(err)
	}
	t, err := readTLS(p.properties, p.readUpload)
	if bad, ok := err.(*PropertyError); ok { //nolint:errorlint // readTLS wraps none.
		switch bad.Key {
		case keyTrustStorePassword:
			return nil, badProperty(string(TrustStore), "doesn't open; its password is missing or wrong")
		case keyKeyStorePassword:
			return nil, badProperty(string(KeyStore), "doesn't open; its password is missing or wrong")
		case keyKeyPassword:
			return nil, badProperty(string(KeyStore), "has a private key that doesn't open; the key's password is missing or wrong")
		}
		return nil, p.locate(err)
	}
	return t, err
}

func (g Guest) pasted(door Door, others []Door) (settings Settings, lent bool, err error) {
	// FromPasted has the words for whatever is wrong with these.
	properties, _ := ParseProperties([]byte(g.Properties))
	servers, _ := parseServers(properties[keyServers])
	if i := slices.IndexFunc(others, func(d Door) bool { return slices.ContainsFunc(servers, d.Has) }); i >= 0 {
		door = others[i]
	}
	uploads := g.Uploads
	if lent = door.trusted != "" && !g.has(TrustStore) && strings.TrimSpace(properties[keyTrustStore]) != ""; lent {
		// The file is on the client's machine.
		uploads = append(slices.Clone(uploads), Upload{Store: TrustStore, Content: Secret(door.trusted)})
	}
	if settings, err = FromPasted(string(g.Properties), nil, uploads...); err != nil {
		return Settings{}, false, err
	}
	settings.ClientID = cmp.Or(strings.TrimSpace(properties[keyClientID]), guestClientID)
	return settings, door.lend(settings.TLS) || lent, nil
}
