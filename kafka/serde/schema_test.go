package serde

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
)

func TestCompileNamesThePlace(t *testing.T) {
	t.Parallel()
	record := func(field string) kafka.ResolvedSchema {
		return resolved(kafka.Avro, "{\"type\": \"record\", \"name\": \"R\", \"fields\": [\n"+field+"\n]}")
	}
	for _, c := range []struct {
		schema kafka.ResolvedSchema
		want   string
	}{
		{resolved("xml", "<a/>"), "not a type of schema"},
		{resolved(kafka.Avro, " "), "the schema is empty"},
		{resolved(kafka.Avro, strings.Repeat(" ", LargestSchema+1)), "the limit is"},
		{resolved(kafka.Avro, strings.Repeat("[", 500)+strings.Repeat("]", 500)), "nests more than 200"},
		{record(`{"name": "é", "type": "int"},`), "line 3, column 1: this is not JSON"},
		{record(`{"name": "é", "type": "strng"}`), `line 2, column 23: the type "strng" is not defined`},
		{record(`{"name": "a", "type": "array", "items": "int"}`), "line 2, column 23: this type takes an object"},
		{record(`{"name": "a-b", "type": "int"}`), `line 2, column 10: "a-b" is not a name`},
		{record(`{"name": "a"}`), `line 2, column 1: a field needs`},
		{record(`{"name": "a", "type": "int"}, {"name": "a", "type": "int"}`), "line 2, column 40: the record has the field"},
		{record(`{"name": "a", "type": ["int", "int"]}`), "line 2, column 31: the union has"},
		{record(`{"name": "a", "type": "int", "default": null}`), "line 2, column 41: the default of"},
		{record(`{"name": "a", "type": {"type": "fixed", "name": "F", "size": -1}}`), "line 2, column 62: a fixed needs"},
		{record(`{"name": "a", "type": {"type": "enum", "name": "R", "symbols": []}}`), `"R" is defined twice`},
		// Another schema has defined it, which must not count.
		{record(`{"name": "a", "type": "common.Address"}`), "not defined"},
		{resolved(kafka.Avro, `"A"`, "A", "\n 7"), `in "A", line 2, column 2: expected a type`},
		{resolved(kafka.Protobuf, "syntax = \"proto3\";\nmessage M { int32 a = 1 }"), "line 2, column 25: syntax error"},
		{resolved(kafka.Protobuf, "syntax = \"proto3\";\nmessage M { Nope a = 1; }"), "line 2, column 13: field M.a: unknown type Nope"},
		{resolved(kafka.Protobuf, "syntax = \"proto3\";\nimport \"testdata/address.proto\";"), `line 2, column 8: the import "testdata/address.proto" is not among`},
		{resolved(kafka.Protobuf, `import "a.proto";`, "a.proto", "\nmessage {"), `in "a.proto", line 2, column 9`},
		{resolved(kafka.Protobuf, `import "a.proto";`, "a.proto", `import "a.proto";`), "cycle"},
		{resolved(kafka.Protobuf, `package google.protobuf; message Timestamp {}`), "Protobuf's own"},
		{resolved(kafka.Protobuf, strings.Repeat("message M {", 5000)), "nests more than 200"},
		{resolved(kafka.JSONSchema, "{\"properties\": {\n\"a\": {\"type\": \"text\"}}}"), "line 2, column 15: at properties.a.type"},
		{resolved(kafka.JSONSchema, "{\"items\":\n{\"$ref\": \"other.json#/a\"}}"), `line 2, column 10: "other.json" is not among`},
		{resolved(kafka.JSONSchema, `{"$ref": "#/definitions/nope"}`), "#/definitions/nope"},
		{resolved(kafka.JSONSchema, `{"pattern": "(a"}`), "line 1, column 13"},
		{resolved(kafka.JSONSchema, `{"maximum": 1e999999999}`), "line 1, column 13: this number has more"},
		{resolved(kafka.JSONSchema, `{"$ref": "a.json"}`, "a.json", "{"), `in "a.json", line 1, column 2`},
	} {
		registered()
		_, err := Compile(c.schema)
		if fault := new(*Error); !errors.As(err, fault) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100s: got %v, want %s", c.schema.Text, err, c.want)
		}
	}
}

