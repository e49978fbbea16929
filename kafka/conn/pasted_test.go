package conn_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka/conn"
)

const (
	oneServer = "bootstrap.servers=localhost:1\n"
	userStart = saslStart + "sasl.username=a\n"
	noReading = "has a ${…} reference, but pasted properties don't read the server's files or environment"
)

func TestAPastedFile(t *testing.T) {
	want := conn.Settings{
		Servers: []string{"127.0.0.1:19092", "127.0.0.1:29092"}, ClientID: "kastellan", Timeout: 20 * time.Second,
		Mechanism: conn.ScramSHA512, Username: "svc-admin", Password: `p"a;s=s w${x}`,
		Ignored: []string{"acks", "the property on line 11", "schema.registry.url"},
	}
	text := scramFile + "\nschema.registry.url=http://localhost:1\nhunter.two=x"
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		got, err := conn.FromPasted(text, nil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

// refused has texts whose secrets are made of "hunter" and "zq9", with their errors.
var refused = map[string]string{
	"":                 "the text has no properties",
	" \r\n# a comment": "the text has no properties",
	oneServer + "\x00": "line 2 is not plain UTF-8",

	userStart + "sasl.password=${file:/etc/a:b}":    "line 5: sasl.password " + noReading,
	userStart + "sasl.password=${PASSWORD}":         "line 5: sasl.password " + noReading,
	oneServer + "client.id=a-${env:HOME}":           "line 2: client.id " + noReading,
	oneServer + "group.id=${directory:/etc:passwd}": "line 2: group.id " + noReading,
	jaas(`username="a" password="${PASSWORD}";`):    "line 4: sasl.jaas.config " + noReading,
	oneServer + "config.providers=file":             "line 2: config.providers is not supported",

	userStart + "sasl.password=******1":       "line 5: sasl.password has stars in place of the password; give the password again",
	jaas(`username="a" password="******12";`): "line 4: sasl.jaas.config has stars",
	userStart:                                  "must give a username and a password",
	userStart + "sasl.pasword=hunterzq9":       `line 5: "sasl.pasword" is not a client property; did you mean sasl.password?`,
	userStart + `sasl.password=hunter\uzq9`:    `line 5: sasl.password has a \u without`,
	userStart + "sasl.password=\nhunterzq9":    "line 6 is not a client property",
	userStart + "sasl.password=\nhunter=zq9":   "line 6 is not a client property",
	userStart + "sasl.password=\nhunter zq9":   "line 6 is not a client property",
	userStart + "sasl.password=\nssl.hunter=9": "line 6 is not supported",
	userStart + "sasl.password\n=hunterzq9":    "line 6 has a value with no key",
	oneServer + "hunter.zq9":                   "line 2 is not a client property",

	jaas("\n username=\"a\" \\\n password=\"hunterzq9\";"): "line 4: sasl.jaas.config is cut short",
	jaas("username=\"a\" \\ \n password=\"hunterzq9\";"):   "line 4: sasl.jaas.config is cut short",
	jaas("username=\"a\" password=\"hunter\nzq9\";"):       "line 4: sasl.jaas.config is cut short before line 5",
	jaas("username=\"a\" password=\n\"hunter zq9\";"):      "line 4: sasl.jaas.config is cut short before line 5",
	jaas(`username="a password="hunterzq9";`):              "line 4: sasl.jaas.config",
	jaas(`username="a" password="hunter"zq9";`):            "line 4: sasl.jaas.config",
	jaas(`username="a" password "hunter zq9";`):            "line 4: sasl.jaas.config",
	jaas(`username="a" hunterzq9;`):                        "line 4: sasl.jaas.config",
	jaas(`username="a" pasword="hunterzq9";`):              "line 4: sasl.jaas.config must give",
	jaas(`username=" a" password="hunterzq9";`):            "starts or ends with a space",

	"bootstrap.servers=a:hunter,zq9@localhost:1":                   "line 1: bootstrap.servers can't hold a login",
	"bootstrap.servers=localhost:1 sasl.password=hunterzq9":        "line 1: bootstrap.servers must be host:port",
	oneServer + "security.protocol=A\\\nsasl.password=hunterzq9":   "line 2: security.protocol must be",
	oneServer + "request.timeout.ms=1\\\nsasl.password=hunterzq9":  "line 2: request.timeout.ms must be",
	oneServer + "client.id=a\\\nsasl.password=hunterzq9":           "line 2: client.id runs on into a secret",
	saslStart + "sasl.mechanism=PLAIN\\\nsasl.password=hunterzq9":  "line 4: sasl.mechanism names a mechanism",
	saslStart + "sasl.username=someone\\\nsasl.password=hunterzq9": "line 4: sasl.username runs on into a secret",
}

func leaks(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "hunter") || strings.Contains(text, "zq9")
}

func TestRefusedTextsAreExplainedAndKeepTheirSecrets(t *testing.T) {
	for text, want := range refused {
		_, err := conn.FromPasted(text, nil)
		var bad *conn.PropertyError
		if !errors.As(err, &bad) || !strings.Contains(err.Error(), want) || leaks(err.Error()) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if masked, _ := conn.Mask(text); leaks(masked) {
			t.Errorf("%q is masked as %q", text, masked)
		}
	}
}

func TestPastedTextsNameNoFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("hunter"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"ssl.truststore.location", "ssl.keystore.location", "ssl.ca.location", "ssl.key.location", "ssl.certificate.location"} {
		_, err := conn.FromPasted(oneServer+key+"="+path, nil)
		if err == nil || !strings.HasPrefix(err.Error(), "line 2: "+key+" is not supported") || leaks(err.Error()) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestTheKeptPasswordGoesOnlyWhereItWent(t *testing.T) {
	kept, err := conn.FromPasted(userStart+"bootstrap.servers=a:1,b:2\nsasl.password=hunter", nil)
	if err != nil {
		t.Fatal(err)
	}
	text := kept.Text()
	for text, want := range map[string]string{
		text:                                           "hunter",
		text + "bootstrap.servers=b:2,a:1,a:1":         "hunter",
		text + "client.id=x\nsasl.password=":           "hunter",
		text + "sasl.password=new":                     "new",
		jaas("username=a;\nbootstrap.servers=a:1,b:2"): "hunter",
		oneServer: "",
	} {
		if got, err := conn.FromPasted(text, &kept); err != nil || string(got.Password) != want {
			t.Errorf("%q: got %q, %v; want %q", text, string(got.Password), err, want)
		}
	}
	for edit, want := range map[string]string{
		"bootstrap.servers=a:1,b:2,c:3":          "bootstrap.servers",
		"bootstrap.servers=a:1":                  "bootstrap.servers",
		"sasl.mechanism=SCRAM-SHA-256":           "sasl.mechanism",
		"sasl.username=b\nbootstrap.servers=a:2": "bootstrap.servers and the user name",
	} {
		_, err := conn.FromPasted(text+edit, &kept)
		if err == nil || !strings.HasSuffix(err.Error(), "must be given again, because "+want+" changed") {
			t.Errorf("%q: got %v", edit, err)
		}
	}
}

func FuzzFromPasted(f *testing.F) {
	f.Add(scramFile)
	f.Add(oneServer + `client.id==\\a\n\u0000é😀#`)
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := conn.FromPasted(text, nil)
		if err == nil {
			checkRoundTrip(t, settings)
		} else if bad := new(conn.PropertyError); !errors.As(err, &bad) {
			t.Errorf("got a %T", err)
		}
		if leaks(strings.Join(settings.Ignored, " ")) || err != nil && leaks(err.Error()) {
			t.Errorf("got %q, %v", settings.Ignored, err)
		}
	})
}
