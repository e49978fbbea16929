package policy_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
	"kastellan/kafka/spec"
	"kastellan/store/config"
)

// rules reads the inside of one rule, which is named r.
func rules(tb testing.TB, inside string) policy.Set {
	tb.Helper()
	shared, err := config.Policies("p.yaml", []byte("policies: [{name: r, "+inside+"}]"))
	if err != nil {
		tb.Fatal(err)
	}
	return policy.Set{shared[0].Rule}
}

var brokerDefaults = map[string]string{
	spec.Partitions: "1", spec.ReplicationFactor: "1", "retention.ms": "604800000", "retention.bytes": "-1", "cleanup.policy": "delete", "local.retention.ms": "-2",
	"min.insync.replicas": "1", "min.compaction.lag.ms": "0", "delete.retention.ms": "86400000", "unclean.leader.election.enable": "false", "remote.storage.enable": "false",
}

func topicWith(fields map[string]string) kafka.Topic {
	topic := kafka.Topic{Name: "t", ID: "id", Partitions: 6, ReplicationFactor: 3, Overrides: maps.Clone(fields), Inherited: maps.Clone(brokerDefaults)}
	if partitions, err := strconv.Atoi(fields[spec.Partitions]); err == nil {
		topic.Partitions = partitions
	}
	delete(topic.Overrides, spec.Partitions)
	maps.DeleteFunc(topic.Inherited, func(name, _ string) bool { _, set := fields[name]; return set })
	return topic
}

// planned plans a text on a cluster whose topic t has these fields, all owned by the spec. With nil it has none.
func planned(tb testing.TB, live map[string]string, text string, acls ...kafka.ACL) policy.Input {
	tb.Helper()
	parsed, findings := spec.Parse([]byte(text))
	state := &kafka.State{Topics: map[string]kafka.Topic{}, Absent: map[string]bool{"t": live == nil}, ACLAccess: kafka.ACLsListed, ACLs: map[kafka.ACL]bool{}}
	in := plan.Input{Spec: "s", Desired: parsed.For("c"), State: state}
	if live != nil {
		state.Topics["t"] = topicWith(live)
	}
	for name, value := range live {
		in.Claims = append(in.Claims, plan.Claim{Object: plan.Object{Kind: plan.KindTopic, Key: "t"}, Spec: "s", Field: name, Value: value})
	}
	for _, acl := range acls {
		state.ACLs[acl] = true
	}
	p := plan.Make(in)
	if findings.HasError() || p.Blocked() {
		tb.Fatal(text, findings, p.Findings)
	}
	return policy.Input{Steps: p.Steps, Topics: state.Topics, Defaults: policy.Defaults{Values: brokerDefaults}, Desired: in.Desired, Places: parsed.Places}
}

// fields reads "a=1 b=2", and gives nil for "absent".
func fields(text string) map[string]string {
	if text == "absent" {
		return nil
	}
	read := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		read[name] = value
	}
	return read
}

// want takes "severity: part of the message" for the one finding, or nothing for none.
func want(tb testing.TB, label string, findings kafka.Findings, wanted string) {
	tb.Helper()
	severity, part, _ := strings.Cut(wanted, ": ")
	if wanted == "" && len(findings) == 0 {
		return
	}
	if len(findings) != 1 || string(findings[0].Severity) != severity || !strings.Contains(findings[0].Message, part) || findings[0].Ground != kafka.Breach || findings[0].Rule != "r" {
		tb.Errorf("%s:\ngot  %+v\nwant %s", label, findings, wanted)
	}
}

