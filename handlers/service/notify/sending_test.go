package notify

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/conn"
	"kastellan/store"
	"kastellan/store/config"
)

func (w *world) proposeSome(count int) {
	for i := range count {
		w.propose(fmt.Sprint("spec", i), "prod", fmt.Sprintf("topics: [{name: t%d}]", i), "A test")
	}
}

// freeze stops the store's clock, and gives a way to move it on.
func (w *world) freeze() (pass func(time.Duration)) {
	now := time.Now()
	w.db.Now = func() time.Time { return now }
	return func(by time.Duration) { now = now.Add(by) }
}

func (w *world) comesTo(webhook string, states ...store.DeliveryState) {
	w.t.Helper()
	w.await(fmt.Sprint(states), func() bool {
		return slices.EqualFunc(w.deliveries(webhook), states, func(d store.Delivery, state store.DeliveryState) bool { return d.State == state })
	})
}

func (r *receiver) changes() (ids []int64) {
	for _, got := range r.all() {
		ids = append(ids, got.Data.Change.ID)
	}
	return ids
}

func TestAnOutageAcrossARestartKeepsIdsAndOrder(t *testing.T) {
	r := newReceiver(t)
	r.answersWith(http.StatusServiceUnavailable)
	w := newWorld(t, r.webhook("chat"))
	w.run(w.Run)
	w.proposeSome(3)
	w.await("some attempts", func() bool { return len(r.all()) > 2*triesInTurn })
	w.reopen()
	r.answersWith(http.StatusNoContent)
	w.run(w.Run)
	w.comesTo("chat", store.Delivered, store.Delivered, store.Delivered)
	got := r.all()
	first, again := got[0], got[len(got)-3]
	if !slices.Equal(slices.Compact(r.changes()), []int64{1, 2, 3}) || again.raw != first.raw || again.header.Get("Webhook-Id") != first.ID || got[len(got)-1].ID == first.ID {
		t.Errorf("got %+v", got)
	}
}

func TestABadMessageHoldsUpOthersOnlyBriefly(t *testing.T) {
	r := newReceiver(t)
	r.answers(func(w http.ResponseWriter, _ *http.Request, body Body) {
		if body.Data.Change.ID == 1 {
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		}
	})
	w := newWorld(t, r.webhook("chat"))
	w.proposeSome(3)
	pass := w.freeze()
	for range triesInTurn {
		w.flush()
		pass(time.Second)
	}
	pass(time.Hour)
	w.flush()
	w.comesTo("chat", store.DeliveryFailed, store.Delivered, store.Delivered)
	if d := w.deliveries("chat")[0]; !slices.Equal(r.changes(), []int64{1, 1, 1, 2, 3, 1}) || d.LastError != "the receiver answered 400 Bad Request (invalid_payload)" {
		t.Errorf("got %v and %+v", r.changes(), d)
	}
	if hook := w.webhooks[0]; hook.delivered.Load() != 2 || hook.failed.Load() != 1 || hook.failedAttempts.Load() != 4 {
		t.Errorf("the counts are %+v", hook)
	}

	pass(kept - time.Minute)
	w.propose("late", "prod", "topics: [{name: late}]", "Still waits")
	w.check(w.follow(w.ctx))
	w.check(w.prune(w.ctx))
	w.comesTo("chat", store.DeliveryFailed, store.DeliveryWaiting)
	pass(2 * kept)
	w.check(w.prune(w.ctx))
	w.comesTo("chat", store.DeliveryWaiting)
}

