package streams

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/service/specs"
	"kastellan/kafka"
)

func TestThereAndBackAndThereAgain(t *testing.T) {
	w := standby(t)
	w.wantFinding(w.previewOnA(back), kafka.Error, "mirror loop")
	w.carryOut(CutOverRequest("s", false))
	w.b.write("orders", 0, 3)
	latest := strings.Replace(back, "}", ", start: latest}", 1)
	w.wantFinding(w.previewOnA(latest), kafka.Note, "is the way back for orders")
	w.wantFinding(w.previewOnA(latest), kafka.Note, "a backlog of 3 records")
	w.apply("a", latest)
	w.a.comesToHave("orders", 23)
	w.wantFinding(w.request(ReopeningRequest("s")).Plan.Findings, kafka.Error, "mirror loop")
	// An edit of the stream that is cut over is no loop, and doesn't run it.
	w.apply("b", strings.Replace(there, "[billing]", "[billing, reports]", 1))

	// The group has yet to read what came from a, so it keeps the offset that it left there.
	w.b.commit("billing", "orders", 9)
	w.carries("back", "billing", kafka.FitEarlier, 9)
	w.carryOut(CutOverRequest("back", false))
	if got := w.a.billingOffset(); got != 12 {
		t.Errorf("the group is at %d on a", got)
	}

	w.a.write("orders", 0, 2)
	w.wantFinding(w.carryOut(ReopeningRequest("s")).Plan.Findings, kafka.Note, "when stream back was cut over")
	w.a.commit("billing", "orders", 24)
	w.wantCarried("s", "billing", kafka.FitExact, 24, 19)
	w.carryOut(CutOverRequest("s", false))
	w.b.write("orders", 0, 1)
	w.carryOut(ReopeningRequest("back"))
	w.a.comesToHave("orders", 26)
	w.caughtUp("back", 1)
	w.b.comesToHave("orders", 21)

	// Without a cut-over, nobody knows where the records that came back end.
	w.apply("a", "streams: []")
	w.wantFinding(w.request(ReopeningRequest("s")).Plan.Findings, kafka.Error, "stream back has written to orders on a, and was not cut over")
	w.wantFinding(w.previewOnA(strings.Replace(back, "back", "anew", 1)), kafka.Warning, "starts where stream back once did")
	w.wantFinding(w.previewOnA(strings.Replace(latest, "back", "anew", 1)), kafka.Note, "a backlog of 0 records")
}

func TestAStreamThatIsMadeAgainLeavesItsOldCheckpointsBehind(t *testing.T) {
	w := standby(t)
	w.carryOut(CutOverRequest("s", false))
	w.apply("b", "streams: []")
	w.b.write("orders", 0, 3)
	w.apply("a", "streams: [{name: back, source: b, pattern: 'o.*'}]")
	w.a.comesToHave("orders", 23)
	w.carryOut(CutOverRequest("back", false))
	w.a.write("orders", 0, 1)
	w.apply("b", there)
	w.caughtUp("s", 1)
	w.b.comesToHave("orders", 19)

	// The point that it has started from says nothing of its next cut-over.
	w.carryOut(CutOverRequest("s", false))
	w.wantFinding(w.request(ReopeningRequest("s")).Plan.Findings, kafka.Warning, "no stream has gone the other way since")
}

func TestAnOriginalThatWasCreatedAgainGetsEverything(t *testing.T) {
	w := standby(t)
	w.carryOut(CutOverRequest("s", false))
	w.a.delete("orders")
	w.a.create(1, "orders")
	must(w.a.admin.DeleteOffsets(w.ctx, "billing", kadm.TopicsSet{"orders": {0: {}}}))
	w.apply("a", back)
	w.a.comesToHave("orders", 15)
}

func TestReopeningWithoutAWayBackGoesOnFromTheCheckpoints(t *testing.T) {
	w := standby(t)
	w.wantFinding(w.request(ReopeningRequest("s")).Plan.Findings, kafka.Error, "not cut over")
	w.carryOut(CutOverRequest("s", false))
	w.a.write("orders", 0, 2)
	w.wantFinding(w.carryOut(ReopeningRequest("s")).Plan.Findings, kafka.Warning, "no stream has gone the other way")
	w.b.comesToHave("orders", 17)
	w.apply("b", "streams: []")
	w.wantFinding(w.previewOnA(back), kafka.Warning, "would copy records back")
}

func (w *world) previewOnA(text string) kafka.Findings {
	w.clusters.Forget(must(w.db.ClusterIDs(w.ctx))["a"])
	return must(w.changes.Preview(w.ctx, w.admin, specs.Draft{Name: "draft", Text: text}, "a")).Plan.Findings
}
