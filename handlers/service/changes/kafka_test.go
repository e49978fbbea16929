package changes_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// These tests run on real Kafka, and set it up and check it with Kafka's own tools.

func TestSpellingsApplyOnce(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	w.converge(string(must(os.ReadFile("../../../kafka/spec/testdata/spellings.yaml"))))
	topics := broker.Topics(t, "")
	if c := topics["2024"].Configs; c["cleanup.policy"] != "compact,delete" || c["min.cleanable.dirty.ratio"] != "1.0E-4" || c["retention.ms"] != "1800000" {
		t.Errorf("topic 2024 has %v", c)
	}
	if topics["ledger"].Configs["retention.ms"] != "9223372036854775807" || topics["no"].Partitions != 1 || topics["no"].Configs["retention.ms"] != "" {
		t.Errorf("got %+v and %+v", topics["ledger"], topics["no"])
	}
	acls := broker.ACLs(t, "billing")
	if len(acls) != 13 || acls[0] != "ALLOW User:CN=billing,OU=Apps,O=Example Ltd CREATE TOPIC LITERAL ledger *" {
		t.Errorf("got %d bindings: %q", len(acls), acls)
	}
}

func TestATopicsWholeLife(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	orders := w.own("NS-orders")
	w.converge("topics: [{name: NS-orders, partitions: 2, others: {retention.ms: 315576000000, segment.ms: 3600000}}, {name: NS-old}, {name: NS-kept}]")
	// Another tool's override, and a reassignment's throttle.
	broker.Run(t, kafkatest.ConfigsTool, "--alter", "--topic", orders, "--add-config", "flush.ms=5000,leader.replication.throttled.replicas=[0:1]")

	w.converge("topics: [{name: NS-orders, partitions: 4, others: {retention.ms: 315576000000, cleanup.policy: []}}, {name: NS-old, disabled: true}]")
	topics := broker.Topics(t, w.prefix)
	grown := topics[orders]
	if _, kept := topics[w.own("NS-kept")]; !kept || len(topics) != 2 || grown.Partitions != 4 {
		t.Errorf("got %+v", topics)
	}
	for name, want := range map[string]string{
		"retention.ms": "315576000000", "segment.ms": "", "flush.ms": "5000", "leader.replication.throttled.replicas": "0:1",
	} {
		if grown.Configs[name] != want {
			t.Errorf("%s is %q, want %q", name, grown.Configs[name], want)
		}
	}
	if policy, set := grown.Configs["cleanup.policy"]; !set || policy != "" {
		t.Errorf("cleanup.policy is %q, %v; want it blank", policy, set)
	}

	fewer := w.propose("topics: [{name: NS-orders, partitions: 1}]")
	w.Refused(w.Apply(w.Ctx, w.Editor, fewer.ID, []string{orders}), service.Conflict, "blocked")
	w.finds(w.propose("topics: [{name: NS-orders, replication.factor: 2}]"), kafka.Error, "2 replicas take as many brokers, and the cluster has 1 live broker")
	w.finds(w.propose("topics: [{name: NS-orders, replication.factor: 2, recreate: true}]"), kafka.Error, "refuses to create topic NS-orders: Unable to replicate")

	recreate := "topics: [{name: NS-orders, partitions: 1, recreate: true}]"
	w.Refused(w.Apply(w.Ctx, w.Editor, w.propose(recreate).ID, nil), service.Conflict, "confirm")
	w.finds(w.converge(recreate), kafka.Warning, "may auto-create topics")
	topics = broker.Topics(t, w.prefix)
	if again := topics[orders]; len(topics) != 2 || again.ID == grown.ID || again.Partitions != 1 || again.Configs["flush.ms"] != "5000" || again.Configs["retention.ms"] != "" {
		t.Errorf("after the recreate: %+v", topics)
	}
}

