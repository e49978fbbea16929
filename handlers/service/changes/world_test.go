package changes_test

import (
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is the services on a new database. In texts, NS- stands for a prefix that is the test's own.
type world struct {
	*servicetest.World
	*changes.Service
	prefix string

	approver, admin service.Actor
}

func configured(tb testing.TB, name string, approvals int, properties map[string]string) config.Cluster {
	tb.Helper()
	return config.Cluster{Name: name, Approvals: approvals, Settings: kafkatest.Settings(tb, properties)}
}

func newWorld(tb testing.TB, all ...config.Cluster) *world {
	tb.Helper()
	w := &world{World: servicetest.New(tb, tb.TempDir(), config.Config{Clusters: all}), prefix: kafkatest.Prefix()}
	w.Service, w.approver, w.admin = w.Changes, w.person("approver", grants.Approver), w.person("admin", grants.Admin)
	return w
}

// onKafka has one real cluster, prod, that needs no approval.
func onKafka(tb testing.TB, profile kafkatest.Profile, user string) (*world, *kafkatest.Broker) {
	tb.Helper()
	broker := kafkatest.Shared(tb, profile)
	return newWorld(tb, configured(tb, "prod", 0, broker.Properties(user))), broker
}

func onFake(tb testing.TB, approvals int) (*world, *embedded.Cluster) {
	tb.Helper()
	fake := servicetest.Fake(tb)
	return newWorld(tb, configured(tb, "prod", approvals, fake.Properties())), fake
}

func (w *world) person(name string, role grants.Role) service.Actor {
	return w.Holder(name, grants.Everything(role))
}

func (w *world) own(text string) string {
	return strings.ReplaceAll(text, "NS-", w.prefix)
}

func (w *world) saveAs(author service.Actor, name, text string) {
	must(w.Specs.Save(w.Ctx, author, specs.Draft{Name: name, Text: w.own(text), Base: specs.AnyBase}))
}

func (w *world) get(id int64) changes.Detail {
	return must(w.Get(w.Ctx, w.Editor, id))
}

func (w *world) proposeAs(author service.Actor, proposal changes.Proposal) changes.Detail {
	proposal.Reason = "A test"
	return w.get(must(w.Propose(w.Ctx, author, proposal)))
}

// propose saves the spec shop, and proposes it to prod.
func (w *world) propose(text string) changes.Detail {
	w.saveAs(w.Editor, "shop", text)
	return w.proposeAs(w.Editor, changes.Proposal{Spec: "shop", Cluster: "prod"})
}

// ends applies a change, and wants it to end in a state, with some words in the reason.
func (w *world) ends(change changes.Detail, state store.State, words string) changes.Detail {
	w.TB.Helper()
	return w.Ends(change.ID, state, w.own(words))
}

// converge applies a text, and wants a second plan to be empty.
func (w *world) converge(text string) changes.Detail {
	w.TB.Helper()
	change := w.ends(w.propose(text), store.StateApplied, "")
	if again := w.propose(text).Plan; len(again.Steps) > 0 || again.Blocked() {
		w.TB.Fatalf("the second plan has %v, %v", again.Steps, again.Findings)
	}
	return change
}

func (w *world) finds(change changes.Detail, severity kafka.Severity, part string) {
	w.TB.Helper()
	w.Finds(change.Plan.Findings, severity, w.own(part))
}
