package serde

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

// Defaults can hold records with defaults, so a short text could stand for an endless value.
const (
	mostAvroSteps = 4 << 20
	largestRecord = 64 << 20
)

func (b avroBody) write(data []byte, text string) ([]byte, error) {
	n, err := parseJSON(text, true)
	if err != nil {
		return nil, err
	}
	writer := avroWriter{data: data}
	if b.root.kind == avroBytes {
		content, err := writer.content(b.root, n)
		if err != nil {
			return nil, placed(err)
		}
		return append(data, content...), nil
	}
	if err := writer.value(b.root, n, 0); err != nil {
		return nil, placed(err)
	}
	return writer.data, nil
}

type avroWriter struct {
	data  []byte
	steps int
	// inDefault is set inside a schema's default, which has Avro's own notation: no logical types,
	// a character for each byte, and no names for a union's branches.
	inDefault bool
}

func (w *avroWriter) long(n int64) {
	w.data = binary.AppendVarint(w.data, n)
}

func (w *avroWriter) text(text string) {
	w.long(int64(len(text)))
	w.data = append(w.data, text...)
}

// at gives a plain error the place of a node.
func at(n *node, err error) error {
	var f *fault
	if err == nil || errors.As(err, &f) {
		return err
	}
	return n.errorf("%v", err)
}

func (w *avroWriter) value(t *avroType, n *node, depth int) error {
	if w.steps++; w.steps > mostAvroSteps || len(w.data) > largestRecord || depth > 2*deepest {
		return n.errorf("with its defaults, the value is too large or too deep")
	}
	switch t.kind {
	case avroRecord:
		return w.record(t, n, depth)
	case avroArray, avroMap:
		return w.collection(t, n, depth)
	case avroUnion:
		return w.union(t, n, depth)
	case avroInt, avroLong:
		return at(n, w.integer(t, n))
	case avroBytes, avroFixed:
		content, err := w.content(t, n)
		if t.kind == avroBytes {
			w.long(int64(len(content)))
		}
		w.data = append(w.data, content...)
		return err
	}
	return at(n, w.scalar(t, n))
}

func (w *avroWriter) scalar(t *avroType, n *node) error {
	switch {
	case t.kind == avroNull && n.is(jsonNull):
	case t.kind == avroBoolean && n.is(jsonBoolean):
		data, err := Encode(n.text, Boolean)
		w.data = append(w.data, data...)
		return err
	case t.kind == avroString && n.is(jsonText):
		w.text(n.text)
		if t.logical.name == "uuid" && !w.inDefault {
			return checkText([]byte(n.text), UUID)
		}
	case t.kind == avroEnum && n.is(jsonText):
		index := slices.Index(t.symbols, n.text)
		if w.steps += len(t.symbols) / 64; index < 0 {
			return n.errorf("%s is not a symbol of %s, which has %s", usertext.Quote(n.text), t.fullName, usertext.JoinSome(t.symbols, 10))
		}
		w.long(int64(index))
	case (t.kind == avroFloat || t.kind == avroDouble) && (n.is(jsonNumber) || slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, n.string())):
		bits := 64
		if t.kind == avroFloat {
			bits = 32
		}
		f, err := parseFloat(n.text, bits)
		w.data = appendFloat(w.data, binary.LittleEndian, f, bits)
		return err
	default:
		return n.expected("the type " + t.label())
	}
	return nil
}

func (w *avroWriter) integer(t *avroType, n *node) (err error) {
	var number int64
	switch {
	case n.is(jsonText) && t.logical.unit != 0 && !w.inDefault:
		number, err = t.logical.parseTime(n.text)
	case !n.is(jsonNumber):
		err = n.expected("the type " + t.label())
	case t.kind == avroInt:
		number, err = parseInteger(n.text, 32)
	default:
		number, err = parseInteger(n.text, 64)
	}
	w.long(number)
	return err
}

