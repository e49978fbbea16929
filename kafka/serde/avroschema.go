package serde

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// avroKind is a type's name in Avro's specification.
type avroKind string

const (
	avroNull    avroKind = "null"
	avroBoolean avroKind = "boolean"
	avroInt     avroKind = "int"
	avroLong    avroKind = "long"
	avroFloat   avroKind = "float"
	avroDouble  avroKind = "double"
	avroBytes   avroKind = "bytes"
	avroString  avroKind = "string"
	avroRecord  avroKind = "record"
	avroEnum    avroKind = "enum"
	avroFixed   avroKind = "fixed"
	avroArray   avroKind = "array"
	avroMap     avroKind = "map"
	avroUnion   avroKind = "union"
)

var (
	avroPrimitives = []avroKind{avroNull, avroBoolean, avroInt, avroLong, avroFloat, avroDouble, avroBytes, avroString}
	avroName       = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
)

type avroType struct {
	kind avroKind
	// fullName is that of a record, an enum or a fixed.
	fullName string
	fields   []avroField
	symbols  []string
	size     int
	// element is an array's item or a map's value.
	element  *avroType
	branches []*avroType
	logical  logicalType
}

type avroField struct {
	name string
	// key is the name as JSON, with its colon.
	key      string
	avroType *avroType
	fallback *node
}

// label is how a union calls its branch.
func (t *avroType) label() string {
	return cmp.Or(t.fullName, string(t.kind))
}

// isOptional holds for a union whose values say by themselves which branch they are of.
func (t *avroType) isOptional() bool {
	return len(t.branches) == 1 || len(t.branches) == 2 && (t.branches[0].kind == avroNull || t.branches[1].kind == avroNull)
}

// avroParser is ours because hamba/avro's gives no places, reads defaults through float64, and refuses
// schemas that Java has registered and written records with.
type avroParser struct {
	named    map[string]*avroType
	strict   bool
	defaults []avroField
}

func compileAvro(resolved kafka.ResolvedSchema) (dialect, error) {
	parser := avroParser{named: map[string]*avroType{}}
	for _, imported := range resolved.Imports {
		if _, err := parser.document(imported.Text); err != nil {
			return nil, inImport(imported.Name, err)
		}
	}
	parser.strict, parser.defaults = resolved.ID == 0, nil
	root, err := parser.document(resolved.Text)
	if err != nil {
		return nil, err
	}
	// Only now is each type that a default may hold complete.
	writer := avroWriter{inDefault: true}
	for _, field := range parser.defaults {
		if err := writer.value(field.avroType, field.fallback, 0); err != nil {
			return nil, placed(field.fallback.errorf("the default of %s doesn't fit its type: %v", usertext.Quote(field.name), err))
		}
	}
	return single{avroBody{root}}, nil
}

func (p *avroParser) document(text string) (*avroType, error) {
	root, err := parseJSON(text, false)
	if err != nil {
		return nil, err
	}
	parsed, err := p.parse(root, "")
	return parsed, placed(err)
}

func (p *avroParser) parse(n *node, namespace string) (*avroType, error) {
	switch {
	case n.is(jsonText):
		return p.lookUp(n, namespace)
	case n.is(jsonArray):
		return p.union(n, namespace)
	case !n.is(jsonObject):
		return nil, n.expected("a type: a name in quotes, an object or an array")
	case !n.get("type").is(jsonText):
		return nil, cmp.Or(n.get("type"), n).errorf(`a type needs "type", with a name such as "record" or "string"`)
	}
	switch kind := avroKind(n.get("type").text); kind {
	case avroRecord, avroEnum, avroFixed:
		return p.define(n, kind, namespace)
	case "error":
		return p.define(n, avroRecord, namespace)
	case avroArray:
		return p.collection(n, kind, "items", namespace)
	case avroMap:
		return p.collection(n, kind, "values", namespace)
	}
	t, err := p.lookUp(n.get("type"), namespace)
	if err == nil && t.fullName == "" {
		t.logical = logicalOf(n, t)
	}
	return t, err
}

func (p *avroParser) lookUp(n *node, namespace string) (*avroType, error) {
	if kind := avroKind(n.text); slices.Contains(avroPrimitives, kind) {
		return &avroType{kind: kind}, nil
	}
	if t := cmp.Or(p.named[qualify(namespace, n.text)], p.named[n.text]); t != nil {
		return t, nil
	}
	if slices.Contains([]avroKind{avroRecord, avroEnum, avroFixed, avroArray, avroMap}, avroKind(n.text)) {
		return nil, n.errorf(`this type takes an object of its own: {"type": %q, …}`, n.text)
	}
	return nil, n.errorf("the type %s is not defined before this place, nor by a reference", usertext.Quote(n.text))
}

