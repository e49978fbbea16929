package spec_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

var ignorePlaces = cmpopts.IgnoreTypes(kafka.Position{})

func testdata(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func mustParse(t *testing.T, text string) *spec.Spec {
	t.Helper()
	parsed, findings := spec.Parse([]byte(text))
	if findings.HasError() {
		t.Fatalf("unexpected errors: %v", findings)
	}
	return parsed
}

func bindings(desired spec.Desired) []string {
	var words []string
	for _, binding := range desired.ACLs {
		words = append(words, binding.String())
	}
	return words
}

// wantFindings takes, for each finding, "severity line:column part of the message".
func wantFindings(t *testing.T, got kafka.Findings, want ...string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d findings, want %d: %v", len(got), len(want), got)
	}
	for i, finding := range got {
		place := fmt.Sprintf("%s %d:%d ", finding.Severity, finding.Line, finding.Column)
		if part, ok := strings.CutPrefix(want[i], place); !ok || !strings.Contains(finding.Message, part) {
			t.Errorf("got %s%s\nwant %s", place, finding.Message, want[i])
		}
	}
}

func TestSpellings(t *testing.T) {
	parsed, findings := spec.Check([]byte(testdata(t, "spellings.yaml")))
	wantFindings(t, findings)
	desired := parsed.For("any")
	topics := []spec.Topic{
		{Name: "2024", ReplicationFactor: 1, Configs: map[string]string{
			"retention.ms": "1800000", "cleanup.policy": "compact,delete", "min.cleanable.dirty.ratio": "0.0001",
		}},
		{Name: "ledger", ReplicationFactor: 1, Configs: map[string]string{"retention.ms": "9223372036854775807"}},
		{Name: "no", ReplicationFactor: 1},
	}
	if diff := cmp.Diff(topics, desired.Topics, ignorePlaces); diff != "" {
		t.Error(diff)
	}
	acls := []string{
		"ALLOW User:CN=billing,OU=Apps,O=Example Ltd write on topic ledger",
		"ALLOW User:CN=billing,OU=Apps,O=Example Ltd describe on topic ledger",
		"ALLOW User:CN=billing,OU=Apps,O=Example Ltd create on topic ledger",
		"ALLOW User:CN=billing,OU=Apps,O=Example Ltd read on topic ledger",
		"ALLOW User:billing write on transactional-id prefix billing-",
		"ALLOW User:billing describe on transactional-id prefix billing-",
		"ALLOW User:billing read on group billing from 192.0.2.1",
		"ALLOW User:billing read on group billing from 192.0.2.2",
		"ALLOW User:billing read on group billing from 192.0.2.3",
		"ALLOW User:audit read on group billing from 192.0.2.1",
		"ALLOW User:audit read on group billing from 192.0.2.2",
		"ALLOW User:audit read on group billing from 192.0.2.3",
		"DENY User:billing idempotentwrite on cluster kafka-cluster",
	}
	if diff := cmp.Diff(acls, bindings(desired)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryMistakeIsReportedInOneRun(t *testing.T) {
	_, findings := spec.Parse([]byte(testdata(t, "mistakes.yaml")))
	wantFindings(t, findings,
		`error 6:5 did you mean "partitions"?`,
		"error 7:11 not a legal topic name",
		"error 9:17 must be positive",
		"error 11:7 keep the data for ever",
		`error 15:18 did you mean "User:billing"?`,
		"error 16:18 write is not an operation on a group",
		"error 18:11 must be kafka-cluster",
		`error 19:5 "User:*"`,
	)
}

func acl(fields string) string {
	return "acls:\n- {" + fields + "}"
}

func TestFindings(t *testing.T) {
	const reader = "principals: [User:a], operations: [read]"
	const onTopic = "resource-type: topic, mask: a, "
	for name, c := range map[string][]string{
		"empty file":          {"# nothing\n---\n", "error 1:1 the spec is empty"},
		"list at the top":     {"- name: a", "error 1:1 key: value"},
		"unknown list":        {"topic: []", `error 1:1 did you mean "topics"?`},
		"top-level key twice": {"topics: []\ntopics: []", "warning 2:1 also on line 1"},
		"lost dash":           {"topics:\n- name: a\n  name: b", "error 3:3 already set on line 2"},
		"two spellings":       {"topics:\n- {name: a, replicationFactor: 1, replication.factor: 2}", "error 2:35 already set"},
		"config beside name":  {"topics:\n- name: a\n  retention.ms: 1", `error 3:3 under "others"`},
		"shape under others":  {"topics:\n- name: a\n  others: {partitions: 1}", "error 3:12 beside the topic's name"},
		"misspelt config":     {"defaults: {retention.mss: 1}", `error 1:12 did you mean "retention.ms"?`},
		"vendor config":       {"defaults: {confluent.placement.constraints: x}", "warning 1:12 the broker will decide"},
		"unknown policy":      {"defaults: {cleanup.policy: compat}", `warning 1:28 did you mean "compact"?`},
		"unit":                {"defaults: {retention.ms: 7d}", "error 1:26 no unit"},
		"thousands point":     {"defaults: {retention.ms: 1.000}", "error 1:26 whole number"},
		"octal":               {"defaults: {retention.ms: 010}", "error 1:26 leading zero"},
		"fraction":            {"defaults: {retention.ms: 1.5e0}", "error 1:26 whole number"},
		"past 64 bits":        {"defaults: {retention.ms: 9223372036854775808}", "error 1:26 9223372036854775807"},
		"past 32 bits":        {"defaults: {segment.bytes: 2147483648}", "error 1:27 2147483647"},
		"blank text":          {`defaults: {cleanup.policy: ""}`, "error 1:12 no value"},
		"null name":           {"topics: [{name: null}]", "error 1:17 put quotes around null"},
		"unclear flag":        {"topics: [{name: a, disabled: maybe}]", "error 1:30 true or false"},
		"tag":                 {"topics: [{name: !Ref a}]", "error 1:17 tag"},
		"no clusters":         {"clusters: []", "error 1:1 clusters is empty"},
		"wider clusters":      {"clusters: [a]\ntopics: [{name: t, clusters: [b]}]", "warning 2:31 never applied there"},
		"no operations":       {acl(onTopic + "principals: [User:a]"), "error 2:3 write [all]"},
		"blank permission":    {acl(onTopic + reader + ", permission: "), "error 2:77 no value"},
		"unknown operation":   {acl(onTopic + "principals: [User:a], operations: [raed]"), `error 2:70 did you mean "read"?`},
		"producer on group":   {acl("resource-type: group, mask: a, principals: [User:a], operations: [producer], disabled: true"), "error 2:70 not an operation"},
		"useless pair":        {acl(onTopic + "principals: [User:a], operations: [idempotentwrite]"), "warning 2:70 no effect"},
		"glob":                {acl("resource-type: topic, mask: topic-*, " + reader), `warning 2:32 PREFIXED and mask: "topic-"`},
		"prefixed star":       {acl("resource-type: topic, mask: '*', resource-pattern: prefixed, " + reader), "warning 2:32 plain text"},
		"unquoted commas":     {acl(onTopic + "operations: [read], principals: [User:CN=a,OU=b]"), "error 2:78 put quotes"},
		"padded principal":    {acl(onTopic + "operations: [read], principals: ['User:a ']"), "warning 2:68 spaces"},
		"curly quotes":        {acl(onTopic + "operations: [read], principals: [“User:a”]"), "error 2:68 curly quotes"},
		"host name":           {acl(onTopic + reader + ", hosts: [example.org]"), "warning 2:85 never matches"},
		"tab":                 {"topics:\n\t- name: a", "error 2:1 tab"},
		"no-break space":      {"topics:\n- name: a\n\u00a0\u00a0partitions: 1", "error 3:1 no-break space"},
		"far from its block":  {"topics:\n  - name: a\n  - name: b\n  - name: c\n   partitions: 1", "error 5:4 indentation"},
		"open quote":          {"topics:\n- name: \"a\n- name: b", "error 2:9 never closed"},
		"open bracket":        {"acls:\n- operations: [read\n  mask: a", "error 2:15 never closed"},
		"bare star":           {"acls:\n- mask: *\n", "error 2:9 put quotes"},
		"unknown anchor":      {"topics:\n- *a", "error 2:3 names no anchor"},
		"hidden line break":   {"topics: [] # note\u2028acls: []", "error 1:18 U+2028"},
		"Latin-1 comment":     {"# caf\xe9\ntopics: []", "warning 1:6 UTF-8"},
		"Latin-1 value":       {"clusters: [caf\xe9]", "error 1:12 UTF-8", "warning 1:15 UTF-8"},
		"merges itself":       {"defaults: &a {<<: *a}", "error 1:11 merge themselves"},
		"duplicate topic":     {"topics: [{name: a}]\n---\ntopics: [{name: a}]", "error 3:10 declared twice; the first is on line 1"},
		"colliding topics":    {"topics: [{name: a.b}, {name: a_b}]", "error 1:23 a_b collides with a.b"},
		"unexpected":          {"expectations: {principals: [User:b]}\n" + acl(onTopic+reader), "error 3:3 doesn't list User:a"},
		"both ways":           {acl(onTopic+reader) + "\n- {disabled: true, " + onTopic + reader + "}", "error 3:3 both declared and disabled"},

		"expectations end with their document": {"expectations: {principals: [User:b]}\nacls: []\n---\n" + acl(onTopic+reader)},
		"limits with no entries":               {"clusters: [dev]\n---\ntopics: [{name: a}]", "warning 1:1 its own document only"},
		"disabled on another cluster":          {acl(onTopic+reader+", clusters: [x]") + "\n- {disabled: true, clusters: [y], " + onTopic + reader + "}"},
		"code fence":                           {"```yaml\ntopics: []\n```", "error 1:1 Markdown"},
		"no-break space after a key":           {"topics:\n- name:\u00a0a\n  partitions: 1", "error 2:8 no-break space"},
		"conflict marker":                      {"topics:\n<<<<<<< yours\n", "error 2:1 merge conflict"},
		"any pair can be disabled":             {acl("resource-type: group, mask: a, principals: [User:a], operations: [write], disabled: yes")},
		"pairs that only Kafka has":            {acl("resource-type: User, mask: 'User:a', principals: [User:b], operations: [create_tokens, Describe-Tokens]")},
		"other values on each cluster":         {"topics: [{name: a, clusters: [x]}, {name: a, clusters: [y]}]"},
	} {
		t.Run(name, func(t *testing.T) {
			_, findings := spec.Check([]byte(c[0]))
			wantFindings(t, findings, c[1:]...)
			if !findings.HasError() {
				mustFitJSONSchema(t, c[0])
			}
		})
	}
}

func TestConfigValues(t *testing.T) {
	for written, want := range map[string]string{
		"retention.ms: 1_800_000":                    "1800000",
		"retention.ms: '1.8E6'":                      "1800000",
		"retention.ms: -1":                           "-1",
		"retention.ms: 315576000000":                 "315576000000",
		"retention.ms: 9.223372036854775807e18":      "9223372036854775807",
		"cleanup.policy: [delete, compact]":          "compact,delete",
		"cleanup.policy: []":                         "",
		"preallocate: Yes":                           "true",
		"min.cleanable.dirty.ratio: 1e-4":            "0.0001",
		"message.format.version: 1.10":               "1.10",
		"leader.replication.throttled.replicas: '*'": "*",
	} {
		name, _, _ := strings.Cut(written, ":")
		got := mustParse(t, "topics:\n- name: a\n  others:\n    "+written).Topics[0].Configs
		if diff := cmp.Diff(map[string]string{name: want}, got); diff != "" {
			t.Errorf("%s: %s", written, diff)
		}
	}
}

func TestMergeKeys(t *testing.T) {
	got := mustParse(t, `
topics:
  - &small {name: a, partitions: 1, replication.factor: 2}
  - &large {name: b, partitions: 9, recreate: true}
  - <<: [*small, *large]
    name: c
    replicationFactor: 3
`).Topics[2]
	if diff := cmp.Diff(spec.Topic{Name: "c", Partitions: 1, ReplicationFactor: 3, Recreate: true}, got, ignorePlaces); diff != "" {
		t.Error(diff)
	}
}

func TestTheLastTopLevelKeyWins(t *testing.T) {
	if got := mustParse(t, "topics: [{name: a}]\ntopics: [{name: b}]").Topics; len(got) != 1 || got[0].Name != "b" {
		t.Errorf("got %v", got)
	}
}

func TestClustersNarrow(t *testing.T) {
	parsed := mustParse(t, "clusters: [stage, prod]\ntopics: [{name: both}, {name: live, clusters: [prod, dev]}]")
	for cluster, want := range map[string][]string{"dev": {}, "stage": {"both"}, "prod": {"both", "live"}} {
		if diff := cmp.Diff(want, parsed.For(cluster).Scope().Topics); diff != "" {
			t.Errorf("%s: %s", cluster, diff)
		}
		if got := parsed.AppliesTo(cluster); got != (cluster != "dev") {
			t.Errorf("AppliesTo(%s) = %v", cluster, got)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := testdata(t, "spellings.yaml")
	wide := func(text string, high, low int) string {
		var file []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			var pair [2]byte
			pair[high], pair[low] = byte(unit>>8), byte(unit)
			file = append(file, pair[:]...)
		}
		return string(file)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, file := range map[string]string{
		"BOM":                  "\ufeff" + clean,
		"CRLF":                 windows,
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 LE":            wide("\ufeff"+windows, 1, 0),
		"UTF-16 BE":            wide("\ufeff"+clean, 0, 1),
		"UTF-16 with no BOM":   wide(clean, 1, 0),
		"joined files":         strings.Replace(clean, "---", "\ufeff---", 1),
		"Ctrl-Z":               clean + "\x1a",
		"empty documents last": clean + "---\n---\n...\n",
	} {
		if diff := cmp.Diff(mustParse(t, clean), mustParse(t, file)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	var doubling strings.Builder
	doubling.WriteString("topics:\n- &a0 {name: a}\n")
	for i := range 60 {
		fmt.Fprintf(&doubling, "- &a%d {<<: [*a%d, *a%d]}\n", i+1, i, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"size":          {"topics: []\n" + strings.Repeat("#", spec.MaxBytes), "limit of 64 MiB"},
		"depth":         {"topics: " + strings.Repeat("[", 64) + strings.Repeat("]", 64), "more than 64 deep"},
		"endless depth": {"topics: " + strings.Repeat("[", 1_000_000), "more than 64 deep"},
		"expansion": {
			acl("resource-type: topic, mask: a, operations: [read], principals: [" + numbered("User:u%d,", 2001) + "], hosts: [" + numbered("'::%x',", 1000) + "]"),
			"limit of 2,000,000",
		},
		"entries":         {"topics:\n" + strings.Repeat("- name: a\n", spec.MaxObjects+1), "on this line the spec passes the limit of 2,000,000"},
		"list items":      {"topics: [" + strings.Repeat("1,", 9_000_000) + "]", "8,000,000 list items"},
		"doubling merges": {doubling.String(), "too large to read"},
		"lines":           {"topics: []" + strings.Repeat("\n", 8_000_001), "8,000,000 lines"},
		"shared lists":    {"topics: &t [&a {name: a}" + strings.Repeat(", *a", 2000) + "]" + strings.Repeat("\n---\ntopics: *t", 1000), "limit of 2,000,000"},
		"merged lists":    {"topics: [{name: &l [" + strings.Repeat("{},", 20_000) + "], " + strings.Repeat("<<: *l, ", 20_000) + "}]", "too large to read"},
		"long defaults":   {"defaults: {compression.type: " + strings.Repeat("x", 32_000) + "}\ntopics:\n" + numbered("- name: a%d\n", 40_000), "too large to read"},
		"long products": {
			acl("resource-type: group, mask: " + strings.Repeat("x", 32_000) + ", operations: [read], principals: [" + numbered("User:u%d,", 40_000) + "]"), "too large to read",
		},
		"errors": {"topics:\n" + numbered("- name: a %d\n", 5000), "more than 1,000 errors"},
	} {
		t.Run(name, func(t *testing.T) {
			_, findings := spec.Parse([]byte(c.text))
			for _, finding := range findings.Of(kafka.Error) {
				if strings.Contains(finding.Message, c.want) && finding.Line > 0 && finding.Column > 0 {
					return
				}
			}
			t.Errorf("no error with %q among %.500v", c.want, findings.Of(kafka.Error))
		})
	}
}

func TestABindingThatIsRepeatedCountsOnce(t *testing.T) {
	const entry = "\n- {resource-type: topic, mask: a, principals: [User:a, User:b], "
	parsed := mustParse(t, "acls:"+entry+"operations: [read, write]}"+entry+"operations: [consumer]}"+entry+"operations: [read], clusters: [x]}"+entry+"operations: [read], permission: deny}")
	if counted, listed := parsed.CountBindings(), len(parsed.Bindings()); counted != 10 || listed != 10 {
		t.Errorf("%d are counted and %d listed, want 10", counted, listed)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(testdata(f, "spellings.yaml")))
	f.Add([]byte(testdata(f, "mistakes.yaml")))
	f.Add([]byte(twoStreams))
	f.Add([]byte(testdata(f, "quotas.yaml")))
	f.Add([]byte(oddQuotas))
	f.Add([]byte(testdata(f, "schemas.yaml")))
	f.Add([]byte("topics: [&a {name: a, others: {x: [1]}}, {<<: *a}]"))
	f.Fuzz(func(t *testing.T, file []byte) {
		parsed, findings := spec.Check(file)
		for _, finding := range findings {
			if finding.Line < 1 || finding.Column < 1 {
				t.Errorf("%v has no place", finding)
			}
		}
		if listed := len(parsed.Bindings()); parsed.CountBindings() != listed {
			t.Errorf("%d bindings are counted, and %d listed", parsed.CountBindings(), listed)
		}
		for _, topic := range parsed.Topics {
			if err := kafka.CheckTopicName(topic.Name); err != nil {
				t.Errorf("kept topic %q: %v", topic.Name, err)
			}
		}
		for _, stream := range parsed.Streams {
			mustBeWrittenBack(t, stream)
		}
		for _, quota := range parsed.Quotas {
			mustBeOneThatKafkaTakes(t, quota)
		}
		for _, e := range parsed.ACLs {
			if e.Resource.Type == "" || e.Resource.Pattern == "" || e.Resource.Name == "" || e.Permission == "" || len(e.Principals)*len(e.Hosts)*len(e.Operations) == 0 {
				t.Errorf("kept the incomplete entry %+v", e)
			}
		}
	})
}

func TestAFileAsKocReadsIt(t *testing.T) {
	for text, want := range map[string]spec.Tally{
		"clusters: []\nstreams: [x]\ntopics: [{name: a, clusters: [b]}]":      {Entries: 1},
		"topics: [{name: a}, {name: b, partitions: 0}, c]\nacls: [{mask: x}]": {Entries: 4, Invalid: 3, InvalidACLs: 1},
		"defaults: {retention.ms: soon}\ntopics: [{name: a}]":                 {Entries: 1, Unusable: true},
		"topics: [{name: a}]\nacl: []":                                        {Entries: 1, Unusable: true},
		"topics: [{name: a}]\n---\ntopics: [":                                 {Entries: 1, Unusable: true},
		"topics: [{name: a, clusters: [b], disabled: true}]":                  {Entries: 1, Invalid: 1},
		"# nothing": {Unusable: true},
	} {
		if parsed, _ := spec.ParseForKoc([]byte(text)); parsed.Tally != want || len(parsed.For("").Topics) != want.Entries-want.Invalid {
			t.Errorf("%q: got %+v with %v", text, parsed.Tally, parsed.Topics)
		}
	}
}
