package conn

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"encoding/asn1"
	"errors"
	"os"
	"testing"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// Anyone who may check a client can upload a store.
func TestAStoreCannotAskForEndlessWork(t *testing.T) {
	data, _ := os.ReadFile("testdata/certificate.pem")
	certificate, key := decodeCertificates(string(data))[0], ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	const cheap = 1 << 10
	store := func(encoder *pkcs12.Encoder) []byte {
		der, err := encoder.WithIterations(cheap).Encode(key, certificate, nil, "secret")
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	encrypted := func(kdf pkcs8.KDFOpts) []byte {
		der, err := pkcs8.MarshalPrivateKey(key, []byte("secret"), &pkcs8.Opts{Cipher: pkcs8.AES256CBC, KDFOpts: kdf})
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	for name, c := range map[string]struct {
		der  []byte
		want float64
	}{
		"a store":     {store(pkcs12.Modern2023), 3 * cheap},
		"an old one":  {store(pkcs12.LegacyDES), 3 * cheap},
		"with PBKDF2": {encrypted(pkcs8.PBKDF2Opts{SaltSize: 8, IterationCount: cheap, HMACHash: crypto.SHA256}), cheap},
		"with scrypt": {encrypted(pkcs8.ScryptOpts{SaltSize: 8, CostParameter: cheap, BlockSize: 8, ParallelizationParameter: 1}), cheap * 8 * 32},
	} {
		if got := rounds(c.der); got != c.want {
			t.Errorf("%s takes %v rounds, want %v", name, got, c.want)
		}
	}

	// A little over the limit, so that a failure doesn't take the machine with it.
	costly := bytes.Replace(encrypted(pkcs8.ScryptOpts{SaltSize: 8, CostParameter: cheap, BlockSize: 32, ParallelizationParameter: 1}),
		[]byte{2, 2, 0x04, 0, 2, 1, 32}, []byte{2, 2, 0x40, 0, 2, 1, 32}, 1)
	var pfx struct {
		Version  int
		Contents asn1.RawValue
		MAC      struct {
			Digest     asn1.RawValue
			Salt       []byte
			Iterations int
		}
	}
	if _, err := asn1.Unmarshal(store(pkcs12.Modern2023), &pfx); err != nil {
		t.Fatal(err)
	}
	pfx.MAC.Iterations = maxRounds
	slow, _ := asn1.Marshal(pfx)
	for name, data := range map[string][]byte{"key": []byte(encodePEM("ENCRYPTED PRIVATE KEY", costly)), "store": slow} {
		if _, err := (storeFile{data: data, password: "secret", keyPassword: "secret", wantsKey: true}).open(); !errors.Is(err, errCostly) {
			t.Errorf("a costly %s gives %v", name, err)
		}
	}
}
