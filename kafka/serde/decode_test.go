package serde

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"kastellan/kafka"
)

func long(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func TestDetection(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		data        []byte
		label, text string
		guess       bool
		note        string
	}{
		{nil, "Null", "", false, ""},
		{[]byte{}, "String", "", false, ""},
		{[]byte("null"), "String", "null", false, ""},
		{[]byte("12345678"), "String", "12345678", false, ""},
		{[]byte("Zoë\t\x1b[0m\r\n"), "String", "Zoë\t\x1b[0m\r\n", false, ""},
		{[]byte(` {"a": 1}`), "JSON", ` {"a": 1}`, false, ""},
		{[]byte(`[INFO] up`), "String", `[INFO] up`, false, ""},
		{[]byte("123E4567-e89b-12d3-a456-426614174000"), "UUID", "123E4567-e89b-12d3-a456-426614174000", false, ""},
		{[]byte("123e4567-e89b-12d3-a456-42661417400g"), "String", "123e4567-e89b-12d3-a456-42661417400g", false, ""},
		{[]byte{1}, "Boolean", "true", true, "guess"},
		{fromHex("fffe"), "Short", "-2", true, "guess"},
		{fromHex("00000001"), "Integer", "1", true, "As Float it is 1e-45."},
		{fromHex("ffffffff"), "Integer", "-1", true, ""},
		{fromHex("7fffffff"), "Integer", "2147483647", true, ""},
		{fromHex("3b9aca00"), "Integer", "1000000000", true, ""},
		{fromHex("414570a4"), "Float", "12.34", true, "As Integer it is 1095069860."},
		{fromHex("7fc00000"), "Float", "NaN", true, ""},
		{fromHex("400921fb54442d18"), "Double", "3.141592653589793", true, "As Long"},
		{fromHex("fff0000000000000"), "Double", "-Infinity", true, ""},
		{long(42), "Long", "42", true, ""},
		{long(-1), "Long", "-1", true, ""},
		{long(1798608000000), "Long", "1798608000000", true, ""},
		{long(1798608000000000001), "Long", "1798608000000000001", true, ""},
		// These start as the wire format does, with ids that exist.
		{long(avroOrder << 24), "Long", "16777216", true, ""},
		{long(avroWord<<24 | 0x026162), "Long", "67264866", true, ""},
		{long(protoOrder<<24 | 0x007801), "Long", "100694017", true, ""},
		{long(registryDown << 24), "Long", "150994944", true, "schema 9 can't be read: the registry doesn't answer"},
		{framed(avroWord, []byte("\x04ab")), "Avro", `"ab"`, true, "also the Long 67395938"},
		{framed(avroWord, []byte("\x06abc")), "Avro", `"abc"`, false, ""},
		{framed(avroRaw, []byte("raw!")), "Avro", `"72617721"`, false, ""},
		{encoded(t, avroOrder, "", `{"id":1,"weight":"NaN","score":"-Infinity","counts":{}}`), "Avro",
			`{"id":1,"note":null,"paid":false,"weight":"NaN","score":"-Infinity","state":"NEW","token":"ff","hash":"6162","tags":[],"counts":{},"ship":null,"extra":null,"next":null}`, false, ""},
		{framed(avroRaw, nil), "Avro", `""`, false, ""},
		{framed(jsonOrder, []byte(`{"id": 1.0}`)), "JSON Schema", `{"id": 1.0}`, false, ""},
		{framed(protoOrder, nil, 0), "Protobuf", `{}`, false, ""},
	} {
		got := Decode(c.data, withRegistry)
		if got.Label() != c.label || got.Text != c.text || got.Guess != c.guess || !strings.Contains(got.Note, c.note) || got.Problem != "" || got.Size != len(c.data) {
			t.Errorf("% x: got %+v, want %s %q", c.data, got, c.label, c.text)
		}
	}
}

