package groups_test

import (
	"errors"
	"slices"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/apply"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/policy"
	"kastellan/store"
	"kastellan/store/config"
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
	*servicetest.World
	*groups.Service
	prod, dev *embedded.Cluster
	admin     service.Actor
}

func newWorld(t *testing.T, policies ...policy.Shared) *world {
	t.Helper()
	t.Parallel()
	w := &world{prod: must(embedded.Start(3)), dev: servicetest.Fake(t)}
	t.Cleanup(w.prod.Close)
	w.World = servicetest.New(t, t.TempDir(), config.Config{Policies: policies, Clusters: []config.Cluster{
		{Name: "prod", Approvals: 1, Emergency: true, Settings: kafkatest.Settings(t, w.prod.Properties())},
		{Name: "dev", Settings: kafkatest.Settings(t, w.dev.Properties())},
	}})
	w.Patience, w.admin = apply.Patience{}, w.Holder("admin", grants.Everything(grants.Admin))
	w.restart()
	for _, topic := range []string{orders, ledger} {
		w.NoError(w.prod.CreateTopic(topic, 1, nil))
		w.produce(topic, 10)
		w.NoError(w.prod.Commit(w.Ctx, billing, topic, 6))
	}
	return w
}

// restart loses all that is in memory.
func (w *world) restart() {
	w.RestartChanges()
	w.Service = groups.New(w.DB, w.Clusters, w.Changes, w.Patience)
	w.NoError(w.Changes.Recover(w.Ctx))
}

func (w *world) produce(topic string, count int) {
	producer := must(w.prod.Producer())
	defer producer.Close()
	w.NoError(producer.Produce(w.Ctx, slices.Repeat([]embedded.Record{{Topic: topic}}, count)...))
}

// join returns once billing has the member.
func (w *world) join(topics ...string) (leave func()) {
	leave = must(w.prod.Join(embedded.Member{Group: billing, ClientID: "app", Topics: topics}))
	w.TB.Cleanup(leave)
	must(w.prod.WaitGroupStable(w.Ctx, billing, 1))
	return leave
}

func (w *world) get(id int64) changes.Detail {
	return must(w.Changes.Get(w.Ctx, w.admin, id))
}

func (w *world) propose(actor service.Actor, group string, asked groups.Reset) (int64, error) {
	return w.Propose(w.Ctx, actor, must(groups.ResetRequest("prod", group, asked)), "A test")
}

func (w *world) approve(id int64) int64 {
	w.TB.Helper()
	w.NoError(w.Changes.Approve(w.Ctx, w.admin, id, w.get(id).Digest, ""))
	return id
}

// reset and deletion give approved changes.
func (w *world) reset(group string, asked groups.Reset) int64 {
	return w.approve(must(w.propose(w.Editor, group, asked)))
}

func (w *world) deletion() int64 {
	return w.approve(must(w.Propose(w.Ctx, w.Editor, groups.DeletionRequest("prod", billing), "A test")))
}

// standsAt wants a group's commits, in the order of its topics and partitions.
func (w *world) standsAt(group string, want ...int64) {
	w.TB.Helper()
	var got []int64
	for _, position := range must(w.Get(w.Ctx, w.admin, "prod", group)).Positions {
		got = append(got, position.Committed)
	}
	if !slices.Equal(got, want) {
		w.TB.Errorf("group %s is at %v, want %v", group, got, want)
	}
}

// logged is the newest audit entry of an action.
func (w *world) logged(action string) store.Entry {
	w.TB.Helper()
	entries := must(audit.New(w.DB).Search(w.Ctx, w.admin, audit.Query{Action: action}, 1)).Entries
	if len(entries) == 0 {
		w.NoError(errors.New("the audit log has no " + action))
	}
	return entries[0]
}
