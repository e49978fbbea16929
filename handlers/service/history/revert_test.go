package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/cluster"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/store"
)

const readsA = "acls: [{resource-type: topic, mask: a, principals: [User:x], operations: [read]}]\n"

func retaining(ms int) string {
	return fmt.Sprintf("topics: [{name: a, others: {retention.ms: %d}}]\n", ms)
}

func TestTheInverseOfEachKindOfStep(t *testing.T) {
	t.Parallel()
	const stream = "streams: [{name: s, source: stage, topics: [%s], max-workers: %d}]"
	for name, c := range map[string]struct {
		// other is applied from another spec first, and later from this one afterwards.
		other, before, change, later string
		choices                      revert.Choices
		want                         string
	}{
		"created": {change: retaining(5), want: `
delete topic a
lost: topic a is deleted, with every record that was written to it since the original change created it`},
		"created, and kept": {change: retaining(5), choices: revert.Choices{KeepTopics: true}, want: `
release topic a
left: topic a stays on the cluster with its records, and the spec gives it up`},
		"created, and altered since": {change: retaining(5), later: retaining(6), want: `
conflict: retention.ms of topic a is 6 by now, as change 2 left it, and reverting its creation deletes it as it is now`},
		"created, and recreated since": {change: "topics: [{name: a, partitions: 2}]", later: "topics: [{name: a, partitions: 1, recreate: true}]", want: `
conflict: topic a is no longer the one that the original change created, after change 2, and reverting its creation deletes it as it is now`},
		"deleted": {before: retaining(5), change: "topics: [{name: a, disabled: true, others: {segment.ms: 9}}]", later: "topics: []", want: `
create topic a partitions=>1 replication.factor=>1 retention.ms=>5
lost: the records that topic a had before the original change don't come back, nor do the offsets that groups had committed in it`},
		"recreated": {before: "topics: [{name: a, partitions: 2}]", change: "topics: [{name: a, partitions: 1, recreate: true}]", want: `
delete topic a
create topic a partitions=>2 replication.factor=>1
lost: the records that topic a had before the original change don't come back, nor do the offsets that groups had committed in it
lost: topic a is recreated once more to get its shape back, which deletes every record that was written to it since`},
		"recreated, and kept": {
			before: "topics: [{name: a, partitions: 2}]", change: "topics: [{name: a, partitions: 1, recreate: true, others: {segment.ms: 9}}]",
			choices: revert.Choices{KeepTopics: true}, want: `
alter topic a segment.ms=9>
lost: the records that topic a had before the original change don't come back, nor do the offsets that groups had committed in it
left: partitions of topic a stays 1: its entry has recreate: true, so going back to 2 would delete its records`,
		},
		"grown and shortened": {before: retaining(-1), change: "topics: [{name: a, partitions: 3, others: {retention.ms: 5}}]", want: `
alter topic a retention.ms=5>-1
lost: topic a keeps the partitions that the original change added (1 to 3): Kafka can't remove any, so keys stay where they moved
lost: records that topic a has dropped since its retention.ms went from -1 to 5 don't come back`},
		"lengthened": {before: retaining(5), change: retaining(6), want: "alter topic a retention.ms=6>5"},
		"altered again": {before: retaining(5), change: retaining(6), later: retaining(7), want: `
conflict: retention.ms of topic a is 7 by now, as change 3 left it; the original change had taken it from 5 to 6`},
		"altered again, and overwritten": {before: retaining(5), change: retaining(6), later: retaining(7), choices: revert.Choices{Overwrite: []string{"topic a retention.ms"}}, want: `
alter topic a retention.ms=7>5
overwritten: retention.ms of topic a is 7 by now, as change 3 left it; the original change had taken it from 5 to 6`},
		"altered, and released since": {before: retaining(5), change: retaining(6), later: "topics: []", want: `
conflict: the spec's latest revision no longer has topic a`},
		"released": {before: retaining(5), change: "topics: []", want: "adopt topic a"},
		"adopted":  {other: retaining(5) + readsA, change: retaining(5) + readsA, want: "release topic a\nrelease ACL ALLOW User:x read on topic a"},
		"made, and shared now": {change: readsA, other: "later:" + readsA, want: `
release ACL ALLOW User:x read on topic a
left: the binding ALLOW User:x read on topic a isn't deleted, since another spec owns it too`},
		"a quota": {before: "quotas: [{user: x, producer-byte-rate: 5}]", change: "quotas: [{user: x, disabled: true}, {user: y, producer-byte-rate: 7}]", want: `
create the quota of user x producer-byte-rate=>5
delete the quota of user y`},
		"a stream made": {change: fmt.Sprintf(stream, "a", 1), want: `
delete stream s
lost: what stream s has copied stays in the topics that it wrote, and its checkpoints stay in its group on stage; delete those by a change of their own`},
		"a stream deleted": {before: fmt.Sprintf(stream, "a", 1), change: "streams: []", want: `
create stream s
lost: stream s goes on from its checkpoints if stage still has them, and else by start: earliest, which can repeat or skip records. ` +
			`What the source has dropped meanwhile is never copied, and the stream's pauses and charts don't come back`},
		"a stream altered twice": {before: fmt.Sprintf(stream, "a", 1), change: fmt.Sprintf(stream, "a, b", 2), later: fmt.Sprintf(stream, "a, b", 3), want: `
alter stream s
conflict: max-workers of stream s is 3 by now, as change 3 left it; the original change had taken it from 1 to 2
lost: what stream s has copied since the original change stays where it was written, and what the source has dropped of the rest is never copied`},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := onFakes(t)
			otherLater, isLater := strings.CutPrefix(c.other, "later:")
			if c.other != "" && !isLater {
				w.apply("other", c.other)
			}
			if c.before != "" {
				w.apply("shop", c.before)
			}
			id := w.apply("shop", c.change)
			if isLater {
				w.apply("other", otherLater)
			} else if c.later != "" {
				w.apply("shop", c.later)
			}
			inverse := w.inverse(id, c.choices)
			if w.same(told(inverse), c.want); len(inverse.Plan.Steps) > 0 {
				w.revert(id, c.choices)
				w.same(fmt.Sprint(w.get(w.propose("shop", "prod")).Plan.Steps), "[]")
			}
		})
	}
}