func qualify(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p *avroParser) collection(n *node, kind avroKind, key, namespace string) (*avroType, error) {
	if n.get(key) == nil {
		return nil, n.errorf("this %s needs %q", kind, key)
	}
	element, err := p.parse(n.get(key), namespace)
	return &avroType{kind: kind, element: element}, err
}

func (p *avroParser) union(n *node, namespace string) (*avroType, error) {
	union, seen := &avroType{kind: avroUnion}, map[string]bool{}
	for _, item := range n.items {
		branch, err := p.parse(item, namespace)
		switch {
		case err != nil:
			return nil, err
		case branch.kind == avroUnion:
			return nil, item.errorf("a union can't hold another union")
		case seen[branch.label()]:
			return nil, item.errorf("the union has %s twice", usertext.Quote(branch.label()))
		}
		union.branches, seen[branch.label()] = append(union.branches, branch), true
	}
	return union, nil
}

const longestAvroName = 1000

func (p *avroParser) checkName(n *node, name string) error {
	if name == "" || p.strict && !avroName.MatchString(name) {
		return n.errorf("%s is not a name: it takes letters, digits and _, and doesn't start with a digit", usertext.Quote(name))
	}
	return nil
}

func (p *avroParser) define(n *node, kind avroKind, namespace string) (*avroType, error) {
	name := n.get("name")
	if !name.is(jsonText) {
		return nil, n.errorf(`this %s needs a "name"`, kind)
	}
	if own := n.get("namespace"); own.is(jsonText) {
		namespace = own.text
	}
	t := &avroType{kind: kind, fullName: strings.TrimPrefix(qualify(namespace, name.text), ".")}
	dot := strings.LastIndexByte(t.fullName, '.')
	if err := p.checkName(name, t.fullName[dot+1:]); err != nil {
		return nil, err
	}
	switch earlier := p.named[t.fullName]; {
	case len(t.fullName) > longestAvroName:
		return nil, name.errorf("a name with its namespace takes at most %s", byteCount(longestAvroName))
	case slices.Contains(avroPrimitives, avroKind(t.fullName)):
		return nil, name.errorf("%q is the name of a primitive type", t.fullName)
	case earlier != nil && p.strict:
		return nil, name.errorf("%s is defined twice", usertext.Quote(t.fullName))
	}
	p.named[t.fullName] = t
	switch kind {
	case avroEnum:
		return t, p.symbols(t, n)
	case avroFixed:
		size, ok := wholeNumber(n.get("size"))
		if !ok {
			return nil, cmp.Or(n.get("size"), n).errorf(`a fixed needs a "size", as a number of bytes`)
		}
		t.size = size
		t.logical = logicalOf(n, t)
		return t, nil
	}
	return t, p.fields(t, n, t.fullName[:max(dot, 0)])
}

func wholeNumber(n *node) (int, bool) {
	if !n.is(jsonNumber) {
		return 0, false
	}
	number, err := strconv.ParseInt(n.text, 10, 32)
	return int(number), err == nil && number >= 0
}

func (p *avroParser) symbols(t *avroType, n *node) error {
	if !n.get("symbols").is(jsonArray) {
		return n.errorf(`an enum needs an array of "symbols"`)
	}
	seen := map[string]bool{}
	for _, symbol := range n.get("symbols").items {
		if err := p.checkName(symbol, symbol.string()); err != nil {
			return err
		}
		if seen[symbol.text] {
			return symbol.errorf("the enum has %s twice", usertext.Quote(symbol.text))
		}
		t.symbols, seen[symbol.text] = append(t.symbols, symbol.text), true
	}
	if fallback := n.get("default"); p.strict && fallback.is(jsonText) && !seen[fallback.text] {
		return fallback.errorf("the default %s is not one of the symbols", usertext.Quote(fallback.text))
	}
	return nil
}

func (p *avroParser) fields(t *avroType, n *node, namespace string) error {
	if !n.get("fields").is(jsonArray) {
		return n.errorf(`a record needs an array of "fields"`)
	}
	seen := map[string]bool{}
	for _, item := range n.get("fields").items {
		name := item.get("name")
		if !name.is(jsonText) || item.get("type") == nil {
			return item.errorf(`a field needs a "name" and a "type"`)
		}
		if err := p.checkName(name, name.text); err != nil {
			return err
		}
		if seen[name.text] {
			return name.errorf("the record has the field %s twice", usertext.Quote(name.text))
		}
		fieldType, err := p.parse(item.get("type"), namespace)
		if err != nil {
			return err
		}
		field := avroField{name: name.text, key: jsonString(name.text) + ":", avroType: fieldType, fallback: item.get("default")}
		t.fields, seen[name.text] = append(t.fields, field), true
		if p.strict && field.fallback != nil {
			p.defaults = append(p.defaults, field)
		}
	}
	return nil
}
