package batch

import (
	"encoding/binary"
	"math/bits"
)

// RecordOverhead is the most that a record takes beyond its Body.
const RecordOverhead = 1 + 2*binary.MaxVarintLen32 + binary.MaxVarintLen64

// Builder collects records for a new batch. The zero value is empty, and it can be used again after Seal.
type Builder struct {
	records                     []byte
	count                       int32
	baseTimestamp, maxTimestamp int64
}

// Count is the number of records so far.
func (b *Builder) Count() int32 { return b.count }

// Size is that of the records so far, before compression.
func (b *Builder) Size() int { return len(b.records) }

// Capacity is the memory that the builder keeps.
func (b *Builder) Capacity() int { return cap(b.records) }

// Add copies a record.
func (b *Builder) Add(timestamp int64, body []byte) {
	if b.count == 0 {
		b.baseTimestamp, b.maxTimestamp = timestamp, timestamp
	}
	b.maxTimestamp = max(b.maxTimestamp, timestamp)
	timeDelta, offsetDelta := timestamp-b.baseTimestamp, int64(b.count)
	records := binary.AppendVarint(b.records, int64(1+varintSize(timeDelta)+varintSize(offsetDelta)+len(body)))
	records = binary.AppendVarint(append(records, 0), timeDelta)
	b.records = append(binary.AppendVarint(records, offsetDelta), body...)
	b.count++
}

func varintSize(value int64) int {
	return (bits.Len64(uint64(value<<1^value>>63)|1) + 6) / 7 //nolint:gosec // Zigzag encoding reads the bits as unsigned.
}

// Seal compresses the records into a batch that lacks only its Stamp, and empties the builder.
func (b *Builder) Seal(codecs *Codecs, codec Codec) Batch {
	packed := codecs.pack(codec, b.records)
	sealed := append(make(Batch, HeaderSize, HeaderSize+len(packed)), packed...)
	sealed.setInt32(atLength, int32(len(sealed)-atLeaderEpoch)) //nolint:gosec // MaxUnpacked bounds a record.
	sealed[atMagic], sealed[atAttributes+1] = currentMagic, byte(codec)
	sealed.setInt32(atLastOffsetDelta, b.count-1)
	sealed.setInt64(atBaseTimestamp, b.baseTimestamp)
	sealed.setInt64(atMaxTimestamp, b.maxTimestamp)
	sealed.setInt32(atCount, b.count)
	binary.BigEndian.PutUint32(sealed[atCRC:], sealed.checksum())
	b.records, b.count = b.records[:0], 0
	return sealed
}
