package config_test

import (
	"slices"
	"strings"
	"testing"
)

const withOwnLogin = `clusters:
- name: a
  properties:
    bootstrap.servers: localhost:1,localhost:2
    security.protocol: SASL_PLAINTEXT
    sasl.mechanism: PLAIN
    sasl.username: console
    sasl.password: hunter2
`

func TestStreamsFallBackToTheConsolesLogin(t *testing.T) {
	got, err := load(t, withOwnLogin)
	if a := &got.Clusters[0]; err != nil || a.ReadSettings() != &a.Settings || a.WriteSettings() != &a.Settings {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestALoginTakesOnlyTheAddressesFromTheConsoles(t *testing.T) {
	got, err := load(t, withOwnLogin+"  read_properties: {sasl.password: inline}\n  read_properties_file: reader\n  write_properties: {bootstrap.servers: localhost:3}",
		"reader", "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\nsasl.username=reader\nsasl.password=filed")
	if err != nil {
		t.Fatal(err)
	}
	a := &got.Clusters[0]
	if read := a.ReadSettings(); read.Username != "reader" || read.Password != "inline" || !slices.Equal(read.Servers, a.Settings.Servers) {
		t.Errorf("the read login is %+v", read)
	}
	if write := a.WriteSettings(); write.Protocol() != "PLAINTEXT" || write.Password != "" || !slices.Equal(write.Servers, []string{"localhost:3"}) {
		t.Errorf("the write login is %+v", write)
	}
}

func TestAnIncompleteLoginIsAMistake(t *testing.T) {
	for text, want := range map[string]string{
		"  read_properties: {security.protocol: SASL_PLAINTEXT, sasl.mechanism: PLAIN, sasl.username: reader}": "k.yaml:9:3: the read login of cluster a: sasl.jaas.config must give a username and a password",
		"  write_properties: {sasl.username: writer}":                                                          "k.yaml:9:22: the write login of cluster a: sasl.username",
		"  write_properties:":          "write_properties must be made of",
		"  read_properties_file: none": "k.yaml:9:25: open",
	} {
		if _, err := load(t, withOwnLogin+text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
