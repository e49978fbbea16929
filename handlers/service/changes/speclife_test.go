package changes_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (w *world) steps(spec string) (steps []string) {
	p := must(w.Rehearse(w.Ctx, w.Editor, proposal(spec, "prod"))).Plan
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
	return w.Specs.Move(w.Ctx, w.Editor, specs.Move{Source: "shop", Target: to, Keys: keys, SourceBase: must(w.DB.Revision(w.Ctx, "shop", store.Latest)).Number})
}

func TestAMoveWritesNothingAndLeavesBothPlansEmpty(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	w.converge(`defaults: {retention.ms: 1000000}
topics: [{name: NS-stays}, {name: NS-moves, partitions: 2}]
acls:
  - {resource-type: topic, mask: NS-moves, principals: [User:a, User:b], operations: [read]}
  - {resource-type: topic, mask: NS-moves, principals: [User:b], operations: [read, write]}
`)
	w.saveAs(w.Editor, "team", "defaults: {retention.ms: 2000000}\ntopics: [{name: NS-own}]")
	w.ends(w.proposeAs(w.Editor, proposal("team", "prod")), store.StateApplied, "")
	pending := w.proposeAs(w.Editor, proposal("team", "prod"))
	topics, acls := broker.Topics(t, w.prefix), broker.ACLs(t, w.prefix)

	w.NoError(w.moveFromShop("team", "topic:NS-moves", "acl:0"))
	if steps := slices.Concat(w.steps("shop"), w.steps("team")); len(steps) > 0 {
		t.Errorf("after the move, the plans have %q", steps)
	}
	for _, d := range must(w.Deployments(w.Ctx, w.Editor, func(store.Change) bool { return true })) {
		if d.Revision != must(w.DB.Revision(w.Ctx, d.Spec, store.Latest)).Number {
			t.Errorf("%s looks behind", d.Spec)
		}
	}
	// The revision from before the move would now delete the ACLs.
	w.Refused(w.Apply(w.Ctx, w.Editor, pending.ID, nil), service.Conflict, "is withdrawn")
	if !reflect.DeepEqual(topics, broker.Topics(t, w.prefix)) || !slices.Equal(acls, broker.ACLs(t, w.prefix)) || len(acls) != 3 {
		t.Errorf("Kafka's tools show %v and %v", broker.Topics(t, w.prefix), broker.ACLs(t, w.prefix))
	}

	// The target owns them now, but for the binding that the source still declares too.
	w.saveAs(w.Editor, "team", "defaults: {retention.ms: 2000000}\ntopics: [{name: NS-own}, {name: NS-moves, disabled: true}]")
	want := []string{"delete topic NS-moves", "delete ACL ALLOW User:a read on topic NS-moves", "release ACL ALLOW User:b read on topic NS-moves"}
	if got := w.steps("team"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAMoveGoesClusterByCluster(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, servicetest.Fake(t).Properties()), configured(t, "prod", 0, servicetest.Fake(t).Properties()))
	const entry = "  - {resource-type: topic, mask: a, principals: [User:a], operations: [read], clusters: [%s]}\n"
	w.converge("acls:\n" + fmt.Sprintf(entry, "dev") + fmt.Sprintf(entry, "prod"))
	w.ends(w.proposeAs(w.Editor, proposal("shop", "dev")), store.StateApplied, "")
	w.saveAs(w.Editor, "team", "topics: []")
	w.NoError(w.moveFromShop("team", "acl:0"))
	deployed := must(w.Deployments(w.Ctx, w.Editor, func(c store.Change) bool { return c.Spec == "team" }))
	if len(deployed) != 1 || deployed[0].Cluster != "dev" || deployed[0].Revision != 2 || len(w.steps("team")) > 0 {
		t.Errorf("the target is applied as %+v, and has %q on prod", deployed, w.steps("team"))
	}
	w.saveAs(w.Editor, "shop", "acls: []")
	if got := w.steps("shop"); !slices.Equal(got, []string{"delete ACL ALLOW User:a read on topic a"}) {
		t.Errorf("revoking it on prod plans %q", got)
	}
}

