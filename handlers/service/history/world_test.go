package history_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/timeline"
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

// world is the services on a database.
type world struct {
	*history.Service
	tb       testing.TB
	ctx      context.Context //nolint:containedctx // It is the test's.
	db       *store.Store
	accounts *accounts.Service
	specs    *specs.Service
	clusters *clusters.Service
	changes  *changes.Service

	editor, admin service.Actor
}

func configured(tb testing.TB, name string, properties map[string]string) config.Cluster {
	tb.Helper()
	return config.Cluster{Name: name, Emergency: true, Settings: kafkatest.Settings(tb, properties)}
}

func newWorld(tb testing.TB, dir string, all ...config.Cluster) *world {
	tb.Helper()
	w, log := &world{tb: tb, ctx: tb.Context()}, slog.New(slog.DiscardHandler)
	w.db = must(store.Open(w.ctx, dir))
	w.clusters = must(clusters.Open(w.ctx, w.db, must(secret.Open(dir)), config.Config{Clusters: all}))
	w.specs, w.accounts = specs.New(w.db, w.clusters.NamesFor), accounts.New(w.db, w.clusters.Names)
	w.changes = changes.New(w.db, w.specs, w.clusters, log, apply.Patience{Accepted: time.Minute, Doubted: 300 * time.Millisecond})
	w.Service = history.New(w.db, w.specs, w.clusters, w.changes, log)
	tb.Cleanup(func() {
		w.changes.Close(w.ctx)
		w.clusters.Close()
		w.check(w.db.Close())
	})
	w.editor, w.admin = w.person("editor", grants.Grant{Role: grants.Editor, Messages: true}), w.person("admin", grants.Everything(grants.Admin))
	return w
}

func fakeCluster(tb testing.TB) *embedded.Cluster {
	tb.Helper()
	fake := must(embedded.Start(1))
	tb.Cleanup(fake.Close)
	return fake
}

// onFakes has prod, which is also prod2, and stage. None needs an approval.
func onFakes(tb testing.TB) (*world, *embedded.Cluster) {
	tb.Helper()
	if t, isTest := tb.(*testing.T); isTest {
		t.Parallel()
	}
	prod, stage := fakeCluster(tb), fakeCluster(tb)
	return newWorld(tb, tb.TempDir(),
		configured(tb, "prod", prod.Properties()), configured(tb, "prod2", prod.Properties()), configured(tb, "stage", stage.Properties())), prod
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

func (w *world) same(got, want string) {
	w.tb.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
		w.tb.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (w *world) person(name string, held ...grants.Grant) (actor service.Actor) {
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

func (w *world) text(name string) string {
	return must(w.db.Text(w.ctx, must(w.db.Revision(w.ctx, name, store.Latest))))
}

func (w *world) get(id int64) changes.Detail {
	return must(w.changes.Get(w.ctx, w.admin, id))
}

func (w *world) propose(name, cluster string) int64 {
	return must(w.changes.Propose(w.ctx, w.editor, changes.Proposal{Spec: name, Cluster: cluster, Reason: "A test"}))
}

func (w *world) await(id int64, state store.State) int64 {
	w.tb.Helper()
	for deadline := time.Now().Add(5 * time.Minute); must(w.db.Change(w.ctx, id)).State == store.StateApplying && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	if change := w.get(id); change.State != state {
		w.tb.Fatalf("change %d is %s: %v", id, change.State, change.Events)
	}
	return id
}

func (w *world) ends(id int64, state store.State) int64 {
	w.tb.Helper()
	p := must(w.db.Plan(w.ctx, id))
	if err := w.changes.Apply(w.ctx, w.editor, id, p.ToConfirm()); err != nil {
		w.tb.Fatal(err, p.Findings)
	}
	return w.await(id, state)
}

// apply saves a spec and applies it to prod.
func (w *world) apply(name, text string) int64 {
	w.tb.Helper()
	w.save(name, text)
	return w.ends(w.propose(name, "prod"), store.StateApplied)
}

// outside writes to prod behind the console's back.
func (w *world) outside(write func(*cluster.Client) []error) {
	w.tb.Helper()
	w.check(w.clusters.Use("prod", func(client *cluster.Client) error {
		for _, err := range write(client) {
			w.check(err)
		}
		return nil
	}))
}

func (w *world) state(topics ...string) *kafka.State {
	return must(w.clusters.Read(w.ctx, "prod", kafka.Scope{Topics: topics, ACLs: true, Quotas: true}))
}

func (w *world) inverse(id int64, choices revert.Choices) history.Revert {
	return must(w.PlanRevert(w.ctx, w.editor, w.get(id), choices))
}

// revert proposes the inverse and applies it.
func (w *world) revert(id int64, choices revert.Choices) int64 {
	w.tb.Helper()
	opened, err := w.Revert(w.ctx, w.editor, id, history.Proposal{Choices: choices, Reason: "Going back"})
	w.check(err)
	return w.ends(opened, store.StateApplied)
}

// told is a revert's steps and notes, a line each.
func told(r history.Revert) string {
	var lines []string
	for _, step := range r.Plan.Steps {
		lines = append(lines, step.String()+fieldWords(step.Fields, step.Action != plan.Delete && step.Kind != plan.KindStream))
	}
	for _, note := range r.Notes {
		lines = append(lines, string(note.Sort)+": "+note.Message)
	}
	return strings.Join(lines, "\n")
}

func fieldWords(fields []plan.Field, shown bool) (words string) {
	text := func(value *plan.Value) string {
		if value == nil || value.Inherited {
			return ""
		}
		return value.Text
	}
	for i := 0; shown && i < len(fields); i++ {
		words += fmt.Sprintf(" %s=%s>%s", fields[i].Name, text(fields[i].Before), text(fields[i].After))
	}
	return words
}

// page reads a whole timeline, two entries at a time.
func (w *world) page(actor service.Actor, cluster string, kind plan.Kind, name string) timeline.Page {
	w.check(w.CatchUp(w.ctx))
	query := history.Query{Cluster: cluster, Object: timeline.Object{Kind: kind, Name: name}, Limit: 2}
	page := must(w.Timeline(w.ctx, actor, query))
	for page.Next != "" {
		query.Cursor = page.Next
		more := must(w.Timeline(w.ctx, actor, query))
		page.Entries, page.Next = append(page.Entries, more.Entries...), more.Next
	}
	return page
}

// story is a timeline with the oldest entry first, a line each.
func story(page timeline.Page) string {
	var lines []string
	for _, e := range slices.Backward(page.Entries) {
		line := strings.Join(strings.Fields(fmt.Sprint(e.Action, " ", e.Spec, " ", e.Cluster)), " ") + ": " + e.Summary
		for _, d := range e.Differences {
			if d.Kind == plan.KindACL {
				line += " [" + d.Name + "]"
			}
			line += fieldWords(d.Fields, d.Kind != plan.KindStream || d.Verdict == plan.Changed)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
