package spec_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka/spec"
)

var renames = []struct{ name, text, to, want string }{
	{
		"only lists change",
		"clusters: [ dev,prod ] # dev\ntopics:\n  - name: dev\n    Clusters:\n      - dev   # here\n  - name: b\n    clusters: dev\n", "test",
		"clusters: [ test,prod ] # dev\ntopics:\n  - name: dev\n    Clusters:\n      - test   # here\n  - name: b\n    clusters: test\n",
	},
	{"quotes stay", `clusters: ['dev', "d\x65v", !!str dev]`, "it's", `clusters: ['it''s', "it's", !!str it's]`},
	{"a comma needs quotes in brackets only", "clusters: dev\n---\nclusters: [dev]", "a,b", "clusters: a,b\n---\nclusters: [\"a,b\"]"},
	{"null needs quotes", "clusters: dev", "null", `clusters: "null"`},
	{"a number doesn't", "clusters: dev", "2024", "clusters: 2024"},
	{"wide characters", "clusters: [é日本😀, dev, ü, dev]", "ß", "clusters: [é日本😀, ß, ü, ß]"},
	{"a block scalar", "clusters: >-\n  dev\ntopics: []", "x", "clusters: x\ntopics: []"},
	{
		"aliases follow their anchor",
		"clusters: &all [&d dev]\ntopics: [{name: a, clusters: *all}, {name: b, clusters: [*d]}]", "x",
		"clusters: &all [&d x]\ntopics: [{name: a, clusters: *all}, {name: b, clusters: [*d]}]",
	},
	{"a name borrowed from a list", "clusters: [&d dev]\ntopics: [{name: *d}]", "x", "clusters: [&d x]\ntopics: [{name: dev}]"},
	{"a name lent to a list", "topics: [{name: &d dev, clusters: *d}]", "x", "topics: [{name: &d dev, clusters: x}]"},
	{
		"a list lent to a list",
		"topics: [{name: a, others: {vendor.places: &l [dev, b]}, clusters: *l}]", "x",
		"topics: [{name: a, others: {vendor.places: &l [dev, b]}, clusters: [x, b]}]",
	},
	{"an overridden list", "topics: [{<<: {clusters: dev}, name: a, clusters: b}]", "x", "topics: [{<<: {clusters: x}, name: a, clusters: b}]"},
	{"an error elsewhere", "topics: [{name: dev, partitions: many, clusters: dev}]", "x", "topics: [{name: dev, partitions: many, clusters: x}]"},
	{
		"a label is no source",
		"streams: [{name: s, source: dev, topics: t, labels: {source: dev}}]", "x",
		"streams: [{name: s, source: x, topics: t, labels: {source: dev}}]",
	},
	{"nothing to do", "topics: []\r\n", "x", "topics: []\r\n"},
}

func TestRenameClusters(t *testing.T) {
	for _, c := range renames {
		t.Run(c.name, func(t *testing.T) {
			if got, err := spec.RenameClusters(c.text, map[string]string{"dev": c.to}); err != nil || got != c.want {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestRenameClustersRefuses(t *testing.T) {
	for _, c := range []struct{ text, to, want string }{
		{"clusters: [dev", "x", "must be fixed first"},
		{"cluster: [dev]", "x", "must be fixed first"},
		{"clusters: dev", "", "is empty"},
		{"clusters: dev", "a\x00", "change dev by hand"},
		// The topic is applied nowhere, and would be after the rename.
		{"clusters: dev\ntopics: [{name: a, clusters: prod}]", "prod", "change dev by hand"},
	} {
		if got, err := spec.RenameClusters(c.text, map[string]string{"dev": c.to}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %q and %v, want %q", c.text, got, err, c.want)
		}
	}
}

func TestRandomSwapsChangeOnlyTheNames(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	swap := strings.NewReplacer("dev", "prod", "prod", "dev")
	for range 300 {
		text := randomSpec(dice, "s")
		if got, err := spec.RenameClusters(text, map[string]string{"dev": "prod", "prod": "dev"}); err != nil || got != swap.Replace(text) {
			t.Fatalf("from\n%s\ngot\n%s\nand %v", text, got, err)
		}
	}
}

func FuzzRenameClusters(f *testing.F) {
	for _, c := range renames {
		f.Add(c.text, "dev", c.to)
	}
	f.Add(twoStreams, "prod", "live")
	f.Add(oddQuotas, "prod", "live")
	f.Fuzz(func(t *testing.T, text, from, to string) {
		renamed, err := spec.RenameClusters(text, map[string]string{from: to})
		if err != nil {
			return
		}
		want, before := spec.Parse([]byte(text))
		got, after := spec.Parse([]byte(renamed))
		rename := func(clusters spec.Clusters) {
			for i := range clusters {
				if clusters[i] == from {
					clusters[i] = to
				}
			}
		}
		for _, topic := range want.Topics {
			rename(topic.Clusters)
		}
		for _, entry := range want.ACLs {
			rename(entry.Clusters)
		}
		for _, quota := range want.Quotas {
			rename(quota.Clusters)
		}
		for i, stream := range want.Streams {
			if rename(stream.Clusters); stream.Source == from && from != "" {
				want.Streams[i].Source = to
			}
		}
		if diff := cmp.Diff(meanings(want, everything), meanings(got, everything)); diff != "" || after.HasError() && !before.HasError() {
			t.Errorf("got %q with %v\n%s", renamed, after, diff)
		}
		if _, left := got.Mentions[from]; left && from != to {
			t.Errorf("%q still names %q", renamed, from)
		}
	})
}
