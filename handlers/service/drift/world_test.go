package drift_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/embedded"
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

// world is the services on a new database. Its clusters need no approval, and the first is prod.
type world struct {
	*servicetest.World
	*drift.Service
	// lags is set for real brokers, which need the pause before a second look.
	lags bool
}

func newWorld(tb testing.TB, all ...config.Cluster) *world {
	tb.Helper()
	w := &world{World: servicetest.New(tb, tb.TempDir(), config.Config{Clusters: all})}
	w.serve(0)
	return w
}

func onKafka(t *testing.T, prod config.Cluster) *world {
	t.Helper()
	w := newWorld(t, prod)
	w.lags = true
	w.serve(0)
	return w
}

// outsider is a client that writes behind the console's back.
func (w *world) outsider(properties map[string]string) *kadm.Client {
	settings := kafkatest.Settings(w.TB, properties)
	client := must(kgo.NewClient(must(settings.FranzOptions(settings.Tokens()))...))
	w.TB.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func onFake(t *testing.T) (*world, *embedded.Cluster) {
	t.Helper()
	t.Parallel()
	fake := servicetest.Fake(t)
	return newWorld(t, servicetest.Cluster(t, "prod", fake.Properties())), fake
}

func (w *world) serve(every time.Duration) {
	if w.Service = drift.New(w.DB, w.Specs, w.Clusters, w.Changes, w.Log, every); !w.lags {
		w.LookAgainAtOnce()
	}
}

func (w *world) restart(all ...config.Cluster) {
	w.Restart(config.Config{Clusters: all})
	w.serve(0)
}

// run has the background job work at this pace until the test ends.
func (w *world) run(every time.Duration) {
	w.serve(every)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		w.Run(w.Ctx)
	}()
	w.TB.Cleanup(func() { <-ended })
}

func (w *world) latest(name string) (store.Revision, string) {
	revision, text, err := w.Specs.Get(w.Ctx, w.Editor, name, store.Latest)
	w.NoError(err)
	return revision, text
}

func (w *world) propose(name, text string) int64 {
	w.Save(name, text)
	return must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: name, Cluster: "prod", Reason: "A test"}))
}

func (w *world) apply(id int64) {
	w.TB.Helper()
	w.Ends(id, store.StateApplied)
}

func (w *world) deploy(name, text string) {
	w.TB.Helper()
	w.apply(w.propose(name, text))
}

func (w *world) lists(what string, got []string, want ...string) {
	w.TB.Helper()
	if !slices.EqualFunc(got, want, strings.Contains) {
		w.TB.Errorf("%s:\n\t%s\nwant:\n\t%s", what, strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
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
	w.TB.Helper()
	report := must(w.CheckNow(w.Ctx, w.Editor, "prod"))
	w.lists("the drift", inWords(report), want...)
	return report
}

// choice is for the items that contain a text, or for all of the spec's.
func (w *world) choice(way drift.Way, spec string, parts ...string) drift.Choice {
	choice := drift.Choice{Way: way, Cluster: "prod", Spec: spec}
	for _, item := range must(w.CheckNow(w.Ctx, w.Editor, "prod")).Items {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(item.String(), part) }) {
			choice.Items = append(choice.Items, item.ID())
		}
	}
	return choice
}

func (w *world) take(choice drift.Choice, also bool) (int64, error) {
	return w.Propose(w.Ctx, w.Editor, choice, drift.Acceptance{Reason: "A test", Also: also})
}

// audited lists the entries about drift, oldest first.
func (w *world) audited() (words []string) {
	for _, entry := range slices.Backward(must(w.DB.Entries(w.Ctx, store.AuditFilter{Action: "drift", Limit: 100}))) {
		words = append(words, strings.Join([]string{entry.Action, entry.Cluster, entry.Object, entry.Before, entry.After}, " "))
	}
	return words
}
