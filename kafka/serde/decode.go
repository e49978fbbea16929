package serde

import (
	"errors"
	"fmt"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// DefaultLimit is the length of a value's text, in bytes, unless Options has another.
const DefaultLimit = 1 << 20

// ErrUnknownSchema is what Schemas wraps when the registry answers that it has no such id.
var ErrUnknownSchema = errors.New("the registry has no such schema")

// Schemas gives the schema with an id. It is called for each record, so it should remember its answers.
type Schemas func(id int) (*Schema, error)

// Options say how to decode. The zero value detects the format, without a registry.
type Options struct {
	Format Format
	// Schemas is nil if the cluster has no registry.
	Schemas Schemas
	// Limit is the greatest length of the text, in bytes.
	Limit int
	// Pretty indents JSON, Avro and Protobuf.
	Pretty bool
}

// Value is a key or a value as text.
type Value struct {
	// Null is set for a null, which differs from an empty value.
	Null bool `json:"null,omitempty"`
	// Format is what the bytes were read as. It is never Auto, and it is Bytes if they won't decode.
	Format Format `json:"format,omitempty"`
	// Text is valid UTF-8. It is JSON for the formats JSON and Registry, unless it is cut.
	Text string `json:"text"`
	// Size is the number of bytes that were stored.
	Size int `json:"size"`
	// SchemaID is the id that the record names, even if it won't decode.
	SchemaID   int              `json:"schema_id,omitempty"`
	SchemaType kafka.SchemaType `json:"schema_type,omitempty"`
	// Message is the full name of the Protobuf message or the Avro record.
	Message string `json:"message,omitempty"`
	// Guess is set if another format fits the bytes as well. Note says which.
	Guess bool `json:"guess,omitempty"`
	// Cut is set if the text is only a beginning. Note says why.
	Cut bool `json:"cut,omitempty"`
	// Problem says why the bytes won't decode, in a sentence.
	Problem string `json:"problem,omitempty"`
	// Note is what else the reader should know, in sentences.
	Note string `json:"note,omitempty"`
}

// Label names what the value was read as: "Long", "Avro", "Hex" or "Null".
func (v Value) Label() string {
	switch {
	case v.Null:
		return "Null"
	case v.Format == Registry:
		return TypeLabel(v.SchemaType)
	}
	return v.Format.Label()
}

func (v *Value) note(format string, args ...any) {
	v.Note = strings.TrimSpace(v.Note + " " + fmt.Sprintf(format, args...))
}

// Decoder decodes the keys, or the values, of many records. It is for one goroutine.
type Decoder struct {
	options Options
	out     output
	// opaque is set if the last value's schema says no more than that it is bytes.
	opaque bool
	// known holds the ids that gave a schema, and falseAlarms those that eight bytes seemed to name but that gave none.
	known, falseAlarms map[int]bool
}

// NewDecoder makes a Decoder.
func NewDecoder(options Options) *Decoder {
	if options.Limit <= 0 {
		options.Limit = DefaultLimit
	}
	if options.Format == "" {
		options.Format = Auto
	}
	return &Decoder{options: options}
}

// Decode decodes one key or value. It can't fail: what won't decode is hex, with a Problem. A nil slice is a null.
func Decode(data []byte, options Options) Value {
	return NewDecoder(options).Decode(data, nil)
}

// Decode is like the function. The header is the value of the record's KeySchemaHeader or ValueSchemaHeader, or nil.
func (d *Decoder) Decode(data, header []byte) Value {
	if data == nil {
		return Value{Null: true}
	}
	value := d.read(data, header)
	if d.options.Pretty && (value.Format == JSON || value.Format == Registry) {
		d.out.indent()
	}
	value.Text = string(d.out.text)
	if d.out.cut != "" {
		value.Cut = true
		value.note("%s", d.out.cut)
	}
	return value
}

// read leaves the text in d.out.
func (d *Decoder) read(data, header []byte) Value {
	d.out.reset(d.options.Limit)
	d.opaque = false
	var value Value
	var err error
	switch d.options.Format {
	case Auto:
		value, err = d.detect(data, header)
	case Registry:
		value, err = d.readFramed(data, header)
	default:
		value.Format = d.options.Format
		err = readPlain(&d.out, data, value.Format)
	}
	if err != nil {
		value = Value{Format: Bytes, SchemaID: value.SchemaID, SchemaType: value.SchemaType, Problem: sentence(err.Error())}
		d.out.reset(d.options.Limit)
		d.out.spacedHex(data)
	}
	value.Size = len(data)
	return value
}

func sentence(text string) string {
	if text != "" && text[0] >= 'a' && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.ToValidUTF8(strings.TrimSuffix(text, "."), "\uFFFD") + "."
}

func byteCount(n int) string {
	return usertext.Count(n, "byte")
}
