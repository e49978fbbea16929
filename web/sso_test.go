package web

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/openid/openidtest"
	"kastellan/kafka/grants"
	"kastellan/store/config"
)

var groupGrants = []config.GroupGrant{
	{Group: "kafka-admins", Grant: grants.Everything(grants.Admin)},
	{Group: "team-shop", Grant: grants.Grant{Role: grants.Editor, Cluster: "prod", Prefix: "shop.", Messages: true}},
}

// siteAt is a console that knows its own address. It has the local person root, an admin.
func siteAt(t *testing.T, prefix string, settings func(publicURL string) config.SSO) *site {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	address := "http://" + listener.Addr().String() + prefix
	configuration := config.Config{DataDir: t.TempDir(), PublicURL: address, PathPrefix: prefix, SSO: settings(address), Clusters: []config.Cluster{named(t, "prod", 1, fakeCluster(t).Properties())}}
	console := must(Open(t.Context(), configuration, errorsFail(t)))
	serveOn(t, listener, console, console.Close)
	s := &site{Console: console, t: t, url: address}
	s.person("root", grants.Everything(grants.Admin))
	return s
}

// ssoSite has a provider on localhost, which is another site to a browser. It knows ada, an admin, and sam of the shop.
func ssoSite(t *testing.T, prefix string, configure func(*config.SSO)) (s *site, provider *openidtest.Provider) {
	t.Helper()
	s = siteAt(t, prefix, func(publicURL string) config.SSO {
		provider = openidtest.Start(t, publicURL+accounts.CallbackPath, "localhost", false)
		provider.Know("8f1c-ada", "ada", "kafka-admins", "staff")
		provider.Know("27b0-sam", "sam", "team-shop", "staff")
		settings := provider.Settings()
		settings.Grants = groupGrants
		configure(&settings)
		return settings
	})
	return s, provider
}

// leave begins a sign-in, and gives the path that the provider sends the browser back to.
func (c *caller) leave(provider *openidtest.Provider, subject, next string) string {
	begun := c.get(accounts.SSOPath + "?" + url.Values{"next": {next}}.Encode())
	return accounts.CallbackPath + "?" + provider.SignIn(begun.header.Get("Location"), subject).Encode()
}

// onNewcomer gives the console a provider, and an identity that waits.
func onNewcomer(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		provider := openidtest.Start(s.t, s.url+accounts.CallbackPath, "127.0.0.1", false)
		provider.Know("27b0-sam", "sam", "team-shop")
		settings := provider.Settings()
		settings.Grants = groupGrants
		s.person("local", grants.Everything(grants.Viewer))
		s.check(s.Accounts.UseSSO(s.t.Context(), settings, s.url))
		sam := s.stranger()
		sam.get(sam.leave(provider, "27b0-sam", "/"))
		return path, body
	}
}

func TestSingleSignOnInABrowser(t *testing.T) {
	t.Parallel()
	s, provider := ssoSite(t, "/kafka", func(*config.SSO) {})
	b := newBrowser(t, s.url)
	atProvider := func(link, subject string) {
		b.follow(link)
		b.fill("[name=subject]", subject)
		b.follow("button")
	}
	provider.Know("51aa-eve", "<i>eve</i>", "sales")
	b.open("/specs?q=shop")
	atProvider("#sso", "51aa-eve")
	b.see("main", `The provider puts you, "<i>eve</i>", in "sales", and no such group gives access here`)
	b.inspect("sso-login")
	atProvider("#afresh", "27b0-sam")
	b.see("main", "An admin has to let you in once")
	atProvider("#sso", "8f1c-ada")

	b.signInAgain("root")
	b.open("/admin/people")
	b.follow(".notice a")
	b.see("#waiting", "ada", "8f1c-ada", "editor on")
	b.inspect("sso-admin")
	b.fill("#identity-2 [name=name]", "root")
	b.follow("#identity-2 form[action$=admit] button")
	b.see("#identity-2", "There is already a person named root")
	b.follow("#identity-3 form[action$=forget] button")
	b.fill("#identity-2 [name=name]", "sam")
	b.follow("#identity-2 form[action$=admit] button")
	b.see("#grants", "from group team-shop")
	if b.has("#grants button") {
		t.Error("a group's grant can be withdrawn")
	}
	b.inspect("sso-person")
	b.click("#account summary")
	b.fill("#link [name=person]", "nobody")
	b.follow("#link button")
	b.see("#link", `There is no person named "nobody"`)
	b.open("/admin/people")
	b.see("tbody", "sam single sign-on editor, in part")
	if *pictures != "" {
		b.inspect("sso-people")
	}
	b.follow("form[action$=logout] button")

	b.withoutScripts()
	b.open("/specs?q=shop")
	atProvider("#sso", "27b0-sam")
	if at := b.evaluate("location.href"); at != s.url+"/specs?q=shop" {
		t.Errorf("the sign-in ends at %s", at)
	}
	b.open("/account")
	b.see("main", "from group team-shop", "staff, team-shop")
	b.inspect("sso-account")
}

// signInAgain uses the password form, where the provider is offered too.
func (b *browser) signInAgain(name string) {
	b.open("/login")
	b.fill("[name=name]", name)
	b.fill("[name=password]", password)
	b.follow("form button")
}

