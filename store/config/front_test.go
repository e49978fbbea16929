package config_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/store/config"
)

func TestHowTheConsoleIsReached(t *testing.T) {
	t.Setenv("PROXIES", "192.0.2.1, ::ffff:172.16.0.0/108")
	got, err := load(t, `public_url: https://ops.example/tools/kafka/
path_prefix: /tools/kafka/
tls: {cert_file: cert.pem, key_file: /keys/key.pem}
trusted_proxies: [10.0.0.0/8, "::1", "${PROXIES}"]
log: {format: JSON, level: warn}
metrics: {listen: ":9464", tls: true}
brooklin: {tls: true}
`)
	if err != nil || got.PathPrefix != "/tools/kafka" || got.TLS != (config.TLS{CertFile: filepath.Join(filepath.Dir(got.DataDir), "cert.pem"), KeyFile: "/keys/key.pem"}) ||
		fmt.Sprint(got.TrustedProxies) != "[10.0.0.0/8 ::1/128 192.0.2.1/32 172.16.0.0/12]" || got.Log != (config.Log{JSON: true, Level: slog.LevelWarn}) || !got.Metrics.TLS || !got.Brooklin.TLS {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, text := range []string{"public_url: https://go.example/kafka", "path_prefix: /\ntrusted_proxies: []"} {
		if got, err := load(t, text); err != nil || got.PathPrefix != "" {
			t.Errorf("%s gives the prefix %q, %v", text, got.PathPrefix, err)
		}
	}
}

func TestMistakesInHowTheConsoleIsReached(t *testing.T) {
	for text, want := range map[string]string{
		"path_prefix: kastellan":                           `k.yaml:1:14: path_prefix is "kastellan", but must be a path such as /kastellan`,
		"path_prefix: //a.example":                         "must be a path",
		"path_prefix: /a/..":                               "must be a path",
		"path_prefix: /a;b":                                "must be a path",
		"path_prefix: /a\npublic_url: https://a.example":   "k.yaml:2:13: public_url is where people open the console, so its path must be the path_prefix, /a",
		"tls: {cert_file: a.pem}":                          "tls needs both cert_file and key_file",
		"tls: {cert_file: a, key_file: -----BEGIN sesame}": "key_file takes the path of a file, not its text",
		"metrics: {listen: ':1', tls: true}":               "metrics has tls: true, which needs the certificate",
		"brooklin: {tls: true}":                            "brooklin has tls: true, which needs the certificate",
		"trusted_proxies: [nginx]":                         `k.yaml:1:19: trusted_proxies has "nginx", but takes addresses and ranges`,
		"trusted_proxies: 0.0.0.0/0":                       "anyone could claim any address",
		"trusted_proxies: [10.1.2.3/8]":                    "the address 10.1.2.3 or the range 10.0.0.0/8",
		"log: {format: logfmt}":                            "must be text or json",
		"log: {level: trace}":                              "must be debug, info, warn or error",

		"tls: {cert_file: a, key_file: a}\nmetrics: {tls: true}": "add listen, or remove tls",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestReachNeedsNoSecrets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "k.yaml")
	if err := os.WriteFile(path, []byte("path_prefix: /k\nmetrics: {token: '${NOT_SET}'}\nclusters: [{name: a, properties_file: missing}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := config.Reach(path); err != nil || got.Listen != config.DefaultListen || got.PathPrefix != "/k" {
		t.Errorf("got %+v, %v", got, err)
	}
}
