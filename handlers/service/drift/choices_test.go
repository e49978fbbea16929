package drift_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func TestPuttingBackProposesTheAppliedRevisionAndSaysWhatGoesWithIt(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.Save("shop", shop+"  - name: shop.draft\n")
	w.retain(fake, "shop.orders", "9")
	w.NoError(fake.DeleteTopic("shop.carts"))
	choice := w.choice(drift.PutBack, "shop", "orders")
	offer := must(w.Offer(w.Ctx, w.Editor, choice))
	w.lists("also", offer.Also, "put back topic shop.carts")
	w.lists("the notes", offer.Notes, "revision 2, stays saved", "shop.carts returns empty")
	_, err := w.take(choice, false)
	w.Refused(err, service.Conflict, "would also put back topic shop.carts")
	_, err = w.Propose(w.Ctx, w.Editor, choice, drift.Acceptance{Also: true})
	w.Refused(err, service.Invalid, "a reason is required")

	w.retain(fake, "shop.orders", "10")
	_, err = w.Propose(w.Ctx, w.Editor, choice, drift.Acceptance{Reason: "A test", Also: true, Saw: offer.Fingerprint()})
	w.Refused(err, service.Conflict, "has changed since this was shown")
	outdated := must(w.take(choice, true))
	w.retain(fake, "shop.orders", "11")
	if item := w.finds("carts is gone", "to 11").Items[1]; item.Change != 0 {
		t.Errorf("change %d, which can only turn stale, is shown to clear it", outdated)
	}
	w.apply(must(w.take(choice, true)))
	if w.finds(); fake.TopicInfo("shop.draft") != nil {
		t.Error("the latest revision was applied")
	}
	_, err = w.take(choice, true)
	w.Refused(err, service.Conflict, "has no drift")
}

func TestPartitionsAreAdoptedBeforeTheRestIsPutBack(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.NoError(fake.Grow(w.Ctx, "shop.orders", 5))
	w.retain(fake, "shop.carts", "9")
	_, err := w.take(w.choice(drift.PutBack, "shop", "carts"), true)
	w.Refused(err, service.Conflict, "adopt that topic first")
	_, err = w.take(w.choice(drift.Adopt, "shop", "carts"), true)
	w.Refused(err, service.Conflict, "adopt it together with this")
	choice := w.choice(drift.Adopt, "shop", "orders")
	w.lists("also", must(w.Offer(w.Ctx, w.Editor, choice)).Also, "alter topic shop.carts: retention.ms from 9 to 2000 (which puts back drift")
	w.apply(must(w.take(choice, true)))
	w.finds()
	if latest, text := w.latest("shop"); latest.Number != 2 || text != strings.Replace(shop, "partitions: 2", "partitions: 5", 1) {
		t.Errorf("revision %d is\n%s", latest.Number, text)
	}
}

func TestAdoptingNeitherLosesNorHidesUnappliedEdits(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	draft := strings.Replace(shop, "1000", "3000", 1) + "  - name: shop.draft\n"
	open := w.propose("shop", draft)
	w.retain(fake, "shop.orders", "9")
	choice := w.choice(drift.Adopt, "shop")
	offer := must(w.Offer(w.Ctx, w.Editor, choice))
	w.lists("also", offer.Also, "overwrite retention.ms 3000 of topic shop.orders", "create topic shop.draft")
	w.lists("the notes", offer.Notes, "change 2 of this spec is open")
	_, err := w.take(choice, false)
	w.Refused(err, service.Conflict, "create topic shop.draft")
	if latest, _ := w.latest("shop"); latest.Number != 2 || must(w.Report(w.Ctx, w.Editor, "prod")).Items[0].Change == open {
		t.Error("a refusal saved a revision, or a change from before the drift is shown to clear it")
	}
	must(w.take(choice, true))
	if _, text := w.latest("shop"); text != strings.Replace(draft, "3000", "9", 1) {
		t.Errorf("the text is\n%s", text)
	}
}

