package config_test

import (
	"crypto/x509"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
)

func TestARegistry(t *testing.T) {
	t.Setenv("REGISTRY_PASSWORD", "p:${x} ")
	authority := kafkatest.NewAuthority("ours")
	own := authority.Issue(x509.Certificate{})
	files := []string{"ca.pem", "\uFEFF" + strings.ReplaceAll(authority.ChainPEM(), "\n", "\r\n"), "own.pem", own.ChainPEM(), "own.key", own.KeyPEM(), "login", "app:a:b\n"}
	one := []string{"http://localhost:8081"}
	for text, want := range map[string]conn.Registry{
		"  schema_registry: HTTP://LocalHost:8081/":                                {URLs: one},
		"  schema_registry: [http://localhost:8081, 'http://localhost:8082/a/']":   {URLs: []string{one[0], "http://localhost:8082/a"}},
		"  schema_registry: {url: 'http://localhost:8081', token: t, timeout: 9s}": {URLs: one, Token: "t", Timeout: 9 * time.Second},
		"  schema_registry:\n    url: https://localhost\n    username: app\n    password: ${REGISTRY_PASSWORD}\n    ca_file: ca.pem\n    certificate_file: own.pem\n    key_file: own.key": {
			URLs: []string{"https://localhost"}, Username: "app", Password: "p:${x} ", TLS: conn.TLS{Trusted: authority.ChainPEM(), Chain: own.ChainPEM(), Key: conn.Secret(own.KeyPEM())},
		},

		"    schema.registry.url: http://localhost:8081":                                                  {URLs: one},
		"    schema.registry.url: http://app:p%40ss@localhost:8081":                                       {URLs: one, Username: "app", Password: "p@ss"},
		"    schema.registry.url: http://localhost:8081\n    basic.auth.user.info: ${file:login}":         {URLs: one, Username: "app", Password: "a:b"},
		"    schema.registry.url: http://localhost:8081\n    basic.auth.credentials.source: SASL_INHERIT": {URLs: one, Username: "console", Password: "hunter2"},
		"    schema.registry.url: http://localhost:8081\n    schema.registry.bearer.auth.token: t":        {URLs: one, Token: "t"},
		"    schema.registry.url: https://localhost\n    schema.registry.ssl.truststore.location: ca.pem": {URLs: []string{"https://localhost"}, TLS: conn.TLS{Trusted: authority.ChainPEM()}},
	} {
		got, err := load(t, withOwnLogin+text, files...)
		if err != nil || !reflect.DeepEqual(got.Clusters[0].Registry, &want) || len(got.Clusters[0].Settings.Ignored) > 0 {
			t.Errorf("%s\ngives %+v, %v", text, got.Clusters, err)
		}
	}
}

func TestTheRegistrysOwnKeyWinsAndTakesNoLoginFromTheProperties(t *testing.T) {
	got, err := load(t, withOwnLogin+"    schema.registry.url: http://localhost:1\n    basic.auth.user.info: a:b\n  schema_registry: http://localhost:2")
	if c := got.Clusters[0]; err != nil || !reflect.DeepEqual(c.Registry, &conn.Registry{URLs: []string{"http://localhost:2"}}) || len(c.Settings.Ignored) != 2 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestMistakesOfARegistry(t *testing.T) {
	const at = "  schema_registry:\n    url: http://localhost:8081\n"
	for text, want := range map[string]string{
		"  schema_registry:":                                  "k.yaml:9:3: schema_registry has no value",
		"  schema_registry: localhost:8081":                   "k.yaml:9:3: schema_registry: url must be like https://",
		"  schema_registry: http://localhost:80810":           "address 1 is not",
		"  schema_registry: http://app:hunter2@localhost":     "url can't hold a login",
		"  schema_registry: {token: hunter2}":                 "k.yaml:9:3: schema_registry: url is missing",
		at + "    usernam: app":                               `k.yaml:11:5: unknown key "usernam" in schema_registry; did you mean "username"?`,
		at + "    username: app":                              "password is missing",
		at + "    username: app:hunter2":                      "k.yaml:11:5: schema_registry: username can't hold a colon",
		at + "    token: Bearer hunter2":                      `k.yaml:11:5: schema_registry: token has a space`,
		at + "    token: a\n    username: a\n    password: b": "keep one login",
		at + "    timeout: 5":                                 "k.yaml:11:14: timeout is \"5\", but must be from 1s to 60s",
		at + "    ca_file: none.pem":                          "k.yaml:11:14: ca_file: open ",
		at + "    ca_file: k.yaml":                            "is not a PEM file",
		at + "    ca_file: ca.pem":                            "k.yaml:10:5: schema_registry: url must start with https://",
		at + "    certificate_file: ca.pem":                   "key_file is missing",
		at + "    key_file: ca.pem":                           "k.yaml:11:5: schema_registry: key_file ",
	} {
		if _, err := load(t, withOwnLogin+text, "ca.pem", kafkatest.NewAuthority("ours").ChainPEM()); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s\ngives %v", text, err)
		}
	}
}

// Earlier releases ignored these properties, so a console that has them must still start.
func TestARegistryInThePropertiesThatCannotBeUsedStopsNothing(t *testing.T) {
	for line, want := range map[string]string{
		"basic.auth.user.info: hunter2":                     "basic.auth.user.info must be a user name, a colon and a password",
		"basic.auth.user.info: ${env:NO_SUCH_VARIABLE}":     "basic.auth.user.info needs the environment variable",
		"basic.auth.credentials.source: USER_INFO":          "basic.auth.user.info must be",
		"bearer.auth.credentials.source: OAUTHBEARER":       "bearer.auth.credentials.source must be STATIC_TOKEN",
		"schema.registry.ssl.truststore.location: none.jks": "schema.registry.ssl.truststore.location names a file that can't be read",
	} {
		got, err := load(t, withOwnLogin+"    schema.registry.url: https://localhost\n    "+line)
		if c := got.Clusters[0]; err != nil || c.Registry != nil || !strings.Contains(c.RegistryProblem, want) || strings.Contains(c.RegistryProblem, "hunter2") {
			t.Errorf("%s gives %q, %v", line, c.RegistryProblem, err)
		}
	}
}
