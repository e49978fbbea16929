package credentials_test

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
	"kastellan/handlers/service/credentials"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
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

type options = plan.CredentialOptions

var both = options{Mechanisms: kafka.ScramMechanisms()}

// world is the services on a new database. Changes go to the cluster named on.
type world struct {
	*credentials.Service
	t        *testing.T
	ctx      context.Context //nolint:containedctx // It is the test's.
	db       *store.Store
	clusters *clusters.Service
	changes  *changes.Service
	patience apply.Patience
	on       string

	editor, admin service.Actor
}

func configured(t *testing.T, name string, properties map[string]string) config.Cluster {
	t.Helper()
	return config.Cluster{Name: name, Emergency: true, Settings: kafkatest.Settings(t, properties)}
}

func newWorld(t *testing.T, all ...config.Cluster) *world {
	t.Helper()
	dir := t.TempDir()
	w := &world{t: t, ctx: t.Context(), on: all[0].Name, patience: apply.DefaultPatience}
	w.db = must(store.Open(w.ctx, dir))
	w.clusters = must(clusters.Open(w.ctx, w.db, must(secret.Open(dir)), config.Config{Clusters: all}))
	w.restart(time.Hour)
	t.Cleanup(func() {
		w.changes.Close(w.ctx)
		w.clusters.Close()
		w.check(w.db.Close())
	})
	w.editor, w.admin = w.person("editor", grants.Everything(grants.Editor)), w.person("admin", grants.Everything(grants.Admin))
	return w
}

// restart loses all that is in memory.
func (w *world) restart(hold time.Duration) {
	w.changes = changes.New(w.db, specs.New(w.db, w.clusters.NamesFor), w.clusters, slog.New(slog.DiscardHandler), w.patience)
	w.Service = credentials.New(w.db, w.clusters, w.changes, w.patience, hold)
	w.check(w.changes.Recover(w.ctx))
}

func fakeCluster(t *testing.T) *embedded.Cluster {
	t.Helper()
	fake := must(embedded.Start(1))
	t.Cleanup(fake.Close)
	return fake
}

func onFake(t *testing.T) (*world, *embedded.Cluster) {
	t.Helper()
	fake := fakeCluster(t)
	w := newWorld(t, configured(t, "prod", fake.Properties()))
	w.patience.Doubted = 0
	w.restart(time.Hour)
	return w, fake
}

func onKafka(t *testing.T) (*world, *kafkatest.Broker) {
	t.Helper()
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	return newWorld(t, configured(t, "prod", broker.Properties(kafkatest.Admin))), broker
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

func errOf[T any](_ T, err error) error { return err }

func (w *world) person(name string, grant grants.Grant) (actor service.Actor) {
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.ctx, name, "a hash")
		return err
	}))
	w.check(accounts.New(w.db, w.clusters.Names).AddGrant(w.ctx, service.Operator(), store.Holder{Person: name}, grant))
	actor.Rights = must(w.db.Rights(w.ctx, actor.ID))
	return actor
}

func (w *world) proposal(name string, asked ...options) credentials.Proposal {
	return credentials.Proposal{Cluster: w.on, Name: name, Reason: "A test", CredentialOptions: append(asked, options{})[0]}
}

func (w *world) get(id int64) changes.Detail {
	return must(w.changes.Get(w.ctx, w.admin, id))
}

func (w *world) user(form plan.Form, name string, asked ...options) changes.Detail {
	return w.get(must(w.ProposeUser(w.ctx, w.editor, form, w.proposal(name, asked...))))
}

func (w *world) token(form plan.Form, name string, asked ...options) changes.Detail {
	return w.get(must(w.ProposeToken(w.ctx, w.editor, form, w.proposal(name, asked...))))
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// ended waits for a change, and wants a state, with some words in the reason.
func (w *world) ended(id int64, state store.State, words ...string) changes.Detail {
	w.t.Helper()
	w.eventually("the apply has ended", func() bool { return w.get(id).State != store.StateApplying })
	change := w.get(id)
	last := change.Events[len(change.Events)-1].Text
	if change.State != state || slices.ContainsFunc(words, func(part string) bool { return !strings.Contains(last, part) }) {
		w.t.Fatalf("the change is %s: %s\nwant %s: %s", change.State, last, state, words)
	}
	return change
}

func (w *world) ends(change changes.Detail, state store.State, words ...string) changes.Detail {
	w.t.Helper()
	if err := w.changes.Apply(w.ctx, w.editor, change.ID, nil); err != nil {
		w.t.Fatal(err, change.Plan.Findings)
	}
	return w.ended(change.ID, state, words...)
}

// secretOf applies a change, and collects what it made.
func (w *world) secretOf(change changes.Detail) (username, password string) {
	w.t.Helper()
	made := must(w.Collect(w.ctx, w.editor, w.ends(change, store.StateApplied).ID))
	return made.Username, string(made.Password)
}

func (w *world) handoverIs(change changes.Detail, want store.SecretState) {
	w.t.Helper()
	if got := must(w.Handover(w.ctx, w.editor, w.get(change.ID))); got.State != want {
		w.t.Errorf("the secret of change %d is %q, want %q", change.ID, got.State, want)
	}
}

func (w *world) finds(change changes.Detail, severity kafka.Severity, part string) {
	w.t.Helper()
	if !slices.ContainsFunc(change.Plan.Findings.Of(severity), func(f kafka.Finding) bool { return strings.Contains(f.Message, part) }) {
		w.t.Errorf("no %s with %q among %v", severity, part, change.Plan.Findings)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("no %q in %s", part, text)
		}
	}
}

func outcomes(change changes.Detail) string {
	var words []string
	for _, result := range change.Results {
		words = append(words, string(result.Outcome))
	}
	return strings.Join(words, " ")
}
