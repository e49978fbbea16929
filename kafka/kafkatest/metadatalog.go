package kafkatest

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"

	"kastellan/kafka/batch"
)

// MetadataLog writes a segment or a snapshot by hand, for what no broker can be made to write. The zero value starts at offset 0.
type MetadataLog struct {
	Bytes []byte
	// Next is the next batch's offset. A batch's time is that many seconds after LogEpoch.
	Next int64
}

// LogEpoch is 2026-01-01T00:00:00Z, in milliseconds.
const LogEpoch = 1767225600000

// SegmentName is the file of the segment that starts at an offset.
func SegmentName(offset int64) string { return fmt.Sprintf("%020d.log", offset) }

// Add appends a batch of records.
func (l *MetadataLog) Add(records ...[]byte) *MetadataLog {
	return l.add(nil, records...)
}

// add makes a control batch if there is a key.
func (l *MetadataLog) add(key []byte, values ...[]byte) *MetadataLog {
	var builder batch.Builder
	for _, value := range values {
		builder.Add(LogEpoch+1000*l.Next, batch.AppendBody(nil, key, value))
	}
	sealed := builder.Seal(&batch.Codecs{}, batch.Uncompressed)
	binary.BigEndian.PutUint64(sealed, uint64(l.Next))
	if key != nil {
		sealed[22] |= 0x20
		binary.BigEndian.PutUint32(sealed[17:], crc32.Checksum(sealed[21:], crc32.MakeTable(crc32.Castagnoli)))
	}
	l.Bytes, l.Next = append(l.Bytes, sealed...), l.Next+int64(len(values))
	return l
}

// Snapshot is the name and the bytes of one that stands for the offsets before end.
func Snapshot(end int64, records ...[]byte) (name string, content []byte) {
	var l MetadataLog
	l.add([]byte{0, 0, 0, 3}, appendFields(nil, int16(0), LogEpoch+1000*(end-1), Tags{}))
	l.Add(records...).add([]byte{0, 0, 0, 4}, appendFields(nil, int16(0), Tags{}))
	return fmt.Sprintf("%020d-%010d.checkpoint", end, 1), l.Bytes
}

// Tags are tagged fields: each tag, an int, and then its value.
type Tags []any

// MetadataRecord encodes the fields by their types, and ends them with no tagged fields unless the last is Tags.
// A nil is a null, and a []byte is written as it is.
func MetadataRecord(kind, version int, fields ...any) []byte {
	if _, tagged := append([]any{nil}, fields...)[len(fields)].(Tags); !tagged {
		fields = append(fields, Tags{})
	}
	return appendFields(kbin.AppendUvarint(kbin.AppendUvarint([]byte{1}, uint32(kind)), uint32(version)), fields...)
}

func appendFields(out []byte, fields ...any) []byte {
	for _, field := range fields {
		switch field := field.(type) {
		case nil:
			out = append(out, 0)
		case string:
			out = kbin.AppendCompactString(out, field)
		case []int32:
			out, _ = binary.Append(kbin.AppendCompactArrayLen(out, len(field)), binary.BigEndian, field)
		case [][16]byte:
			out, _ = binary.Append(kbin.AppendCompactArrayLen(out, len(field)), binary.BigEndian, field)
		case Tags:
			out = kbin.AppendUvarint(out, uint32(len(field)/2))
			for i := 0; i < len(field); i += 2 {
				value := appendFields(nil, field[i+1])
				out = append(kbin.AppendUvarint(kbin.AppendUvarint(out, uint32(field[i].(int))), uint32(len(value))), value...)
			}
		default:
			var err error
			if out, err = binary.Append(out, binary.BigEndian, field); err != nil {
				panic(err)
			}
		}
	}
	return out
}

// TopicRecords make a topic whose partitions have these replicas, all in sync, and led by the first.
func TopicRecords(name string, id [16]byte, partitions int, replicas ...int32) [][]byte {
	records := [][]byte{MetadataRecord(2, 0, name, id)}
	for number := range int32(partitions) {
		records = append(records, MetadataRecord(3, 0, number, id, replicas, replicas, []int32{}, []int32{}, replicas[0], int32(0), int32(0)))
	}
	return records
}

// ReadACLRecord lets a principal read a topic.
func ReadACLRecord(id [16]byte, principal, topic string) []byte {
	return MetadataRecord(18, 0, id, int8(2), topic, int8(3), principal, "*", int8(3), int8(3))
}
