package serde

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// mostRuns bounds the memory for a message whose fields take turns.
const mostRuns = 1 << 16

const tooScattered = "The text is cut short where a message's fields are too scattered to be put together."

// protoReader writes Protobuf's JSON straight from the bytes. The library would first build all
// of a message, at a hundred times its size, and would leave out the fields that the schema lacks.
type protoReader struct {
	out    *output
	schema *protoSchema
	// runs is a stack: each message that is being read has its part.
	runs []run
	// budget is how many bytes may still be read a second time.
	budget  int
	unknown bool
}

// run is a field's entries, with their tags, as long as they follow each other.
type run struct {
	number protowire.Number
	// field is nil if the schema has none with the number and the wire type.
	field protoreflect.FieldDescriptor
	data  []byte
}

// entry is one tagged value. Numbers are in bits, and all else is in data.
type entry struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	data   []byte
}

func (b protoBody) read(out *output, data []byte) (note string, err error) {
	reader := protoReader{out: out, schema: b.schema, runs: make([]run, 0, 16), budget: 4*len(data) + 1<<16}
	err = reader.message(b.message, data, 0)
	if reader.unknown {
		note = "Fields that don't fit the schema are shown by their numbers."
	}
	return note, err
}

func nextEntry(data []byte) (e entry, rest []byte, err error) {
	number, wire, size := protowire.ConsumeTag(data)
	if size < 0 || !number.IsValid() {
		return e, nil, errors.New("a field's tag is damaged")
	}
	return nextValue(data[size:], number, wire)
}

func nextValue(data []byte, number protowire.Number, wire protowire.Type) (entry, []byte, error) {
	e, size := entry{number: number, wire: wire}, -1
	switch wire {
	case protowire.VarintType:
		e.bits, size = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		e.bits, size = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(data)
		e.bits = uint64(bits)
	case protowire.BytesType:
		e.data, size = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		e.data, size = protowire.ConsumeGroup(number, data)
	}
	if size < 0 {
		return e, nil, fmt.Errorf("field %d is damaged or ends too early", number)
	}
	return e, data[size:], nil
}

func (r *protoReader) fieldOf(message protoreflect.MessageDescriptor, e entry) protoreflect.FieldDescriptor {
	field := message.Fields().ByNumber(e.number)
	if field == nil && message.ExtensionRanges().Has(e.number) {
		if extension, err := r.schema.types.FindExtensionByNumber(message.FullName(), e.number); err == nil {
			field = extension.TypeDescriptor()
		}
	}
	if field == nil || e.wire != wireOf(field.Kind()) && (e.wire != protowire.BytesType || !field.IsList() || field.Message() != nil) {
		return nil
	}
	return field
}

// scan pushes a message's runs, in the order of their numbers, and gives them.
func (r *protoReader) scan(message protoreflect.MessageDescriptor, data []byte) ([]run, error) {
	base := len(r.runs)
	var last entry
	for len(data) > 0 {
		e, rest, err := nextEntry(data)
		if err != nil {
			return nil, err
		}
		size := len(data) - len(rest)
		if e.wire == protowire.StartGroupType {
			r.budget -= size / 8
		}
		if len(r.runs) >= mostRuns || r.budget < 0 {
			return nil, r.out.stop(tooScattered)
		}
		if e.number == last.number && e.wire == last.wire {
			top := &r.runs[len(r.runs)-1]
			top.data = top.data[:len(top.data)+size]
		} else {
			r.runs = append(r.runs, run{e.number, r.fieldOf(message, e), data[:size]})
		}
		last, data = e, rest
	}
	if message.Oneofs().Len() > 0 {
		r.runs = r.runs[:base+len(withoutReplaced(r.runs[base:]))]
	}
	slices.SortStableFunc(r.runs[base:], compareRuns)
	return r.runs[base:], nil
}

// compareRuns puts unknown fields last.
func compareRuns(a, b run) int {
	switch {
	case a.field != nil && b.field == nil:
		return -1
	case a.field == nil && b.field != nil:
		return 1
	}
	return cmp.Compare(a.number, b.number)
}

// withoutReplaced drops the members of a oneof that a later member clears.
func withoutReplaced(runs []run) []run {
	var chosen map[int]protowire.Number
	for i, run := range slices.Backward(runs) {
		if run.field == nil || run.field.ContainingOneof() == nil || run.field.ContainingOneof().Fields().Len() == 1 {
			continue
		}
		if chosen == nil {
			chosen = map[int]protowire.Number{}
		}
		oneof := run.field.ContainingOneof().Index()
		if later, set := chosen[oneof]; !set {
			chosen[oneof] = run.number
		} else if later != run.number {
			chosen[oneof], runs[i].data = 0, nil
		}
	}
	return slices.DeleteFunc(runs, func(r run) bool { return r.data == nil })
}

