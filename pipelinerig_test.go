package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
)

// job is a CI job's folder and environment, and the console that it calls. Its token is an editor's.
type job struct {
	t        *testing.T
	dir      string
	env      []string
	console  *server
	approver *server
	fakes    map[string]*embedded.Cluster
}

// newJob has the embedded clusters dev, which needs no approval, and prod. They have a registry.
func newJob(t *testing.T) *job {
	fakes, clusters := map[string]*embedded.Cluster{}, ""
	for approvals, name := range []string{"dev", "prod"} {
		fakes[name] = must(embedded.Start(1))
		t.Cleanup(fakes[name].Close)
		registry := embedded.StartRegistry()
		t.Cleanup(registry.Close)
		clusters += fmt.Sprintf("- {name: %s, approvals: %d, properties: %s, schema_registry: %s}\n", name, approvals, must(json.Marshal(fakes[name].Properties())), registryOf(registry))
	}
	j := newJobOn(t, "listen: 127.0.0.1:0\nclusters:\n"+clusters)
	j.fakes = fakes
	return j
}

func registryOf(registry *embedded.Registry) string {
	settings := registry.Settings()
	return fmt.Sprintf("{url: %q, username: %q, password: %q}", settings.URLs[0], settings.Username, string(settings.Password))
}

func newJobOn(t *testing.T, configuration string) *job {
	j := &job{t: t, dir: t.TempDir()}
	config := j.write("console/kastellan.yaml", configuration)
	editor, approver := enrol(t, config, "ci", "editor"), enrol(t, config, "lead", "approver")
	j.console = start(t, "serve", "--config", config)
	j.console.token, j.approver = editor, &server{url: j.console.url, token: approver}
	j.env = []string{"PATH=" + os.Getenv("PATH"), "KASTELLAN_CONSOLE=" + j.console.url, "KASTELLAN_TOKEN=" + editor + "\n"}
	return j
}

// in is the job for a subtest, with more variables.
func (j *job) in(t *testing.T, env ...string) *job {
	other := *j
	other.t, other.env = t, slices.Concat(j.env, env)
	return &other
}

// as is the job with the token of a new account.
func (j *job) as(name, role string, flags ...string) *job {
	token := enrol(j.t, filepath.Join(j.dir, "console/kastellan.yaml"), name, role, flags...)
	other := j.in(j.t, "KASTELLAN_TOKEN="+token)
	other.console = &server{url: j.console.url, token: token}
	return other
}

func (j *job) write(name, text string) string {
	j.t.Helper()
	path := filepath.Join(j.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		j.t.Fatal(err)
	}
	return path
}

// ran is how a command ended.
type ran struct {
	t              *testing.T
	status         int
	stdout, stderr string
}

// begin runs a program until it has written a text to standard error, and gives the means to signal it and wait for its end.
func (j *job) begin(until, program string, args ...string) func(...os.Signal) ran {
	j.t.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(j.t.Context(), program, args...)
	command.Dir, command.Env, command.Stdout = j.dir, j.env, &stdout
	told := must(command.StderrPipe())
	if err := command.Start(); err != nil {
		j.t.Fatal(err)
	}
	for !strings.Contains(stderr.String(), until) {
		if _, err := io.CopyN(&stderr, told, 1); err != nil {
			j.t.Fatalf("it ended without saying %q: %s", until, &stderr)
		}
	}
	return func(signals ...os.Signal) ran {
		j.t.Helper()
		for _, signal := range signals {
			_ = command.Process.Signal(signal)
		}
		must(io.Copy(&stderr, told))
		_ = command.Wait()
		if strings.Contains(stdout.String()+stderr.String(), j.console.token) {
			j.t.Errorf("%v prints the token", args)
		}
		return ran{j.t, command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

func (j *job) run(args ...string) ran {
	j.t.Helper()
	return j.begin("", "kastellan", args...)()
}

func (r ran) want(status int, parts ...string) ran {
	r.t.Helper()
	for _, part := range append(parts, "") {
		if r.status != status || !strings.Contains(r.stdout+r.stderr, part) {
			r.t.Fatalf("want status %d and %q, got %d:\n%s%s", status, part, r.status, r.stdout, r.stderr)
		}
	}
	return r
}

// printed is the JSON document as a script knows it.
type printed struct {
	Result, Error, Digest string
	ExitCode              int    `json:"exit_code"`
	StepsDigest           string `json:"steps_digest"`
	Revision              int
	Confirm               []string
	Steps                 []api.Step
	Findings              kafka.Findings
	Change                struct {
		ID     json.Number
		State  string
		Opened bool
	}
}

func (r ran) json() (document printed) {
	r.t.Helper()
	const keys = "approvals_needed blocked change cluster command confirm diff digest error exit_code file findings message result revision spec steps steps_digest"
	var top map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(r.stdout), &document), json.Unmarshal([]byte(r.stdout), &top)); err != nil {
		r.t.Fatalf("%v: %s", err, r.stdout)
	}
	if got := strings.Join(slices.Sorted(maps.Keys(top)), " "); got != keys || document.ExitCode != r.status || document.Result != []string{"no-change", "error", "changes"}[r.status] {
		r.t.Errorf("with status %d it prints %s", r.status, r.stdout)
	}
	return document
}

// propose writes NAME.yaml, and wants a change for it.
func (j *job) propose(name, cluster, text string) printed {
	j.t.Helper()
	j.write(name+".yaml", text)
	return j.run("propose", name+".yaml", "--cluster", cluster, "--reason", "A test", "--format", "json").want(2).json()
}

func (j *job) review(verb string, change printed) {
	j.t.Helper()
	body := `{"comment": "Not this week"}`
	if verb == "approve" {
		body = fmt.Sprintf(`{"digest": %q}`, change.Digest)
	}
	call[api.Change](j.t, j.approver, http.MethodPost, "/changes/"+change.Change.ID.String()+"/"+verb, body)
}

func (j *job) grow(topic string, partitions int32) {
	if err := j.fakes["dev"].Grow(j.t.Context(), topic, partitions); err != nil {
		j.t.Error(err)
	}
}

// stored counts the revisions and changes of a spec.
func (j *job) stored(spec string) (counts [2]int) {
	j.t.Helper()
	for _, found := range call[api.List[api.Spec]](j.t, j.console, http.MethodGet, "/specs", "").Items {
		if found.Name == spec {
			counts[0] = found.Revision
		}
	}
	counts[1] = len(call[api.List[api.ChangeSummary]](j.t, j.console, http.MethodGet, "/changes?spec="+spec, "").Items)
	return counts
}

func (j *job) wantStored(spec string, revisions, changes int) {
	j.t.Helper()
	if got := j.stored(spec); got != [2]int{revisions, changes} {
		j.t.Errorf("%s has %d revisions and %d changes, want %d and %d", spec, got[0], got[1], revisions, changes)
	}
}

// proxied is the job behind a proxy, whose handler may pass a request on to the console.
func (j *job) proxied(handle func(w http.ResponseWriter, r *http.Request, console http.Handler)) *job {
	console := httputil.NewSingleHostReverseProxy(must(url.Parse(j.console.url)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, console) }))
	j.t.Cleanup(proxy.Close)
	return j.in(j.t, "KASTELLAN_CONSOLE="+proxy.URL)
}