func TestACLsOfEveryResourceType(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	// Bindings that a careless delete filter would also match, and a principal that ends in a space.
	broker.Run(t, kafkatest.ACLsTool, "--add", "--allow-principal", w.own("User:NS-app"), "--operation", "all", "--topic", w.own("NS-t"), "--topic", "*")
	w.saveAs(w.Editor, "other", `acls: [{resource-type: topic, mask: NS-t, principals: ["User:NS-app "], operations: [read]}]`)
	w.ends(w.proposeAs(w.Editor, proposal("other", "prod")), store.StateApplied, "")

	var text strings.Builder
	for _, entry := range []string{
		"topic, mask: NS-t, operations: [read]",
		"topic, mask: NS-t, operations: [read], resource-pattern: prefixed, permission: deny, hosts: [192.0.2.7]",
		"group, mask: g, operations: [describe_configs]",
		"cluster, mask: kafka-cluster, operations: [cluster-action]",
		"transactional-id, mask: x, operations: [write]",
		"delegation-token, mask: d, operations: [describe]",
		"user, mask: 'User:u', operations: [create_tokens]",
	} {
		fmt.Fprintf(&text, "- {resource-type: %s, principals: [User:NS-app]}\n", entry)
	}
	check := func(want ...string) {
		t.Helper()
		if diff := cmp.Diff(w.own(strings.Join(want, "\n")), strings.Join(broker.ACLs(t, w.prefix), "\n")); diff != "" {
			t.Error(diff)
		}
	}
	others := []string{"ALLOW User:NS-app  READ TOPIC LITERAL NS-t *", "ALLOW User:NS-app ALL TOPIC LITERAL * *", "ALLOW User:NS-app ALL TOPIC LITERAL NS-t *"}
	w.converge("acls:\n" + text.String())
	check(append(others,
		"ALLOW User:NS-app CLUSTER_ACTION CLUSTER LITERAL kafka-cluster *",
		"ALLOW User:NS-app CREATE_TOKENS USER LITERAL User:u *",
		"ALLOW User:NS-app DESCRIBE DELEGATION_TOKEN LITERAL d *",
		"ALLOW User:NS-app DESCRIBE_CONFIGS GROUP LITERAL g *",
		"ALLOW User:NS-app READ TOPIC LITERAL NS-t *",
		"ALLOW User:NS-app WRITE TRANSACTIONAL_ID LITERAL x *",
		"DENY User:NS-app READ TOPIC PREFIXED NS-t 192.0.2.7",
	)...)
	w.finds(w.converge("acls: []"), kafka.Warning, "on topic NS-t takes nothing away: ALLOW User:NS-app all on topic NS-t allows the same")
	check(others...)
}

func TestOnlyOverridesCount(t *testing.T) {
	w, broker := onKafka(t, kafkatest.NoAuthorizer, "")
	broker.Run(t, kafkatest.ConfigsTool, "--alter", "--entity-type", "brokers", "--entity-default", "--add-config", "message.max.bytes=2000000")
	w.converge("topics: [{name: NS-a}]")
	pinned := w.converge("topics: [{name: NS-a, others: {max.message.bytes: 2000000}}]")
	if steps := pinned.Plan.Steps; len(steps) != 1 || steps[0].Fields[0].Before.String() != "2000000 inherited" {
		t.Errorf("got %+v", steps)
	}
}

func TestRefusalsShowBeforeReview(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	w.converge("topics: [{name: NS-a.b_c}]")
	w.finds(w.propose("topics: [{name: NS-a.b.c}]"), kafka.Error, "topic NS-a.b.c collides with the existing topic NS-a.b_c")
	w.finds(w.propose("topics: [{name: NS-new, others: {no.such.config: 1}}]"), kafka.Error, "Unknown topic config name: no.such.config")
	w.finds(w.propose("topics: [{name: NS-a.b_c, others: {segment.ms: 0}}]"), kafka.Error, "refuses to alter topic NS-a.b_c")
	w.finds(w.propose("topics: [{name: NS-new, partitions: 20000}]"), kafka.Error, "refuses to create topic NS-new")
	w.finds(w.propose("topics: [{name: NS-a.b_c, partitions: 20000}]"), kafka.Error, "refuses to add partitions")
	w.finds(w.propose("topics: [{name: NS-new, replication.factor: 30000}]"), kafka.Error, "10000 replicas")
	w.finds(w.propose("topics: [{name: NS-new, others: {min.insync.replicas: 3}}]"), kafka.Warning, "min.insync.replicas 3 but replication factor 1")
	w.propose("topics: [{name: NS-a.b_c, partitions: 5, others: {flush.ms: 7}}]")
	if topics := broker.Topics(t, w.prefix); len(topics) != 1 || topics[w.own("NS-a.b_c")].Partitions != 1 || topics[w.own("NS-a.b_c")].Configs["flush.ms"] != "" {
		t.Errorf("proposing wrote to the cluster: %+v", topics)
	}
	// The name is free by the time it is needed.
	w.converge("topics: [{name: NS-a.b.c}, {name: NS-a.b_c, disabled: true}]")
}

