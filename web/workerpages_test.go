package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/worker"
	"kastellan/kafka"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

// hire runs a worker in this process until the test ends. The channel gives what it ended with.
func hire(t *testing.T, name, address, token string, clusters []config.Cluster) <-chan error {
	process := must(worker.New(name, must(worker.NewConsole(address, token)), clusters, mirror.Options{}, slog.New(slog.DiscardHandler)))
	working, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	ended := make(chan error, 1)
	go func() {
		ended <- process.Run(working)
		close(ended)
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	return ended
}

// cuttable is a proxy for a console that, while it is cut, answers as one that wants a login of its own.
func cuttable(t *testing.T, console string) (address string, cut *atomic.Bool) {
	cut = new(atomic.Bool)
	pass := httputil.NewSingleHostReverseProxy(must(url.Parse(console)))
	pass.ModifyResponse = func(*http.Response) error {
		if cut.Load() {
			return errors.New("cut")
		}
		return nil
	}
	pass.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		http.Error(w, "Sign in", http.StatusUnauthorized)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cut.Load() {
			pass.ErrorHandler(w, r, nil)
		} else {
			pass.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, cut
}

func TestWorkersOnThePages(t *testing.T) {
	t.Parallel()
	const stream = "storefront-to-stage"
	demo := must(OpenDemo(t.Context(), errorsFail(t)))
	address := serve(t, demo.Console, demo.Close)
	b := newBrowser(t, address)
	status := func() kafka.StreamStatus { return must(demo.Streams.Get(t.Context(), service.Operator(), stream)) }
	b.signIn(demo.Logins.Main[0].Name, demo.Logins.Main[0].Password)
	b.open("/workers")
	b.see("main", "This console", "No tokens")
	b.fill("#new-worker-token [name=name]", "east")
	b.follow("#new-worker-token button")
	token := b.text("#secret")

	// astray has the name stage for the cluster dev.
	all := demo.clusters.All
	astray := []config.Cluster{{Name: "stage", Settings: all[0].Settings}, all[2]}
	proxy, cut := cuttable(t, address)
	near, far := hire(t, "mirror-1", address, token, all), hire(t, "mirror-2", proxy, token, all)
	hire(t, "no-login", address, token, all[2:])
	hire(t, "astray", address, token, astray)
	b.open("/workers")
	b.see("[data-name=no-login]", "can't run", "no login for cluster stage")
	b.see("[data-name=astray]", "can't run", "the login for stage leads to cluster")
	for _, name := range []string{"(console)", "mirror-1", "mirror-2"} {
		b.see(`[data-name="`+name+`"]`, "Online", stream+" 3 partitions")
	}
	b.inspect("workers")
	b.open("/streams/" + stream)
	b.see("#partitions", "9 copying", "mirror-1", "mirror-2", "This console")

	// Cut off, a worker goes on copying, and so the pause stays pending also once it is silent.
	var theirs []kafka.TopicPartition
	for _, p := range status().Partitions {
		if p.Worker == "mirror-2" {
			theirs = append(theirs, p.TopicPartition)
		}
	}
	cut.Store(true)
	b.follow("#pause")
	b.see("#stream-workers", "mirror-2 silent pending")
	checkpoints := func() (sum int64) {
		for _, p := range status().Partitions {
			if slices.Contains(theirs, p.TopicPartition) {
				sum += p.Checkpoint
			}
		}
		return sum
	}
	for range 2 {
		before := checkpoints()
		eventually(t, "the worker that is cut off has copied more", func() bool { return checkpoints() > before })
	}
	b.see("#pending", "The pause is pending", "It waits for mirror-2.")
	b.inspect("stream-pending")
	b.open("/streams")
	b.see("#stream-list", "Paused Pending")
	b.open("/workers")
	b.click("[data-name=mirror-2] summary")
	b.see("[data-name=mirror-2]", "Silent", "may still be mirroring", "Forget mirror-2")
	b.inspect("workers-silent")
	cut.Store(false)
	b.open("/streams/" + stream)
	b.see("#advice", "Paused. Nothing is copied")

	b.follow("#resume")
	b.open("/workers")
	b.activate("#worker-tokens summary")
	b.inspect("workers-revoking")
	b.loads(func() { b.activate("#worker-tokens button") })
	for _, ended := range []<-chan error{near, far} {
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "revoked") {
			t.Errorf("a worker ended with %v", err)
		}
	}
	b.see("[data-name=mirror-1]", "Gone", "Its token has been revoked")
	b.see(`[data-name="(console)"]`, "9 partitions")
	b.activate("[data-name=mirror-1] summary")
	b.loads(func() { b.activate("[data-name=mirror-1] button") })
	if b.see("main", "The worker is forgotten"); b.has("[data-name=mirror-1]") {
		t.Error("the forgotten worker is still listed")
	}
}
