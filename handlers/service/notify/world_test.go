package notify

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
	"kastellan/kafka/apply"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	often = 20 * time.Millisecond
	key   = "sesame, sesame and more sesame"
)

// world is a console with the clusters dev, which needs no approval, and prod, which needs one and is also called door.
type world struct {
	*Service
	t             *testing.T
	ctx           context.Context //nolint:containedctx // It is the test's.
	dir           string
	configuration config.Config
	speed         Pace
	dev, prod     *embedded.Cluster
	specs         *specs.Service
	drift         *drift.Service
	streams       *streams.Service
	ada, bo       service.Actor
	logged        logBook
	stop          func()
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// newWorld follows and sends nothing until run is called.
func newWorld(t *testing.T, webhooks ...config.Webhook) *world {
	t.Parallel()
	w := &world{t: t, ctx: t.Context(), dir: t.TempDir(), dev: must(embedded.Start(1)), prod: must(embedded.Start(1))}
	t.Cleanup(w.dev.Close)
	t.Cleanup(w.prod.Close)
	w.speed = Pace{Look: often, Timeout: time.Minute, FirstPause: often, LongestPause: 2 * often, GiveUp: time.Hour}
	w.configuration = config.Config{PublicURL: "https://kastellan.example", Webhooks: webhooks, Clusters: []config.Cluster{
		{Name: "dev", Settings: kafkatest.Settings(t, w.dev.Properties())},
		{Name: "prod", Approvals: 1, Emergency: true, Settings: kafkatest.Settings(t, w.prod.Properties())},
		{Name: "door", Approvals: 1, Emergency: true, Settings: kafkatest.Settings(t, w.prod.Properties())},
	}}
	w.open()
	t.Cleanup(func() {
		if w.stop(); strings.Contains(w.logged.text.String(), "level=ERROR") {
			t.Errorf("the console logged: %s", &w.logged.text)
		}
	})
	w.ada, w.bo = w.admin("ada"), w.admin("bo")
	return w
}

func (w *world) admin(name string) service.Actor {
	actor := service.Actor{Rights: grants.Of(grants.Everything(grants.Admin))}
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.ctx, name, "a hash")
		return errors.Join(err, tx.AddGrant(w.ctx, store.Holder{Person: name}, grants.Everything(grants.Admin)))
	}))
	return actor
}

func (w *world) open() {
	db, log := must(store.Open(w.ctx, w.dir)), slog.New(slog.NewTextHandler(&w.logged, nil))
	all := must(clusters.Open(w.ctx, db, must(secret.Open(w.dir)), w.configuration))
	w.specs = specs.New(db, all.NamesFor)
	changed := changes.New(db, w.specs, all, log, apply.DefaultPatience)
	w.drift = drift.New(db, w.specs, all, changed, log, often)
	engine := mirror.NewEngine(mirror.Options{CommitEvery: 5 * often, LookEvery: 5 * often})
	w.streams = streams.New(db, all, changed, engine, log, streams.Pace{Look: 5 * often, Review: time.Hour, Retry: 5 * often, Sample: 5 * often, Save: time.Hour})
	w.Service = must(Open(w.ctx, db, all, changed, w.configuration, log, w.speed))
	w.check(errors.Join(w.streams.Recover(w.ctx), changed.Recover(w.ctx)))
	w.stop = func() {
		ctx := context.WithoutCancel(w.ctx)
		changed.Close(ctx)
		err := w.streams.Close(ctx)
		all.Close()
		w.check(errors.Join(err, db.Close()))
	}
}

// run keeps jobs going until the console stops.
func (w *world) run(jobs ...func(context.Context)) {
	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	stop := w.stop
	w.stop = func() {
		cancel()
		running.Wait()
		stop()
	}
}

