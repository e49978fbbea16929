package changes_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (w *world) steps(spec string) (steps []string) {
	p := must(w.Rehearse(w.ctx, w.editor, proposal(spec, "prod"))).Plan
	for _, step := range p.Steps {
		steps = append(steps, strings.ReplaceAll(step.String(), w.prefix, "NS-"))
	}
	if p.Blocked() {
		steps = append(steps, p.Findings[0].Message)
	}
	return steps
}

func (w *world) moveFromShop(to string, keys ...string) error {
	for i := range keys {
		keys[i] = w.own(keys[i])
	}
	return w.specs.Move(w.ctx, w.editor, specs.Move{Source: "shop", Target: to, Keys: keys, SourceBase: must(w.db.Revision(w.ctx, "shop", store.Latest)).Number})
}

func TestAMoveWritesNothingAndLeavesBothPlansEmpty(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	w.converge(`defaults: {retention.ms: 1000000}
topics: [{name: NS-stays}, {name: NS-moves, partitions: 2}]
acls:
  - {resource-type: topic, mask: NS-moves, principals: [User:a, User:b], operations: [read]}
  - {resource-type: topic, mask: NS-moves, principals: [User:b], operations: [read, write]}
`)
	w.saveAs(w.editor, "team", "defaults: {retention.ms: 2000000}\ntopics: [{name: NS-own}]")
	w.ends(w.proposeAs(w.editor, proposal("team", "prod")), store.StateApplied, "")
	pending := w.proposeAs(w.editor, proposal("team", "prod"))
	topics, acls := broker.Topics(t, w.prefix), broker.ACLs(t, w.prefix)

	w.check(w.moveFromShop("team", "topic:NS-moves", "acl:0"))
	if steps := slices.Concat(w.steps("shop"), w.steps("team")); len(steps) > 0 {
		t.Errorf("after the move, the plans have %q", steps)
	}
	for _, d := range must(w.Deployments(w.ctx, w.editor, func(store.Change) bool { return true })) {
		if d.Revision != must(w.db.Revision(w.ctx, d.Spec, store.Latest)).Number {
			t.Errorf("%s looks behind", d.Spec)
		}
	}
	// The revision from before the move would now delete the ACLs.
	w.refused(w.Apply(w.ctx, w.editor, pending.ID, nil), service.Conflict, "is withdrawn")
	if !reflect.DeepEqual(topics, broker.Topics(t, w.prefix)) || !slices.Equal(acls, broker.ACLs(t, w.prefix)) || len(acls) != 3 {
		t.Errorf("Kafka's tools show %v and %v", broker.Topics(t, w.prefix), broker.ACLs(t, w.prefix))
	}

	// The target owns them now, but for the binding that the source still declares too.
	w.saveAs(w.editor, "team", "defaults: {retention.ms: 2000000}\ntopics: [{name: NS-own}, {name: NS-moves, disabled: true}]")
	want := []string{"delete topic NS-moves", "delete ACL ALLOW User:a read on topic NS-moves", "release ACL ALLOW User:b read on topic NS-moves"}
	if got := w.steps("team"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAMoveGoesClusterByCluster(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, fakeCluster(t).Properties()), configured(t, "prod", 0, fakeCluster(t).Properties()))
	const entry = "  - {resource-type: topic, mask: a, principals: [User:a], operations: [read], clusters: [%s]}\n"
	w.converge("acls:\n" + fmt.Sprintf(entry, "dev") + fmt.Sprintf(entry, "prod"))
	w.ends(w.proposeAs(w.editor, proposal("shop", "dev")), store.StateApplied, "")
	w.saveAs(w.editor, "team", "topics: []")
	w.check(w.moveFromShop("team", "acl:0"))
	deployed := must(w.Deployments(w.ctx, w.editor, func(c store.Change) bool { return c.Spec == "team" }))
	if len(deployed) != 1 || deployed[0].Cluster != "dev" || deployed[0].Revision != 2 || len(w.steps("team")) > 0 {
		t.Errorf("the target is applied as %+v, and has %q on prod", deployed, w.steps("team"))
	}
	w.saveAs(w.editor, "shop", "acls: []")
	if got := w.steps("shop"); !slices.Equal(got, []string{"delete ACL ALLOW User:a read on topic a"}) {
		t.Errorf("revoking it on prod plans %q", got)
	}
}

