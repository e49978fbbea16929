package kafkatest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// The passwords of the stores, and the subject of the client certificate, which is a super user.
const (
	StorePassword = "store-secret"
	KeyPassword   = "key-secret"
	ClientSubject = "CN=console,OU=ops,O=Example"
)

// Identity is a key with its certificates, its own first.
type Identity struct {
	Key   *ecdsa.PrivateKey
	Chain []*x509.Certificate
}

// Issue signs a certificate, which lasts a day unless the template says otherwise. The zero Identity makes a root.
func (id Identity) Issue(template x509.Certificate) Identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	template.NotBefore, template.BasicConstraintsValid = time.Now().Add(-72*time.Hour), true
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(24 * time.Hour)
	}
	if template.IsCA {
		template.KeyUsage = x509.KeyUsageCertSign
	}
	parent, signer := &template, key
	if id.Key != nil {
		parent, signer = id.Chain[0], id.Key
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), signer)
	if err != nil {
		panic(err)
	}
	certificate, _ := x509.ParseCertificate(der)
	return Identity{key, append([]*x509.Certificate{certificate}, id.Chain...)}
}

// NewAuthority makes a root that nobody trusts yet.
func NewAuthority(name string) Identity {
	return Identity{}.Issue(x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true})
}

// KeyPEM is the key, unencrypted.
func (id Identity) KeyPEM() string {
	der, _ := x509.MarshalPKCS8PrivateKey(id.Key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// ChainPEM is the certificates.
func (id Identity) ChainPEM() (text string) {
	for _, certificate := range id.Chain {
		text += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return text
}

// File is the path of a store of the Encrypted profile:
//
//	trust.jks, trust.p12, ca.pem     the authority
//	client.jks                       the client's key, under KeyPassword
//	client.p12, client.pem           the same, with no password of its own
//	both.jks, both.p12               that and the authority
func (b *Broker) File(name string) string {
	return filepath.Join(b.dir, name)
}

// writeStores has keytool write every JKS and PKCS12 store. The client's certificate comes
// from an intermediate authority, so a client must send its whole chain.
func (b *Broker) writeStores(ctx context.Context) error {
	b.Authority = NewAuthority("Test authority")
	b.Server = b.Authority.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "broker"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	b.Client = b.Authority.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "Test clients"}, IsCA: true}).
		Issue(x509.Certificate{Subject: pkix.Name{CommonName: "console", OrganizationalUnit: []string{"ops"}, Organization: []string{"Example"}}})
	source, err := pkcs12.Modern.Encode(b.Client.Key, b.Client.Chain[0], b.Client.Chain[1:], StorePassword)
	write := func(name, text string) error { return os.WriteFile(b.File(name), []byte(text), 0o600) }
	err = errors.Join(err, write("source.p12", string(source)), write("ca.pem", b.Authority.ChainPEM()),
		write("server.pem", b.Server.KeyPEM()+b.Server.ChainPEM()), write("client.pem", b.Client.KeyPEM()+b.Client.ChainPEM()))
	addKey := []string{"-importkeystore", "-srckeystore", "source.p12", "-srcstorepass", StorePassword, "-srcalias", "1"}
	addAuthority := []string{"-importcert", "-alias", "ca", "-file", "ca.pem"}
	keytool := func(store string, args ...string) {
		kind := map[string]string{".jks": "JKS", ".p12": "PKCS12"}[filepath.Ext(store)]
		command := exec.CommandContext(ctx, "keytool", append(args, "-J-XX:TieredStopAtLevel=1", "-noprompt", "-keystore", store, "-storetype", kind, "-storepass", StorePassword)...)
		command.Dir = b.dir
		if output, failed := command.CombinedOutput(); failed != nil {
			err = errors.Join(err, fmt.Errorf("keytool for %s: %w\n%s", store, failed, output))
		}
	}
	keytool("client.jks", append(addKey, "-destkeypass", KeyPassword)...)
	keytool("client.p12", addKey...)
	for _, extension := range []string{".jks", ".p12"} {
		keytool("trust"+extension, addAuthority...)
		keytool("both"+extension, addAuthority...)
		keytool("both"+extension, addKey...)
	}
	return err
}
