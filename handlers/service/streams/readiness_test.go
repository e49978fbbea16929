package streams

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (s *side) forget(group, topic string) {
	must(s.admin.DeleteOffsets(s.t.Context(), group, kadm.TopicsSet{topic: {0: {}}}))
}

func TestALedgerThatCannotBeWrittenHoldsTheCutOver(t *testing.T) {
	w := standby(t)
	w.b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: kafka.LedgerTopic, Err: kerr.TopicAuthorizationFailed, Count: 1 << 30})
	w.a.write("orders", 0, 5)
	w.a.commit("billing", "orders", 25)
	failover := w.concerned("s", plan.NotReady, "so group billing would read records again: records are copied, but")
	if holding := failover.Readiness.Concerns().Holding(); len(holding) != 1 {
		t.Errorf("got %q", holding)
	}
}

func TestAnOffsetThatOnlyTheDestinationHasHoldsTheCutOver(t *testing.T) {
	w := standby(t)
	w.a.forget("billing", "orders")
	w.concerned("s", plan.NotReady, "group billing has no offset in partition orders:0 on a, but has one on b")
	w.wantFinding(w.request(CutOverRequest("s", true)).Plan.Findings, kafka.Warning, "group billing skips records in partition orders:0")
	id := w.started(CutOverRequest("s", false))
	w.waitsFor(id, "but has one on b")
	// From the oldest record, nothing is skipped.
	w.b.commit("billing", "orders", 0)
	w.ends(id, store.StateApplied)
}

func TestOnTheWayBackAGroupsOwnOldOffsetIsExpected(t *testing.T) {
	w := standby(t)
	w.carryOut(CutOverRequest("s", false))
	w.b.forget("billing", "orders")
	w.b.write("orders", 0, 3)
	w.apply("a", back)
	w.a.comesToHave("orders", 23)
	w.concerned("back", plan.Ready, "has no offsets in these topics on b")
	w.a.commit("billing", "orders", 21)
	w.concerned("back", plan.NotReady, "but has one on a")
}

func TestRecordsThatAGroupWouldMissHoldTheCutOver(t *testing.T) {
	w := standby(t)
	w.check(w.b.fake.DeleteRecords("orders", 0, 10))
	w.concerned("s", plan.NotReady, "would skip records in partition orders:0 that it hasn't read")
	id := w.started(CutOverRequest("s", false))
	w.waitsFor(id, "let it read them on a")
	w.a.commit("billing", "orders", 15)
	w.ends(id, store.StateApplied)
}

func TestACopyThatGrowsByItselfHoldsTheCutOver(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "orders", "other")
	const first = "streams:\n- {name: s, source: a, topics: [orders], partitioning: key}"
	intruded := func() []string {
		w.caughtUp("s", 1)
		stream := must(w.db.Stream(w.ctx, "s"))
		earlier := must(w.look(w.ctx, stream))
		w.b.write("orders", 0, 1)
		now := must(w.lookAgain(w.ctx, stream, earlier))
		if holds := len(now.Concerns().Holding()) > 0; holds != (len(now.Intruded) > 0) {
			t.Errorf("got %v", now.Concerns())
		}
		return now.Intruded
	}
	w.apply("b", first)
	if got := intruded(); !slices.Equal(got, []string{"orders"}) {
		t.Errorf("got %q", got)
	}
	w.apply("b", first+"\n- {name: second, source: a, topics: [other], rename: orders, partitioning: key}")
	w.caughtUp("second", 1)
	if got := intruded(); len(got) > 0 {
		t.Errorf("with another stream, got %q", got)
	}
}
