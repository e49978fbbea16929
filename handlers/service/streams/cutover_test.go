package streams

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (w *world) change(id int64) changes.Detail {
	return must(w.changes.Get(w.ctx, w.admin, id))
}

func (w *world) request(request plan.Request) changes.Detail {
	return w.change(must(w.changes.Request(w.ctx, w.admin, request, "A drill")))
}

// started proposes and applies, and doesn't wait.
func (w *world) started(request plan.Request) int64 {
	w.t.Helper()
	change := w.request(request)
	if err := w.changes.Apply(w.ctx, w.admin, change.ID, nil); err != nil {
		w.t.Fatal(err, change.Plan.Findings)
	}
	return change.ID
}

// ends waits for a change's end, and wants a state with some words in its reason.
func (w *world) ends(id int64, state store.State, words ...string) (change changes.Detail) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		if change = w.change(id); change.State == store.StateApplying {
			return fmt.Errorf("the change is still being applied: %+v", change.Results)
		}
		return nil
	})
	last := change.Events[len(change.Events)-1].Text
	if change.State != state || slices.ContainsFunc(words, func(part string) bool { return !strings.Contains(last, part) }) {
		w.t.Fatalf("the change is %s: %s; want %s with %q", change.State, last, state, words)
	}
	return change
}

func (w *world) carryOut(request plan.Request) changes.Detail {
	w.t.Helper()
	return w.ends(w.started(request), store.StateApplied)
}

func (w *world) waitsFor(id int64, words string) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		results := w.change(id).Results
		if i := slices.IndexFunc(results, func(r apply.Result) bool { return r.Outcome == store.Sent }); i < 0 || !strings.Contains(results[i].Detail, words) {
			return fmt.Errorf("the change doesn't wait for %q: %+v", words, results)
		}
		return nil
	})
}

func (w *world) wantFinding(findings kafka.Findings, severity kafka.Severity, words string) {
	w.t.Helper()
	if !slices.ContainsFunc(findings.Of(severity), func(f kafka.Finding) bool { return strings.Contains(f.Message, words) }) {
		w.t.Errorf("no %s with %q among %q", severity, words, findings)
	}
}

func (w *world) concerned(stream string, verdict plan.ReadinessVerdict, words string) (failover Failover) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		failover = must(w.Failover(w.ctx, w.admin, stream))
		if concerns := failover.Readiness.Concerns(); concerns.Verdict() != verdict || !strings.Contains(fmt.Sprint(concerns), words) {
			return fmt.Errorf("the stream is %s: %v", concerns.Verdict(), concerns)
		}
		return nil
	})
	return failover
}

func (s *side) billingOffset() int64 {
	if offset, has := must(s.admin.FetchOffsets(s.t.Context(), "billing")).Lookup("orders", 0); has {
		return offset.At
	}
	return kafka.NoOffset
}

func (s *side) member(group, topic string) *kgo.Client {
	options := must(kafkatest.Settings(s.t, s.properties).FranzOptions(nil))
	client := must(kgo.NewClient(append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())...))
	s.t.Cleanup(client.Close)
	return client
}

const (
	there = "streams: [{name: s, source: a, topics: [orders], groups: [billing]}]"
	back  = "streams: [{name: back, source: b, topics: [orders], groups: [billing]}]"
)

// standby has offsets 5 to 19 of orders on a as 0 to 14 on b, and group billing at 12 and 7.
func standby(t *testing.T) *world {
	w := fakeWorld(t)
	w.a.create(1, "orders")
	w.a.write("orders", 0, 20)
	w.check(w.a.fake.DeleteRecords("orders", 0, 5))
	w.a.commit("billing", "orders", 12)
	w.apply("b", there)
	w.wantCarried("s", "billing", kafka.FitExact, 12, 7)
	w.caughtUp("s", 1)
	return w
}

