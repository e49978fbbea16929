package batch

import (
	"bytes"
	"encoding/binary"
	"math"

	"kastellan/kafka"
)

// Keep bounds what is kept of a record. The rest is passed over.
type Keep struct {
	// Payload is the bytes of the key, and of the value.
	Payload int
	// Headers is their number, and HeaderBytes the bytes of them all.
	Headers, HeaderBytes int
}

// mostInPlace is the largest record that is unpacked whole. What is kept of a larger one is copied as it passes.
const mostInPlace = 1 << 20

// Scanner reads whole records from batches of any format, in memory that doesn't depend on what they unpack to.
// It is for one goroutine, and the zero value is ready.
type Scanner struct {
	inflow
	keep    Keep
	record  kafka.Record
	inPlace bool
}

// Scan gives each record in turn, until visit returns false. A record is good only during that call. After an
// error the rest of the batch is lost, and the last record may have been given without its headers.
func (s *Scanner) Scan(b Batch, keep Keep, visit func(*kafka.Record) bool) error {
	s.keep, s.record = keep, kafka.Record{Headers: s.record.Headers[:0]}
	s.open(Uncompressed, nil) // A batch that is never opened must not count as the one before it.
	if b.Legacy() {
		return s.scanLegacy(b, visit)
	}
	if err := b.Verify(); err != nil || b.Count() <= 0 {
		return err
	}
	s.record.Codec, s.record.AppendTime = b.Codec().String(), b.has(logAppendTimeBit)
	s.open(b.Codec(), b[HeaderSize:])
	last := b.BaseOffset() - 1
	for range b.Count() {
		if !s.readRecord(b) {
			break
		}
		if s.record.Offset <= last || s.record.Offset >= b.NextOffset() {
			return ErrMalformed
		}
		if last = s.record.Offset; !visit(&s.record) {
			return nil
		}
	}
	return s.err
}

// Unpacked is how many bytes the last Scan has gone through.
func (s *Scanner) Unpacked() int64 { return s.position() }

// readRecord reports whether there is a record to show.
func (s *Scanner) readRecord(b Batch) bool {
	r := &s.record
	size := s.length(s.varint())
	if s.inPlace = size <= mostInPlace || s.from == nil; s.inPlace {
		s.fill(size)
	}
	end := s.position() + int64(size)
	s.take(1) // None of its attributes is in use.
	r.Timestamp = b.int64(atBaseTimestamp) + s.varint()
	if r.AppendTime {
		r.Timestamp = b.MaxTimestamp()
	}
	r.Offset = b.BaseOffset() + s.varint()
	r.Key = s.payload(s.varint(), s.keep.Payload, end)
	valueSize := s.varint()
	if s.err != nil {
		return false
	}
	r.Value = s.payload(valueSize, s.keep.Payload, end)
	s.readHeaders(end)
	if s.err == nil && s.position() != end {
		s.fail(ErrMalformed)
	}
	// The start of a record that is too large is still worth showing.
	return s.err == nil || s.err == ErrTooLarge //nolint:errorlint // It is never wrapped.
}

func (s *Scanner) readHeaders(end int64) {
	r := &s.record
	r.Headers, r.HeaderCount = r.Headers[:0], s.length(s.varint())
	if s.err != nil {
		r.HeaderCount = -1
	}
	for room := s.keep.HeaderBytes; len(r.Headers) < r.HeaderCount && s.err == nil; {
		if len(r.Headers) == s.keep.Headers || room == 0 {
			s.skip(s.length(end - s.position()))
			return
		}
		// One huge header leaves room for those after it.
		name := s.payload(s.varint(), (room+1)/2, end)
		room -= len(name.Bytes)
		value := s.payload(s.varint(), (room+1)/2, end)
		if room -= len(value.Bytes); s.err == nil {
			r.Headers = append(r.Headers, kafka.Header{Name: name, Value: value})
		}
	}
}

func (s *Scanner) length(read int64) int {
	if read < 0 || read > math.MaxInt32 {
		s.fail(ErrMalformed)
		return 0
	}
	return int(read)
}

// payload reads one of this size, which must lie before the record's end.
func (s *Scanner) payload(size int64, keep int, end int64) kafka.Payload {
	if size < 0 {
		return kafka.Payload{Size: -1}
	}
	if size > end-s.position() {
		s.fail(ErrMalformed)
		return kafka.Payload{}
	}
	p := kafka.Payload{Size: int(size)}
	if p.Bytes = s.take(min(p.Size, keep)); !s.inPlace {
		p.Bytes = bytes.Clone(p.Bytes)
	}
	if p.Size > keep {
		s.skip(p.Size - keep)
	}
	return p
}

// Single makes the uncompressed batch of one record, from a producer that isn't idempotent.
func Single(r kafka.Record) Batch {
	body := appendPayload(appendPayload(nil, r.Key), r.Value)
	body = binary.AppendVarint(body, int64(len(r.Headers)))
	for _, header := range r.Headers {
		body = appendPayload(appendPayload(body, header.Name), header.Value)
	}
	var builder Builder
	builder.Add(r.Timestamp, body)
	single := builder.Seal(&Codecs{}, Uncompressed)
	single.Stamp(Producer{ID: -1, Epoch: -1}, -1)
	return single
}

func appendPayload(body []byte, p kafka.Payload) []byte {
	return append(binary.AppendVarint(body, int64(p.Size)), p.Bytes...)
}
