package conn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka"
)

// DefaultRegistryTimeout is short, since a registry answers from memory and people wait for it.
const DefaultRegistryTimeout = 5 * time.Second

// Registry says how to reach a Schema Registry.
type Registry struct {
	// URLs are instances of one registry. None has a login, or a slash at its end.
	URLs []string
	// Username and Password are for HTTP's basic login, and Token for a bearer's.
	Username        string
	Password, Token Secret
	// TLS is for https addresses.
	TLS TLS
	// Timeout is the deadline of a call to one address, or 0 for the default.
	Timeout time.Duration
}

// Login says how the console logs in, without the secret.
func (r Registry) Login() string {
	var ways []string
	switch {
	case r.Username != "":
		ways = append(ways, "user "+r.Username)
	case r.Token != "":
		ways = append(ways, "bearer token")
	}
	if certificate := r.TLS.certificate(); certificate != nil {
		ways = append(ways, "certificate "+subject(certificate))
	}
	if len(ways) == 0 {
		return "none"
	}
	return strings.Join(ways, ", ")
}

// SharesAddress reports whether both lead to one registry. Hosted ones tell their tenants apart by address too.
func (r Registry) SharesAddress(other Registry) bool {
	return slices.ContainsFunc(r.URLs, func(address string) bool { return slices.Contains(other.URLs, address) })
}

// ParseRegistryURLs reads addresses with commas or spaces between them. Its errors follow the name of a
// setting, and quote nothing, since an address may hold a password.
func ParseRegistryURLs(list string) ([]string, error) {
	if strings.Contains(list, "@") {
		return nil, errors.New("can't hold a login; give the user name and password apart")
	}
	var urls []string
	for i, text := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		address, err := url.Parse(text)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || strings.ContainsAny(text, "?#") || !validPort(address.Port()) {
			return nil, fmt.Errorf("must be like https://registry.example.com:8081, with commas between several; address %d is not", i+1)
		}
		address.Host = strings.ToLower(address.Host)
		if clean := listSafe.Replace(strings.TrimRight(address.String(), "/")); !slices.Contains(urls, clean) {
			urls = append(urls, clean)
		}
	}
	if len(urls) == 0 {
		return nil, errors.New("is missing; give one such as https://registry.example.com:8081")
	}
	return urls, nil
}

// listSafe escapes again what tidying a path may have unescaped.
var listSafe = strings.NewReplacer(",", "%2C", "@", "%40")

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}

// DialFunc makes a connection.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Dialers connect to http and to https addresses. Certificates are checked as a broker's are.
func (r Registry) Dialers() (plain, secure DialFunc, err error) {
	withTLS, err := Settings{Timeout: maxDial, TLS: &r.TLS}.dialer()
	if err != nil {
		return nil, nil, err
	}
	return (&dialer{timeout: maxDial}).connect, withTLS.connect, nil
}

// Diagnose explains why a call to an address got no answer in HTTP.
func (r Registry) Diagnose(at string, err error) *Failure {
	failure := &Failure{Status: kafka.BadCertificate, err: err}
	untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	dial, _ := errors.AsType[*dialError](err)
	switch {
	case isUntrusted:
		problem, _, _ := strings.Cut(brokerCertificateProblem(untrusted.UnverifiedCertificates[0], untrusted.Err), ";")
		failure.Message = "the certificate of " + at + " " + problem
	case dial != nil && dial.asked && !timedOut(err) && r.TLS.Chain == "":
		failure.Message = at + " wants a client certificate, and none is set"
	case dial != nil && dial.asked && !timedOut(err):
		failure.Message = at + " refused the client certificate"
	case notTLS:
		failure.Status, failure.Message = kafka.WrongProtocol, at+" doesn't speak TLS; try http://"
	// Go has no type for this, and its text quotes what the server sent.
	case strings.Contains(err.Error(), "malformed "):
		failure.Status, failure.Message = kafka.WrongProtocol, at+" doesn't speak HTTP; check its port, and whether it needs https://"
	default:
		if failure.Status, failure.Message = kafka.Unreachable, networkProblem(at, err); failure.Message == "" {
			if request, ok := errors.AsType[*url.Error](err); ok {
				err = request.Err
			}
			failure.Message = fmt.Sprintf("%s can't be reached: %v", at, err)
		}
	}
	return failure
}
