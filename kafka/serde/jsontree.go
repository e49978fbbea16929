package serde

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"kastellan/kafka/usertext"
)

type jsonKind string

const (
	jsonNull    jsonKind = "null"
	jsonBoolean jsonKind = "true or false"
	jsonNumber  jsonKind = "a number"
	jsonText    jsonKind = "a string"
	jsonArray   jsonKind = "an array"
	jsonObject  jsonKind = "an object"
)

// node is a JSON value that knows its place, and keeps its numbers as they were written.
type node struct {
	kind jsonKind
	// text is a string's content, or a number or word as written.
	text string
	// An object has a key for each item.
	keys, items []*node
	members     map[string]*node

	source      *string
	offset, end int
}

// get gives an object's member, or nil. It can be chained.
func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.members[key]
}

// find follows keys and indexes, and gives nil where they lead nowhere.
func (n *node) find(path []string) *node {
	for _, step := range path {
		if index, err := strconv.Atoi(step); err == nil && n.is(jsonArray) && index >= 0 && index < len(n.items) {
			n = n.items[index]
		} else {
			n = n.get(step)
		}
	}
	return n
}

func (n *node) is(kind jsonKind) bool {
	return n != nil && n.kind == kind
}

// string is the content of a string, and empty for anything else.
func (n *node) string() string {
	if !n.is(jsonText) {
		return ""
	}
	return n.text
}

// fault is an error at a node. Finding its line takes a pass over the text, so that waits until it is reported.
type fault struct {
	at      *node
	message string
}

func (f *fault) Error() string { return f.message }

func (n *node) errorf(format string, args ...any) error {
	return &fault{n, fmt.Sprintf(format, args...)}
}

func (n *node) expected(what string) error {
	return n.errorf("expected %s, not %s", what, n.kind)
}

// placed makes an *Error of a fault.
func placed(err error) error {
	var f *fault
	if errors.As(err, &f) {
		return &Error{Position: usertext.PositionOf(*f.at.source, f.at.offset), Message: f.message}
	}
	return err
}

// jsonFault explains text that json.Valid refuses.
func jsonFault(data []byte) (offset int, reason string) {
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, new(json.RawMessage)); !errors.As(err, &syntax) {
		return 0, "it can't be read"
	}
	switch reason = syntax.Error(); {
	case strings.HasPrefix(reason, "unexpected end"):
		return len(data), "it ends too early"
	case strings.HasSuffix(reason, "exceeded max depth"):
		reason = "it nests more than 10,000 deep"
	}
	return max(0, int(syntax.Offset)-1), reason
}

func syntaxError(text string) error {
	offset, reason := jsonFault([]byte(text))
	return &Error{Position: usertext.PositionOf(text, offset), Message: "this is not JSON: " + reason}
}

// parseJSON refuses a repeated key if it is strict, and else keeps the last.
func parseJSON(text string, strict bool) (*node, error) {
	if !json.Valid([]byte(text)) {
		return nil, syntaxError(text)
	}
	parser := jsonParser{text: text, strict: strict}
	root, err := parser.value(0)
	return root, placed(err)
}

// jsonParser walks text that is known to be valid.
type jsonParser struct {
	text   string
	offset int
	strict bool
}

func (p *jsonParser) peek() byte {
	for isSpace(p.text[p.offset]) || p.text[p.offset] == ',' || p.text[p.offset] == ':' {
		p.offset++
	}
	return p.text[p.offset]
}

func (p *jsonParser) value(depth int) (*node, error) {
	first := p.peek()
	n := &node{source: &p.text, offset: p.offset, kind: jsonNumber}
	p.offset = tokenEnd(p.text, p.offset)
	n.text, n.end = p.text[n.offset:p.offset], p.offset
	switch first {
	case 'n':
		n.kind = jsonNull
	case 't', 'f':
		n.kind = jsonBoolean
	case '"':
		n.kind = jsonText
		return n, json.Unmarshal([]byte(n.text), &n.text)
	case '[':
		n.kind = jsonArray
		return n, p.contents(n, depth)
	case '{':
		n.kind, n.members = jsonObject, map[string]*node{}
		return n, p.contents(n, depth)
	}
	return n, nil
}

func (p *jsonParser) contents(n *node, depth int) error {
	if depth > deepest {
		return n.errorf("this nests more than %d deep", deepest)
	}
	for p.peek() != ']' && p.peek() != '}' {
		item, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		if n.kind == jsonObject {
			key := item
			if p.strict && n.members[key.text] != nil {
				return key.errorf("the key %s is there twice", usertext.Quote(key.text))
			}
			if item, err = p.value(depth + 1); err != nil {
				return err
			}
			n.keys, n.members[key.text] = append(n.keys, key), item
		}
		n.items = append(n.items, item)
	}
	p.offset++
	n.end = p.offset
	return nil
}
