package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// readableSchema lays a schema out in one way, so that a diff doesn't show a registry's reformatting as a change.
func readableSchema(schema kafka.Schema) string {
	text := strings.TrimSpace(schema.Text)
	if schema.Type == kafka.Protobuf {
		return indentProtobuf(text)
	}
	if schema.Type != kafka.Avro || nesting(text) > usertext.MaxDepth || !json.Valid([]byte(text)) {
		return LayOut(kafka.Schema{Type: schema.Type, Text: text})
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return text
	}
	var laid strings.Builder
	writeAvro(&laid, value, "")
	return laid.String()
}

// avroKeys come in this order, and all others just before the last. Registries write Avro's keys in an order of their own.
var avroKeys = []string{"name", "namespace", "type", "logicalType", "doc", "default", "", "fields"}

func writeAvro(out *strings.Builder, value any, indent string) {
	switch value := value.(type) {
	case map[string]any:
		rank := func(key string) int {
			if !slices.Contains(avroKeys, key) {
				key = ""
			}
			return slices.Index(avroKeys, key)
		}
		keys := slices.SortedFunc(maps.Keys(value), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
		writeItems(out, "{}", indent, len(keys), func(i int) bool { return isNested(value[keys[i]]) }, func(i int) {
			writeAvro(out, keys[i], "")
			out.WriteString(": ")
			writeAvro(out, value[keys[i]], indent+"  ")
		})
	case []any:
		writeItems(out, "[]", indent, len(value), func(i int) bool { return hasObject(value[i]) }, func(i int) { writeAvro(out, value[i], indent+"  ") })
	default:
		var scalar bytes.Buffer
		encoder := json.NewEncoder(&scalar)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // It was decoded from JSON.
		out.Write(bytes.TrimSpace(scalar.Bytes()))
	}
}

// writeItems keeps them on one line unless one is nested, so that a plain field of a record is a line of the diff.
func writeItems(out *strings.Builder, brackets, indent string, count int, nested func(int) bool, write func(int)) {
	first, next, last := "", ", ", ""
	for i := range count {
		if nested(i) {
			first, next, last = "\n  "+indent, ",\n  "+indent, "\n"+indent
			break
		}
	}
	out.WriteString(brackets[:1] + first)
	for i := range count {
		if i > 0 {
			out.WriteString(next)
		}
		write(i)
	}
	out.WriteString(last + brackets[1:])
}

func isNested(value any) bool {
	list, isList := value.([]any)
	return hasObject(value) || isList && len(list) > 8
}

func hasObject(value any) bool {
	list, _ := value.([]any)
	_, isObject := value.(map[string]any)
	return isObject || slices.ContainsFunc(list, hasObject)
}

// indentProtobuf gives each statement a line. It only ever moves space that is outside strings and comments.
func indentProtobuf(text string) string {
	var lines []string
	var line strings.Builder
	depth := 0
	flush := func() {
		if statement := strings.TrimSpace(line.String()); statement == ";" && len(lines) > 0 {
			lines[len(lines)-1] += statement
		} else if statement != "" {
			lines = append(lines, strings.Repeat("  ", min(depth, 32))+statement)
		}
		line.Reset()
	}
	for text != "" {
		token := protobufToken(text)
		text = text[len(token):]
		switch {
		case strings.TrimSpace(token) == "":
			if !strings.HasSuffix(line.String(), " ") {
				line.WriteByte(' ')
			}
		case token == "}":
			flush()
			depth = max(0, depth-1)
			line.WriteString(token)
			flush()
		case token == "{" || token == ";" || strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*"):
			line.WriteString(token)
			if flush(); token == "{" {
				depth++
			}
		default:
			line.WriteString(token)
		}
	}
	flush()
	return strings.Join(lines, "\n")
}

// protobufToken is the comment or string that a text starts with, or else its first byte.
func protobufToken(text string) string {
	for _, marks := range [][2]string{{"//", "\n"}, {"/*", "*/"}} {
		if strings.HasPrefix(text, marks[0]) {
			if end := strings.Index(text[2:], marks[1]); end >= 0 {
				return text[:2+end+len(marks[1])]
			}
			return text
		}
	}
	if quote := text[0]; quote == '"' || quote == '\'' {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case quote:
				return text[:i+1]
			}
		}
		return text
	}
	return text[:1]
}
