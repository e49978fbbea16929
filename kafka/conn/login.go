package conn

import (
	"cmp"
	"slices"
	"strings"
)

const mds5Mark = "{mds5}"

var loginKeys = []string{keyJAAS, keyMechanism, keyUsername, keyPassword}

func (s Settings) lacksLogin() bool {
	return s.Mechanism != "" && (s.Username == "" || s.Password == "")
}

func (s Settings) missingLogin() error {
	if s.OAuth != nil {
		return badProperty(keyJAAS, "must give a clientId and a clientSecret (or set %s and %s)", keyOAuthID, keyOAuthSecret)
	}
	return badProperty(keyJAAS, "must give a username and a password (or set %s and %s)", keyUsername, keyPassword)
}

// plainKeys are the properties that hold this login outside a JAAS line.
func (s Settings) plainKeys() (username, password string) {
	if s.OAuth != nil {
		return keyOAuthID, keyOAuthSecret
	}
	return keyUsername, keyPassword
}

func unreadableMDS5(key string) error {
	return badProperty(key, "has an {mds5} password, whose cipher is not published; encrypt the plain one with kastellan encrypt-password, or give it as ${env:NAME} or ${file:PATH}")
}

// refuseUnused refuses settings that whoever wrote them must believe to be in force.
func refuseUnused(properties map[string]string, keys []string, remedy string) error {
	for _, key := range keys {
		if strings.TrimSpace(properties[key]) != "" {
			return badProperty(key, "is set, but would not be used, and it bears on security; %s, or remove it", remedy)
		}
	}
	return nil
}

func (s *Settings) readLogin(properties map[string]string, files storeReader) error {
	const choices = Plain + ", " + ScramSHA256 + ", " + ScramSHA512 + " or " + OAuthBearer
	switch s.Mechanism = strings.ToUpper(strings.TrimSpace(properties[keyMechanism])); s.Mechanism {
	case Plain, ScramSHA256, ScramSHA512, OAuthBearer:
	case "":
		return badProperty(keyMechanism, "is missing; use "+choices)
	case "GSSAPI":
		return badProperty(keyMechanism, "is GSSAPI, but Kerberos is not supported; use "+choices)
	default:
		const advice = "is not supported; use " + choices
		return badValue(keyMechanism, s.Mechanism, "is %s, which "+advice, "names a mechanism that "+advice)
	}
	options, err := s.jaasOptions(properties[keyJAAS])
	if err != nil {
		return err
	}
	if s.Mechanism == OAuthBearer {
		err = cmp.Or(refuseUnused(properties, []string{keyUsername, keyPassword}, "give a client id and secret"), s.readOAuth(properties, options, files))
	} else {
		err = cmp.Or(refuseUnused(properties, []string{keyEndpoint, keyOAuthID, keyOAuthSecret}, "set "+keyMechanism+" to "+OAuthBearer), s.readPassword(properties, options))
	}
	if _, key := s.plainKeys(); err == nil && strings.HasPrefix(string(s.Password), mds5Mark) {
		return unreadableMDS5(loginKey(properties, key))
	}
	return err
}

// loginKey is key, unless that part of the login is left to a JAAS line.
func loginKey(properties map[string]string, key string) string {
	if properties[key] == "" && properties[keyJAAS] != "" {
		return keyJAAS
	}
	return key
}

// jaasOptions takes a module by its last name, so that a vendor's copy of one counts as Kafka's.
func (s *Settings) jaasOptions(line string) (map[string]string, error) {
	if strings.TrimSpace(line) == "" {
		return nil, nil
	}
	module, err := parseJAAS(line)
	if err != nil {
		return nil, badProperty(keyJAAS, "%v", err)
	}
	modules := []string{"PlainLoginModule", "ScramLoginModule"}
	if s.Mechanism == OAuthBearer {
		modules = []string{"OAuthBearerLoginModule"}
	}
	if !slices.ContainsFunc(modules, func(name string) bool { return strings.HasSuffix(module.class, "."+name) }) {
		return nil, badProperty(keyJAAS, "must name Kafka's %s, since the mechanism is %s", strings.Join(modules, " or "), s.Mechanism)
	}
	return module.options, nil
}

func (s *Settings) readPassword(properties, options map[string]string) error {
	username, password := strings.TrimSpace(properties[keyUsername]), properties[keyPassword]
	if username != "" && options["username"] != "" || password != "" && options["password"] != "" {
		return badProperty(keyJAAS, "and %s or %s both give a login; keep one", keyUsername, keyPassword)
	}
	s.Username, s.Password = cmp.Or(username, options["username"]), Secret(cmp.Or(password, options["password"]))
	if s.DelegationToken = strings.EqualFold(options["tokenauth"], "true"); s.DelegationToken && s.Mechanism == Plain {
		return badProperty(keyJAAS, "logs in with a delegation token, which needs %s to be %s or %s", keyMechanism, ScramSHA256, ScramSHA512)
	}
	return nil
}