func TestTopics(t *testing.T) {
	const (
		month     = "configs: {retention.ms: {min: 1h, max: 30 days}}"
		cleanup   = "configs: {cleanup.policy: {allowed: [delete]}}"
		required  = "configs: {min.insync.replicas: {required: true, min: 2}}"
		names     = "topic_names: 'shop\\..*'"
		protected = "protected: true"
	)
	for _, c := range [][4]string{
		{names, "absent", "", `error: a topic is named t, but policy "r" asks for names that match shop\..*`},
		{"topic_names: [x, t]", "absent", "", ""},
		{"topic_names: '|x'", "absent", "", "error: named t"},
		{names + ", severity: warning, message: See the wiki.", "absent", "", `warning: shop\..*. See the wiki.`},
		{names + ", except: t", "absent", "", ""},
		{names + ", only: tt", "absent", "", ""},
		{names, "", "", "note: it broke that before"},
		{names, "", "disabled: true", ""},
		{names, "", "recreate: true, partitions: 1", "note: it broke that before"},

		{"partitions: {max: 6}", "absent", "partitions: 6", ""},
		{"partitions: {max: 6}", "", "partitions: 7", `error: would have partitions 7, but policy "r" says that it must be at most 6`},
		{"partitions: {min: 12}", "", "partitions: 8", "note: no worse"},
		{"partitions: {min: 2}", "absent", "", "error: partitions 1 from the broker's default"},
		{"partitions: {required: true}", "absent", "", "error: has no partitions of its own"},
		{"replication_factor: {min: 3, max: 3}", "absent", "", `error: replication.factor 1 from the broker's default, but policy "r" says that it must be 3`},
		{"replication_factor: {max: 2}", "", "recreate: true, partitions: 1", "error: replication.factor 3 carried over from the old topic"},

		{month, "absent", "", ""},
		{month, "absent", "others: {retention.ms: 2592000000}", ""},
		{month, "absent", "others: {retention.ms: 2592000001}", "error: must be from 3600000 (1 hour) to 2592000000 (30 days)"},
		{month, "absent", "others: {retention.ms: -1}", "error: retention.ms -1 (unlimited)"},
		{month, "retention.ms=-1", "others: {retention.ms: -1, segment.ms: 1000}", "note: topic t has retention.ms -1"},
		{month, "retention.ms=-1", "others: {retention.ms: 9000000000}", "note: no worse"},
		{month, "retention.ms=9000000000", "others: {retention.ms: -1}", "error: unlimited"},
		{month, "retention.ms=-1", "others: {retention.ms: 5}", "error: would have retention.ms 5"},
		{month, "retention.ms=-1", "", ""},
		{"configs: {retention.ms: {max: 1d}}", "retention.ms=1000", "", "error: 604800000 (7 days) from the broker's default"},
		{"configs: {retention.ms: {max: 1d}}", "", "others: {retention.ms: 604800000}", "note: no worse"},
		{"configs: {retention.ms: {min: 30d}}", "absent", "others: {retention.ms: -1}", ""},
		{"configs: {retention.ms: {min: unlimited}}", "absent", "", "error: must be -1 (unlimited)"},
		{"configs: {retention.bytes: {max: 1 TiB}}", "absent", "others: {retention.bytes: -5}", "error: -5 (unlimited)"},
		{"configs: {flush.ms: {max: 9223372036854775806}}", "absent", "others: {flush.ms: 9223372036854775807}", "error: would have flush.ms"},
		{"configs: {local.retention.ms: {max: 8d}}", "", "others: {retention.ms: -1}", "error: by following retention.ms"},
		{"configs: {min.cleanable.dirty.ratio: {min: 0.1}}", "absent", "others: {min.cleanable.dirty.ratio: 1e-4}", "error: at least 0.1"},
		{"configs: {unclean.leader.election.enable: {allowed: false}}", "", "others: {unclean.leader.election.enable: yes}", "error: must be false"},
		{"configs: {segment.ms: {min: 1h}}", "absent", "", "error: default for segment.ms, which can't be read"},
		{"configs: {segment.ms: {min: 1h}}", "", "", "note: which this cluster doesn't have"},
		{"configs: {acme.tier: {custom: true, max: 2}}", "absent", "others: {acme.tier: gold}", "error: acme.tier gold"},

		{cleanup, "", "others: {cleanup.policy: [delete, compact]}", "error: must be delete"},
		{cleanup, "", "others: {cleanup.policy: []}", "error: cleanup.policy []"},
		{cleanup, "cleanup.policy=compact", "others: {cleanup.policy: [delete, compact]}", "note: no worse"},
		{"configs: {cleanup.policy: {allowed: [delete, compact]}}", "", "others: {cleanup.policy: [delete, compact]}", ""},

		{required, "absent", "", "error: has no min.insync.replicas of its own"},
		{required, "absent", "others: {min.insync.replicas: 1}", "error: at least 2"},
		{required, "min.insync.replicas=2", "", "error: requires one"},
		{required, "", "others: {retention.ms: 1}", "note: requires one"},

		{protected, "", "disabled: true", `error: this deletes topic t, but policy "r" protects its records`},
		{protected, "absent", "disabled: true", ""},
		{protected, "absent", "others: {retention.ms: 1}", ""},
		{protected, "", "recreate: true, partitions: 1", "error: this recreates topic t"},
		{protected, "", "recreate: true, partitions: 6", ""},
		{protected, "", "others: {retention.ms: 86400000}", "error: from 604800000 (7 days) to 86400000 (1 day)"},
		{protected, "", "others: {retention.ms: -1}", ""},
		{protected, "retention.ms=-1", "", "error: from -1 (unlimited) to 604800000"},
		{protected, "retention.ms=5", "", ""},
		{protected, "", "others: {retention.bytes: 1073741824}", "error: (1 GiB)"},
		{protected, "", "others: {cleanup.policy: compact}", "error: cleanup.policy of topic t from delete to compact"},
		{protected, "", `others: {cleanup.policy: "\x01compact\e"}`, "error: from delete to compact"},
		{protected, "cleanup.policy=compact", "", "error: from compact to delete"},
		{protected, "cleanup.policy=compact", "others: {cleanup.policy: compact, retention.ms: 1}", ""},
		{protected, "cleanup.policy=compact", "others: {cleanup.policy: delete, retention.ms: -1}", ""},
		{protected, "cleanup.policy=compact,delete", "others: {cleanup.policy: compact}", ""},
		{protected, "cleanup.policy=compact min.compaction.lag.ms=9", "others: {cleanup.policy: compact}", "error: min.compaction.lag.ms"},
		{protected, "min.compaction.lag.ms=9", "", ""},
		{protected, "remote.storage.enable=true", "others: {remote.storage.enable: false}", "error: from true to false"},
	} {
		in := planned(t, fields(c[1]), "topics: [{name: t, "+c[2]+"}]")
		want(t, fmt.Sprintf("%q", c[:3]), rules(t, c[0]).Judge(in), c[3])
	}
}

