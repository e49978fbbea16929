package serde

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"kastellan/kafka"
)

// nested is a message that holds itself in one field, to a depth.
func nested(field protowire.Number, depth int) []byte {
	var reversed []byte
	for range depth {
		head := protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(len(reversed)))
		slices.Reverse(head)
		reversed = append(reversed, head...)
	}
	slices.Reverse(reversed)
	return reversed
}

// doubling is an Avro record of no bytes, with 2^levels empty records in it.
func doubling(levels int, defaults string) string {
	schema := `{"type":"record","name":"R0","fields":[]}`
	for i := range levels {
		schema = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s%s},{"name":"b","type":"R%d"%[3]s}]}`, i+1, schema, defaults, i)
	}
	return schema
}

// It measures the process's allocations, so it doesn't run in parallel.
func TestHugeValuesAreCutShort(t *testing.T) {
	const limit = 64 << 10
	_, doubles := compiled(t, resolved(kafka.Avro, doubling(50, "")))
	_, endless := compiled(t, resolved(kafka.Avro, `{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`))
	for name, c := range map[string]struct {
		data    []byte
		options Options
		note    string
	}{
		"a long string":      {bytes.Repeat([]byte("€"), 4<<20), withRegistry, "at 65,536 bytes"},
		"long binary":        {bytes.Repeat([]byte{0xff}, 16<<20), withRegistry, "at 65,536 bytes"},
		"deep JSON":          {[]byte(strings.Repeat("[", 9000) + strings.Repeat("]", 9000)), withRegistry, "at 65,536 bytes"},
		"2^40 nulls":         {framed(avroNulls, binary.AppendVarint(nil, 1<<40)), withRegistry, "at 65,536 bytes"},
		"2^50 empty records": {framed(1, nil), doubles, "at 65,536 bytes"},
		"an endless record":  {framed(1, nil), endless, "nest more than 200"},
		"escapes":            {framed(avroWord, append(binary.AppendVarint(nil, 8<<20), make([]byte, 8<<20)...)), withRegistry, "at 65,536 bytes"},
		"deep Protobuf":      {framed(protoOrder, nested(11, 100_000), 0), withRegistry, "nest more than 200"},
		"empty messages":     {framed(protoOrder, bytes.Repeat([]byte{0x62, 0}, 2<<20), 0), withRegistry, "at 65,536 bytes"},
		"fields in turns":    {framed(protoOrder, bytes.Repeat([]byte{0x62, 0, 8, 1}, 1<<20), 0), withRegistry, "too scattered"},
		"endless merging":    {framed(protoOrder, bytes.Repeat([]byte{0x5a, 2, 8, 1}, 1<<20), 0), withRegistry, "too scattered"},
	} {
		c.options.Limit, c.options.Pretty = limit, true
		registered()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := Decode(c.data, c.options)
		runtime.ReadMemStats(&after)
		if !got.Cut || !strings.Contains(got.Note, c.note) || len(got.Text) > limit || !utf8.ValidString(got.Text) {
			t.Errorf("%s: %d bytes of text, %q, %q", name, len(got.Text), got.Note, got.Problem)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 24<<20 {
			t.Errorf("%s allocated %d bytes", name, allocated)
		}
	}
}

func TestSchemasThatMultiplyAreStopped(t *testing.T) {
	t.Parallel()
	schema, _ := compiled(t, resolved(kafka.Avro, doubling(50, `,"default":{}`)))
	if _, err := schema.Encode("{}", ""); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("defaults: %v", err)
	}
	if example := schema.Example(""); example != "" {
		t.Errorf("the example has %d bytes", len(example))
	}
	for _, draft := range []string{"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"} {
		for _, last := range []string{`{}`, `false`, `{"type":"string"}`} {
			definitions := `"d0":` + last
			for i := range 50 {
				definitions += fmt.Sprintf(`,"d%d":{"oneOf":[{"$ref":"#/definitions/d%d"},{"$ref":"#/definitions/d%[2]d"}]}`, i+1, i)
			}
			schema, _ = compiled(t, resolved(kafka.JSONSchema, `{"$schema":"`+draft+`","allOf":[{"$ref":"#/definitions/d50"}],"definitions":{`+definitions+`}}`))
			if _, err := schema.Encode("1", ""); err == nil || !strings.Contains(err.Error(), "steps") {
				t.Errorf("references to %s in %s: %v", last, draft, err)
			}
		}
	}
}
