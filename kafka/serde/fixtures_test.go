package serde

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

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
