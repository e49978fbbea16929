package serde

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kastellan/kafka"
)

const (
	avroOrder = iota + 1
	avroLogical
	avroRaw
	avroWord
	avroNulls
	protoOrder
	jsonOrder
	protoOld
	// registryDown is an id that gives an error.
	registryDown
)

func file(name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func resolved(schemaType kafka.SchemaType, text string, namesAndImports ...string) kafka.ResolvedSchema {
	schema := kafka.ResolvedSchema{Schema: kafka.Schema{Type: schemaType, Text: text}}
	for i := 0; i < len(namesAndImports); i += 2 {
		schema.Imports = append(schema.Imports, kafka.SchemaImport{Name: namesAndImports[i], Schema: kafka.Schema{Type: schemaType, Text: namesAndImports[i+1]}})
	}
	return schema
}

var registered = sync.OnceValue(func() map[int]*Schema {
	schemas := map[int]*Schema{}
	for id, schema := range map[int]kafka.ResolvedSchema{
		avroOrder:   resolved(kafka.Avro, file("order.avsc"), "common.Address", file("address.avsc")),
		avroLogical: resolved(kafka.Avro, file("logical.avsc")),
		avroRaw:     resolved(kafka.Avro, `"bytes"`),
		avroWord:    resolved(kafka.Avro, `"string"`),
		avroNulls:   resolved(kafka.Avro, `{"type": "array", "items": "null"}`),
		protoOrder:  resolved(kafka.Protobuf, file("order.proto"), "common/address.proto", file("address.proto")),
		jsonOrder:   resolved(kafka.JSONSchema, file("order.json"), "address.json", file("address.json")),
		protoOld: resolved(kafka.Protobuf, `syntax = "proto2"; package old;
			message Old { required int32 id = 1; repeated group Part = 2 { optional string name = 1; optional Old old = 2; } extensions 100 to 200; }
			extend Old { optional string label = 100; }`),
	} {
		// Without an id first, since that is stricter.
		_, strictErr := Compile(schema)
		schema.ID = id
		compiled, err := Compile(schema)
		if err := errors.Join(strictErr, err); err != nil {
			panic(fmt.Sprint("schema ", id, ": ", err))
		}
		schemas[id] = compiled
	}
	return schemas
})

func lookUp(id int) (*Schema, error) {
	if id == registryDown {
		return nil, errors.New("the registry doesn't answer")
	}
	if schema := registered()[id]; schema != nil {
		return schema, nil
	}
	return nil, ErrUnknownSchema
}

var withRegistry = Options{Schemas: lookUp}

// framed takes the frame from franz-go, so that it doesn't share our mistakes.
func framed(id int, body []byte, indexes ...int) []byte {
	frame, err := new(sr.ConfluentHeader).AppendEncode(nil, id, indexes)
	if err != nil {
		panic(err)
	}
	return append(frame, body...)
}

func fromHex(text string) []byte {
	data, err := parseHex(text)
	if err != nil {
		panic(err)
	}
	return data
}

func encoded(tb testing.TB, id int, message, text string) []byte {
	tb.Helper()
	data, err := registered()[id].Encode(text, message)
	if err != nil {
		tb.Fatalf("encoding %s: %v", text, err)
	}
	return data
}

func compiled(tb testing.TB, schema kafka.ResolvedSchema) (*Schema, Options) {
	tb.Helper()
	schema.ID = 1
	result, err := Compile(schema)
	if err != nil {
		tb.Fatal(err)
	}
	return result, Options{Format: Registry, Schemas: func(int) (*Schema, error) { return result, nil }}
}

func protoFile(schema *Schema) protoreflect.FileDescriptor {
	return schema.dialect.(*protoSchema).file
}

func sameJSON(tb testing.TB, got, want string) {
	tb.Helper()
	var a, b any
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !cmp.Equal(a, b) {
		tb.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

var protoSamples = []struct {
	Message string
	Indexes []int
	Text    string
}{
	{"shop.Order", []int{0}, `{}`},
	{"shop.Order", []int{0}, `{"id":"-9223372036854775808","note":"Zoë \"🙂\"","steps":[0,-1,2147483647],"counts":{"":"0"},"lines":{"-5":{"item_name":"tea","count":4294967295}},` +
		`"state":"SENT","token":"AP8=","card":"","paid":false,"next":{"voucher":{}},"parts":[{},{"state":7}],"ship":{"city":"Oslo"}}`},
	{"shop.Order.Line", []int{0, 0}, `{"item_name":"tea"}`},
	{"shop.Numbers", []int{1}, `{"a":-1,"b":"18446744073709551615","c":"-9007199254740993","d":4294967295,"e":"18446744073709551615","f":-2,"g":"-3","h":0.1,"i":["NaN","Infinity",1e+300],"j":{"true":"y"},"k":{"7":"AA=="}}`},
	{"shop.Known", []int{2}, `{"at":["1970-01-01T00:00:00Z","0001-01-01T00:00:00.100Z","2026-12-30T05:00:00.000001Z"],"lasts":"-1.500s","count":"0","name":"x","details":{"a":[1,null,{}]},` +
		`"any":{"@type":"type.googleapis.com/common.Address","city":"Oslo"},"price":{"currency_code":"EUR","units":"3"},"rate":{"value":"AQ==","scale":2}}`},
}
