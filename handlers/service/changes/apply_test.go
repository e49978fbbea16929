package changes_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func isWrite(request kmsg.Request) bool {
	create, creates := request.(*kmsg.CreateTopicsRequest)
	return !creates || !create.ValidateOnly
}

func count(fake *embedded.Cluster, keys ...kmsg.Key) *kfake.FaultHandle {
	return fake.Fault(kfake.Fault{Keys: keys, Observe: true, Count: -1, When: isWrite})
}

func TestTwoPeoplePressingApplyMakeOneApply(t *testing.T) {
	w, fake := onFake(t, 0)
	change := w.propose("topics: [{name: a}]")
	creates := count(fake, kmsg.CreateTopics)
	var presses sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		presses.Go(func() { errs[i] = w.Apply(w.Ctx, []service.Actor{w.Editor, w.admin}[i%2], change.ID, nil) })
	}
	presses.Wait()
	started := 0
	for _, err := range errs {
		if err == nil {
			started++
		} else {
			w.Refused(err, service.Conflict, "change 1 is appl")
		}
	}
	if state := w.Await(change.ID).State; started != 1 || state != store.StateApplied || creates.Hits() != 1 {
		t.Errorf("%d started, the change is %s, and the cluster got %d creates", started, state, creates.Hits())
	}
}

func TestOfTwoChangesToOneTopicTheLaterTurnsStale(t *testing.T) {
	w, _ := onFake(t, 0)
	w.saveAs(w.Editor, "other", "topics: [{name: a, partitions: 3}]")
	first, second := w.propose("topics: [{name: a, partitions: 2}]"), w.proposeAs(w.Editor, proposal("other", "prod"))
	w.NoError(errors.Join(w.Apply(w.Ctx, w.Editor, first.ID, nil), w.Apply(w.Ctx, w.Editor, second.ID, nil)))
	states := map[store.State]bool{w.Await(first.ID).State: true, w.Await(second.ID).State: true}
	if !states[store.StateApplied] || !states[store.StateStale] {
		t.Errorf("they ended as %v", states)
	}
}

func TestAFailureSkipsLaterPhasesAndCanBePlannedAgain(t *testing.T) {
	w, fake := onFake(t, 0)
	const text = "topics: [{name: a}, {name: b}]\nacls: [{resource-type: topic, mask: a, principals: [User:app], operations: [read]}]"
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: "b", Err: kerr.PolicyViolation, When: isWrite})
	failed := w.ends(w.propose(text), store.StateFailed, "could not create topic b")
	if got := servicetest.Outcomes(failed); got != "done failed skipped" {
		t.Errorf("got %s", got)
	}
	entries := must(w.DB.Entries(w.Ctx, store.AuditFilter{Action: "topic", Limit: 10}))
	if len(entries) != 2 || entries[0].Outcome != store.OutcomeFailed || entries[1].Outcome != store.OutcomeOK || entries[1].Actor != "editor" {
		t.Errorf("the audit log has %+v", entries)
	}
	if steps := w.converge(text).Plan.Steps; len(steps) != 2 || steps[0].String() != "create topic b" {
		t.Errorf("planned again as %v", steps)
	}
}

func TestAnUnclearAnswerIsSettledByReading(t *testing.T) {
	for fault, want := range map[*kerr.Error]store.State{kerr.RequestTimedOut: store.StateApplied, kerr.UnknownServerError: store.StateFailed} {
		w, fake := onFake(t, 0)
		w.NoError(fake.CreateTopic("a", 1, nil))
		change := w.propose("topics: [{name: a, disabled: true}]")
		// With a timeout, kfake still does the work.
		deletes := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DeleteTopics}, Err: fault, Count: -1})
		w.ends(change, want, "")
		if gone := fake.TopicInfo("a") == nil; gone != (want == store.StateApplied) || deletes.Hits() != 1 {
			t.Errorf("%s: gone is %v after %d deletes", fault.Message, gone, deletes.Hits())
		}
	}
}

func TestAReplacementWaitsForItsName(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(fake.CreateTopic("a", 3, nil))
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: "a", Err: kerr.TopicAlreadyExists, Count: 2, When: isWrite})
	w.converge("topics: [{name: a, partitions: 1, recreate: true}]")
}

