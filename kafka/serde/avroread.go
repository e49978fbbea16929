package serde

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

var errEndsEarly = errors.New("the bytes end too early")

type avroBody struct{ root *avroType }

func (b avroBody) name() string { return b.root.fullName }

func (b avroBody) read(out *output, data []byte) (string, error) {
	if b.root.kind == avroBytes {
		// The registry's serializers write such a value as it is, without Avro's length.
		return "", b.root.showBytes(out, data)
	}
	reader := avroReader{out: out, data: data}
	if err := reader.value(b.root, 0); err != nil {
		return "", err
	}
	if len(reader.data) > 0 {
		return "", fmt.Errorf("the value ends with %s left over", byteCount(len(reader.data)))
	}
	return "", nil
}

// avroReader writes JSON as it goes, and so allocates nothing for the lengths that a record claims.
type avroReader struct {
	out  *output
	data []byte
}

func (r *avroReader) long() (int64, error) {
	n, size := binary.Varint(r.data)
	if size == 0 {
		return 0, errEndsEarly
	} else if size < 0 {
		return 0, errors.New("a number has more than 64 bits")
	}
	r.data = r.data[size:]
	return n, nil
}

func (r *avroReader) take(size int64) ([]byte, error) {
	if size < 0 || size > int64(len(r.data)) {
		return nil, fmt.Errorf("a value has the length %d, with %s left", size, byteCount(len(r.data)))
	}
	taken := r.data[:size]
	r.data = r.data[size:]
	return taken, nil
}

func (r *avroReader) index(count int, of string) (int64, error) {
	index, err := r.long()
	if err == nil && (index < 0 || index >= int64(count)) {
		err = fmt.Errorf("there is no %s with the index %d", of, index)
	}
	return index, err
}

func (r *avroReader) value(t *avroType, depth int) error {
	if err := r.out.enter(depth); err != nil {
		return err
	}
	switch t.kind {
	case avroNull:
		r.out.write("null")
		return nil
	case avroInt, avroLong:
		return r.integer(t)
	case avroString, avroBytes:
		return r.sized(t)
	case avroRecord:
		return r.record(t, depth)
	case avroArray, avroMap:
		return r.blocks(t, depth)
	case avroUnion:
		return r.union(t, depth)
	case avroEnum:
		index, err := r.index(len(t.symbols), "symbol")
		if err == nil {
			r.out.quoted([]byte(t.symbols[index]))
		}
		return err
	}
	return r.fixedWidth(t)
}

func (r *avroReader) integer(t *avroType) error {
	n, err := r.long()
	if err != nil {
		return err
	}
	if t.kind == avroInt && (n < math.MinInt32 || n > math.MaxInt32) {
		return fmt.Errorf("%d is too large for an int", n)
	}
	if text, ok := t.logical.timeText(n); ok {
		r.out.quoted([]byte(text))
	} else {
		r.out.integer(n)
	}
	return nil
}

var avroMapKey = &avroType{kind: avroString}

func (r *avroReader) sized(t *avroType) error {
	size, err := r.long()
	if err != nil {
		return err
	}
	data, err := r.take(size)
	switch {
	case err != nil:
		return err
	case t.kind == avroBytes:
		return t.showBytes(r.out, data)
	case !utf8.Valid(data):
		return errors.New("a string is not UTF-8")
	}
	r.out.quoted(data)
	return nil
}

func (r *avroReader) fixedWidth(t *avroType) error {
	size := t.size
	switch t.kind {
	case avroBoolean:
		size = 1
	case avroFloat:
		size = 4
	case avroDouble:
		size = 8
	}
	data, err := r.take(int64(size))
	switch {
	case err != nil:
		return errEndsEarly
	case t.kind == avroBoolean:
		return readPlain(r.out, data, Boolean)
	case t.kind == avroFloat:
		r.out.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), 32)
	case t.kind == avroDouble:
		r.out.float(math.Float64frombits(binary.LittleEndian.Uint64(data)), 64)
	default:
		return t.showBytes(r.out, data)
	}
	return nil
}

func (r *avroReader) record(t *avroType, depth int) error {
	r.out.write("{")
	for i := range t.fields {
		field := &t.fields[i]
		if i > 0 {
			r.out.write(",")
		}
		r.out.write(field.key)
		if err := r.value(field.avroType, depth+1); err != nil {
			return inField(field.name, err)
		}
	}
	r.out.write("}")
	return nil
}

func (r *avroReader) union(t *avroType, depth int) error {
	index, err := r.index(len(t.branches), "branch of the union")
	if err != nil {
		return err
	}
	branch := t.branches[index]
	if branch.kind == avroNull || t.isOptional() {
		return r.value(branch, depth)
	}
	r.out.write("{")
	r.out.quoted([]byte(branch.label()))
	r.out.write(":")
	if err := r.value(branch, depth+1); err != nil {
		return err
	}
	r.out.write("}")
	return nil
}

// blockCount reads how many items follow. A negative count comes with the block's size in bytes.
func (r *avroReader) blockCount() (int64, error) {
	count, err := r.long()
	if err != nil || count >= 0 {
		return count, err
	}
	if count == math.MinInt64 {
		return 0, errors.New("a block has more items than can be counted")
	}
	_, err = r.long()
	return -count, err
}

func (r *avroReader) blocks(t *avroType, depth int) error {
	brackets, separator := "[]", ""
	if t.kind == avroMap {
		brackets = "{}"
	}
	r.out.write(brackets[:1])
	for {
		count, err := r.blockCount()
		if err != nil {
			return err
		}
		if count == 0 {
			r.out.write(brackets[1:])
			return nil
		}
		for range count {
			r.out.write(separator)
			separator = ","
			if err := r.item(t, depth+1); err != nil {
				return err
			}
		}
	}
}

func (r *avroReader) item(t *avroType, depth int) error {
	if t.kind == avroMap {
		if err := r.sized(avroMapKey); err != nil {
			return err
		}
		r.out.write(":")
	}
	return r.value(t.element, depth)
}
