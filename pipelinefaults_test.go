package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/api"
)

func httpsAndPrefix(j *job) {
	front := httptest.NewUnstartedServer(http.StripPrefix("/tools/kafka", httputil.NewSingleHostReverseProxy(must(url.Parse(j.console.url)))))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	j.t.Cleanup(front.Close)
	j.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	j.write("secure.yaml", "topics: [{name: secure}]")
	propose := []string{"propose", "secure.yaml", "--cluster", "dev", "--reason", "A test", "--console", front.URL + "/tools/kafka/"}
	j.run(propose...).want(1, "unknown authority", "--ca-file")
	j.run(append(propose, "--ca-file", "ca.pem")...).want(2, "Change: "+front.URL+"/tools/kafka/changes/")
	j.in(j.t, "KASTELLAN_CA_FILE=ca.pem").run("apply", "1", "--console", front.URL).want(1, "(status 404) is not a console's")
}

func strangers(j *job) {
	var followed atomic.Bool
	j.proxied(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		followed.Store(followed.Load() || r.URL.Path == "/elsewhere")
		http.Redirect(w, r, "/elsewhere?state=1", http.StatusTemporaryRedirect)
	}).run("apply", "1").want(1, `a redirect to "/elsewhere", which isn't followed`)
	if followed.Load() {
		j.t.Error("the redirect was followed")
	}
	j.write("stranger.yaml", "topics: [{name: stranger}]")
	// An empty object would otherwise read as a plan with no steps.
	for _, body := range []string{"<html>Sign in</html>", "{}", `{"cluster": "dev", "steps": [`} {
		j.proxied(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { must(io.WriteString(w, body)) }).
			run("plan", "stranger.yaml", "--cluster", "dev").want(1, "is not a console's")
	}
	j.proxied(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }).
		run("apply", "1", "--timeout", "200ms").want(1, "the --timeout of 200ms has passed")
}

func outages(j *job) {
	// The first request to apply is dropped, the second loses its answer, and then two looks fail.
	var starts, looks atomic.Int32
	flaky := j.proxied(func(w http.ResponseWriter, r *http.Request, console http.Handler) {
		switch {
		case r.Method == http.MethodPost && starts.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		case r.Method == http.MethodPost:
			console.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case starts.Load() == 2 && looks.Add(1) <= 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			console.ServeHTTP(w, r)
		}
	})
	flaky.run("apply", j.propose("outage", "dev", "topics: [{name: outage}]").Change.ID.String()).want(2, "trying again", "done     create topic outage")
	if starts.Load() != 2 {
		j.t.Errorf("it asked to apply %d times", starts.Load())
	}

	// A console that is stopping refuses, goes away, and comes back.
	var calls atomic.Int32
	j.proxied(func(w http.ResponseWriter, r *http.Request, console http.Handler) {
		switch {
		case r.Method == http.MethodPost && calls.CompareAndSwap(0, 1):
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusConflict)
			must(io.WriteString(w, `{"status": 409, "detail": "the console is shutting down"}`))
		case calls.CompareAndSwap(1, 2):
			w.WriteHeader(http.StatusBadGateway)
		default:
			console.ServeHTTP(w, r)
		}
	}).run("apply", j.propose("restart", "dev", "topics: [{name: restart}]").Change.ID.String()).want(2, "trying again", "done     create topic restart")

	const slowSpec = "acls: [{resource-type: group, mask: slow, principals: [User:a], operations: [read]}]"
	slow, release := j.propose("slow", "dev", slowSpec), make(chan struct{})
	j.fakes["dev"].ControlKey(kmsg.CreateACLs.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		j.fakes["dev"].DropControl()
		j.fakes["dev"].SleepControl(func() { <-release })
		return nil, nil, false
	})
	j.begin("Applying", "kastellan", "apply", slow.Change.ID.String())(syscall.SIGTERM).want(1, "goes on in the console")
	rerun := j.begin("Applying: 0 of 1 step done", "kastellan", "apply", slow.Change.ID.String())
	close(release)
	rerun().want(2, "1 step done")
}

func races(j *job) {
	j.propose("raced", "dev", "topics: [{name: raced}]")
	j.write("raced.yaml", "topics: [{name: raced, partitions: 2}]")
	propose := []string{"propose", "raced.yaml", "--cluster", "dev", "--reason", "A test"}
	j.proxied(func(w http.ResponseWriter, r *http.Request, console http.Handler) {
		if r.Method == http.MethodPut {
			call[api.Spec](j.t, j.approver, http.MethodPut, "/specs/raced", "topics: []")
		}
		console.ServeHTTP(w, r)
	}).run(propose...).want(1, "was saved by someone else just now")
	j.wantStored("raced", 2, 1)

	propose = append(propose, "--replaces-revision", "2")
	j.proxied(func(w http.ResponseWriter, r *http.Request, console http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/changes") {
			console.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		console.ServeHTTP(w, r)
	}).run(propose...).want(1, "a rerun finds it")
	j.run(propose...).want(2, "has this plan already")
	j.wantStored("raced", 3, 2)
}
