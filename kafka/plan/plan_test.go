package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// world is a cluster with one topic, orders, and the claims on it.
type world struct {
	overrides map[string]string
	acls      string
	claims    []plan.Claim
	options   plan.Options
	change    func(*kafka.State)
}

func desire(t *testing.T, text string) spec.Desired {
	t.Helper()
	parsed, findings := spec.Parse([]byte(text))
	if findings.HasError() {
		t.Fatal(findings)
	}
	return parsed.For("prod")
}

func (w world) plan(t *testing.T, text string) *plan.Plan {
	t.Helper()
	orders := kafka.Topic{
		Name: "orders", ID: "id-1", Partitions: 6, ReplicationFactor: 2, MostReplicas: 2,
		Overrides: map[string]string{}, Inherited: map[string]string{"retention.ms": "604800000", "max.message.bytes": "5000000"},
	}
	for name, value := range w.overrides {
		orders.Overrides[name] = value
	}
	state := &kafka.State{
		ClusterID: "cluster-1", Principal: "User:console", Topics: map[string]kafka.Topic{"orders": orders},
		Absent: map[string]bool{}, Denied: map[string]bool{}, ACLAccess: kafka.ACLsListed, ACLs: map[kafka.ACL]bool{},
	}
	for _, binding := range desire(t, "acls: ["+w.acls+"]").ACLs {
		state.ACLs[binding.ACL] = true
	}
	if w.change != nil {
		w.change(state)
	}
	desired := desire(t, text)
	for _, topic := range desired.Topics {
		state.Absent[topic.Name] = !state.Knows(topic.Name)
	}
	return plan.Make(plan.Input{Spec: "mine", Revision: "1", Desired: desired, Claims: w.claims, State: state, Options: w.options})
}

// owns takes pairs of field and value.
func owns(owner string, fields ...string) []plan.Claim {
	object := plan.Object{Kind: plan.KindTopic, Key: "orders"}
	claims := []plan.Claim{{Spec: owner, Object: object}}
	for pair := range slices.Chunk(fields, 2) {
		claims = append(claims, plan.Claim{Spec: owner, Object: object, Field: pair[0], Value: pair[1]})
	}
	return claims
}

func grant(operations string, more ...string) string {
	return "{resource-type: topic, mask: orders, principals: [User:a], operations: [" + operations + "], " + strings.Join(more, ", ") + "}"
}

func ownsACLs(t *testing.T, owner, entries string) []plan.Claim {
	t.Helper()
	var claims []plan.Claim
	for _, binding := range desire(t, "acls: ["+entries+"]").ACLs {
		claims = append(claims, plan.Claim{Spec: owner, Object: plan.Object{Kind: plan.KindACL, Key: binding.Key()}})
	}
	return claims
}

func steps(p *plan.Plan) []string {
	var lines []string
	for _, step := range p.Steps {
		line := step.String()
		for _, field := range step.Fields {
			line += ", " + field.Name + " " + field.Before.String() + " > " + field.After.String()
		}
		lines = append(lines, line)
	}
	return lines
}