func TestAMoveLetsNobodyApproveTheirOwnTextOrTakeItBack(t *testing.T) {
	w, _ := onFake(t, 1)
	w.saveAs(w.approver, "shop", topicAndACL)
	pending := w.proposeAs(w.Editor, proposal("shop", "prod"))
	w.NoError(w.approve(w.admin, pending))
	w.saveAs(w.Editor, "team", "topics: []")
	w.NoError(w.moveFromShop("team", "acl:0"))
	w.Refused(w.Apply(w.Ctx, w.Editor, pending.ID, nil), service.Conflict, "is withdrawn")
	w.Refused(w.approve(w.approver, w.proposeAs(w.Editor, proposal("team", "prod"))), service.Forbidden, "a revision that you wrote")
}

func TestARevisionFromBeforeAMoveSaysSo(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge(topicAndACL)
	w.saveAs(w.Editor, "team", "topics: []")
	w.NoError(w.moveFromShop("team", "acl:0"))
	for spec, words := range map[string]string{"team": "moved into this spec in revision 2", "shop": "moved out of this spec in revision 2"} {
		w.finds(w.proposeAs(w.Editor, changes.Proposal{Spec: spec, Cluster: "prod", Revision: 1}), kafka.Warning, words)
	}
	w.saveAs(w.Editor, "team", "topics: [{name: own}]")
	w.saveAs(w.Editor, "team", "topics: []")
	if found := fmt.Sprint(w.proposeAs(w.Editor, changes.Proposal{Spec: "team", Cluster: "prod", Revision: 3}).Plan.Findings); strings.Contains(found, "moved") {
		t.Errorf("a revision from after the move has %s", found)
	}
}

func TestAMoveStaysInsideScopesAndRights(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, servicetest.Fake(t).Properties()), configured(t, "prod", 0, servicetest.Fake(t).Properties()))
	w.converge("topics: [{name: a.x}, {name: b.x}]")
	for name, scope := range map[string]specs.Scope{"a": {Prefix: "a."}, "dev-only": {Clusters: []string{"dev"}}} {
		must(w.Specs.Save(w.Ctx, w.Editor, specs.Draft{Name: name, Text: "topics: []", Scope: &scope}))
	}
	w.Refused(w.moveFromShop("a", "topic:b.x"), service.Invalid, "outside this spec's scope")
	w.Refused(w.moveFromShop("dev-only", "topic:a.x"), service.Invalid, "a cluster that is not among dev")
	w.Refused(w.moveFromShop("shop", "topic:a.x"), service.Invalid, "another spec")
	move := specs.Move{Source: "shop", Target: "a", Keys: []string{"topic:a.x"}, SourceBase: 1}
	w.Refused(w.Specs.Move(w.Ctx, w.Holder("team", on(grants.Editor, "", "a."), on(grants.Viewer, "", "")), move), service.Forbidden, "all names")
	if latest := must(w.DB.Revision(w.Ctx, "shop", store.Latest)); latest.Number != 1 {
		t.Fatal("a refused move saved a revision")
	}
	w.saveAs(w.admin, "shop", "topics: [{name: b.x}, {name: a.x}]")
	w.Refused(w.Specs.Move(w.Ctx, w.Editor, move), service.Outdated, "admin saved revision 2")
}

func TestARenamedSpecKeepsItsChangesAndWhatItOwns(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge(topicAndACL)
	pending := w.propose(topicAndACL + "\n---\ntopics: [{name: more}]")
	w.saveAs(w.Editor, "taken", "topics: []")
	w.Refused(w.Specs.Rename(w.Ctx, w.Editor, "shop", "taken"), service.Conflict, "already a spec")
	w.Refused(w.Specs.Rename(w.Ctx, w.Editor, "shop", "a b"), service.Invalid, "can't be a spec's name")
	w.NoError(w.Specs.Rename(w.Ctx, w.Editor, "shop", "store"))
	w.saveAs(w.Editor, "shop", "topics: []")
	if ended := w.ends(pending, store.StateApplied, ""); ended.Spec != "store" || len(w.steps("store"))+len(w.steps("shop")) > 0 {
		t.Errorf("%s has %q, and the new shop %q", ended.Spec, w.steps("store"), w.steps("shop"))
	}
}

