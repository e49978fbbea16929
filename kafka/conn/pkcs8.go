package conn

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"  //nolint:gosec // The key's file chose it.
	"crypto/sha1" //nolint:gosec // The same.
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
)

const maxIterations = 10_000_000

var (
	// oidSHA1TripleDES is openssl's PBE-SHA1-3DES, which Kafka's users choose since older Java reads no PBES2.
	oidSHA1TripleDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}
	errOldCipher     = errors.New("has a key whose cipher is not supported; convert it with openssl pkcs8 -topk8 -v2 aes-256-cbc")
)

func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	var encrypted struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	if _, err := asn1.Unmarshal(der, &encrypted); err != nil {
		return nil, errPEM
	}
	if password == "" {
		return nil, errKeyPassword
	}
	if rounds(der) > maxRounds {
		return nil, errCostly
	}
	if encrypted.Algorithm.Algorithm.Equal(oidSHA1TripleDES) {
		return decryptTripleDES(encrypted.Algorithm.Parameters.FullBytes, encrypted.Data, password)
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	switch {
	case err == nil:
		return key, nil
	case strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	}
	return nil, errOldCipher
}

// decryptTripleDES is here since go-pkcs12 has this cipher only for whole stores.
func decryptTripleDES(parameters, data []byte, password string) (crypto.PrivateKey, error) {
	var p struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || len(p.Salt) == 0 || p.Iterations > maxIterations || len(data)%des.BlockSize != 0 {
		return nil, errPEM
	}
	wide, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password + "\x00")) // It replaces what it can't encode.
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(deriveKey(forKey, p.Salt, wide, p.Iterations, 24)) //nolint:gosec // The key's file chose it.
	if err != nil {
		return nil, errPEM
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(block, deriveKey(forIV, p.Salt, wide, p.Iterations, des.BlockSize)).CryptBlocks(plain, data)
	// The parser stops before the padding.
	key, err := x509.ParsePKCS8PrivateKey(plain)
	if err != nil {
		return nil, errKeyPassword
	}
	return key, nil
}

// deriveKey is RFC 7292, appendix B.2, with SHA-1.
func deriveKey(purpose byte, salt, password []byte, iterations, size int) []byte {
	const v = sha1.BlockSize
	fill := func(b []byte) []byte { return bytes.Repeat(b, v)[:(len(b)+v-1)/v*v] }
	input := append(fill(salt), fill(password)...)
	var key []byte
	for len(key) < size {
		sum := sha1.Sum(append(fill([]byte{purpose}), input...)) //nolint:gosec // The key's file chose it.
		for range iterations - 1 {
			sum = sha1.Sum(sum[:]) //nolint:gosec // The same.
		}
		key = append(key, sum[:]...)
		addend := fill(sum[:])
		for start := 0; start < len(input); start += v {
			carry := 1
			for i := v - 1; i >= 0; i-- {
				carry += int(input[start+i]) + int(addend[i])
				input[start+i], carry = byte(carry&0xff), carry>>8
			}
		}
	}
	return key[:size]
}
