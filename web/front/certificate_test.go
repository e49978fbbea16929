package front

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/kafkatest"
	"kastellan/store/config"
)

var authority = kafkatest.NewAuthority("A private CA")

func issue() kafkatest.Identity {
	return authority.Issue(x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

func filesIn(t *testing.T) config.TLS {
	dir := t.TempDir()
	return config.TLS{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
}

func write(t *testing.T, files config.TLS, chain, key string) {
	for path, text := range map[string]string{files.CertFile: chain, files.KeyFile: key} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMistakesInTheFilesAreNamed(t *testing.T) {
	own, other, files := issue(), issue(), filesIn(t)
	if _, err := readPair(files); err == nil || !strings.Contains(err.Error(), "tls.cert_file: open "+files.CertFile) {
		t.Errorf("with no files: %v", err)
	}
	chain, key := own.ChainPEM(), own.KeyPEM()
	for _, c := range []struct{ chain, key, want string }{
		{key, chain, "cert.pem has no certificate in PEM"},
		{string(own.Chain[0].Raw), key, "cert.pem has no certificate in PEM"},
		{chain, "", "key.pem has no private key in PEM"},
		{chain, other.KeyPEM(), "key.pem must be the key of the first certificate in"},
		{authority.ChainPEM() + chain, key, "key.pem must be the key of the first certificate in"},
		{chain, strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE"), "key.pem has a passphrase"},
		{chain + authority.ChainPEM()[:200], key, "cert.pem is cut off or damaged"},
	} {
		write(t, files, c.chain, c.key)
		if _, err := readPair(files); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	both := "\ufeff" + strings.ReplaceAll(key+chain, "\n", "\r\n")
	write(t, files, both, both)
	if _, err := readPair(files); err != nil {
		t.Errorf("one file, as Notepad saves it: %v", err)
	}
}

func TestARenewalIsTakenUpUnlessItIsBroken(t *testing.T) {
	first, second, files := issue(), issue(), filesIn(t)
	write(t, files, first.ChainPEM(), first.KeyPEM())
	var log bytes.Buffer
	certificate := must(LoadCertificate(files, NewLog(&log, config.Log{})))
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Listener = certificate.Secure(server.Listener)
	server.Start()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(authority.Chain[0])
	dial := func(version uint16) (net.Conn, error) {
		return (&tls.Dialer{Config: &tls.Config{RootCAs: roots, MinVersion: version, MaxVersion: version}}).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	}
	if _, err := dial(tls.VersionTLS11); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("TLS 1.1: %v", err)
	}
	for _, step := range []struct {
		chain, key string
		at         time.Time
		shown      kafkatest.Identity
		logged     string
	}{
		{second.ChainPEM(), first.KeyPEM(), time.Now(), first, "the old one stays"},
		{second.ChainPEM(), second.KeyPEM(), second.Chain[0].NotBefore.Add(-time.Second), first, "not valid until"},
		{second.ChainPEM(), second.KeyPEM(), second.Chain[0].NotAfter.Add(time.Second), first, "expired at"},
		{second.ChainPEM(), second.KeyPEM(), time.Now(), second, "is renewed"},
	} {
		write(t, files, step.chain, step.key)
		certificate.renew(step.at)
		certificate.renew(step.at)
		if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, step.logged) {
			t.Errorf("want one line with %q in: %s", step.logged, text)
		}
		log.Reset()
		connection := must(dial(tls.VersionTLS12)).(*tls.Conn)
		if !connection.ConnectionState().PeerCertificates[0].Equal(step.shown.Chain[0]) || connection.Close() != nil {
			t.Errorf("at %q, the other certificate is shown", step.logged)
		}
	}
	end := second.Chain[0].NotAfter
	for _, now := range []time.Time{time.Now(), end.Add(-time.Minute), end.Add(-time.Second), end.Add(25 * time.Hour)} {
		certificate.warnOfEnd(now)
	}
	if text := log.String(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "expires soon") || !strings.Contains(text, "will refuse") {
		t.Errorf("near the end, the log is %s", text)
	}
}
