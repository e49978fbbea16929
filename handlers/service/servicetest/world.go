// Package servicetest sets up what the tests of several services share: a database, clusters, specs and changes.
package servicetest

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"kastellan/handlers/service"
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

// World is the services that a change goes through. A test adds the one that it is about.
type World struct {
	TB       testing.TB
	Ctx      context.Context //nolint:containedctx // It is the test's.
	Dir      string
	DB       *store.Store
	Accounts *accounts.Service
	Specs    *specs.Service
	Clusters *clusters.Service
	Changes  *changes.Service
	// Log shows its errors with a test that fails.
	Log *slog.Logger
	// Patience holds from the next restart.
	Patience apply.Patience
	// Editor is an editor of everything, who saves and applies unless a test says otherwise.
	Editor service.Actor

	logged logBook
}

// New starts a world in a data folder, and ends it with the test.
func New(tb testing.TB, dir string, configuration config.Config) *World {
	tb.Helper()
	w := &World{TB: tb, Ctx: tb.Context(), Dir: dir, Patience: apply.Patience{Accepted: time.Minute, Doubted: 300 * time.Millisecond}}
	w.Log = slog.New(slog.NewTextHandler(&w.logged, &slog.HandlerOptions{Level: slog.LevelError}))
	w.open(configuration)
	tb.Cleanup(func() {
		w.close()
		if text := w.logged.String(); tb.Failed() && text != "" {
			tb.Log("the console logged:\n" + text)
		}
	})
	w.Editor = w.Holder("editor", grants.Everything(grants.Editor))
	return w
}

func (w *World) open(configuration config.Config) {
	w.TB.Helper()
	box, boxErr := secret.Open(w.Dir)
	db, err := store.Open(w.Ctx, w.Dir)
	w.NoError(boxErr, err)
	w.DB = db
	w.Clusters, err = clusters.Open(w.Ctx, db, box, configuration)
	w.NoError(err)
	w.Specs, w.Accounts = specs.New(db, w.Clusters.NamesFor), accounts.New(db, w.Clusters.Names)
	w.Changes = changes.New(db, w.Specs, w.Clusters, w.Log, w.Patience)
}

func (w *World) close() {
	w.TB.Helper()
	w.Changes.Close(w.Ctx)
	w.Clusters.Close()
	w.NoError(w.DB.Close())
}

// Restart ends every service, and starts each anew. The caller adds its forms, and then calls Changes.Recover if it needs that.
func (w *World) Restart(configuration config.Config) {
	w.TB.Helper()
	w.close()
	w.open(configuration)
}

// RestartChanges is Restart for Changes alone.
func (w *World) RestartChanges() {
	w.Changes.Close(w.Ctx)
	w.Changes = changes.New(w.DB, w.Specs, w.Clusters, w.Log, w.Patience)
}

// Holder adds a person with some grants.
func (w *World) Holder(name string, held ...grants.Grant) (actor service.Actor) {
	w.TB.Helper()
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.Ctx, name, "a hash")
		return err
	}))
	for _, grant := range held {
		w.NoError(w.Accounts.AddGrant(w.Ctx, service.Operator(), store.Holder{Person: name}, grant))
	}
	rights, err := w.DB.Rights(w.Ctx, actor.ID)
	w.NoError(err)
	actor.Rights = rights
	return actor
}

// Save stores a text as the next revision of a spec.
func (w *World) Save(name, text string) {
	w.TB.Helper()
	_, err := w.Specs.Save(w.Ctx, w.Editor, specs.Draft{Name: name, Text: text, Base: specs.AnyBase})
	w.NoError(err)
}

// Start applies a change with all that it asks to have confirmed, and doesn't wait.
func (w *World) Start(id int64) {
	w.TB.Helper()
	p, err := w.DB.Plan(w.Ctx, id)
	w.NoError(err)
	if err := w.Changes.Apply(w.Ctx, w.Editor, id, p.ToConfirm()); err != nil {
		w.TB.Fatal(err, p.Findings)
	}
}

// Cluster is a name for the cluster with these client properties. It needs no approval, and allows an emergency apply.
func Cluster(tb testing.TB, name string, properties map[string]string) config.Cluster {
	tb.Helper()
	return config.Cluster{Name: name, Emergency: true, Settings: kafkatest.Settings(tb, properties)}
}

// Fake starts an imitation cluster of one broker, and ends it with the test.
func Fake(tb testing.TB) *embedded.Cluster {
	tb.Helper()
	fake, err := embedded.Start(1)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(fake.Close)
	return fake
}
