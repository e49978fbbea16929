package web

import (
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/conn"
	"kastellan/store/config"
)

var keycloak = flag.String("keycloak", "", "the address of a Keycloak on loopback, whose admin is in KC_BOOTSTRAP_ADMIN_USERNAME and _PASSWORD")

// keycloakRealm has a client that must use PKCE. The public one gets groups only from userinfo.
const keycloakRealm = `{"realm": %q, "enabled": true, "groups": [{"name": "kafka-admins"}],
	"clients": [{"clientId": "kastellan", "publicClient": %t, "secret": %q, "redirectUris": ["%s/login/sso/callback"],
		"attributes": {"pkce.code.challenge.method": "S256"},
		"protocolMappers": [{"name": "groups", "protocol": "openid-connect", "protocolMapper": "oidc-group-membership-mapper",
			"config": {"claim.name": "groups", "full.path": "false", "id.token.claim": "%t", "userinfo.token.claim": "true"}}]}],
	"users": [%s, %s]}`

const keycloakUser = `{"username": %q, "enabled": true, "email": "%[1]s@a.example", "firstName": "Test", "lastName": "Account",
	"groups": [%s], "credentials": [{"type": "password", "value": %q}]}`

func TestSignInAtKeycloak(t *testing.T) {
	if *keycloak == "" {
		t.Skip("it takes -keycloak")
	}
	asAdmin := func(method, path, body string) reply {
		admin := (&site{url: *keycloak}).stranger()
		login := decode[struct {
			Token string `json:"access_token"`
		}](admin.form("/realms/master/protocol/openid-connect/token", url.Values{
			"grant_type": {"password"}, "client_id": {"admin-cli"}, "username": {os.Getenv("KC_BOOTSTRAP_ADMIN_USERNAME")}, "password": {os.Getenv("KC_BOOTSTRAP_ADMIN_PASSWORD")},
		}))
		return admin.send(method, "/admin/realms"+path, body, "Authorization", "Bearer "+login.Token, "Content-Type", "application/json")
	}
	for name, secret := range map[string]string{"confidential": "s3cret:+/ %", "public": ""} {
		t.Run(name, func(t *testing.T) {
			realm := strings.ToLower(rand.Text())
			s := siteAt(t, "/kafka", func(publicURL string) config.SSO {
				asAdmin(http.MethodPost, "", fmt.Sprintf(keycloakRealm, realm, secret == "", secret, publicURL, secret != "",
					fmt.Sprintf(keycloakUser, "ada", `"kafka-admins"`, password), fmt.Sprintf(keycloakUser, "eve", "", password))).want(t, http.StatusCreated)
				t.Cleanup(func() { asAdmin(http.MethodDelete, "/"+realm, "") })
				return config.SSO{
					Issuer: *keycloak + "/realms/" + realm, ClientID: "kastellan", ClientSecret: conn.Secret(secret), Label: "Keycloak", Scopes: []string{"openid", "profile", "email"},
					NameClaim: "preferred_username", GroupsClaim: "groups", TrustFor: time.Hour, NoLocalLogins: true, Grants: groupGrants,
				}
			})
			b := newBrowser(t, s.url)
			signIn := func(name string) {
				b.fill("#username", name)
				b.fill("#password", password)
				b.follow("#kc-login")
			}
			b.open("/admin/sso")
			b.follow("#sso")
			signIn("eve")
			b.see("main", `The provider names no groups for you, "eve"`)
			b.follow("#afresh")
			// Keycloak asks for the same person's password, with a button to be someone else.
			b.follow("#reset-login")
			signIn("ada")
			b.see("#provider", realm)
			b.open("/account")
			b.see("main", "ada", "from group kafka-admins")
		})
	}
}
