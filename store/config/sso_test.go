package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/store/config"
)

const leastSSO = `public_url: https://k.example/
sso:
  issuer: https://id.example/
  client_id: 0123
  grants: [{group: ops, role: admin}]
`

func TestSingleSignOnSettings(t *testing.T) {
	least, err := load(t, leastSSO)
	if s := least.SSO; err != nil || s.Issuer != "https://id.example/" || s.ClientID != "0123" || s.ClientSecret != "" || s.NoLocalLogins ||
		s.TrustFor != 168*time.Hour || s.NewPeople != config.AddUnlessLocal || !slices.Equal(s.Scopes, []string{"openid", "profile", "email"}) {
		t.Errorf("got %+v, %v", s, err)
	}
	t.Setenv("SSO_SECRET", "a: b\n")
	all, err := load(t, `sso:
  issuer: http://[::1]:5556/dex
  client_id: kastellan
  client_secret: ${SSO_SECRET}
  label: Dex
  scopes: profile, openid groups
  name_claim: email
  groups_claim: realm_access.roles
  trust_for: 2d
  new_people: Wait
  local_logins: false
  grants:
    - {group: [/shop, 007], role: Editor, cluster: [dev, prod], prefix: shop., messages: true}
    - {group: "CN=Ops,DC=example", role: viewer, produce: true}
    - {group: /shop, role: editor, cluster: dev, prefix: shop., messages: true}
public_url: http://localhost:8080
`)
	s := all.SSO
	got := fmt.Sprintln(string(s.ClientSecret), s.Label, s.Scopes, s.NameClaim, s.GroupsClaim, s.TrustFor, s.NewPeople, s.NoLocalLogins, err)
	for _, grant := range s.Grants {
		got += fmt.Sprintln(grant.Group, grant.Role, grant.Cluster, grant.Prefix, grant.Messages, grant.Produce)
	}
	if want := `a: b Dex [openid profile groups] email realm_access.roles 48h0m0s wait true <nil>
/shop editor dev shop. true false
/shop editor prod shop. true false
007 editor dev shop. true false
007 editor prod shop. true false
CN=Ops,DC=example viewer   false true
`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestMistakesInSingleSignOn(t *testing.T) {
	t.Setenv("EMPTY", "")
	for _, c := range [][3]string{
		{"public_url: https://k.example/\n", "", "k.yaml:1:1: sso needs public_url"},
		{"k.example/", "k.example/kafka", "needs that as path_prefix"},
		{"  issuer: https://id.example/\n", "", "sso needs issuer"},
		{"  client_id: 0123\n", "", "sso needs client_id"},
		{"[{group: ops, role: admin}]", "[]", "sso needs grants"},
		{"https://id", "http://id", "k.yaml:3:11: issuer must start with https://"},
		{"id.example/", "id.example/.well-known/openid-configuration", "ends before /.well-known/"},
		{"https://id", "https://me:hunter2@id", "has no login"},
		{"0123", "x\n  client_secret: ${EMPTY}", "client_secret is empty"},
		{"0123", "x\n  client_secret:hunter2: x", "a colon needs a space"},
		{"0123", "x\n  clientid: x", `did you mean "client_id"`},
		{"0123", "x\n  trust_for: 7", "from 5m to 90d"},
		{"0123", "x\n  trust_for: 91d", "from 5m to 90d"},
		{"0123", "x\n  new_people: yes", "auto, add or wait"},
		{"0123", "x\n  local_logins: no", "true or false"},
		{"0123", "x\n  scopes: [a\\b]", "can't be a scope"},
		{"0123", "x\n  ca_file: ca.pem", "no certificate"},
		{"role: admin", "role: root", "is not a role"},
		{", role: admin", "", "needs both group and role"},
		// None of these may pass for "all".
		{"admin", "admin, cluster: []", "leave it out to mean all"},
		{"admin", `admin, cluster: "${EMPTY}"`, "cluster is empty"},
		{"admin", "admin, prefix: ", "prefix has no value"},
		{"admin", "admin, prefixes: a.", "unknown key"},
		{"admin", "admin, prefix: a.*", "with no *"},
	} {
		_, err := load(t, strings.Replace(leastSSO, c[0], c[1], 1), "ca.pem", "-----BEGIN CERTIFICATE-----\n")
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("with %q: got %v", c[1], err)
		}
	}
}
