package front

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

// renewalCheck is the time between looks at the files. Their content is compared, since tools replace files, links and folders in many ways.
const renewalCheck = 5 * time.Second

// Certificate is what HTTPS listeners show, kept as its files have it.
type Certificate struct {
	files   config.TLS
	log     *slog.Logger
	current atomic.Pointer[tls.Certificate]
	// refusal is why the files were last passed over, so that it is logged once.
	refusal  string
	warnedAt time.Time
}

// LoadCertificate takes a certificate that has expired, and logs that, since a console that refused to start would copy no streams.
func LoadCertificate(files config.TLS, log *slog.Logger) (*Certificate, error) {
	pair, err := readPair(files)
	if err != nil {
		return nil, err
	}
	c := &Certificate{files: files, log: log}
	c.current.Store(pair)
	c.warnOfEnd(time.Now())
	return c, nil
}

// Secure has a listener speak HTTPS.
func (c *Certificate) Secure(listener net.Listener) net.Listener {
	return tls.NewListener(listener, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	})
}

// Watch takes up renewals until ctx ends.
func (c *Certificate) Watch(ctx context.Context) {
	for ticks := time.Tick(renewalCheck); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			c.renew(now)
			c.warnOfEnd(now)
		}
	}
}

func (c *Certificate) renew(now time.Time) {
	old := c.current.Load()
	pair, err := readPair(c.files)
	if err == nil && slices.EqualFunc(pair.Certificate, old.Certificate, bytes.Equal) {
		c.refusal = ""
		return
	}
	if err == nil {
		err = outOfDate(pair.Leaf, now)
	}
	switch {
	case err == nil:
		c.current.Store(pair)
		c.refusal, c.warnedAt = "", time.Time{}
		c.log.Info("the certificate is renewed", "file", c.files.CertFile, "expires", pair.Leaf.NotAfter)
	case err.Error() != c.refusal:
		c.refusal = err.Error()
		c.log.Error("the renewed certificate can't be used, so the old one stays", "error", err, "old_expires", old.Leaf.NotAfter)
	}
}

// warnOfEnd speaks once a day in the last tenth of a certificate's life, by when any renewal is overdue.
func (c *Certificate) warnOfEnd(now time.Time) {
	leaf := c.current.Load().Leaf
	if now.Sub(c.warnedAt) < 24*time.Hour {
		return
	}
	if err := outOfDate(leaf, now); err != nil {
		c.warnedAt = now
		c.log.Error("browsers and workers will refuse the certificate", "file", c.files.CertFile, "error", err)
	} else if leaf.NotAfter.Sub(now) < leaf.NotAfter.Sub(leaf.NotBefore)/10 {
		c.warnedAt = now
		c.log.Warn("the certificate expires soon, and hasn't been renewed", "file", c.files.CertFile, "expires", leaf.NotAfter)
	}
}

func outOfDate(leaf *x509.Certificate, now time.Time) error {
	switch {
	case now.After(leaf.NotAfter):
		return fmt.Errorf("it expired at %s", leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("it is not valid until %s", leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}

func readPair(files config.TLS) (*tls.Certificate, error) {
	chain, chainErr := readPEM("tls.cert_file", files.CertFile, "CERTIFICATE")
	key, keyErr := readPEM("tls.key_file", files.KeyFile, "PRIVATE KEY")
	if err := errors.Join(chainErr, keyErr); err != nil {
		return nil, err
	}
	if strings.Contains(key, "BEGIN ENCRYPTED") || strings.Contains(key, "4,ENCRYPTED") {
		return nil, fmt.Errorf("tls.key_file: %s has a passphrase; write the key without one, with openssl pkey", files.KeyFile)
	}
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	// The decoder skips what is damaged, such as the end of a chain that is still being written.
	if begun := strings.Count(chain, "-----BEGIN CERTIFICATE-----"); begun != strings.Count(chain, "-----END CERTIFICATE-----") || err == nil && begun != len(pair.Certificate) {
		return nil, fmt.Errorf("tls.cert_file: a certificate in %s is cut off or damaged", files.CertFile)
	}
	if err != nil {
		return nil, fmt.Errorf("tls: %s must be the key of the first certificate in %s: %s", files.KeyFile, files.CertFile, strings.TrimPrefix(err.Error(), "tls: "))
	}
	return &pair, nil
}

func readPEM(setting, path, block string) (string, error) {
	file, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	text := usertext.Decode(file)
	if !strings.Contains(text, block+"-----") {
		return "", fmt.Errorf("%s: %s has no %s in PEM, which starts with -----BEGIN", setting, path, strings.ToLower(block))
	}
	return text, nil
}