func (w *world) reopen() {
	w.stop()
	w.open()
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) kafkaAdmin(cluster *embedded.Cluster) *kadm.Client {
	client := must(kgo.NewClient(must(kafkatest.Settings(w.t, cluster.Properties()).FranzOptions(nil))...))
	w.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func (w *world) propose(spec, cluster, text, reason string) int64 {
	must(w.specs.Save(w.ctx, w.ada, specs.Draft{Name: spec, Text: text, Base: specs.AnyBase}))
	return must(w.changes.Propose(w.ctx, w.ada, changes.Proposal{Spec: spec, Cluster: cluster, Reason: reason}))
}

// apply has bo approve a change if it needs that, and ada apply it.
func (w *world) apply(id int64, want store.State) {
	w.t.Helper()
	if change := must(w.changes.Get(w.ctx, w.bo, id)); change.State == store.StateOpen {
		w.check(w.changes.Approve(w.ctx, w.bo, id, change.Digest, ""))
	}
	w.check(w.changes.Apply(w.ctx, w.ada, id, nil))
	w.ends(id, want)
}

func (w *world) ends(id int64, want store.State) {
	w.t.Helper()
	w.await("the end of the apply", func() bool { return must(w.db.Change(w.ctx, id)).State != store.StateApplying })
	if change := must(w.changes.Get(w.ctx, w.ada, id)); change.State != want {
		w.t.Fatalf("the change is %s: %+v", change.State, change.Events)
	}
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		if !holds() {
			return fmt.Errorf("still waiting for %s; the deliveries are %+v", what, w.deliveries(""))
		}
		return nil
	})
}

// deliveries are oldest first.
func (w *world) deliveries(webhook string) []store.Delivery {
	all := must(w.db.Deliveries(w.ctx, store.DeliveryFilter{Webhook: webhook, Limit: -1}))
	slices.Reverse(all)
	return all
}

// flush follows the audit log to its end, and sends all that is due. It is for a world that doesn't run.
func (w *world) flush() {
	w.t.Helper()
	w.check(w.follow(w.ctx))
	for _, hook := range w.webhooks {
		for d, err := w.db.NextDelivery(w.ctx, hook.Name, w.db.Now()); err == nil && !d.DueAt.After(w.db.Now()); d, err = w.db.NextDelivery(w.ctx, hook.Name, w.db.Now()) {
			w.check(w.attempt(w.ctx, hook, d))
		}
	}
}

// receiver keeps all that it is sent.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	got    []received
	answer func(http.ResponseWriter, *http.Request, Body)
}

type received struct {
	Body
	header http.Header
	raw    string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		got := received{header: request.Header, raw: string(must(io.ReadAll(request.Body)))}
		if err := json.Unmarshal([]byte(got.raw), &got.Body); err != nil {
			t.Errorf("%v in %s", err, got.raw)
		}
		r.mu.Lock()
		r.got = append(r.got, got)
		answer := r.answer
		r.mu.Unlock()
		if answer != nil {
			answer(w, request, got.Body)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) webhook(name string) config.Webhook {
	return config.Webhook{Name: name, URL: conn.Secret(r.URL + "/hooks/open_sesame"), Keys: []conn.Secret{key}}
}

func (r *receiver) answers(answer func(http.ResponseWriter, *http.Request, Body)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *receiver) answersWith(status int) {
	r.answers(func(w http.ResponseWriter, _ *http.Request, _ Body) { w.WriteHeader(status) })
}

func (r *receiver) all() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.got)
}

// wants takes, for each message in turn, how its text starts, with the console's address left out.
func (r *receiver) wants(t *testing.T, starts ...string) []received {
	t.Helper()
	got, texts := r.all(), []string{}
	for _, one := range got {
		texts = append(texts, strings.ReplaceAll(one.Text, "https://kastellan.example", ""))
	}
	if !slices.EqualFunc(texts, starts, strings.HasPrefix) {
		t.Fatalf("got:\n%s\n\nwant:\n%s", strings.Join(texts, "\n--\n"), strings.Join(starts, "\n--\n"))
	}
	return got
}

func (w *world) sql(statement string) {
	db := must(sql.Open("sqlite", filepath.Join(w.dir, store.FileName)))
	_, err := db.ExecContext(w.ctx, statement)
	w.check(errors.Join(err, db.Close()))
}

// checkDrift lets the periodic checks run until one has ended on the cluster of change 1.
func (w *world) checkDrift() {
	id, since := must(w.db.Change(w.ctx, 1)).ClusterID, time.Now()
	w.run(w.drift.Run)
	w.await("a check for drift", func() bool { return must(w.db.DriftCheck(w.ctx, id)).CheckedAt.After(since) })
	w.reopen()
}
