package spec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

const (
	grant    = "resource-type: topic, mask: a, principals: [User:x], operations: [read]"
	noTopics = "topics: []\n"
)

var moves = []struct{ name, source, target, keys, wantSource, wantTarget string }{
	{
		"comments go along, and the indentation is the target's",
		"# file\ntopics:\n  - name: a   # stays\n    # partitions: 2\n\n  # about b\n  - name: b # é\n    partitions:   3\n    # end of b\n\n  - name: c\n",
		"topics:\n- name: x\n\n# footer\n", "topic:b",
		"# file\ntopics:\n  - name: a   # stays\n    # partitions: 2\n\n  - name: c\n",
		"topics:\n- name: x\n# about b\n- name: b # é\n  partitions:   3\n  # end of b\n\n# footer\n",
	},
	{
		"lists are emptied and filled, with no final line end",
		"topics: # all\n  -\n    name: a", "topics: [] # none", "topic:a",
		"topics: [] # all\n", "topics: # none\n  -\n    name: a\n",
	},
	{
		"a new key follows the list that ends the document",
		"topics:\n- name: a\nacls:\n- {" + grant + "}\n", "acls:\n  - {" + grant + "}\n# next\n---\nclusters: [dev]\n", "topic:a acl:0",
		"topics: []\nacls: []\n", "acls:\n  - {" + grant + "}\n  - {" + grant + "}\ntopics:\n  - name: a\n# next\n---\nclusters: [dev]\n",
	},
	{
		"the source's clusters and defaults go along",
		"clusters: [dev, prod]\ndefaults:\n  retention.ms: 1000 # short\ntopics:\n  - name: a\n    clusters: [dev]\n  - name: b\n  - name: a\n    clusters: prod\n",
		"topics:\n  - name: x\n", "topic:a",
		"clusters: [dev, prod]\ndefaults:\n  retention.ms: 1000 # short\ntopics:\n  - name: b\n",
		"topics:\n  - name: x\n---\nclusters: [dev, prod]\ndefaults:\n  retention.ms: 1000 # short\ntopics:\n  - name: a\n    clusters: [dev]\n  - name: a\n    clusters: prod\n",
	},
	{
		"the target's defaults and expectations don't reach them",
		"topics:\n  - name: a\nacls:\n  - {" + grant + "}\n", "defaults: {retention.ms: 1}\nexpectations: {principals: [User:y]}\n", "topic:a acl:0",
		"topics: []\nacls: []\n", "defaults: {retention.ms: 1}\nexpectations: {principals: [User:y]}\n---\ntopics:\n  - name: a\nacls:\n  - {" + grant + "}\n",
	},
	{
		"the document with the same clusters takes them",
		"clusters: [b, a]\ntopics:\n  - name: a\n", "clusters: [a, b]\ntopics:\n---\ntopics: []\n", "topic:a",
		"clusters: [b, a]\ntopics: []\n", "clusters: [a, b]\ntopics:\n  - name: a\n---\ntopics: []\n",
	},
	{
		"flow lists",
		"topics: [{name: a}, {name: b}, {name: 'c'}] # é\n", "topics: [{name: x}]\n", "topic:a topic:c",
		"topics: [{name: b}] # é\n", "topics: [{name: x}, {name: a}, {name: 'c'}]\n",
	},
	{
		"flow lists of several lines",
		"topics: [\n  {name: a}, # one\n  {name: b}\n]\n", "topics: [\n    {name: x} # ex\n]\n", "topic:b",
		"topics: [\n  {name: a} # one\n]\n", "topics: [\n    {name: x}, # ex\n    {name: b}\n]\n",
	},
	{
		"a comment is not lost to a flow list",
		"topics: [\n  # why\n  {name: a}, # one\n]\n", "topics: [{name: x}]\n", "topic:a",
		"topics: [\n]\n", "topics: [{name: x}]\n---\ntopics:\n  # why\n  - {name: a} # one\n",
	},
	{
		"an anchor leaves",
		"topics:\n  # base\n  - &base\n    name: a\n    partitions: 3 # three\n\n  # heir\n  - <<: *base\n    name: b # bee\n\n  - name:   c\n", noTopics, "topic:a",
		"topics:\n  # heir\n  - name: b # bee\n    partitions: 3\n\n  - name:   c\n", "topics:\n  # base\n  - name: a\n    partitions: 3 # three\n",
	},
	{
		"an alias leaves",
		"topics:\n  - name: a\n    others: &o\n      retention.ms: 5\n  - name: b\n    others: *o # same\n", noTopics, "topic:b",
		"topics:\n  - name: a\n    others: &o\n      retention.ms: 5\n", "topics:\n  - name: b\n    others: # same\n      retention.ms: 5\n",
	},
	{
		"the defaults use an anchor that leaves",
		"# file\n\ntopics:\n- {name: a, others: &o {retention.ms: 5}}\n- name: b # bee\ndefaults: *o\n", noTopics, "topic:a",
		"# file\n\ntopics:\n  - name: b # bee\ndefaults: &o {retention.ms: 5}\n",
		"topics:\n  - {name: a, others: {retention.ms: 5}}\n",
	},
	{
		"an ignored list stays ignored",
		"topics:\n  - name: old\ntopics:\n  - name: a\n", noTopics, "topic:a",
		"topics:\n  - name: old\ntopics: []\n", "topics:\n  - name: a\n",
	},
}