func TestOneNewTopicIsBulkReadsAndOneWrite(t *testing.T) {
	w, fake := onFake(t, 0)
	text := "acls:\n" + numbered("- {resource-type: topic, mask: t%d, principals: [User:app], operations: [read]}\n", 600) +
		"topics:\n" + numbered("- {name: t%d}\n", 600)
	w.converge(text)
	change := w.propose(text + "- {name: new}\n")
	writes := count(fake, kmsg.CreateTopics, kmsg.IncrementalAlterConfigs, kmsg.CreateACLs, kmsg.DeleteACLs, kmsg.DeleteTopics)
	reads := count(fake, kmsg.DescribeConfigs, kmsg.DescribeACLs)
	w.ends(change, store.StateApplied, "")
	if writes.Hits() != 1 || reads.Hits() > 10 {
		t.Errorf("%d writes and %d reads", writes.Hits(), reads.Hits())
	}
}

func TestAClusterThatIsDownAtApplyGetsNothing(t *testing.T) {
	w, fake := onFake(t, 0)
	change := w.propose("topics: [{name: a}]")
	fake.Close()
	if got := servicetest.Outcomes(w.ends(change, store.StateFailed, "Nothing was written: cluster prod can't be read")); got != "skipped" {
		t.Errorf("got %s", got)
	}
}

// crash leaves a change as a kill would: applying, with its first steps sent and unanswered.
func (w *world) crash(change changes.Detail, sent int) {
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		err := errors.Join(tx.SetState(w.Ctx, change.ID, store.StateApplying), tx.SetApplier(w.Ctx, change.ID, w.Editor.ID, w.Editor.Origin()))
		for i := range sent {
			err = errors.Join(err, tx.StartStep(w.Ctx, change.ID, i))
		}
		return err
	}))
}

func TestAfterACrashStepsInDoubtAreReadAndNeverRepeated(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(errors.Join(fake.CreateTopic("a", 1, nil), fake.CreateTopic("b", 1, nil)))
	change := w.propose("topics: [{name: a, disabled: true}, {name: b, disabled: true}, {name: c}]")
	w.crash(change, 2)
	w.NoError(fake.DeleteTopic("a"))
	writes := count(fake, kmsg.DeleteTopics, kmsg.CreateTopics)

	unreadable := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "b", Count: -1})
	w.NoError(w.Recover(w.Ctx))
	if got := w.Await(change.ID); got.State != store.StateFailed || servicetest.Outcomes(got) != "in-doubt in-doubt skipped" {
		t.Errorf("while the cluster can't be read, the change is %s: %s", got.State, servicetest.Outcomes(got))
	}
	unreadable.Remove()
	w.NoError(w.SettleDoubts(w.Ctx))
	if got := servicetest.Outcomes(w.get(change.ID)); got != "done failed skipped" || writes.Hits() > 0 {
		t.Errorf("got %s, after %d writes", got, writes.Hits())
	}
}

func TestACrashAfterTheLastWriteStillEndsApplied(t *testing.T) {
	w, fake := onFake(t, 0)
	const text = "topics: [{name: a, partitions: 2}]"
	change := w.propose(text)
	w.crash(change, 1)
	w.NoError(errors.Join(fake.CreateTopic("a", 2, nil), w.Recover(w.Ctx)))
	// With no step to adopt the topic, the spec is known to own it.
	if state, again := w.Await(change.ID).State, w.propose(text).Plan.Steps; state != store.StateApplied || len(again) > 0 {
		t.Errorf("the change is %s, and the next plan is %v", state, again)
	}
}

func TestAWriteThatLandsLateCorrectsTheChange(t *testing.T) {
	w, fake := onFake(t, 0)
	const text = "topics: [{name: a, partitions: 2}]"
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.UnknownServerError, When: isWrite})
	change := w.ends(w.propose(text), store.StateFailed, "the cluster shows that it was not done")
	w.NoError(errors.Join(fake.CreateTopic("a", 2, nil), w.SettleDoubts(w.Ctx)))
	if got, again := w.get(change.ID), w.propose(text); got.State != store.StateApplied || servicetest.Outcomes(got) != "done" || again.Steps > 0 || again.Base != 1 {
		t.Errorf("the change is %s (%s), and the next has %d steps on revision %d", got.State, servicetest.Outcomes(got), again.Steps, again.Base)
	}
}

