package specs

import (
	"strings"
	"testing"
)

func TestMergeLines(t *testing.T) {
	lines := func(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") + "\n" }
	for _, c := range []struct{ mine, theirs, want string }{
		{"Xbcde", "abcdY", lines("XbcdY")},
		{"aXcde", "aXcdY", lines("aXcdY")},
		{"acde", "abcdeY", lines("acdeY")},
		{"abXde", "abYde", "a\nb\n<<<<<<< yours\nX\n=======\nY\n>>>>>>> theirs\nd\ne\n"},
		// One's line could end up in the other's new entry.
		{"abXcde", "abYcde", "a\nb\n<<<<<<< yours\nX\n=======\nY\n>>>>>>> theirs\nc\nd\ne\n"},
		{"ae", "abYde", "a\n<<<<<<< yours\n=======\nb\nY\nd\n>>>>>>> theirs\ne\n"},
	} {
		got, conflicts := mergeLines(lines("abcde"), lines(c.mine), lines(c.theirs), "theirs")
		if got != c.want || conflicts != strings.Count(c.want, "=======") {
			t.Errorf("%s and %s: got %q with %d conflicts", c.mine, c.theirs, got, conflicts)
		}
	}
}

func FuzzMergingWithNoOtherEditKeepsMine(f *testing.F) {
	f.Add("a\nb\nc", "a\nx\nc\n")
	f.Fuzz(func(t *testing.T, base, mine string) {
		if got, conflicts := mergeLines(base, mine, base, ""); got != endLine(mine) || conflicts > 0 {
			t.Errorf("got %q with %d conflicts", got, conflicts)
		}
	})
}
