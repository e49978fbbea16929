package serde

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// LargestSchema is the most text, in bytes, that a schema and its imports may have together.
const LargestSchema = 8 << 20

// Schema is a compiled schema. Any number of goroutines may use it.
type Schema struct {
	ID      int
	Type    kafka.SchemaType
	dialect dialect
}

// dialect is a schema of one type. Only in Protobuf can it describe more than one body.
type dialect interface {
	// pick reads what stands between the id and the body.
	pick(data []byte) (picked body, rest []byte, err error)
	// named is the reverse of pick. No name stands for the first message.
	named(message string) (picked body, prefix []byte, err error)
	messages() []string
}

type body interface {
	name() string
	read(out *output, data []byte) (note string, err error)
	write(data []byte, text string) ([]byte, error)
	example(out *output)
}

// Error is a fault in the text of a schema or of a test record.
type Error struct {
	// Import is the name of the import that has the fault, if the schema's own text doesn't.
	Import string
	// Position is zero if the place is not known.
	kafka.Position
	Message string
}

func (e *Error) Error() string {
	var place []string
	if e.Import != "" {
		place = append(place, "in "+usertext.Quote(e.Import))
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d, column %d", e.Line, e.Column))
	}
	if place == nil {
		return e.Message
	}
	return strings.Join(place, ", ") + ": " + e.Message
}

func inImport(name string, err error) error {
	var fault *Error
	if !errors.As(err, &fault) {
		fault = &Error{Message: err.Error()}
	}
	fault.Import = name
	return fault
}

// TypeLabel is a schema type's name for people.
func TypeLabel(schemaType kafka.SchemaType) string {
	switch schemaType {
	case kafka.Avro:
		return "Avro"
	case kafka.Protobuf:
		return "Protobuf"
	case kafka.JSONSchema:
		return "JSON Schema"
	}
	return string(schemaType)
}

// Compile reads a schema with its imports, and never a file or a URL. Its error is an *Error.
//
// A schema with an id is registered, and records need it as it is: faults that don't hinder reading them, such as an
// Avro default of the wrong type, are errors only in a schema without an id.
func Compile(resolved kafka.ResolvedSchema) (*Schema, error) {
	size := len(resolved.Text)
	for _, imported := range resolved.Imports {
		size += len(imported.Text)
	}
	switch {
	case size > LargestSchema:
		return nil, &Error{Message: fmt.Sprintf("the schema and its references are %s, and the limit is %s", byteCount(size), byteCount(LargestSchema))}
	case strings.TrimSpace(resolved.Text) == "":
		return nil, &Error{Message: "the schema is empty"}
	}
	schema := &Schema{ID: resolved.ID, Type: resolved.Type}
	var err error
	switch resolved.Type {
	case kafka.Avro:
		schema.dialect, err = compileAvro(resolved)
	case kafka.Protobuf:
		schema.dialect, err = compileProtobuf(resolved)
	case kafka.JSONSchema:
		schema.dialect, err = compileJSONSchema(resolved)
	default:
		err = &Error{Message: usertext.Quote(string(resolved.Type)) + " is not a type of schema: the types are avro, json and protobuf"}
	}
	if err != nil {
		return nil, err
	}
	return schema, nil
}

// Messages lists the full names of a Protobuf schema's messages, in the order of the text. Other types have none.
func (s *Schema) Messages() []string {
	return s.dialect.messages()
}

// Encode writes JSON, as Decode gives it, in the wire format. It refuses what doesn't fit the schema.
// The message is one of Messages, or empty for the first.
func (s *Schema) Encode(text, message string) ([]byte, error) {
	if s.ID <= 0 || s.ID > math.MaxInt32 {
		return nil, errors.New("the schema has no id, so it must be registered first")
	}
	if !utf8.ValidString(text) {
		return nil, checkText([]byte(text), String)
	}
	body, prefix, err := s.dialect.named(message)
	if err != nil {
		return nil, err
	}
	frame := binary.BigEndian.AppendUint32([]byte{idMagic}, uint32(s.ID))
	return body.write(append(frame, prefix...), text)
}

// Example is indented JSON in the shape of a message, to start a test record from. It is empty if there is no such message,
// or if the example would be very long.
func (s *Schema) Example(message string) string {
	body, _, err := s.dialect.named(message)
	if err != nil {
		return ""
	}
	out := output{limit: longestExample}
	body.example(&out)
	if out.indent(); out.cut != "" {
		return ""
	}
	return string(out.text)
}

const longestExample = 64 << 10

// single is a dialect with one body.
type single struct{ body }

func (s single) pick(data []byte) (body, []byte, error) { return s.body, data, nil }
func (s single) messages() []string                     { return nil }

func (s single) named(message string) (body, []byte, error) {
	if message != "" && message != s.name() {
		return nil, nil, errors.New("only a Protobuf schema has messages to choose from")
	}
	return s.body, nil, nil
}
