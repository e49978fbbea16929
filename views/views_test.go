package views

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestReadable(t *testing.T) {
	for config, want := range map[string]string{
		"retention.ms=604800000":           "7 days",
		"retention.ms=315576000000":        "10.0 years",
		"retention.ms=9223372036854775807": "unlimited",
		"retention.bytes=-1":               "unlimited",
		"segment.ms=5400000":               "1.5 hours",
		"segment.bytes=1073741824":         "1.0 GiB",
		"cleanup.policy=":                  "blank",
		"min.insync.replicas=2000":         "",
	} {
		name, value, _ := strings.Cut(config, "=")
		if got := readable(name, value); got != want {
			t.Errorf("%s: got %q, want %q", config, got, want)
		}
	}
}

func TestManyScatteredEditsStayApart(t *testing.T) {
	var before, after strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&before, "line %d\n", i)
		fmt.Fprintf(&after, "line %d%s\n", i, strings.Repeat(" edited", 1-min(i%10, 1)))
	}
	if diff := diffTexts(before.String(), after.String()); diff.added != 300 || diff.removed != 300 {
		t.Errorf("got +%d -%d", diff.added, diff.removed)
	}
}

func FuzzADiffShowsBothTextsWhole(f *testing.F) {
	f.Add("a: '#' # c\n1\n2\n3\n4\n5\n6\n7\n8\n9\nb\n", "- x: y\n1\n2\n3\n4\n5\n6\n7\n8\n9")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Count(before, "\n") > mostFolded {
			t.Skip("long unchanged stretches are left out on purpose")
		}
		var left, right []string
		for _, outer := range diffTexts(before, after).rows {
			for _, row := range append(outer.inside, outer) {
				if row.before.number > 0 {
					indent, key, value, comment := yamlParts(row.before.text)
					left = append(left, indent+key+value+comment)
				}
				if row.after.number > 0 {
					right = append(right, row.after.text)
				}
			}
		}
		if !slices.Equal(left, splitLines(before)) || !slices.Equal(right, splitLines(after)) {
			t.Errorf("got %q and %q", left, right)
		}
	})
}
