package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func (in *installation) shell(script string) string {
	in.t.Helper()
	command := exec.CommandContext(in.t.Context(), "sh", "-ec", script)
	command.Dir = in.dir
	output, err := command.CombinedOutput()
	if err != nil {
		in.t.Fatalf("%s: %v, %s", script, err, output)
	}
	return string(output)
}

// followManual runs the commands under a heading of docs/reference/backup.md.
func (in *installation) followManual(heading string) string {
	in.t.Helper()
	must(0, errors.Join(os.MkdirAll(in.path("backups"), 0o700), os.MkdirAll(in.path("keys"), 0o700)))
	return in.shell(regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)```").FindStringSubmatch(string(must(os.ReadFile("docs/reference/backup.md"))))[1])
}

// addCluster does what the browser's form does, before the console starts. The cluster has one topic, views.
func (in *installation) addCluster(name string) {
	ctx, fake := in.t.Context(), must(embedded.Start(1))
	in.t.Cleanup(fake.Close)
	var properties strings.Builder
	for key, value := range fake.Properties() {
		fmt.Fprintf(&properties, "%s=%s\n", key, value)
	}
	db := must(store.Open(ctx, in.path("data")))
	added := must(clusters.Open(ctx, db, must(secret.Open(in.path("data"))), config.Config{}))
	defer added.Close()
	must(0, errors.Join(fake.CreateTopic("views", 1, nil), added.Add(ctx, service.Operator(), name, properties.String(), 1), db.Close()))
}

// newTokens is the step that follows a restore.
func (in *installation) newTokens() {
	in.tokens = map[string]string{}
	for _, name := range []string{"ops", "approver"} {
		in.tokens[name] = strings.TrimSpace(in.succeeds("token", "create", name))
	}
}

// signIn gives a function that reads a page in that session, from whichever console serves then.
func (in *installation) signIn(name string) func(path string) (int, string) {
	client := http.Client{Jar: must(cookiejar.New(nil)), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	must(0, must(client.PostForm(in.url+"/login", url.Values{"name": {name}, "password": {foundersPassword}})).Body.Close()) //nolint:bodyclose,noctx // It is closed; the test's timeout bounds it.
	return func(path string) (int, string) {
		response := must(client.Get(in.url + path)) //nolint:bodyclose,noctx // As above.
		defer response.Body.Close()
		return response.StatusCode, string(must(io.ReadAll(response.Body)))
	}
}

func TestARestoreByTheManualWithAndWithoutTheKey(t *testing.T) {
	t.Parallel()
	in := installOnTap(t, installing{})
	in.addCluster("edge")
	in.serve()
	in.followManual("Back up")
	output, _ := in.command("restore", "backups/kastellan.db")
	in.says(output, "in use by another kastellan server")
	in.stop(t)
	logsIn := func() {
		t.Helper()
		in.newTokens()
		in.serve()
		_, topics := in.attempt(in.token, http.MethodGet, "/clusters/edge/topics", "")
		in.says(topics, `"views"`)
		in.stop(t)
	}

	must(0, errors.Join(os.WriteFile(in.path("wrong.key"), []byte(strings.Repeat("ab", 32)), 0o600),
		os.WriteFile(in.path("half.db"), must(os.ReadFile(in.path("backups/kastellan.db")))[:100_000], 0o600), os.WriteFile(in.path("empty.db"), nil, 0o600)))
	in.refuses("decrypts none of the backup's logins", "restore", "backups/kastellan.db", "--key", "wrong.key")
	in.refuses("kastellan.yaml is not a key", "restore", "backups/kastellan.db", "--key", "kastellan.yaml")
	in.refuses("reading the key", "restore", "backups/kastellan.db", "--key", "missing.key")
	in.refuses("malformed", "restore", "half.db")
	in.refuses("not a kastellan database", "restore", "empty.db")
	in.refuses("not a database", "restore", "kastellan.yaml")
	in.refuses("the console's own database", "restore", "data/kastellan.db")

	must(0, os.RemoveAll(in.path("data")))
	if output := in.followManual("Restore"); strings.Contains(output, "can't be decrypted") {
		t.Error(output)
	}
	logsIn()

	must(0, os.RemoveAll(in.path("data")))
	in.says(in.succeeds("restore", "backups/kastellan.db"), "The logins of edge can't be decrypted")
	in.serve()
	_, page := in.signIn("ops")("/clusters/edge")
	in.says(page, "secret.key is not the key that it was saved with")
	in.stop(t)
	in.says(in.said.String(), "stored logins can't be decrypted")

	// The key turns up, and replaces the one that the console has made.
	in.says(in.followManual("Restore"), "The files that were there are in data/replaced-")
	logsIn()

	in.shell("rm -f data/kastellan.db-wal data/kastellan.db-shm; cp backups/kastellan.db data/kastellan.db")
	logsIn()
}

func TestARestoreRepeatsNothingThatHappenedAfterTheBackup(t *testing.T) {
	t.Parallel()
	var accepting atomic.Bool
	var heard transcript
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !accepting.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.Copy(&heard, r.Body)
	}))
	t.Cleanup(receiver.Close)
	in, ctx := installOnTap(t, installing{settings: fmt.Sprintf("webhooks: [{name: chat, url: %q, secret: whsec_%s}]", receiver.URL, strings.Repeat("A", 44))}), t.Context()
	in.addCluster("edge")
	in.serve()
	const binding = "acls: [{resource-type: topic, mask: orders, principals: [User:app], operations: [read]}]"
	in.carryOut(in.approved("shop", "topics: [{name: orders}]\nstreams: [{name: copy, source: edge, topics: [views]}]\n"+binding))
	deletion := in.approved("shop", "topics: [{name: orders, disabled: true}]")
	page := in.signIn("ops")
	in.succeeds("token", "create", "fleet", "--worker")
	in.until("a notification waits", func() bool {
		live := must(store.OpenFile(ctx, in.path("data", store.FileName)))
		defer live.Close() //nolint:errcheck // It was only read.
		return must(live.Webhook(ctx, "chat")).Waiting > 0
	})
	in.followManual("Back up")

	if state := in.carryOut(deletion).State; state != store.StateApplied {
		t.Fatalf("the deletion is %s", state)
	}
	in.carryOut(in.approved("shop", "topics: [{name: orders}]\n"+binding))
	db := must(store.Open(ctx, in.path("data")))
	must(0, errors.Join(accounts.New(db, nil).SetDisabled(ctx, service.Operator(), "approver", true), db.Close()))
	// A kill leaves a log, which must not meet the restored file.
	in.kill()
	must(os.Stat(in.path("data", store.FileName+"-wal")))
	in.says(in.followManual("Restore"), "Withdrew 1 open change", "Stopped 1 stream: copy", "Revoked 2 API tokens and 1 worker token", "person.disable  approver")

	in.tap.restart()
	accepting.Store(true)
	revoked := in.token
	in.newTokens()
	in.serve()
	if status, _ := in.attempt(revoked, http.MethodGet, "/changes/1", ""); status != http.StatusUnauthorized {
		t.Errorf("a token of the backup gets %d", status)
	}
	if status, _ := page("/changes"); status != http.StatusSeeOther {
		t.Errorf("a session of the backup gets %d", status)
	}
	if status, answer := in.begin(deletion); status != http.StatusConflict || !strings.Contains(answer, "withdrawn") {
		t.Errorf("applying the deletion again: %d %s", status, answer)
	}
	_, text := in.signIn("ops")(fmt.Sprint("/changes/", deletion.ID))
	in.says(text, "restored from a backup, after which this may have been applied")
	in.approved("later", "topics: [{name: later}]")
	in.until("the webhook hears of a new change", func() bool { return strings.Contains(heard.String(), "later") })
	in.stop(t)
	db = in.look()
	if writes, _ := in.tap.record(); len(writes) > 0 || strings.Contains(heard.String(), "shop") {
		t.Errorf("the cluster got %q, and the webhook %s", writes, &heard)
	}
	restores := must(db.Entries(ctx, store.AuditFilter{Action: "database.restore", Limit: -1}))
	if mode, chain := must(db.Stream(ctx, "copy")).Control.Mode, must(db.VerifyAudit(ctx)); mode != kafka.ModeStopped || chain.Problem != "" || len(restores) != 1 {
		t.Errorf("the stream is %s, the chain %+v, and the log has %d restores", mode, chain, len(restores))
	}
}

// restoreFromMidApply takes a backup while the cluster holds a call of a change. It lets the change end, and restores the backup.
func (in *installation) restoreFromMidApply(change api.Change, call int, meanwhile func()) api.Change {
	in.t.Helper()
	struck := in.tap.at(call, in.tap.hush)
	in.begin(change)
	in.awaitStrike(struck)
	in.followManual("Back up")
	meanwhile()
	in.tap.restart()
	in.says(in.succeeds("restore", "backups/kastellan.db", "--keep-tokens"), "It was taken while 1 change ran")
	in.serve()
	change = in.outcome(change)
	marked := slices.ContainsFunc(change.Events, func(event api.Event) bool { return event.Kind == store.Restored })
	if change.State != store.StateFailed || !marked {
		in.t.Errorf("the change is %s, with %+v", change.State, change.Events)
	}
	return change
}

func TestABackupFromTheMiddleOfAnApplySendsNothing(t *testing.T) {
	t.Parallel()
	o := newOrdeal(t, installing{timeout: longestTimeout})
	o.restoreFromMidApply(o.change, 2, func() {
		o.tap.resume(true)
		o.outcome(o.change)
		o.stop(t)
	})
	// The cluster has it all, so what is left is to own it.
	rest := o.carryOut(o.approve(o.propose("shop")))
	if writes, _ := o.tap.record(); rest.State != store.StateApplied || len(writes) > 0 || len(o.propose("shop").Steps) > 0 {
		t.Errorf("the rest is %s, and the cluster got %q", rest.State, writes)
	}
}

func TestABackupFromBeforeAMoveDoesNotStartIt(t *testing.T) {
	t.Parallel()
	in := installOnTap(t, installing{brokers: 3, timeout: longestTimeout})
	in.serve()
	in.carryOut(in.approved("shop", "topics: [{name: orders, replication.factor: 1}]"))
	move := in.approved("shop", "topics: [{name: orders, replication.factor: 2}]")
	in.tap.restart()
	// Its first call sets the throttle.
	move = in.restoreFromMidApply(move, 1, func() {
		in.kill()
		in.tap.resume(false)
	})
	in.says(lastWords(move), "1 partition with 1 replica, because the console was restored from a backup")
	if writes, _ := in.tap.record(); slices.Contains(writes, "topic.reassign orders") {
		t.Errorf("the cluster got %q", writes)
	}
	// The tap does see a move.
	in.carryOut(in.approve(in.propose("shop")))
	if writes, _ := in.tap.record(); !slices.Contains(writes, "topic.reassign orders") {
		t.Errorf("a new change sent only %q", writes)
	}
}
