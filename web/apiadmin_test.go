package web

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// checkedScript is a script whose every answer must fit the OpenAPI document. A request is a method and a path.
func (s *site) checkedScript(t *testing.T, role grants.Role) func(request, body string, status int, parts ...string) reply {
	t.Helper()
	c := s.script(role)
	return func(request, body string, status int, parts ...string) reply {
		t.Helper()
		method, path, _ := strings.Cut(request, " ")
		return c.send(method, api.Prefix+path, body).fits(t, method, api.Prefix+path).want(t, status, parts...)
	}
}

func TestATokenAloneMakesNoCredential(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	admin := s.checkedScript(t, grants.Admin)
	requests := map[string]string{"/tokens": `"label":"ci","days":0,`, "/worker-tokens": `"name":"east",`, "/people": `"name":"mallory",`, "/people/approver/reset": ""}
	for path, fields := range requests {
		admin("POST "+path, `{`+fields+`"password":"a guess"}`, http.StatusForbidden, "your password is wrong")
		if r := admin("POST "+path, `{`+fields+`"password":"correct horse","typo":1}`, http.StatusUnprocessableEntity, "typo"); strings.Contains(r.body, password) {
			t.Errorf("the refusal repeats the password: %s", r.body)
		}
		if r := admin("POST "+path, `{"password":"correct horse"`, http.StatusBadRequest); strings.Contains(r.body, password) {
			t.Errorf("the refusal repeats the password: %s", r.body)
		}
	}
	if refused := s.audited(grants.Admin, "token.confirm", store.OutcomeRefused); refused != len(requests) {
		t.Errorf("%d wrong passwords are in the audit log", refused)
	}

	// The services refuse by themselves, whatever a handler does.
	ctx, bearer := t.Context(), s.actors[grants.Admin]
	bearer.Via = service.ViaToken
	for what, mint := range map[string]func() (string, error){
		"a token": func() (string, error) {
			return s.Accounts.CreateToken(ctx, bearer, accounts.NewToken{Person: bearer.Name})
		},
		"a worker's token": func() (string, error) { return s.Accounts.CreateWorkerToken(ctx, bearer, "east") },
		"an invitation":    func() (string, error) { return s.Accounts.Invite(ctx, bearer, accounts.NewPerson{Name: "mallory"}) },
		"a reset":          func() (string, error) { return s.Accounts.ResetPassword(ctx, bearer, "approver") },
	} {
		if _, err := mint(); !service.Is(err, service.Forbidden) {
			t.Errorf("a token alone makes %s: %v", what, err)
		}
	}
	admin("GET /people/mallory", "", http.StatusNotFound)
	admin("GET /people/approver", "", http.StatusOK, `"has_password":true`)
}

func TestPeopleTeamsAndTokensOverTheAPI(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	admin, viewer := s.checkedScript(t, grants.Admin), s.checkedScript(t, grants.Viewer)
	admin("POST /teams", `{"name":"shop"}`, http.StatusCreated, `"members":[]`)
	invited := decode[api.PasswordLink](admin("POST /people", `{"name":"ann@example.com","password":"correct horse"}`, http.StatusCreated))
	s.stranger().get(strings.TrimPrefix(invited.Link, s.url)).want(t, http.StatusOK, "Choose a password")
	admin("PUT /teams/shop/members/"+url.QueryEscape(invited.Name), "", http.StatusNoContent)
	grant := decode[api.Grant](admin("POST /grants", `{"team":"SHOP","role":"editor","cluster":"prod","prefix":"shop.","messages":true}`, http.StatusCreated))
	admin("POST /grants", `{"team":"shop","person":"viewer","role":"editor"}`, http.StatusUnprocessableEntity, "either")
	admin("POST /grants", `{"team":"shop","role":"editor","cluster":""}`, http.StatusUnprocessableEntity, "body.cluster")
	admin("POST /grants", `{"team":"shop","role":"editor","prefix":""}`, http.StatusUnprocessableEntity, "body.prefix")
	admin("GET /people/"+url.QueryEscape(invited.Name), "", http.StatusOK, `"teams":["shop"]`, `"team":"shop","role":"editor","cluster":"prod","prefix":"shop.","messages":true`)
	admin("GET /people", "", http.StatusOK, `"name":"ann@example.com","disabled":false,"has_password":false,"signed_in_at":null,"teams":["shop"]`)
	admin(fmt.Sprint("DELETE /grants/", grant.ID), "", http.StatusNoContent)
	admin("GET /teams/shop", "", http.StatusOK, `"members":["ann@example.com"],"grants":[]`)
	admin("POST /people/admin/disable", "", http.StatusConflict, "the last admin")
	for _, path := range []string{"/people", "/people/admin", "/teams", "/teams/shop", "/grants", "/tokens", "/worker-tokens", "/clusters/prod/settings", "/clusters/prod/registry"} {
		viewer("GET "+path, "", http.StatusForbidden)
	}

	made := decode[api.NewToken](viewer("POST /tokens", `{"label":"ci","days":7,"password":"correct horse"}`, http.StatusCreated))
	script := s.stranger()
	script.header.Set("Authorization", "Bearer "+made.Secret)
	own := script.get("/api/v1/account").want(t, http.StatusOK, `"name":"viewer"`, `"label":"ci"`)
	if seen := own.body + admin("GET /tokens", "", http.StatusOK, `"label":"ci"`).body + admin("GET /audit/export", "", http.StatusOK).body; made.ExpiresAt == nil || strings.Contains(seen, made.Secret) {
		t.Errorf("the token never expires, or shows again: %+v", made.Token)
	}
	viewer(fmt.Sprint("DELETE /tokens/", made.ID), "", http.StatusNoContent)
	script.get("/api/v1/account").want(t, http.StatusUnauthorized)

	entries := decode[[]audit.Record](admin("GET /audit/export?action=grant.add", "", http.StatusOK))
	lines := must(csv.NewReader(strings.NewReader(strings.TrimPrefix(admin("GET /audit/export?action=grant.add&format=csv", "", http.StatusOK).body, "\ufeff"))).ReadAll())
	if len(entries) != 1 || entries[0].Via != service.ViaToken || len(lines) != 2 {
		t.Errorf("the exports are %+v and %v", entries, lines)
	}
	admin("GET /audit/export?from=yesterday", "", http.StatusUnprocessableEntity, "yesterday")
}