func TestACutOverWaitsForClientsWithoutHoldingUpOtherChanges(t *testing.T) {
	w := standby(t)
	consumer := w.a.member("billing", "orders")
	w.concerned("s", plan.ReadyOnceQuiet, "group billing has 1 member on a")
	twin := w.request(CutOverRequest("s", false))
	w.wantFinding(twin.Plan.Findings, kafka.Warning, "has 1 member on a (the cut-over waits for this)")
	id := w.started(CutOverRequest("s", false))
	w.waitsFor(id, "group billing has 1 member on a")
	w.refused(w.changes.Apply(w.ctx, w.admin, twin.ID, nil), service.Conflict, "is cutting stream s over")
	w.apply("b", there+"\ntopics: [{name: meanwhile}]")

	w.check(w.Pause(w.ctx, w.admin, Order{Stream: "s", Partitions: at("orders", 0)}))
	w.a.write("orders", 0, 3)
	consumer.LeaveGroup()
	w.a.commit("billing", "orders", 22)
	w.waitsFor(id, "paused in partition orders:0")
	w.check(w.Resume(w.ctx, w.admin, Order{Stream: "s"}))
	if change := w.ends(id, store.StateApplied); change.Digest != twin.Digest || w.b.billingOffset() != 17 {
		t.Errorf("the group is at %d after %+v", w.b.billingOffset(), change.Results)
	}
	w.ends(twin.ID, store.StateStale, fmt.Sprint("change ", id, " has carried out"))
	logged := fmt.Sprint(must(w.db.Entries(w.ctx, store.AuditFilter{ChangeID: id, Limit: 100})))
	for _, part := range []string{`"ends on a":"orders:0=23"`, `"offsets on a":"orders:0=22"`, `"offsets on b":"orders:0=17"`, `"ends on b":"orders:0=18"`} {
		if !strings.Contains(logged, part) {
			t.Errorf("no %s in %s", part, logged)
		}
	}

	w.restart()
	for _, order := range []func() error{
		func() error { return w.Resume(w.ctx, w.admin, Order{Stream: "s"}) }, func() error { return w.Pause(w.ctx, w.admin, Order{Stream: "s"}) },
	} {
		w.refused(order(), service.Conflict, "propose a reopening")
	}
	w.wantFinding(w.request(CutOverRequest("s", true)).Plan.Findings, kafka.Error, "already cut over")
}

func TestACutOverThatCannotFinishSaysWhyAndHowItLeavesTheStream(t *testing.T) {
	w := standby(t)
	w.b.commit("billing", "orders", 11)
	w.concerned("s", plan.NotReady, "further on b than its translation in partition orders:0")
	id := w.started(CutOverRequest("s", false))
	w.waitsFor(id, "further on b")
	w.check(w.Pause(w.ctx, w.admin, Order{Stream: "s"}))
	w.ends(id, store.StateFailed, "someone has paused the stream", "is not cut over, and is paused")
	approved := w.request(CutOverRequest("s", false))
	w.refused(w.changes.Apply(w.ctx, w.admin, approved.ID, nil), service.Conflict, "resume it first")
	w.check(w.Resume(w.ctx, w.admin, Order{Stream: "s"}))

	w.check(w.changes.Apply(w.ctx, w.admin, approved.ID, nil))
	w.waitsFor(approved.ID, "further on b")
	reviewed := w.request(CutOverRequest("s", false))
	w.apply("b", strings.Replace(there, "}", ", max-workers: 2}", 1))
	w.ends(approved.ID, store.StateFailed, "has altered the stream", "is not cut over, and is running")
	w.check(w.changes.Apply(w.ctx, w.admin, reviewed.ID, nil))
	w.ends(reviewed.ID, store.StateStale, "the stream, or the cluster that its source stands for, has changed")

	w.pace.CutOver = time.Millisecond
	w.ends(w.started(CutOverRequest("s", false)), store.StateFailed, "gave up after", "further on b", "is running")
	if got := w.b.billingOffset(); got != 11 {
		t.Errorf("the group was moved to %d", got)
	}
}

// stopping has a cut-over wait for the console's own worker, until the function that it gives is called.
func (w *world) stopping() (id int64, acknowledge func()) {
	r := w.runner(must(w.db.Stream(w.ctx, "s")).ID)
	r.steering.Lock()
	id = w.started(CutOverRequest("s", false))
	w.waitsFor(id, "waits for 1 worker to acknowledge: (console)")
	return id, r.steering.Unlock
}

