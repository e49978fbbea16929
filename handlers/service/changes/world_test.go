package changes_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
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

// world is the services on a new database. In texts, NS- stands for a prefix that is the test's own.
type world struct {
	*changes.Service
	tb       testing.TB
	ctx      context.Context //nolint:containedctx // It is the test's.
	db       *store.Store
	accounts *accounts.Service
	specs    *specs.Service
	clusters *clusters.Service
	dir      string
	prefix   string

	editor, approver, admin service.Actor
}

func configured(tb testing.TB, name string, approvals int, properties map[string]string) config.Cluster {
	tb.Helper()
	return config.Cluster{Name: name, Approvals: approvals, Settings: kafkatest.Settings(tb, properties)}
}

func newWorld(tb testing.TB, all ...config.Cluster) *world {
	tb.Helper()
	w := &world{tb: tb, ctx: tb.Context(), prefix: kafkatest.Prefix(), dir: tb.TempDir()}
	w.db = must(store.Open(w.ctx, w.dir))
	w.clusters = must(clusters.Open(w.ctx, w.db, must(secret.Open(w.dir)), config.Config{Clusters: all}))
	w.specs, w.accounts = specs.New(w.db, w.clusters.NamesFor), accounts.New(w.db, w.clusters.Names)
	w.Service = changes.New(w.db, w.specs, w.clusters, slog.New(slog.DiscardHandler), apply.Patience{Accepted: time.Minute, Doubted: 300 * time.Millisecond})
	tb.Cleanup(func() {
		w.Close(w.ctx)
		w.clusters.Close()
		w.check(w.db.Close())
	})
	w.editor, w.approver, w.admin = w.person("editor", grants.Editor), w.person("approver", grants.Approver), w.person("admin", grants.Admin)
	return w
}

// onKafka has one real cluster, prod, that needs no approval.
func onKafka(tb testing.TB, profile kafkatest.Profile, user string) (*world, *kafkatest.Broker) {
	tb.Helper()
	broker := kafkatest.Shared(tb, profile)
	return newWorld(tb, configured(tb, "prod", 0, broker.Properties(user))), broker
}

func fakeCluster(tb testing.TB) *embedded.Cluster {
	tb.Helper()
	fake := must(embedded.Start(1))
	tb.Cleanup(fake.Close)
	return fake
}

func onFake(tb testing.TB, approvals int) (*world, *embedded.Cluster) {
	tb.Helper()
	fake := fakeCluster(tb)
	return newWorld(tb, configured(tb, "prod", approvals, fake.Properties())), fake
}

func (w *world) check(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

func (w *world) refused(err error, kind service.Kind, part string) {
	w.tb.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), part) {
		w.tb.Errorf("got %v (kind %d), want kind %d with %q", err, service.AsError(err).Kind, kind, part)
	}
}

func (w *world) person(name string, role grants.Role) service.Actor {
	return w.holder(name, grants.Everything(role))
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

func (w *world) own(text string) string {
	return strings.ReplaceAll(text, "NS-", w.prefix)
}

func (w *world) saveAs(author service.Actor, name, text string) {
	must(w.specs.Save(w.ctx, author, specs.Draft{Name: name, Text: w.own(text), Base: specs.AnyBase}))
}

func (w *world) get(id int64) changes.Detail {
	return must(w.Get(w.ctx, w.editor, id))
}

func (w *world) proposeAs(author service.Actor, proposal changes.Proposal) changes.Detail {
	proposal.Reason = "A test"
	return w.get(must(w.Propose(w.ctx, author, proposal)))
}

// propose saves the spec shop, and proposes it to prod.
func (w *world) propose(text string) changes.Detail {
	w.saveAs(w.editor, "shop", text)
	return w.proposeAs(w.editor, changes.Proposal{Spec: "shop", Cluster: "prod"})
}

func (w *world) await(id int64) changes.Detail {
	w.tb.Helper()
	for deadline := time.Now().Add(5 * time.Minute); must(w.db.Change(w.ctx, id)).State == store.StateApplying; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.tb.Fatalf("change %d never ended", id)
		}
	}
	return w.get(id)
}

// ends applies a change, and wants it to end in a state, with some words in the reason.
func (w *world) ends(change changes.Detail, state store.State, words string) changes.Detail {
	w.tb.Helper()
	if err := w.Apply(w.ctx, w.editor, change.ID, change.Plan.ToConfirm()); err != nil {
		w.tb.Fatal(err, change.Plan.Findings)
	}
	change = w.await(change.ID)
	if last := change.Events[len(change.Events)-1]; change.State != state || !strings.Contains(last.Text, w.own(words)) {
		w.tb.Fatalf("the change is %s: %s\nwant %s: %s", change.State, last.Text, state, words)
	}
	return change
}

// converge applies a text, and wants a second plan to be empty.
func (w *world) converge(text string) changes.Detail {
	w.tb.Helper()
	change := w.ends(w.propose(text), store.StateApplied, "")
	if again := w.propose(text).Plan; len(again.Steps) > 0 || again.Blocked() {
		w.tb.Fatalf("the second plan has %v, %v", again.Steps, again.Findings)
	}
	return change
}

func (w *world) finds(change changes.Detail, severity kafka.Severity, part string) {
	w.tb.Helper()
	if !slices.ContainsFunc(change.Plan.Findings.Of(severity), func(f kafka.Finding) bool { return strings.Contains(f.Message, w.own(part)) }) {
		w.tb.Errorf("no %s with %q among %v", severity, part, change.Plan.Findings)
	}
}

func outcomes(change changes.Detail) string {
	var words []string
	for _, result := range change.Results {
		words = append(words, string(result.Outcome))
	}
	return strings.Join(words, " ")
}
