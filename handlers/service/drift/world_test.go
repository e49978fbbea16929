package drift_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/apply"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is the services on a new database. Its clusters need no approval, and the first is prod.
type world struct {
	*drift.Service
	tb       testing.TB
	ctx      context.Context //nolint:containedctx // It is the test's.
	dir      string
	db       *store.Store
	specs    *specs.Service
	clusters *clusters.Service
	changes  *changes.Service
	editor   service.Actor
	// lags is set for real brokers, which need the pause before a second look.
	lags bool
}

func configured(tb testing.TB, name string, properties map[string]string) config.Cluster {
	tb.Helper()
	return config.Cluster{Name: name, Settings: kafkatest.Settings(tb, properties)}
}

func newWorld(tb testing.TB, all ...config.Cluster) *world {
	tb.Helper()
	w := &world{tb: tb, ctx: tb.Context(), dir: tb.TempDir()}
	w.open(all)
	tb.Cleanup(w.close)
	w.editor = w.holder("editor", grants.Everything(grants.Editor))
	return w
}

func onKafka(t *testing.T, prod config.Cluster) *world {
	t.Helper()
	w := newWorld(t, prod)
	w.lags = true
	w.serve(slog.New(slog.NewTextHandler(t.Output(), nil)), 0)
	return w
}

// outsider is a client that writes behind the console's back.
func (w *world) outsider(properties map[string]string) *kadm.Client {
	settings := kafkatest.Settings(w.tb, properties)
	client := must(kgo.NewClient(must(settings.FranzOptions(settings.Tokens()))...))
	w.tb.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func fakeCluster(tb testing.TB) *embedded.Cluster {
	tb.Helper()
	fake := must(embedded.Start(1))
	tb.Cleanup(fake.Close)
	return fake
}

func onFake(t *testing.T) (*world, *embedded.Cluster) {
	t.Helper()
	t.Parallel()
	fake := fakeCluster(t)
	return newWorld(t, configured(t, "prod", fake.Properties())), fake
}

func (w *world) open(all []config.Cluster) {
	log := slog.New(slog.NewTextHandler(w.tb.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	w.db = must(store.Open(w.ctx, w.dir))
	w.clusters = must(clusters.Open(w.ctx, w.db, must(secret.Open(w.dir)), config.Config{Clusters: all}))
	w.specs = specs.New(w.db, w.clusters.NamesFor)
	w.changes = changes.New(w.db, w.specs, w.clusters, log, apply.Patience{Accepted: time.Minute, Doubted: time.Second})
	w.serve(log, 0)
}

func (w *world) serve(log *slog.Logger, every time.Duration) {
	if w.Service = drift.New(w.db, w.specs, w.clusters, w.changes, log, every); !w.lags {
		w.LookAgainAtOnce()
	}
}

func (w *world) close() {
	w.changes.Close(w.ctx)
	w.clusters.Close()
	w.check(w.db.Close())
}

func (w *world) restart(all ...config.Cluster) {
	w.close()
	w.open(all)
}

// run has the background job work at this pace until the test ends.
func (w *world) run(every time.Duration) {
	w.serve(slog.New(slog.DiscardHandler), every)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		w.Run(w.ctx)
	}()
	w.tb.Cleanup(func() { <-ended })
}

func (w *world) check(errs ...error) {
	w.tb.Helper()
	for _, err := range errs {
		if err != nil {
			w.tb.Fatal(err)
		}
	}
}

func (w *world) refused(err error, kind service.Kind, part string) {
	w.tb.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), part) {
		w.tb.Errorf("got %v (kind %d), want kind %d with %q", err, service.AsError(err).Kind, kind, part)
	}
}

func (w *world) holder(name string, held ...grants.Grant) (actor service.Actor) {
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.ctx, name, "a hash")
		return err
	}))
	for _, grant := range held {
		w.check(accounts.New(w.db, w.clusters.Names).AddGrant(w.ctx, service.Operator(), store.Holder{Person: name}, grant))
	}
	actor.Rights = must(w.db.Rights(w.ctx, actor.ID))
	return actor
}

func (w *world) await(holds func() bool) {
	w.tb.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.tb.Fatal("waited in vain")
		}
	}
}

func (w *world) save(name, text string) {
	must(w.specs.Save(w.ctx, w.editor, specs.Draft{Name: name, Text: text, Base: specs.AnyBase}))
}

func (w *world) latest(name string) (store.Revision, string) {
	revision, text, err := w.specs.Get(w.ctx, w.editor, name, store.Latest)
	w.check(err)
	return revision, text
}

func (w *world) propose(name, text string) int64 {
	w.save(name, text)
	return must(w.changes.Propose(w.ctx, w.editor, changes.Proposal{Spec: name, Cluster: "prod", Reason: "A test"}))
}

func (w *world) start(id int64) {
	w.tb.Helper()
	w.check(w.changes.Apply(w.ctx, w.editor, id, must(w.db.Plan(w.ctx, id)).Destroys()))
}

func (w *world) ends(id int64, state store.State) {
	w.tb.Helper()
	w.await(func() bool { return must(w.db.Change(w.ctx, id)).State != store.StateApplying })
	if change := must(w.changes.Get(w.ctx, w.editor, id)); change.State != state {
		w.tb.Fatalf("change %d is %s: %v", id, change.State, change.Events)
	}
}

func (w *world) apply(id int64) {
	w.tb.Helper()
	w.start(id)
	w.ends(id, store.StateApplied)
}

func (w *world) deploy(name, text string) {
	w.tb.Helper()
	w.apply(w.propose(name, text))
}

func (w *world) lists(what string, got []string, want ...string) {
	w.tb.Helper()
	if !slices.EqualFunc(got, want, strings.Contains) {
		w.tb.Errorf("%s:\n\t%s\nwant:\n\t%s", what, strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func inWords(report drift.Report) (words []string) {
	for _, item := range report.Items {
		words = append(words, item.Spec+": "+item.String())
	}
	return words
}

// finds checks prod, and wants one item that contains each text.
func (w *world) finds(want ...string) drift.Report {
	w.tb.Helper()
	report := must(w.CheckNow(w.ctx, w.editor, "prod"))
	w.lists("the drift", inWords(report), want...)
	return report
}

// choice is for the items that contain a text, or for all of the spec's.
func (w *world) choice(way drift.Way, spec string, parts ...string) drift.Choice {
	choice := drift.Choice{Way: way, Cluster: "prod", Spec: spec}
	for _, item := range must(w.CheckNow(w.ctx, w.editor, "prod")).Items {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(item.String(), part) }) {
			choice.Items = append(choice.Items, item.ID())
		}
	}
	return choice
}

func (w *world) take(choice drift.Choice, also bool) (int64, error) {
	return w.Propose(w.ctx, w.editor, choice, drift.Acceptance{Reason: "A test", Also: also})
}

// audited lists the entries about drift, oldest first.
func (w *world) audited() (words []string) {
	for _, entry := range slices.Backward(must(w.db.Entries(w.ctx, store.AuditFilter{Action: "drift", Limit: 100}))) {
		words = append(words, strings.Join([]string{entry.Action, entry.Cluster, entry.Object, entry.Before, entry.After}, " "))
	}
	return words
}