func TestPlans(t *testing.T) {
	hourly := map[string]string{"retention.ms": "3600000"}
	mine, theirs := owns("mine", "retention.ms", "3600000"), owns("theirs", "retention.ms", "3600000")
	read := grant("read")
	const deleteOrders = "delete topic orders, partitions 6 > not set, replication.factor 2 > not set"
	for name, c := range map[string]struct {
		world
		spec     string
		steps    []string
		findings []string
	}{
		"a new topic": {
			spec:  "topics: [{name: new, partitions: 3, others: {retention.ms: 1}}]",
			steps: []string{"create topic new, partitions not set > 3, retention.ms not set > 1"},
		},
		"a topic that is already right is adopted": {spec: "topics: [{name: orders, partitions: 6}]", steps: []string{"adopt topic orders"}},
		"an owned topic that is right needs nothing": {
			world: world{overrides: hourly, claims: mine}, spec: "topics: [{name: orders, others: {retention.ms: 3.6e6}}]",
		},
		"naming an inherited value pins it": {
			spec:  "topics: [{name: orders, others: {retention.ms: 604800000}}]",
			steps: []string{"alter topic orders, retention.ms 604800000 inherited > 604800000"},
		},
		"overrides that the spec never set stay": {
			world: world{overrides: map[string]string{"leader.replication.throttled.replicas": "0:1", "segment.ms": "5"}},
			spec:  "topics: [{name: orders, partitions: 8, others: {flush.ms: 1}}]",
			steps: []string{"alter topic orders, flush.ms not set > 1", "add partitions to topic orders, partitions 6 > 8"},
		},
		"a dropped override is removed": {
			world: world{overrides: hourly, claims: mine}, spec: "topics: [{name: orders}]",
			steps: []string{"alter topic orders, retention.ms 3600000 > not set"}, findings: []string{"warning: goes back to the broker's default"},
		},
		"a dropped override can be released": {
			world: world{overrides: hourly, claims: mine, options: plan.Options{Release: true}}, spec: "topics: [{name: orders}]",
			steps: []string{"release topic orders"},
		},
		"a dropped override that another spec owns stays": {
			world: world{overrides: hourly, claims: slices.Concat(mine, theirs)}, spec: "topics: [{name: orders}]",
			steps: []string{"release topic orders"},
		},
		"a topic that is left out is only released": {
			world: world{overrides: hourly, claims: mine}, spec: "topics: []", steps: []string{"release topic orders"},
		},
		"another spec's value": {
			world: world{overrides: hourly, claims: theirs}, spec: "topics: [{name: orders, others: {retention.ms: 1}}]",
			findings: []string{"error: spec theirs owns it with the value 3600000"},
		},
		"disabled":                 {spec: "topics: [{name: orders, disabled: true}, {name: gone, disabled: true}]", steps: []string{deleteOrders}},
		"disabled, but another's":  {world: world{claims: theirs}, spec: "topics: [{name: orders, disabled: true}]", findings: []string{"error: spec theirs owns it"}},
		"recreated, but another's": {world: world{claims: theirs}, spec: "topics: [{name: orders, partitions: 1, recreate: true}]", findings: []string{"error: spec theirs owns it"}},
		"an internal topic":        {spec: "topics: [{name: __consumer_offsets, disabled: true}]", findings: []string{"error: internal"}},
		"fewer partitions":         {spec: "topics: [{name: orders, partitions: 3}]", findings: []string{"error: recreate: true would"}},
		"another replication":      {spec: "topics: [{name: orders, replication.factor: 3}]", steps: []string{"reassign topic orders, replication.factor 2 > 3"}},
		"more in sync than replicas": {
			spec:  "topics: [{name: orders, others: {min.insync.replicas: 3}}]",
			steps: []string{"alter topic orders, min.insync.replicas not set > 3"}, findings: []string{"warning: min.insync.replicas 3 but replication factor 2"},
		},
		"recreate carries over what the spec doesn't name": {
			world: world{overrides: map[string]string{"segment.ms": "5", "leader.replication.throttled.replicas": "0:1"}},
			spec:  "topics: [{name: orders, partitions: 3, recreate: true}]",
			steps: []string{
				deleteOrders + ", segment.ms 5 > not set",
				"create topic orders, partitions not set > 3, replication.factor not set > 2, segment.ms not set > 5",
			},
		},
		"recreate with the right shape is a note": {
			world: world{claims: owns("mine")}, spec: "topics: [{name: orders, recreate: true}]", findings: []string{"note: so it is kept"},
		},
		"recreate by a tick": {
			world: world{options: plan.Options{Recreate: []string{"orders"}}}, spec: "topics: [{name: orders, recreate: true}]",
			steps: []string{deleteOrders, "create topic orders, partitions not set > 6, replication.factor not set > 2"},
		},
		"a tick alone destroys nothing": {
			world: world{claims: owns("mine"), options: plan.Options{Recreate: []string{"orders"}}}, spec: "topics: [{name: orders}]",
			findings: []string{"error: doesn't declare it with recreate: true"},
		},
		"more partitions during a reassignment": {
			world: world{change: func(s *kafka.State) {
				orders := s.Topics["orders"]
				orders.Reassigning = true
				s.Topics["orders"] = orders
			}},
			spec: "topics: [{name: orders, partitions: 8}]", findings: []string{"error: is being reassigned"},
		},
		"a topic that can't be seen": {
			world: world{change: func(s *kafka.State) { s.Denied["secret"] = true }}, spec: "topics: [{name: secret}]",
			findings: []string{"error: User:console may not read topic secret"},
		},
		"access is never wider on the way": {
			world: world{acls: grant("write") + "," + grant("alter", "permission: deny")},
			spec: "topics: [{name: new}]\nacls: [" + grant("alter", "permission: deny", "disabled: true") + "," + grant("write", "disabled: true") + "," +
				read + "," + grant("delete", "permission: deny") + "]",
			steps: []string{
				"create topic new",
				"create ACL DENY User:a delete on topic orders", "create ACL ALLOW User:a read on topic orders",
				"delete ACL ALLOW User:a write on topic orders", "delete ACL DENY User:a alter on topic orders",
			},
		},
		"a dropped ACL is deleted, and no other": {
			world: world{acls: grant("read, write"), claims: ownsACLs(t, "mine", read)}, spec: "acls: []",
			steps: []string{"delete ACL ALLOW User:a read on topic orders"},
		},
		"a dropped ACL that another spec owns stays": {
			world: world{acls: read, claims: slices.Concat(ownsACLs(t, "mine", read), ownsACLs(t, "theirs", read))}, spec: "acls: []",
			steps: []string{"release ACL ALLOW User:a read on topic orders"},
		},
		"another spec's ACL can't be disabled": {
			world: world{acls: read, claims: ownsACLs(t, "theirs", read)}, spec: "acls: [" + grant("read", "disabled: true") + "]",
			findings: []string{"error: spec theirs owns it"},
		},
		"all is one binding": {
			world: world{acls: grant("all, read, write")}, spec: "acls: [" + grant("all", "disabled: true") + "]",
			steps: []string{"delete ACL ALLOW User:a all on topic orders"}, findings: []string{"warning: User:a keeps read on topic orders, write on topic orders"},
		},
		"all that isn't there removes nothing": {
			world: world{acls: read}, spec: "acls: [" + grant("all", "disabled: true") + "]", findings: []string{"warning: User:a keeps read"},
		},
		"owned ACLs that can't be listed are not gone": {
			world: world{claims: ownsACLs(t, "mine", read), change: func(s *kafka.State) { s.ACLAccess = kafka.ACLsDenied }}, spec: "acls: []",
			findings: []string{"error: not authorized to list ACLs"},
		},
		"the last ACL on an open cluster": {
			world: world{acls: read, change: func(s *kafka.State) { s.MayBeOpen = true }}, spec: "acls: [" + grant("read", "disabled: true") + "]",
			steps: []string{"delete ACL ALLOW User:a read on topic orders"}, findings: []string{"warning: opens it to everyone"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.plan(t, c.spec)
			if diff := cmp.Diff(c.steps, steps(p)); diff != "" {
				t.Error(diff)
			}
			if len(p.Findings) != len(c.findings) {
				t.Fatalf("got findings %v, want %v", p.Findings, c.findings)
			}
			for i, finding := range p.Findings {
				if part, ok := strings.CutPrefix(c.findings[i], string(finding.Severity)+": "); !ok || !strings.Contains(finding.Message, part) {
					t.Errorf("got %s: %s\nwant %s", finding.Severity, finding.Message, c.findings[i])
				}
			}
		})
	}
}

