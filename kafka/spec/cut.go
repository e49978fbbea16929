package spec

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// without is the text with the chosen entries taken out, in the gentlest way that leaves want.
func (o *outline) without(chosen selection, want *Spec) (string, bool) {
	if text := o.cut(chosen); want.reads(text) {
		return text, true
	}
	for _, bare := range []bool{false, true} {
		if text := reencode(o.text, chosen, bare); want.reads(text) {
			return text, true
		}
	}
	return "", false
}

// cutter collects the edits that take entries out of a text.
type cutter struct {
	*page
	edits []edit
	flat  *flattener
	// gone are the anchors that the edits remove.
	gone map[*yaml.Node]bool
}

func (o *outline) cut(chosen selection) string {
	c := cutter{page: o.page, flat: newFlattener(false), gone: map[*yaml.Node]bool{}}
	done := map[*yaml.Node]bool{}
	for _, s := range o.sections {
		// An anchor must be known to be gone before its aliases are reached.
		for _, kind := range s.kinds() {
			if list := s.lists[kind]; len(list.entries) > 0 && !done[list.value] {
				done[list.value] = true
				c.list(list, chosen.of(kind, list))
			}
		}
	}
	return c.apply(c.edits)
}

func (c *cutter) list(list entryList, chosen []bool) {
	spans := c.spans(list.value)
	for i, entry := range list.entries {
		if !chosen[i] {
			if !contains(entry, func(node *yaml.Node) bool { return c.gone[node.Alias] }) {
				continue
			}
			c.inline(list, entry, spans[i])
		}
		walk(entry, func(node *yaml.Node) {
			if node.Anchor != "" {
				c.gone[node] = true
			}
		})
	}
	if isFlow(list.value) {
		c.flow(spans, chosen)
	} else {
		c.block(list, spans, chosen)
	}
}

// inline rewrites an entry that stays, but uses an anchor that doesn't.
func (c *cutter) inline(list entryList, entry *yaml.Node, s span) {
	if isFlow(list.value) {
		c.edits = append(c.edits, edit{s.start, s.end, c.flat.flow(entry, list.keys)})
		return
	}
	text := c.flat.block(entry, list.keys, c.body(list.value, s))
	c.edits = append(c.edits, edit{c.lineStart(s.first), c.lineStart(s.after), reindent(text, 0, s.indent)})
}

var keyAndColon = regexp.MustCompile(`^[^:\n]*:(?:[ \t]+[&!]\S+)*`)

func (c *cutter) block(list entryList, spans []span, chosen []bool) {
	if !slices.Contains(chosen, false) {
		at := c.skip(c.start(list.key), keyAndColon)
		c.edits = append(c.edits, edit{at, at, " []"})
	}
	for i := 0; i < len(spans); i++ {
		if !chosen[i] {
			continue
		}
		opens, first := i == 0, spans[i].head
		for i+1 < len(spans) && chosen[i+1] && isBlank(c.lines(spans[i].after, spans[i+1].head)) {
			i++
		}
		c.dropLines(first, spans[i].after, opens && i+1 < len(spans))
	}
}

// dropLines also takes the blank lines that would be left doubled, or at the top of a list.
func (c *cutter) dropLines(first, after int, top bool) {
	if top {
		for c.line(after) != "" && isBlank(c.line(after)) {
			after++
		}
	} else if isBlank(c.line(after)) {
		for first > 1 && isBlank(c.line(first-1)) {
			first--
		}
	}
	c.edits = append(c.edits, edit{start: c.lineStart(first), end: c.lineStart(after)})
}

func (c *cutter) flow(spans []span, chosen []bool) {
	kept := -1
	for i, s := range spans {
		switch {
		case !chosen[i]:
			kept = i
		case s.alone:
			c.edits = append(c.edits, edit{start: c.lineStart(s.head), end: c.lineStart(s.after)})
		case s.next == s.end:
			c.edits = append(c.edits, edit{start: s.start, end: s.end})
		default:
			c.edits = append(c.edits, edit{start: s.start, end: c.skip(s.next, spaces)})
		}
	}
	// A list that had no comma at its end, such as JSON's, gets none.
	if last := len(spans) - 1; kept >= 0 && kept < last && spans[last].next == spans[last].end {
		comma := edit{start: spans[kept].next - 1, end: spans[kept].next}
		if c.skip(comma.end, spaces) == spans[kept+1].start {
			comma.end = spans[kept+1].start
		}
		c.edits = append(c.edits, comma)
	}
}
