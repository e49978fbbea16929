package conn

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// RegistryForm is a registry as the configuration's schema_registry and the browser give it. Nothing in it names a file.
type RegistryForm struct {
	URL, Username   string
	Password, Token Secret
	// CA, Certificate and Key are PEM.
	CA, Certificate  string
	Key, KeyPassword Secret
}

// Registry checks a form. An error is a PropertyError, whose Key is url, username, password, token, ca, certificate, key or key_password.
func (f RegistryForm) Registry() (Registry, error) {
	r := Registry{Username: strings.TrimSpace(f.Username), Password: f.Password, Token: Secret(strings.TrimSpace(string(f.Token)))}
	var err error
	if r.URLs, err = ParseRegistryURLs(f.URL); err != nil {
		return Registry{}, badProperty("url", "%v", err)
	}
	switch {
	case strings.Contains(r.Username, ":") || strings.ContainsFunc(r.Username, unicode.IsControl):
		return Registry{}, badProperty("username", "can't hold a colon or a control character; the password goes apart")
	case r.Username == "" && r.Password != "":
		return Registry{}, badProperty("username", "is missing, though there is a password")
	case r.Username != "" && r.Password == "":
		return Registry{}, badProperty("password", "is missing, though there is a user name")
	case r.tokenProblem() != "":
		return Registry{}, badProperty("token", "%s", r.tokenProblem())
	}
	if r.TLS, err = f.stores(); err != nil {
		return Registry{}, err
	}
	if r.TLS != (TLS{}) && !slices.ContainsFunc(r.URLs, func(address string) bool { return strings.HasPrefix(address, "https:") }) {
		return Registry{}, badProperty("url", "must start with https://, or the certificates would not be used")
	}
	return r, nil
}

func (f RegistryForm) stores() (TLS, error) {
	hasKey, hasCertificate := strings.TrimSpace(string(f.Key)) != "", strings.TrimSpace(f.Certificate) != ""
	switch {
	case hasCertificate && !hasKey:
		return TLS{}, badProperty("key", "is missing, though there is a client certificate")
	case !hasKey && f.KeyPassword != "":
		return TLS{}, badProperty("key", "is missing, though there is a password for it")
	}
	stores, err := readTLS(map[string]string{keyTrusted: f.CA, keyChain: f.Certificate, keyKey: string(f.Key), keyKeyPassword: string(f.KeyPassword)}, noFiles)
	if bad, ok := errors.AsType[*PropertyError](err); ok {
		bad.Key = map[string]string{keyTrusted: "ca", keyTrustStorePassword: "ca", keyChain: "certificate", keyKey: "key", keyKeyStorePassword: "key", keyKeyPassword: "key_password"}[bad.Key]
	}
	if err != nil {
		return TLS{}, err
	}
	return *stores, nil
}
