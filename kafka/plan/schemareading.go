package plan

import (
	"bytes"
	"encoding/json"

	"kastellan/kafka"
)

const mostLaidOut = 2 << 20

// LayOut is a registry's schema with a line for each field. One that indenting would make huge stays as it is.
func LayOut(schema kafka.Schema) string {
	const mostDepth = 64
	if len(schema.Text) > mostLaidOut || schema.Type != kafka.Protobuf && nesting(schema.Text) > mostDepth {
		return schema.Text
	}
	var out bytes.Buffer
	if json.Indent(&out, []byte(schema.Text), "", "  ") != nil {
		return schema.Text
	}
	return out.String()
}

// nesting is the depth of a JSON text.
func nesting(text string) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// Readable lays a schema out as plans show it, with a line for each field or statement. A huge one stays as it is.
func Readable(schema kafka.Schema) string {
	if len(schema.Text) > mostLaidOut {
		return schema.Text
	}
	return readableSchema(schema)
}
