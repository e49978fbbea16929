package conn_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka/conn"
)

const scramFile = `! a comment
bootstrap.servers = 127.0.0.1:19092, SASL_PLAINTEXT://127.0.0.1:29092 
security.protocol: sasl_plaintext
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username='svc-admin' \
    password="p\\"a;s=s w${x}";
request.timeout.ms=20000
acks=all`

func read(file string) (conn.Settings, error) {
	properties, err := conn.ParseProperties([]byte(file))
	if err != nil {
		return conn.Settings{}, err
	}
	return conn.FromProperties(properties)
}

func TestAJavaPropertiesFile(t *testing.T) {
	want := conn.Settings{
		Servers: []string{"127.0.0.1:19092", "127.0.0.1:29092"}, ClientID: "kastellan", Timeout: 20 * time.Second,
		Mechanism: conn.ScramSHA512, Username: "svc-admin", Password: `p"a;s=s w${x}`, Ignored: []string{"acks"},
	}
	for _, file := range []string{scramFile, "\ufeff" + strings.ReplaceAll(scramFile, "\n", "\r\n")} {
		got, err := read(file)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

const saslStart = "bootstrap.servers=localhost:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"

func jaas(options string) string {
	return saslStart + "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required " + options
}

func TestPasswords(t *testing.T) {
	for file, want := range map[string]string{
		jaas(`username=a password=bare;`):                "bare",
		jaas(`username="a" password="a\\tb\\101\\\\";`):  "a\tbA\\",
		jaas("username=\"a\" password=\"caf\xe9\";"):     "café",
		jaas(`username="a" password="café";`):            "café",
		saslStart + "sasl.username=a\nsasl.password=x;y": "x;y",
	} {
		if got, err := read(file); err != nil || string(got.Password) != want {
			t.Errorf("%s: got %q, %v; want %q", file, string(got.Password), err, want)
		}
	}
}

func TestBadPropertiesAreNamedAndKeepTheirSecrets(t *testing.T) {
	const server = "bootstrap.servers=localhost:1\n"
	for file, want := range map[string]string{
		"":                            "bootstrap.servers is missing",
		"bootstrap.servers=localhost": "not host:port",
		"bootstrap.servers=a:hunter2@localhost:1":    "can't hold a login",
		"bootstrap.server=localhost:1":               "did you mean bootstrap.servers?",
		server + "security.protocol=TLS":             "use PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL",
		server + "ssl.keystore.password=hunter2":     "bears on security",
		server + "sasl.password=hunter2":             "would not be used",
		server + "request.timeout.ms=soon":           "request.timeout.ms",
		server + "security.protocol=SASL_PLAINTEXT":  "sasl.mechanism is missing",
		saslStart + "sasl.mechanism=GSSAPI":          "Kerberos",
		saslStart:                                    "must give a username and a password",
		jaas(`username="a" password="hunter2"`):      `must end with ";"`,
		jaas(`username="a" password="hunter2;`):      "never closed",
		jaas(`username="a" hunter2;`):                `needs key="value"`,
		jaas("\\ \npassword=\"hunter2\";"):           "cut short",
		jaas(`username=a password="{mds5}hunter2";`): "cipher is not published",
		server + `x=\u12`:                            "line 2",
	} {
		_, err := read(file)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestSettingsNeverPrintTheirPassword(t *testing.T) {
	settings := conn.Settings{Username: "svc", Password: "hunter2"}
	var printed strings.Builder
	fmt.Fprintf(&printed, "%v %+v %#v", settings, settings, settings)
	slog.New(slog.NewTextHandler(&printed, nil)).Info("", "settings", settings, "password", settings.Password)
	if err := json.NewEncoder(&printed).Encode(settings); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(printed.String(), "hunter2") || !strings.Contains(printed.String(), "svc") {
		t.Error(printed.String())
	}
}

func FuzzProperties(f *testing.F) {
	f.Add(scramFile)
	f.Add(jaas(`username=a password='\\377\\';`))
	f.Fuzz(func(t *testing.T, file string) {
		settings, err := read(file)
		if err == nil && (len(settings.Servers) == 0 || (settings.Mechanism == "") != (settings.Password == "")) {
			t.Errorf("accepted %+v", settings)
		}
	})
}