func TestSameValue(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		same       bool
	}{
		{"min.cleanable.dirty.ratio", "0.0001", "1.0E-4", true},
		{"min.cleanable.dirty.ratio", "1", "1.0", true},
		{"vendor.rate", "102400000", "1.024E8", true},
		{"retention.ms", "9223372036854775807", "9223372036854775806", false},
		{"cleanup.policy", "delete, compact", "compact,delete", true},
		{"cleanup.policy", "", "delete", false},
		{"preallocate", "TRUE", "true", true},
		{"message.format.version", "1.10", "1.1", false},
		{"vendor.order", "a,b", "b,a", false},
		{"vendor.order", "a,b", "a\x01,b\x05", true},
		{"compression.type", "lz4", "\x00lz4", true},
	} {
		if got := plan.SameValue(c.name, c.a, c.b); got != c.same {
			t.Errorf("SameValue(%s, %q, %q) = %v", c.name, c.a, c.b, got)
		}
	}
}

func TestTheDigestFollowsOnlyWhatTheStepsTouch(t *testing.T) {
	text := "topics: [{name: orders, others: {retention.ms: 1}}]\nacls: [" + grant("read, write") + "]"
	reviewed := world{}.plan(t, text)
	// Approvals in users' databases are bound to digests made this way.
	if want := "19d43945d5271e31e5a08c6fcdf32e6df292e406ceb4ce89a00e4cfc624f3048"; reviewed.Digest != want {
		t.Errorf("the digest is %s, want %s", reviewed.Digest, want)
	}
	stored, err := json.Marshal(reviewed)
	if err != nil || json.Unmarshal(stored, reviewed) != nil {
		t.Fatal(err)
	}
	unrelated := world{acls: grant("delete"), overrides: map[string]string{"segment.ms": "1"}}.plan(t, text)
	if moved := plan.Moved(reviewed, unrelated); unrelated.Digest != reviewed.Digest || len(moved) > 0 {
		t.Errorf("unrelated objects moved the plan: %v", moved)
	}
	for want, w := range map[string]world{
		"it would now be (retention.ms 5 → 1)":           {overrides: map[string]string{"retention.ms": "5"}},
		"no longer in the plan: create ACL ALLOW User:a": {acls: grant("read")},
		"answers as cluster other":                       {change: func(s *kafka.State) { s.ClusterID = "other" }},
		"deleted and created again": {change: func(s *kafka.State) {
			orders := s.Topics["orders"]
			orders.ID = "id-2"
			s.Topics["orders"] = orders
		}},
	} {
		now := w.plan(t, text)
		if moved := strings.Join(plan.Moved(reviewed, now), "\n"); now.Digest == reviewed.Digest || !strings.Contains(moved, want) {
			t.Errorf("got %q, want another digest and %q", moved, want)
		}
	}
}

