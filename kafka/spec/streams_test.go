package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

const twoStreams = `# Copies
streams:
  - name: orders-dr # the main one
    source: prod
    topics: [refunds, orders]
    prefix: prod.
    maxBytesPerSecond: 5e7
    clusters: dr

  # Everything else
  - {name: rest, source: prod, pattern: 'logs\..*', partitioning: KEY, start: Latest, group_id: old-mirror}
topics:
  - name: orders
`

var placeless = cmpopts.IgnoreTypes(kafka.Position{})

func TestStreamsAreReadInEverySpelling(t *testing.T) {
	parsed, findings := spec.Check([]byte(twoStreams))
	want := []spec.Stream{
		{
			Name: "orders-dr", Source: "prod", Topics: []string{"orders", "refunds"}, Prefix: "prod.", Partitioning: kafka.ByIdentity, Start: kafka.Earliest,
			MaxBytesPerSecond: 50_000_000, Clusters: spec.Clusters{"dr"},
		},
		{Name: "rest", Source: "prod", Pattern: `logs\..*`, Partitioning: kafka.ByKey, Start: kafka.Latest, GroupID: "old-mirror"},
	}
	if diff := cmp.Diff(want, parsed.Streams, placeless); diff != "" || len(findings) > 0 || parsed.Tally.Entries != 3 {
		t.Errorf("%v %+v\n%s", findings, parsed.Tally, diff)
	}
	if here := parsed.For("dev").Streams; len(here) != 1 || here[0].Line != 11 {
		t.Errorf("dev has %+v", here)
	}
}