func TestRetryAfterHoldsUntilAnAdminRetries(t *testing.T) {
	r := newReceiver(t)
	r.answers(func(w http.ResponseWriter, _ *http.Request, _ Body) {
		w.Header().Set("Retry-After", "1800")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	w := newWorld(t, r.webhook("chat"))
	w.proposeSome(3)
	w.flush()
	w.reopen()
	w.flush()
	if d := w.deliveries("chat")[0]; len(r.all()) != 1 || d.DueAt.Sub(d.TriedAt) != 30*time.Minute {
		t.Fatalf("after %d attempts it is %+v", len(r.all()), d)
	}
	r.answersWith(http.StatusOK)
	w.run(w.Run)
	must(w.Retry(w.ctx, w.ada, 3))
	w.comesTo("chat", store.Delivered, store.Delivered, store.Delivered)
	if _, err := w.Retry(w.ctx, w.ada, 3); !service.Is(err, service.Conflict) || !slices.Equal(r.changes(), []int64{1, 3, 1, 2}) {
		t.Errorf("got %v and %v", err, r.changes())
	}
}

func TestPausesDoubleWithJitter(t *testing.T) {
	now, pauses := time.Now(), map[time.Duration]bool{}
	for attempts, most := range map[int]time.Duration{0: 5 * time.Second, 1: 10 * time.Second, 6: 320 * time.Second, 7: 10 * time.Minute, 500: 10 * time.Minute} {
		for range 20 {
			pause := DefaultPace.after(store.Delivery{Attempts: attempts, GiveUpAt: now.Add(time.Hour)}, &fault{}, now).DueAt.Sub(now)
			if pauses[pause] = true; pause > most || pause < most*3/4 {
				t.Errorf("after %d attempts the pause is %s", attempts+1, pause)
			}
		}
	}
	if len(pauses) < 50 {
		t.Errorf("only %d pauses differ", len(pauses))
	}
}

func TestAHangingReceiverHoldsUpNothingElse(t *testing.T) {
	hanging, sound := newReceiver(t), newReceiver(t)
	hanging.answers(func(_ http.ResponseWriter, r *http.Request, _ Body) { <-r.Context().Done() })
	w := newWorld(t, hanging.webhook("hanging"), sound.webhook("sound"))
	w.run(w.Run)
	id := w.propose("shop", "prod", "topics: [{name: a}]", "A test")
	w.await("the first attempt", func() bool { return len(hanging.all()) == 1 })
	w.apply(id, store.StateApplied)
	w.comesTo("sound", store.Delivered, store.Delivered)

	w.configuration.Webhooks = w.configuration.Webhooks[1:]
	w.reopen()
	w.comesTo("hanging", store.DeliveryFailed, store.DeliveryFailed)
	d := w.deliveries("hanging")[0]
	if _, err := w.Retry(w.ctx, w.ada, d.ID); !service.Is(err, service.Conflict) || d.Attempts != 0 || !strings.Contains(d.LastError, "out of the configuration") {
		t.Errorf("got %v for %+v", err, d)
	}
}

func TestFaultsAreNamedWithoutTheURL(t *testing.T) {
	elsewhere := newReceiver(t)
	answering := func(answer func(http.ResponseWriter, *http.Request)) string {
		r := newReceiver(t)
		r.answers(func(w http.ResponseWriter, request *http.Request, _ Body) { answer(w, request) })
		return r.URL
	}
	raw := func(text string) string {
		return answering(func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(connection, text)
			_ = connection.Close()
		})
	}
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	cases := [][2]string{
		{untrusted.URL, "the receiver's certificate is from an authority that this machine doesn't trust"},
		{strings.Replace(elsewhere.URL, "http:", "https:", 1), "the url starts with https://, but the receiver doesn't speak TLS"},
		{raw("open_sesame\r\n\r\n"), "the receiver hung up, or its answer wasn't HTTP"},
		{raw("HTTP/1.1 403 open_sesame\r\n\r\nopen_sesame"), "the receiver answered 403 Forbidden"},
		{raw("HTTP/1.1 410 Gone\r\n\r\nchannel_is_archived"), "the receiver answered 410 Gone (channel_is_archived)"},
		{raw("HTTP/1.1 307 Moved\r\nLocation: " + elsewhere.URL + "\r\n\r\n"), "the receiver answered 307 Temporary Redirect; redirects aren't followed, so put the new address in the configuration"},
		{answering(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, r.URL.Path)
			}
		}), "the receiver answered 500 Internal Server Error"},
	}
	var hooks []config.Webhook
	for i, c := range cases {
		hooks = append(hooks, config.Webhook{Name: fmt.Sprint(i), URL: conn.Secret(strings.Replace(c[0], "//", "//me:sesame@", 1) + "/open_sesame"), Keys: []conn.Secret{key}})
	}
	w := newWorld(t, hooks...)
	w.proposeSome(1)
	w.freeze()
	w.flush()
	for i, c := range cases {
		if d := w.deliveries(fmt.Sprint(i))[0]; d.LastError != c[1] || (d.State == store.DeliveryFailed) != strings.Contains(c[1], "410") {
			t.Errorf("want %q, got %+v", c[1], d)
		}
	}
	elsewhere.wants(t)
	w.reopen()
	kept := w.logged.text.String()
	for _, file := range must(filepath.Glob(filepath.Join(w.dir, store.FileName+"*"))) {
		kept += string(must(os.ReadFile(file)))
	}
	if !strings.Contains(kept, "gave up on a delivery") || strings.Contains(kept, "sesame") || strings.Contains(kept, elsewhere.Listener.Addr().String()) {
		t.Errorf("a secret is in the database or the log: %s", &w.logged.text)
	}
}

func TestAnAttemptHasADeadline(t *testing.T) {
	r := newReceiver(t)
	r.answers(func(_ http.ResponseWriter, r *http.Request, _ Body) { <-r.Context().Done() })
	s, hook := &Service{client: newClient(), pace: Pace{Timeout: 200 * time.Millisecond}}, newWebhook(r.webhook("chat"))
	if fault := s.post(t.Context(), hook, store.Delivery{Body: "{}"}); fault == nil || !strings.HasSuffix(fault.words, "within 200ms") {
		t.Errorf("got %+v", fault)
	}
	r.Close()
	s.pace = DefaultPace
	if fault := s.post(t.Context(), hook, store.Delivery{Body: "{}"}); fault == nil || fault.words != "no connection to the receiver: connection refused" || !fault.ofReceiver {
		t.Errorf("got %+v", fault)
	}
}

func FuzzRetryAfter(f *testing.F) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	known := map[string]time.Duration{
		"30": 30 * time.Second, "Tue, 01 Jan 2030 12:02:00 GMT": 2 * time.Minute, "Tue, 01 Jan 2030 11:00:00 GMT": 0,
		"99999999999999999999": time.Hour, "-5": 0, "soon": 0, "": 0,
	}
	for header := range known {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		got := retryAfter(header, now)
		if want, isKnown := known[header]; isKnown && got != want || got < 0 || got > longestRetryAfter {
			t.Errorf("%q gives %s", header, got)
		}
	})
}