func TestALaterChangesWriteIsNotTakenForALateOne(t *testing.T) {
	w, fake := onFake(t, 0)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.UnknownServerError, When: isWrite})
	change := w.ends(w.propose("topics: [{name: a}]"), store.StateFailed, "")
	w.converge("topics: [{name: a}]")
	w.NoError(w.SettleDoubts(w.Ctx))
	if got := servicetest.Outcomes(w.get(change.ID)); got != "failed" {
		t.Errorf("got %s", got)
	}
}

func TestAnotherDeleteThatFailsLeavesAReplacedTopicWhole(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(errors.Join(fake.CreateTopic("keep", 3, nil), fake.CreateTopic("old", 1, nil)))
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DeleteTopics}, Err: kerr.TopicAuthorizationFailed})
	change := w.propose("topics: [{name: keep, partitions: 2, recreate: true}, {name: old, disabled: true}]")
	if got := servicetest.Outcomes(w.ends(change, store.StateFailed, "could not delete topic old")); got != "failed skipped skipped" {
		t.Errorf("got %s", got)
	}
}

func TestAReplacementThatFailsMidwayKeepsTheConfigsThatNoSpecNames(t *testing.T) {
	// A client may have brought the topic back meanwhile, with this many partitions.
	for _, autoCreated := range []int32{0, 1, 2} {
		w, fake := onFake(t, 0)
		w.NoError(fake.CreateTopic("keep", 3, map[string]string{"retention.ms": "-1"}))
		const text = "topics: [{name: keep, partitions: 2, recreate: true}]"
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, When: isWrite})
		w.ends(w.propose(text), store.StateFailed, "could not create topic keep")
		if autoCreated > 0 {
			w.NoError(fake.CreateTopic("keep", autoCreated, nil))
		}
		w.finds(w.converge(text), kafka.Note, "retention.ms")
		topic := must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{Topics: []string{"keep"}})).Topics["keep"]
		if topic.Partitions != 2 || topic.Overrides["retention.ms"] != "-1" {
			t.Errorf("auto-created with %d: got %+v", autoCreated, topic)
		}
	}
}

func TestAShapeLostToAutoCreationIsRestored(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(fake.CreateTopic("keep", 12, nil))
	const text = "topics: [{name: keep, recreate: true}]"
	w.saveAs(w.Editor, "shop", text)
	ticked := changes.Proposal{Spec: "shop", Cluster: "prod", Options: plan.Options{Recreate: []string{"keep"}}}
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, When: isWrite})
	w.ends(w.proposeAs(w.Editor, ticked), store.StateFailed, "could not create topic keep")
	w.NoError(fake.CreateTopic("keep", 1, nil))
	w.finds(w.converge(text), kafka.Warning, "it had partitions 12")
	if got := len(fake.PartitionInfos("keep")); got != 12 {
		t.Errorf("it has %d partitions", got)
	}
}

func TestAReplacementIsFinishedThoughAnothersDeleteFails(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(errors.Join(fake.CreateTopic("a", 3, nil), fake.CreateTopic("b", 3, nil)))
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DeleteTopics}, Topic: "b", Err: kerr.TopicAuthorizationFailed})
	change := w.propose("topics: [{name: a, partitions: 2, recreate: true}, {name: b, partitions: 2, recreate: true}, {name: c}]")
	if got := servicetest.Outcomes(w.ends(change, store.StateFailed, "could not delete topic b")); got != "done failed done skipped skipped" {
		t.Errorf("got %s", got)
	}
}

func TestAnApplyThatCannotReadKeepsTheWatchForLateWrites(t *testing.T) {
	w, fake := onFake(t, 0)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.UnknownServerError, When: isWrite})
	change := w.ends(w.propose("topics: [{name: a}]"), store.StateFailed, "")
	next := w.propose("topics: [{name: b}]")
	unreadable := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "a", Count: -1})
	w.ends(next, store.StateFailed, "Nothing was written: change 1 has steps with no answer")
	unreadable.Remove()
	w.NoError(errors.Join(fake.CreateTopic("a", 1, nil), w.SettleDoubts(w.Ctx)))
	if got := servicetest.Outcomes(w.get(change.ID)); got != "done" {
		t.Errorf("got %s", got)
	}
}
