package web

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/credentials"
	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store/config"
	"kastellan/views"
)

// approveAndApply has the approver approve a change, and the editor apply it.
func (s *site) approveAndApply(id int64) {
	s.t.Helper()
	ctx := s.t.Context()
	s.check(s.Changes.Approve(ctx, s.actors[grants.Approver], id, must(s.Changes.Get(ctx, s.actors[grants.Editor], id)).Digest, ""))
	s.check(s.Changes.Apply(ctx, s.actors[grants.Editor], id, nil))
	s.ended(id)
}

// onNewUser has a password that waits for the editor.
func onNewUser(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		id := must(s.Credentials.ProposeUser(s.t.Context(), s.actors[grants.Editor], plan.CreationForm, credentials.Proposal{Cluster: "prod", Name: "app", Reason: "A test"}))
		s.approveAndApply(id)
		return fmt.Sprintf(path, id), ""
	}
}

func TestAPersonManagesUsersAndTokens(t *testing.T) {
	broker, name := kafkatest.Shared(t, kafkatest.Encrypted), kafkatest.Prefix()+"orders"
	s := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin)))
	b, last := newBrowser(t, s.url), int64(0)
	propose := func(form string) {
		b.fill(form+" [name=reason]", "For the order service")
		b.follow(form + " button")
		last++
		s.check(s.Changes.Approve(t.Context(), s.actors[grants.Approver], last, must(s.Changes.Get(t.Context(), s.actors[grants.Editor], last)).Digest, ""))
		b.open(views.ChangeURL(last))
	}
	apply := func() {
		b.follow("#apply")
		b.see("#state", "Applied")
	}
	b.signIn("editor", password)
	b.open("/clusters/prod/users")
	b.fill("#new-user [name=name]", "café")
	b.fill("#new-user [name=reason]", "Kept")
	b.follow("#new-user button")
	b.see("#new-user .problem", "printable ASCII")
	b.fill("#new-user [name=name]", name)
	b.click("#new-user [value=SCRAM-SHA-256]")
	propose("#new-user")
	b.see("main", "the creation of SCRAM user "+name, "+1 added", "shown once to whoever applies this")
	apply()
	b.see("#handover", "The password is ready for you")
	b.inspect("user-applied")
	b.follow("#collect")
	s.check(broker.Java(t, broker.Login(conn.ScramSHA256, name, b.text("#secret"))).LogIn())
	b.open(views.ChangeURL(last))
	b.see("#handover", "was shown to editor")

	b.open("/clusters/prod/tokens")
	b.fill("#new-token [name=owner]", "User:"+name)
	b.fill("#new-token [name=renewers]", "User:CN=flink,OU=jobs\n")
	b.fill("#new-token [name=max_life]", "48")
	propose("#new-token")
	b.see("main", "User:admin (the console)", "User:CN=flink,OU=jobs can log in as", "2 days")
	apply()
	b.follow("#collect")
	id := b.text("#token-id")
	s.check(broker.Java(t, broker.TokenLogin(id, b.text("#secret"))).LogIn())
	b.inspect("token-hmac")
	b.open(views.PrincipalURL("prod", "User:"+name))
	b.seeOnReload("#credentials", id, "SCRAM-SHA-256 with 4,096 iterations")
	b.inspect("principal-credentials")
	b.follow("#credentials [href*=tokens]")
	b.see("#delegation-tokens", id, "User:CN=flink,OU=jobs")
	b.inspect("delegation-tokens")

	b.open("/clusters/prod/users")
	b.click(`[aria-label="Rotate ` + name + `"]`)
	b.see("#rotate", name)
	b.inspect("users")
	b.withoutScripts()
	propose("#rotate")
	b.see("main", "old password, 4096 iterations", "doesn't end the delegation tokens")
	b.inspect("rotation-proposed")
	apply()
	b.open("/clusters/prod/tokens?expire=" + id)
	propose("#expire")
	apply()
	b.open("/clusters/prod/users?delete=" + name)
	propose("#delete")
	apply()
	b.open("/changes/3")
	b.see("#handover", "never collected", "Change #5")
	b.open("/changes")
	b.see("main", "user "+name, "token "+id)
	b.inspect("credential-changes")
	b.open("/audit")
	b.see("main", "was shown the HMAC of delegation token "+id, "delete the SCRAM-SHA-512 password of user "+name)
}

