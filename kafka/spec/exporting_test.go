package spec_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

func exportedTopic(name string, overrides ...string) kafka.Topic {
	topic := kafka.Topic{
		Name: name, Partitions: 3, ReplicationFactor: 2, MostReplicas: 2, Overrides: map[string]string{},
		Inherited: map[string]string{"max.message.bytes": "1048588", "cleanup.policy": "delete", "retention.ms": "604800000", "min.insync.replicas": "1", "segment.ms": "5"},
	}
	for pair := range slices.Chunk(overrides, 2) {
		topic.Overrides[pair[0]] = pair[1]
		delete(topic.Inherited, pair[0])
	}
	return topic
}

func exportedACL(mask, principal, host string, operation kafka.Operation) kafka.ACL {
	return kafka.ACL{
		Resource:  kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: mask},
		Principal: principal, Host: host, Operation: operation, Permission: kafka.Allow,
	}
}

// exportAdopts exports, and has the planner judge the text against the objects that it came from.
func exportAdopts(t *testing.T, topics []kafka.Topic, acls []kafka.ACL, options spec.ExportOptions) spec.Exported {
	t.Helper()
	exported, err := spec.Export(topics, acls, options)
	if err != nil {
		t.Fatal(err)
	}
	parsed, findings := spec.Check([]byte(exported.Text))
	state := &kafka.State{Topics: map[string]kafka.Topic{}, ACLs: map[kafka.ACL]bool{}, ACLAccess: kafka.ACLsListed}
	state.Quotas, state.QuotaAccess = options.Quotas, kafka.QuotasListed
	for _, topic := range topics {
		if options.Koc && topic.Overrides != nil {
			// That form names effective values.
			effective := maps.Clone(topic.Inherited)
			maps.Copy(effective, topic.Overrides)
			topic.Overrides = effective
		}
		state.Topics[topic.Name] = topic
	}
	for _, acl := range acls {
		state.ACLs[acl] = true
	}
	made := plan.Make(plan.Input{Spec: "s", Desired: parsed.For("prod"), State: state})
	if findings.HasError() || made.Blocked() || len(made.Steps) != exported.Topics+exported.Bindings+exported.Quotas ||
		slices.ContainsFunc(made.Steps, func(s plan.Step) bool { return s.Action != plan.Adopt }) {
		t.Fatalf("the plan does more or less than adopt: %v %v %+v\n%s", findings, made.Findings, made.Steps, exported.Text)
	}
	if exported.Bindings+len(exported.LeftOut) < len(state.ACLs) {
		t.Fatalf("of %d bindings, some went without a word:\n%s", len(state.ACLs), exported.Text)
	}
	// The validator is slow, so a large export takes its turn.
	if len(acls) < 10 || len(exported.Text)%16 == 0 {
		mustFitJSONSchema(t, exported.Text)
	}
	for _, sentence := range exported.LeftOut {
		if !strings.Contains(exported.Text, "# - "+sentence+"\n") {
			t.Fatalf("no comment says %q:\n%s", sentence, exported.Text)
		}
	}
	return exported
}