func TestTheWayBackFromTheProvider(t *testing.T) {
	t.Parallel()
	s, provider := ssoSite(t, "", func(settings *config.SSO) { settings.NoLocalLogins = true })
	for next, want := range map[string]string{
		"/audit?q=a%20b": "/audit?q=a%20b", "https://other.example/": "/", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/",
		"/" + strings.Repeat("a", 1999): "/" + strings.Repeat("a", 1999), "/" + strings.Repeat("a", 5000): "/",
	} {
		c := s.stranger()
		if got := c.get(c.leave(provider, "8f1c-ada", next)).want(t, http.StatusSeeOther).header.Get("Location"); got != want {
			t.Errorf("%.40q leads to %.40q", next, got)
		}
	}

	begun := s.stranger().get(accounts.SSOPath + "?afresh=1&next=/" + strings.Repeat("a", 1999))
	line := begun.header.Get("Set-Cookie")
	if cookie := must(http.ParseSetCookie(line)); !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != accounts.CallbackPath || len(line) > 4096 ||
		!strings.Contains(begun.header.Get("Location"), "prompt=login") {
		t.Errorf("got %v", begun.header)
	}

	// Two tabs, and a link to one's answer that someone else opens.
	ada, other := s.stranger(), s.stranger()
	first, second := ada.leave(provider, "8f1c-ada", "/specs"), ada.leave(provider, "8f1c-ada", "/audit")
	other.leave(provider, "27b0-sam", "/")
	other.get(first).want(t, http.StatusUnauthorized, "wasn't begun in this browser")
	other.get("/").want(t, http.StatusSeeOther)
	ada.get(first).want(t, http.StatusSeeOther)
	ada.get(second).want(t, http.StatusSeeOther)
	ada.get(first).want(t, http.StatusUnauthorized, "or is over")
	refused := other.get(other.leave(provider, "nobody", "/specs")).want(t, http.StatusUnauthorized, "No such <b>account</b> (access_denied)").page()
	if again := refused.Find("#sso").AttrOr("href", ""); again != s.url+"/login/sso?next=%2Fspecs" || refused.Find("[type=password]").Length() > 0 {
		t.Errorf("the page has a password field, or leads to %s", again)
	}

	log := ada.get("/audit/export?format=json").want(t, http.StatusOK, "access_denied", "8f1c-ada").body
	if answer := must(url.Parse(first)).Query(); strings.Contains(log, answer.Get("code")) || strings.Contains(log, answer.Get("state")) {
		t.Error("the audit log has a code or a state")
	}
	s.stranger().form("/login", url.Values{"name": {"root"}, "password": {password}}).want(t, http.StatusForbidden, "Local logins are turned off")
	s.stranger().get("/welcome?code=x").want(t, http.StatusForbidden, "Local logins are turned off")
	if ada.get("/admin/people").want(t, http.StatusOK, "Local logins are off").page().Find("#invite").Length() > 0 ||
		ada.get("/admin/people/root").page().Find("form[action$=reset]").Length() > 0 || ada.get("/account").page().Find("#password").Length() > 0 {
		t.Error("a page offers a password")
	}
	other.get(other.leave(provider, "27b0-sam", "/"))
	other.get("/admin/sso").want(t, http.StatusForbidden)

	s.script("sam").get("/api/v1/sso").want(t, http.StatusForbidden)
	s.script("sam").get("/api/v1/account").fits(t, http.MethodGet, "/api/v1/account").want(t, http.StatusOK, `"group":"team-shop"`, `"subject":"27b0-sam"`, "trusted_until")
	provider.Know("9d2e-root", "root", "team-shop")
	other.get(other.leave(provider, "9d2e-root", "/")).want(t, http.StatusForbidden, "the name root is taken")
	described := s.script("ada").get("/api/v1/sso").fits(t, http.MethodGet, "/api/v1/sso").want(t, http.StatusOK, `"local_logins":false`, `"subject":"9d2e-root"`, `"problems":[]`)
	if strings.Contains(described.body+ada.get("/admin/sso").body, "s3cret") {
		t.Error("the client's secret is shown")
	}
}

func TestAConsoleStartsWithoutItsProvider(t *testing.T) {
	t.Parallel()
	var provider *openidtest.Provider
	s := siteAt(t, "", func(publicURL string) config.SSO {
		provider = openidtest.Start(t, publicURL+accounts.CallbackPath, "127.0.0.1", true)
		provider.Behave(openidtest.Behaviour{Down: true})
		return provider.Settings()
	})
	s.stranger().get(accounts.SSOPath).want(t, http.StatusBadGateway, "The provider can't be reached", "503", "or with a password")
	s.signedIn("root").get("/admin/sso").want(t, http.StatusOK, "The provider can't be reached", s.url+accounts.CallbackPath)
	provider.Behave(openidtest.Behaviour{})
	s.stranger().get(accounts.SSOPath).want(t, http.StatusSeeOther)

	plain := newSite(t)
	plain.stranger().get(accounts.SSOPath).want(t, http.StatusNotFound, "no single sign-on")
	plain.signedIn(grants.Admin).get("/admin/sso").want(t, http.StatusOK, "Single sign-on is off")
}
