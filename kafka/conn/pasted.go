package conn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"kastellan/kafka/usertext"
)

var (
	reference = regexp.MustCompile(`(?i)\$\{(file|env|directory):[^}]*\}|^\s*\$\{[^{}]+\}\s*$`)
	// A password that was masked on several lines is several placeholders.
	onlyPlaceholders = regexp.MustCompile(`^\s*(\*{6,}\d*\s*)+$`)
	plainAddress     = regexp.MustCompile(`^[\pL\pN._:%\[\]-]+$`)
	swallowedSecret  = regexp.MustCompile(`(?i)(password|secret|user\.info)\s*=|\.password[\s:]`)
)

// FromPasted reads properties that came through a form. kept, if not nil, are the stored
// settings of the cluster that is being edited. Nothing is expanded, decrypted or read from disk.
// An error is a *PropertyError, and quotes no value: a stray backslash can put a secret in any.
func FromPasted(text string, kept *Settings, uploads ...Upload) (Settings, error) {
	p := paste{entries: slices.DeleteFunc(splitEntries(text), func(e entry) bool { return e.comment }), lines: map[string]int{}, uploads: uploads}
	for _, e := range p.entries {
		p.lines[e.key] = e.line
	}
	settings, err := p.read(text, kept)
	if err != nil {
		return Settings{}, p.locate(err)
	}
	return settings, nil
}

// paste is a pasted text that is being read.
type paste struct {
	entries []entry
	// lines have the last line of each key, which is the one that counts.
	lines      map[string]int
	properties map[string]string
	uploads    []Upload
}

func (p *paste) read(text string, kept *Settings) (Settings, error) {
	if err := p.parse(text); err != nil {
		return Settings{}, err
	}
	if err := cmp.Or(p.checkLines(), p.placeUploads()); err != nil {
		return Settings{}, err
	}
	trimPasswords(p.properties)
	settings, err := readSettings(p.properties, p.readUpload)
	if err != nil {
		return Settings{}, err
	}
	if err := cmp.Or(p.checkSettings(settings), p.keepStores(settings, kept), settings.TLS.checkPasswordsHaveStores(p.properties)); err != nil {
		return Settings{}, err
	}
	if settings.Username != "" && settings.Password == "" && kept != nil && kept.Password != "" {
		// Else an admin could have the stored password sent to a server of theirs.
		if changed := settings.changesFrom(*kept); changed != nil {
			_, key := settings.plainKeys()
			return Settings{}, badProperty(loginKey(p.properties, key), "is needed: the password must be given again, because %s changed", strings.Join(changed, " and "))
		}
		settings.Password = kept.Password
	}
	if settings.lacksLogin() {
		return Settings{}, settings.missingLogin()
	}
	for i, key := range settings.Ignored {
		if !isKnownKey(key) {
			settings.Ignored[i] = fmt.Sprintf("the property on line %d", p.lines[key])
		}
	}
	return settings, nil
}

func (p *paste) parse(text string) error {
	if len(p.entries) == 0 {
		return badProperty(keyServers, "is missing, since the text has no properties; paste a Kafka client properties file")
	}
	// ParseProperties would guess at another encoding, and read a text that Mask doesn't see.
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		offset := strings.IndexFunc(text, func(r rune) bool { return r == 0 || r == utf8.RuneError })
		return &PropertyError{Line: usertext.PositionOf(text, offset).Line, Problem: "is not plain UTF-8 text"}
	}
	for _, e := range p.entries {
		if e.badEscape {
			return &PropertyError{Key: e.key, Line: e.line, Problem: `has a \u without four hexadecimal digits; write a backslash as \\`}
		}
	}
	var err error
	p.properties, err = ParseProperties([]byte(text))
	return err
}

