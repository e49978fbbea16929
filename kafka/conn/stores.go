package conn

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	keystore "github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
	"software.sslmate.com/src/go-pkcs12"

	"kastellan/kafka/usertext"
)

// The errors of a store follow its name. A library's own may quote the file, so none is passed on.
var (
	errStorePassword = errors.New("doesn't open with this password")
	errKeyPassword   = errors.New("has a key that doesn't open with this password")
	errDamaged       = errors.New("is damaged or cut short; copy it again, as a binary file")
	errSeveralKeys   = errors.New("has more than one private key; keep one in a store of its own, with keytool -importkeystore -srcalias")
	errCertificate   = errors.New("has a certificate that can't be read")
)

// contents is what a key store or trust store holds.
type contents struct {
	key          crypto.PrivateKey
	certificates []*x509.Certificate
}

// storeFile is a JKS, PKCS12 or PEM file, with what opens it.
type storeFile struct {
	data                  []byte
	password, keyPassword string
	// wantsKey is false for a trust store, whose keys stay closed.
	wantsKey bool
}

// open goes by the content and not by the declared type, much as Java does.
func (f storeFile) open() (found contents, err error) {
	defer func() {
		// The libraries hand lengths from the file to ciphers, which panic at a wrong one.
		if recover() != nil {
			found, err = contents{}, errDamaged
		}
	}()
	switch {
	case len(f.data) == 0:
		return contents{}, errors.New("is empty")
	case bytes.HasPrefix(f.data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return f.openJKS()
	case bytes.HasPrefix(f.data, []byte{0xce, 0xce, 0xce, 0xce}):
		return contents{}, errors.New("is a JCEKS store; convert it with keytool -importkeystore -deststoretype PKCS12")
	// An ASN.1 sequence with a long length, which no text starts with.
	case len(f.data) > 1 && f.data[0] == 0x30 && f.data[1]&0xf8 == 0x80:
		if certificates, err := x509.ParseCertificates(f.data); err == nil {
			return contents{certificates: certificates}, nil
		}
		return f.openPKCS12()
	}
	if text := usertext.Decode(f.data); strings.Contains(text, "BEGIN") {
		return f.openPEM(text)
	}
	return contents{}, errors.New("is not in JKS, PKCS12 or PEM format")
}

func (f storeFile) openJKS() (contents, error) {
	// The library takes each byte of a password for one of Java's characters.
	password, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(f.password))
	keyPassword, keyErr := charmap.ISO8859_1.NewEncoder().Bytes([]byte(f.keyPassword))
	if err != nil || keyErr != nil {
		return contents{}, errors.New("is a JKS store, whose passwords can be read only in Latin-1; change them with keytool -storepasswd and -keypasswd")
	}
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	// The digest comes after the entries. With no password, Java doesn't check it either.
	switch err := store.Load(bytes.NewReader(f.data), password); {
	case err != nil && err.Error() != "got invalid digest":
		return contents{}, errDamaged
	case err != nil && f.password != "":
		return contents{}, errStorePassword
	}
	var found contents
	for _, alias := range store.Aliases() {
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias) // Another kind of entry has none.
		if trusted, err := store.GetTrustedCertificateEntry(alias); err == nil {
			chain = []keystore.Certificate{trusted.Certificate}
		}
		if !f.wantsKey {
			// Java trusts a key's own certificate, but not those that signed it.
			chain = chain[:min(1, len(chain))]
		} else if store.IsPrivateKeyEntry(alias) {
			entry, err := store.GetPrivateKeyEntry(alias, keyPassword)
			if err != nil {
				return contents{}, errKeyPassword
			}
			if err := found.addKey(x509.ParsePKCS8PrivateKey(entry.PrivateKey)); err != nil {
				return contents{}, err
			}
		}
		for _, certificate := range chain {
			if err := found.addCertificate(certificate.Content); err != nil {
				return contents{}, err
			}
		}
	}
	return found, nil
}

func (f storeFile) openPKCS12() (contents, error) {
	if rounds(f.data) > maxRounds {
		return contents{}, errCostly
	}
	certificates, err := pkcs12.DecodeTrustStore(f.data, f.password)
	if err != nil && strings.Contains(err.Error(), "no MAC") {
		// Java opens a store that has no password with any.
		certificates, err = pkcs12.DecodeTrustStore(f.data, "")
	}
	if err == nil {
		return contents{certificates: certificates}, nil
	}
	key, first, others, err := pkcs12.DecodeChain(f.data, f.password)
	switch {
	case err == nil:
		return contents{key, append([]*x509.Certificate{first}, others...)}, nil
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return contents{}, errStorePassword
	case strings.Contains(err.Error(), "exactly one key"):
		return contents{}, errSeveralKeys
	case strings.Contains(err.Error(), "private key missing"):
		return contents{}, errors.New("has no private key, and no certificate that is marked as trusted; use the certificates as PEM, or add them with keytool -importcert")
	}
	return contents{}, errors.New("can't be read as PKCS12: it is damaged, its key has a password of its own, or its cipher is unusual; write it again with keytool -importkeystore")
}

func (c *contents) addKey(key crypto.PrivateKey, err error) error {
	switch {
	case err != nil:
		return errors.New("has a private key that can't be read; RSA, EC and Ed25519 keys are supported")
	case c.key != nil:
		return errSeveralKeys
	}
	c.key = key
	return nil
}

func (c *contents) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return errCertificate
	}
	c.certificates = append(c.certificates, certificate)
	return nil
}

// chain is the key's certificate and then its issuers. A store may hold them in any order, among others.
func (c contents) chain() ([]*x509.Certificate, error) {
	signer, ok := c.key.(crypto.Signer)
	if !ok {
		return nil, errors.New("has no private key; a file with only certificates is a trust store")
	}
	public, _ := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	var chain []*x509.Certificate
	next := func(other *x509.Certificate) bool {
		if len(chain) == 0 {
			return public != nil && public.Equal(other.PublicKey)
		}
		last := chain[len(chain)-1]
		return !signedItself(last) && issued(other, last) && !slices.ContainsFunc(chain, other.Equal)
	}
	for i := slices.IndexFunc(c.certificates, next); i >= 0; i = slices.IndexFunc(c.certificates, next) {
		chain = append(chain, c.certificates[i])
	}
	if len(chain) == 0 {
		return nil, errors.New("has no certificate that belongs to its private key")
	}
	return chain, nil
}

// issued goes by names and key ids. Whoever relies on a chain checks its signatures.
func issued(issuer, certificate *x509.Certificate) bool {
	return bytes.Equal(issuer.RawSubject, certificate.RawIssuer) &&
		(len(issuer.SubjectKeyId) == 0 || len(certificate.AuthorityKeyId) == 0 || bytes.Equal(issuer.SubjectKeyId, certificate.AuthorityKeyId))
}

func signedItself(certificate *x509.Certificate) bool {
	return issued(certificate, certificate)
}
