package promotion_test

import (
	"strings"
	"testing"

	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
)

func TestSubjectsSideBySide(t *testing.T) {
	t.Parallel()
	registries := [2]*embedded.Registry{embedded.StartRegistry(), embedded.StartRegistry()}
	t.Cleanup(registries[0].Close)
	t.Cleanup(registries[1].Close)
	left, right := named(t, "left", fakeCluster(t).Properties()), named(t, "right", fakeCluster(t).Properties())
	left.Registry, right.Registry = registries[0].Settings(), registries[1].Settings()
	w := newWorld(t, left, right)
	w.save("shop", `
schemas:
  - {subject: only, schema: '"int"', clusters: [left]}
  - {subject: same, schema: '"string"'}
  - {subject: differs, schema: '"int"', compatibility: full, clusters: [left]}
  - {subject: differs, schema: '"long"', clusters: [right]}`)
	w.apply("shop", 1, "left")
	w.apply("shop", 1, "right")
	w.wantPairs(w.editor, plan.KindSchema, "",
		`differs: differs [present present] compatibility[FULL BACKWARD inherited] schema["int" "long"]`, "only: left-only [present absent]", "same: same [present present]", "|||")
	registries[1].Close()
	if got := w.pairs(w.editor, plan.KindSchema, "only"); got[0] != "only: unknown [present unreadable]" || !strings.Contains(got[1], "Schema Registry of right can't be used") {
		t.Errorf("got %q", got)
	}
}