func TestWhatWasAdoptedStaysOnTheCluster(t *testing.T) {
	w, prod := onFakes(t)
	w.NoError(prod.CreateTopic("a", 1, map[string]string{"retention.ms": "5"}))
	w.apply("first", readsA+"quotas: [{user: x, producer-byte-rate: 5}]")
	w.Save("first", "topics: []")
	w.ends(must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: "first", Cluster: "prod", Reason: "A test", Options: plan.Options{Release: true}})), store.StateApplied)
	w.apply("shop", "topics: [{name: a}]")
	all := retaining(5) + readsA + "quotas: [{user: x, producer-byte-rate: 5}]"
	id := w.apply("shop", all)
	w.same(told(w.inverse(id, revert.Choices{})), "release topic a\nrelease ACL ALLOW User:x read on topic a\nrelease the quota of user x")
	w.revert(id, revert.Choices{})
	if state := w.state("a"); len(state.ACLs) != 1 || len(state.Quotas) != 1 || state.Topics["a"].Overrides["retention.ms"] != "5" {
		t.Errorf("the cluster has %+v", state)
	}

	// One plan can't both keep and remove what the spec leaves out.
	w.same(told(w.inverse(w.apply("shop", strings.Replace(all, "[read]", "[read, write]", 1)), revert.Choices{})), `
delete ACL ALLOW User:x write on topic a
left: the spec goes on owning retention.ms of topic a: leaving that out would remove it from the cluster, which had it before the original change
left: the spec goes on owning the binding ALLOW User:x read on topic a: leaving it out would delete it from the cluster, which had it before the original change
left: the spec goes on owning producer-byte-rate of the quota of user x: leaving that out would remove it from the cluster, which had it before the original change`)
}

