package usertext

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func counted(text string) (values, depth int) {
	c := newCensus(text)
	for c.next() {
		c.token()
		depth = max(depth, c.depth())
	}
	return c.values, depth
}

// built is what the library makes of a text, if it takes it.
func built(text string) (nodes, depth int, valid bool) {
	var visit func(*yaml.Node, int)
	visit = func(node *yaml.Node, level int) {
		if nodes++; node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode {
			depth = max(depth, level)
		}
		for _, child := range node.Content {
			visit(child, level+1)
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nodes, depth, errors.Is(err, io.EOF)
		}
		visit(&document, 0)
	}
}

var countedExactly = []string{
	"topics:\n  - name: a\n    others: {a: 1, b: [x, y]}\n  - name: b\n",
	`{"topics":[{"name":"a"},{"name":"b, c: [d]"}]}`,
	"a: User:CN=x,OU=y [z] - it's\nb: 'it''s: [a, b]'\nc: \"\\\", [\\\\\"\nd: [e]",
	"schema: |\n  {\"a\": [1, 2],\n\n   'b: - c\nnext: >2-\n    - a\n  - b\nlast: [a]",
	"- a: |\n  b: c\n- d",
	"a: text that\n  \"goes on, - [\nb: [c, d]\n",
	"- - - a\n    - b\n- {a, b, c}\n- [a: b]",
	"a:\nb:\n? c\n",
	"[a, b]: !!str c\n---\nd",
}

func TestTheCensusCountsWhatTheLibraryBuilds(t *testing.T) {
	for _, text := range countedExactly {
		nodes, _, valid := built(text)
		if values, _ := counted(text); values != nodes || !valid {
			t.Errorf("%q has %d nodes (valid: %v), and %d are counted", text, nodes, valid, values)
		}
	}
	for text, want := range map[string]int{"# a: [b]\n# c\nd": 4, "# a\n\n# b\nd": 6, "- a # b\n    # c": 7, "&a b": 3} {
		if values, _ := counted(text); values != want {
			t.Errorf("%q counts as %d, want %d", text, values, want)
		}
	}
}

// mustBound reports whether the text is YAML.
func mustBound(t *testing.T, text string) bool {
	t.Helper()
	values, depth := counted(text)
	nodes, realDepth, valid := built(text)
	if valid && (values < nodes || depth > realDepth) {
		t.Fatalf("%q has %d nodes, %d deep, but the census finds %d, %d deep", text, nodes, realDepth, values, depth)
	}
	return valid
}

func TestNoTextHidesValuesFromTheCensus(t *testing.T) {
	pieces := []string{
		"a", "a", "a: ", "a:\n", "\n", "\n", "\n ", "\n  ", " ", "\t", "- ", "? ", ": ", ":", "-", ",", "[", "]", "{", "}", "[a,b,c]", "{a,b}",
		"'", `"`, `\`, "#", " #", "|\n", ">1\n", "|2-\n", "&a ", "*a", "!t ", "---", "...", "é", "%",
	}
	dice, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 60_000 {
		var text strings.Builder
		for range 2 + dice.IntN(10) {
			text.WriteString(pieces[dice.IntN(len(pieces))])
		}
		if mustBound(t, text.String()) {
			valid++
		}
	}
	if valid < 5000 {
		t.Errorf("only %d of the texts were YAML", valid)
	}
}

func FuzzCensus(f *testing.F) {
	for _, text := range countedExactly {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
			mustBound(t, text)
		}
	})
}
