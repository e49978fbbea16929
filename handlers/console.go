package handlers

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

// TokenVariable holds the token of a command that calls a console. As a flag it would show in the list of processes.
const TokenVariable = "KASTELLAN_TOKEN"

// ConsoleAddress reads the value of --console, which may have a path. token is what the error for a login calls the token.
func ConsoleAddress(address, token string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	switch {
	case strings.Contains(address, "@"):
		return nil, errors.New("--console takes no login; " + token + " comes from " + TokenVariable)
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.RawQuery != "" || parsed.Fragment != "":
		return nil, fmt.Errorf("--console is %s, but must be the console's address, such as https://kastellan.example.com", usertext.Quote(address))
	}
	return parsed, nil
}

// Exposed reports whether what is sent to an address crosses a network unencrypted.
func Exposed(address *url.URL) bool {
	return !config.IsPrivateLine(address)
}

// TransportTrusting reads the value of --ca-file: a PEM file of the only authorities to trust for a console.
func TransportTrusting(caFile string) (http.RoundTripper, error) {
	file, err := os.ReadFile(caFile) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM([]byte(usertext.Decode(file))) {
		return nil, fmt.Errorf("--ca-file: %s has no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----", caFile)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	return transport, nil
}

// ConsoleClient follows no redirect, since the token would go along.
func ConsoleClient() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Redirected is the error for such an answer. It leaves out the query, in which a sign-in page can have secrets of its own.
func Redirected(response *http.Response) error {
	target, _, _ := strings.Cut(response.Header.Get("Location"), "?")
	return fmt.Errorf("the answer is a redirect to %s, which isn't followed, since the token would go there; give the final address as --console", usertext.Quote(target))
}
