package spec

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// maxSchemaBytes is about the largest record that a registry's own topic takes by default.
const maxSchemaBytes = 1 << 20

// schemaText has no space around it, so that the way of writing it in YAML makes no difference.
func (p *parser) schemaText(f field, kind kafka.SchemaType) string {
	node, text := f.value, f.value.Value
	switch {
	case f.blank() || node.Kind == yaml.ScalarNode && strings.TrimSpace(text) == "":
		p.errorf(f.key, `schema has no value; write "schema: |", and the text indented below it`)
		return ""
	case node.Kind == yaml.ScalarNode:
		// Kafka's limit on a string doesn't hold here, but all else that is asked of a value does.
		probe := *node
		for chunk := range strings.Lines(text) {
			probe.Value = chunk[:min(len(chunk), maxScalar)]
			if _, ok := p.scalar(&probe, f.name); !ok {
				return ""
			}
		}
	case kind == kafka.Protobuf:
		p.errorf(node, `a Protobuf schema is text; write "schema: |", and the text indented below it`)
		return ""
	default:
		w := jsonWriter{parser: p, avro: kind == kafka.Avro}
		w.value(node, true, 0)
		text = w.out.String()
	}
	if len(text) > maxSchemaBytes {
		p.errorf(node, "the schema is longer than the limit of %d MiB", maxSchemaBytes>>20)
		return ""
	}
	return strings.TrimSpace(text)
}

// jsonWriter turns YAML into JSON, with keys in their order and numbers as they are written.
type jsonWriter struct {
	*parser
	avro bool
	out  strings.Builder
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// value takes isType for a place where Avro has a type.
func (w *jsonWriter) value(node *yaml.Node, isType bool, depth int) {
	if depth > usertext.MaxDepth {
		w.stop(node, "the schema is nested more than %d deep, or contains itself", usertext.MaxDepth)
	}
	if !w.spend(node, 1) || w.out.Len() > maxSchemaBytes {
		return
	}
	switch node = usertext.Resolve(node); node.Kind {
	case yaml.MappingNode:
		pairs, _ := w.pairs(node, "the schema", keys{}, onlyOnce)
		w.each("{}", len(pairs), func(i int) {
			w.quoted(pairs[i].name)
			w.out.WriteByte(':')
			w.value(pairs[i].value, isType && slices.Contains([]string{"type", "fields", "items", "values"}, pairs[i].name), depth+1)
		})
	case yaml.SequenceNode:
		w.each("[]", len(node.Content), func(i int) { w.value(node.Content[i], isType, depth+1) })
	default:
		w.single(node, isType)
	}
}

func (w *jsonWriter) each(brackets string, count int, write func(int)) {
	w.out.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			w.out.WriteByte(',')
		}
		write(i)
	}
	w.out.WriteByte(brackets[1])
}

func (w *jsonWriter) single(node *yaml.Node, isType bool) {
	text, ok := w.scalar(node, "a value of the schema")
	switch tag := node.ShortTag(); {
	case !ok:
	case tag == "!!null" && w.avro && isType:
		w.errorf(node, `Avro's type is the text "null"; put quotes around it`)
	case tag == "!!null":
		w.out.WriteString("null")
	case tag == "!!bool" && (text == "true" || text == "false"), jsonNumber.MatchString(text) && (node.Style == 0 || tag != "!!str"):
		w.out.WriteString(text)
	case tag == "!!bool" || tag == "!!int" || tag == "!!float":
		w.errorf(node, "JSON has no %s; write it as JSON does, or put quotes around it if it is text", usertext.Shorten(text))
	default:
		w.quoted(text)
	}
}

func (w *jsonWriter) quoted(text string) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be written.
	w.out.WriteString(strings.TrimSuffix(quoted.String(), "\n"))
}

// checkJSON points at the line of a syntax error, where the text has lines of its own.
func (p *parser) checkJSON(at *yaml.Node, schema kafka.Schema) bool {
	var syntax *json.SyntaxError
	if schema.Type == kafka.Protobuf || !errors.As(json.Unmarshal([]byte(schema.Text), new(json.RawMessage)), &syntax) {
		return true
	}
	inside := usertext.PositionOf(at.Value, min(len(at.Value), max(0, strings.Index(at.Value, schema.Text)+int(syntax.Offset)-1)))
	place, advice := *at, invisibleCause(schema.Text)
	if at.Style&yaml.LiteralStyle != 0 {
		place.Line, place.Column = at.Line+inside.Line, p.blockIndent(at, inside.Line)+inside.Column
	}
	if strings.HasPrefix(schema.Text, "syntax") || strings.HasPrefix(schema.Text, "message") {
		advice = `; for Protobuf, add "type: protobuf"`
	} else if !strings.ContainsAny(schema.Text, `{["`) {
		advice = `; a bare type is written '"string"'`
	}
	p.errorf(&place, "the schema is not valid JSON: %v%s", syntax, advice)
	return false
}

// blockIndent is how many spaces YAML took off a line of a block scalar.
func (p *parser) blockIndent(block *yaml.Node, line int) int {
	if p.lines == nil {
		p.lines = newPage(p.source)
	}
	return max(0, indentOf(p.lines.line(block.Line+line))-indentOf(newPage(block.Value).line(line)))
}
