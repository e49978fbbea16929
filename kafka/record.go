package kafka

import "bytes"

// Payload is a key, a value, or a part of a header.
type Payload struct {
	// Bytes may be only the first of them.
	Bytes []byte
	// Size is the number that it has in Kafka, or -1 for a null.
	Size int
}

// PayloadOf takes nil for a null.
func PayloadOf(whole []byte) Payload {
	if whole == nil {
		return Payload{Size: -1}
	}
	return Payload{Bytes: whole, Size: len(whole)}
}

// Null tells a null from an empty payload.
func (p Payload) Null() bool { return p.Size < 0 }

// Cut reports whether some of its bytes were left out.
func (p Payload) Cut() bool { return len(p.Bytes) < p.Size }

func (p Payload) clone() Payload { return Payload{Bytes: bytes.Clone(p.Bytes), Size: p.Size} }

// Header is one of a record's, whose names may repeat.
type Header struct {
	Name, Value Payload
}

// Record is a record of a topic, or stands for some that can't be read.
type Record struct {
	Partition int32
	Offset    int64
	// Timestamp is in milliseconds, or -1 if it has none. AppendTime is set if it is the broker's.
	Timestamp  int64
	AppendTime bool
	Key, Value Payload
	// Headers are the first of HeaderCount, which is -1 if the reading stopped before them.
	Headers     []Header
	HeaderCount int
	// Codec is how its batch is compressed.
	Codec       string
	Transaction Transaction
	// Unreadable says why the offsets from Offset to Through can't be read. There is then no key, value or header.
	Unreadable string
	Through    int64
}

// Transaction is how a record's transaction stands. It is empty if the record is in none.
type Transaction string

// Unsettled is a record at or after the start of a transaction that is still open. A broker doesn't tell how its own ended.
const (
	Committed Transaction = "committed"
	Aborted   Transaction = "aborted"
	Unsettled Transaction = "unsettled"
)

// Clone shares no bytes with the record.
func (r Record) Clone() Record {
	r.Key, r.Value = r.Key.clone(), r.Value.clone()
	headers := make([]Header, len(r.Headers))
	for i, header := range r.Headers {
		headers[i] = Header{Name: header.Name.clone(), Value: header.Value.clone()}
	}
	r.Headers = headers
	return r
}

// Cut reports whether any of it was left out.
func (r *Record) Cut() bool {
	for _, header := range r.Headers {
		if header.Name.Cut() || header.Value.Cut() {
			return true
		}
	}
	return r.Key.Cut() || r.Value.Cut() || len(r.Headers) != r.HeaderCount
}