func TestDiffGroupsBindingsAndJoinsAReplacement(t *testing.T) {
	w := world{acls: grant("read, write"), claims: ownsACLs(t, "mine", grant("read, write"))}
	diff := w.plan(t, "topics: [{name: orders, partitions: 3, recreate: true}]\nacls: ["+grant("read, describe")+"]").Diff()
	want := plan.Diff{
		Topics: []plan.TopicDiff{{Name: "orders", Verdict: plan.Recreated, Rows: []plan.FieldRow{
			{Field: plan.Field{Name: "partitions", Before: &plan.Value{Text: "6"}, After: &plan.Value{Text: "3"}}, Verdict: plan.Changed},
			{Field: plan.Field{Name: "replication.factor", Before: &plan.Value{Text: "2"}, After: &plan.Value{Text: "2"}}, Verdict: plan.Unchanged},
		}}},
		Principals: []plan.PrincipalDiff{{Principal: "User:a", Rows: []plan.AccessRow{{
			Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "orders"}, Permission: kafka.Allow, Host: "*",
			Operations: []plan.OperationDiff{
				{Operation: kafka.OpDescribe, Verdict: plan.Added, After: true},
				{Operation: kafka.OpRead, Verdict: plan.Unchanged, Before: true, After: true},
				{Operation: kafka.OpWrite, Verdict: plan.Removed, Before: true},
			},
		}}}},
	}
	if difference := cmp.Diff(want, diff); difference != "" {
		t.Error(difference)
	}
	if got := diff.Filter("USER:A", ""); len(got.Topics) != 0 || len(got.Principals) != 1 {
		t.Errorf("filtered by principal: %+v", got)
	}
	if got := diff.Filter("", plan.Recreated); len(got.Topics) != 1 || len(got.Principals) != 0 {
		t.Errorf("filtered by verdict: %+v", got)
	}
}
