package spec

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// span is where an entry of a list is written.
type span struct {
	// alone means that no other entry or bracket shares its lines. Only then do the lines count:
	// the comments above start at head, the entry at first, and what follows it at after.
	alone              bool
	head, first, after int
	indent             int
	// In a flow list, these are offsets. Without a comma, next is end.
	start, end, next int
}

var (
	dash     = regexp.MustCompile(`^ *-(?:\s|$)`)
	lineRest = regexp.MustCompile(`^[ \t]*(?:#.*)?(?:\n|$)`)
)

func (g *page) spans(list *yaml.Node) []span {
	spans := make([]span, len(list.Content))
	floor := 1
	for i, entry := range list.Content {
		var s span
		if isFlow(list) {
			s = g.flowSpan(entry)
		} else {
			s = g.blockSpan(entry, floor)
		}
		for s.head = s.first; s.alone && s.head > floor && isComment(g.line(s.head-1)); {
			s.head--
		}
		spans[i], floor = s, s.after
	}
	return spans
}

func (g *page) blockSpan(entry *yaml.Node, floor int) span {
	s := span{alone: true, first: entry.Line, after: entry.Line + 1}
	for s.first > floor && !dash.MatchString(g.line(s.first)) {
		s.first--
	}
	s.indent = indentOf(g.line(s.first))
	if isFlow(entry) {
		// Its closing brace can be at any depth.
		s.after = max(s.after, g.lineAt(g.end(entry)-1)+1)
	}
	for number := s.after; g.line(number) != ""; number++ {
		line := g.line(number)
		switch deeper := indentOf(line) > s.indent; {
		case isBlank(line):
		case isComment(line):
			// A comment at the end is the entry's own only if it is indented and follows at once.
			if deeper && number == s.after {
				s.after++
			}
		case deeper:
			s.after = number + 1
		default:
			return s
		}
	}
	return s
}

func (g *page) flowSpan(entry *yaml.Node) span {
	s := span{first: entry.Line, indent: entry.Column - 1, start: g.start(entry)}
	s.end = max(s.start, g.end(entry))
	s.next = s.end
	if comma := g.skip(s.end, gap); g.has(comma, ",") {
		s.next = comma + 1
	}
	s.after = g.lineAt(s.next-1) + 1
	s.alone = isBlank(g.text[g.lineStart(s.first):s.start]) && lineRest.MatchString(g.text[s.next:])
	return s
}

// above is the comment lines above an entry, not indented.
func (g *page) above(s span) string {
	return reindent(g.lines(s.head, s.first), s.indent, 0)
}

// beside is the comment after an entry of a flow list, with the space before it.
func (g *page) beside(s span) string {
	return strings.TrimRight(lineRest.FindString(g.text[s.next:]), " \t\n")
}

// body is the text of an entry.
func (g *page) body(list *yaml.Node, s span) string {
	if isFlow(list) {
		return g.text[s.start:s.end] + g.beside(s)
	}
	return g.lines(s.first, s.after)
}

// documentEnd is the line after a document, before the comments that may introduce the next.
func (g *page) documentEnd(root *yaml.Node) int {
	end := root.Line + 1
	for number := end; ; number++ {
		line := g.line(number)
		if line == "" || strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...") {
			return end
		}
		if !isBlank(line) && line[0] != '#' {
			end = number + 1
		}
	}
}
