package spec_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

func setting(topic string, pairs ...string) spec.Edits {
	set := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		set[pairs[i]] = pairs[i+1]
	}
	return spec.Edits{Topics: []spec.TopicEdit{{Name: topic, Set: set}}}
}

func unsetting(topic string, names ...string) spec.Edits {
	return spec.Edits{Topics: []spec.TopicEdit{{Name: topic, Unset: names}}}
}

func turning(to spec.Presence, principal string, operation kafka.Operation) spec.Edits {
	acl := kafka.ACL{Resource: kafka.Resource{Type: kafka.ResourceTopic, Name: "a", Pattern: kafka.Literal}, Principal: principal, Host: "*", Operation: operation, Permission: kafka.Allow}
	return spec.Edits{ACLs: []spec.ACLEdit{{ACL: acl, To: to}}}
}

const (
	commented  = "# Orders\ntopics:\n  # The main one\n  - name: a   # ours\n    partitions: 3  # enough\n    others:\n      retention.ms: '5' # short\n\n  - name: b\n"
	twoReaders = "acls:\n- resource-type: topic\n  mask: a\n  principals:\n  - User:x # shop\n  - User:y # billing\n  operations: [consumer]\n"
)

var alice = kafka.QuotaEntity{User: kafka.QuotaName{Name: "alice"}}