func TestAMistakeInAStreamIsNamedWithItsPlace(t *testing.T) {
	const start = "name: s, source: a, "
	for entry, want := range map[string]string{
		"source: a, topics: t":                              "error 11 this stream has no name",
		"name: a/b, source: a, topics: t":                   `error 18 "a/b" can't be a stream's name`,
		"name: .., source: a, topics: t":                    `error 18 ".." can't be a stream's name`,
		"name: s, topics: t":                                "error 11 this stream has no source",
		"name: s, source: a":                                "error 11 this stream has neither",
		"name: s, disabled: true":                           "",
		start + "topics: []":                                "error 32 topics is empty",
		start + "topic: t, pattern: t":                      `error 32 unknown key "topic" in a stream; did you mean "topics"`,
		start + "topics: [t, t]":                            "warning 44 topic t is listed twice",
		start + "topics: ['t.*']":                           `goes under "pattern"`,
		start + "topics: 'a,b'":                             "put brackets around a list",
		start + "topics: __consumer_offsets":                "error 40 topic __consumer_offsets is internal",
		start + "topics: t, pattern: t":                     "topics or a pattern, not both",
		start + "topics: t, prefix: a, rename: b":           "a prefix or rename, not both",
		start + "topics: [t, u], rename: b":                 "rename needs exactly one topic",
		start + "pattern: t, rename: b":                     "rename needs exactly one topic",
		start + "topics: t, prefix: a/":                     `it contains "/"`,
		start + "pattern: t, prefix: __":                    "Kafka's own",
		start + "topics: _consumer_offsets, prefix: _":      "internal to Kafka",
		start + "topics: t, groups: g, partitioning: key":   "error 43 groups needs partitioning: identity",
		start + "topics: t, groups: [g, g]":                 "warning 55 group g is listed twice",
		start + "topics: t, groups: 'app-*'":                "groups takes no pattern",
		start + "topics: t, groups: [' ']":                  "it is empty",
		start + "topics: t, group-id: 'old '":               `warning 53 group "old " has a space at an end`,
		start + "topics: t, labels: [a]":                    `labels must be made of "key: value" lines`,
		start + "topics: t, labels: {a: [b]}":               "a must be a single value",
		start + "topics: t, max-workers: 0":                 "must be positive",
		start + "topics: __kastellan_offsets":               "where streams record their offsets",
		start + "topics: t, start: newest":                  `unknown start "newest"`,
		start + "topics: t, max-bytes-per-second: 5MB":      "must be a whole number",
		start + "topics: t, group-id: ''":                   "it is empty",
		start + "topics: t, clusters: [b, c]":               "warning 11 a stream has one destination",
		start + "pattern: 'orders*'":                        "warning 41 a pattern is a regular expression, in which * repeats the character before it; did you mean 'orders.*'?",
		start + "pattern: '*'":                              "did you mean '.*'?",
		start + `pattern: 'a\d*|b.*|c{1,2}'`:                "",
		start + "pattern: 'a.*, b.*'":                       "put | between",
		start + "pattern: '(?!x).*'":                        "(?! is Java's syntax",
		start + `pattern: '(a)\1'`:                          `\1 is Java's syntax`,
		start + "pattern: 'a.*+'":                           "*+ is Java's syntax",
		start + "pattern: '[a-z&&[^b]]'":                    "&& is Java's syntax",
		start + "pattern: 'a)|(b'":                          "unexpected )",
		"name: s, disabled: true}, {" + start + "topics: t": "stream s is declared twice",
	} {
		_, findings := spec.Check([]byte("streams: [{" + entry + "}]"))
		var got string
		for _, finding := range findings {
			got += fmt.Sprintf("%s %d %s\n", finding.Severity, finding.Column, finding.Message)
		}
		if !strings.Contains(got, want) || len(findings) != min(1, len(want)) {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

// mustBeWrittenBack wants a stream that the parser kept to be one that can be written, read again and disabled.
func mustBeWrittenBack(t *testing.T, stream spec.Stream) {
	t.Helper()
	if len(stream.Clusters) == 0 {
		stream.Clusters = nil
	}
	text, err := spec.AddStream("", stream)
	if parsed, _ := spec.Parse([]byte(text)); err != nil || !cmp.Equal(parsed.Streams, []spec.Stream{stream}, placeless) {
		t.Fatalf("%+v was written as %q, %v", stream, text, err)
	}
	if _, err := spec.DisableStream(text, stream.Name); err != nil {
		t.Errorf("%q: %v", text, err)
	}
}

func TestGroupsAndLabelsAreWrittenAsTheyAreRead(t *testing.T) {
	mustBeWrittenBack(t, spec.Stream{
		Name: "s", Source: "a", Topics: []string{"t"}, Partitioning: kafka.ByIdentity, Start: kafka.NoStart, GroupID: "old ", MaxWorkers: 2,
		Groups: []string{" g", "a, b", "null"}, Labels: map[string]string{"owner": "a: b\n# c", "<<": "", "no": "1.10", "a: b": "~"},
	})
}

func TestAddingAStreamKeepsTheRestOfTheText(t *testing.T) {
	stream := spec.Stream{Name: "s", Source: "prod", Topics: []string{"null"}, Clusters: spec.Clusters{"dr"}}
	const entry = "  - name: s\n    source: prod\n    clusters: [dr]\n    topics: [\"null\"]\n"
	for text, want := range map[string]string{
		"":                                 "streams:\n" + entry,
		"# Ours\ntopics: [{name: a}] # ok": "# Ours\ntopics: [{name: a}] # ok\nstreams:\n" + entry,
		"clusters: [dev]\ntopics: []\n":    "clusters: [dev]\ntopics: []\n---\nstreams:\n" + entry,
		twoStreams:                         strings.Replace(twoStreams, "\ntopics:\n", "\n"+entry+"topics:\n", 1),
	} {
		if got, err := spec.AddStream(text, stream); got != want || err != nil {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	}
	for want, bad := range map[string]spec.Stream{
		"already has a stream named rest": {Name: "rest", Source: "a", Pattern: "x"},
		"can't be a group id":             {Name: "s", Source: "a", Pattern: "x", GroupID: "g\ntopics: []"},
		"not a legal topic name":          {Name: "s", Source: "a", Topics: []string{"a]"}},
	} {
		if got, err := spec.AddStream(twoStreams, bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestDisablingAStreamChangesOnlyItsEntry(t *testing.T) {
	const rest = "source: a\n  topics: t\n"
	for _, c := range []struct{ text, name, want string }{
		{twoStreams, "orders-dr", strings.Replace(twoStreams, "one\n", "one\n    disabled: true\n", 1)},
		{twoStreams, "rest", strings.Replace(twoStreams, "rest,", "rest, disabled: true,", 1)},
		{"streams:\n- name: s\n  disabled: no # yet\n  " + rest, "s", "streams:\n- name: s\n  disabled: true # yet\n  " + rest},
		{"streams:\n- name: s\n  disabled:\n  " + rest, "s", "streams:\n- name: s\n  disabled: true\n  " + rest},
		{"streams:\n- topics:\n  - t\n  name: s\n  source: a", "s", "streams:\n- disabled: true\n  topics:\n  - t\n  name: s\n  source: a"},
		{"streams: [{name: s, disabled: true}]", "s", "streams: [{name: s, disabled: true}]"},
		// The second would inherit it.
		{"streams: [&s {name: s, source: a, topics: t}, {<<: *s, name: u}]", "s", ""},
		{twoStreams, "orders", ""},
	} {
		if got, err := spec.DisableStream(c.text, c.name); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("got %q, %v\nwant %q", got, err, c.want)
		}
	}
}

func TestEditsCarryStreamsAlong(t *testing.T) {
	for keys, left := range map[string]int{"stream:orders-dr": 1, "stream:rest stream:orders-dr topic:orders": 0, "topic:orders": 2} {
		moved, err := spec.Move(twoStreams, "acls: []\n", strings.Fields(keys))
		source, _ := spec.Parse([]byte(moved.Source))
		target, _ := spec.Parse([]byte(moved.Target))
		if err != nil || len(source.Streams) != left || len(target.Streams) != 2-left || !strings.Contains(moved.Source+moved.Target, "# the main one") {
			t.Errorf("%s: got %+v, %v", keys, moved, err)
		}
	}
	if _, err := spec.Move(twoStreams, "streams: [{name: rest, disabled: true}]", []string{"stream:rest"}); err == nil {
		t.Error("a stream was moved to a spec that has its name")
	}
	want := strings.NewReplacer("source: prod", "source: live", "clusters: dr", "clusters: spare").Replace(twoStreams)
	if got, err := spec.RenameClusters(twoStreams, map[string]string{"prod": "live", "dr": "spare"}); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
