package conn

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
	"strings"
)

//nolint:gosec // These are the names of properties.
const (
	keyTrustStore         = "ssl.truststore.location"
	keyTrustStorePassword = "ssl.truststore.password"
	keyTrusted            = "ssl.truststore.certificates"
	keyKeyStore           = "ssl.keystore.location"
	keyKeyStorePassword   = "ssl.keystore.password"
	keyKeyPassword        = "ssl.key.password"
	keyKey                = "ssl.keystore.key"
	keyChain              = "ssl.keystore.certificate.chain"
	keyHostCheck          = "ssl.endpoint.identification.algorithm"
	keyTLSProtocol        = "ssl.protocol"
	keyTLSVersions        = "ssl.enabled.protocols"
)

var (
	storeKeys   = []string{keyTrustStore, keyTrusted, keyKeyStore, keyKey, keyChain, keyTrustStorePassword, keyKeyStorePassword, keyKeyPassword}
	tlsKeys     = []string{keyHostCheck, keyTLSProtocol, keyTLSVersions}
	tlsVersions = map[uint16]string{tls.VersionTLS12: "TLSv1.2", tls.VersionTLS13: "TLSv1.3"}
)

// TLS holds the stores as PEM, whatever they came as.
type TLS struct {
	// Trusted is empty for the system's authorities.
	Trusted string
	// Chain and Key are empty if there is no client certificate.
	Chain string
	Key   Secret
	// AnyHost leaves out the check of the broker's name. Its chain is verified all the same.
	AnyHost bool
	// Version is the only one allowed, or 0 for both TLS 1.2 and 1.3.
	Version uint16
}

// storeReader gives the file that a property names.
type storeReader func(key, location string) ([]byte, error)

func noFiles(key, _ string) ([]byte, error) {
	return nil, badProperty(key, "names a file, which is not read here")
}

func readTLS(properties map[string]string, files storeReader) (*TLS, error) {
	t := &TLS{}
	check, given := properties[keyHostCheck]
	switch strings.ToLower(strings.TrimSpace(check)) {
	case "https":
	case "", "none":
		t.AnyHost = given
	default:
		return nil, badProperty(keyHostCheck, "must be https, or have nothing after its = to leave host names unchecked")
	}
	var versionErr, trustErr error
	t.Version, versionErr = readVersion(properties)
	t.Trusted, trustErr = readTrust(properties, files)
	return t, cmp.Or(versionErr, trustErr, t.readIdentity(properties, files))
}

// readVersion passes over versions before TLS 1.2 in a list, as today's Java does.
func readVersion(properties map[string]string) (uint16, error) {
	enabled := strings.Fields(strings.ReplaceAll(strings.ToUpper(properties[keyTLSVersions]), ",", " "))
	v12, v13 := len(enabled) == 0 || slices.Contains(enabled, "TLSV1.2"), len(enabled) == 0 || slices.Contains(enabled, "TLSV1.3")
	switch strings.ToUpper(strings.TrimSpace(properties[keyTLSProtocol])) {
	case "", "TLS", "SSL", "TLSV1.3":
	case "TLSV1.2":
		v13 = false
	default:
		return 0, badProperty(keyTLSProtocol, "must be TLSv1.2 or TLSv1.3; remove it to allow both")
	}
	switch {
	case v12 && v13:
		return 0, nil
	case v12:
		return tls.VersionTLS12, nil
	case v13:
		return tls.VersionTLS13, nil
	}
	return 0, badProperty(keyTLSVersions, "must list TLSv1.2 or TLSv1.3, no higher than %s; remove it to allow both", keyTLSProtocol)
}

// storeAt gives a store that is either in a file or inline, with the key that it is under. That is empty if there is none.
func storeAt(properties map[string]string, files storeReader, fileKey, inlineKey string) (key string, data []byte, err error) {
	location, inline := strings.TrimSpace(properties[fileKey]), strings.TrimSpace(properties[inlineKey])
	switch {
	case location != "" && inline != "":
		return "", nil, badProperty(fileKey, "and %s are both given; keep one", inlineKey)
	case location != "":
		data, err = files(fileKey, location)
		return fileKey, data, err
	case inline != "":
		return inlineKey, []byte(inline), nil
	}
	return "", nil, nil
}

