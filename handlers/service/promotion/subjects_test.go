package promotion_test

import (
	"strings"
	"testing"

	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
)

func TestSubjectsSideBySide(t *testing.T) {
	t.Parallel()
	registries := [2]*embedded.Registry{embedded.StartRegistry(), embedded.StartRegistry()}
	t.Cleanup(registries[0].Close)
	t.Cleanup(registries[1].Close)
	left, right := servicetest.Cluster(t, "left", servicetest.Fake(t).Properties()), servicetest.Cluster(t, "right", servicetest.Fake(t).Properties())
	left.Registry, right.Registry = registries[0].Settings(), registries[1].Settings()
	w := newWorld(t, left, right)
	w.Save("shop", `
schemas:
  - {subject: only, schema: '"int"', clusters: [left]}
  - {subject: same, schema: '"string"'}
  - {subject: differs, schema: '"int"', compatibility: full, clusters: [left]}
  - {subject: differs, schema: '"long"', clusters: [right]}`)
	w.apply("shop", 1, "left")
	w.apply("shop", 1, "right")
	w.wantPairs(w.Editor, plan.KindSchema, "",
		`differs: differs [present present] compatibility[FULL BACKWARD inherited] schema["int" "long"]`, "only: left-only [present absent]", "same: same [present present]", "|||")
	registries[1].Close()
	if got := w.pairs(w.Editor, plan.KindSchema, "only"); got[0] != "only: unknown [present unreadable]" || !strings.Contains(got[1], "Schema Registry of right can't be used") {
		t.Errorf("got %q", got)
	}
}