func TestAnArchivedSpecIsFrozenAndKeepsWhatItOwns(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge("topics: [{name: a}]")
	pending := w.propose("topics: [{name: a}, {name: b}]")
	w.NoError(w.Specs.SetArchived(w.Ctx, w.Editor, "shop", true))
	w.Refused(w.Apply(w.Ctx, w.Editor, pending.ID, nil), service.Conflict, "is withdrawn")
	_, saveErr := w.Specs.Save(w.Ctx, w.Editor, specs.Draft{Name: "shop", Text: "topics: []", Base: specs.AnyBase})
	_, proposeErr := w.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: "shop", Cluster: "prod", Reason: "r"})
	w.Refused(saveErr, service.Conflict, "archived")
	w.Refused(proposeErr, service.Conflict, "archived")
	w.saveAs(w.Editor, "other", "topics: [{name: a, disabled: true}]")
	w.finds(w.proposeAs(w.Editor, proposal("other", "prod")), kafka.Error, "spec shop owns it")
	w.NoError(w.Specs.SetArchived(w.Ctx, w.Editor, "shop", false))
	if got := w.steps("shop"); !slices.Equal(got, []string{"create topic b"}) {
		t.Errorf("got %q", got)
	}
}

func TestNarrowingAScope(t *testing.T) {
	w, _ := onFake(t, 0)
	team, narrow := w.Holder("team", on(grants.Editor, "", "a.")), specs.Scope{Prefix: "a."}
	w.converge("topics: [{name: a.x}, {name: b.x}]")
	pending := w.propose("topics: [{name: a.x}, {name: b.x}, {name: b.y}]")
	w.Refused(w.Specs.SetScope(w.Ctx, w.Editor, "shop", narrow), service.Invalid, "topic b.x, which is outside")
	w.saveAs(w.Editor, "shop", "topics: [{name: a.x}]")
	w.Refused(w.Specs.SetScope(w.Ctx, w.Editor, "shop", narrow), service.Invalid, "still owns topic b.x")
	if steps := w.converge("topics: [{name: a.x}]").Plan.Steps; len(steps) != 1 || steps[0].Action != plan.Release {
		t.Fatal(steps)
	}
	w.Refused(w.Specs.SetScope(w.Ctx, team, "shop", narrow), service.NotFound, "no spec named")
	w.NoError(w.Specs.SetScope(w.Ctx, w.Editor, "shop", narrow))

	w.Refused(w.Apply(w.Ctx, w.Editor, pending.ID, nil), service.Conflict, "")
	w.Refused(w.Specs.SetScope(w.Ctx, team, "shop", specs.Scope{Prefix: "a"}), service.Forbidden, "your grants don't cover")
	_, restoreErr := w.Specs.Restore(w.Ctx, team, "shop", 1, 3)
	_, proposeErr := w.Propose(w.Ctx, w.admin, changes.Proposal{Spec: "shop", Revision: 1, Cluster: "prod", Reason: "r"})
	w.Refused(restoreErr, service.Forbidden, "names outside your grants")
	w.Refused(proposeErr, service.Forbidden, "outside the spec's present scope")
	if history := must(w.Specs.History(w.Ctx, team, "shop", 0, 10)); len(history) != 1 || len(must(w.Specs.History(w.Ctx, w.Editor, "shop", 0, 10))) != 3 {
		t.Errorf("the team's history is %+v", history)
	}
}

func TestANewSpecGetsTheScopeThatHoldsItsText(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, servicetest.Fake(t).Properties()), configured(t, "prod", 0, servicetest.Fake(t).Properties()))
	author := w.Holder("author", on(grants.Editor, "dev", ""), on(grants.Editor, "", "a."), on(grants.Editor, "prod", "b."))
	for name, want := range map[string]string{
		"a.x": `names that start with "a." in all clusters`, "b.x": `names that start with "b." in dev, prod`, "c.x": "all names in dev",
	} {
		if got := must(w.Specs.Save(w.Ctx, author, specs.Draft{Name: name, Text: "topics: [{name: " + name + "}]"})).Scope; got.String() != want {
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
	team := w.Holder("team", on(grants.Editor, "", w.prefix))
	for _, template := range specs.Templates() {
		w.saveAs(team, template.ID, must(specs.FromTemplate(template.ID, w.prefix)))
		if change := w.ends(w.proposeAs(team, proposal(template.ID, "prod")), store.StateApplied, ""); change.Steps < 2 || len(change.Plan.Findings) > len(change.Plan.Findings.On(kafka.Consequence).Of(kafka.Note)) {
			t.Errorf("%s: %d steps, %v", template.ID, change.Steps, change.Plan.Findings)
		}
	}
}