func TestARevertKeepsTheRestOfTheSpec(t *testing.T) {
	w, _ := onFakes(t)
	const first = "# The shop.\ntopics:\n  - name: s.a\n    others:\n      retention.ms: 5 # short\n  - name: s.b\n"
	must(w.Specs.Save(w.Ctx, w.Editor, specs.Draft{Name: "shop", Text: first, Scope: &specs.Scope{Prefix: "s"}}))
	w.apply("shop", first)
	second := strings.Replace(first, "5 # short", "6 # longer", 1)
	id := w.apply("shop", second)
	if inverse := w.inverse(id, revert.Choices{}); inverse.Text != first || inverse.Restores != 1 {
		t.Errorf("it restores revision %d as\n%s", inverse.Restores, inverse.Text)
	}

	w.ends(w.propose("shop", "stage"), store.StateApplied)
	w.apply("shop", second+"  - name: s.later\n")
	w.Save("shop", second+"  - name: s.later\n  - name: s.unapplied\n")
	inverse := w.inverse(id, revert.Choices{})
	w.same(told(inverse), "alter topic s.a retention.ms=6>5\ncreate topic s.unapplied\nextra: create topic s.unapplied")
	proposal := history.Proposal{Reason: "Back", Saw: inverse.Fingerprint}
	_, err := w.Revert(w.Ctx, w.Editor, id, proposal)
	w.Refused(err, service.Conflict, "would also create topic s.unapplied")
	_, err = w.Revert(w.Ctx, w.Editor, id, history.Proposal{Reason: "Back", Saw: "another", WithExtras: true})
	w.Refused(err, service.Conflict, "no longer the revert that you saw")

	proposal.WithExtras = true
	opened := must(w.Revert(w.Ctx, w.Editor, id, proposal))
	if twin := must(w.Revert(w.Ctx, w.Editor, id, proposal)); twin != opened {
		t.Errorf("a double click opened changes %d and %d", opened, twin)
	}
	w.same(fmt.Sprint(w.get(w.propose("shop", "stage")).Plan.Steps), "[create topic s.later create topic s.unapplied]")
	w.same(must(w.DB.Revision(w.Ctx, "shop", store.Latest)).Scope.Prefix, "s")

	// Planned again, it is still the revert.
	w.NoError(w.Changes.Withdraw(w.Ctx, w.Editor, opened, ""))
	again := w.ends(w.propose("shop", "prod"), store.StateApplied)
	back, forth := must(w.Links(w.Ctx, w.admin, w.get(again))), must(w.Links(w.Ctx, w.admin, w.get(id)))
	if back.Reverts != id || len(back.Notes.Of(revert.Extra)) != 1 || len(forth.RevertedBy) != 2 || forth.RevertedBy[0].ID != again {
		t.Errorf("the links are %+v and %+v", back, forth)
	}
	w.same(told(w.inverse(id, revert.Choices{})), "")
	w.same(told(w.inverse(again, revert.Choices{KeepTopics: true})), `
alter topic s.a retention.ms=5>6
release topic s.unapplied
lost: records that topic s.a has dropped since its retention.ms went from 6 to 5 don't come back
left: topic s.unapplied stays on the cluster with its records, and the spec gives it up`)
}

func TestARevertGoesUnderTheNameThatTheSpecWasLastAppliedWith(t *testing.T) {
	w, _ := onFakes(t)
	w.apply("shop", retaining(5))
	id := w.apply("shop", retaining(6))
	w.Save("shop", retaining(6)+readsA)
	w.ends(w.propose("shop", "prod2"), store.StateApplied)
	inverse := w.inverse(id, revert.Choices{})
	w.same(inverse.Cluster+"\n"+inverse.Text, "prod2\n"+retaining(5)+readsA)
}

func TestDriftAndUnappliedEditsOfTheSameFieldAreConflicts(t *testing.T) {
	w, _ := onFakes(t)
	w.apply("shop", retaining(5))
	id := w.apply("shop", retaining(6))
	w.Save("shop", retaining(8))
	w.same(told(w.inverse(id, revert.Choices{})), `
alter topic a retention.ms=6>8
conflict: retention.ms of topic a is 8 in the spec's latest revision; the original change had taken it from 5 to 6
extra: change topic a: retention.ms from 6 to 8`)
	w.Save("shop", retaining(6))
	w.outside(func(c *cluster.Client) []error {
		return c.AlterConfigs(w.Ctx, []cluster.TopicWrite{{Name: "a", Set: map[string]string{"retention.ms": "9"}}}, cluster.Write)
	})
	w.same(told(w.inverse(id, revert.Choices{})), `
alter topic a retention.ms=9>6
conflict: retention.ms of topic a is 9 by now, as someone outside the console left it; the original change had taken it from 5 to 6
extra: change topic a: retention.ms from 9 to 6`)
}

func TestAFailedChangeIsRevertedAsFarAsItGot(t *testing.T) {
	w, prod := onFakes(t)
	w.apply("shop", retaining(5))
	w.Save("shop", "topics: [{name: a, others: {retention.ms: 6}}, {name: b}]\n"+readsA)
	id := w.propose("shop", "prod")
	_, err := w.PlanRevert(w.Ctx, w.Editor, w.get(id), revert.Choices{})
	w.Refused(err, service.Conflict, "never applied")
	fault := prod.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateACLs}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	w.ends(id, store.StateFailed)
	fault.Remove()
	w.same(told(w.inverse(id, revert.Choices{})), `
delete topic b
alter topic a retention.ms=6>5
lost: topic b is deleted, with every record that was written to it since the original change created it`)
	w.revert(id, revert.Choices{})
	if text := w.text("shop"); strings.Contains(text, "User:x") {
		t.Errorf("the spec still has the step that failed:\n%s", text)
	}
}