func TestAMoveLetsNobodyApproveTheirOwnTextOrTakeItBack(t *testing.T) {
	w, _ := onFake(t, 1)
	w.saveAs(w.approver, "shop", topicAndACL)
	pending := w.proposeAs(w.editor, proposal("shop", "prod"))
	w.check(w.approve(w.admin, pending))
	w.saveAs(w.editor, "team", "topics: []")
	w.check(w.moveFromShop("team", "acl:0"))
	w.refused(w.Apply(w.ctx, w.editor, pending.ID, nil), service.Conflict, "is withdrawn")
	w.refused(w.approve(w.approver, w.proposeAs(w.editor, proposal("team", "prod"))), service.Forbidden, "a revision that you wrote")
}

func TestAMoveStaysInsideScopesAndRights(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, fakeCluster(t).Properties()), configured(t, "prod", 0, fakeCluster(t).Properties()))
	w.converge("topics: [{name: a.x}, {name: b.x}]")
	for name, scope := range map[string]specs.Scope{"a": {Prefix: "a."}, "dev-only": {Clusters: []string{"dev"}}} {
		must(w.specs.Save(w.ctx, w.editor, specs.Draft{Name: name, Text: "topics: []", Scope: &scope}))
	}
	w.refused(w.moveFromShop("a", "topic:b.x"), service.Invalid, "outside this spec's scope")
	w.refused(w.moveFromShop("dev-only", "topic:a.x"), service.Invalid, "a cluster that is not among dev")
	w.refused(w.moveFromShop("shop", "topic:a.x"), service.Invalid, "another spec")
	move := specs.Move{Source: "shop", Target: "a", Keys: []string{"topic:a.x"}, SourceBase: 1}
	w.refused(w.specs.Move(w.ctx, w.holder("team", on(grants.Editor, "", "a."), on(grants.Viewer, "", "")), move), service.Forbidden, "all names")
	if latest := must(w.db.Revision(w.ctx, "shop", store.Latest)); latest.Number != 1 {
		t.Fatal("a refused move saved a revision")
	}
	w.saveAs(w.admin, "shop", "topics: [{name: b.x}, {name: a.x}]")
	w.refused(w.specs.Move(w.ctx, w.editor, move), service.Outdated, "admin saved revision 2")
}

func TestARenamedSpecKeepsItsChangesAndWhatItOwns(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge(topicAndACL)
	pending := w.propose(topicAndACL + "\n---\ntopics: [{name: more}]")
	w.saveAs(w.editor, "taken", "topics: []")
	w.refused(w.specs.Rename(w.ctx, w.editor, "shop", "taken"), service.Conflict, "already a spec")
	w.refused(w.specs.Rename(w.ctx, w.editor, "shop", "a b"), service.Invalid, "can't be a spec's name")
	w.check(w.specs.Rename(w.ctx, w.editor, "shop", "store"))
	w.saveAs(w.editor, "shop", "topics: []")
	if ended := w.ends(pending, store.StateApplied, ""); ended.Spec != "store" || len(w.steps("store"))+len(w.steps("shop")) > 0 {
		t.Errorf("%s has %q, and the new shop %q", ended.Spec, w.steps("store"), w.steps("shop"))
	}
}

func TestAnArchivedSpecIsFrozenAndKeepsWhatItOwns(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge("topics: [{name: a}]")
	pending := w.propose("topics: [{name: a}, {name: b}]")
	w.check(w.specs.SetArchived(w.ctx, w.editor, "shop", true))
	w.refused(w.Apply(w.ctx, w.editor, pending.ID, nil), service.Conflict, "is withdrawn")
	_, saveErr := w.specs.Save(w.ctx, w.editor, specs.Draft{Name: "shop", Text: "topics: []", Base: specs.AnyBase})
	_, proposeErr := w.Propose(w.ctx, w.editor, changes.Proposal{Spec: "shop", Cluster: "prod", Reason: "r"})
	w.refused(saveErr, service.Conflict, "archived")
	w.refused(proposeErr, service.Conflict, "archived")
	w.saveAs(w.editor, "other", "topics: [{name: a, disabled: true}]")
	w.finds(w.proposeAs(w.editor, proposal("other", "prod")), kafka.Error, "spec shop owns it")
	w.check(w.specs.SetArchived(w.ctx, w.editor, "shop", false))
	if got := w.steps("shop"); !slices.Equal(got, []string{"create topic b"}) {
		t.Errorf("got %q", got)
	}
}

