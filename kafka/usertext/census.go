package usertext

import (
	"fmt"
	"strings"

	"kastellan/kafka"
)

// MaxValues is how many keys, values and list items a YAML text may have. The library takes about 180 bytes for each.
const MaxValues = 16_000_000

// earlyDepthFrom is the size from which the census refuses a depth too. In a smaller text that is left to the
// library, which can tell nesting from brackets that are never closed.
const earlyDepthFrom = 1 << 20

// census counts what the library would build of a text, in no memory. The library can't be stopped
// midway, and takes a hundred times the size of a text that is all tiny values. So this follows its
// scanner just far enough to tell structure from text, and where it is unsure it counts too many.
type census struct {
	text          string
	at, lineStart int
	// indents has the column of each open block, and brackets the first character of each open flow collection.
	indents  []int
	brackets []byte
	// key is where the key starts, if a colon follows.
	key int
	// commentEnd and commentColumn are those of the last comment that had a line to itself.
	commentEnd, commentColumn int
	// directives is the length of the %TAG lines, which the library searches and copies for each tag.
	directives int
	values     int
}

// A comment that the library keeps takes about as much memory as a pair or a document, which are two nodes.
const pairValues, documentValues, commentValues = 2, 2, 2

// checkCensus finds the place at which a text passes MaxValues or, if it is large, MaxDepth.
func checkCensus(text string) *kafka.Finding {
	for c := newCensus(text); c.next(); {
		start := c.at
		switch c.token(); {
		case c.values > MaxValues:
			return errorAt(PositionOf(text, start), fmt.Sprintf("here the text passes the limit of %s keys, values and list items", Number(MaxValues)))
		case c.depth() > MaxDepth && len(text) >= earlyDepthFrom:
			return errorAt(PositionOf(text, start), tooDeepMessage)
		}
	}
	return nil
}

func newCensus(text string) *census {
	c := &census{text: text, key: -1, commentEnd: -1, values: documentValues}
	if strings.HasPrefix(text, "\ufeff") {
		c.at, c.lineStart = len("\ufeff"), len("\ufeff")
	}
	return c
}

func (c *census) depth() int   { return len(c.indents) + len(c.brackets) }
func (c *census) column() int  { return c.at - c.lineStart }
func (c *census) inFlow() bool { return len(c.brackets) > 0 }

func (c *census) indent() int {
	if len(c.indents) == 0 {
		return -1
	}
	return c.indents[len(c.indents)-1]
}

func (c *census) blankAt(offset int) bool {
	return offset >= len(c.text) || c.text[offset] == ' ' || c.text[offset] == '\n' || c.text[offset] == '\t'
}

