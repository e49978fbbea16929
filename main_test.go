package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"kastellan/handlers/api"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// withBrokers lets testscript, which puts this binary on PATH as kastellan, run the tests inside kafkatest.
type withBrokers struct{ *testing.M }

func (m withBrokers) Run() int { return kafkatest.Run(m.M) }

func TestMain(m *testing.M) {
	testscript.Main(withBrokers{m}, map[string]func(){"kastellan": main})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("REPO", must(os.Getwd()))
		return nil
	}})
}

// server is a kastellan process that has printed its address.
type server struct {
	*exec.Cmd
	url, token string
	output     *bufio.Reader
	log        bytes.Buffer
}

func start(t *testing.T, args ...string) *server {
	t.Helper()
	s := &server{Cmd: exec.CommandContext(t.Context(), "kastellan", args...)}
	s.Stderr, s.output = &s.log, bufio.NewReader(must(s.StdoutPipe()))
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Wait() })
	line, err := s.output.ReadString('\n')
	if err != nil {
		t.Fatalf("%v: %s", s.Wait(), &s.log)
	}
	s.url = regexp.MustCompile(`http://\S+`).FindString(line)
	return s
}

func (s *server) stop(t *testing.T) {
	t.Helper()
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := s.Wait(); err != nil {
		t.Errorf("%v: %s", err, &s.log)
	}
}

// enrol adds a person as an operator would, and gives their token.
func enrol(t *testing.T, config, name, role string, flags ...string) string {
	t.Helper()
	operate(t, config, append([]string{"user", "add", name, "--role", role, "--password-stdin"}, flags...)...)
	return operate(t, config, "token", "create", name)
}

// operate runs a command on a configuration, with a password on standard input, and gives what it prints.
func operate(t *testing.T, config string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "kastellan", append(args, "--config", config)...)
	command.Stdin, command.Stderr = strings.NewReader("correct horse\n"), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func fetch(t *testing.T, address string) string {
	response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)))) //nolint:bodyclose // It is closed on the next line.
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

