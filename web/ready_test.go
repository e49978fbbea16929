package web

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"kastellan/handlers/api"
	"kastellan/kafka/grants"
	"kastellan/store/config"
	"kastellan/web/front"
)

func TestReadinessFollowsTheDatabase(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		var failure error
		var takes time.Duration
		probes := 0
		r := &readiness{log: front.NewLog(&log, config.Log{}), patience: readyWithin, probe: func(context.Context) error {
			probes++
			time.Sleep(takes)
			return failure
		}}
		want := func(reason string) {
			t.Helper()
			time.Sleep(verdictLasts)
			if got := r.whyNot(t.Context()); got != reason {
				t.Errorf("got %q, want %q", got, reason)
			}
		}
		want("")
		if r.whyNot(t.Context()); probes != 1 {
			t.Errorf("two questions at once took %d probes", probes)
		}
		failure = errors.New("disk full")
		want("the database can't be read or written; the log has the cause")
		want("the database can't be read or written; the log has the cause")
		failure, takes = nil, time.Minute
		want("the database took no write within 5s")
		time.Sleep(takes)
		synctest.Wait()
		takes = 0
		want("")
		if text := log.String(); strings.Count(text, "disk full") != 1 || strings.Count(text, "ready again") != 1 {
			t.Errorf("the log is %s", text)
		}
	})
}

// lockedLog can be read while a console writes it.
type lockedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *lockedLog) has(pattern string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return regexp.MustCompile(pattern).MatchString(l.text.String())
}

func TestADeadClusterLeavesTheConsoleReadyAndAShutdownDoesNot(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	dead := named(t, "prod", 1, fake.Properties())
	fake.Close()
	console := must(Open(t.Context(), config.Config{DataDir: t.TempDir(), Clusters: []config.Cluster{dead}}, errorsFail(t)))
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- errors.Join(console.Serve(ctx, listener), console.Close(ctx)) }()
	if err := askReady(ctx, urlOf(listener)+readyPath); err != nil {
		t.Error(err)
	}
	if stop(); <-served != nil {
		t.Error("the console failed")
	}
	late := httptest.NewServer(console.Routes())
	defer late.Close()
	if err := askReady(t.Context(), late.URL+readyPath); err == nil || err.Error() != "not ready: the console is shutting down" {
		t.Errorf("got %v", err)
	}
}

func TestTheLogFindsARequestAndHasNoSecret(t *testing.T) {
	t.Parallel()
	var log lockedLog
	console := must(Open(t.Context(), config.Config{DataDir: t.TempDir(), Clusters: []config.Cluster{named(t, "dev", 0, fakeCluster(t).Properties())}}, front.NewLog(&log, config.Log{})))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close)}
	s.person("admin", grants.Everything(grants.Admin))
	admin, script := s.signedIn(grants.Admin), s.script(grants.Admin)
	logged := func(r reply, pattern string) {
		t.Helper()
		eventually(t, "the log has "+pattern, func() bool { return log.has(pattern + ".* request_id=" + r.header.Get("X-Request-Id")) })
	}
	for _, path := range []string{"/healthz", readyPath, "/static/base.css", "/welcome?token=sesame", "/sesame", "/changes/sesame/sesame", "/api/v1/sesame"} {
		admin.get(path)
	}
	logged(admin.get("/changes/7?q=sesame"), `msg=request method=GET route=/changes/:id status=404 duration_ms=\S+ address=127.0.0.1 person=admin`)
	logged(script.get("/api/v1/audit"), `route=/api/v1/audit status=200 .* person=admin`)
	script.send(http.MethodPut, "/api/v1/specs/shop", "topics: [{name: a}]").want(t, http.StatusOK)
	script.send(http.MethodPost, "/api/v1/changes", `{"spec": "shop", "cluster": "dev", "reason": "A test"}`).want(t, http.StatusCreated)
	logged(script.send(http.MethodPost, "/api/v1/changes/1/apply", "{}").want(t, http.StatusAccepted), `msg="apply ended" change=1`)
	if log.has("sesame|healthz|readyz|static") {
		t.Errorf("the log is %s", log.text.String())
	}

	s.check(console.db.Close())
	page, answer := admin.get("/"), script.get("/api/v1/audit")
	page.want(t, http.StatusInternalServerError, "(request "+page.header.Get("X-Request-Id")+")")
	if problem := decode[api.Problem](answer); problem.RequestID != answer.header.Get("X-Request-Id") {
		t.Errorf("the problem is %s", answer.body)
	}
	logged(page, `msg="request failed" error=`)
	logged(answer, `msg="request failed" error=`)
	eventually(t, "the console is not ready", func() bool { return admin.get(readyPath).status == http.StatusServiceUnavailable })
	admin.get("/healthz").want(t, http.StatusOK)
}
