// Package batch reads and writes Kafka's record batches as bytes, without making an object for each record. It is pure.
package batch

import (
	"encoding/binary"
	"errors"
)

// Where the fields of a v2 batch are. The older formats have only the offset, the length and the magic in the same places.
const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57
	// HeaderSize is where the records start.
	HeaderSize = 61
)

// The bits of the attributes' low byte.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

const currentMagic = 2

// The ways in which a batch can be unreadable.
var (
	ErrMalformed = errors.New("it is not in Kafka's format")
	ErrChecksum  = errors.New("its checksum is wrong")
)

// Batch is the bytes of one batch. One that is Legacy has no other field than BaseOffset.
type Batch []byte

// Next takes the first batch from what a fetch returned. It is nil if that isn't whole, as the last often isn't.
func Next(data []byte) (first Batch, rest []byte, err error) {
	if len(data) <= atMagic {
		return nil, nil, nil
	}
	size, least := atLeaderEpoch+int(Batch(data).int32(atLength)), HeaderSize
	if Batch(data).Legacy() {
		least = atAttributes
	}
	switch {
	case size < least || data[atMagic] > currentMagic:
		return nil, nil, ErrMalformed
	case size > len(data):
		return nil, nil, nil
	}
	return data[:size:size], data[size:], nil
}

func (b Batch) int32(at int) int32 {
	return int32(binary.BigEndian.Uint32(b[at:])) //nolint:gosec // The field is signed.
}

func (b Batch) int64(at int) int64 {
	return int64(binary.BigEndian.Uint64(b[at:])) //nolint:gosec // The field is signed.
}

func (b Batch) setInt32(at int, value int32) {
	binary.BigEndian.PutUint32(b[at:], uint32(value)) //nolint:gosec // The field is signed.
}

func (b Batch) setInt64(at int, value int64) {
	binary.BigEndian.PutUint64(b[at:], uint64(value)) //nolint:gosec // The field is signed.
}

func (b Batch) has(bit byte) bool { return b[atAttributes+1]&bit != 0 }

// Legacy reports whether it is a message of the formats before Kafka 0.11.
func (b Batch) Legacy() bool { return b[atMagic] < currentMagic }

// BaseOffset is the offset that its first record had when it was written.
func (b Batch) BaseOffset() int64 { return b.int64(atBaseOffset) }

// NextOffset is the offset after the batch, whatever compaction has removed from it.
func (b Batch) NextOffset() int64 { return b.BaseOffset() + int64(b.int32(atLastOffsetDelta)) + 1 }

// LeaderEpoch is the epoch of the leader that appended it.
func (b Batch) LeaderEpoch() int32 { return b.int32(atLeaderEpoch) }

// Count is the number of its records.
func (b Batch) Count() int32 { return b.int32(atCount) }

// MaxTimestamp is the latest time of its records.
func (b Batch) MaxTimestamp() int64 { return b.int64(atMaxTimestamp) }

// ProducerID is -1 unless its producer was idempotent.
func (b Batch) ProducerID() int64 { return b.int64(atProducerID) }

// Codec is how its records are compressed.
func (b Batch) Codec() Codec { return Codec(b[atAttributes+1] & codecBits) }

// Transactional reports whether it is part of a transaction.
func (b Batch) Transactional() bool { return b.has(transactionalBit) }

// Control reports whether it holds a marker, not records.
func (b Batch) Control() bool { return b.has(controlBit) }

// Aborts reports whether it is the marker that aborts a transaction.
func (b Batch) Aborts() bool {
	if !b.Control() {
		return false
	}
	// The key is a version and a type, of 16 bits each.
	var marker Record
	records := b.Records(b[HeaderSize:])
	return records.Next(&marker) && len(marker.Key) >= 4 && binary.BigEndian.Uint16(marker.Key[2:]) == 0
}

// Forwardable reports whether a broker would take the batch from a producer, and its readers would see the
// same records. It refuses gaps, and with LogAppendTime the stored times are not those that readers see.
func (b Batch) Forwardable() bool {
	return b.Count() > 0 && b.Count() == b.int32(atLastOffsetDelta)+1 && !b.has(logAppendTimeBit) && !b.Control() && b.Codec() <= Zstd
}

// Producer is an idempotent producer's identity.
type Producer struct {
	ID    int64
	Epoch int16
}

// Stamp makes the batch a producer's own, in place. Of the attributes it keeps only the codec: the batch
// is in no transaction on the destination, and a delete horizon would purge its tombstones there at once.
func (b Batch) Stamp(producer Producer, sequence int32) {
	b.setInt64(atBaseOffset, 0)
	b.setInt32(atLeaderEpoch, -1)
	b.editHeader(func() {
		b[atAttributes], b[atAttributes+1] = 0, b[atAttributes+1]&codecBits
		b.setInt64(atProducerID, producer.ID)
		binary.BigEndian.PutUint16(b[atProducerEpoch:], uint16(producer.Epoch)) //nolint:gosec // The field is signed.
		b.setInt32(atBaseSequence, sequence)
	})
}
