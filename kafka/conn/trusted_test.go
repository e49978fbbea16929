package conn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"kastellan/kafka/conn"
)

const awkward = `hunter"'\ ;=${env:HOME}`

func passwordKey(tb testing.TB, letter string) conn.PasswordKey {
	tb.Helper()
	tb.Setenv(conn.KeyVariable, strings.Repeat(letter, 32))
	key, err := conn.LoadPasswordKey("")
	if err != nil {
		tb.Fatal(err)
	}
	return key
}

func TestReferencesAndEncryptedPasswords(t *testing.T) {
	dir, encrypted := t.TempDir(), passwordKey(t, "a").Encrypt(awkward)
	t.Setenv("PASSWORD", awkward)
	t.Setenv("ENCRYPTED", encrypted)
	t.Setenv("LINE", `a.PlainLoginModule required username=a password="b";`)
	for name, text := range map[string]string{"a b": "\ufeff" + awkward + "\r\n", "secrets": "other=1\npw=from-a-key"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const provider = "config.providers=vault,env\nconfig.providers.vault.class=org.apache.kafka.common.config.provider.FileConfigProvider\n"
	for file, want := range map[string]string{
		jaas(`username=a password="${env:PASSWORD}";`):             awkward,
		jaas(`username=a password=${env:ENCRYPTED};`):              awkward,
		jaas(`username=a password='${file:a b}';`):                 awkward,
		jaas(`username=a password="` + encrypted + `";`):           awkward,
		saslStart + "sasl.jaas.config=${env:LINE}":                 "b",
		userStart + provider + "sasl.password=${vault:secrets:pw}": "from-a-key",
		userStart + "sasl.password=$${env:A}\nacks=${env:UNSET}":   "${env:A}",
		scramFile: `p"a;s=s w${x}`,
	} {
		if got, err := trusted(file, dir); err != nil || string(got.Password) != want {
			t.Errorf("%s: got %q, %v", file, string(got.Password), err)
		}
	}
	if _, err := conn.FromPasted(userStart+"sasl.password="+encrypted, nil); err == nil || !strings.Contains(err.Error(), "don't use the server's key") {
		t.Errorf("pasted, it gave %v", err)
	}
	passwordKey(t, "b")
	for line, want := range map[string]string{
		"sasl.password=" + encrypted:                          "made with another key",
		"sasl.password=${env:NOT_SET_ANYWHERE}":               `"NOT_SET_ANYWHERE", which is not set`,
		"sasl.password=${file:secrets:none}":                  "has no such key",
		"sasl.password={mds5}hunter":                          "kastellan encrypt-password",
		"bootstrap.servers=${env:PASSWORD}":                   "must be host:port",
		"config.providers=vault":                              "no other provider is supported",
		provider + "config.providers.vault.param.allowed=/ab": "bears on security",
	} {
		if _, err := trusted(userStart+line, dir); err == nil || !strings.Contains(err.Error(), want) || leaks(err.Error()) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestOtherProgramsLinesAreIgnoredInAPaste(t *testing.T) {
	got, err := conn.FromPasted(jaas("username=a password=b;\ntopic=orders\nmy.app.name="), nil)
	if err != nil || len(got.Ignored) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzReferences(f *testing.F) {
	f.Add(awkward)
	f.Add("$${file:a}${env:${env:b}}\n")
	key := passwordKey(f, "a")
	f.Fuzz(func(t *testing.T, password string) {
		if password == "" || password[0] == '{' || !utf8.ValidString(password) || strings.Contains(password, "\x00") {
			t.Skip("it is no plain password that a variable can hold")
		}
		t.Setenv("PASSWORD", password)
		for _, value := range []string{"${env:PASSWORD}", key.Encrypt(password)} {
			if got, err := trusted(jaas(`username=a password="`+value+`";`), t.TempDir()); err != nil || string(got.Password) != password {
				t.Errorf("got %q, %v", string(got.Password), err)
			}
		}
	})
}
