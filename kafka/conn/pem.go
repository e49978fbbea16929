package conn

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"
)

// pemBlock needs no line ends, unlike encoding/pem: a properties file joins the lines of a value.
var (
	pemBlock  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END ([A-Z0-9 ]+)-----`)
	pemMarker = regexp.MustCompile(`(?:BEGIN|END)[\s\p{Z}]+[A-Z0-9\s\p{Z}]*(?:CERTIFICATE|KEY)`)
	errPEM    = errors.New("has a PEM block that is damaged or cut short; each is base64 between a -----BEGIN …----- and an -----END …----- line")
)

func (f storeFile) openPEM(text string) (contents, error) {
	if pemMarker.MatchString(pemBlock.ReplaceAllString(text, "")) {
		return contents{}, errPEM
	}
	var found contents
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		kind, body := block[1], block[2]
		isKey := strings.HasSuffix(kind, "PRIVATE KEY")
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		switch {
		case kind != block[3]:
			err = errPEM
		case isKey && !f.wantsKey:
			continue
		case isKey && strings.Contains(body, "Proc-Type"):
			err = errOldCipher
		case err != nil:
			err = errPEM
		case isKey:
			err = found.addPEMKey(kind, der, f.keyPassword)
		case kind == "CERTIFICATE":
			err = found.addCertificate(der)
		case kind != "EC PARAMETERS":
			err = errors.New("has a PEM block that is neither a certificate nor a private key; take it out")
		}
		if err != nil {
			return contents{}, err
		}
	}
	return found, nil
}

func (c *contents) addPEMKey(kind string, der []byte, password string) error {
	switch kind {
	case "RSA PRIVATE KEY":
		return c.addKey(x509.ParsePKCS1PrivateKey(der))
	case "EC PRIVATE KEY":
		return c.addKey(x509.ParseECPrivateKey(der))
	case "ENCRYPTED PRIVATE KEY":
		key, err := decryptPKCS8(der, password)
		if err != nil {
			return err
		}
		return c.addKey(key, nil)
	}
	return c.addKey(x509.ParsePKCS8PrivateKey(der))
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func encodeCertificates(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.WriteString(encodePEM("CERTIFICATE", certificate.Raw))
	}
	return text.String()
}

// decodeCertificates reads what encodeCertificates wrote.
func decodeCertificates(text string) []*x509.Certificate {
	var found contents
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		_ = found.addCertificate(block.Bytes) // It has been read before.
	}
	return found.certificates
}
