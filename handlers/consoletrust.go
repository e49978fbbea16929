package handlers

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"

	"kastellan/kafka/usertext"
)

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
