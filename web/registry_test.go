package web

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/registry"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func fakeRegistry(t testing.TB) *embedded.Registry {
	t.Helper()
	fake := embedded.StartRegistry()
	t.Cleanup(fake.Close)
	return fake
}

func formOfRegistry(settings *conn.Registry) clusters.RegistryForm {
	return clusters.RegistryForm{Login: kafka.BasicLogin, RegistryForm: conn.RegistryForm{URL: settings.URLs[0], Username: settings.Username, Password: settings.Password}}
}

// onRegistry has the cluster extra, which was added in the browser, with a registry.
func onRegistry(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		settings, admin := fakeRegistry(s.t).Settings(), s.person("second", grants.Everything(grants.Admin))
		s.check(s.Clusters.Add(s.t.Context(), admin, "extra", pasted(fakeCluster(s.t).Properties()), 1))
		s.check(s.Clusters.SetRegistry(s.t.Context(), admin, "extra", formOfRegistry(settings)))
		return path, url.Values{"url": {strings.Join(settings.URLs, ",")}, "login": {"basic"}, "username": {settings.Username}}.Encode()
	}
}

func TestARegistrysSecretsGoOnlyWhereTheyWentAndAreNeverShown(t *testing.T) {
	t.Parallel()
	s, fake, other := newSite(t), fakeRegistry(t), fakeRegistry(t)
	var arrived atomic.Int64
	other.Intercept(func(http.ResponseWriter, *http.Request) bool { return arrived.Add(1) < 0 })
	s.check(s.Clusters.Add(t.Context(), s.actors[grants.Admin], "prod", pasted(fakeCluster(t).Properties()), 1))
	admin, word, authority := s.signedIn(grants.Admin), string(fake.Settings().Password), kafkatest.NewAuthority("ours")
	identity := authority.Issue(x509.Certificate{})
	keyLine := strings.Split(identity.KeyPEM(), "\n")[2]
	send := func(path string, pairs ...string) reply {
		form := url.Values{"form": {"registry"}, "url": {fake.URL()}, "login": {"basic"}, "username": {"kastellan"}}
		for i := 0; i < len(pairs); i += 2 {
			form.Set(pairs[i], pairs[i+1])
		}
		r := admin.form("/clusters/prod/registry"+path, form)
		if strings.Contains(r.body, word) || strings.Contains(r.body, keyLine) {
			t.Errorf("%q comes back with a secret", pairs)
		}
		return r
	}
	const refused, again = http.StatusUnprocessableEntity, "a stored one is not sent to another address"
	send("/test", "password", "wrong").want(t, http.StatusOK, "Login refused")
	send("/test", "login", "none").want(t, http.StatusOK, "wants a login, and none is set")
	send("/test", "url", fake.URL()+"/nothing", "password", word).want(t, http.StatusOK, "Not a registry")
	send("", "url", "http://kastellan:"+word+"@localhost").want(t, refused, "can't hold a login")
	send("", "username", "kastellan:"+word).want(t, refused, "can't hold a colon")
	send("", "password", word, "ca", identity.KeyPEM()).want(t, refused, "The authorities' text")
	// What the configuration file would fill in is plain text here.
	file := filepath.Join(t.TempDir(), "password")
	s.check(os.WriteFile(file, []byte(word), 0o600))
	send("", "password", word, "ca", file).want(t, refused, "The authorities' text")
	send("/test", "password", "${file:"+file+"}").want(t, http.StatusOK, "Login refused")

	held := send("/test", "password", word).want(t, http.StatusOK, "The login sees 0 subjects").page().Find("[name=held]").AttrOr("value", "")
	s.signedIn(grants.Admin).form("/clusters/prod/registry", url.Values{"url": {fake.URL()}, "login": {"basic"}, "username": {"kastellan"}, "held": {held}}).want(t, refused, "password is missing")
	send("", "held", held).want(t, http.StatusSeeOther)
	send("/test").want(t, http.StatusOK, "Connected")
	for _, path := range []string{"", "/test"} {
		send(path, "url", other.URL()).want(t, refused, again)
		send(path, "url", fake.URL()+","+other.URL()).want(t, refused, again)
		send(path, "username", "another").want(t, refused, again)
		send(path, "login", "bearer").want(t, refused, "The token is missing")
	}
	if arrived.Load() > 0 {
		t.Error("the other address was contacted")
	}

	secure := strings.Replace(fake.URL(), "http:", "https:", 1)
	send("", "url", secure, "password", word, "ca", authority.ChainPEM(), "certificate", identity.ChainPEM(), "key", identity.KeyPEM()).want(t, http.StatusSeeOther)
	send("", "url", secure, "ca", authority.ChainPEM(), "certificate", identity.ChainPEM()).want(t, http.StatusSeeOther)
	send("", "url", secure, "ca", kafkatest.NewAuthority("theirs").ChainPEM()).want(t, refused, again)
	send("", "url", secure+"/b", "password", word, "certificate", identity.ChainPEM()).want(t, refused, "The private key is missing", again)

	kept := fmt.Sprintf("%s %s %s", admin.get("/clusters/prod/registry").body, must(s.db.Registries(t.Context())),
		fmt.Sprint(must(s.Audit.Search(t.Context(), s.actors[grants.Admin], audit.Query{}, 1000)).Entries))
	if strings.Contains(kept, word) || strings.Contains(kept, keyLine) || !strings.Contains(kept, "set the Schema Registry of prod") {
		t.Errorf("the page, the table and the audit log have: %s", kept)
	}
	s.check(s.Clusters.Remove(t.Context(), s.actors[grants.Admin], "prod", "prod"))
	if rows := must(s.db.Registries(t.Context())); len(rows) > 0 || s.Clusters.HasRegistry("prod") {
		t.Errorf("a removed cluster leaves %v", rows)
	}
}

func TestARegistryOutlivesARestartButNotItsKey(t *testing.T) {
	t.Parallel()
	s, fake, ctx := newSite(t), fakeRegistry(t), t.Context()
	admin := s.actors[grants.Admin]
	s.check(s.Clusters.Add(ctx, admin, "prod", pasted(fakeCluster(t).Properties()), 1))
	s.check(s.Clusters.SetRegistry(ctx, admin, "prod", formOfRegistry(fake.Settings())))
	restart := func(dir string, inFile ...config.Cluster) *clusters.Service {
		known := must(clusters.Open(ctx, s.db, must(secret.Open(dir)), config.Config{Clusters: inFile}))
		t.Cleanup(known.Close)
		return known
	}
	dir := t.TempDir()
	lost := restart(dir)
	if r := lost.Registry("prod"); r.Status != kafka.NoLogin || !strings.Contains(r.Problem, "can't be decrypted") {
		t.Errorf("with another key, got %+v", r)
	}
	s.check(lost.SetRegistry(ctx, admin, "prod", formOfRegistry(fake.Settings())))
	s.check(restart(dir).UseRegistry("prod", func(client *registry.Client) error { return client.Probe(ctx) }))

	inFile := restart(dir, named(t, "prod", 1, fakeCluster(t).Properties()))
	if err := inFile.SetRegistry(ctx, admin, "prod", formOfRegistry(fake.Settings())); inFile.HasRegistry("prod") || !service.Is(err, service.Conflict) {
		t.Errorf("a cluster of the file takes a registry from the browser: %v", err)
	}
}