func readTrust(properties map[string]string, files storeReader) (string, error) {
	key, data, err := storeAt(properties, files, keyTrustStore, keyTrusted)
	if key == "" || err != nil {
		return "", err
	}
	found, err := storeFile{data: data, password: properties[keyTrustStorePassword]}.open()
	switch {
	case errors.Is(err, errStorePassword):
		return "", badStorePassword(properties, keyTrustStorePassword, "the trust store")
	case err != nil:
		return "", badProperty(key, "%v", err)
	case len(found.certificates) == 0:
		return "", badProperty(key, "has no certificates")
	}
	return encodeCertificates(found.certificates), nil
}

func (t *TLS) readIdentity(properties map[string]string, files storeReader) error {
	key, data, err := storeAt(properties, files, keyKeyStore, keyKey)
	switch chain := strings.TrimSpace(properties[keyChain]); {
	case err != nil:
		return err
	case key == keyKey:
		data = append(data, "\n"+chain...)
	case chain != "":
		return badProperty(keyChain, "is used only with %s; give that too, or remove it", keyKey)
	case key == "":
		return nil
	}
	// As in Java, a key with no password of its own has the store's.
	keyOpener := keyKeyPassword
	if properties[keyKeyPassword] == "" && properties[keyKeyStorePassword] != "" {
		keyOpener = keyKeyStorePassword
	}
	found, err := storeFile{data: data, password: properties[keyKeyStorePassword], keyPassword: properties[keyOpener], wantsKey: true}.open()
	switch {
	case errors.Is(err, errStorePassword):
		return badStorePassword(properties, keyKeyStorePassword, "the key store")
	case errors.Is(err, errKeyPassword):
		return badStorePassword(properties, keyKeyPassword, "the private key")
	case err != nil:
		return badProperty(key, "%v", err)
	}
	chain, err := found.chain()
	if err != nil {
		return badProperty(key, "%v", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(found.key)
	if err != nil {
		return badProperty(key, "has a kind of private key that is not supported")
	}
	t.Chain, t.Key = encodeCertificates(chain), Secret(encodePEM("PRIVATE KEY", der))
	return nil
}

// checkPasswordsHaveStores catches a store that was meant and is missing, as Java does.
func (t *TLS) checkPasswordsHaveStores(properties map[string]string) error {
	switch {
	case t == nil:
	case t.Trusted == "" && properties[keyTrustStorePassword] != "":
		return badProperty(keyTrustStorePassword, "is given, but no trust store is; add one, or remove this line to trust the system's authorities")
	case t.Key == "" && properties[keyKeyStorePassword] != "":
		return badProperty(keyKeyStorePassword, "is given, but no key store is; add one, or remove this line")
	}
	return nil
}

// trimPasswords drops the spaces around these, as Kafka does.
func trimPasswords(properties map[string]string) {
	for _, key := range []string{keyTrustStorePassword, keyKeyStorePassword, keyKeyPassword, keyOAuthSecret} {
		if password, given := properties[key]; given {
			properties[key] = strings.TrimSpace(password)
		}
	}
}

func badStorePassword(properties map[string]string, key, what string) error {
	switch password := properties[key]; {
	case password == "":
		return badProperty(key, "is missing, and %s doesn't open without it", what)
	case strings.HasPrefix(password, mds5Mark):
		return unreadableMDS5(key)
	}
	return badProperty(key, "is wrong: it doesn't open %s", what)
}

// certificate is the client's own, or nil.
func (t *TLS) certificate() *x509.Certificate {
	if t == nil || t.Chain == "" {
		return nil
	}
	return decodeCertificates(t.Chain)[0]
}

// subject keeps the certificate's own order, as Kafka does; pkix.Name would sort the parts.
func subject(certificate *x509.Certificate) string {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(certificate.RawSubject, &name) // It has been read before.
	return name.String()
}

// trustsBelowRoot reports whether a trusted certificate lacks its issuer. Java and Go take
// it as an anchor, but librdkafka needs a whole chain.
func (t *TLS) trustsBelowRoot() bool {
	trusted, own := decodeCertificates(t.Trusted), t.certificate()
	hasRoot := slices.ContainsFunc(trusted, signedItself)
	return slices.ContainsFunc(trusted, func(certificate *x509.Certificate) bool {
		// A store that serves as both has the client's own certificate, which is no broker's anchor.
		if hasRoot && certificate.Equal(own) && !certificate.IsCA && len(certificate.DNSNames)+len(certificate.IPAddresses) == 0 {
			return false
		}
		return !slices.ContainsFunc(trusted, func(issuer *x509.Certificate) bool { return issued(issuer, certificate) })
	})
}

// authorities is nil for the system's.
func authorities(trusted string) *x509.CertPool {
	if trusted == "" {
		return nil
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(trusted))
	return pool
}
