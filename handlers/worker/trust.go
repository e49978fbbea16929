package worker

import (
	"crypto/x509"
	"errors"
	"fmt"

	"kastellan/handlers"
)

// Trust has the console's certificate checked against the authorities in a PEM file, in place of the system's.
// Unlike SSL_CERT_FILE, it changes nothing about how clusters and registries are checked.
func (c *Console) Trust(caFile string) error {
	if c.address.Scheme != "https" {
		return errors.New("--ca-file is for a --console that starts with https://")
	}
	transport, err := handlers.TransportTrusting(caFile)
	if err != nil {
		return err
	}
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