var editCases = map[string]struct {
	text  string
	keep  []string
	edits spec.Edits
	want  string
}{
	"values": {
		text: commented, edits: setting("a", "partitions", "6", "retention.ms", "7"),
		want: strings.NewReplacer("3 ", "6 ", "'5'", "'7'").Replace(commented),
	},
	"an equal value": {text: "topics:\n- {name: a, others: {retention.ms: 1_000}}", edits: setting("a", "retention.ms", "1000"), want: "topics:\n- {name: a, others: {retention.ms: 1_000}}"},
	"new keys": {
		text: commented, edits: setting("a", "replication.factor", "2", "min.cleanable.dirty.ratio", "1.0E-4", "cleanup.policy", "delete,compact"),
		want: strings.NewReplacer("enough\n", "enough\n    replication.factor: 2\n", "short\n", "short\n      cleanup.policy: compact,delete\n      min.cleanable.dirty.ratio: 0.0001\n").Replace(commented),
	},
	"a first config":      {text: commented, edits: setting("b", "cleanup.policy", ""), want: commented + "    others:\n      cleanup.policy: []\n"},
	"the last config":     {text: commented, edits: unsetting("a", "retention.ms"), want: strings.Replace(commented, "    others:\n      retention.ms: '5' # short\n", "", 1)},
	"the key at the dash": {text: "topics:\n- partitions: 3\n  name: a\n", edits: unsetting("a", "partitions"), want: "topics:\n- name: a\n"},
	"a new topic":         {text: commented, edits: setting("c", "partitions", "1"), want: commented + "  - name: c\n    partitions: 1\n    clusters: [prod]\n"},
	"left out": {
		text: commented, edits: spec.Edits{Topics: []spec.TopicEdit{{Name: "a", To: spec.LeftOut}, {Name: "b", To: spec.Disabled}}},
		want: "# Orders\ntopics:\n  - name: b\n    disabled: true\n",
	},
	"another cluster keeps its own": {
		text: "clusters: [dev, prod]\ndefaults: {retention.ms: 5}\ntopics:\n- name: a # ours\n  partitions: 3\n- name: b\n", edits: setting("a", "partitions", "6"),
		want: "clusters: [dev, prod]\ndefaults: {retention.ms: 5}\ntopics:\n- name: a # ours\n  partitions: 3\n  clusters: [dev]\n- name: a\n  partitions: 6\n  clusters: [prod]\n- name: b\n",
	},
	"one that the text doesn't name": {
		text: "topics:\n- {name: a, partitions: 3}\n", keep: []string{"prod", "stage"}, edits: setting("a", "partitions", "6"),
		want: "topics:\n- {name: a, partitions: 3, clusters: [stage]}\n- {name: a, partitions: 6, clusters: [prod]}\n",
	},
	"a default is overridden": {
		text: "defaults: {retention.ms: 5}\ntopics:\n- name: a\n", edits: setting("a", "retention.ms", "6"),
		want: "defaults: {retention.ms: 5}\ntopics:\n- name: a\n  others:\n    retention.ms: 6\n",
	},
	"a default is escaped": {
		text: "defaults: {retention.ms: 5, segment.ms: 9}\ntopics:\n# Ours\n- name: a # still\n- name: b\n", edits: unsetting("a", "retention.ms"),
		want: "defaults: {retention.ms: 5, segment.ms: 9}\ntopics:\n- name: b\n---\ntopics:\n  # Ours\n  - name: a # still\n    others:\n      segment.ms: 9\n",
	},
	"shared configs": {
		text: "topics:\n- name: b\n  others: &o {retention.ms: 5}\n- name: a\n  others: *o # as b\n", edits: setting("a", "retention.ms", "6"),
		want: "topics:\n- name: b\n  others: &o {retention.ms: 5}\n- name: a\n  others:\n    <<: *o # as b\n    retention.ms: 6\n",
	},
	"JSON": {
		text: `{"topics": [{"name": "a", "partitions": 3}]}`, edits: setting("a", "partitions", "4", "compression.type", "lz4"),
		want: `{"topics": [{"name": "a", "partitions": 4, "others": {"compression.type": "lz4"}}]}`,
	},
	"a principal": {
		text: twoReaders, edits: spec.Edits{ACLs: append(turning(spec.LeftOut, "User:x", kafka.OpRead).ACLs, turning(spec.LeftOut, "User:x", kafka.OpDescribe).ACLs...)},
		want: strings.Replace(twoReaders, "  - User:x # shop\n", "", 1),
	},
	"one binding of many": {
		text: twoReaders, edits: turning(spec.Disabled, "User:y", kafka.OpRead),
		want: strings.Replace(twoReaders, "  - User:y # billing\n", "", 1) + "- resource-type: topic\n  mask: a\n  principals: [User:y]\n  operations: [describe]\n" +
			"- resource-type: topic\n  mask: a\n  principals: [User:y]\n  operations: [read]\n  disabled: true\n",
	},
	"enabled again": {text: "acls:\n- {" + grant + ", disabled: true}\n", edits: turning(spec.Declared, "User:x", kafka.OpRead), want: "acls:\n- {" + grant + "}\n"},
	"limits": {
		text:  "quotas:\n- user: alice\n  producerByteRate: 5 # agreed\n  consumer-byte-rate: 6\n",
		edits: spec.Edits{Quotas: []spec.QuotaEdit{{Entity: alice, Set: map[string]string{"producer-byte-rate": "7"}, Unset: []string{"consumer-byte-rate"}}}},
		want:  "quotas:\n- user: alice\n  producerByteRate: 7 # agreed\n",
	},
	"a disabled quota's old limits stay dead": {
		text:  "quotas:\n- {user: alice, disabled: true, consumer-byte-rate: 6}\n",
		edits: spec.Edits{Quotas: []spec.QuotaEdit{{Entity: alice, Set: map[string]string{"producer-byte-rate": "7"}}}},
		want:  "quotas:\n  - user: alice\n    producer-byte-rate: 7\n",
	},
	"a stream": {
		text:  "streams:\n- name: s # DR\n  source: dev\n  topics: [a, b, c]\n  max-workers: 2\n  clusters: [prod]\n",
		edits: spec.Edits{Streams: []spec.StreamEdit{{Stream: spec.Stream{Name: "s", Source: "dev", Topics: []string{"a", "c"}, Prefix: "dev."}.Resolve("1", "prod", "2")}}},
		want:  "streams:\n- name: s # DR\n  source: dev\n  topics: [a, c]\n  clusters: [prod]\n  prefix: dev.\n",
	},
}