func TestAdoptingOnOneClusterLeavesTheOthers(t *testing.T) {
	t.Parallel()
	fake := servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()), servicetest.Cluster(t, "dev", servicetest.Fake(t).Properties()))
	w.deploy("shop", "defaults: {min.insync.replicas: 1}\n"+shop+"  - {name: shop.old, disabled: true}\nquotas:\n  - {user: a, disabled: true}\n")
	toDev := changes.Proposal{Spec: "shop", Cluster: "dev", Reason: "A test"}
	w.apply(must(w.Changes.Propose(w.Ctx, w.Editor, toDev)))
	w.NoError(fake.Configure(w.Ctx, "shop.orders", "min.insync.replicas", nil), fake.DeleteTopic("shop.carts"), fake.CreateTopic("shop.old", 3, nil), fake.Limit(w.Ctx, "a", kafka.ConsumerByteRate, 7))
	w.finds("carts is gone", "old is back", "min.insync.replicas from 1", "the quota of user a is back")
	id := must(w.take(w.choice(drift.Adopt, "shop"), false))
	for _, step := range must(w.DB.Plan(w.Ctx, id)).Steps {
		if step.Action != plan.Adopt && step.Action != plan.Release {
			t.Errorf("adopting would %s", step)
		}
	}
	w.apply(id)
	if w.finds(); len(must(w.Changes.Rehearse(w.Ctx, w.Editor, toDev)).Plan.Steps) > 0 {
		t.Errorf("dev would change: %v", must(w.Changes.Rehearse(w.Ctx, w.Editor, toDev)).Plan.Steps)
	}
}

func TestTheLastTopicOfASpecCanBeAdoptedAsGone(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", "topics:\n  - name: only\n")
	w.NoError(fake.DeleteTopic("only"))
	w.apply(must(w.take(w.choice(drift.Adopt, "shop"), false)))
	w.finds()
}

func TestADoubleClickOpensOneChange(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.retain(fake, "shop.orders", "9")
	for _, way := range []drift.Way{drift.PutBack, drift.Adopt} {
		choice := w.choice(way, "shop")
		acceptance := drift.Acceptance{Reason: "A test", Saw: must(w.Offer(w.Ctx, w.Editor, choice)).Fingerprint()}
		var ids [2]int64
		var clicks sync.WaitGroup
		for i := range ids {
			clicks.Go(func() { ids[i] = must(w.Propose(w.Ctx, w.Editor, choice, acceptance)) })
		}
		if clicks.Wait(); ids[0] != ids[1] {
			t.Errorf("%s opened changes %v", way, ids)
		}
	}
}

// The applied revision doesn't declare what was moved in, so its plan would delete that.
func TestPuttingBackNeverDeletesABindingThatWasMovedIn(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.Save("shop", shop+"# A draft.\n")
	w.deploy("other", "acls:\n  - {resource-type: topic, mask: shop.orders, principals: [User:a], operations: [read]}\n")
	_, items, err := w.Specs.Items(w.Ctx, w.Editor, "other")
	w.NoError(err, w.Specs.Move(w.Ctx, w.Editor, specs.Move{Source: "other", Target: "shop", SourceBase: 1, TargetBase: 2, Keys: []string{items[0].Key}}))
	w.retain(fake, "shop.orders", "9")
	_, err = w.take(w.choice(drift.PutBack, "shop"), true)
	w.Refused(err, service.Conflict, "it would also delete ACL ALLOW User:a read")
}

// fail proposes a text with a binding that the cluster refuses, so that only its other steps are done.
func (w *world) fail(fake *embedded.Cluster, cluster, text string) {
	w.TB.Helper()
	w.Save("shop", text+"acls: [{resource-type: topic, mask: shop.orders, principals: [User:a], operations: [read]}]\n")
	id := must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: "shop", Cluster: cluster, Reason: "A test"}))
	defer fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateACLs}, Err: kerr.ClusterAuthorizationFailed, Count: -1}).Remove()
	w.Start(id)
	w.Ended(id, store.StateFailed)
}

func TestPuttingBackUndoesNoFailedChangeOnTheSameTopic(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct{ applied, failed string }{
		"segment.ms from 70000 to 60000": {"others: {retention.ms: 1000, segment.ms: 60000}", "others: {retention.ms: 1000, segment.ms: 70000}"},
		"also delete topic shop.orders":  {"partitions: 1, recreate: true, others: {retention.ms: 1000}", "partitions: 2, others: {retention.ms: 1000}"},
	} {
		t.Run(want, func(t *testing.T) {
			w, fake := onFake(t)
			w.deploy("shop", "topics: [{name: shop.orders, "+c.applied+"}]\n")
			w.fail(fake, "prod", "topics: [{name: shop.orders, "+c.failed+"}]\n")
			w.retain(fake, "shop.orders", "9")
			_, err := w.take(w.choice(drift.PutBack, "shop"), true)
			w.Refused(err, service.Conflict, want)
		})
	}
}