func TestWhatMovesWhileTheStreamStopsFailsTheCutOver(t *testing.T) {
	for words, move := range map[string]func(*world){
		"producers are still writing to partition orders:0":    func(w *world) { w.a.write("orders", 0, 1) },
		"group billing is still committing offsets on a":       func(w *world) { w.a.commit("billing", "orders", 13) },
		"group billing is further on b":                        func(w *world) { w.b.commit("billing", "orders", 9) },
		"something other than the stream is writing to orders": func(w *world) { w.b.write("orders", 0, 1) },
	} {
		t.Run(words, func(t *testing.T) {
			w := standby(t)
			id, acknowledge := w.stopping()
			w.refused(w.Resume(w.ctx, w.admin, Order{Stream: "s"}), service.Conflict, "takes no orders until")
			move(w)
			acknowledge()
			w.ends(id, store.StateFailed, "after the stream was stopped", words, "is running again")
			w.a.write("orders", 0, 2)
			end := w.a.ends("orders")[0]
			w.until("s", func(s kafka.StreamStatus) bool { return len(s.Partitions) == 1 && s.Partitions[0].Checkpoint == end })
		})
	}
}

func TestAConsoleThatIsKilledWhileStoppingLetsTheStreamGoOn(t *testing.T) {
	w := standby(t)
	id, acknowledge := w.stopping()
	// The files as they are now are what a kill would leave. No write can be half done meanwhile.
	left := t.TempDir()
	w.write(func(*store.Tx) error { return os.CopyFS(left, os.DirFS(w.dir)) })
	acknowledge()
	w.ends(id, store.StateApplied)
	w.dir = left
	w.restart()
	results := w.ends(id, store.StateFailed, "the console stopped during the apply", "is not cut over, and is running again").Results
	if got := fmt.Sprint(results[0].Outcome, results[1].Outcome, results[2].Outcome); got != "donefailedskipped" {
		t.Errorf("the steps are %+v", results)
	}
	w.a.write("orders", 0, 2)
	w.b.comesToHave("orders", 17)
	w.carryOut(CutOverRequest("s", false))
}

func TestAGroupThatHasGoneOverByItselfIsLeftAlone(t *testing.T) {
	w := standby(t)
	w.b.commit("billing", "orders", 15)
	w.b.member("billing", "orders")
	w.concerned("s", plan.Ready, "already has 1 member on b")
	if detail := w.carryOut(CutOverRequest("s", false)).Results[2].Detail; !strings.Contains(detail, "left alone") || w.b.billingOffset() != 15 {
		t.Error(detail)
	}
}

func TestACutOverWithoutTheSource(t *testing.T) {
	w := standby(t)
	w.wantFinding(w.request(CutOverRequest("s", true)).Plan.Findings, kafka.Warning, "a answered a moment ago")
	w.check(w.Stop(w.ctx, w.admin, Order{Stream: "s"}))
	w.a.write("orders", 0, 4)
	w.until("s", func(s kafka.StreamStatus) bool { return s.Now.Lag == 4 })
	w.a.fake.Close()
	w.wantFinding(w.request(CutOverRequest("s", true)).Plan.Findings, kafka.Warning, "the lag was 4 records")

	w.restart()
	w.concerned("s", plan.NotReady, "the source can't be read")
	change := w.carryOut(CutOverRequest("s", true))
	w.wantFinding(change.Plan.Findings, kafka.Warning, "can't be told")
	w.wantFinding(change.Plan.Findings, kafka.Warning, "keep the producers off b")
	w.wantAudited("group.keep", store.OutcomeOK, "keep group billing: it has 1 offset")
	if after := must(w.Failover(w.ctx, w.admin, "s")); !after.CutOver.SourceLost || !slices.Equal(after.Points[0].Ends, []int64{15}) || w.b.billingOffset() != 7 {
		t.Errorf("got %+v", after)
	}
}

func TestASourceThatIsLostDuringTheDrain(t *testing.T) {
	w := standby(t)
	w.b.commit("billing", "orders", 11)
	clean := w.started(CutOverRequest("s", false))
	w.waitsFor(clean, "further on b")
	w.a.fake.Close()
	w.waitsFor(clean, "the source can't be read")
	w.check(w.Pause(w.ctx, w.admin, Order{Stream: "s"}))
	w.ends(clean, store.StateFailed, "is paused")
	w.carryOut(CutOverRequest("s", true))
}
