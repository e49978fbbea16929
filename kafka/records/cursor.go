package records

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// Cursor is a place between the records of each partition, as text that fits an address. A partition that it
// lacks, such as one added since, is read whole.
type Cursor string

// idBytes of the topic's id tell it from a later topic of the same name.
const idBytes = 4

// cursor writes each number as its distance from the one before, which keeps that of many partitions short.
func (t *Topic) cursor(offsets map[int32]int64) Cursor {
	packed := bytes.Clone(t.id[:idBytes])
	var lastPartition, lastOffset int64
	for _, partition := range slices.Sorted(maps.Keys(offsets)) {
		packed = binary.AppendVarint(packed, int64(partition)-lastPartition)
		packed = binary.AppendVarint(packed, offsets[partition]-lastOffset)
		lastPartition, lastOffset = int64(partition), offsets[partition]
	}
	return Cursor(base64.RawURLEncoding.EncodeToString(packed))
}

func (t *Topic) offsetsAt(cursor Cursor) (map[int32]int64, error) {
	damaged := &BadRequest{"cursor", "the cursor is damaged; copy all of it, or start again without one"}
	packed, err := base64.RawURLEncoding.DecodeString(string(cursor))
	switch {
	case cursor == "":
		return map[int32]int64{}, nil
	case err != nil || len(packed) < idBytes:
		return nil, damaged
	case !bytes.HasPrefix(packed, t.id[:idBytes]):
		return nil, &BadRequest{"cursor", "the cursor is of another topic, or of an earlier one with this name; start again without it"}
	}
	offsets, rest := map[int32]int64{}, bytes.NewReader(packed[idBytes:])
	for partition, offset := int64(0), int64(0); rest.Len() > 0; {
		across, acrossErr := binary.ReadVarint(rest)
		along, err := binary.ReadVarint(rest)
		if partition, offset = partition+across, offset+along; acrossErr != nil || err != nil || partition < 0 || partition > math.MaxInt32 || offset < 0 {
			return nil, damaged
		}
		offsets[int32(partition)] = offset
	}
	return offsets, nil
}
