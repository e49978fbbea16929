package conn_test

import (
	"crypto/tls"
	"os"
	"strings"
	"testing"

	"kastellan/kafka/conn"
)

// The files in testdata hold one throwaway key, written by openssl and keytool. Their password
// is hunter2, but the key inside store.jks has hunter3.

const tlsStart = oneServer + "security.protocol=SSL\n"

func fixture(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func trusted(file, dir string) (conn.Settings, error) {
	properties, err := conn.ParseProperties([]byte(file))
	if err != nil {
		return conn.Settings{}, err
	}
	return conn.FromTrusted(properties, dir)
}

func inlineKey(tb testing.TB, name string) string {
	continued := strings.NewReplacer("\n", " \\\n  ").Replace
	return "ssl.keystore.key=" + continued(fixture(tb, name)) + "\nssl.keystore.certificate.chain=" + continued(fixture(tb, "certificate.pem")) + "\n"
}

func TestEachFormatGivesTheSameKey(t *testing.T) {
	keys := map[conn.Secret]bool{}
	for _, lines := range []string{
		"ssl.keystore.location=store.p12\nssl.keystore.password=hunter2",
		"ssl.keystore.location=store.jks\nssl.keystore.password=hunter2\nssl.key.password=hunter3",
		inlineKey(t, "key-3des.pem") + "ssl.key.password=hunter2",
		inlineKey(t, "key-aes.pem") + "ssl.key.password=hunter2",
	} {
		got, err := trusted(tlsStart+lines, "testdata")
		if err != nil || got.Principal() != "User:CN=test-only" {
			t.Fatalf("%s: %v", lines, err)
		}
		keys[got.TLS.Key] = true
		checkRoundTrip(t, got)
	}
	if len(keys) != 1 {
		t.Errorf("got %d keys", len(keys))
	}
}

func TestHarmlessSettings(t *testing.T) {
	for lines, want := range map[string]conn.TLS{
		"ssl.protocol=TLSv1.3\nssl.enabled.protocols=TLSv1.2,TLSv1.3\nssl.keymanager.algorithm=SunX509\nssl.cipher.suites=\nsasl.kerberos.service.name=kafka": {},
		"ssl.endpoint.identification.algorithm=HTTPS": {},
		"ssl.endpoint.identification.algorithm=":      {AnyHost: true},
		"ssl.protocol=TLSv1.2":                        {Version: tls.VersionTLS12},
		"ssl.enabled.protocols=TLSv1.3":               {Version: tls.VersionTLS13},
	} {
		got, err := read(tlsStart + lines)
		if err != nil || *got.TLS != want {
			t.Fatalf("%s: got %+v, %v", lines, got.TLS, err)
		}
		checkRoundTrip(t, got)
	}
	if got, err := read(oneServer + "ssl.protocol=TLS\nssl.truststore.type=JKS\nssl.keystore.location="); err != nil || got.TLS != nil || len(got.Ignored) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadTLSSettingsSayWhatToDo(t *testing.T) {
	for lines, want := range map[string]string{
		"ssl.keystore.location=store.jks\nssl.keystore.password=hunter9":     "ssl.keystore.password is wrong",
		"ssl.keystore.location=store.jks\nssl.keystore.password=hunter2":     "ssl.key.password is missing",
		"ssl.truststore.location=store.jks\nssl.truststore.password=hunter9": "ssl.truststore.password is wrong",
		"ssl.truststore.location=store.p12":                                  "ssl.truststore.password is missing",
		inlineKey(t, "key-3des.pem") + "ssl.key.password=hunter9":            "ssl.key.password is wrong",
		inlineKey(t, "key-aes.pem") + "ssl.key.password=hunter9":             "ssl.key.password is wrong",
		inlineKey(t, "key-legacy.pem") + "ssl.key.password=hunter2":          "openssl pkcs8 -topk8",

		"ssl.keystore.location=key-aes.pem\nssl.key.password=hunter2":  "no certificate that belongs",
		"ssl.keystore.location=certificate.pem":                        "has no private key",
		"ssl.truststore.location=absent":                               "can't be read",
		"ssl.truststore.certificates=-----BEGIN CERTIFICATE----- MIIB": "cut short",
		"ssl.keystore.type=PKCS11":                                     "use one of JKS, PKCS12, PEM",
		"ssl.cipher.suites=A":                                          "remove it",
		"ssl.enabled.protocols=TLSv1.1":                                "must list TLSv1.2 or TLSv1.3",
		"ssl.endpoint.identification.algorithm=false":                  "must be https",
		"security.protocol=PLAINTEXT\nssl.truststore.location=a":       "set security.protocol to SSL, or remove it",
	} {
		if _, err := trusted(tlsStart+lines, "testdata"); err == nil || !strings.Contains(err.Error(), want) || leaks(err.Error()) {
			t.Errorf("%s: got %v, want %q", lines, err, want)
		}
	}
}

const oauthStart = oneServer + "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://localhost:2/token\n" +
	"sasl.jaas.config=a.OAuthBearerLoginModule required clientId=a clientSecret=hunter scope='b c' extension_pool=d"

func TestKeptStoresAndSecretsGoOnlyWhereTheyWent(t *testing.T) {
	key := conn.Upload{Store: conn.KeyStore, Content: conn.Secret(fixture(t, "store.p12"))}
	trust := conn.Upload{Store: conn.TrustStore, Content: conn.Secret(fixture(t, "certificate.pem"))}
	kept, err := conn.FromPasted(oauthStart+";\nssl.keystore.location=/on/my/laptop\nssl.keystore.password=hunter2", nil, key, trust)
	if err != nil || leaks(kept.Text()) || strings.Contains(kept.Text(), "BEGIN") {
		t.Fatal(kept.Text(), err)
	}
	checkRoundTrip(t, kept)
	for edit, want := range map[string]string{
		"bootstrap.servers=localhost:3":                                                                          "the key store must be uploaded again, because bootstrap.servers changed",
		"sasl.oauthbearer.token.endpoint.url=https://localhost:3":                                                "because sasl.oauthbearer.token.endpoint.url changed",
		"ssl.endpoint.identification.algorithm=":                                                                 "because ssl.endpoint.identification.algorithm changed",
		"ssl.truststore.location=testdata/certificate.pem":                                                       "upload the trust store",
		"sasl.jaas.config=a.OAuthBearerLoginModule required ssl.truststore.location='testdata/certificate.pem';": "don't read the server's files",
	} {
		if _, err := conn.FromPasted(kept.Text()+edit, &kept); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", edit, err)
		}
	}
	if _, err := conn.FromPasted(kept.Text(), &kept, conn.Upload{Store: conn.TrustStore, Drop: true}); err == nil || !strings.Contains(err.Error(), "the trust store changed") {
		t.Errorf("with other authorities, got %v", err)
	}
	if got, err := conn.FromPasted(kept.Text(), &kept, conn.Upload{Store: conn.KeyStore, Drop: true}); err != nil || got.TLS.Key != "" {
		t.Errorf("with the key dropped, got %+v, %v", got, err)
	}
}

func FuzzStores(f *testing.F) {
	f.Add(fixture(f, "store.jks"))
	f.Add(fixture(f, "store.p12"))
	for _, key := range []string{"key-3des.pem", "key-aes.pem", "key-legacy.pem"} {
		f.Add(fixture(f, key) + fixture(f, "certificate.pem"))
	}
	f.Fuzz(func(t *testing.T, file string) {
		for _, store := range []conn.Store{conn.KeyStore, conn.TrustStore} {
			settings, err := conn.FromPasted(tlsStart+"ssl.keystore.password=hunter2", nil, conn.Upload{Store: store, Content: conn.Secret(file)})
			if err == nil && settings.Describe(store) == "" || err != nil && leaks(err.Error()) {
				t.Errorf("got %+v, %v", settings, err)
			} else if err == nil {
				checkRoundTrip(t, settings)
			}
		}
	})
}