// ask gives the API's status and text, also of a refusal.
func (s *server) ask(t *testing.T, method, path, body string) (int, []byte) {
	request := must(http.NewRequestWithContext(t.Context(), method, s.url+api.Prefix+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.token)
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed on the next line.
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func call[T any](t *testing.T, s *server, method, path, body string) T {
	t.Helper()
	var answer T
	if status, text := s.ask(t, method, path, body); status >= http.StatusBadRequest || status != http.StatusNoContent && json.Unmarshal(text, &answer) != nil {
		t.Fatalf("%s %s: %d %s", method, path, status, text)
	}
	return answer
}

func (s *server) await(t *testing.T, id int64, holds func(api.Change) bool) api.Change {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if change := call[api.Change](t, s, http.MethodGet, fmt.Sprintf("/changes/%d", id), ""); holds(change) {
			return change
		}
	}
	t.Fatalf("gave up waiting for change %d", id)
	return api.Change{}
}

func ended(change api.Change) bool { return change.State != store.StateApplying }

func TestTheDemoPrintsLoginsThatWork(t *testing.T) {
	t.Parallel()
	s := start(t, "demo", "--listen", "127.0.0.1:0")
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for logins := 0; logins < 2; {
		if login := regexp.MustCompile(`name: (\S+) +password: (\S+)`).FindStringSubmatch(must(s.output.ReadString('\n'))); login != nil {
			logins++
			response := must(client.PostForm(s.url+"/login", url.Values{"name": {login[1]}, "password": {login[2]}})) //nolint:bodyclose,noctx // Closed below; the test's timeout bounds it.
			if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusSeeOther {
				t.Errorf("%s can't sign in: %s", login[1], response.Status)
			}
		}
	}
	s.stop(t)
}

func TestAFirstStartPrintsALinkThatMakesTheAdmin(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "kastellan.yaml")
	if err := os.WriteFile(config, []byte("listen: 127.0.0.1:0"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, "serve", "--config", config)
	var link string
	for link == "" {
		link = regexp.MustCompile(`http://\S+`).FindString(must(s.output.ReadString('\n')))
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for _, want := range []int{http.StatusSeeOther, http.StatusNotFound} {
		response := must(client.PostForm(link, url.Values{"name": {"root"}, "password": {"correct horse"}, "again": {"correct horse"}})) //nolint:bodyclose,noctx // Closed below; the test's timeout bounds it.
		if err := response.Body.Close(); err != nil || response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
	s.stop(t)
	s = start(t, "serve", "--config", config)
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if rest := must(io.ReadAll(s.output)); len(rest) > 0 {
		t.Errorf("the second start prints %s", rest)
	}
}

func TestKilledInTheMiddleOfAnApply(t *testing.T) {
	broker, prefix := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	config := filepath.Join(t.TempDir(), "kastellan.yaml")
	text := fmt.Sprintf("listen: 127.0.0.1:0\nclusters: [{name: prod, approvals: 0, properties_file: %q}]", broker.PropertiesFile())
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, "serve", "--config", config)
	if output, err := exec.CommandContext(t.Context(), "kastellan", "serve", "--config", config).CombinedOutput(); err == nil || !strings.Contains(string(output), "in use by another kastellan server") {
		t.Errorf("a second server on the folder: %v, %s", err, output)
	}
	token := enrol(t, config, "ops", "editor")
	s.token = token

	// Twelve calls' worth of steps, so that the kill comes with most of them still to go.
	const bindings = 6000
	spec := "acls:\n"
	for i := range bindings / 3 {
		spec += fmt.Sprintf("- {resource-type: topic, mask: %s%d, principals: [User:app], operations: [producer]}\n", prefix, i)
	}
	call[api.Spec](t, s, http.MethodPut, "/specs/shop", spec)
	const proposal = `{"spec": "shop", "cluster": "prod", "reason": "A test"}`
	call[api.Change](t, s, http.MethodPost, "/changes", proposal)
	db := must(store.Open(t.Context(), filepath.Join(filepath.Dir(config), "data")))
	t.Cleanup(func() { _ = db.Close() })
	killed := make(chan struct{})
	go func() {
		defer close(killed)
		// Reading the journal directly is quick enough to catch a call that has been sent.
		for t.Context().Err() == nil {
			if journal, _ := db.Journal(t.Context(), 1); len(journal) > 1000 {
				_ = s.Process.Kill()
				return
			}
		}
	}()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+api.Prefix+"/changes/1/apply", nil))
	request.Header.Set("Authorization", "Bearer "+token)
	if response, err := http.DefaultClient.Do(request); err == nil {
		_ = response.Body.Close()
	}
	select {
	case <-killed:
	case <-time.After(2 * time.Minute):
		t.Fatal("the apply never got under way")
	}
	_ = s.Wait()

	s = start(t, "serve", "--config", config)
	s.token = token
	change := s.await(t, 1, ended)
	onCluster := map[string]bool{}
	for _, acl := range broker.ACLs(t, prefix) {
		onCluster[acl] = true
	}
	done := 0
	for _, step := range change.Steps {
		exists := onCluster[fmt.Sprintf("ALLOW User:app %s TOPIC LITERAL %s *", strings.ToUpper(string(step.ACL.Operation)), step.ACL.Name)]
		if exists != (step.Outcome == "done") || step.Outcome == "in-doubt" {
			t.Fatalf("%s is %s, but Kafka's tool says that it exists: %v", step.Name, step.Outcome, exists)
		}
		if exists {
			done++
		}
	}
	if change.State != store.StateFailed || done == 0 || done == bindings {
		t.Fatalf("the change is %s, with %d steps done", change.State, done)
	}
	if rest := call[api.Change](t, s, http.MethodPost, "/changes", proposal); len(rest.Steps) != bindings-done {
		t.Errorf("%d were done, and the next plan has %d steps", done, len(rest.Steps))
	}
	call[api.Change](t, s, http.MethodPost, "/changes/2/apply", "")
	if state := s.await(t, 2, ended).State; state != store.StateApplied || !call[api.Verification](t, s, http.MethodGet, "/audit/verify", "").Whole {
		t.Errorf("the rest is %s, or the audit log is broken", state)
	}
	s.stop(t)
	if strings.Contains(s.log.String(), kafkatest.Password(kafkatest.Admin)) {
		t.Errorf("the log has a password: %s", &s.log)
	}
}
