package web

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"kastellan/store/config"
	"kastellan/web/front"
)

// secureListener speaks HTTPS.
type secureListener struct{ net.Listener }

func urlOf(listener net.Listener) string {
	_, secure := listener.(secureListener)
	return schemeOf(secure) + listener.Addr().String()
}

func schemeOf(secure bool) string {
	if secure {
		return "https://"
	}
	return "http://"
}

// ports opens a process's listeners, which share its certificate.
type ports struct {
	// certificate is nil if the configuration has none.
	certificate  *front.Certificate
	stopWatching context.CancelFunc
	opened       []net.Listener
}

// newPorts loads the certificate, and takes up its renewals until close is called.
func newPorts(ctx context.Context, files config.TLS, log *slog.Logger) (_ *ports, err error) {
	p := &ports{stopWatching: func() {}}
	if files.On() {
		if p.certificate, err = front.LoadCertificate(files, log); err != nil {
			return nil, err
		}
		ctx, p.stopWatching = context.WithCancel(ctx)
		go p.certificate.Watch(ctx)
	}
	return p, nil
}

// open gives nil for an empty address. An error starts with the address's key in the configuration.
func (p *ports) open(ctx context.Context, key, address string, secure bool) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil && key == "listen" {
		return nil, err // It starts with that word.
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if secure {
		listener = secureListener{p.certificate.Secure(listener)}
	}
	p.opened = append(p.opened, listener)
	return listener, nil
}

func (p *ports) close() {
	p.stopWatching()
	for _, listener := range p.opened {
		_ = listener.Close() // Its server has closed it, unless the start failed.
	}
}

// reachable turns the address of every interface, which can't be called, into loopback.
func reachable(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

// localURL is the console that listens at an address, as a program on its machine reaches it.
func localURL(configuration config.Config, address string) string {
	return schemeOf(configuration.TLS.On()) + reachable(address) + configuration.PathPrefix
}