func TestEditKeepsCommentsAndLayout(t *testing.T) {
	for name, c := range editCases {
		t.Run(name, func(t *testing.T) {
			got, err := spec.Edit(c.text, "prod", c.keep, c.edits)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestEditRefuses(t *testing.T) {
	for want, c := range map[string]struct {
		text  string
		edits spec.Edits
	}{
		"clusters don't include prod":            {"clusters: [dev]\ntopics: []", setting("a", "partitions", "1")},
		"on line 1":                              {"topics: 3", setting("a", "partitions", "1")},
		"must be a positive number":              {noTopics, setting("a", "partitions", "0")},
		"must be a whole number":                 {noTopics, setting("a", "retention.ms", "7d")},
		"is not a legal topic name":              {noTopics, setting("a b", "partitions", "1")},
		"expectations don't list User:z":         {"expectations: {principals: [User:x]}\nacls: []", turning(spec.Declared, "User:z", kafka.OpRead)},
		"a spec can't hold this":                 {noTopics, turning(spec.Declared, "nobody", kafka.OpRead)},
		`the producer-byte-rate "0": it must be`: {noTopics, spec.Edits{Quotas: []spec.QuotaEdit{{Entity: alice, Set: map[string]string{"producer-byte-rate": "0"}}}}},
	} {
		if _, err := spec.Edit(c.text, "prod", nil, c.edits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// model is what a spec asks of a cluster: the fields of each object.
type model map[string]map[string]string

func modelOf(s *spec.Spec, cluster string) model {
	m, desired := model{}, s.For(cluster)
	for _, topic := range desired.Topics {
		fields := map[string]string{"disabled": strconv.FormatBool(topic.Disabled)}
		maps.Copy(fields, topic.Configs)
		for name, count := range map[string]int{spec.Partitions: topic.Partitions, spec.ReplicationFactor: topic.ReplicationFactor} {
			if count > 0 {
				fields[name] = strconv.Itoa(count)
			}
		}
		if m[topic.Name] = fields; topic.Recreate {
			fields["recreate"] = "true"
		}
	}
	for _, binding := range desired.ACLs {
		m[binding.Key()] = map[string]string{"disabled": strconv.FormatBool(binding.Disabled)}
	}
	for _, quota := range desired.Quotas {
		m[quota.Key()] = map[string]string{"disabled": strconv.FormatBool(quota.Disabled)}
		for key, value := range quota.Values {
			m[quota.Key()][string(key)] = kafka.QuotaText(value)
		}
	}
	for _, stream := range desired.Streams {
		m["stream "+stream.Name] = map[string]string{"disabled": strconv.FormatBool(stream.Disabled), "is": fmt.Sprint(stream.Resolve("", "", ""))}
	}
	return m
}

func (m model) edit(key string, to spec.Presence, set map[string]string, unset ...string) {
	fields := map[string]string{}
	maps.Copy(fields, m[key])
	for _, name := range unset {
		delete(fields, name)
	}
	maps.Copy(fields, set)
	if m[key], fields["disabled"] = fields, strconv.FormatBool(to == spec.Disabled); to == spec.LeftOut {
		delete(m, key)
	}
}

// randomEdits are about some of a spec's objects on prod, and a new topic. It makes them in the model too.
func randomEdits(dice *rand.Rand, desired spec.Desired, m model) (edits spec.Edits) {
	presence := func() spec.Presence { return spec.Presence(max(0, dice.IntN(5)-2)) }
	for _, topic := range append(desired.Topics, spec.Topic{Name: "brand-new"}) {
		edit := spec.TopicEdit{Name: topic.Name, To: presence(), Set: map[string]string{}}
		for _, name := range []string{spec.Partitions, spec.ReplicationFactor, "retention.ms", "segment.ms"} {
			switch dice.IntN(4) {
			case 0:
				edit.Set[name] = strconv.Itoa(1 + dice.IntN(6))
			case 1:
				edit.Unset = append(edit.Unset, name)
			}
		}
		if dice.IntN(2) == 0 {
			edits.Topics = append(edits.Topics, edit)
			m.edit(edit.Name, edit.To, edit.Set, edit.Unset...)
		}
	}
	for _, binding := range desired.ACLs {
		// What is disabled may be something that no spec can declare.
		if to := presence(); dice.IntN(2) == 0 && (to != spec.Declared || !binding.Disabled) {
			edits.ACLs = append(edits.ACLs, spec.ACLEdit{ACL: binding.ACL, To: to})
			m.edit(binding.Key(), to, nil)
		}
	}
	for _, quota := range desired.Quotas {
		if edit := (spec.QuotaEdit{Entity: quota.QuotaEntity, To: presence()}); dice.IntN(2) == 0 && !quota.IP.IsSet() {
			if edit.To == spec.Declared {
				edit.Set, edit.Unset = map[string]string{"producer-byte-rate": "9"}, []string{"request-percentage"}[:dice.IntN(2)]
			} else {
				delete(m, quota.Key())
			}
			edits.Quotas = append(edits.Quotas, edit)
			m.edit(quota.Key(), edit.To, edit.Set, edit.Unset...)
		}
	}
	for _, stream := range desired.Streams {
		if to := presence(); !stream.Disabled {
			if to == spec.Declared {
				stream.MaxWorkers, stream.Labels = dice.IntN(3), map[string]string{"owner": "a: b"}
			}
			edits.Streams = append(edits.Streams, spec.StreamEdit{Stream: stream.Resolve("", "", ""), To: to})
			m.edit("stream "+stream.Name, to, map[string]string{"is": fmt.Sprint(stream.Resolve("", "", ""))})
		}
	}
	return edits
}

// checkEdit makes random edits on prod, and compares each cluster with the model.
func checkEdit(t *testing.T, text string, dice *rand.Rand) error {
	t.Helper()
	before, findings := spec.Parse([]byte(text))
	if findings.HasError() || !before.AppliesTo("prod") {
		return nil
	}
	want := modelOf(before, "prod")
	edits := randomEdits(dice, before.For("prod"), want)
	edited, err := spec.Edit(text, "prod", []string{"dev", "stage"}, edits)
	if err != nil {
		return err
	}
	after := mustParse(t, edited)
	diff := cmp.Diff(want, modelOf(after, "prod"))
	for _, cluster := range []string{"dev", "stage"} {
		diff += cmp.Diff(modelOf(before, cluster), modelOf(after, cluster)) + cmp.Diff(before.AppliesTo(cluster), after.AppliesTo(cluster))
	}
	if clean := len(before.Conflicts()) == 0; diff != "" && (clean || len(before.For("prod").Conflicts) == 0) || clean && len(after.Conflicts()) > 0 {
		t.Fatalf("%+v made\n%s\ninto\n%s\n%s%v", edits, text, edited, diff, after.Conflicts())
	}
	return nil
}

func TestRandomEditsChangeOneClusterAsAsked(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	texts := append([]string{commented, twoReaders}, oddSpecs...)
	for i := range 700 {
		text := randomSpec(dice, "s")
		if i < 15*len(texts) {
			text = texts[i%len(texts)]
		}
		if err := checkEdit(t, text, dice); err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
	}
}

func FuzzEdit(f *testing.F) {
	for _, c := range editCases {
		f.Add(c.text, uint64(1))
	}
	for _, odd := range oddSpecs {
		f.Add(odd, uint64(2))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		if err := checkEdit(t, text, rand.New(rand.NewPCG(seed, 0))); err != nil && !strings.Contains(err.Error(), "spec") {
			t.Errorf("%q doesn't say what is wrong", err)
		}
	})
}
