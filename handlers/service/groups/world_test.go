package groups_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/policy"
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

func errOf[T any](_ T, err error) error { return err }

// The group starts at offset 6 of both topics, which have one partition of ten records each.
const (
	billing = "shop.billing"
	orders  = "shop.orders"
	ledger  = "bank.ledger"
)

// world is the services on prod, which has three brokers and needs one approval, and on dev.
type world struct {
	*groups.Service
	t         *testing.T
	ctx       context.Context //nolint:containedctx // It is the test's.
	db        *store.Store
	clusters  *clusters.Service
	changes   *changes.Service
	prod, dev *embedded.Cluster

	editor, admin service.Actor
}

func newWorld(t *testing.T, policies ...policy.Shared) *world {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	w := &world{t: t, ctx: t.Context(), prod: must(embedded.Start(3)), dev: must(embedded.Start(1))}
	w.db = must(store.Open(w.ctx, dir))
	w.clusters = must(clusters.Open(w.ctx, w.db, must(secret.Open(dir)), config.Config{Policies: policies, Clusters: []config.Cluster{
		{Name: "prod", Approvals: 1, Emergency: true, Settings: kafkatest.Settings(t, w.prod.Properties())},
		{Name: "dev", Settings: kafkatest.Settings(t, w.dev.Properties())},
	}}))
	w.restart()
	t.Cleanup(func() {
		w.changes.Close(w.ctx)
		w.clusters.Close()
		w.prod.Close()
		w.dev.Close()
		w.check(w.db.Close())
	})
	w.editor, w.admin = w.person("editor", grants.Everything(grants.Editor)), w.person("admin", grants.Everything(grants.Admin))
	for _, topic := range []string{orders, ledger} {
		w.check(w.prod.CreateTopic(topic, 1, nil))
		w.produce(topic, 10)
		w.check(w.prod.Commit(w.ctx, billing, topic, 6))
	}
	return w
}

// restart loses all that is in memory.
func (w *world) restart() {
	w.changes = changes.New(w.db, specs.New(w.db, w.clusters.NamesFor), w.clusters, slog.New(slog.DiscardHandler), apply.Patience{})
	w.Service = groups.New(w.db, w.clusters, w.changes, apply.Patience{})
	w.check(w.changes.Recover(w.ctx))
}

func (w *world) produce(topic string, count int) {
	producer := must(w.prod.Producer())
	defer producer.Close()
	w.check(producer.Produce(w.ctx, slices.Repeat([]embedded.Record{{Topic: topic}}, count)...))
}

// join returns once billing has the member.
func (w *world) join(topics ...string) (leave func()) {
	leave = must(w.prod.Join(embedded.Member{Group: billing, ClientID: "app", Topics: topics}))
	w.t.Cleanup(leave)
	must(w.prod.WaitGroupStable(w.ctx, billing, 1))
	return leave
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

func (w *world) person(name string, all ...grants.Grant) (actor service.Actor) {
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.ctx, name, "a hash")
		return err
	}))
	for _, grant := range all {
		w.check(accounts.New(w.db, w.clusters.Names).AddGrant(w.ctx, service.Operator(), store.Holder{Person: name}, grant))
	}
	actor.Rights = must(w.db.Rights(w.ctx, actor.ID))
	return actor
}

func (w *world) get(id int64) changes.Detail {
	return must(w.changes.Get(w.ctx, w.admin, id))
}

func (w *world) propose(actor service.Actor, group string, asked groups.Reset) (int64, error) {
	return w.Propose(w.ctx, actor, must(groups.ResetRequest("prod", group, asked)), "A test")
}

func (w *world) approve(id int64) int64 {
	w.t.Helper()
	w.check(w.changes.Approve(w.ctx, w.admin, id, w.get(id).Digest, ""))
	return id
}

// reset and deletion give approved changes.
func (w *world) reset(group string, asked groups.Reset) int64 {
	return w.approve(must(w.propose(w.editor, group, asked)))
}

func (w *world) deletion() int64 {
	return w.approve(must(w.Propose(w.ctx, w.editor, groups.DeletionRequest("prod", billing), "A test")))
}

// ended waits for a change, and wants a state, with some words in its last event.
func (w *world) ended(id int64, state store.State, words ...string) changes.Detail {
	w.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); w.get(id).State == store.StateApplying && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	change, last := w.get(id), ""
	if len(change.Events) > 0 {
		last = change.Events[len(change.Events)-1].Text
	}
	if change.State != state {
		w.t.Fatalf("change %d is %s, and not %s: %s", id, change.State, state, last)
	}
	w.contains(last, words...)
	return change
}

func (w *world) ends(id int64, state store.State, words ...string) changes.Detail {
	w.t.Helper()
	w.check(w.changes.Apply(w.ctx, w.editor, id, nil))
	return w.ended(id, state, words...)
}

func (w *world) contains(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("no %q in %s", part, text)
		}
	}
}

func (w *world) finds(findings kafka.Findings, severity kafka.Severity, part string) {
	w.t.Helper()
	w.contains(fmt.Sprint(findings.Of(severity)), part)
}

// standsAt wants a group's commits, in the order of its topics and partitions.
func (w *world) standsAt(group string, want ...int64) {
	w.t.Helper()
	var got []int64
	for _, position := range must(w.Get(w.ctx, w.admin, "prod", group)).Positions {
		got = append(got, position.Committed)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("group %s is at %v, want %v", group, got, want)
	}
}

// logged is the newest audit entry of an action.
func (w *world) logged(action string) store.Entry {
	w.t.Helper()
	entries := must(audit.New(w.db).Search(w.ctx, w.admin, audit.Query{Action: action}, 1)).Entries
	if len(entries) == 0 {
		w.check(errors.New("the audit log has no " + action))
	}
	return entries[0]
}
