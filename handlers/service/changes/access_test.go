package changes_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// limitedACL adds or removes a binding of the limited user with Kafka's own tool.
func limitedACL(t *testing.T, broker *kafkatest.Broker, action string, args ...string) {
	t.Helper()
	broker.RunWarm(t, kafkatest.ACLsTool, append([]string{action, "--force", "--allow-principal", "User:limited"}, args...)...)
}

// onceKnown waits for a broker to learn of an ACL.
func onceKnown(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("never: " + what)
		}
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "AuthorizationException") {
		t.Errorf("the client got %v, not a refusal", err)
	}
}

func TestAClientGainsAndLosesWhatWasForetold(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	client, topic := broker.Java(t, broker.Properties(kafkatest.Limited)), w.own("NS-a")
	const topics, byName = "topics: [{name: NS-a}]\nacls:\n", "- {resource-type: topic, mask: NS-a, principals: [User:limited], operations: [write]}\n"
	const byPrefix = "- {resource-type: topic, mask: NS-, resource-pattern: prefixed, principals: [User:limited], operations: [write]}\n"
	w.converge("topics: [{name: NS-a}]")
	wantRefusal(t, client.Produce(topic, "before"))

	w.finds(w.converge(topics+byName+byPrefix), kafka.Note, `User:limited gains write and describe on topics that start with "NS-" (1 listed now)`)
	w.NoError(client.Produce(topic, "gained"))

	w.finds(w.converge(topics+byPrefix), kafka.Warning, "on topic NS-a takes nothing away: ALLOW User:limited write on topic prefix NS- allows the same")
	w.NoError(client.Produce(topic, "kept"))

	// The console's login is a super user that nothing says is one, and a DENY for everyone doesn't block.
	denied := w.converge(topics + byPrefix + "- {resource-type: topic, mask: NS-a, principals: ['User:*'], operations: [describe], permission: deny}")
	w.finds(denied, kafka.Warning, "describe on topic NS-a; without describe, clients can't use the rights that are left")
	wantRefusal(t, client.Produce(topic, "lost"))

	w.converge(topics + byPrefix)
	w.finds(w.converge("topics: [{name: NS-a}]"), kafka.Warning, "User:limited loses write and describe on topics that start with")
	wantRefusal(t, client.Produce(topic, "lost"))
}

// removeAllACLs leaves nothing by which the broker could tell a super user from another login.
func (w *world) removeAllACLs(broker *kafkatest.Broker) {
	all := kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Operations(kadm.OpAny).Allow().AllowHosts().Deny().DenyHosts()
	must(newApplications(w, broker.Properties(kafkatest.Admin)).admin.DeleteACLs(w.Ctx, all))
	onceKnown(w.TB, "no ACL is listed", func() bool { return len(must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true})).ACLs) == 0 })
}

func TestTheFirstACLShutsOthersOutAndTheLastLetsThemIn(t *testing.T) {
	w, broker := onKafka(t, kafkatest.OpenByDefault, kafkatest.Admin)
	client, topic := broker.Java(t, broker.Properties(kafkatest.Limited)), w.own("NS-a")
	w.removeAllACLs(broker)
	w.converge("topics: [{name: NS-a}]")
	w.NoError(client.Produce(topic, "open"))

	first := w.converge(topicAndACL)
	w.finds(first, kafka.Warning, "is true, which is not known, the first ACL on topic NS-a ends what was open to all")
	w.finds(first, kafka.Warning, "describeconfigs on topic NS-a, unless it is a super user; it needs that to plan the topics that specs own. Whether it is one is unknown")
	wantRefusal(t, client.Produce(topic, "closed"))

	w.finds(w.converge("topics: [{name: NS-a}]"), kafka.Warning, "removing the last ACL on topic NS-a opens it to all")
	w.NoError(client.Produce(topic, "open again"))
}

func TestAFirstACLThatWouldHideATopicFromTheConsoleIsBlocked(t *testing.T) {
	w, broker := onKafka(t, kafkatest.OpenByDefault, kafkatest.Limited)
	w.removeAllACLs(broker)
	// That the broker refuses the login the rest there shows it to be no super user.
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:*", "--operation", "read", "--topic", w.own("NS-other"))
	onceKnown(t, "the ACL is listed", func() bool { return len(must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true})).ACLs) > 0 })
	w.converge("topics: [{name: NS-a}]")
	change := w.propose(topicAndACL)
	w.finds(change, kafka.Error, "lockout: the console's login User:limited loses describe and describeconfigs on topic NS-a")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "blocked")
	if spared := w.propose(strings.Replace(topicAndACL, "[User:app], operations: [read]", "[User:limited], operations: [describe, describeconfigs]", 1)); spared.Plan.Blocked() {
		t.Errorf("with an ALLOW for the console: %v", spared.Plan.Findings)
	}

	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:app", "--operation", "read", "--topic", w.own("NS-a"))
	var hidden changes.Detail
	onceKnown(t, "the topic is hidden", func() bool {
		hidden = w.propose(topicAndACL)
		return strings.Contains(fmt.Sprint(hidden.Plan.Findings), w.own("may not read topic NS-a"))
	})
	for _, step := range hidden.Plan.Steps {
		if step.Writes() {
			t.Errorf("a hidden topic was taken for a deleted one: %v", step)
		}
	}
}

