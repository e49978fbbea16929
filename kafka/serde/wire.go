package serde

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The headers in which newer serializers put what would else come before the key or the value.
const (
	KeySchemaHeader   = "__key_schema_id"
	ValueSchemaHeader = "__value_schema_id"
)

// A frame is a magic byte, and then an id of four bytes or a GUID of sixteen.
const (
	idMagic, idFrame     = 0, 5
	guidMagic, guidFrame = 1, 17
)

// SchemaID gives the id that bytes in the wire format start with. A Long can look the same.
func SchemaID(data []byte) (id int, ok bool) {
	if !isFramed(data) {
		return 0, false
	}
	return frameID(data), true
}

// isFramed knows that ids are positive numbers of 32 bits.
func isFramed(data []byte) bool {
	return len(data) >= idFrame && data[0] == idMagic && data[1] < 0x80 && frameID(data) != 0
}

func frameID(data []byte) int {
	return int(binary.BigEndian.Uint32(data[1:]))
}

func guidError(frame []byte) error {
	return fmt.Errorf("it names its schema by the GUID %s, and kastellan finds schemas only by id", uuidText(frame[1:guidFrame]))
}

func uuidText(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func checkFrame(frame []byte, what string) error {
	switch {
	case len(frame) >= guidFrame && frame[0] == guidMagic:
		return guidError(frame)
	case len(frame) < idFrame:
		return fmt.Errorf("the wire format takes at least %d bytes, and %s is %s", idFrame, what, byteCount(len(frame)))
	case frame[0] != idMagic:
		return fmt.Errorf("the wire format starts with the byte 00, and %s starts with %02x", what, frame[0])
	case !isFramed(frame):
		return fmt.Errorf("%s has no schema id: bytes 1 to 4 are % x", what, frame[1:idFrame])
	}
	return nil
}

// lookupError is a schema that couldn't be had, which says nothing about the record.
type lookupError struct {
	id  int
	err error
}

func (e *lookupError) Error() string {
	if errors.Is(e.err, ErrUnknownSchema) {
		return fmt.Sprintf("the registry has no schema with the id %d", e.id)
	}
	return fmt.Sprintf("schema %d can't be read: %v", e.id, e.err)
}

func (e *lookupError) Unwrap() error { return e.err }

func (d *Decoder) readFramed(data, header []byte) (Value, error) {
	frame, what := data, "this"
	if header != nil {
		frame, what = header, "the schema's header"
	}
	if err := checkFrame(frame, what); err != nil {
		return Value{}, err
	}
	value := Value{Format: Registry, SchemaID: frameID(frame)}
	if d.options.Schemas == nil {
		return value, fmt.Errorf("this seems to need schema %d, and the cluster has no Schema Registry set", value.SchemaID)
	}
	schema, err := d.options.Schemas(value.SchemaID)
	if err != nil {
		return value, &lookupError{value.SchemaID, err}
	}
	if !d.known[value.SchemaID] {
		d.known = withID(d.known, value.SchemaID)
	}
	value.SchemaType = schema.Type
	body, rest, err := schema.dialect.pick(frame[idFrame:])
	if err == nil {
		if header == nil {
			data = rest
		}
		avro, isAvro := body.(avroBody)
		value.Message, d.opaque = body.name(), isAvro && avro.root.kind == avroBytes
		value.Note, err = body.read(&d.out, data)
	}
	if err != nil && !errors.Is(err, errCut) {
		return value, fmt.Errorf("this doesn't fit %s schema %d: %w", TypeLabel(schema.Type), value.SchemaID, err)
	}
	return value, nil
}

// fieldError is a fault of a record's bytes, with the fields that lead to it.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return fmt.Sprintf("in %s, %v", e.path, e.err) }

func inField(name string, err error) error {
	if errors.Is(err, errCut) {
		return err
	}
	var inner *fieldError
	if !errors.As(err, &inner) {
		return &fieldError{name, err}
	}
	if len(inner.path) < 200 {
		inner.path = name + "." + inner.path
	}
	return inner
}