func TestAReplicationFactorGoesBackInPlace(t *testing.T) {
	t.Parallel()
	prod := must(embedded.Start(3))
	t.Cleanup(prod.Close)
	w := newWorld(t, t.TempDir(), servicetest.Cluster(t, "prod", prod.Properties()))
	w.apply("shop", "topics: [{name: a, replication.factor: 1}]")
	id, topic := w.apply("shop", "topics: [{name: a, replication.factor: 3, others: {min.insync.replicas: 2}}]"), w.state("a").Topics["a"]
	w.same(told(w.inverse(id, revert.Choices{})), "alter topic a min.insync.replicas=2>\nreassign topic a replication.factor=3>1")
	w.revert(id, revert.Choices{})
	if back := w.state("a").Topics["a"]; back.ID != topic.ID || back.ReplicationFactor != 1 || len(back.Overrides) > 0 {
		t.Errorf("the topic went from %+v to %+v", topic, back)
	}
}

func TestRevertingTakesTheRightsOfProposing(t *testing.T) {
	w, prod := onFakes(t)
	w.apply("shop", "topics: [{name: x.a}, {name: y.a}]")
	id := w.apply("shop", "topics: [{name: x.a, others: {segment.ms: 9}}, {name: y.a}]")
	both := w.apply("shop", "topics: [{name: x.a, others: {segment.ms: 9, retention.ms: 5}}, {name: y.a, partitions: 2}]")
	team := w.Holder("team", grants.Grant{Role: grants.Editor, Prefix: "x."})
	try := func(actor service.Actor, id int64) error {
		_, err := w.Revert(w.Ctx, actor, id, history.Proposal{Reason: "Back"})
		return err
	}
	w.Refused(try(w.Holder("viewer", grants.Everything(grants.Viewer)), id), service.Forbidden, "editor role")
	w.Refused(try(team, id), service.Forbidden, "spec, which your grants don't cover")
	w.Refused(try(team, both), service.NotFound, "no change")
	if refusals := must(w.DB.Entries(w.Ctx, store.AuditFilter{Text: "refused", Action: "change.propose", Limit: 9})); len(refusals) != 3 {
		t.Errorf("the log has %d refusals", len(refusals))
	}

	// The team sees the revert's one step, but not the change that it reverts, nor the note about the other topic.
	opened := must(w.Revert(w.Ctx, w.Editor, both, history.Proposal{Reason: "Back"}))
	links := must(w.Links(w.Ctx, team, must(w.Changes.Get(w.Ctx, team, opened))))
	if shown := fmt.Sprint(links.Notes); links.Reverts != 0 || strings.Contains(shown, "y.a") || !strings.Contains(shown, "not shown: 1 note") {
		t.Errorf("the team gets %+v", links)
	}
	prod.Close()
	w.Refused(try(w.Editor, id), service.Unavailable, "prod")
}

func TestWhatTheBrokerRefusesBlocksARevert(t *testing.T) {
	w, prod := onFakes(t)
	w.apply("shop", retaining(5))
	id := w.apply("shop", "topics: [{name: a, disabled: true}]")
	prod.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, Count: -1})
	_, err := w.Revert(w.Ctx, w.Editor, id, history.Proposal{Reason: "Back"})
	w.Refused(err, service.Conflict, "the broker refuses to create topic a")
}

func TestARevertThatIsPlannedAgainHasTheExtrasOfItsOwnPlan(t *testing.T) {
	w, prod := onFakes(t)
	const text = "topics: [{name: x.a, others: {segment.ms: %d}}, {name: x.old, disabled: true}, {name: y.a, others: {segment.ms: 7}}]"
	w.apply("shop", fmt.Sprintf(text, 5))
	id := w.apply("shop", fmt.Sprintf(text, 6))
	w.NoError(prod.Configure(w.Ctx, "y.a", "segment.ms", new("8")))
	must(w.Revert(w.Ctx, w.Editor, id, history.Proposal{Reason: "Back", WithExtras: true}))
	w.NoError(prod.Configure(w.Ctx, "y.a", "segment.ms", new("7")))
	w.NoError(prod.CreateTopic("x.old", 1, nil))
	team := w.Holder("team", grants.Grant{Role: grants.Viewer, Prefix: "x."})
	links := must(w.Links(w.Ctx, team, must(w.Changes.Get(w.Ctx, team, w.propose("shop", "prod")))))
	w.same(fmt.Sprint(links.Reverts, messages(links.Notes)), fmt.Sprint(id, []string{"delete topic x.old"}))
}
