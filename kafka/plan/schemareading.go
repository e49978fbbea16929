package plan

import "kastellan/kafka"

// LayOut is a registry's schema with a line for each field. One that indenting would make huge stays as it is.
func LayOut(schema kafka.Schema) string {
	const mostBytes, mostDepth = 2 << 20, 64
	if len(schema.Text) > mostBytes || schema.Type != kafka.Protobuf && nesting(schema.Text) > mostDepth {
		return schema.Text
	}
	return readableSchema(schema)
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