func TestWhatWontDecodeIsHexWithTheReason(t *testing.T) {
	t.Parallel()
	guid := fromHex("01 123e4567e89b12d3a456426614174000 02")
	for _, c := range []struct {
		format  Format
		data    []byte
		problem string
	}{
		{Auto, fromHex("ff fe fd"), "This is not text"},
		{Auto, guid, "GUID 123e4567-e89b-12d3-a456-426614174000"},
		{Registry, guid, "GUID 123e4567-e89b-12d3-a456-426614174000"},
		{Auto, framed(77, []byte{1}), "The registry has no schema with the id 77."},
		{Auto, framed(registryDown, []byte{1}), "Schema 9 can't be read: the registry doesn't answer."},
		{Auto, framed(avroWord, []byte("\x02abcd")), "Avro schema 4: the value ends with 3 bytes left over"},
		{Auto, framed(avroWord, []byte("\x02\xff")), "not UTF-8"},
		{Auto, framed(avroOrder, []byte("\x02\x04")), "in note, there is no branch of the union with the index 2"},
		{Auto, framed(avroOrder, []byte("\x02\x00\x07\x00")), "in paid, a Boolean is 0 or 1"},
		{Auto, framed(avroOrder, []byte("\x02")), "in note, the bytes end too early"},
		{Auto, framed(avroWord, binary.AppendVarint(nil, 1<<40)), "the length 1099511627776, with 0 bytes left"},
		{Auto, framed(avroWord, []byte{1}), "the length -1"},
		{Auto, framed(protoOrder, nil), "message indexes are missing"},
		{Auto, framed(protoOrder, nil, 5), "no message with the index 5"},
		{Auto, framed(protoOrder, fromHex("5a 03 12 05 61"), 0), "in next, field 2 is damaged"},
		{Auto, framed(jsonOrder, []byte(`{"a":1} x`)), "not JSON at byte 8"},
		{Long, fromHex("00000001"), "Long takes 8 bytes, and this is 4 bytes."},
		{Short, []byte{}, "Short takes 2 bytes, and this is 0 bytes."},
		{Boolean, []byte{2}, "0 or 1"},
		{String, []byte("ab\xff"), "see byte 2"},
		{UUID, []byte("abc"), "36 characters"},
		{JSON, []byte(`{"a":`), "ends too early"},
		{JSON, bytes.Repeat([]byte("["), 20000), "nests more than 10,000 deep"},
		{Registry, []byte("hello"), "starts with 68"},
		{Registry, long(42), "has no schema id"},
		{"xml", []byte("a"), "not a format"},
	} {
		got := Decode(c.data, Options{Format: c.format, Schemas: lookUp})
		if got.Format != Bytes || !strings.Contains(got.Problem, c.problem) || !bytes.Equal(fromHex(got.Text), c.data) {
			t.Errorf("%s: got %.300v, want %q", c.format, got, c.problem)
		}
	}
	if got := Decode(framed(3, []byte{1}), Options{}); got.SchemaID != 3 || !strings.Contains(got.Problem, "no Schema Registry") {
		t.Errorf("without a registry: %+v", got)
	}
}

func TestSchemaInAHeader(t *testing.T) {
	t.Parallel()
	decoder := NewDecoder(withRegistry)
	if got := decoder.Decode([]byte("\x0a\x03tea"), framed(protoOrder, nil, 0, 0)); got.Text != `{"item_name":"tea"}` {
		t.Errorf("with an id: %+v", got)
	}
	guid := fromHex("01 123e4567e89b12d3a456426614174000")
	if got := decoder.Decode([]byte("\x06abc"), guid); got.Format != Bytes || !strings.Contains(got.Problem, "GUID 123e4567") {
		t.Errorf("Avro with a GUID: %+v", got)
	}
	if got := decoder.Decode([]byte(`{}`), guid); got.Format != JSON || got.Text != "{}" || !strings.Contains(got.Note, "GUID 123e4567") {
		t.Errorf("JSON with a GUID: %+v", got)
	}
}

func TestLongsDontFloodTheRegistry(t *testing.T) {
	t.Parallel()
	asked := 0
	decoder := NewDecoder(Options{Schemas: func(id int) (*Schema, error) { asked++; return lookUp(id) }})
	decoder.Decode(framed(avroWord, []byte("\x06abc")), nil)
	for n := range int64(1000) {
		decoder.Decode(long((100+n)<<24), nil)
	}
	if got := decoder.Decode(framed(avroWord, []byte("\x04ab")), nil); got.Text != `"ab"` || asked > mostFalseAlarms+2 {
		t.Errorf("%+v, after %d questions", got, asked)
	}
}

