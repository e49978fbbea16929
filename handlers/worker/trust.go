package worker

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"

	"kastellan/kafka/usertext"
)

// Trust has the console's certificate checked against the authorities in a PEM file, in place of the system's.
// Unlike SSL_CERT_FILE, it changes nothing about how clusters and registries are checked.
func (c *Console) Trust(caFile string) error {
	if c.address.Scheme != "https" {
		return errors.New("--ca-file is for a --console that starts with https://")
	}
	file, err := os.ReadFile(caFile) //nolint:gosec // The operator names the file.
	if err != nil {
		return fmt.Errorf("--ca-file: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM([]byte(usertext.Decode(file))) {
		return fmt.Errorf("--ca-file: %s has no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----", caFile)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	c.client.Transport = transport
	return nil
}

// withAdvice says what to do about a certificate from an unknown authority.
func withAdvice(err error) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("%w; give the certificate of the console's CA as --ca-file", err)
	}
	return err
}
