package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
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
	if dial, ok := errors.AsType[*dialError](err); ok {
		return s.DiagnoseAt(dial.address, err)
	}
	return s.diagnose(strings.Join(s.Servers, ", "), err)
}

// DiagnoseAt is Diagnose for one broker, whose address may have come from the cluster.
func (s Settings) DiagnoseAt(address string, err error) *Failure {
	failure := s.diagnose(address, err)
	if failure.Status == kafka.Unreachable && !slices.Contains(s.Servers, address) && !hungUp(err) {
		failure.Message = fmt.Sprintf("the cluster advertises a broker at %s, but %s; check advertised.listeners on that broker, and the way from here to it", address, failure.Message)
	}
	return failure
}

func (s Settings) diagnose(at string, err error) *Failure {
	if known, ok := errors.AsType[*Failure](err); ok {
		return known
	}
	status, message := s.loginProblem(at, err)
	if message == "" {
		status, message = s.tlsProblem(at, err)
	}
	if message == "" {
		status, message = s.hangUpProblem(at, err)
	}
	if message == "" {
		status, message = kafka.Unreachable, cmp.Or(networkProblem(at, err), fmt.Sprintf("%s can't be reached: %v", at, err))
	}
	return &Failure{Status: status, Message: message, err: err}
}

func (s Settings) loginProblem(at string, err error) (kafka.Status, string) {
	refused := errors.Is(err, kerr.SaslAuthenticationFailed)
	switch {
	case refused && s.OAuth != nil:
		return kafka.WrongPassword, fmt.Sprintf("the broker refused the token that the client %s was given; check its scope, and the audience and issuer that the broker expects", s.Username)
	case refused && s.DelegationToken:
		return kafka.WrongPassword, fmt.Sprintf("the broker refused the delegation token %s (%s); it has expired, or its id or HMAC is wrong", s.Username, s.Mechanism)
	case refused:
		return kafka.WrongPassword, fmt.Sprintf("the broker refused the user name or password of %s (%s)", s.Username, s.Mechanism)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return kafka.WrongProtocol, fmt.Sprintf("the listener at %s doesn't offer %s; set %s to one that it does", at, s.Mechanism, keyMechanism)
	case errors.Is(err, kerr.IllegalSaslState):
		return kafka.WrongProtocol, fmt.Sprintf("the listener at %s takes no login; set %s to %s", at, keyProtocol, protocolName(false, s.TLS != nil))
	}
	return "", ""
}

func (s Settings) tlsProblem(at string, err error) (kafka.Status, string) {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return kafka.BadCertificate, "the certificate of " + at + " " + brokerCertificateProblem(untrusted.UnverifiedCertificates[0], untrusted.Err)
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	dial, _ := errors.AsType[*dialError](err)
	switch {
	// franz-go has no type for this.
	case s.TLS == nil && strings.Contains(err.Error(), "tls alert record"):
		return kafka.WrongProtocol, fmt.Sprintf("the listener at %s wants TLS; set %s to %s", at, keyProtocol, protocolName(s.Mechanism != "", true))
	case dial == nil || !dial.handshake || timedOut(err) || errors.Is(err, context.Canceled):
		return "", ""
	case dial.asked:
		return kafka.BadCertificate, "the listener at " + at + " " + s.clientCertificateProblem(dial.sent)
	case notTLS || hungUp(err):
		return kafka.WrongProtocol, fmt.Sprintf("the listener at %s doesn't speak TLS; use the port of a TLS listener, or set %s to %s", at, keyProtocol, protocolName(s.Mechanism != "", false))
	}
	return kafka.WrongProtocol, fmt.Sprintf("the TLS handshake with %s failed (%v); check that both sides allow the same TLS version", at, dial.err)
}

func brokerCertificateProblem(certificate *x509.Certificate, err error) string {
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		names := slices.Clone(wrong.Certificate.DNSNames)
		for _, address := range certificate.IPAddresses {
			names = append(names, address.String())
		}
		return fmt.Sprintf("is for %s, not for the host name %s; connect by a name that it has, or leave %s empty to skip this check", cmp.Or(usertext.JoinSome(names, 5), "no host"), wrong.Host, keyHostCheck)
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return fmt.Sprintf("is not trusted: it was issued by %s; put that authority's certificate in the trust store", usertext.Quote(certificate.Issuer.String()))
	}
	return cmp.Or(validityProblem(certificate), fmt.Sprintf("is not trusted (%v)", err))
}

func validityProblem(certificate *x509.Certificate) string {
	switch now := time.Now(); {
	case now.After(certificate.NotAfter):
		return "expired on " + certificate.NotAfter.Format(time.DateOnly) + "; renew it"
	case now.Before(certificate.NotBefore):
		return "is not valid before " + certificate.NotBefore.Format(time.RFC3339) + "; check the clocks"
	}
	return ""
}

func (s Settings) clientCertificateProblem(sent bool) string {
	certificate := s.TLS.certificate()
	if certificate == nil {
		return "wants a client certificate, and none is set; add a key store"
	}
	refused := "refused the client certificate " + usertext.Quote(subject(certificate))
	if problem := validityProblem(certificate); problem != "" {
		return refused + ", which " + problem
	}
	if !sent {
		return fmt.Sprintf("%s, since it doesn't trust its issuer, %s; use one from an authority in the broker's trust store", refused, usertext.Quote(certificate.Issuer.String()))
	}
	return refused + "; check that the key store has its whole chain, and that it may be used by a client"
}

func (s Settings) hangUpProblem(at string, err error) (kafka.Status, string) {
	_, atOnce := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case atOnce && s.Mechanism == "" && s.TLS != nil:
		return kafka.WrongProtocol, fmt.Sprintf("the listener at %s closed the connection; it probably wants a SASL login, with SASL_SSL", at)
	case atOnce && s.Mechanism == "":
		return kafka.WrongProtocol, fmt.Sprintf("the listener at %s closed the connection; it probably wants a SASL login or TLS", at)
	case atOnce && s.TLS == nil:
		return kafka.Unreachable, at + " closed the connection without an answer; it may want TLS, with SASL_SSL"
	case hungUp(err) && s.Mechanism != "":
		return kafka.Unreachable, at + " closed the connection without an answer; some brokers refuse a login that way, so check the user name, password and mechanism"
	}
	return "", ""
}

// networkProblem is empty for an error of another kind.
func networkProblem(at string, err error) string {
	dns, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case unresolved:
		return "the host name " + dns.Name + " can't be resolved"
	case hungUp(err):
		return at + " closed the connection without an answer"
	case errors.Is(err, syscall.ECONNREFUSED):
		return at + " refused the connection"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return at + " is on a network that there is no route to"
	case timedOut(err):
		return at + " didn't answer in time"
	case errors.Is(err, context.Canceled):
		return "the call to " + at + " was cut short"
	}
	return ""
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}