func TestMoreThanTenThousandPartitionsAreSplitIntoCalls(t *testing.T) {
	// Validating takes the same calls as creating, under the same limit, without 12,000 log folders.
	w, _ := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	change := w.propose("topics:\n" + numbered("- {name: NS-%d, partitions: 400}\n", 30))
	if len(change.Plan.Steps) != 30 || len(change.Plan.Findings) > 0 {
		t.Errorf("got %d steps and %v", len(change.Plan.Steps), change.Plan.Findings)
	}
}

const topicAndACL = "topics: [{name: NS-a}]\nacls: [{resource-type: topic, mask: NS-a, principals: [User:app], operations: [read]}]"

func TestWithNoAuthorizer(t *testing.T) {
	w, broker := onKafka(t, kafkatest.NoAuthorizer, "")
	w.finds(w.propose(topicAndACL), kafka.Error, "no authorizer")
	w.converge("topics: [{name: NS-a}]")
	if topics := broker.Topics(t, w.prefix); len(topics) != 1 {
		t.Errorf("got %v", topics)
	}
}

func TestALoginThatMayNotListACLs(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Limited)
	broker.Run(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:limited", "--operation", "all", "--topic", w.prefix, "--resource-pattern-type", "prefixed")
	change := w.propose(topicAndACL)
	w.finds(change, kafka.Error, "not authorized to list ACLs")
	if len(change.Plan.Steps) != 1 {
		t.Errorf("ACLs were planned as if there were none: %v", change.Plan.Steps)
	}
	w.converge("topics: [{name: NS-a, partitions: 2}]")
	w.converge("topics: [{name: NS-a, partitions: 1, recreate: true}]")
	w.finds(w.propose("topics: [{name: out-of-reach, disabled: true}]"), kafka.Error, "may not read topic out-of-reach")
}

func TestRemovingWhatHasBecomeTheLastACLNeedsANewReview(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.OpenByDefault)
	prod := configured(t, "prod", 0, broker.Properties(kafkatest.Admin))
	prod.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: []string{"User:admin"}, From: kafka.FromSettings}
	w := newWorld(t, prod)
	w.converge(topicAndACL)
	other := []string{"--allow-principal", "User:other", "--operation", "read", "--topic", w.own("NS-a")}
	broker.Run(t, kafkatest.ACLsTool, append(other, "--add")...)
	change := w.propose("topics: [{name: NS-a}]")
	broker.Run(t, kafkatest.ACLsTool, append(other, "--remove", "--force")...)
	w.ends(change, store.StateStale, "remove the last ACL on topic NS-a")
}

func TestAChangeTurnsStaleOnlyWhenItsOwnObjectsMove(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	w.converge("topics: [{name: NS-a}, {name: NS-b}]")
	deleting := w.propose("topics: [{name: NS-a, disabled: true}, {name: NS-b}]")
	broker.Run(t, kafkatest.TopicsTool, "--delete", "--topic", w.own("NS-a"))
	broker.Run(t, kafkatest.TopicsTool, "--create", "--topic", w.own("NS-a"))
	w.ends(deleting, store.StateStale, "delete topic NS-a: the topic was deleted and created again")

	altering := w.propose("topics: [{name: NS-a}, {name: NS-b, others: {retention.ms: 1000}}]")
	broker.Run(t, kafkatest.ConfigsTool, "--alter", "--topic", w.own("NS-b"), "--add-config", "flush.ms=5000")
	w.ends(altering, store.StateApplied, "")
	if topics := broker.Topics(t, w.prefix); len(topics) != 2 {
		t.Errorf("got %v", topics)
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
