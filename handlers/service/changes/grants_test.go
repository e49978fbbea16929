package changes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

func on(role grants.Role, cluster, prefix string) grants.Grant {
	return grants.Grant{Role: role, Cluster: cluster, Prefix: prefix}
}

func (w *world) withdrawGrants(of service.Actor) {
	for _, grant := range must(w.DB.Grants(w.Ctx)) {
		if grant.Person == of.Name {
			w.NoError(w.Accounts.WithdrawGrant(w.Ctx, service.Operator(), grant.ID))
		}
	}
}

func (w *world) hasTopic(name string) bool {
	return !must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{Topics: []string{name}})).Absent[name]
}

func TestAChangeWaitsForThoseWhoCanApproveAllOfIt(t *testing.T) {
	w, _ := onFake(t, 1)
	change := w.propose("topics: [{name: a.x}, {name: b.x}]")
	for name, c := range map[string]struct {
		held    []grants.Grant
		refusal service.Kind
	}{
		"half":      {[]grants.Grant{on(grants.Approver, "", "a.")}, service.NotFound},
		"half-role": {[]grants.Grant{on(grants.Approver, "", "a."), on(grants.Editor, "", "")}, service.Forbidden},
		"too-deep":  {[]grants.Grant{on(grants.Approver, "", "a."), on(grants.Approver, "", "b.xy")}, service.NotFound},
	} {
		person := w.Holder(name, c.held...)
		if inbox := must(w.Inbox(w.Ctx, person)); inbox.Count() != 0 {
			t.Errorf("%s has %+v", name, inbox)
		}
		w.Refused(w.approve(person, change), c.refusal, "")
		w.Refused(w.Reject(w.Ctx, person, change.ID, "No"), c.refusal, "")
	}
	both := w.Holder("both", on(grants.Approver, "", "a."), on(grants.Approver, "prod", "b."))
	if inbox := must(w.Inbox(w.Ctx, both)); len(inbox.Review) != 1 {
		t.Fatalf("got %+v", inbox)
	}
	w.NoError(w.approve(both, change))
	w.Refused(w.Apply(w.Ctx, w.Holder("partial", on(grants.Editor, "", "a."), on(grants.Viewer, "", "")), change.ID, nil), service.Forbidden, "for every step")
	w.ends(change, store.StateApplied, "")
}

func TestProposingTakesTheEditorRoleOnThatCluster(t *testing.T) {
	w := newWorld(t, configured(t, "dev", 0, servicetest.Fake(t).Properties()), configured(t, "prod", 0, servicetest.Fake(t).Properties()))
	w.saveAs(w.Editor, "shop", "topics: [{name: a.x}, {name: b.x}]")
	propose := func(by service.Actor, spec, cluster string) error {
		_, err := w.Propose(w.Ctx, by, changes.Proposal{Spec: spec, Cluster: cluster, Reason: "A test"})
		return err
	}
	developer := w.Holder("developer", on(grants.Editor, "dev", ""), on(grants.Viewer, "", ""))
	w.NoError(propose(developer, "shop", "dev"))
	w.Refused(propose(developer, "shop", "prod"), service.Forbidden, "editor role on all names in prod")
	w.Refused(propose(w.Holder("half", on(grants.Editor, "", "a."), on(grants.Viewer, "", "")), "shop", "prod"), service.Forbidden, "for every step")
	w.saveAs(developer, "own", "topics: [{name: c}]")
	w.Refused(propose(w.admin, "own", "prod"), service.Forbidden, "scope doesn't include prod")
}

func TestAGrantWithdrawnAfterApprovalStopsTheApply(t *testing.T) {
	for _, c := range []struct{ whose, refusal, failure string }{
		{"author", "no longer has the grants for it", "no longer has the grants for it"},
		{"reviewer", "needs 1 approval and has 0", "needs 1 approval and has 0"},
		{"applier", "your grants don't cover", "no longer has the grants to apply"},
	} {
		for _, queued := range []bool{false, true} {
			w, fake := onFake(t, 1)
			people := map[string]service.Actor{
				"author": w.Holder("author", on(grants.Editor, "", "a.")), "reviewer": w.Holder("reviewer", on(grants.Approver, "prod", "a.")),
				"applier": w.Holder("applier", on(grants.Editor, "prod", "a.")),
			}
			w.saveAs(people["author"], "shop", "topics: [{name: a.x}]")
			change := w.proposeAs(people["author"], proposal("shop", "prod"))
			w.NoError(w.approve(people["reviewer"], change))
			if queued {
				// The grant goes after Apply was pressed, while the plan is being checked again.
				fake.ControlKey(int16(kmsg.CreateTopics), func(kmsg.Request) (kmsg.Response, error, bool) {
					w.withdrawGrants(people[c.whose])
					fake.DropControl()
					return nil, nil, false
				})
				w.NoError(w.Apply(w.Ctx, people["applier"], change.ID, nil))
				if ended := w.Await(change.ID); ended.State != store.StateFailed || !strings.Contains(ended.Events[len(ended.Events)-1].Text, c.failure) {
					t.Errorf("without the %s's grant: %s, %+v", c.whose, ended.State, ended.Events)
				}
			} else {
				w.withdrawGrants(people[c.whose])
				if err := w.Apply(w.Ctx, people["applier"], change.ID, nil); err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("without the %s's grant: %v", c.whose, err)
				}
			}
			if w.hasTopic("a.x") {
				t.Errorf("without the %s's grant, the topic was created", c.whose)
			}
		}
	}
}