func (w *avroWriter) content(t *avroType, n *node) (content []byte, err error) {
	if w.inDefault {
		// Java checks no more of such a default than that it is a string.
		if !n.is(jsonText) {
			return nil, n.expected("a string")
		}
		for _, r := range n.text {
			content = append(content, byte(r&0xff))
		}
		if t.kind == avroFixed && t.size <= largestRecord {
			content = append(content, make([]byte, max(0, t.size-len(content)))...)[:t.size]
		}
	} else if content, err = t.parseBytes(n); err != nil {
		return nil, at(n, err)
	}
	if t.kind == avroFixed && len(content) != t.size {
		return nil, n.errorf("%s takes %s, and this is %s", t.fullName, byteCount(t.size), byteCount(len(content)))
	}
	return content, nil
}

func (t *avroType) hasField(name string) bool {
	return slices.ContainsFunc(t.fields, func(field avroField) bool { return field.name == name })
}

func (w *avroWriter) record(t *avroType, n *node, depth int) error {
	if !n.is(jsonObject) {
		return n.expected("an object for " + t.fullName)
	}
	// A misspelt key explains a missing field, so it is told first.
	if key := t.strangeKey(n); key != nil && !w.inDefault {
		return key.errorf("%s has no field %s", t.fullName, usertext.Quote(key.text))
	}
	for _, field := range t.fields {
		var err error
		switch given := n.get(field.name); {
		case given != nil:
			err = w.value(field.avroType, given, depth+1)
		case field.fallback == nil:
			err = n.errorf("the field %s is missing, and has no default", usertext.Quote(field.name))
		default:
			err = w.fallback(field, n, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *avroType) strangeKey(n *node) *node {
	known := make(map[string]bool, len(n.keys))
	for _, field := range t.fields {
		if n.get(field.name) != nil {
			known[field.name] = true
		}
	}
	for _, key := range n.keys {
		if !known[key.text] {
			return key
		}
	}
	return nil
}

func (w *avroWriter) fallback(field avroField, record *node, depth int) error {
	if w.inDefault {
		return w.value(field.avroType, field.fallback, depth)
	}
	w.inDefault = true
	err := w.value(field.avroType, field.fallback, depth)
	w.inDefault = false
	if err != nil {
		return record.errorf("the field %s is missing, and its default can't be used: %v", usertext.Quote(field.name), err)
	}
	return nil
}

func (w *avroWriter) collection(t *avroType, n *node, depth int) error {
	kind := jsonArray
	if t.kind == avroMap {
		kind = jsonObject
	}
	if !n.is(kind) {
		return n.expected(string(kind))
	}
	if len(n.items) > 0 {
		w.long(int64(len(n.items)))
	}
	for i, item := range n.items {
		if t.kind == avroMap {
			w.text(n.keys[i].text)
		}
		if err := w.value(t.element, item, depth+1); err != nil {
			return err
		}
	}
	w.long(0)
	return nil
}

// namedBranch finds the branch that {"name": value} stands for, or -1.
func (t *avroType) namedBranch(n *node) int {
	if len(n.keys) != 1 {
		return -1
	}
	name := n.keys[0].text
	if t.isOptional() && slices.ContainsFunc(t.branches, func(b *avroType) bool { return b.kind == avroMap || b.hasField(name) }) {
		return -1
	}
	if index := slices.IndexFunc(t.branches, func(b *avroType) bool { return b.label() == name }); index >= 0 {
		return index
	}
	return slices.IndexFunc(t.branches, func(b *avroType) bool { return strings.HasSuffix(b.fullName, "."+name) })
}

// union takes a value with its branch's name, or else the first branch that it fits.
func (w *avroWriter) union(t *avroType, n *node, depth int) error {
	if index := t.namedBranch(n); index >= 0 && !w.inDefault {
		w.long(int64(index))
		return w.value(t.branches[index], n.items[0], depth+1)
	}
	start := len(w.data)
	w.steps += len(t.branches) / 16
	var labels []string
	var reason error
	for index, branch := range t.branches {
		labels = append(labels, branch.label())
		if (branch.kind == avroNull) != n.is(jsonNull) {
			continue
		}
		w.long(int64(index))
		if reason = w.value(branch, n, depth+1); reason == nil {
			return nil
		}
		w.steps += (len(w.data) - start) / 16
		w.data = w.data[:start]
	}
	if reason != nil && (t.isOptional() || w.steps > mostAvroSteps) {
		return reason
	}
	return n.errorf(`this fits no branch of the union of %s; name one, as in {"branch": value}, to see why`, usertext.JoinSome(labels, 10))
}
