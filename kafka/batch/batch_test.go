package batch

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
)

var allCodecs = []Codec{Uncompressed, Gzip, Snappy, LZ4, Zstd}

func TestABuiltBatchReadsBack(t *testing.T) {
	var codecs Codecs
	var builder Builder
	times := []int64{1_700_000_000_000, -1, 1_700_000_000_001, 1 << 62, 0}
	keys := [][]byte{nil, {}, []byte("k"), bytes.Repeat([]byte("long"), 50_000), nil}
	for _, codec := range allCodecs {
		for i, timestamp := range times {
			builder.Add(timestamp, AppendBody(nil, keys[i], nil))
		}
		sealed := builder.Seal(&codecs, codec)
		sealed.Stamp(Producer{ID: 3, Epoch: 1}, 9)
		b, rest, err := Next(sealed)
		if err != nil || len(rest) > 0 || b.Verify() != nil || b.Codec() != codec || b.MaxTimestamp() != 1<<62 || b.ProducerID() != 3 || b.NextOffset() != 5 {
			t.Fatalf("codec %d: %v, header %x", codec, err, sealed[:HeaderSize])
		}
		unpacked, err := codecs.Unpack(codec, b[HeaderSize:])
		records := b.Records(unpacked)
		for i, record := 0, new(Record); records.Next(record); i++ {
			if record.Offset != int64(i) || record.Timestamp != times[i] || !bytes.Equal(record.Key, keys[i]) || (record.Key == nil) != (keys[i] == nil) {
				t.Errorf("codec %d: record %d has offset %d, time %d and a key of %d bytes", codec, i, record.Offset, record.Timestamp, len(record.Key))
			}
		}
		if err := errors.Join(err, records.Err()); err != nil {
			t.Errorf("codec %d: %v", codec, err)
		}
	}
}

func TestAStampKeepsAChecksumRightOrWrong(t *testing.T) {
	var codecs Codecs
	var builder Builder
	dice := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		builder.Add(dice.Int64(), make([]byte, dice.IntN(1<<dice.IntN(21))))
		b := builder.Seal(&codecs, Uncompressed)
		stamp := func() error {
			b.Stamp(Producer{ID: dice.Int64(), Epoch: int16(dice.IntN(1 << 15))}, dice.Int32())
			return b.Verify()
		}
		if err := stamp(); err != nil {
			t.Fatalf("%d bytes: %v", len(b), err)
		}
		// Half of the time the damage is to the header, which the stamp partly overwrites.
		spoiled := atCRC + dice.IntN([]int{HeaderSize, len(b)}[dice.IntN(2)]-atCRC)
		if b[spoiled] ^= 1 << dice.IntN(8); stamp() == nil {
			t.Fatalf("the stamp hid damage at byte %d of %d", spoiled, len(b))
		}
	}
}

func TestABombIsRefused(t *testing.T) {
	zeros := make([]byte, MaxUnpacked+1)
	for _, codec := range allCodecs[1:] {
		var codecs Codecs
		if _, err := codecs.Unpack(codec, bytes.Clone(codecs.pack(codec, zeros))); !errors.Is(err, ErrTooLarge) {
			t.Errorf("codec %d: %v", codec, err)
		}
	}
}

func FuzzRecords(f *testing.F) {
	var codecs Codecs
	for _, codec := range allCodecs {
		var builder Builder
		builder.Add(5, AppendBody(nil, []byte("key"), []byte("value")))
		builder.Add(4, AppendBody(nil, nil, nil))
		f.Add([]byte(builder.Seal(&codecs, codec)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, _, _ := Next(data)
		if b == nil || b.Legacy() {
			return
		}
		unpacked, _ := codecs.Unpack(b.Codec(), b[HeaderSize:])
		records, count := b.Records(unpacked), int32(0)
		for records.Next(new(Record)) {
			count++
		}
		if records.Err() == nil && count != b.Count() {
			t.Errorf("read %d of %d records without an error", count, b.Count())
		}
	})
}