func TestADisabledApproversApprovalStopsCounting(t *testing.T) {
	w, _ := onFake(t, 1)
	change := w.propose("topics: [{name: a}]")
	w.NoError(w.approve(w.approver, change))
	w.NoError(w.Accounts.SetDisabled(w.Ctx, w.admin, w.approver.Name, true))
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "has 0")
}

func allowingEmergency(c config.Cluster) config.Cluster {
	c.Emergency = true
	return c
}

func TestEmergencyApply(t *testing.T) {
	fake := servicetest.Fake(t)
	w := newWorld(t, allowingEmergency(configured(t, "prod", 1, fake.Properties())))
	w.NoError(fake.CreateTopic("old", 1, nil))
	writer := w.person("writer", grants.Approver)
	w.saveAs(writer, "shop", "topics: [{name: old, disabled: true}]")
	change := w.proposeAs(w.Editor, proposal("shop", "prod"))
	w.Refused(w.ApplyInEmergency(w.Ctx, w.approver, change.ID, "Disk full", []string{"old"}), service.Forbidden, "admin role")
	w.Refused(w.ApplyInEmergency(w.Ctx, w.admin, change.ID, " ", []string{"old"}), service.Invalid, "reason for the emergency")
	w.Refused(w.ApplyInEmergency(w.Ctx, w.admin, change.ID, "Disk full", nil), service.Conflict, "confirm it")
	w.Refused(w.Review(w.Ctx, w.approver, change.ID, ""), service.Conflict, "not an emergency apply")
	w.NoError(w.ApplyInEmergency(w.Ctx, w.admin, change.ID, "Disk full", []string{"old"}))
	if change = w.Await(change.ID); change.State != store.StateApplied || change.Emergency != "Disk full" || w.hasTopic("old") {
		t.Fatalf("got %+v", change.Change)
	}
	var marked []string
	for _, entry := range must(w.DB.Entries(w.Ctx, store.AuditFilter{Text: store.EmergencyMark, Limit: 10})) {
		if entry.Outcome == store.OutcomeOK {
			marked = append(marked, entry.Action)
		}
	}
	if !slices.Equal(marked, []string{"change.applied", "topic.delete", "change.emergency"}) {
		t.Errorf("the audit log marks %v", marked)
	}

	// It doesn't launder the writer's revision for the next change either.
	w.Refused(w.approve(writer, w.propose("topics: [{name: new}]")), service.Forbidden, "a revision that you wrote")
	waiting := func(of service.Actor) int { return len(must(w.Inbox(w.Ctx, of)).Emergencies) }
	if waiting(w.approver) != 1 || waiting(w.admin) != 0 || waiting(writer) != 0 {
		t.Error("it waits for the wrong people")
	}
	w.Refused(w.Review(w.Ctx, w.admin, change.ID, ""), service.Forbidden, "you applied this")
	w.Refused(w.Review(w.Ctx, writer, change.ID, ""), service.Forbidden, "a revision that you wrote")
	w.NoError(w.Comment(w.Ctx, w.approver, change.ID, "Looking"))
	if waiting(w.approver) != 1 {
		t.Error("a comment passed for a review")
	}
	w.NoError(w.Review(w.Ctx, w.approver, change.ID, "It was right"))
	if change = w.get(change.ID); waiting(w.approver) != 0 || change.Reviewer != "approver" || change.Emergency == "" {
		t.Errorf("after the review: %+v", change.Change)
	}
}

func TestAnEmergencySkipsNoOtherCheck(t *testing.T) {
	fake, strict := servicetest.Fake(t), servicetest.Fake(t).Properties()
	w := newWorld(t, allowingEmergency(configured(t, "prod", 1, fake.Properties())),
		configured(t, "strict", 1, strict), allowingEmergency(configured(t, "side-door", 1, strict)))
	w.saveAs(w.Editor, "shop", "topics: [{name: a, partitions: 2}]")
	for _, name := range []string{"side-door", "strict"} {
		w.Refused(w.ApplyInEmergency(w.Ctx, w.admin, w.proposeAs(w.Editor, proposal("shop", name)).ID, "Now", nil), service.Forbidden, "doesn't allow")
	}
	change := w.proposeAs(w.Editor, proposal("shop", "prod"))
	w.NoError(fake.CreateTopic("a", 3, nil))
	w.NoError(w.ApplyInEmergency(w.Ctx, w.admin, change.ID, "Now", nil))
	if state := w.Await(change.ID).State; state != store.StateStale {
		t.Errorf("the change is %s", state)
	}
	w.Refused(w.ApplyInEmergency(w.Ctx, w.admin, w.proposeAs(w.Editor, proposal("shop", "prod")).ID, "Now", nil), service.Conflict, "blocked")
}
