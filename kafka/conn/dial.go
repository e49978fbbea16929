package conn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// These keep one silent address from using up a call's whole deadline. Among several, a probe can meet it twice.
const (
	maxDial          = 5 * time.Second
	maxDialOfSeveral = 3 * time.Second
)

// dialError is a connection that failed before the broker's first answer, with how far it got.
type dialError struct {
	address   string
	handshake bool
	// asked is whether the broker asked for a client certificate, and sent whether ours fitted the request.
	asked, sent bool
	err         error
}

func (e *dialError) Error() string { return e.err.Error() }
func (e *dialError) Unwrap() error { return e.err }

// dialer makes franz-go's connections.
type dialer struct {
	timeout  time.Duration
	tls      *TLS
	roots    *x509.CertPool
	identity *tls.Certificate
}

func (s Settings) dialer() (*dialer, error) {
	d := &dialer{timeout: min(s.Timeout, maxDial), tls: s.TLS}
	if len(s.Servers) > 1 {
		d.timeout = min(d.timeout, maxDialOfSeveral)
	}
	if s.TLS == nil {
		return d, nil
	}
	d.roots = authorities(s.TLS.Trusted)
	if s.TLS.Key != "" {
		identity, err := tls.X509KeyPair([]byte(s.TLS.Chain), []byte(s.TLS.Key))
		if err != nil {
			return nil, err
		}
		d.identity = &identity
	}
	return d, nil
}

// dial fails as franz-go expects of a broker that it should pass over: with a network error, and none of a context's.
func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.connect(ctx, network, address)
	if failure, failed := errors.AsType[*dialError](err); failed && ctx.Err() == nil {
		if timedOut(err) {
			failure.err = os.ErrDeadlineExceeded
		}
		if _, isNetwork := errors.AsType[*net.OpError](err); !isNetwork {
			return nil, &net.OpError{Op: "dial", Net: network, Err: failure}
		}
	}
	return conn, err
}

func (d *dialer) connect(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	plain, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, &dialError{address: address, err: err}
	}
	if d.tls == nil {
		return plain, nil
	}
	host, _, _ := net.SplitHostPort(address) // It has just been dialled.
	secure := &secureConn{progress: dialError{address: address, handshake: true}}
	client := tls.Client(plain, &tls.Config{
		ServerName: host, MinVersion: max(d.tls.Version, tls.VersionTLS12), MaxVersion: d.tls.Version,
		InsecureSkipVerify: true, //nolint:gosec // verify does it, by Java's rules.
		VerifyConnection:   func(state tls.ConnectionState) error { return d.verify(host, state.PeerCertificates) },
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			secure.progress.asked = true
			if secure.progress.sent = d.identity != nil && request.SupportsCertificate(d.identity) == nil; secure.progress.sent {
				return d.identity, nil
			}
			return &tls.Certificate{}, nil
		},
	})
	secure.Conn = client
	if err := client.HandshakeContext(ctx); err != nil {
		_ = plain.Close() // The handshake's error says more.
		return nil, secure.failed(err)
	}
	return secure, nil
}

func (d *dialer) verify(host string, chain []*x509.Certificate) error {
	options := x509.VerifyOptions{Roots: d.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	verified, err := chain[0].Verify(options)
	if err == nil && !d.tls.AnyHost {
		leaf := *chain[0]
		// Java and OpenSSL fall back on the common name, which is all that many brokers' certificates have.
		// An issuer's limits on names have not been checked against it, so under those it doesn't count.
		if len(leaf.DNSNames) == 0 && leaf.Subject.CommonName != "" && !slices.ContainsFunc(verified[0], limitsNames) {
			leaf.DNSNames = []string{leaf.Subject.CommonName}
		}
		err = leaf.VerifyHostname(host)
	}
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func limitsNames(issuer *x509.Certificate) bool {
	return len(issuer.PermittedDNSDomains)+len(issuer.ExcludedDNSDomains) > 0
}

// secureConn counts all until the first answer as the handshake: in TLS 1.3, a client hears
// only then that its certificate was refused.
type secureConn struct {
	net.Conn
	progress dialError
	answered atomic.Bool
}

func (c *secureConn) failed(err error) error {
	failure := c.progress
	failure.err = err
	return &failure
}

func (c *secureConn) explain(err error) error {
	if err == nil || c.answered.Load() || !c.progress.asked || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
		return err
	}
	return c.failed(err)
}

func (c *secureConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 {
		c.answered.Store(true)
	}
	return n, c.explain(err)
}

func (c *secureConn) Write(buffer []byte) (int, error) {
	n, err := c.Conn.Write(buffer)
	return n, c.explain(err)
}
