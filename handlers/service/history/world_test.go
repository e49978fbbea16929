package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/timeline"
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

// world is the services on a database.
type world struct {
	*servicetest.World
	*history.Service
	admin service.Actor
}

func newWorld(tb testing.TB, dir string, all ...config.Cluster) *world {
	tb.Helper()
	w := servicetest.New(tb, dir, config.Config{Clusters: all})
	// Streams take the right to read messages.
	w.NoError(w.Accounts.AddGrant(w.Ctx, service.Operator(), store.Holder{Person: w.Editor.Name}, grants.Grant{Role: grants.Editor, Messages: true}))
	w.Editor.Rights = must(w.DB.Rights(w.Ctx, w.Editor.ID))
	return &world{w, history.New(w.DB, w.Specs, w.Clusters, w.Changes, w.Log), w.Holder("admin", grants.Everything(grants.Admin))}
}

// onFakes has prod, which is also prod2, and stage. None needs an approval.
func onFakes(tb testing.TB) (*world, *embedded.Cluster) {
	tb.Helper()
	if t, isTest := tb.(*testing.T); isTest {
		t.Parallel()
	}
	prod, stage := servicetest.Fake(tb), servicetest.Fake(tb)
	return newWorld(tb, tb.TempDir(),
		servicetest.Cluster(tb, "prod", prod.Properties()), servicetest.Cluster(tb, "prod2", prod.Properties()), servicetest.Cluster(tb, "stage", stage.Properties())), prod
}

func (w *world) same(got, want string) {
	w.TB.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
		w.TB.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (w *world) text(name string) string {
	return must(w.DB.Text(w.Ctx, must(w.DB.Revision(w.Ctx, name, store.Latest))))
}

func (w *world) get(id int64) changes.Detail {
	return must(w.Changes.Get(w.Ctx, w.admin, id))
}

func (w *world) propose(name, cluster string) int64 {
	return must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: name, Cluster: cluster, Reason: "A test"}))
}

func (w *world) ends(id int64, state store.State) int64 {
	w.TB.Helper()
	return w.Ends(id, state).ID
}

// apply saves a spec and applies it to prod.
func (w *world) apply(name, text string) int64 {
	w.TB.Helper()
	w.Save(name, text)
	return w.ends(w.propose(name, "prod"), store.StateApplied)
}

// outside writes to prod behind the console's back.
func (w *world) outside(write func(*cluster.Client) []error) {
	w.TB.Helper()
	w.NoError(w.Clusters.Use("prod", func(client *cluster.Client) error {
		for _, err := range write(client) {
			w.NoError(err)
		}
		return nil
	}))
}

func (w *world) state(topics ...string) *kafka.State {
	return must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{Topics: topics, ACLs: true, Quotas: true}))
}

func (w *world) inverse(id int64, choices revert.Choices) history.Revert {
	return must(w.PlanRevert(w.Ctx, w.Editor, w.get(id), choices))
}

// revert proposes the inverse and applies it.
func (w *world) revert(id int64, choices revert.Choices) int64 {
	w.TB.Helper()
	opened, err := w.Revert(w.Ctx, w.Editor, id, history.Proposal{Choices: choices, Reason: "Going back"})
	w.NoError(err)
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
	w.NoError(w.CatchUp(w.Ctx))
	query := history.Query{Cluster: cluster, Object: timeline.Object{Kind: kind, Name: name}, Limit: 2}
	page := must(w.Timeline(w.Ctx, actor, query))
	for page.Next != "" {
		query.Cursor = page.Next
		more := must(w.Timeline(w.Ctx, actor, query))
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
