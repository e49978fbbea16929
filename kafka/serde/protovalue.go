package serde

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

func wireOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

func (r *protoReader) value(field protoreflect.FieldDescriptor, e entry, depth int) error {
	if err := r.out.enter(depth); err != nil {
		return err
	}
	switch {
	case field == nil:
		r.unknownValue(e)
	case field.IsMap():
		return r.mapEntry(field, e.data, depth)
	case field.Message() != nil:
		return r.message(field.Message(), e.data, depth)
	case field.Kind() == protoreflect.StringKind:
		if !utf8.Valid(e.data) {
			return errors.New("a string is not UTF-8")
		}
		r.out.quoted(e.data)
	case field.Kind() == protoreflect.BytesKind:
		r.out.quotedBase64(e.data)
	default:
		r.number(field, e.bits)
	}
	return nil
}

func (r *protoReader) unknownValue(e entry) {
	r.unknown = true
	switch {
	case e.wire != protowire.BytesType && e.wire != protowire.StartGroupType:
		r.out.write(strconv.FormatUint(e.bits, 10))
	case isText(e.data):
		r.out.quoted(e.data)
	default:
		r.out.quotedBase64(e.data)
	}
}

// number puts those of 64 bits in quotes, as Protobuf's JSON does.
//
//nolint:gosec // The wire has only unsigned bits, and these conversions are how Protobuf reads them.
func (r *protoReader) number(field protoreflect.FieldDescriptor, bits uint64) {
	switch field.Kind() {
	case protoreflect.BoolKind:
		r.out.write(strconv.FormatBool(bits != 0))
	case protoreflect.EnumKind:
		if symbol := field.Enum().Values().ByNumber(protoreflect.EnumNumber(bits)); symbol != nil {
			r.out.quoted([]byte(symbol.Name()))
		} else {
			r.out.integer(int64(int32(bits)))
		}
	case protoreflect.FloatKind:
		r.out.float(float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		r.out.float(math.Float64frombits(bits), 64)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		r.out.integer(int64(int32(bits)))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		r.out.integer(int64(uint32(bits)))
	case protoreflect.Sint32Kind:
		r.out.integer(protowire.DecodeZigZag(bits & math.MaxUint32))
	case protoreflect.Sint64Kind:
		r.out.write(`"` + strconv.FormatInt(protowire.DecodeZigZag(bits), 10) + `"`)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		r.out.write(`"` + strconv.FormatInt(int64(bits), 10) + `"`)
	default:
		r.out.write(`"` + strconv.FormatUint(bits, 10) + `"`)
	}
}

func (r *protoReader) mapEntry(field protoreflect.FieldDescriptor, data []byte, depth int) error {
	base := len(r.runs)
	runs, err := r.scan(field.Message(), data)
	if err != nil {
		return err
	}
	key, keyErr := r.member(field.MapKey(), runs)
	value, valueErr := r.member(field.MapValue(), runs)
	r.runs = r.runs[:base]
	if err := errors.Join(keyErr, valueErr); err != nil {
		return err
	}
	quote := `"`
	if kind := field.MapKey().Kind(); kind == protoreflect.StringKind || strings.HasSuffix(kind.String(), "64") {
		quote = ""
	}
	r.out.write(quote)
	if err := r.value(field.MapKey(), key, depth); err != nil {
		return err
	}
	r.out.write(quote + ":")
	return r.value(field.MapValue(), value, depth)
}

const wellKnownPackage = "google.protobuf"

// wellKnownName is the name of a message from google/protobuf, and else empty.
func wellKnownName(message protoreflect.MessageDescriptor) protoreflect.Name {
	if message.ParentFile().Package() != wellKnownPackage {
		return ""
	}
	return message.Name()
}

func isWrapper(message protoreflect.MessageDescriptor) bool {
	return wellKnownName(message) != "" && message.ParentFile().Path() == "google/protobuf/wrappers.proto"
}

// largestForLibrary is the size up to which a Struct or an Any is built in memory. A larger one is shown field by field.
const largestForLibrary = 32 << 10

// wellKnown writes the messages that have a notation of their own.
func (r *protoReader) wellKnown(message protoreflect.MessageDescriptor, data []byte, runs []run, depth int) (done bool, err error) {
	name := wellKnownName(message)
	if name == "" || slices.ContainsFunc(runs, func(r run) bool { return r.field == nil }) {
		return false, nil
	}
	switch {
	case isWrapper(message):
		return true, r.field(message.Fields().Get(0), runs, depth)
	case name == "Timestamp":
		return r.timestamp(message.Fields(), runs), nil
	case wellKnownExamples[name] == "" || len(data) > min(largestForLibrary, r.budget/2):
		return false, nil
	}
	r.budget -= len(data)
	text, ok := r.schema.libraryJSON(message, data)
	r.out.writeBytes(text)
	return ok, nil
}

func (s *protoSchema) libraryJSON(message protoreflect.MessageDescriptor, data []byte) (text []byte, ok bool) {
	// The library panics on a map entry that has its key again, with another wire type.
	defer func() { _ = recover() }()
	built := dynamicpb.NewMessage(message)
	if (proto.UnmarshalOptions{Resolver: s.types, RecursionLimit: deepest}).Unmarshal(data, built) != nil {
		return nil, false
	}
	var compact bytes.Buffer
	spaced, err := protojson.MarshalOptions{Resolver: s.types, UseProtoNames: true}.Marshal(built)
	if err != nil || json.Compact(&compact, spaced) != nil {
		return nil, false
	}
	return compact.Bytes(), true
}

// timestamp spares the commonest of them the library's cost.
func (r *protoReader) timestamp(fields protoreflect.FieldDescriptors, runs []run) bool {
	const lastSecond = 253402300799
	seconds, secondsErr := r.member(fields.Get(0), runs)
	nanos, nanosErr := r.member(fields.Get(1), runs)
	moment := time.Unix(int64(seconds.bits), int64(nanos.bits)).UTC() //nolint:gosec // Negative seconds come as large unsigned ones.
	if secondsErr != nil || nanosErr != nil || nanos.bits >= 1e9 || moment.Unix() > lastSecond || moment.Unix() < (time.Time{}).Unix() {
		return false
	}
	text := moment.Format("2006-01-02T15:04:05.000000000")
	for range 3 {
		text = strings.TrimSuffix(text, "000")
	}
	r.out.write(`"` + strings.TrimSuffix(text, ".") + `Z"`)
	return true
}