func TestReassigningIsJudgedLikeAnyWrite(t *testing.T) {
	for after, wanted := range map[string]string{"2": "error: would have replication.factor 2", "4": ""} {
		step := plan.Step{Action: plan.Reassign, Kind: plan.KindTopic, Name: "t", Fields: []plan.Field{{Name: spec.ReplicationFactor, After: &plan.Value{Text: after}}}}
		in := policy.Input{Steps: []plan.Step{step}, Topics: map[string]kafka.Topic{"t": topicWith(nil)}}
		want(t, after, rules(t, "replication_factor: {min: 3}, protected: true").Judge(in), wanted)
	}
}

func TestEveningOutReplicasDownwardsWorsensABreach(t *testing.T) {
	uneven := kafka.Topic{ReplicationFactor: 1, MostReplicas: 2}
	for after, wanted := range map[string]string{"1": "error: would have replication.factor 1", "2": "note: no worse"} {
		step := plan.Step{Action: plan.Reassign, Kind: plan.KindTopic, Name: "t", Fields: []plan.Field{{Name: spec.ReplicationFactor, After: &plan.Value{Text: after}}}}
		want(t, after, rules(t, "replication_factor: {min: 3}").Judge(policy.Input{Steps: []plan.Step{step}, Topics: map[string]kafka.Topic{"t": uneven}}), wanted)
	}
}

func TestAnUnknownDefaultCountsAsALoss(t *testing.T) {
	in := planned(t, fields("retention.ms=5"), "topics: [{name: t}]")
	in.Defaults = policy.Defaults{}
	want(t, "protected", rules(t, "protected: true").Judge(in), "error: to the broker's default, which can't be read")
	if demand := rules(t, "destructive_approvals: 2").Demand(policy.Losses(in.Steps, nil, in.Defaults)); demand.Approvals != 2 {
		t.Errorf("the steps alone demand %+v", demand)
	}
}

func TestABreachIsAtItsKey(t *testing.T) {
	in := planned(t, nil, "topics:\n- partitions: 9\n  name: t\n  others:\n    retention.ms: -1\nacls:\n- resource-type: group\n  mask: g\n  principals: [User:a]\n  operations: [read]")
	var got []string
	for _, finding := range rules(t, "group_names: x, principal_names: 'User:x', topic_names: x, partitions: {max: 2}, replication_factor: {min: 2}, configs: {retention.ms: {max: 1}}").Judge(in) {
		got = append(got, finding.In(finding.Subject))
	}
	if strings.Join(got, " ") != "t:3:3 t:2:3 t:2:3 t:5:5 g:9:3 g:8:3" {
		t.Errorf("they are at %v", got)
	}
}

