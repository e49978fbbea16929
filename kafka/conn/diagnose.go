package conn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Cause is why a cluster can't be used. Each calls for another remedy.
type Cause string

// The causes.
const (
	Unreachable   Cause = "unreachable"
	WrongPassword Cause = "wrong-password"
	// WrongProtocol is a listener that wants another security protocol or mechanism.
	WrongProtocol Cause = "wrong-protocol"
)

// Failure is a failed connection, in words for a person.
type Failure struct {
	Cause   Cause
	Message string
	err     error
}

func (f *Failure) Error() string { return f.Message }
func (f *Failure) Unwrap() error { return f.err }

// Diagnose explains an error from a franz-go client that was made from these settings.
func (s Settings) Diagnose(err error) *Failure {
	fail := func(cause Cause, format string, args ...any) *Failure {
		return &Failure{Cause: cause, Message: fmt.Sprintf(format, args...), err: err}
	}
	servers := strings.Join(s.Servers, ", ")
	var (
		dns       *net.DNSError
		dial      *net.OpError
		firstRead *kgo.ErrFirstReadEOF
	)
	if errors.As(err, &dial) && dial.Addr != nil {
		servers = dial.Addr.String()
	}
	hungUp := errors.As(err, &firstRead) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fail(WrongPassword, "the broker refused the user name or password of %s (%s)", s.Username, s.Mechanism)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fail(WrongProtocol, "the listener at %s doesn't offer %s", servers, s.Mechanism)
	case errors.Is(err, kerr.IllegalSaslState):
		return fail(WrongProtocol, "the listener at %s takes no login; set security.protocol to PLAINTEXT", servers)
	case firstRead != nil && s.Mechanism == "":
		return fail(WrongProtocol, "the listener at %s closed the connection; it probably wants a SASL login or TLS", servers)
	case hungUp:
		return fail(Unreachable, "%s closed the connection without an answer", servers)
	case errors.As(err, &dns):
		return fail(Unreachable, "the host name %s can't be resolved", dns.Name)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fail(Unreachable, "%s refused the connection", servers)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return fail(Unreachable, "%s didn't answer in time", servers)
	}
	return fail(Unreachable, "%s can't be reached: %v", servers, err)
}
