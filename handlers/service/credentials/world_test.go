package credentials_test

import (
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/credentials"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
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

type options = plan.CredentialOptions

var both = options{Mechanisms: kafka.ScramMechanisms()}

// world is the services on a new database. Changes go to the cluster named on.
type world struct {
	*servicetest.World
	*credentials.Service
	on    string
	admin service.Actor
}

func newWorld(t *testing.T, all ...config.Cluster) *world {
	t.Helper()
	w := &world{World: servicetest.New(t, t.TempDir(), config.Config{Clusters: all}), on: all[0].Name}
	w.Patience, w.admin = apply.DefaultPatience, w.Holder("admin", grants.Everything(grants.Admin))
	w.restart(time.Hour)
	return w
}

// restart loses all that is in memory.
func (w *world) restart(hold time.Duration) {
	w.RestartChanges()
	w.Service = credentials.New(w.DB, w.Clusters, w.Changes, w.Patience, hold)
	w.NoError(w.Changes.Recover(w.Ctx))
}

func onFake(t *testing.T) (*world, *embedded.Cluster) {
	t.Helper()
	fake := servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()))
	w.Patience.Doubted = 0
	w.restart(time.Hour)
	return w, fake
}

func onKafka(t *testing.T) (*world, *kafkatest.Broker) {
	t.Helper()
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	return newWorld(t, servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin))), broker
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) proposal(name string, asked ...options) credentials.Proposal {
	return credentials.Proposal{Cluster: w.on, Name: name, Reason: "A test", CredentialOptions: append(asked, options{})[0]}
}

func (w *world) get(id int64) changes.Detail {
	return must(w.Changes.Get(w.Ctx, w.admin, id))
}

func (w *world) user(form plan.Form, name string, asked ...options) changes.Detail {
	return w.get(must(w.ProposeUser(w.Ctx, w.Editor, form, w.proposal(name, asked...))))
}

func (w *world) token(form plan.Form, name string, asked ...options) changes.Detail {
	return w.get(must(w.ProposeToken(w.Ctx, w.Editor, form, w.proposal(name, asked...))))
}

func (w *world) ends(change changes.Detail, state store.State, words ...string) changes.Detail {
	w.TB.Helper()
	return w.Ends(change.ID, state, words...)
}

// secretOf applies a change, and collects what it made.
func (w *world) secretOf(change changes.Detail) (username, password string) {
	w.TB.Helper()
	made := must(w.Collect(w.Ctx, w.Editor, w.ends(change, store.StateApplied).ID))
	return made.Username, string(made.Password)
}

func (w *world) handoverIs(change changes.Detail, want store.SecretState) {
	w.TB.Helper()
	if got := must(w.Handover(w.Ctx, w.Editor, w.get(change.ID))); got.State != want {
		w.TB.Errorf("the secret of change %d is %q, want %q", change.ID, got.State, want)
	}
}

func (w *world) finds(change changes.Detail, severity kafka.Severity, part string) {
	w.TB.Helper()
	w.Finds(change.Plan.Findings, severity, part)
}
