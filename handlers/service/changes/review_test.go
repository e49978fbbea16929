package changes_test

import (
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func proposal(spec, cluster string) changes.Proposal {
	return changes.Proposal{Spec: spec, Cluster: cluster}
}

func (w *world) approve(by service.Actor, change changes.Detail) error {
	return w.Approve(w.Ctx, by, change.ID, change.Digest, "")
}

func TestApprovals(t *testing.T) {
	w, _ := onFake(t, 2)
	w.saveAs(w.Editor, "shop", "topics: [{name: a}]")
	change := w.proposeAs(w.admin, proposal("shop", "prod"))
	w.Refused(w.approve(w.admin, change), service.Forbidden, "you proposed this change")
	w.Refused(w.approve(w.Editor, change), service.Forbidden, "approver role")
	w.Refused(w.Approve(w.Ctx, w.approver, change.ID, "other", ""), service.Conflict, "not the digest")
	w.NoError(w.approve(w.approver, change))
	w.Refused(w.approve(w.approver, change), service.Conflict, "already approved")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 2 approvals and has 1")
	w.NoError(w.approve(w.person("second", grants.Approver), change))
	if got := w.get(change.ID).State; got != store.StateApproved {
		t.Errorf("the change is %s", got)
	}
	w.ends(change, store.StateApplied, "")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "is applied")
}

func TestNobodyApprovesTheirOwnRevision(t *testing.T) {
	w, _ := onFake(t, 1)
	w.saveAs(w.approver, "shop", "topics: [{name: a}]")
	first := w.propose("topics: [{name: a}, {name: b}]")
	w.Refused(w.approve(w.approver, first), service.Forbidden, "a revision that you wrote")
	w.NoError(w.approve(w.admin, first))
	w.ends(first, store.StateApplied, "")

	// Once it has been reviewed and applied there, it no longer counts against them.
	w.NoError(w.approve(w.approver, w.propose("topics: [{name: a}, {name: b}, {name: c}]")))
	// Revision 1 itself was never applied.
	older := w.proposeAs(w.Editor, changes.Proposal{Spec: "shop", Cluster: "prod", Revision: 1})
	w.Refused(w.approve(w.approver, older), service.Forbidden, "a revision that you wrote")
}

func TestASecondNameSharesApprovalsAndOwnership(t *testing.T) {
	properties := servicetest.Fake(t).Properties()
	w := newWorld(t, configured(t, "prod", 1, properties), configured(t, "side-door", 0, properties))
	w.saveAs(w.Editor, "shop", "topics: [{name: a, partitions: 2}]")
	change := w.proposeAs(w.Editor, proposal("shop", "side-door"))
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 1 approval")
	w.NoError(w.approve(w.approver, change))
	w.ends(change, store.StateApplied, "")

	w.saveAs(w.Editor, "other", "topics: [{name: a, partitions: 3}]")
	w.finds(w.proposeAs(w.Editor, proposal("other", "prod")), kafka.Error, "spec shop owns it")
}

func TestASpecStaysOnItsClusters(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge(topicAndACL)
	change := w.propose("clusters: [prod2]\n" + topicAndACL)
	w.finds(change, kafka.Error, "may not be applied to prod")
	w.finds(change, kafka.Warning, `no cluster named "prod2"; did you mean "prod"?`)
	if len(change.Plan.Steps) > 0 {
		t.Errorf("got %v", change.Plan.Steps)
	}
}

func TestApplyingOneRevisionRetiresTheOthers(t *testing.T) {
	w, _ := onFake(t, 0)
	first, second := w.propose("topics: [{name: a}]"), w.propose("topics: [{name: b}]")
	w.ends(second, store.StateApplied, "")
	w.Refused(w.Apply(w.Ctx, w.Editor, first.ID, nil), service.Conflict, "is stale")
	w.Refused(w.approve(w.approver, first), service.Conflict, "is stale")
}

func TestWhatARollbackTookBackNeedsAnotherReview(t *testing.T) {
	w, _ := onFake(t, 1)
	approved := func(revision int) changes.Detail {
		change := w.proposeAs(w.Editor, changes.Proposal{Spec: "shop", Cluster: "prod", Revision: revision})
		w.NoError(w.approve(w.admin, change))
		return change
	}
	w.saveAs(w.Editor, "shop", "topics: [{name: a}]")
	w.ends(approved(1), store.StateApplied, "")
	w.saveAs(w.approver, "shop", "topics: [{name: a}]\nacls: [{resource-type: topic, mask: a, principals: [User:x], operations: [read]}]")
	grant, duplicate := approved(2), approved(2)
	w.ends(grant, store.StateApplied, "")
	w.ends(approved(1), store.StateApplied, "")

	w.Refused(w.Apply(w.Ctx, w.Editor, duplicate.ID, nil), service.Conflict, "is stale")
	w.Refused(w.approve(w.approver, w.proposeAs(w.Editor, proposal("shop", "prod"))), service.Forbidden, "a revision that you wrote")
}

func TestTheInboxFollowsAChange(t *testing.T) {
	w, _ := onFake(t, 1)
	want := func(of service.Actor, counts [4]int) {
		t.Helper()
		inbox := must(w.Inbox(w.Ctx, of))
		if got := [4]int{len(inbox.Review), len(inbox.Apply), len(inbox.Rework), len(inbox.Waiting)}; got != counts {
			t.Errorf("%s has %v to review, apply, rework and wait for; want %v", of.Name, got, counts)
		}
	}
	w.propose("topics: []")
	change := w.propose("topics: [{name: a}]")
	want(w.approver, [4]int{1, 0, 0, 0})
	want(w.Editor, [4]int{0, 0, 0, 1})
	w.Refused(w.Reject(w.Ctx, w.approver, change.ID, " "), service.Invalid, "what to change")
	w.NoError(w.Reject(w.Ctx, w.approver, change.ID, "Two partitions, please"))
	want(w.approver, [4]int{})
	want(w.Editor, [4]int{0, 0, 1, 0})
	change = w.propose("topics: [{name: a, partitions: 2}]")
	w.NoError(w.approve(w.approver, change))
	want(w.Editor, [4]int{0, 1, 0, 0})
	w.Refused(w.Withdraw(w.Ctx, w.approver, change.ID, ""), service.Forbidden, "only editor")
	w.NoError(w.Withdraw(w.Ctx, w.Editor, change.ID, ""))
	want(w.Editor, [4]int{})
}

func TestASecondNameDoesNotDropTheFirstNamesEntries(t *testing.T) {
	properties := servicetest.Fake(t).Properties()
	w := newWorld(t, configured(t, "prod", 0, properties), configured(t, "side-door", 0, properties))
	w.converge("acls: [{resource-type: topic, mask: a, principals: [User:x], operations: [read], permission: deny, clusters: [prod]}]")
	w.finds(w.proposeAs(w.Editor, proposal("shop", "side-door")), kafka.Error, "side-door and prod are one cluster")
}