func (c *census) atDocumentMark() bool {
	rest := c.text[c.at:]
	return c.column() == 0 && (strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...")) && c.blankAt(c.at+3)
}

func (c *census) step() {
	if c.at++; c.text[c.at-1] == '\n' {
		c.lineStart = c.at
	}
}

// next skips white space, and reports whether there is more.
func (c *census) next() bool {
	for c.at < len(c.text) && c.blankAt(c.at) {
		c.step()
	}
	return c.at < len(c.text)
}

func (c *census) skipLine() {
	line, _, _ := strings.Cut(c.text[c.at:], "\n")
	c.at += len(line)
}

func (c *census) token() {
	first := c.text[c.at]
	if first == '#' {
		c.comment()
		return
	}
	for !c.inFlow() && c.indent() > c.column() {
		c.indents = c.indents[:len(c.indents)-1]
	}
	switch {
	case first == '%' && c.column() == 0:
		c.directive()
	case (first == '-' || first == '.') && c.atDocumentMark():
		c.indents, c.at, c.values = c.indents[:0], c.at+3, c.values+documentValues
	case first == '-' && c.blankAt(c.at+1):
		c.indicator(c.column(), 1)
	case (first == ':' || first == '?') && (c.inFlow() || c.blankAt(c.at+1)):
		c.pair(first)
	case first == ',' && c.inFlow():
		c.flowEntry()
	case (first == ']' || first == '}') && c.inFlow():
		c.brackets, c.at = c.brackets[:len(c.brackets)-1], c.at+1
	default:
		c.node(first)
	}
}

// comment counts the lines of one paragraph once, as the library joins them.
func (c *census) comment() {
	column := c.column()
	if c.commentEnd != c.lineStart || c.commentColumn != column {
		c.values += commentValues
	}
	alone := strings.TrimLeft(c.text[c.lineStart:c.at], " ") == ""
	if c.skipLine(); alone {
		c.commentEnd, c.commentColumn = c.at+1, column
	}
}

func (c *census) directive() {
	start := c.at
	if c.skipLine(); strings.HasPrefix(c.text[start:], "%TAG") {
		c.directives += c.at - start
		c.tag()
	}
	c.indents = c.indents[:0]
}

func (c *census) tag() { c.values += c.directives / 64 }

// indicator takes a character that makes room for values, in a block that starts at a column.
func (c *census) indicator(column, values int) {
	if !c.inFlow() {
		if c.key = -1; column > c.indent() {
			c.indents = append(c.indents, column)
		}
	}
	c.at, c.values = c.at+1, c.values+values
}

func (c *census) pair(first byte) {
	switch {
	case c.inFlow() && c.brackets[len(c.brackets)-1] == '{':
		c.at++ // flowEntry has counted it.
	case first == ':' && c.key >= c.lineStart:
		c.indicator(c.key-c.lineStart, pairValues)
	default:
		c.indicator(c.column(), pairValues)
	}
}

func (c *census) flowEntry() {
	if c.at, c.values = c.at+1, c.values+1; c.brackets[len(c.brackets)-1] == '{' {
		c.values++
	}
}

// node takes the start of a value, whose room has been counted.
func (c *census) node(first byte) {
	if !c.inFlow() && c.key < c.lineStart {
		c.key = c.at
	}
	switch first {
	case '[', '{':
		c.brackets = append(c.brackets, first)
		c.flowEntry()
	case '&':
		c.values++
		c.anchorName()
	case '*':
		c.anchorName()
	case '!':
		for c.tag(); !c.blankAt(c.at); {
			c.at++
		}
	case '"', '\'':
		c.quoted(first)
	case '|', '>':
		c.blockScalar()
	default:
		c.plain()
	}
}

func (c *census) anchorName() {
	for c.at++; c.at < len(c.text); c.at++ {
		if b := c.text[c.at]; b != '_' && b != '-' && (b < '0' || b > '9') && (b|0x20 < 'a' || b|0x20 > 'z') {
			return
		}
	}
}

// quoted takes a doubled single quote for the end of one text and the start of another, which comes to the same.
func (c *census) quoted(quote byte) {
	for c.at++; c.at < len(c.text); {
		b := c.text[c.at]
		if c.step(); b == quote {
			return
		}
		if b == '\\' && quote == '"' && c.at < len(c.text) {
			c.step()
		}
	}
}

func (c *census) plain() {
	for c.at++; c.at < len(c.text); {
		switch c.text[c.at] {
		case ' ', '\t', '\n':
			if !c.next() || c.text[c.at] == '#' || !c.inFlow() && c.column() <= c.indent() || c.atDocumentMark() {
				return
			}
			continue
		case ':':
			if c.blankAt(c.at + 1) {
				return
			}
		case ',', '?', '[', ']', '{', '}':
			if c.inFlow() {
				return
			}
		}
		c.at++
	}
}

// blockScalar takes the lines that are indented as far as its header says, or else as far as the first of them.
func (c *census) blockScalar() {
	start := c.at
	c.skipLine()
	header, _, _ := strings.Cut(c.text[start:c.at], "#")
	indent, least := 0, max(1, c.indent()+1)
	if digit := strings.IndexAny(header, "123456789"); digit >= 0 {
		indent = max(0, c.indent()) + int(header[digit]-'0')
	}
	for c.at < len(c.text) {
		for c.step(); c.at < len(c.text) && c.text[c.at] == ' '; {
			c.at++
		}
		if least = max(least, c.column()); c.at < len(c.text) && c.text[c.at] == '\n' {
			continue
		}
		if indent == 0 {
			indent = least
		}
		if c.column() < indent {
			return
		}
		c.skipLine()
	}
}
