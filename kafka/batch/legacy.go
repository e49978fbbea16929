package batch

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"kastellan/kafka"
)

// With magic 0, Kafka wrote a wrong checksum in the header of an lz4 frame (KAFKA-3160).
var (
	brokenLZ4Header = []byte{0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x1a}
	mendedLZ4Header = []byte{0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82}
)

// MendLegacy gives the compressed value of a legacy message as its codec can read it.
func MendLegacy(codec Codec, packed []byte) []byte {
	if blocks, broken := bytes.CutPrefix(packed, brokenLZ4Header); broken && codec == LZ4 {
		return slices.Concat(mendedLZ4Header, blocks)
	}
	return packed
}

// scanLegacy reads a message of the formats before Kafka 0.11. A compressed one has others as its value.
func (s *Scanner) scanLegacy(message Batch, visit func(*kafka.Record) bool) error {
	if legacyChecksum(message) != binary.BigEndian.Uint32(message[atLeaderEpoch:]) {
		return ErrChecksum
	}
	s.open(Uncompressed, message)
	attributes := s.readLegacy(math.MaxInt32)
	codec, outer := Codec(attributes&codecBits), s.record
	s.record.Codec, s.record.AppendTime = codec.String(), attributes&logAppendTimeBit != 0
	if s.err != nil {
		return s.err
	}
	inner, shift := []byte(message), int64(0)
	if codec != Uncompressed {
		inner = MendLegacy(codec, outer.Value.Bytes)
		// The outer offset is that of the last message within, whose own may be relative.
		for s.open(codec, inner); s.more(); {
			s.readLegacy(0)
		}
		if shift = outer.Offset - s.record.Offset; s.err != nil {
			return s.err
		}
	}
	for s.open(codec, inner); s.more(); {
		s.readLegacy(s.keep.Payload)
		if s.record.Offset += shift; s.record.AppendTime {
			s.record.Timestamp = outer.Timestamp
		}
		if s.err != nil || !visit(&s.record) {
			break
		}
	}
	return s.err
}

func legacyChecksum(message Batch) uint32 { return crc32.ChecksumIEEE(message[atMagic:]) }

func (s *Scanner) more() bool {
	s.fill(1)
	return len(s.ready) > 0
}

func (s *Scanner) readLegacy(keep int) (attributes int64) {
	r := &s.record
	r.Offset, r.Timestamp = s.fixed(8), -1
	size := s.length(s.fixed(4))
	if s.inPlace = size <= mostInPlace || s.from == nil; s.inPlace {
		s.fill(size)
	}
	end := s.position() + int64(size)
	s.take(4) // The outer checksum covers this one.
	magic := s.fixed(1)
	if attributes = s.fixed(1); magic > 0 {
		r.Timestamp = s.fixed(8)
	}
	r.Key = s.payload(s.fixed(4), keep, end)
	r.Value = s.payload(s.fixed(4), keep, end)
	if s.position() != end {
		s.fail(ErrMalformed)
	}
	return attributes
}
