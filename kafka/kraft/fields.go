package kraft

import (
	"encoding/binary"
	"math"
)

// fields reads a record's body, which is in the flexible encoding of Kafka's protocol. After a failure it gives zeros.
// No size is believed beyond the bytes that are left.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) fail() {
	f.rest, f.failed = nil, true
}

func (f *fields) take(size int) []byte {
	if size < 0 || size > len(f.rest) {
		f.fail()
		return nil
	}
	taken := f.rest[:size]
	f.rest = f.rest[size:]
	return taken
}

// signed reads a big-endian number, which its caller cuts to its size.
func (f *fields) signed(size int) (value int64) {
	for _, b := range f.take(size) {
		value = value<<8 | int64(b)
	}
	return value
}

func (f *fields) int8() int8       { return int8(f.signed(1)) }                         //nolint:gosec // It has that size.
func (f *fields) int16() int16     { return int16(f.signed(2)) }                        //nolint:gosec // It has that size.
func (f *fields) int32() int32     { return int32(f.signed(4)) }                        //nolint:gosec // It has that size.
func (f *fields) float64() float64 { return math.Float64frombits(uint64(f.signed(8))) } //nolint:gosec // Only the bits count.
func (f *fields) bool() bool       { return f.signed(1) != 0 }

func (f *fields) uuid() (id UUID) {
	copy(id[:], f.take(len(id)))
	return id
}

func (f *fields) uvarint() int {
	value, size := binary.Uvarint(f.rest)
	if size <= 0 || value > math.MaxInt32 {
		f.fail()
		return 0
	}
	f.rest = f.rest[size:]
	return int(value)
}

// count is the length of an array whose items take at least this many bytes each, or -1 for null.
func (f *fields) count(itemSize int) int {
	count := f.uvarint() - 1
	if count > len(f.rest)/itemSize {
		f.fail()
		return 0
	}
	return count
}

func (f *fields) nullableString() *string {
	size := f.count(1)
	if size < 0 {
		return nil
	}
	return new(string(f.take(size)))
}

func (f *fields) bytes() []byte  { return f.take(f.count(1)) }
func (f *fields) string() string { return string(f.bytes()) }

// list is nil only for null.
func list[T any](f *fields, itemSize int, item func(*fields) T) []T {
	count := f.count(itemSize)
	if count < 0 {
		return nil
	}
	items := make([]T, count)
	for i := range items {
		items[i] = item(f)
	}
	return items
}

func (f *fields) brokers() []int32 { return list(f, 4, (*fields).int32) }
func (f *fields) uuids() []UUID    { return list(f, 16, (*fields).uuid) }

// structs reads an array of structs, whose tagged fields it skips.
func (f *fields) structs(read func()) {
	for left := f.count(1); left > 0 && !f.failed; left-- {
		read()
		f.skipTags()
	}
}

// tags has read called with f at each tagged field. It needn't read one that it doesn't know.
func (f *fields) tags(read func(tag int)) {
	for left := f.uvarint(); left > 0 && !f.failed; left-- {
		tag := f.uvarint()
		value := f.take(f.uvarint())
		after := f.rest
		f.rest = value
		if read(tag); !f.failed {
			f.rest = after
		}
	}
}

func (f *fields) skipTags() { f.tags(func(int) {}) }
