package batch

import "encoding/binary"

// Record points into the bytes that it was read from.
type Record struct {
	// Timestamp is the one that readers see.
	Offset, Timestamp int64
	// Key is nil for a null key.
	Key []byte
	// Body is the key, the value and the headers as they are encoded, which is the same in any batch.
	Body []byte
}

// Value is nil if it is null, or if the record is cut short.
func (r Record) Value() []byte {
	var reader Records
	_, rest := reader.varint(r.Body)
	size, value := reader.varint(rest[min(len(rest), len(r.Key)):])
	if reader.failed || size < 0 || size > int64(len(value)) {
		return nil
	}
	return value[:size]
}

// Records reads the records of a batch in turn.
type Records struct {
	data                      []byte
	left                      int32
	baseOffset, baseTimestamp int64
	appendTime                bool
	failed                    bool
}

// Records takes the batch's records, unpacked.
func (b Batch) Records(unpacked []byte) Records {
	r := Records{data: unpacked, left: b.Count(), baseOffset: b.BaseOffset(), baseTimestamp: b.int64(atBaseTimestamp)}
	if b.has(logAppendTimeBit) {
		r.appendTime, r.baseTimestamp = true, b.MaxTimestamp()
	}
	return r
}

// Next reads a record, and reports whether there was one.
func (r *Records) Next(record *Record) bool {
	if r.left <= 0 {
		return false
	}
	size, rest := r.varint(r.data)
	if size < 1 || size > int64(len(rest)) {
		r.failed = true
		return false
	}
	r.data = rest[size:]
	timeDelta, rest := r.varint(rest[1:size]) // A byte of attributes, none of which is in use, comes first.
	offsetDelta, body := r.varint(rest)
	keySize, key := r.varint(body)
	if r.failed = r.failed || keySize > int64(len(key)); r.failed {
		return false
	}
	if r.appendTime {
		timeDelta = 0
	}
	*record = Record{Offset: r.baseOffset + offsetDelta, Timestamp: r.baseTimestamp + timeDelta, Body: body}
	if keySize >= 0 {
		record.Key = key[:keySize]
	}
	r.left--
	return true
}

// Err says, once Next has returned false, whether the batch held just the records that it says it does.
func (r *Records) Err() error {
	if r.failed || r.left != 0 || len(r.data) > 0 {
		return ErrMalformed
	}
	return nil
}

func (r *Records) varint(data []byte) (value int64, rest []byte) {
	if len(data) > 0 && data[0] < 0x80 {
		return int64(data[0]>>1) ^ -int64(data[0]&1), data[1:]
	}
	value, size := binary.Varint(data)
	if size <= 0 {
		r.failed = true
		return 0, nil
	}
	return value, data[size:]
}

// AppendBody encodes the Body of a record that has no headers. Nil is null.
func AppendBody(body, key, value []byte) []byte {
	for _, field := range [][]byte{key, value} {
		size := int64(len(field))
		if field == nil {
			size = -1
		}
		body = append(binary.AppendVarint(body, size), field...)
	}
	return append(body, 0)
}
