package access_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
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

// world is the services on a new database, with one cluster, prod, that needs no approval.
type world struct {
	*access.Service
	t        *testing.T
	ctx      context.Context //nolint:containedctx // It is the test's.
	db       *store.Store
	accounts *accounts.Service
	specs    *specs.Service
	clusters *clusters.Service
	changes  *changes.Service
	editor   service.Actor
}

func newWorld(t *testing.T, prod config.Cluster) *world {
	t.Helper()
	w, dir := &world{t: t, ctx: t.Context()}, t.TempDir()
	prod.Name = "prod"
	w.db = must(store.Open(w.ctx, dir))
	w.clusters = must(clusters.Open(w.ctx, w.db, must(secret.Open(dir)), config.Config{Clusters: []config.Cluster{prod}}))
	w.specs, w.accounts = specs.New(w.db, w.clusters.NamesFor), accounts.New(w.db, w.clusters.Names)
	w.changes = changes.New(w.db, w.specs, w.clusters, slog.New(slog.DiscardHandler), apply.Patience{Accepted: time.Minute, Doubted: time.Second})
	w.Service = access.New(w.db, w.clusters, w.specs, w.changes)
	t.Cleanup(func() {
		w.changes.Close(w.ctx)
		w.clusters.Close()
		w.check(w.db.Close())
	})
	w.editor = w.holder("editor", grants.Everything(grants.Editor))
	return w
}

func onFake(t *testing.T) *world {
	t.Helper()
	fake := must(embedded.Start(1))
	t.Cleanup(fake.Close)
	return newWorld(t, config.Cluster{Settings: kafkatest.Settings(t, fake.Properties())})
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) refused(err error, kind service.Kind, part string) {
	w.t.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), part) {
		w.t.Errorf("got %v (kind %d), want kind %d with %q", err, service.AsError(err).Kind, kind, part)
	}
}

func (w *world) holder(name string, held ...grants.Grant) (actor service.Actor) {
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.ctx, name, "a hash")
		return err
	}))
	for _, grant := range held {
		w.check(w.accounts.AddGrant(w.ctx, service.Operator(), store.Holder{Person: name}, grant))
	}
	actor.Rights = must(w.db.Rights(w.ctx, actor.ID))
	return actor
}

func (w *world) save(name, text string) {
	must(w.specs.Save(w.ctx, w.editor, specs.Draft{Name: name, Text: text, Base: specs.AnyBase}))
}

func (w *world) await(holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("waited in vain")
		}
	}
}

func (w *world) apply(id int64) {
	w.t.Helper()
	w.check(w.changes.Apply(w.ctx, w.editor, id, nil))
	w.await(func() bool { return must(w.db.Change(w.ctx, id)).State != store.StateApplying })
	if change := must(w.changes.Get(w.ctx, w.editor, id)); change.State != store.StateApplied {
		w.t.Fatalf("change %d is %s: %v", id, change.State, change.Events)
	}
}

// deploy saves a spec, and applies it.
func (w *world) deploy(name, text string) {
	w.t.Helper()
	w.save(name, text)
	w.apply(must(w.changes.Propose(w.ctx, w.editor, changes.Proposal{Spec: name, Cluster: "prod", Reason: "A test"})))
}