func TestIndentingChangesOnlySpace(t *testing.T) {
	t.Parallel()
	got := Decode([]byte(`{"z":9007199254740993 ,"a":[1.10,1E400,{ },[]],"z":"\u00e9 \" {,"}`), Options{Pretty: true}).Text
	want := `{
  "z": 9007199254740993,
  "a": [
    1.10,
    1E400,
    {},
    []
  ],
  "z": "\u00e9 \" {,"
}`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestProtobufOnTheWire(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ hex, want string }{
		"the last value wins":      {"08 01 12 01 61 08 02", `{"id":"2","note":"a"}`},
		"packed and not":           {"18 02 08 01 1a 02 04 06", `{"id":"1","steps":[1,2,3]}`},
		"messages merge":           {"5a 02 08 01 08 03 5a 03 12 01 61", `{"id":"3","next":{"id":"1","note":"a"}}`},
		"a oneof keeps its last":   {"4a 02 10 01 42 01 61 4a 03 0a 01 62", `{"voucher":{"item_name":"b"}}`},
		"zeros are left out":       {"08 05 08 00 1a 00 50 00", `{"paid":false}`},
		"an empty map entry":       {"2a 00 08 00", `{"lines":{"0":{}}}`},
		"unknown fields are shown": {"f8 01 07 0a 01 61 08 01", `{"id":"1","#1":["a"],"#31":[7]}`},
	} {
		data := framed(protoOrder, fromHex(c.hex), 0)
		before := bytes.Clone(data)
		got := Decode(data, withRegistry)
		if got.Text != c.want || strings.Contains(c.want, "#") != (got.Note != "") || !bytes.Equal(data, before) {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if got := Decode(framed(protoOrder, fromHex("2a 07 0a 05 0a 01 61 08 01"), 2), withRegistry); got.Text != `{"details":{"fields":{"a":{}}}}` {
		t.Errorf("a Struct that makes the library panic: %+v", got)
	}
	const old = `{"id":1,"Part":[{"name":"a"}],"[old.label]":"x"}`
	if got := Decode(encoded(t, protoOld, "", old), withRegistry); got.Text != old {
		t.Errorf("groups and extensions: %+v", got)
	}
	// Go's serializers count the two maps before Line.
	if got := Decode(framed(protoOrder, fromHex("10 01"), 0, 2), withRegistry); got.Message != "shop.Order.Line" {
		t.Errorf("with Go's indexes: %+v", got)
	}
}

func TestRegisteredSchemasAreReadDespiteFlaws(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		schema kafka.ResolvedSchema
		body   string
		want   string
	}{
		{resolved(kafka.Avro, `{"type":"record","name":"a-b","fields":[{"name":"x y","type":"int","default":"null"}]}`), "\x02", `{"x y":1}`},
		{resolved(kafka.JSONSchema, `{"$ref": "elsewhere.json"}`), "[]", "[]"},
		{
			resolved(kafka.Protobuf, `syntax = "proto3"; message M { repeated TagsEntry tags = 1; message TagsEntry { option map_entry = true; string key = 1; string value = 2; } }`),
			"\x00\x0a\x06\x0a\x01k\x12\x01v", `{"tags":[{"key":"k","value":"v"}]}`,
		},
	} {
		_, options := compiled(t, c.schema)
		if got := Decode(framed(1, []byte(c.body)), options); got.Text != c.want {
			t.Errorf("%s: %+v", c.schema.Text, got)
		}
	}
}

func TestMatching(t *testing.T) {
	t.Parallel()
	order := encoded(t, avroOrder, "", `{"id": 12345, "note": "say \"Hi\"", "state": "SENT"}`)
	for _, c := range []struct {
		text         string
		data         []byte
		exact, loose bool
	}{
		{"", nil, false, false},
		{"", []byte{}, true, true},
		{"quick", []byte("The QUICK brown fox"), false, true},
		{"ZOË", []byte("a word from zoë"), false, true},
		{"@[`{", []byte("`{`{ is no upper case"), false, false},
		{"Zoë 🙂", []byte(`{"name":"Zo\u00eb \ud83d\ude42"}`), true, true},
		{"a/b", []byte(`{"path":"a\/b"} \u12 \`), true, true},
		{`"id": 7`, []byte(`{"id":7,"more":1}`), true, true},
		{"61 62", []byte("abcdefghijk"), false, false},
		{"fe ff", []byte("binary \xfe\xff bytes"), true, true},
		{"binary", []byte("binary \xfe\xff bytes"), true, true},
		{"1798608", long(1798608000000), true, true},
		{`"id": 12345`, order, true, true},
		{`say "Hi"`, order, true, true},
		{"sent", order, false, true},
		{"absent", order, false, false},
		{"raw", framed(avroRaw, []byte("some raw text")), true, true},
		{"abc", framed(77, []byte("abcd")), true, true},
	} {
		for ignoreCase, want := range map[bool]bool{false: c.exact, true: c.loose} {
			if got := NewMatcher(c.text, ignoreCase, withRegistry).Match(c.data, nil); got != want {
				t.Errorf("%q in %q, ignoring case %v: %v", c.text, c.data, ignoreCase, got)
			}
		}
	}
	matcher := NewMatcher("absent", false, Options{Schemas: lookUp, Limit: 1000})
	for _, data := range [][]byte{order, []byte("text"), framed(registryDown, []byte{1}), framed(avroNulls, binary.AppendVarint(nil, 1<<40))} {
		matcher.Match(data, nil)
	}
	if matcher.Unread != 2 {
		t.Errorf("%d records are unread, want 2", matcher.Unread)
	}
}