func TestMove(t *testing.T) {
	for _, c := range moves {
		t.Run(c.name, func(t *testing.T) {
			moved, err := spec.Move(c.source, c.target, strings.Fields(c.keys))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff([]string{c.wantSource, c.wantTarget}, []string{moved.Source, moved.Target}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMoveRefuses(t *testing.T) {
	source := "topics: [{name: a.b}, {name: c}, {name: c}]\nacls: [{" + grant + "}, {" + grant + ", disabled: true}]"
	for _, c := range []struct{ source, target, keys, want string }{
		{source, noTopics, "", "nothing is chosen"},
		{source, noTopics, "acl:2", `has no "acl:2"`},
		{"topics: [{}]", noTopics, "topic:a", "source spec has errors"},
		{source, "", "topic:a.b", "target spec has errors"},
		{source, "topics: [{name: a.b, clusters: dev}]", "topic:a.b", "topic a.b twice"},
		{source, noTopics, "topic:c", "topic c twice"},
		{source, "topics: [{name: a_b}]", "topic:a.b", "would collide"},
		{source, noTopics, "acl:0 acl:1", "declared and disabled"},
		{source, source, "acl:1", "declared and disabled"},
		{"clusters: new\ntopics: [{name: a}]", "clusters: [" + numbered("c%d,", 256) + "]", "topic:a", "passing a limit"},
	} {
		if moved, err := spec.Move(c.source, c.target, strings.Fields(c.keys)); err == nil || !strings.Contains(err.Error(), c.want) || moved.Source != "" {
			t.Errorf("moving %q: got %+v and %v, want %q", c.keys, moved, err, c.want)
		}
	}
}

func TestItemsAndWhatMoved(t *testing.T) {
	source := "acls:\n- {" + grant + "}\n- {resource-type: topic, mask: a, principals: [User:x], operations: [consumer]}\n" +
		"topics:\n- {name: b, clusters: dev}\n- name: a\n- {name: b, clusters: prod}\n"
	parsed := mustParse(t, source)
	if diff := cmp.Diff([]spec.Item{
		{Key: "topic:b", Topic: "b", Line: 5}, {Key: "topic:a", Topic: "a", Line: 6},
		{Key: "acl:0", ACL: &parsed.ACLs[0], Line: 2}, {Key: "acl:1", ACL: &parsed.ACLs[1], Line: 3},
	}, parsed.Items()); diff != "" {
		t.Error(diff)
	}
	// The conflict that the target has already is no reason to refuse.
	moved, err := spec.Move(source, "topics: [{name: x}, {name: x}]", []string{"acl:1", "topic:b", "acl:1"})
	if err != nil {
		t.Fatal(err)
	}
	if taken := moved.Taken; len(taken.Topics) == 0 || taken.Topics[0].Name != "b" || !cmp.Equal(taken.ACLs, parsed.ACLs[1:]) {
		t.Errorf("took %+v", taken)
	}
}

// meanings describes each entry under its item's key, by other means than Move's own comparison.
func meanings(s *spec.Spec, keep func(key string) bool) []string {
	var all []string
	sorted := func(c spec.Clusters) spec.Clusters {
		c = slices.Clone(c)
		slices.Sort(c)
		return slices.Compact(c)
	}
	for _, topic := range s.Topics {
		topic.Position, topic.Clusters = kafka.Position{}, sorted(topic.Clusters)
		if len(topic.Configs) == 0 {
			topic.Configs = nil
		}
		if keep("topic:" + topic.Name) {
			all = append(all, fmt.Sprintf("%#v", topic))
		}
	}
	for i, entry := range s.ACLs {
		entry.Position, entry.Clusters, entry.Unexpected = kafka.Position{}, sorted(entry.Clusters), nil
		if keep(fmt.Sprint("acl:", i)) {
			all = append(all, fmt.Sprintf("%#v", entry))
		}
	}
	for _, stream := range s.Streams {
		stream.Position, stream.Clusters = kafka.Position{}, sorted(stream.Clusters)
		if keep("stream:" + stream.Name) {
			all = append(all, fmt.Sprintf("%#v", stream))
		}
	}
	for _, quota := range s.Quotas {
		quota.Position, quota.Clusters = kafka.Position{}, sorted(quota.Clusters)
		if keep("quota:" + quota.Key()) {
			all = append(all, fmt.Sprintf("%#v", quota))
		}
	}
	slices.Sort(all)
	return all
}

func everything(string) bool { return true }

// checkMove moves the items that the bits pick, and checks the texts if there are any.
func checkMove(t *testing.T, source, target string, bits uint64) error {
	t.Helper()
	from, _ := spec.Parse([]byte(source))
	var keys []string
	for i, item := range from.Items() {
		if bits>>(i%64)&1 == 1 {
			keys = append(keys, item.Key)
		}
	}
	moved, err := spec.Move(source, target, keys)
	if err != nil {
		return err
	}
	to, newFrom, newTo := mustParse(t, target), mustParse(t, moved.Source), mustParse(t, moved.Target)
	arrived := append(meanings(to, everything), meanings(from, func(key string) bool { return slices.Contains(keys, key) })...)
	slices.Sort(arrived)
	diff := cmp.Diff(meanings(from, func(key string) bool { return !slices.Contains(keys, key) }), meanings(newFrom, everything)) +
		cmp.Diff(arrived, meanings(newTo, everything)) + cmp.Diff(from.Documents, newFrom.Documents)
	if diff != "" || len(to.Conflicts()) == 0 && len(newTo.Conflicts()) > 0 {
		t.Fatalf("moving %v from\n%s\nto\n%s\ngave %+v\n%s", keys, source, target, moved, diff)
	}
	return nil
}

// randomSpec writes a valid spec with no conflict but those of expectations. Its names start with prefix.
func randomSpec(dice *rand.Rand, prefix string) string {
	pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	var documents []string
	for d := range 1 + dice.IntN(3) {
		text := pick("", "clusters: [dev, prod]\n", "clusters:\n- 'prod' # é\n") +
			pick("", "", "defaults:\n  retention.ms: 5\n", "defaults: {replication.factor: 3}\n") +
			pick("", "", "expectations: {principals: [User:y]}\n")
		for _, key := range []string{"topics", "quotas", "acls"} {
			var entries [][]string
			for i := range dice.IntN(4) {
				pairs := []string{fmt.Sprintf("name: %s%d-%d", prefix, d, i), pick("partitions: 2", "others: {retention.ms: 5}", "recreate: ")}
				if key == "acls" {
					pairs = []string{fmt.Sprintf("mask: %sé%d", prefix, i), "resource-type: group", "principals: [User:x]", "operations: read"}
				}
				if key == "quotas" {
					pairs = []string{fmt.Sprintf("client-id: %sé%d-%d", prefix, d, i), pick("user: 'a, b'", "default-user: true", "defaultUser: no"), "request_percentage: 0.5"}
				}
				if i == 0 {
					pairs = append(pairs, "<<: &base {clusters: &c [dev]}")[:len(pairs)+min(1, dice.IntN(3))]
				} else if strings.Contains(strings.Join(entries[0], ""), "&") {
					pairs = append(pairs, pick("<<: *base", "clusters: *c", "clusters: &c [prod]", "disabled: no"))
				}
				entries = append(entries, pairs)
			}
			text += randomList(pick, key, entries)
		}
		documents = append(documents, text)
	}
	return strings.TrimSuffix(strings.Join(documents, "---\n"), pick("", "\n"))
}

func randomList(pick func(...string) string, key string, entries [][]string) string {
	var items []string
	if pick("flow", "block", "block") == "flow" {
		for _, pairs := range entries {
			items = append(items, "{"+strings.Join(pairs, ", ")+"}")
		}
		return key + ": [" + pick("", "\n  ") + strings.Join(items, pick(", ", ", # c\n  ")) + pick("]\n", "\n]\n")
	}
	indent := pick("", "  ", "    ")
	for _, pairs := range entries {
		items = append(items, pick("", "\n", indent+"# c\n")+indent+"- "+strings.Join(pairs, pick("\n", " # c\n")+indent+"  ")+"\n")
	}
	return key + ":\n" + strings.Join(items, "")
}

func TestRandomMovesKeepEveryMeaning(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		source, target := randomSpec(dice, "s"), randomSpec(dice, "t")
		if len(mustParse(t, source).Items()) == 0 {
			continue
		}
		if err := checkMove(t, source, target, dice.Uint64()|1); err != nil {
			t.Fatalf("from\n%s\nto\n%s\n%v", source, target, err)
		}
	}
}

var oddSpecs = []string{
	oddQuotas,
	twoStreams,
	"streams: [&s {name: s, source: dev, topics: &t [a]}, {<<: *s, name: t, prefix: p.}]\nacls:\n- {" + grant + "}\ntopics: []\n",
	"clusters: dev\nacls: &l\n- {" + grant + "}\n---\nclusters: prod\nacls: *l\n",
	"--- &d\nacls:\n- {" + grant + "}\n--- *d\n",
	"<<: {topics: [name: m, name: n]}\n",
	"acls:\n- resource-type: group\n  principals: User:x\n  operations: read\n  mask: |+\n    a\n\n- {" + grant + "\n}\n...\n",
	`{"topics": [{"name": "j"}], "acls": null}`,
}

func TestOddSpecsMove(t *testing.T) {
	for _, odd := range oddSpecs {
		for _, pair := range [][2]string{{odd, noTopics}, {"topics:\n- name: a\nacls:\n- {" + grant + "}\n", odd}} {
			for _, bits := range []uint64{1, 3} {
				if err := checkMove(t, pair[0], pair[1], bits); err != nil {
					t.Errorf("%q: %v", pair, err)
				}
			}
		}
	}
}

func FuzzMove(f *testing.F) {
	for _, c := range moves {
		f.Add(c.source, c.target, uint64(1))
	}
	for _, odd := range oddSpecs {
		f.Add(odd, odd, uint64(2))
	}
	f.Fuzz(func(t *testing.T, source, target string, bits uint64) {
		if err := checkMove(t, source, target, bits); err != nil && !strings.Contains(err.Error(), "; ") {
			t.Errorf("%q doesn't say what to do", err)
		}
	})
}
