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

	"kastellan/kafka"
)

// Failure is a failed connection, in words for a person.
type Failure struct {
	Status  kafka.Status
	Message string
	err     error
}

func (f *Failure) Error() string { return f.Message }
func (f *Failure) Unwrap() error { return f.err }

// Diagnose explains an error from a franz-go client that was made from these settings.
func (s Settings) Diagnose(err error) *Failure {
	fail := func(status kafka.Status, format string, args ...any) *Failure {
		return &Failure{Status: status, Message: fmt.Sprintf(format, args...), err: err}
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
		return fail(kafka.WrongPassword, "the broker refused the user name or password of %s (%s)", s.Username, s.Mechanism)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fail(kafka.WrongProtocol, "the listener at %s doesn't offer %s", servers, s.Mechanism)
	case errors.Is(err, kerr.IllegalSaslState):
		return fail(kafka.WrongProtocol, "the listener at %s takes no login; set security.protocol to PLAINTEXT", servers)
	case firstRead != nil && s.Mechanism == "":
		return fail(kafka.WrongProtocol, "the listener at %s closed the connection; it probably wants a SASL login or TLS", servers)
	case hungUp:
		return fail(kafka.Unreachable, "%s closed the connection without an answer", servers)
	case errors.As(err, &dns):
		return fail(kafka.Unreachable, "the host name %s can't be resolved", dns.Name)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fail(kafka.Unreachable, "%s refused the connection", servers)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return fail(kafka.Unreachable, "%s didn't answer in time", servers)
	}
	return fail(kafka.Unreachable, "%s can't be reached: %v", servers, err)
}
