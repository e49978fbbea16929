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

func TestOldCheckpointsThatWouldCopyRecordsBackAreRefused(t *testing.T) {
	w := standby(t)
	w.carryOut(CutOverRequest("s", false))
	w.b.write("orders", 0, 3)
	w.apply("a", back)
	w.a.comesToHave("orders", 23)
	w.apply("a", "streams: []")
	w.apply("b", "streams: []")
	latest := strings.Replace(there, "}", ", start: latest}", 1)
	w.wantFinding(w.previewOn("b", latest), kafka.Error, "which count for more than any start")
	if findings := w.previewOn("b", strings.Replace(latest, "}", ", group-id: new}", 1)); findings.HasError() {
		t.Errorf("with a new group, got %q", findings)
	}

	// A point that has been taken is left out under latest, and a checkpoint before it would count.
	w.b.commit("old", "orders", 4)
	w.wantFinding(w.previewOnA(strings.Replace(back, "}", ", start: latest, group-id: old}", 1)), kafka.Error, "from before the cut-over in partition orders:0")
}

func TestAPointThatANewStreamWritesPastHoldsNoMore(t *testing.T) {
	w := standby(t)
	w.carryOut(CutOverRequest("s", false))
	w.apply("b", "streams: []")
	w.apply("b", there)
	w.a.write("orders", 0, 2)
	w.b.comesToHave("orders", 17)
	w.apply("b", "streams: []")
	w.wantFinding(w.previewOnA(back), kafka.Warning, "would copy records back")

	// A stream back that starts at no point still leaves its records in the original.
	w.apply("a", strings.Replace(back, "}", ", start: latest}", 1))
	w.apply("a", "streams: []")
	w.wantFinding(w.previewOn("b", there), kafka.Error, "stream back has written to orders on a")
}

func TestAfterALostSourceAnOriginalThatWasCreatedAgainIsToldApart(t *testing.T) {
	const groupless = "streams: [{name: s, source: a, topics: [orders]}]"
	for name, c := range map[string]struct {
		stream      string
		early, told bool
	}{"by the ledger": {there, true, true}, "by the survey": {groupless, false, true}, "not at all": {groupless, true, false}} {
		t.Run(name, func(t *testing.T) {
			w := standby(t)
			if c.stream != there {
				w.apply("b", c.stream)
			}
			w.check(w.Stop(w.ctx, w.admin, Order{Stream: "s"}))
			recreate := func() {
				w.a.delete("orders")
				w.a.create(1, "orders")
			}
			if c.early {
				recreate()
				m := w.meterOf(must(w.db.Stream(w.ctx, "s")))
				w.until("s", func(kafka.StreamStatus) bool { return m.survey().ids["orders"] == "" })
			}
			w.carryOut(CutOverRequest("s", true))
			if !c.early {
				recreate()
			}
			if c.told {
				w.wantFinding(w.previewOnA(back), kafka.Note, "a backlog of 15 records")
			} else {
				w.wantFinding(w.previewOnA(back), kafka.Warning, "can't tell whether orders on a was created again")
			}
		})
	}
}

func TestAStreamBackWithANewGroupIsReopenedAtItsPoint(t *testing.T) {
	w := standby(t)
	w.carryOut(CutOverRequest("s", false))
	w.b.write("orders", 0, 3)
	w.b.commit("ahead", "orders", 16)
	w.wantFinding(w.previewOnA(strings.Replace(back, "}", ", group-id: ahead}", 1)), kafka.Warning, "group ahead is already past that in partition orders:0")
	w.apply("a", back)
	w.a.comesToHave("orders", 23)
	w.carryOut(CutOverRequest("back", false))
	w.apply("a", strings.Replace(back, "}", ", group-id: new}", 1))
	w.wantFinding(w.carryOut(ReopeningRequest("back")).Plan.Findings, kafka.Warning, "starts where stream back once did")
	w.until("back", func(s kafka.StreamStatus) bool { return len(s.Partitions) == 1 && s.Partitions[0].Checkpoint == 18 })
	w.a.comesToHave("orders", 26)
}

func (w *world) previewOnA(text string) kafka.Findings {
	return w.previewOn("a", text)
}

func (w *world) previewOn(cluster, text string) kafka.Findings {
	w.clusters.Forget(must(w.db.ClusterIDs(w.ctx))[cluster])
	return must(w.changes.Preview(w.ctx, w.admin, specs.Draft{Name: "draft", Text: text}, cluster)).Plan.Findings
}
