package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/store/config"
)

// load takes the configuration, and then pairs of file name and content to put beside it.
func load(tb testing.TB, text string, files ...string) (config.Config, error) {
	tb.Helper()
	dir := tb.TempDir()
	files = append(files, "k.yaml", text)
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return config.Load(filepath.Join(dir, "k.yaml"))
}

func TestAConfiguration(t *testing.T) {
	t.Setenv("SECRET", `a: "b" #c`)
	text := `data_dir: state
clusters:
  - &prod
    name: prod
    properties_file: prod.properties
    properties:
      sasl.password: ${SECRET}$${x}
  - <<: *prod
    name: 2024
    approvals: 0
    emergency_apply: false
    properties: {bootstrap.servers: [localhost:2, localhost:3], sasl.password: 007}
emergency_apply: True
metrics: {listen: ":9464", token: "sesame\n"}
`
	got, err := load(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"),
		"prod.properties", "bootstrap.servers=localhost:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=${SECRET}")
	if err != nil {
		t.Fatal(err)
	}
	prod, other := got.Clusters[0], got.Clusters[1]
	if got.Listen != "127.0.0.1:8080" || !filepath.IsAbs(got.DataDir) || filepath.Base(got.DataDir) != "state" || got.Metrics != (config.Metrics{Listen: ":9464", Token: "sesame"}) {
		t.Errorf("got %+v", got)
	}
	if prod.Approvals != 1 || prod.Settings.Username != "${SECRET}" || prod.Settings.Password != `a: "b" #c${x}` {
		t.Errorf("got %+v", prod)
	}
	if !got.Emergency || !prod.Emergency || other.Emergency {
		t.Errorf("emergency apply is %t, %t on prod and %t on the other", got.Emergency, prod.Emergency, other.Emergency)
	}
	if other.Name != "2024" || other.Approvals != 0 || len(other.Settings.Servers) != 2 || other.Settings.Password != "007" {
		t.Errorf("got %+v", other)
	}
}

func TestReferencesInProperties(t *testing.T) {
	t.Setenv("SECRET", `a"b${env:HOME}`)
	const login = "bootstrap.servers=localhost:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=${file:user}"
	for value, want := range map[string]string{
		"${env:SECRET}": `a"b${env:HOME}`, "${SECRET}": `a"b${env:HOME}`, "$${env:SECRET}": "${env:SECRET}", "${file:login:sasl.mechanism}": "PLAIN",
	} {
		got, err := load(t, "clusters:\n- name: a\n  properties_file: login\n  properties:\n    sasl.password: "+value, "login", login, "user", "svc\r\n")
		if err != nil || string(got.Clusters[0].Settings.Password) != want || got.Clusters[0].Settings.Username != "svc" {
			t.Errorf("%s: got %+v, %v", value, got, err)
		}
	}
}

func TestMistakesHaveTheirPlaceAndKeepSecrets(t *testing.T) {
	const cluster = "clusters:\n- name: a\n  properties:\n    bootstrap.servers: localhost:1\n"
	for text, want := range map[string]string{
		"lisen: x":                                  `k.yaml:1:1: unknown key "lisen" in the configuration; did you mean "listen"?`,
		"listen: 8080":                              "k.yaml:1:9: listen is \"8080\", but must be host:port",
		"emergency_apply: yes":                      "k.yaml:1:18: emergency_apply is \"yes\", but must be true or false",
		"metrics: {listen: 9464}":                   "k.yaml:1:19: listen is \"9464\", but must be host:port",
		"metrics: {token: hunter2 x}":               "k.yaml:1:18: token goes into an HTTP header",
		"metrics: {token: ' '}":                     "token goes into an HTTP header",
		"metrics: {token: ''}":                      "token is empty",
		"metrics: true":                             "metrics must be made of",
		"# nothing":                                 "the configuration is empty",
		"data_dir: “a”":                             "curly quotes",
		"brooklin: {anonymous: a}":                  `did you mean "anonymous_as"?`,
		"brooklin: {hosts: ['http://a']}":           "takes names alone",
		"listen: a:1\nlisten: a:2":                  "already defined at line 1",
		"data_dir: a\n---\ndata_dir: b":             "k.yaml:3:1: the configuration is one document",
		"data_dir: ${NOT_SET_ANYWHERE}":             "NOT_SET_ANYWHERE, which is not set",
		"clusters: [{name: a}]":                     "needs properties or properties_file",
		"clusters: [{name: a, properties_file: x}]": "k.yaml:1:39: open",
		cluster + "  approvals: -1":                 "k.yaml:5:14: approvals",
		cluster + "  approvals:":                    "k.yaml:5:3: approvals has no value",
		cluster + "    security.protocol: TLS":      `k.yaml:5:5: cluster a: security.protocol is "TLS"`,
		cluster + "    sasl.password: *hunter2":     "k.yaml:5:20:",
		cluster + "    sasl.password: !hunter2 x":   "needs quotes",
		cluster + "    sasl.password: hunter2${":    "write $${",
		cluster + cluster[len("clusters:\n"):]:      "k.yaml:5:3: there are two clusters named a",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("listen: 127.0.0.1:1\nclusters:\n- &a {name: a, properties: {bootstrap.servers: 'a:1'}}\n- {<<: *a, name: b}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") || strings.Contains(text, "location") {
			t.Skip("it would read whatever file the input names")
		}
		got, err := load(t, text)
		for _, cluster := range got.Clusters {
			if err == nil && (cluster.Name == "" || cluster.Approvals < 0 || len(cluster.Settings.Servers) == 0) {
				t.Errorf("accepted %+v", cluster)
			}
		}
	})
}