func TestALockoutBlocksAlsoWhenItArisesAfterTheReview(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Limited)
	alter, all := []string{"--cluster", "--operation", "alter"}, []string{"--cluster", "--operation", "all"}
	has := func(count int) func() bool {
		return func() bool {
			listed := 0
			for acl := range must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true})).ACLs {
				if acl.Principal == "User:limited" && acl.Type == kafka.ResourceCluster {
					listed++
				}
			}
			return listed == count
		}
	}
	limitedACL(t, broker, "--add", alter...)
	limitedACL(t, broker, "--add", all...)
	onceKnown(t, "both ACLs are listed", has(2))
	const removal = "acls: [{resource-type: cluster, mask: kafka-cluster, principals: [User:limited], operations: [alter], disabled: true}]"
	harmless := w.propose(removal)
	w.finds(harmless, kafka.Warning, "takes nothing away")

	limitedACL(t, broker, "--remove", all...)
	onceKnown(t, "one ACL is left", has(1))
	w.ends(harmless, store.StateStale, "lockout: the console's login User:limited loses alter and describe on the cluster")
	blocked := w.propose(removal)
	w.Refused(w.Apply(w.Ctx, w.Editor, blocked.ID, nil), service.Conflict, "blocked")
	if strings.Contains(fmt.Sprint(blocked.Plan.Findings), "If it is a super user") {
		t.Errorf("the broker refuses the login, yet: %v", blocked.Plan.Findings)
	}
	const byHost = "acls:\n- {resource-type: cluster, mask: kafka-cluster, principals: [User:limited], operations: [alter], permission: deny, hosts: [%s]}"
	w.finds(w.propose(fmt.Sprintf(byHost, "127.0.0.1")), kafka.Error, "from 127.0.0.1, its address at this end")
	w.finds(w.propose(fmt.Sprintf(byHost, "192.0.2.7")), kafka.Warning, "if brokers see it at 192.0.2.7")

	limitedACL(t, broker, "--remove", alter...)
	onceKnown(t, "the console is locked out", func() bool {
		return must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true})).ACLAccess == kafka.ACLsDenied
	})
}

func TestAStreamsReadLoginIsNotLockedOut(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	prod := configured(t, "prod", 0, broker.Properties(kafkatest.Admin))
	prod.Read = new(kafkatest.Settings(t, broker.Properties(kafkatest.Limited)))
	w := newWorld(t, prod, configured(t, "dr", 0, servicetest.Fake(t).Properties()))
	const topics = "topics: [{name: NS-a}]\n"
	w.converge(topics + "acls: [{resource-type: topic, mask: NS-a, principals: [User:limited], operations: [read]}, {resource-type: group, mask: NS-g, principals: [User:limited], operations: [read]}]")
	stream := func(text string) {
		w.saveAs(w.admin, "copies", text)
		id := must(w.Propose(w.Ctx, w.admin, changes.Proposal{Spec: "copies", Cluster: "dr", Reason: "A test"}))
		w.NoError(w.Apply(w.Ctx, w.admin, id, nil))
		if change := w.Await(id); change.State != store.StateApplied {
			t.Fatal(change.Events)
		}
	}
	stream("streams: [{name: copy, source: prod, topics: [NS-a], group-id: NS-g}]")
	change := w.propose(topics)
	w.finds(change, kafka.Error, "the read login User:limited loses read and describe on topic NS-a; stream copy needs that to read its source")
	w.finds(change, kafka.Error, "on group NS-g; stream copy needs that to keep its checkpoints")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "blocked")
	team := w.Holder("team", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: w.prefix})
	if seen := must(w.Get(w.Ctx, team, change.ID)).Plan; !seen.Blocked() || strings.Contains(fmt.Sprint(seen.Findings), "stream copy") {
		t.Errorf("a team that doesn't see the stream reads %v", seen.Findings)
	}

	client := broker.Java(t, broker.Properties(kafkatest.Limited))
	must(client.Consume(w.own("NS-g"), w.own("NS-a")))
	stream("streams: []")
	w.converge(topics)
	_, err := client.Consume(w.own("NS-g"), w.own("NS-a"))
	wantRefusal(t, err)
}

func TestATeamIsNotToldWhomWiderACLsName(t *testing.T) {
	w, _ := onFake(t, 0)
	w.converge("acls: [{resource-type: topic, mask: '*', principals: [User:backup], operations: [read]}]")
	team := w.Holder("team", grants.Grant{Role: grants.Editor, Cluster: "prod", Prefix: "team."})
	draft := specs.Draft{Name: "team", Base: specs.AnyBase, Text: "acls: [{resource-type: topic, mask: team.a, principals: ['User:*'], operations: [read], permission: deny}]"}
	must(w.Specs.Save(w.Ctx, team, draft))
	change := w.proposeAs(team, proposal("team", "prod"))
	w.finds(change, kafka.Warning, "User:backup loses read on topic team.a")
	for _, findings := range []kafka.Findings{must(w.Get(w.Ctx, team, change.ID)).Plan.Findings, must(w.Preview(w.Ctx, team, draft, "prod")).Plan.Findings} {
		if all := fmt.Sprintf("%#v", findings); strings.Contains(all, "backup") || !strings.Contains(all, "1 principal that ACLs outside your grants name loses read on topic team.a") {
			t.Errorf("the team reads %s", all)
		}
	}
}
