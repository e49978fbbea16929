package conn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
)

func TestFilesThatJavaReadsOrRefuses(t *testing.T) {
	t.Setenv("EMPTY", "")
	dir, chain := t.TempDir(), kafkatest.NewAuthority("ca").Chain
	for name, password := range map[string]string{"open.p12": "", "closed.p12": "changeit"} {
		encoder := pkcs12.Modern
		if password == "" {
			encoder = pkcs12.Passwordless
		}
		data, err := encoder.EncodeTrustStore(chain, password)
		if err != nil || os.WriteFile(filepath.Join(dir, name), data, 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	const (
		ssl   = "bootstrap.servers=a:1\nsecurity.protocol=SSL\n"
		plain = "bootstrap.servers=a:1\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=x.PlainLoginModule required username='u' "
		oauth = "bootstrap.servers=a:1\nsecurity.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://a/t\n"
	)
	for _, c := range []struct{ text, password, problem string }{
		{text: ssl + "ssl.truststore.location=open.p12\nssl.truststore.password=changeit"},
		{text: ssl + "ssl.truststore.location=closed.p12\nssl.truststore.password=changeit "},
		{text: ssl + "ssl.truststore.password=Hunter2", problem: "no trust store is"},
		{text: ssl + "ssl.keystore.password=Hunter2", problem: "no key store is"},
		{text: ssl + "ssl.endpoint.identification.algorithm=${env:EMPTY}", problem: "is empty"},
		{text: ssl + "ssl.truststore.location=${env:EMPTY}", problem: "is empty"},
		{text: "bootstrap.servers=a:1,\\\nssl.key.password=Hunter2", problem: "bootstrap.servers"},
		{text: "bootstrap.servers=a:1\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN \\\nsasl.password=Hunter2", problem: "sasl.mechanism"},
		{text: plain + "password='p';\nHunter2", password: "p"},
		{text: plain + "password='p'; // prod", password: "p"},
		{text: plain + `password='\uD83D\uDE00';`, password: "😀"},
		{text: oauth + "sasl.oauthbearer.client.credentials.client.id=a\nsasl.oauthbearer.client.credentials.client.secret=s ", password: "s"},
		{text: oauth + "sasl.jaas.config=x.OAuthBearerLoginModule required clientId='a' clientSecret='s' ssl.protocol='SSL' extension_pools='a,b';", password: "s"},
	} {
		properties, err := conn.ParseProperties([]byte(c.text))
		if err != nil {
			t.Fatal(err)
		}
		settings, err := conn.FromTrusted(properties, dir)
		shown := fmt.Sprint(err, settings.Ignored)
		if (err != nil) != (c.problem != "") || !strings.Contains(shown, c.problem) || strings.Contains(strings.ToLower(shown), "hunter2") || string(settings.Password) != c.password {
			t.Errorf("%q: got %s, with the password %q", c.text, shown, string(settings.Password))
		}
	}
}
