package web

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
)

func TestMain(m *testing.M) {
	if kafkatest.Run(m) == 0 && !everyPageWasInspected() {
		os.Exit(1)
	}
}

const password = "correct horse"

// site is a running console. It has a person named after each role.
type site struct {
	*Console
	t      testing.TB
	url    string
	actors map[grants.Role]service.Actor
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fakeCluster(t testing.TB) *embedded.Cluster {
	t.Helper()
	fake := must(embedded.Start(1))
	t.Cleanup(fake.Close)
	return fake
}

func named(t testing.TB, name string, approvals int, properties map[string]string) config.Cluster {
	t.Helper()
	return config.Cluster{Name: name, Approvals: approvals, Emergency: true, Settings: kafkatest.Settings(t, properties)}
}

// serve runs a console until the test ends, and returns its address.
func serve(t testing.TB, console *Console, closer func(context.Context) error) string {
	t.Helper()
	return serveOn(t, must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")), console, closer)
}

func serveOn(t testing.TB, listener net.Listener, console *Console, closer func(context.Context) error) string {
	t.Helper()
	served := make(chan error)
	go func() { served <- console.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
		if err := closer(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

// errorsFail makes each internal error that the console logs a failure of the test.
func errorsFail(t testing.TB) *slog.Logger {
	t.Helper()
	return slog.New(slog.NewTextHandler(failingWriter{t}, &slog.HandlerOptions{Level: slog.LevelError}))
}

type failingWriter struct{ t testing.TB }

func (w failingWriter) Write(line []byte) (int, error) {
	w.t.Errorf("the console logged: %s", line)
	return len(line), nil
}

func newSite(t testing.TB, clusters ...config.Cluster) *site {
	t.Helper()
	return configuredSite(t, config.Config{Clusters: clusters, Emergency: true})
}

func configuredSite(t testing.TB, configuration config.Config) *site {
	t.Helper()
	if configuration.DataDir == "" {
		configuration.DataDir = t.TempDir()
	}
	console := must(Open(t.Context(), configuration, errorsFail(t)))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close), actors: map[grants.Role]service.Actor{}}
	for _, role := range grants.Roles() {
		s.actors[role] = s.person(string(role), grants.Everything(role))
	}
	return s
}

func (s *site) person(name string, grant grants.Grant) service.Actor {
	person := must(s.Accounts.Add(s.t.Context(), service.Operator(), accounts.NewPerson{Name: name, Grant: grant}, password))
	return service.Actor{Person: person, Rights: grants.Of(grant)}
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// fakeSite has one embedded cluster, prod, that needs one approval.
func fakeSite(t *testing.T) *site {
	t.Helper()
	return newSite(t, named(t, "prod", 1, fakeCluster(t).Properties()))
}

func (s *site) save(name, text string) {
	must(s.Specs.Save(s.t.Context(), s.actors[grants.Editor], specs.Draft{Name: name, Text: text, Base: specs.AnyBase}))
}

// propose opens a change to prod, by the editor.
func (s *site) propose(name, text string) changes.Detail {
	s.save(name, text)
	id := must(s.Changes.Propose(s.t.Context(), s.actors[grants.Editor], changes.Proposal{Spec: name, Cluster: "prod", Reason: "A test"}))
	return must(s.Changes.Get(s.t.Context(), s.actors[grants.Editor], id))
}

func (s *site) approved(name, text string) changes.Detail {
	change := s.propose(name, text)
	if err := s.Changes.Approve(s.t.Context(), s.actors[grants.Approver], change.ID, change.Digest, ""); err != nil {
		s.t.Fatal(err)
	}
	return change
}

func (s *site) ended(id int64) (change changes.Detail) {
	eventually(s.t, "the apply has ended", func() bool {
		change = must(s.Changes.Get(s.t.Context(), s.actors[grants.Admin], id))
		return change.State != store.StateApplying
	})
	return change
}

// pasted is properties as a file has them.
func pasted(properties map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		text.WriteString(key + "=" + properties[key] + "\n")
	}
	return text.String()
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// caller makes requests as a script or a plain browser would. It follows no redirect.
type caller struct {
	base   string
	client *http.Client
	header http.Header
	csrf   string
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) page() *goquery.Document {
	return must(goquery.NewDocumentFromReader(strings.NewReader(r.body)))
}

func decode[T any](r reply) T {
	var value T
	err := json.Unmarshal([]byte(r.body), &value)
	return must(value, err)
}

func (s *site) stranger() *caller {
	return &caller{base: s.url, header: http.Header{}, client: &http.Client{
		Jar:           must(cookiejar.New(nil)),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s *site) signedIn(role grants.Role) *caller {
	c := s.stranger()
	if r := c.form("/login", url.Values{"name": {string(role)}, "password": {password}}); r.status != http.StatusSeeOther {
		s.t.Fatalf("signing in: %d %s", r.status, r.body)
	}
	c.csrf = c.get("/").page().Find("[name=csrf]").AttrOr("value", "")
	return c
}

func (s *site) script(role grants.Role) *caller {
	c := s.stranger()
	c.header.Set("Authorization", "Bearer "+must(s.Accounts.CreateToken(s.t.Context(), service.Operator(), accounts.NewToken{Person: string(role)})))
	return c
}

// send takes pairs of header names and values.
func (c *caller) send(method, path, body string, headers ...string) reply {
	request := must(http.NewRequestWithContext(context.Background(), method, c.base+path, strings.NewReader(body)))
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := must(c.client.Do(request)) //nolint:bodyclose // It is closed on the next line.
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (c *caller) get(path string) reply {
	return c.send(http.MethodGet, path, "")
}

func (c *caller) form(path string, values url.Values) reply {
	return c.send(http.MethodPost, path, values.Encode()+"&csrf="+c.csrf)
}

func (r reply) want(t *testing.T, status int, parts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("got status %d, want %d: %.2000s", r.status, status, r.body)
	}
	text := r.body
	if strings.Contains(r.header.Get("Content-Type"), "html") {
		text = strings.Join(strings.Fields(r.page().Text()), " ")
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %.3000s", part, text)
		}
	}
	return r
}
