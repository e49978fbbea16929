package conn

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// The properties by which Confluent's serializers reach a registry.
//
//nolint:gosec // These are the names of properties.
const (
	KeyRegistryURL = registryPrefix + "url"
	registryPrefix = "schema.registry."
	keyBasicSource = "basic.auth.credentials.source"
	keyUserInfo    = "basic.auth.user.info"
	keyTokenSource = "bearer.auth.credentials.source"
	keyBearerToken = "bearer.auth.token"
)

var registryLoginKeys = []string{keyBasicSource, keyUserInfo, keyTokenSource, keyBearerToken}

// IsRegistryKey reports whether RegistryFromTrusted reads a property.
func IsRegistryKey(key string) bool {
	short, prefixed := strings.CutPrefix(key, registryPrefix)
	return key == KeyRegistryURL || slices.Contains(registryLoginKeys, short) || prefixed && (slices.Contains(storeKeys, short) || slices.Contains(tlsKeys, short))
}

// RegistryFromTrusted reads a registry from the client properties of a cluster, as FromTrusted reads the cluster.
func RegistryFromTrusted(properties map[string]string, dir string, cluster Settings) (Registry, error) {
	all := maps.Clone(properties)
	resolve, err := newResolver(all, dir)
	if err != nil {
		return Registry{}, err
	}
	own, written := map[string]string{}, map[string]string{}
	// A key with the prefix sorts after the one without, and so wins.
	for _, key := range slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return !IsRegistryKey(key) }) {
		short := strings.TrimPrefix(key, registryPrefix)
		written[short] = key
		if own[short], err = resolve.value(all[key]); err != nil {
			return Registry{}, badProperty(key, "%v", err)
		}
		if slices.Contains([]string{keyHostCheck, keyTrustStore, keyTrusted}, short) && strings.TrimSpace(own[short]) == "" && strings.TrimSpace(all[key]) != "" {
			return Registry{}, badProperty(key, "refers to something that is empty")
		}
	}
	trimPasswords(own)
	registry, err := readRegistry(own, cluster, func(key, location string) ([]byte, error) {
		data, err := readFile(dir, location)
		if err != nil {
			return nil, badProperty(key, "%v", err)
		}
		return data, nil
	})
	if bad, ok := errors.AsType[*PropertyError](err); ok {
		bad.Key = cmp.Or(written[bad.Key], registryPrefix+bad.Key)
	}
	return registry, err
}

// readRegistry takes properties without their prefix.
func readRegistry(properties map[string]string, cluster Settings, files storeReader) (r Registry, err error) {
	get := func(key string) string { return strings.TrimSpace(properties[key]) }
	addresses, inURL := withoutLogin(get("url"))
	if r.URLs, err = ParseRegistryURLs(addresses); err != nil {
		return r, badProperty("url", "%v", err)
	}
	switch source := strings.ToUpper(get(keyBasicSource)); {
	case source == "USER_INFO", source == "" && get(keyUserInfo) != "":
		user, password, _ := strings.Cut(get(keyUserInfo), ":")
		if r.Username, r.Password = user, Secret(password); user == "" || password == "" {
			return r, badProperty(keyUserInfo, "must be a user name, a colon and a password")
		}
	case source == "SASL_INHERIT" && cluster.Username != "" && cluster.OAuth == nil:
		r.Username, r.Password = cluster.Username, cluster.Password
	case source != "" && source != "URL":
		return r, badProperty(keyBasicSource, "must be USER_INFO, URL, or SASL_INHERIT beside a PLAIN or SCRAM login")
	case inURL != nil:
		password, _ := inURL.Password()
		r.Username, r.Password = inURL.Username(), Secret(password)
	}
	if source := strings.ToUpper(get(keyTokenSource)); source != "" && source != "STATIC_TOKEN" {
		return r, badProperty(keyTokenSource, "must be STATIC_TOKEN; the console fetches no token for a registry")
	}
	r.Token = Secret(get(keyBearerToken))
	if problem := r.tokenProblem(); problem != "" {
		return r, badProperty(keyBearerToken, "%s", problem)
	}
	stores, err := readTLS(properties, files)
	if err == nil {
		r.TLS = *stores
	}
	return r, err
}

// withoutLogin takes the logins out of a list of addresses, and gives the first.
func withoutLogin(list string) (clean string, login *url.Userinfo) {
	addresses := strings.Split(list, ",")
	for i, text := range addresses {
		if address, err := url.Parse(strings.TrimSpace(text)); err == nil && address.User != nil {
			login, address.User = cmp.Or(login, address.User), nil
			addresses[i] = address.String()
		}
	}
	return strings.Join(addresses, ","), login
}

func (r Registry) tokenProblem() string {
	switch {
	case r.Token != "" && r.Username != "":
		return "can't be used beside a user name and password; keep one login"
	case strings.ContainsFunc(string(r.Token), func(c rune) bool { return c <= ' ' || c > unicode.MaxASCII-1 }):
		return `has a space or a character that no token has; give it alone, without "Bearer"`
	}
	return ""
}
