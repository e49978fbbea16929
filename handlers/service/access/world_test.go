package access_test

import (
	"testing"

	"kastellan/handlers/service/access"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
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

// world is the services on a new database, with one cluster, prod, that needs no approval.
type world struct {
	*servicetest.World
	*access.Service
}

func newWorld(t *testing.T, prod config.Cluster) *world {
	t.Helper()
	prod.Name = "prod"
	w := servicetest.New(t, t.TempDir(), config.Config{Clusters: []config.Cluster{prod}})
	return &world{w, access.New(w.DB, w.Clusters, w.Specs, w.Changes)}
}

func onFake(t *testing.T) *world {
	t.Helper()
	return newWorld(t, servicetest.Cluster(t, "prod", servicetest.Fake(t).Properties()))
}

// deploy saves a spec, and applies it.
func (w *world) deploy(name, text string) {
	w.TB.Helper()
	w.Save(name, text)
	w.Ends(must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: name, Cluster: "prod", Reason: "A test"})), store.StateApplied)
}
