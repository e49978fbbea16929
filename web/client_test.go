package web

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store/config"
	"kastellan/views"
)

func onClient(s *site) (string, string) {
	properties := fakeCluster(s.t).Properties()
	s.check(s.Clusters.Add(s.t.Context(), s.actors[grants.Admin], "extra", pasted(properties), 1))
	login := url.Values{"with": {"password"}, "mechanism": {"PLAIN"}, "user": {properties["sasl.username"]}, "password": {properties["sasl.password"]}}
	return "/clusters/extra/client", login.Encode()
}

// watchedSite has one Encrypted broker under three names. kept gives its files and all that it has logged.
func watchedSite(t *testing.T, broker *kafkatest.Broker) (s *site, kept func() string) {
	t.Helper()
	dir := t.TempDir()
	log := must(os.Create(filepath.Join(dir, "log")))
	t.Cleanup(func() { _ = log.Close() })
	console := must(Open(t.Context(), config.Config{DataDir: dir, Clusters: []config.Cluster{
		named(t, "prod", 1, broker.ListenerProperties(kafkatest.SASLOverTLS)),
		named(t, "mutual", 1, broker.ListenerProperties(kafkatest.MutualTLS)),
		named(t, "inner", 1, broker.Properties(kafkatest.Admin)),
	}}, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	s = &site{Console: console, t: t, url: serve(t, console, console.Close)}
	admin := s.person("admin", grants.Everything(grants.Admin))
	s.person("viewer", grants.Everything(grants.Viewer))
	for _, name := range s.Clusters.Names() {
		must(s.Clusters.Overview(t.Context(), admin, name))
	}
	return s, func() string {
		all := must(os.ReadFile(filepath.Join(dir, "kastellan.db-wal")))
		for _, file := range must(filepath.Glob(filepath.Join(dir, "*"))) {
			all = append(all, must(os.ReadFile(file))...)
		}
		if !bytes.Contains(all, []byte("checked a client as")) {
			t.Error("the files that are searched lack the audit log")
		}
		return string(all)
	}
}

func TestAPersonChecksAClient(t *testing.T) {
	broker, name := kafkatest.Shared(t, kafkatest.Encrypted), kafkatest.Prefix()+"orders"
	s, kept := watchedSite(t, broker)
	admin, secret := kafkatest.Open(t, broker.Properties(kafkatest.Admin)), kafkatest.Password(kafkatest.Limited)
	s.check(broker.Java(t, broker.Properties(kafkatest.Admin)).Produce(name, "a record"))
	on := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: name}
	s.check(admin.CreateACLs(t.Context(), []kafka.ACL{{Resource: on, Principal: "User:limited", Host: "127.0.0.1", Operation: kafka.OpWrite, Permission: kafka.Allow}})[0])
	created := broker.RunWarm(t, kafkatest.TokensTool, "--create", "--max-life-time-period", "-1", "--owner-principal", "User:limited")
	token := regexp.MustCompile(`(\S+) +(\S+) +User:limited`).FindStringSubmatch(created)
	tokenID, hmac := token[1], token[2]
	kafkatest.Await(t, func() error {
		_, err := kafkatest.Open(t, broker.TokenLogin(tokenID, hmac)).Probe(t.Context())
		return err
	})

	b, seen := newBrowser(t, s.url), ""
	run := func(fields ...string) {
		t.Helper()
		for i := 0; i < len(fields); i += 2 {
			b.fill("[name="+fields[i]+"]", fields[i+1])
		}
		b.follow("#run")
		seen += b.evaluate("location.href + document.documentElement.outerHTML")
	}
	b.signIn("viewer", password)
	b.open(views.AccessURL("prod", "client", "mechanism", "PLAIN"))
	b.inspect("client")
	run("user", kafkatest.Limited, "password", secret+"-not", "topic", name, "group", name)
	b.see(".checked", "Network Passed", "TLS Passed", "TLS 1.3", "CN=broker", "SASL Failed", "refused the user name or password", "OAUTHBEARER", "Authorized operations Not reached")
	b.inspect("client-wrong-password")
	run("password", secret)
	b.see("#verdict", "It can produce to "+name+".", "It can't consume "+name+" in group "+name+": the broker refuses it read on topic")
	b.see("#on-topic", "read no no write yes yes")
	if b.has("#disagreement") {
		t.Errorf("they disagree: %s", b.text("#stage-operations"))
	}
	b.inspect("client-checked")
	b.follow("#verdict a")
	b.see("main", "User:limited", "may not consume")

	b.open(views.AccessURL("prod", "client", "with", "token", "topic", name))
	run("token_id", tokenID, "password", hmac)
	b.see("#principal", "User:limited (the token's owner)")
	b.see("#verdict", "It can produce")

	// The console has a certificate for this listener, and doesn't lend it.
	b.open(views.AccessURL("mutual", "client", "with", "nothing", "topic", name))
	run()
	b.see("#stage-tls", "Failed", "wants a client certificate")
	b.follow(`.switch a[href*="with=certificate"]`)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=keystore]"), []string{broker.File("client.jks")}))
	run("keystore_password", kafkatest.StorePassword)
	b.see("#field-problem", "the key's password is missing or wrong")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=keystore]"), []string{broker.File("client.jks")}))
	run("keystore_password", kafkatest.StorePassword, "key_password", kafkatest.KeyPassword)
	b.see("#disagreement", "A super user: the broker refuses User:"+kafkatest.ClientSubject+" nothing")
	b.see("#on-topic .differs", "read yes no ≠")
	b.inspect("client-disagreement")

	b.withoutScripts()
	b.follow(`.switch a[href*="with=properties"]`)
	properties := broker.ListenerProperties(kafkatest.SASLOverTLS)
	run("properties", pasted(properties)+"\nsasl.mechanism=PLAN")
	b.see("#field-problem", "sasl.mechanism names a mechanism that is not supported")
	b.inspect("client-properties")
	run("properties", pasted(properties), "principal", "User:limited")
	b.see(".checked", "trusted the console's authorities", "User:limited (as you stated it)", "write yes yes")

	b.open(views.TokenSettingsURL("prod"))
	b.see("#snippets", `password="<TOKEN_HMAC>" tokenauth="true";`, "This client has no setting for a delegation token")
	b.open(views.ClientSettingsURL("prod", `O"Neil <b>`, "SCRAM-SHA-512"))
	b.see("#shell-file", "security.protocol=SASL_SSL", `username="O\\"Neil <b>" password="<PASSWORD>"`, "<TRUSTSTORE_PATH>")
	b.inspect("client-settings")
	seen += b.evaluate("document.documentElement.outerHTML")

	asAdmin := s.signedIn(grants.Admin)
	// These forms come back with a mistake.
	for _, form := range []url.Values{{"topic": {"no topic"}}, {"mechanism": {"GSSAPI"}}, {"address": {"no port"}}, {"with": {"token"}, "token_id": {hmac}}} {
		for field, value := range map[string]string{"with": "password", "mechanism": "PLAIN", "user": "limited", "password": secret} {
			form.Add(field, value)
		}
		seen += asAdmin.form("/clusters/prod/client", form).want(t, http.StatusUnprocessableEntity).body
	}
	export := asAdmin.get("/audit/export?format=csv").want(t, http.StatusOK, "a delegation token of User:limited", "failed at TLS").body
	for place, text := range map[string]string{"a page": seen, "the audit export": export, "the database or the log": kept()} {
		for _, secret := range []string{secret, hmac, tokenID, kafkatest.Password(kafkatest.Scram), kafkatest.StorePassword, kafkatest.KeyPassword, strings.Split(broker.Client.KeyPEM(), "\n")[2]} {
			if strings.Contains(text, secret) {
				t.Errorf("%s has %s", place, secret)
			}
		}
	}
}

func TestAClientIsCheckedWithNoAuthorizer(t *testing.T) {
	s := newSite(t, named(t, "prod", 1, kafkatest.Shared(t, kafkatest.NoAuthorizer).Properties("")))
	s.signedIn(grants.Viewer).form("/clusters/prod/client", url.Values{"with": {"nothing"}, "topic": {kafkatest.Prefix() + "orders"}}).
		want(t, http.StatusOK, "It is allowed to produce", "that topic doesn't exist", "User:ANONYMOUS", "this cluster has no authorizer")
}

func demoHasAClientToCheck(t *testing.T, s *site, demo *Demo) {
	s.person("viewer", grants.Everything(grants.Viewer))
	client := demo.clusters.Client
	form := url.Values{"with": {"password"}, "mechanism": {"PLAIN"}, "user": {client.Name}, "password": {client.Password}, "topic": {"shipping.labels"}, "group": {"shipping.printer"}}
	if r := s.signedIn(grants.Viewer).form("/clusters/prod/client", form).want(t, http.StatusOK, "It can produce", "It can consume"); strings.Contains(r.body, "disagree") {
		t.Error("the demo's broker and ACLs disagree")
	}
}
