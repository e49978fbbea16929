package web

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/handlers/service"
	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store/config"
)

// siteIn has its database, and a log of all levels, in a folder.
func siteIn(t *testing.T, dir string, prod config.Cluster) *site {
	t.Helper()
	file := must(os.Create(filepath.Join(dir, "console.log")))
	t.Cleanup(func() { _ = file.Close() })
	log := slog.New(slog.NewMultiHandler(errorsFail(t).Handler(), slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug})))
	console := must(Open(t.Context(), config.Config{DataDir: dir, Clusters: []config.Cluster{prod}}, log))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close), actors: map[grants.Role]service.Actor{}}
	for _, role := range grants.Roles() {
		s.actors[role] = s.person(string(role), grants.Everything(role))
	}
	return s
}

// seeThrough has the reviewer approve the change that the author has open, and the author apply it.
func seeThrough(author, reviewer *browser) {
	author.t.Helper()
	author.see("#state", "Needs review")
	path := author.evaluate("location.pathname")
	reviewer.open(path)
	reviewer.follow("#approve")
	author.open(path)
	author.follow("#apply")
	author.see("#state", "Applied")
}

// collect reads the password of the change that is open, which is then gone.
func (b *browser) collect() string {
	b.t.Helper()
	path := b.evaluate("location.pathname")
	b.follow("#collect")
	secret := b.text("#secret")
	if b.open(path); len(secret) < 20 || b.has("#collect") || strings.Contains(b.evaluate("document.documentElement.outerHTML"), secret) {
		b.t.Fatalf("the password has %d characters, and afterwards the page says: %s", len(secret), b.text("main"))
	}
	return secret
}

func failsWith(t *testing.T, err error, exception string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), exception) {
		t.Fatalf("Kafka's client gives %v, want %s", err, exception)
	}
}

func TestANewUserIsRefusedGrantedAndRotatedOnRealKafka(t *testing.T) {
	broker, ns, dir := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix(), t.TempDir()
	user, topic, group := ns+"app", ns+"orders", ns+"billing"
	s := siteIn(t, dir, named(t, "prod", 1, broker.Properties(kafkatest.Admin)))
	s.approveAndApply(s.propose("topics", "topics: [{name: "+topic+"}]").ID)
	author, reviewer := newBrowser(t, s.url), newBrowser(t, s.url)
	author.signIn("editor", password)
	reviewer.signIn("approver", password)

	author.open("/clusters/prod/users")
	author.fill("#new-user [name=name]", user)
	author.fill("#new-user [name=reason]", "A new service")
	author.follow("#new-user button.primary")
	seeThrough(author, reviewer)
	first := author.collect()
	client := broker.Java(t, broker.Login(conn.ScramSHA512, user, first))
	s.check(client.LogIn())
	failsWith(t, client.Produce(topic, "refused"), "TopicAuthorizationException")

	author.open("/clusters/prod/access")
	author.fill("#ask [name=principal]", "User:"+user)
	author.fill("#ask [name=topic]", topic)
	author.follow("#ask button.primary")
	author.see("#verdict", "Denied")
	author.inspect("access-propose")
	author.follow("#propose button")
	author.see("h1", "Let User:"+user+" produce to topic "+topic)
	seeThrough(author, reviewer)
	s.check(client.Produce(topic, "allowed"))
	_, err := client.Consume(group, topic)
	failsWith(t, err, "AuthorizationException")

	author.open("/clusters/prod/access?job=consume&principal=User:" + user + "&topic=" + topic + "&group=" + group)
	author.see("#missing", topic, group)
	author.see("#propose button", "Propose 2 ACLs")
	author.fill("#propose [name=reason]", "Billing reads the orders")
	author.follow("#propose button")
	author.see("h1", "Billing reads the orders")
	seeThrough(author, reviewer)
	if values, err := client.Consume(group, topic); err != nil || !slices.Equal(values, []string{"allowed"}) {
		t.Fatalf("consumed %q, %v", values, err)
	}
	allow := "ALLOW User:" + user
	acls := []string{allow + " READ GROUP LITERAL " + group + " *", allow + " READ TOPIC LITERAL " + topic + " *", allow + " WRITE TOPIC LITERAL " + topic + " *"}
	if diff := cmp.Diff(acls, broker.ACLs(t, ns)); diff != "" {
		t.Errorf("Kafka's ACL tool: %s", diff)
	}

	author.open("/clusters/prod/users?q=" + user)
	author.follow(`#users a[aria-label^="Rotate"]`)
	author.fill("#rotate [name=reason]", "It is time")
	author.follow("#rotate button.primary")
	seeThrough(author, reviewer)
	second := author.collect()
	failsWith(t, client.LogIn(), "SaslAuthenticationException")
	s.check(broker.Java(t, broker.Login(conn.ScramSHA512, user, second)).Produce(topic, "rotated"))

	kept := map[string][]byte{"the audit export": []byte(s.signedIn(grants.Admin).get("/audit/export?format=csv").want(t, http.StatusOK).body)}
	for _, file := range must(os.ReadDir(dir)) {
		kept[file.Name()] = must(os.ReadFile(filepath.Join(dir, file.Name())))
	}
	for name, content := range kept {
		if bytes.Contains(content, []byte(first)) || bytes.Contains(content, []byte(second)) {
			t.Errorf("a password is in %s", name)
		}
	}
	// The search would find one: it finds what belongs there.
	for name, part := range map[string]string{"the audit export": user, "kastellan.db-wal": user, "kastellan.db": "SQLite", "console.log": "apply ended"} {
		if !bytes.Contains(kept[name], []byte(part)) {
			t.Errorf("the search didn't cover %s, which should have %q", name, part)
		}
	}
}