func TestExportIsTidy(t *testing.T) {
	uneven := exportedTopic("2024", "cleanup.policy", "", "leader.replication.throttled.replicas", "0:1")
	uneven.MostReplicas = 3
	denied := exportedACL("no", "User:CN=app,OU=ops", "10.0.0.1", kafka.OpAll)
	denied.Permission, denied.Pattern = kafka.Deny, kafka.Prefixed
	got := exportAdopts(t,
		[]kafka.Topic{exportedTopic("orders", "min.cleanable.dirty.ratio", "1.0E-4", "cleanup.policy", "delete,compact"), uneven, exportedTopic("__consumer_offsets"), {Name: "unread"}},
		[]kafka.ACL{
			exportedACL("*", "User:b", "*", kafka.OpRead), exportedACL("*", "User:b", "*", kafka.OpDescribe),
			exportedACL("*", "User:a", "*", kafka.OpRead), exportedACL("*", "User:a", "*", kafka.OpDescribe),
			exportedACL("*", "User:c", "*", kafka.OpDescribe), denied, exportedACL("x", "bob\ntopics: []", "*", kafka.OpRead),
		},
		spec.ExportOptions{Clusters: []string{"prod"}, Heading: "From prod.\u2028acls: []\nSecond line."})
	const want = `# From prod.\u2028acls: []
# Second line.

# Not in this file:
# - The replication factor of topic 2024 is left out, since its partitions have 2 to 3 replicas.
# - Topic unread is left out, since its configs could not be read; that takes describeconfigs on it.
# - ALLOW "bob\ntopics: []" read on topic x is left out: principal "bob\ntopics: []" has no type.

clusters: [prod]

topics:
  - name: "2024"
    partitions: 3
    others:
      cleanup.policy: []
  - name: orders
    replication.factor: 2
    partitions: 3
    others:
      cleanup.policy: "compact,delete"
      min.cleanable.dirty.ratio: 1.0E-4

acls:
  - resource-type: topic
    mask: "*"
    principals: ["User:a", "User:b"]
    operations: [describe, read]
  - resource-type: topic
    mask: "*"
    principals: ["User:c"]
    operations: [describe]
  - resource-type: topic
    mask: "no"
    resource-pattern: PREFIXED
    principals: ["User:CN=app,OU=ops"]
    operations: [all]
    hosts: ["10.0.0.1"]
    permission: DENY
`
	if got.Text != want || got.Topics != 2 || got.Bindings != 6 {
		t.Errorf("got %d topics and %d bindings in\n%s", got.Topics, got.Bindings, got.Text)
	}
}

func TestExportForKocWritesEveryKey(t *testing.T) {
	topics, acls := []kafka.Topic{exportedTopic("orders", "retention.ms", "-1", "preallocate", "true")}, []kafka.ACL{exportedACL("orders", "User:a", "*", kafka.OpRead)}
	const want = `topics:
  - name: orders
    disabled: false
    recreate: false
    replicationFactor: 2
    partitions: 3
    others:
      cleanup.policy: delete
      max.message.bytes: 1048588
      min.insync.replicas: 1
      preallocate: true
      retention.ms: -1

acls:
  - resourceType: topic
    mask: orders
    resourcePattern: LITERAL
    principals:
      - "User:a"
    operations:
      - read
    hosts:
      - "*"
    permission: ALLOW
    disabled: false

expectations:
  principals:
    - "User:a"
`
	if got := exportAdopts(t, topics, acls, spec.ExportOptions{Koc: true}); got.Text != want {
		t.Errorf("got\n%s", got.Text)
	}
	if got := exportAdopts(t, topics, acls, spec.ExportOptions{Koc: true, NoReplicationFactor: true}); got.Text != strings.Replace(want, "    replicationFactor: 2\n", "", 1) {
		t.Errorf("without the replication factor, got\n%s", got.Text)
	}
	if got := exportAdopts(t, nil, nil, spec.ExportOptions{Koc: true}); got.Text != "topics: []\n" {
		t.Errorf("an empty cluster gives %q", got.Text)
	}
}

func TestExportNamesWhatASpecCannotHold(t *testing.T) {
	pointless := exportedACL("g", "User:a", "*", kafka.OpWrite)
	pointless.Type = kafka.ResourceGroup
	got := exportAdopts(t,
		[]kafka.Topic{exportedTopic("a.b", "compression.type", "", "segment.ms", "1_0"), exportedTopic("a_b")},
		[]kafka.ACL{pointless, exportedACL("t", "User:b", "*", "producer"), exportedACL("t", "User:c", "", kafka.OpRead), exportedACL("t", "User:d\xff", "*", kafka.OpRead)},
		spec.ExportOptions{})
	causes := []string{"has no value", `the value "1_0"`, "for that of a.b", "write is not an operation on a group", "doesn't know that kind", "host is empty", "not UTF-8"}
	if got.Topics != 1 || got.Bindings != 0 || !slices.EqualFunc(got.LeftOut, causes, strings.Contains) {
		t.Errorf("got\n%s", got.Text)
	}
}

func TestExportGivesNoTextThatItCannotReadBack(t *testing.T) {
	if got, err := spec.Export(nil, nil, spec.ExportOptions{Clusters: []string{"\xff"}}); err == nil || got.Text != "" {
		t.Errorf("a cluster name that isn't UTF-8 gave %q, %v", got.Text, err)
	}
	if got, err := spec.Export([]kafka.Topic{exportedTopic("a"), exportedTopic("a", "retention.ms", "1")}, nil, spec.ExportOptions{}); err == nil {
		t.Errorf("two topics of one name gave %q", got.Text)
	}
}