func (r *protoReader) message(message protoreflect.MessageDescriptor, data []byte, depth int) error {
	if err := r.out.enter(depth); err != nil {
		return err
	}
	base := len(r.runs)
	defer func() { r.runs = r.runs[:base] }()
	runs, err := r.scan(message, data)
	if err != nil {
		return err
	}
	if done, err := r.wellKnown(message, data, runs, depth); done {
		return err
	}
	r.out.write("{")
	for separator := `"`; len(runs) > 0; {
		count := 1
		for count < len(runs) && compareRuns(runs[0], runs[count]) == 0 {
			count++
		}
		own := runs[:count]
		if runs = runs[count:]; r.isUnset(own) {
			continue
		}
		name := own[0].name()
		r.out.write(separator)
		r.out.write(name)
		r.out.write(`":`)
		if err := r.field(own[0].field, own, depth+1); err != nil {
			return inField(name, err)
		}
		separator = `,"`
	}
	r.out.write("}")
	return nil
}

// isUnset holds for a zero where the schema can't tell that from no value, and for an empty list.
func (r *protoReader) isUnset(runs []run) bool {
	field := runs[0].field
	if field == nil || field.HasPresence() || field.IsList() && wireOf(field.Kind()) == protowire.BytesType || field.Message() != nil {
		return false
	}
	unset := true
	err := eachEntry(runs, func(e entry) error {
		if field.IsList() {
			unset = unset && e.wire == protowire.BytesType && len(e.data) == 0
		} else {
			unset = e.bits == 0 && len(e.data) == 0
		}
		return nil
	})
	return unset && err == nil
}

func (r run) name() string {
	if r.field == nil {
		return "#" + strconv.Itoa(int(r.number))
	}
	return r.field.TextName()
}

func eachEntry(runs []run, visit func(entry) error) error {
	for _, run := range runs {
		for data := run.data; len(data) > 0; {
			e, rest, err := nextEntry(data)
			if err == nil {
				err = visit(e)
			}
			if err != nil {
				return err
			}
			data = rest
		}
	}
	return nil
}

func (r *protoReader) field(field protoreflect.FieldDescriptor, runs []run, depth int) error {
	if field != nil && field.Cardinality() != protoreflect.Repeated {
		e, err := r.merged(field, runs)
		if err != nil {
			return err
		}
		return r.value(field, e, depth)
	}
	brackets, separator := "[]", ""
	if field != nil && field.IsMap() {
		brackets = "{}"
	}
	item := func(e entry) error {
		r.out.write(separator)
		separator = ","
		return r.value(field, e, depth)
	}
	r.out.write(brackets[:1])
	err := eachEntry(runs, func(e entry) error {
		if field != nil && e.wire != wireOf(field.Kind()) {
			return unpack(e, wireOf(field.Kind()), item)
		}
		return item(e)
	})
	if err == nil {
		r.out.write(brackets[1:])
	}
	return err
}

func unpack(packed entry, wire protowire.Type, visit func(entry) error) error {
	for data := packed.data; len(data) > 0; {
		e, rest, err := nextValue(data, packed.number, wire)
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
		data = rest
	}
	return nil
}

// merged is the value of a field that isn't repeated: the last one, or for a message all of them joined.
func (r *protoReader) merged(field protoreflect.FieldDescriptor, runs []run) (last entry, err error) {
	err = eachEntry(runs, func(e entry) error {
		switch {
		case field.Message() == nil || len(last.data) == 0:
			// Clipped, so that appending never writes into the record.
			last = e
			last.data = slices.Clip(e.data)
		case r.budget < len(last.data)+len(e.data):
			return r.out.stop(tooScattered)
		default:
			r.budget -= len(last.data) + len(e.data)
			last.data = append(last.data, e.data...)
		}
		return nil
	})
	return last, err
}

// member is the value of one of a small message's fields. Its zero value reads as the field's.
func (r *protoReader) member(field protoreflect.FieldDescriptor, runs []run) (entry, error) {
	var own []run
	for _, run := range runs {
		if run.field == field {
			own = append(own, run)
		}
	}
	return r.merged(field, own)
}