func TestAccess(t *testing.T) {
	const (
		wildcards = "no_wildcard_principals: true"
		everyone  = `resource-type: topic, principals: ["User:*"], `
		prefixed  = "resource-pattern: PREFIXED, "
		groups    = `group_names: 'shop\.[a-z]+'`
		onGroup   = "resource-type: group, principals: [User:a], "
	)
	old := kafka.ACL{Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "old"}, Principal: kafka.Everyone, Host: "*", Operation: kafka.OpRead, Permission: kafka.Allow}
	for _, c := range [][3]string{
		{wildcards, everyone + "mask: t, hosts: [192.0.2.1, 192.0.2.2]", `error: an ACL allows User:* on topic t, but policy "r" forbids access for everyone`},
		{wildcards, everyone + "mask: t, permission: DENY", ""},
		{wildcards, everyone + "mask: old", "note: it broke that before"},
		{wildcards, everyone + "mask: old, disabled: true", ""},
		{wildcards + `, only: 'pay\..*'`, everyone + "mask: pa", ""},
		{wildcards + `, only: 'pay\..*'`, everyone + prefixed + "mask: pa", "error: topic prefix pa"},
		{wildcards + `, only: 'pay\..*'`, everyone + prefixed + "mask: shop", ""},
		{wildcards + `, only: 'pay\..*'`, everyone + `mask: "*"`, "error: topic *"},
		{wildcards + `, except: 'public\..*'`, everyone + prefixed + "mask: public.", ""},
		{wildcards + `, except: 'public\..*'`, everyone + prefixed + "mask: public", "error: prefix public"},
		{wildcards + `, except: 'public'`, everyone + prefixed + "mask: public", "error: prefix public"},
		{"principal_names: 'User:svc-.*'", onGroup + "mask: g", "error: asks for principals that match User:svc-.*"},
		{"principal_names: 'User:[a, ]{1,2}'", onGroup + "mask: g", ""},
		{groups, onGroup + "mask: shop.", "error: asks for groups"},
		{groups, onGroup + prefixed + "mask: shop.", ""},
		{groups, onGroup + prefixed + "mask: shop_", "error: group prefix shop_"},
		{groups, everyone + "mask: t", ""},
	} {
		want(t, fmt.Sprintf("%q", c[:2]), rules(t, c[0]).Judge(planned(t, nil, "acls: [{operations: [read], "+c[1]+"}]", old)), c[2])
	}
}

func TestStreamsAndUsers(t *testing.T) {
	stream := &kafka.Stream{Name: "copy", Topics: []string{"t"}, Groups: []string{"g"}}
	create := plan.Step{Action: plan.Create, Kind: plan.KindStream, Name: "copy", Stream: stream}
	alter := plan.Step{Action: plan.Alter, Kind: plan.KindStream, Name: "copy", Stream: stream, Was: stream}
	user := plan.Step{Action: plan.Create, Kind: plan.KindScramUser, Name: "bob", Credential: &plan.Credential{Principal: "User:bob"}}
	rotation := user
	rotation.Action = plan.Rotate
	for _, c := range []struct {
		rule string
		step plan.Step
		want string
	}{
		{"stream_names: .*-to-.*", create, "error: a stream is named copy"},
		{"stream_names: .*-to-.*", alter, "note: before"},
		{"group_names: x", create, "error: carries over group g"},
		{"group_names: x", alter, "note: before"},
		{"principal_names: 'User:svc-.*'", user, "error: a new password to User:bob"},
		{"principal_names: 'User:svc-.*', only: t", user, ""},
		{"principal_names: 'User:svc-.*'", rotation, ""},
	} {
		want(t, c.rule+" "+c.step.String(), rules(t, c.rule).Judge(policy.Input{Steps: []plan.Step{c.step}}), c.want)
	}
}

func TestOldBreachesAreCountedAfterFifty(t *testing.T) {
	var in policy.Input
	for i := range 80 {
		in.Steps = append(in.Steps, plan.Step{Action: plan.Adopt, Kind: plan.KindTopic, Name: strconv.Itoa(i)})
	}
	if found := rules(t, "topic_names: x").Judge(in); len(found) != 51 || !strings.Contains(found[50].Message, "30 more notes") {
		t.Errorf("got %d findings, the last %v", len(found), found[len(found)-1])
	}
}

func TestATeamSeesOnlyThePatternsOfItsNames(t *testing.T) {
	set := append(rules(t, `protected: true, only: ['pay\.ledger', 'shop\..*'], except: 'pay\.x'`), rules(t, `protected: true, only: 'pay\..*'`)...)
	if seen := set.Within([]string{"shop."}); len(seen) != 1 || seen[0].Only.String() != `shop\..*` || len(seen[0].Except) > 0 {
		t.Errorf("the shop sees %+v", seen)
	}
	if len(set.Within([]string{""})) != 2 || len(set[0].Only) != 2 {
		t.Errorf("the whole is now %+v", set)
	}
}