func exportPick[T any](random *rand.Rand, items ...T) T {
	return items[random.IntN(len(items))]
}

func TestExportHoldsExactlyWhatItIsGivenInAnyOrder(t *testing.T) {
	names := []string{"2024", "no", "null", "1.10", "-", "0x1F", "_a", "1e3", "Off", "2001-01-01"}
	masks := append([]string{"*", "~", " a", "a: b", "#", "[x]", "<<", "é\U0001F600"}, names...)
	principals := []string{"User:*", "User:CN=a, OU=b", "User: a ", "User:a\nb\r", `User:"a" 'b' \n`, "Group:a\u2028\u0085\ufeff\t"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var topics []kafka.Topic
		for _, name := range names[:random.IntN(len(names)+1)] {
			topics = append(topics, exportedTopic(name,
				"cleanup.policy", exportPick(random, "", "compact", "delete, compact"), "retention.ms", exportPick(random, "-1", "9223372036854775807"),
				"min.cleanable.dirty.ratio", exportPick(random, "1.0E-4", "0.5", "1.0"), "vendor.placement", exportPick(random, "", `{"a": [1]}`, "null", "b,a", "010")))
		}
		distinct := map[kafka.ACL]bool{}
		for range 3 {
			on := exportPick(random, kafka.ResourceTypes()...)
			resource := kafka.Resource{Type: on, Pattern: exportPick(random, kafka.Literal, kafka.Prefixed), Name: exportPick(random, masks...)}
			if on == kafka.ResourceCluster {
				resource.Name = kafka.ClusterResourceName
			}
			for range random.IntN(80) {
				distinct[kafka.ACL{
					Resource: resource, Principal: exportPick(random, principals...), Host: exportPick(random, "*", "10.0.0.1", "::1"),
					Operation: exportPick(random, on.Operations()...), Permission: exportPick(random, kafka.Allow, kafka.Allow, kafka.Deny),
				}] = true
			}
		}
		acls, options := slices.SortedFunc(maps.Keys(distinct), kafka.CompareACLs), spec.ExportOptions{Koc: seed%2 == 0}
		first := exportAdopts(t, topics, acls, options)
		if first.Topics != len(topics) || first.Bindings != len(acls) || len(first.LeftOut) > 0 {
			t.Fatalf("seed %d: something is left out:\n%s", seed, first.Text)
		}
		slices.Reverse(topics)
		acls = append(acls, acls...)
		random.Shuffle(len(acls), func(i, j int) { acls[i], acls[j] = acls[j], acls[i] })
		if second := exportAdopts(t, topics, acls, options); second.Text != first.Text {
			t.Fatalf("seed %d: another order gives another text:\n%s\n%s", seed, first.Text, second.Text)
		}
	}
}

func FuzzExport(f *testing.F) {
	f.Add("orders", "retention.ms", "1_000", "User:a", "*", "read", uint8(0))
	f.Add("a\n- name: b", "partitions", "1", "User:\xff", "", "producer", uint8(1))
	f.Add("no", "preallocate", "yes", "User:“a”", "\x00", "unknown-40", uint8(2))
	f.Add("null", "cleanup.policy", ",", "User:\ufffd", "h", "clusteraction", uint8(3))
	f.Add("1.10", "retention.mss", "", "User:", "a\u2028b", "write", uint8(7))
	f.Add("a", "min.cleanable.dirty.ratio", "NaN", "User:a", "*", "idempotentwrite", uint8(6))
	f.Add("a", "vendor.tier", "0\x05", "User:a", "*", "read", uint8(0))
	f.Add("a", "cleanup.policy", "compact\x05,\x01", "User:a", "*", "read", uint8(0))
	f.Add("a", "compression.type", "\x05", "User:a", "*", "read", uint8(0))
	f.Fuzz(func(t *testing.T, name, config, value, principal, host, operation string, kind uint8) {
		acl := exportedACL(name, principal, host, kafka.Operation(operation))
		acl.Type = kafka.ResourceTypes()[int(kind)%len(kafka.ResourceTypes())]
		other := acl
		other.Principal, other.Host = "User:other", kafka.Wildcard
		exportAdopts(t, []kafka.Topic{exportedTopic(name, config, value)}, []kafka.ACL{acl, other}, spec.ExportOptions{Koc: kind%2 == 1, Heading: value})
	})
}