func TestAdoptingLeavesAClusterWhereAChangeHasOnlyFailed(t *testing.T) {
	t.Parallel()
	fake, dev := servicetest.Fake(t), servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()), servicetest.Cluster(t, "alias", fake.Properties()), servicetest.Cluster(t, "dev", dev.Properties()))
	must(w.Clusters.Read(w.Ctx, "alias", kafka.Scope{}))
	w.fail(dev, "dev", shop)
	w.fail(fake, "prod", shop)
	w.retain(fake, "shop.orders", "9")
	w.apply(must(w.take(drift.Choice{Way: drift.Adopt, Cluster: "alias", Spec: "shop"}, true)))
	if steps := must(w.Changes.Rehearse(w.Ctx, w.Editor, changes.Proposal{Spec: "shop", Cluster: "dev"})).Plan.Steps; len(steps) != 1 || steps[0].Kind != plan.KindACL {
		t.Errorf("dev would %v", steps)
	}
	if _, text := w.latest("shop"); strings.Contains(text, "prod") {
		t.Errorf("the cluster's two names were set apart:\n%s", text)
	}
}

func TestAReplicationFactorIsPutBackInPlaceOrSaysThatItDeletes(t *testing.T) {
	t.Parallel()
	fake := must(embedded.Start(3))
	t.Cleanup(fake.Close)
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()))
	w.deploy("shop", "topics: [{name: even, partitions: 1, replication.factor: 2}, {name: uneven, partitions: 2, replication.factor: 2}, "+
		"{name: x, partitions: 1, replication.factor: 2, recreate: true}]")
	topics := func() map[string]kafka.Topic {
		return must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{Topics: []string{"even", "uneven", "x"}})).Topics
	}
	before, all := topics(), map[int32][]int32{0: {0, 1, 2}}
	w.NoError(must(w.outsider(fake.Properties()).AlterPartitionAssignments(w.Ctx, kadm.AlterPartitionAssignmentsReq{"even": all, "uneven": all, "x": all})).Error())
	w.Until("a check shows it", func() bool { return len(must(w.CheckNow(w.Ctx, w.Editor, "prod")).Items) == 3 })
	w.finds("even has changed: replication.factor from 2 to 3", "uneven has changed: replication.factor from 2 to 2 to 3", "x has changed")
	_, err := w.take(w.choice(drift.Adopt, "shop"), true)
	w.Refused(err, service.Conflict, "even them out first")

	choice := w.choice(drift.PutBack, "shop", "even")
	offer := must(w.Offer(w.Ctx, w.Editor, choice))
	w.lists("also", offer.Also, "delete topic x with all its records")
	w.lists("the notes", offer.Notes, "deletes topic x, with all its records, and creates it again")
	w.apply(must(w.take(choice, true)))
	w.finds()
	for name, topic := range topics() {
		if topic.ReplicationFactor != 2 || (topic.ID == before[name].ID) == (name == "x") {
			t.Errorf("%s went from %+v to %+v", name, before[name], topic)
		}
	}
}

func TestWhatTheBrokerRefusesStopsAnAdoption(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.Save("shop", shop+"  - name: shop.draft\n")
	w.retain(fake, "shop.orders", "9")
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, Count: -1})
	_, err := w.take(w.choice(drift.Adopt, "shop"), true)
	w.Refused(err, service.Conflict, "the broker refuses to create topic shop.draft")
}

func TestWhatDriftsWhilePuttingBackIsProposedIsNotTakenAlong(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop+"  - {name: shop.old, disabled: true}\n")
	w.retain(fake, "shop.orders", "9")
	choice, proposed := w.choice(drift.PutBack, "shop"), make(chan error)
	// The offer's last call asks whether the broker would take the step.
	held, release := hold(t, fake, kmsg.IncrementalAlterConfigs, anyRequest)
	go func() {
		_, err := w.take(choice, false)
		proposed <- err
	}()
	<-held
	w.NoError(fake.CreateTopic("shop.old", 1, nil))
	release()
	w.Refused(<-proposed, service.Conflict, "has changed since this was shown")
}
