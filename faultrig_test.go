package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
)

const foundersPassword = "correct horse"

// founders is a database with an admin, ops, and an approver, and their tokens. It is made once, since hashing a password is slow.
var founders = sync.OnceValues(func() (database []byte, tokens map[string]string) {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "kastellan-founders-"))
	defer os.RemoveAll(dir) //nolint:errcheck // It is temporary.
	db, tokens := must(store.Open(ctx, dir)), map[string]string{}
	people := accounts.New(db, func() []string { return nil })
	for name, role := range map[string]grants.Role{"ops": grants.Admin, "approver": grants.Approver} {
		must(people.Add(ctx, service.Operator(), accounts.NewPerson{Name: name, Grant: grants.Grant{Role: role, Messages: true}}, foundersPassword))
		tokens[name] = must(people.CreateToken(ctx, service.Operator(), accounts.NewToken{Person: name}))
	}
	must(0, db.Close())
	return must(os.ReadFile(filepath.Join(dir, store.FileName))), tokens
})

// installation is the real binary with a folder of its own, on a tapped cluster named prod that needs one approval.
type installation struct {
	*server
	t      *testing.T
	dir    string
	tap    *writeTap
	tokens map[string]string
	said   *transcript
}

// transcript is a log that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// installing has what an installation can differ in.
type installing struct {
	// settings are more lines for the configuration.
	settings string
	timeout  time.Duration
	brokers  int
}

func installOnTap(t *testing.T, with installing) *installation {
	t.Helper()
	fake := must(embedded.Start(max(1, with.brokers)))
	in := &installation{t: t, dir: t.TempDir(), tap: tapWrites(fake), said: &transcript{}}
	t.Cleanup(func() {
		in.tap.resume(false)
		if fake.Close(); t.Failed() {
			t.Logf("the console's log:\n%s", in.said)
		}
	})
	properties := fake.Properties()
	if with.timeout > 0 {
		properties["request.timeout.ms"] = fmt.Sprint(with.timeout.Milliseconds())
	}
	var database []byte
	database, in.tokens = founders()
	text := fmt.Sprintf("listen: 127.0.0.1:0\ndrift: {every: off}\nclusters: [{name: prod, properties: %s}]\n%s\n", must(json.Marshal(properties)), with.settings)
	must(0, errors.Join(os.Mkdir(in.path("data"), 0o700), os.WriteFile(in.path("data", store.FileName), database, 0o600), os.WriteFile(in.path("kastellan.yaml"), []byte(text), 0o600)))
	return in
}

func (in *installation) path(parts ...string) string {
	return filepath.Join(append([]string{in.dir}, parts...)...)
}

func (in *installation) serve() {
	in.t.Helper()
	s := &server{Cmd: exec.CommandContext(in.t.Context(), "kastellan", "serve", "--config", in.path("kastellan.yaml")), token: in.tokens["ops"]}
	s.Stderr, s.output = in.said, bufio.NewReader(must(s.StdoutPipe()))
	must(0, s.Start())
	in.t.Cleanup(func() { _ = s.Wait() })
	line, err := s.output.ReadString('\n')
	if err != nil {
		in.t.Fatalf("the console didn't start: %v", s.Wait())
	}
	s.url, in.server = regexp.MustCompile(`http://\S+`).FindString(line), s
}

func (in *installation) kill() {
	_ = in.Process.Kill()
	_ = in.Wait()
}

// command runs kastellan in the folder, with its configuration.
func (in *installation) command(args ...string) (string, error) {
	command := exec.CommandContext(in.t.Context(), "kastellan", append(args, "--config", "kastellan.yaml")...)
	command.Dir, command.Stdin = in.dir, strings.NewReader(foundersPassword)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (in *installation) succeeds(args ...string) string {
	in.t.Helper()
	output, err := in.command(args...)
	if err != nil {
		in.t.Fatalf("%q: %v, %s", args, err, output)
	}
	return output
}

// attempt is a call that may fail. The status is 0 if it has no answer.
func (in *installation) attempt(token, method, path, body string) (status int, answer string) {
	request := must(http.NewRequestWithContext(in.t.Context(), method, in.url+api.Prefix+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (in *installation) propose(spec string) api.Change {
	in.t.Helper()
	return call[api.Change](in.t, in.server, http.MethodPost, "/changes", fmt.Sprintf(`{"spec": %q, "cluster": "prod", "reason": "A test"}`, spec))
}

func (in *installation) approve(change api.Change) api.Change {
	in.t.Helper()
	approver := &server{url: in.url, token: in.tokens["approver"]}
	return call[api.Change](in.t, approver, http.MethodPost, fmt.Sprintf("/changes/%d/approve", change.ID), fmt.Sprintf(`{"digest": %q}`, change.Digest))
}

func (in *installation) approved(spec, text string) api.Change {
	in.t.Helper()
	call[api.Spec](in.t, in.server, http.MethodPut, "/specs/"+spec, text)
	return in.approve(in.propose(spec))
}

// confirming is the body that starts a change, with the names of the topics that it deletes.
func confirming(change api.Change) string {
	names := []string{}
	for _, step := range change.Steps {
		if step.Kind == "topic" && step.Action == "delete" {
			names = append(names, step.Name)
		}
	}
	return fmt.Sprintf(`{"confirm": %s}`, must(json.Marshal(names)))
}

func (in *installation) begin(change api.Change) (status int, answer string) {
	return in.attempt(in.token, http.MethodPost, fmt.Sprintf("/changes/%d/apply", change.ID), confirming(change))
}

func (in *installation) carryOut(change api.Change) api.Change {
	in.t.Helper()
	if status, answer := in.begin(change); status != http.StatusAccepted {
		in.t.Fatalf("applying change %d: %d %s", change.ID, status, answer)
	}
	return in.outcome(change)
}

// outcome asks slowly, since many consoles may be waiting at once.
func (in *installation) outcome(change api.Change) api.Change {
	in.t.Helper()
	pause := time.Duration(0)
	return in.await(in.t, change.ID, func(now api.Change) bool {
		if pause = min(pause+5*time.Millisecond, 250*time.Millisecond); !ended(now) {
			time.Sleep(pause)
		}
		return ended(now)
	})
}

func (in *installation) awaitStrike(struck <-chan struct{}) {
	in.t.Helper()
	select {
	case <-struck:
	case <-time.After(2 * time.Minute):
		in.t.Fatal("the apply never got as far as the fault")
	}
}

func (in *installation) until(what string, holds func() bool) {
	in.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			in.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// look reads a copy of the data folder of a console that has ended, which leaves the folder for its next start to find.
func (in *installation) look() *store.Store {
	dir := filepath.Join(in.t.TempDir(), "data")
	must(0, os.CopyFS(dir, os.DirFS(in.path("data"))))
	db := must(store.Open(in.t.Context(), dir))
	in.t.Cleanup(func() { _ = db.Close() })
	return db
}

func lastWords(change api.Change) string {
	return change.Events[len(change.Events)-1].Text
}

// longestTimeout is the most that a call to a cluster can be given.
const longestTimeout = 5 * time.Minute

// stopWithin kills a console that a SIGTERM hasn't ended by then, which fails the test.
func (in *installation) stopWithin(patience time.Duration) {
	in.t.Helper()
	process := in.Process
	defer time.AfterFunc(patience, func() { _ = process.Kill() }).Stop()
	in.stop(in.t)
}