func TestJSONSchemaLoadsOnlyItsReferences(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was fetched", r.URL)
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{server.URL + "/a.json", "file://" + path, path, "testdata/address.json"} {
		for _, key := range []string{"$ref", "$schema"} {
			if _, err := Compile(resolved(kafka.JSONSchema, `{"`+key+`": "`+url+`"}`)); err == nil {
				t.Errorf("%s %s was loaded", key, url)
			}
		}
	}
	for text, name := range map[string]string{
		`{"$ref": "` + server.URL + `/a.json"}`:                                    server.URL + "/a.json",
		`{"$id": "` + server.URL + `/x/b.json", "allOf": [{"$ref": "../a.json"}]}`: "../a.json",
	} {
		schema, _ := compiled(t, resolved(kafka.JSONSchema, text, name, `{"type": "string"}`))
		if _, err := schema.Encode("1", ""); err == nil || !strings.Contains(err.Error(), "want string") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestEncodeRefusesWhatDoesntFit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format     Format
		text, want string
	}{
		{Short, "32768", "from -32768 to 32767"},
		{Long, "9223372036854775808", "to 9223372036854775807"},
		{Integer, "1.0", "not a whole number"},
		{Float, "1e39", "too large for 32 bits"},
		{Double, "", "not a number"},
		{Boolean, "1", "neither true nor false"},
		{UUID, "1-2-3-4-5", "36 characters"},
		{Bytes, "abc", "two hex digits"},
		{Bytes, "0g", `"g" is not a hex digit`},
		{JSON, "{\n  \"a\" 1}", "line 2, column 7"},
		{String, "\xff", "not UTF-8"},
		{Auto, "a", "choose a format"},
		{Registry, "{}", "needs a schema"},
	} {
		if data, err := Encode(c.text, c.format); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: % x, %v", c.format, c.text, data, err)
		}
	}
	logical := func(from, to string) string {
		return strings.Replace(registered()[avroLogical].Example(""), from, to, 1)
	}
	for _, c := range []struct {
		id                  int
		message, text, want string
	}{
		{avroOrder, "", `{}`, `line 1, column 1: the field "id" is missing`},
		{avroOrder, "", "{\n\"di\": 1}", `line 2, column 1: shop.Order has no field "di"`},
		{avroOrder, "", `{"id": 1, "id": 2}`, `column 11: the key "id" is there twice`},
		{avroOrder, "", `{"id": "1"}`, "column 8: expected the type long, not a string"},
		{avroOrder, "", `{"id": 1, "state": "OLD"}`, "which has NEW, SENT"},
		{avroOrder, "", `{"id": 1, "hash": "00"}`, "takes 2 bytes"},
		{avroOrder, "", `{"id": 1, "ship": {"city": "a", "zip": 2147483648}}`, "column 40"},
		{avroOrder, "", `{"id": 1, "extra": true}`, "fits no branch"},
		{avroOrder, "Other", `{"id": 1}`, "only a Protobuf schema"},
		{avroLogical, "", logical("0.00,", "0.001,"), "28 digits before the point and 2 after"},
		{avroLogical, "", logical("1970-01-01", "1970-02-30"), "not a time like"},
		{avroLogical, "", logical(":00.000Z", ":00.0001Z"), "finer"},
		{avroLogical, "", logical("1970-01-01T00:00:00.000000000Z", "9999-01-01T00:00:00Z"), "too far"},
		{protoOrder, "", "{\n \"di\": 1}", `line 2, column 2: unknown field "di"`},
		{protoOrder, "Nope", `{}`, "but shop.Order, shop.Order.Line, shop.Numbers, shop.Known"},
		{protoOld, "", `{}`, "required field old.Old.id"},
		{jsonOrder, "", `{}`, "missing property 'id'"},
		{jsonOrder, "", `{"id": 9007199254740994}`, "column 8: at id, maximum"},
		{jsonOrder, "", `{"id": 1, "ship": {"city": "oslo"}}`, "column 28: at ship.city"},
	} {
		if data, err := registered()[c.id].Encode(c.text, c.message); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: % x, %v; want %s", c.text, data, err, c.want)
		}
	}
}

func TestUnionsCanBeWrittenWithOrWithoutNames(t *testing.T) {
	t.Parallel()
	for typed, shown := range map[string]string{
		`"note": {"string": "a"}`:             `"note":"a"`,
		`"ship": {"Address": {"city": "a"}}`:  `"ship":{"city":"a","zip":null}`,
		`"extra": 1`:                          `"extra":{"int":1}`,
		`"extra": 2147483648`:                 `"extra":{"long":2147483648}`,
		`"extra": {"State": "NEW"}`:           `"extra":{"shop.State":"NEW"}`,
		`"extra": {"city": "a", "zip": null}`: `"extra":{"common.Address":{"city":"a","zip":null}}`,
	} {
		if got := Decode(encoded(t, avroOrder, "", `{"id": 1, `+typed+`}`), withRegistry); !strings.Contains(got.Text, shown) {
			t.Errorf("%s: %+v", typed, got)
		}
	}
}

func TestExamplesCanBeSent(t *testing.T) {
	t.Parallel()
	for id, schema := range registered() {
		for _, message := range slices.Concat(schema.Messages(), []string{""}) {
			if got := Decode(encoded(t, id, message, schema.Example(message)), Options{Format: Registry, Schemas: lookUp}); got.Problem != "" {
				t.Errorf("schema %d %s: %+v", id, message, got)
			}
		}
	}
}