func (p *paste) checkLines() error {
	byLine := func(a, b string) int { return cmp.Or(cmp.Compare(p.lines[a], p.lines[b]), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(p.properties), byLine) {
		value := p.properties[key]
		switch {
		case reference.MatchString(value):
			return unreadReference(key)
		case strings.Contains(value, encryptedMark):
			return badProperty(key, "has an encrypted password, but pasted properties don't use the server's key; give the password itself")
		case strings.Contains(value, mds5Mark):
			return badProperty(key, "has an {mds5} password, whose cipher is not published; give the password itself, which is stored encrypted")
		case isKnownKey(key), keyShape.MatchString(key) && value != "":
		case p.above(key) == keyJAAS && !strings.HasSuffix(strings.TrimSpace(p.properties[keyJAAS]), ";"):
			return badProperty(keyJAAS, "is cut short before line %d; end each of its lines but the last with a backslash, with no space after it", p.lines[key])
		case !p.isOrdinary(key):
			return badProperty(key, "is not a client property, and may be a piece of a secret; remove it, or end the line above with a backslash if this one continues it")
		}
	}
	return nil
}

func (p *paste) index(key string) int {
	return slices.IndexFunc(p.entries, func(e entry) bool { return e.key == key })
}

// above is the key before this one, if any.
func (p *paste) above(key string) string {
	if i := p.index(key); i > 0 {
		return p.entries[i-1].key
	}
	return ""
}

// isOrdinary reports whether a line is some other program's setting, and no secret runs on into it.
func (p *paste) isOrdinary(key string) bool {
	i := p.index(key)
	if i < 0 || !p.entries[i].separated || isSecretKey(p.above(key)) {
		return false
	}
	return keyShape.MatchString(key) || plainSetting.MatchString(key+"="+p.properties[key])
}

func unreadReference(key string) error {
	return badProperty(key, "has a ${…} reference, but pasted properties don't read the server's files or environment; give the value itself")
}

// checkSettings refuses what Text couldn't write back, or would give a secret away by writing.
func (p *paste) checkSettings(s Settings) error {
	const swallowed = "runs on into a secret; check its quotes, and for a backslash at the end of its line"
	usernameKey, passwordKey := s.plainKeys()
	switch password := string(s.Password); {
	case reference.MatchString(password):
		return unreadReference(loginKey(p.properties, passwordKey))
	case onlyPlaceholders.MatchString(password):
		return badProperty(loginKey(p.properties, passwordKey), "has stars in place of the password; give the password again")
	case s.Username != strings.TrimSpace(s.Username):
		return badProperty(keyJAAS, "has a username that starts or ends with a space")
	case s.OAuth != nil && strings.Contains(strings.Join(slices.Collect(maps.Values(s.OAuth.Extensions)), ""), ","):
		return badProperty(keyJAAS, "has an extension with a comma, which only a cluster in the configuration file can have")
	case s.OAuth != nil && s.OAuth.Trusted != "":
		return badProperty(keyJAAS, "has a trust store for the token endpoint, which only a cluster in the configuration file can have")
	}
	shown := [][2]string{{usernameKey, s.Username}, {keyClientID, s.ClientID}}
	if s.OAuth != nil {
		s.OAuth.write(func(key, value string) { shown = append(shown, [2]string{key, value}) })
	}
	for _, pair := range shown {
		switch key := loginKey(p.properties, pair[0]); {
		case reference.MatchString(pair[1]):
			return unreadReference(key)
		case swallowedSecret.MatchString(pair[1]):
			return badProperty(key, swallowed)
		}
	}
	for i, server := range s.Servers {
		if !plainAddress.MatchString(server) || swallowedSecret.MatchString(server) {
			return badProperty(keyServers, "%s", notHostPort(i))
		}
	}
	return nil
}

func sameServers(a, b Settings) bool {
	set := func(servers []string) []string { return slices.Compact(slices.Sorted(slices.Values(servers))) }
	return slices.Equal(set(a.Servers), set(b.Servers))
}

// changesFrom names what differs in where a password goes, and how.
func (s Settings) changesFrom(kept Settings) []string {
	var changed []string
	if !sameServers(s, kept) {
		changed = append(changed, keyServers)
	}
	if s.securityProtocol() != kept.securityProtocol() {
		changed = append(changed, keyProtocol)
	}
	if s.TLS != nil && kept.TLS != nil && s.TLS.Trusted != kept.TLS.Trusted {
		changed = append(changed, string(TrustStore))
	}
	if s.TLS != nil && kept.TLS != nil && s.TLS.AnyHost && !kept.TLS.AnyHost {
		changed = append(changed, keyHostCheck)
	}
	if s.OAuth != nil && kept.OAuth != nil && s.OAuth.Endpoint != kept.OAuth.Endpoint {
		changed = append(changed, keyEndpoint)
	}
	if s.Mechanism != kept.Mechanism || s.DelegationToken != kept.DelegationToken {
		changed = append(changed, keyMechanism)
	}
	if s.Username != kept.Username {
		changed = append(changed, "the user name")
	}
	return changed
}

// locate gives an error its line, and takes out whatever may be a secret.
func (p *paste) locate(err error) error {
	var bad *PropertyError
	if !errors.As(err, &bad) {
		return &PropertyError{Problem: "can't be read as key=value"}
	}
	key := bad.Key
	if upload, given := p.upload(key); given && !upload.Drop {
		return &PropertyError{Key: string(upload.Store), Problem: bad.Problem}
	}
	// A misspelt key comes in quotes.
	if bare, err := strconv.Unquote(key); err == nil && p.lines[key] == 0 {
		key = bare
	}
	located := &PropertyError{Problem: cmp.Or(bad.unquoted, bad.Problem), Line: cmp.Or(bad.Line, p.lines[key])}
	if isKnownKey(key) || key == string(KeyStore) {
		located.Key = bad.Key
	}
	return located
}