func TestClustersOverTheAPIShowNoSecret(t *testing.T) {
	t.Parallel()
	s, fake, registry := newSite(t), fakeCluster(t), fakeRegistry(t).Settings()
	admin, secret := s.checkedScript(t, grants.Admin), fake.Properties()["sasl.password"]
	properties := fmt.Sprintf(`"properties":%q`, pasted(fake.Properties()))
	var seen strings.Builder
	look := func(request, body string, status int, parts ...string) {
		t.Helper()
		seen.WriteString(admin(request, body, status, parts...).body)
	}
	look("POST /connection-tests", `{`+properties+`}`, http.StatusOK, `"status":"connected"`, `"brokers":1`)
	look("POST /clusters", `{"name":"prod",`+properties+`}`, http.StatusUnprocessableEntity, "approvals")
	look("POST /clusters", `{"name":"prod","approvals":2,"truststore":"bm8gc3RvcmU=",`+properties+`}`, http.StatusUnprocessableEntity, "store")
	look("POST /clusters", `{"name":"prod","approvals":2,`+properties+`}`, http.StatusCreated, `"approvals":2`, `"configured":false`)
	look("GET /clusters/prod", "", http.StatusOK, `"status":"connected"`, `"contents":{"brokers":1,"acls":"listed"`)
	look("PUT /clusters/prod/authorizer", `{"super_users":["User:a","User:b"],"allow_everyone":false}`, http.StatusOK)
	look("PUT /clusters/prod/approvals", `{"approvals":0}`, http.StatusOK, `"approvals":2,"lowering":{"by":"admin","approvals":0}`)
	look("POST /clusters/prod/approvals/confirm", `{"approvals":0}`, http.StatusForbidden)
	settings := admin("GET /clusters/prod/settings", "", http.StatusOK, `"super_users":["User:a","User:b"],"allow_everyone":false`)
	seen.WriteString(settings.body)
	// What was read can be sent back, and the stored password fills in.
	look("POST /clusters/prod/test", fmt.Sprintf(`{"properties":%q}`, decode[api.ClusterSettings](settings).Properties), http.StatusOK, `"status":"connected"`)

	look("GET /clusters/prod/registry", "", http.StatusOK, `"urls":[]`)
	login := fmt.Sprintf(`{"urls":[%q],"login":"basic","username":%q`, registry.URLs[0], registry.Username)
	look("PUT /clusters/prod/registry", fmt.Sprintf(`%s,"password":%q}`, login, string(registry.Password)), http.StatusOK, `"has_password":true`)
	look("POST /clusters/prod/registry/test", login+"}", http.StatusOK, `"status":"connected"`)
	look("POST /clusters/prod/client-checks", fmt.Sprintf(`{"with":"password","mechanism":"PLAIN","user":%q,"password":%q,"topic":"a"}`, fake.Properties()["sasl.username"], secret),
		http.StatusOK, `"connected":true,"logged_in":true`, `"job":"produce"`)
	look("GET /clusters/prod/client-settings?user=app", "", http.StatusOK, "bootstrap.servers", "PASSWORD")
	look("GET /clusters", "", http.StatusOK, `"registry":{"urls"`)
	look("GET /audit/export", "", http.StatusOK, "cluster.add")
	if strings.Contains(seen.String(), secret) || strings.Contains(seen.String(), string(registry.Password)) {
		t.Error("an answer has a password")
	}
	admin("DELETE /clusters/prod?confirm=dev", "", http.StatusUnprocessableEntity)
	admin("DELETE /clusters/prod?confirm=prod", "", http.StatusNoContent)
	admin("GET /clusters", "", http.StatusOK, `"items":[]`)
}