func TestNoSecretIsKeptOrShownTwice(t *testing.T) {
	broker, name, dir := kafkatest.Shared(t, kafkatest.Encrypted), kafkatest.Prefix()+"app", t.TempDir()
	log := must(os.Create(filepath.Join(dir, "log")))
	t.Cleanup(func() { _ = log.Close() })
	configuration := config.Config{DataDir: dir, Clusters: []config.Cluster{named(t, "prod", 0, broker.Properties(kafkatest.Admin))}}
	console := must(Open(t.Context(), configuration, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close)}
	s.actors = map[grants.Role]service.Actor{grants.Admin: s.person("admin", grants.Everything(grants.Admin))}
	script, person := s.script(grants.Admin), s.signedIn(grants.Admin)

	seen := map[string]string{}
	var secrets []string
	carryOut := func(path, body string, makesSecret bool) (login api.Login) {
		id := decode[api.Change](script.send(http.MethodPost, "/api/v1/clusters/prod/"+path, body).want(t, http.StatusCreated)).ID
		change := views.ChangeURL(id)
		seen["the apply of "+path] = script.send(http.MethodPost, api.Prefix+change+"/apply", "{}").want(t, http.StatusAccepted).body
		s.ended(id)
		// None of these may show the secret, or use it up.
		for _, page := range []string{change, change + "/progress", change + "/secret"} {
			seen[page] = person.get(page).body
		}
		seen[api.Prefix+change] = script.get(api.Prefix+change).want(t, http.StatusOK, `"state":"applied"`).body
		if !makesSecret {
			return login
		}
		answer := script.send(http.MethodPost, api.Prefix+change+"/secret", "").want(t, http.StatusOK)
		if login = decode[api.Login](answer); answer.header.Get("Cache-Control") != "no-store" || !strings.Contains(seen[api.Prefix+change], `"secret":"waiting"`) {
			t.Errorf("the secret comes with %v, after %s", answer.header, seen[api.Prefix+change])
		}
		seen[change+" again"] = person.form(change+"/secret", nil).want(t, http.StatusConflict, "has been shown already").body
		secrets = append(secrets, login.Password)
		return login
	}
	carryOut("users", `{"reason":"r","name":"`+name+`"}`, true)
	user := carryOut("users/rotate", `{"reason":"r","name":"`+name+`","mechanisms":["SCRAM-SHA-256"]}`, true)
	token := carryOut("tokens", `{"reason":"r","owner":"User:`+name+`"}`, true)
	s.check(errors.Join(broker.Java(t, broker.Login(conn.ScramSHA512, user.Username, user.Password)).LogIn(), broker.Java(t, broker.TokenLogin(token.Username, token.Password)).LogIn()))
	secrets = append(secrets, string(must(base64.StdEncoding.DecodeString(token.Password))))
	carryOut("tokens/renew", `{"reason":"r","id":"`+token.Username+`"}`, false)
	for _, page := range []string{"/clusters/prod/tokens", "/audit", "/audit/export?format=json", "/audit/export?format=csv"} {
		seen[page] = person.get(page).want(t, http.StatusOK, token.Username).body
	}
	for _, page := range []string{"/", "/changes", "/clusters/prod/users", views.PrincipalURL("prod", "User:"+name), "/clusters/prod/export", "/metrics"} {
		seen[page] = person.get(page).want(t, http.StatusOK).body
	}
	seen["the API's lists"] = script.get("/api/v1/clusters/prod/tokens").want(t, http.StatusOK, token.Username, `"whole":false`).body +
		script.get("/api/v1/clusters/prod/users").want(t, http.StatusOK, `"principal":"User:`+name+`"`, `"last_change":2`).body
	carryOut("tokens/expire", `{"reason":"r","id":"`+token.Username+`"}`, false)
	carryOut("users/delete", `{"reason":"r","name":"`+name+`"}`, false)
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		seen[filepath.Base(file)] = string(must(os.ReadFile(file)))
	}
	if !strings.Contains(seen["kastellan.db-wal"], token.Username) || !strings.Contains(seen["log"], "apply ended") {
		t.Error("the files that are searched lack what was written")
	}

	for i, secret := range secrets {
		raw := []byte(secret)
		for _, form := range []string{
			secret, url.QueryEscape(secret), hex.EncodeToString(raw), strings.ToUpper(hex.EncodeToString(raw)), strings.Trim(fmt.Sprintf("%d", raw), "[]"),
			base64.RawStdEncoding.EncodeToString(raw), base64.RawURLEncoding.EncodeToString(raw),
		} {
			for place, text := range seen {
				if strings.Contains(text, form) || strings.Contains(html.UnescapeString(text), form) {
					t.Errorf("%s has secret %d", place, i)
				}
			}
		}
	}
}

func TestCredentialsThatCantBeListedSayWhy(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	down := map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}
	s := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin)), named(t, "limited", 1, broker.Properties(kafkatest.Limited)), named(t, "down", 1, down))
	editor := s.signedIn(grants.Editor)
	editor.get("/clusters/limited/users").want(t, http.StatusOK, "The console may not list SCRAM users", "Allow User:limited to describe the cluster")
	editor.get("/clusters/limited").want(t, http.StatusOK, broker.ClusterID)
	editor.get("/clusters/prod/tokens").want(t, http.StatusOK, "prod doesn't offer delegation tokens", "delegation.token.secret.key")
	editor.get("/clusters/prod/users").want(t, http.StatusOK, kafkatest.Scram, "New user")
	var principal reply
	eventually(t, "the card is read", func() bool {
		principal = editor.get(views.PrincipalURL("prod", "User:scram"))
		return principal.page().Find("#credentials dl").Length() > 0
	})
	principal.want(t, http.StatusOK, "SCRAM-SHA-512 with 4,096 iterations", "Delegation tokens are off")
	editor.get("/clusters/down/users").want(t, http.StatusOK, "down can't be read", "refused the connection")
	editor.get("/clusters/nowhere/tokens").want(t, http.StatusNotFound)
	s.script(grants.Viewer).get("/api/v1/clusters/prod/tokens").want(t, http.StatusBadGateway, "delegation tokens are off")

	s.person("team", grants.Grant{Role: grants.Editor, Prefix: "team."})
	team := s.signedIn("team")
	team.get("/clusters/prod/users").want(t, http.StatusForbidden, "Your grants don't cover SCRAM users")
	if page := team.get(views.PrincipalURL("prod", "User:scram")).want(t, http.StatusOK, "belong to no prefix"); strings.Contains(page.body, "iterations") {
		t.Error("a team is shown a user's mechanisms")
	}
}