func TestNarrowingAScope(t *testing.T) {
	w, _ := onFake(t, 0)
	team, narrow := w.holder("team", on(grants.Editor, "", "a.")), specs.Scope{Prefix: "a."}
	w.converge("topics: [{name: a.x}, {name: b.x}]")
	pending := w.propose("topics: [{name: a.x}, {name: b.x}, {name: b.y}]")
	w.refused(w.specs.SetScope(w.ctx, w.editor, "shop", narrow), service.Invalid, "topic b.x, which is outside")
	w.saveAs(w.editor, "shop", "topics: [{name: a.x}]")
	w.refused(w.specs.SetScope(w.ctx, w.editor, "shop", narrow), service.Invalid, "still owns topic b.x")
	if steps := w.converge("topics: [{name: a.x}]").Plan.Steps; len(steps) != 1 || steps[0].Action != plan.Release {
		t.Fatal(steps)
	}
	w.refused(w.specs.SetScope(w.ctx, team, "shop", narrow), service.NotFound, "no spec named")
	w.check(w.specs.SetScope(w.ctx, w.editor, "shop", narrow))

	w.refused(w.Apply(w.ctx, w.editor, pending.ID, nil), service.Conflict, "")
	w.refused(w.specs.SetScope(w.ctx, team, "shop", specs.Scope{Prefix: "a"}), service.Forbidden, "your grants don't cover")
	_, restoreErr := w.specs.Restore(w.ctx, team, "shop", 1, 3)
	_, proposeErr := w.Propose(w.ctx, w.admin, changes.Proposal{Spec: "shop", Revision: 1, Cluster: "prod", Reason: "r"})
	w.refused(restoreErr, service.Forbidden, "names outside your grants")
	w.refused(proposeErr, service.Forbidden, "outside the spec's present scope")
	if history := must(w.specs.History(w.ctx, team, "shop", 0, 10)); len(history) != 1 || len(must(w.specs.History(w.ctx, w.editor, "shop", 0, 10))) != 3 {
		t.Errorf("the team's history is %+v", history)
	}
}

func TestANewSpecGetsTheScopeThatHoldsItsText(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, fakeCluster(t).Properties()), configured(t, "prod", 0, fakeCluster(t).Properties()))
	author := w.holder("author", on(grants.Editor, "dev", ""), on(grants.Editor, "", "a."), on(grants.Editor, "prod", "b."))
	for name, want := range map[string]string{
		"a.x": `names that start with "a." in all clusters`, "b.x": `names that start with "b." in dev, prod`, "c.x": "all names in dev",
	} {
		if got := must(w.specs.Save(w.ctx, author, specs.Draft{Name: name, Text: "topics: [{name: " + name + "}]"})).Scope; got.String() != want {
			t.Errorf("%s got %s", name, got)
		}
	}
}

func TestEveryTemplateAppliesUnderATeamsPrefix(t *testing.T) {
	registry := embedded.StartRegistry()
	t.Cleanup(registry.Close)
	prod := configured(t, "prod", 0, kafkatest.Shared(t, kafkatest.Secured).Properties(kafkatest.Admin))
	prod.Registry = registry.Settings()
	w := newWorld(t, prod)
	team := w.holder("team", on(grants.Editor, "", w.prefix))
	for _, template := range specs.Templates() {
		w.saveAs(team, template.ID, must(specs.FromTemplate(template.ID, w.prefix)))
		if change := w.ends(w.proposeAs(team, proposal(template.ID, "prod")), store.StateApplied, ""); change.Steps < 2 || len(change.Plan.Findings) > len(change.Plan.Findings.On(kafka.Consequence).Of(kafka.Note)) {
			t.Errorf("%s: %d steps, %v", template.ID, change.Steps, change.Plan.Findings)
		}
	}
}
