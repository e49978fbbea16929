package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// page finds nodes in their text. The library says only where a node starts, so the rest is a
// good guess, and every edit that is built on it must be verified.
type page struct {
	text string
	// last is the place found last, so that a long line isn't counted again for each node.
	last   struct{ line, column, offset int }
	starts []int
}

func newPage(text string) *page {
	g := &page{text: text, starts: []int{0}}
	for line := range strings.Lines(text) {
		g.starts = append(g.starts, g.starts[len(g.starts)-1]+len(line))
	}
	return g
}

// lineStart takes a line's number, from 1. A line after the last starts at the end of the text.
func (g *page) lineStart(line int) int {
	return g.starts[min(max(line, 1), len(g.starts))-1]
}

func (g *page) lineAt(offset int) int {
	line, _ := slices.BinarySearch(g.starts[:len(g.starts)-1], offset+1)
	return line
}

func (g *page) lines(first, end int) string { return g.text[g.lineStart(first):g.lineStart(end)] }
func (g *page) line(number int) string      { return g.lines(number, number+1) }

// start is the offset of a node, or of its anchor or tag.
func (g *page) start(node *yaml.Node) int {
	at := &g.last
	if at.line != node.Line {
		at.line, at.column, at.offset = node.Line, 1, g.lineStart(node.Line)
	}
	for ; at.column < node.Column && at.offset < len(g.text); at.column++ {
		_, size := utf8.DecodeRuneInString(g.text[at.offset:])
		at.offset += size
	}
	for ; at.column > node.Column && at.offset > 0; at.column-- {
		_, size := utf8.DecodeLastRuneInString(g.text[:at.offset])
		at.offset -= size
	}
	return at.offset
}

var (
	properties   = regexp.MustCompile(`^(?:(?:&[\w-]+|!\S*)(?:\s|#.*)*)*`)
	gap          = regexp.MustCompile(`^(?:\s|#.*)*`)
	spaces       = regexp.MustCompile(`^[ \t]*`)
	closing      = regexp.MustCompile(`^(?:[\s,:]|#.*)*[\]}]?`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)
)

// skip is the offset after what a pattern matches there.
func (g *page) skip(offset int, pattern *regexp.Regexp) int {
	return offset + len(pattern.FindString(g.text[offset:]))
}

func (g *page) has(offset int, prefix string) bool {
	return strings.HasPrefix(g.text[offset:], prefix)
}

// valueStart is the offset of a node, after its anchor and tag.
func (g *page) valueStart(node *yaml.Node) int {
	return g.skip(g.start(node), properties)
}

// end is the offset after a scalar, an alias or a collection in flow style.
func (g *page) end(node *yaml.Node) int {
	start := g.valueStart(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return min(start+len("*")+len(node.Value), len(g.text))
	case node.Kind == yaml.ScalarNode:
		return g.scalarEnd(node, start)
	case len(node.Content) == 0:
		return g.skip(min(start+1, len(g.text)), closing)
	}
	end := g.end(node.Content[len(node.Content)-1])
	// In a flow list, a mapping of one pair needs no braces.
	if g.has(start, "[") || g.has(start, "{") {
		return g.skip(end, closing)
	}
	return end
}

func (g *page) scalarEnd(node *yaml.Node, offset int) int {
	switch {
	case node.Style&yaml.SingleQuotedStyle != 0:
		return g.skip(offset, singleQuoted)
	case node.Style&yaml.DoubleQuotedStyle != 0:
		return g.skip(offset, doubleQuoted)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		offset = g.lineStart(g.lineAt(offset) + 1)
	}
	// Folding changes only the space between words.
	for word := range strings.FieldsSeq(node.Value) {
		offset += max(0, strings.Index(g.text[offset:], word)+len(word))
	}
	return min(offset, len(g.text))
}

// edit replaces the text between two offsets.
type edit struct {
	start, end int
	text       string
}

// apply makes the edits. Those that start at one place stay in their order.
func (g *page) apply(edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(g.text[done:max(done, e.start)])
		if e.start == len(g.text) && strings.HasSuffix(e.text, "\n") && !strings.HasSuffix(out.String(), "\n") {
			// The last line had no line end.
			out.WriteByte('\n')
		}
		out.WriteString(e.text)
		done = max(done, e.start, e.end)
	}
	out.WriteString(g.text[done:])
	return out.String()
}

func isBlank(line string) bool   { return strings.TrimLeft(line, " \t\n") == "" }
func isComment(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \t"), "#") }
func indentOf(line string) int   { return len(line) - len(strings.TrimLeft(line, " ")) }
func isFlow(node *yaml.Node) bool {
	return node.Style&yaml.FlowStyle != 0
}

// reindent takes up to from spaces off each line, and puts to spaces on.
func reindent(text string, from, to int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line[min(from, indentOf(line)):], "\n"); line != "" {
			out.WriteString(strings.Repeat(" ", to))
		}
		out.WriteString(line)
		out.WriteByte('\n')
	}
	return out.String()
}
