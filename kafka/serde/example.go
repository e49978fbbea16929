package serde

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

func (b avroBody) example(out *output) {
	avroExample(out, b.root, nil)
}

// avroExample ends a recursive type where it can: with a null, or with no items.
func avroExample(out *output, t *avroType, within []*avroType) {
	if out.enter(len(within)) != nil {
		return
	}
	switch t.kind {
	case avroRecord:
		out.write("{")
		for i, field := range t.fields {
			out.write(strings.Repeat(",", min(i, 1)) + field.key)
			avroExample(out, field.avroType, append(within, t))
		}
		out.write("}")
	case avroArray:
		out.write("[")
		if !slices.Contains(within, t) && !slices.Contains(within, t.element) {
			avroExample(out, t.element, append(within, t))
		}
		out.write("]")
	case avroUnion:
		unionExample(out, t, within)
	default:
		out.write(t.scalarExample())
	}
}

func unionExample(out *output, t *avroType, within []*avroType) {
	index := slices.IndexFunc(t.branches, func(b *avroType) bool { return b.kind != avroNull && !slices.Contains(within, b) })
	switch {
	case index < 0:
		out.write("null")
	case t.isOptional():
		avroExample(out, t.branches[index], within)
	default:
		out.write("{" + jsonString(t.branches[index].label()) + ":")
		avroExample(out, t.branches[index], within)
		out.write("}")
	}
}

func (t *avroType) scalarExample() string {
	if text, ok := t.logical.timeText(0); ok {
		return jsonString(text)
	}
	switch t.kind {
	case avroNull:
		return "null"
	case avroBoolean:
		return "false"
	case avroMap:
		return "{}"
	case avroEnum:
		return jsonString(strings.Join(t.symbols[:min(1, len(t.symbols))], ""))
	case avroString:
		if t.logical.name == "uuid" {
			return jsonString(uuidText(make([]byte, 16)))
		}
		return `""`
	case avroBytes, avroFixed:
		out := output{limit: 2 * longestExample}
		if t.showBytes(&out, make([]byte, min(t.size, longestExample))) == nil {
			return string(out.text)
		}
	}
	return "0"
}

func (b protoBody) example(out *output) {
	protoExample(out, b.message, nil)
}

var wellKnownExamples = map[protoreflect.Name]string{
	"Timestamp": `"1970-01-01T00:00:00Z"`, "Duration": `"0s"`, "FieldMask": `""`, "Struct": "{}", "Any": "{}", "Value": "null", "ListValue": "[]",
}

func protoExample(out *output, message protoreflect.MessageDescriptor, within []protoreflect.FullName) {
	switch name := wellKnownName(message); {
	case out.enter(len(within)) != nil:
	case wellKnownExamples[name] != "":
		out.write(wellKnownExamples[name])
	case isWrapper(message):
		protoFieldExample(out, message.Fields().Get(0), within)
	default:
		within = append(within, message.FullName())
		out.write("{")
		separator := ""
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			if oneof := field.ContainingOneof(); oneof != nil && oneof.Fields().Get(0) != field ||
				field.Message() != nil && slices.Contains(within, field.Message().FullName()) {
				continue
			}
			out.write(separator + `"` + field.TextName() + `":`)
			separator = ","
			protoFieldExample(out, field, within)
		}
		out.write("}")
	}
}

func protoFieldExample(out *output, field protoreflect.FieldDescriptor, within []protoreflect.FullName) {
	if field.IsList() {
		out.write("[")
		defer out.write("]")
	}
	switch kind := field.Kind(); {
	case field.IsMap():
		out.write("{}")
	case field.Message() != nil:
		protoExample(out, field.Message(), within)
	case kind == protoreflect.EnumKind:
		out.write(`"` + string(field.Enum().Values().Get(0).Name()) + `"`)
	case kind == protoreflect.StringKind || kind == protoreflect.BytesKind:
		out.write(`""`)
	case kind == protoreflect.BoolKind:
		out.write("false")
	default:
		out.write("0")
	}
}

func (b *jsonSchemaBody) example(out *output) {
	b.exampleOf(out, b.root, nil)
}

// exampleOf follows types, properties and references inside the text. It knows nothing of patterns and bounds.
func (b *jsonSchemaBody) exampleOf(out *output, schema *node, within []*node) {
	if out.enter(len(within)) != nil {
		return
	}
	if schema == nil || slices.Contains(within, schema) {
		out.write("null")
		return
	}
	within = append(within, schema)
	for _, given := range []*node{schema.get("const"), schema.get("default"), firstOf(schema.get("examples")), firstOf(schema.get("enum"))} {
		if given != nil {
			out.write((*given.source)[given.offset:given.end])
			return
		}
	}
	switch kind := firstOf(schema.get("type")).string(); {
	case strings.HasPrefix(schema.get("$ref").string(), "#"):
		b.exampleOf(out, b.root.find(strings.Split(schema.get("$ref").text, "/")[1:]), within)
	case schema.get("properties").is(jsonObject):
		out.write("{")
		for i, key := range schema.get("properties").keys {
			out.write(strings.Repeat(",", min(i, 1)) + jsonString(key.text) + ":")
			b.exampleOf(out, schema.get("properties").items[i], within)
		}
		out.write("}")
	case jsonExamples[kind] != "":
		out.write(jsonExamples[kind])
	case schema.get("oneOf") != nil:
		b.exampleOf(out, firstOf(schema.get("oneOf")), within)
	default:
		b.exampleOf(out, firstOf(schema.get("anyOf")), within)
	}
}

var jsonExamples = map[string]string{"object": "{}", "array": "[]", "string": `""`, "integer": "0", "number": "0", "boolean": "false"}

// firstOf is an array's first item, or what stands in an array's place.
func firstOf(n *node) *node {
	if !n.is(jsonArray) {
		return n
	}
	return n.find([]string{"0"})
}
