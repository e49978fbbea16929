package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/snappy"

	"kastellan/kafka"
)

var everyCodec = []Codec{Uncompressed, Gzip, Snappy, LZ4, Zstd}

func sealed(codec Codec, records ...kafka.Record) Batch {
	var builder Builder
	for _, record := range records {
		var one Record
		single := Single(record)
		reader := single.Records(single[HeaderSize:])
		reader.Next(&one)
		builder.Add(record.Timestamp, one.Body)
	}
	return builder.Seal(&Codecs{}, codec)
}

// withRecords is a batch whose records are other bytes.
func withRecords(b Batch, packed []byte) Batch {
	b = append(b[:HeaderSize:HeaderSize], packed...)
	b.setInt32(atLength, int32(len(b)-atLeaderEpoch))
	binary.BigEndian.PutUint32(b[atCRC:], b.checksum())
	return b
}

func scanAll(b Batch, keep Keep) (read []kafka.Record, err error) {
	err = new(Scanner).Scan(b, keep, func(r *kafka.Record) bool {
		read = append(read, r.Clone())
		return true
	})
	return read, err
}

func text(s string) kafka.Payload { return kafka.PayloadOf([]byte(s)) }

func TestScannerCutsWhatIsLargeAndReadsOn(t *testing.T) {
	null, large := kafka.PayloadOf(nil), kafka.PayloadOf(bytes.Repeat([]byte("0123456789"), 300_000))
	cut := func(size int) kafka.Payload { return kafka.Payload{Bytes: large.Bytes[:size], Size: large.Size} }
	many := make([]kafka.Header, 50_000)
	for i := range many {
		many[i] = kafka.Header{Name: text(fmt.Sprint(i)), Value: null}
	}
	written := []kafka.Record{
		{Key: null, Value: text("")},
		{Key: large, Value: large, Headers: []kafka.Header{{Name: text("id"), Value: large}, {Name: text("after"), Value: text("it")}}},
		{Key: text("k"), Value: null, Headers: many},
		{Key: text(""), Value: text("last")},
	}
	for _, codec := range everyCodec {
		want := []kafka.Record{
			written[0],
			{Key: cut(1000), Value: cut(1000), HeaderCount: 2, Headers: []kafka.Header{{Name: text("id"), Value: cut(50)}, written[1].Headers[1]}},
			{Key: text("k"), Value: null, HeaderCount: len(many), Headers: many[:3]},
			written[3],
		}
		for i := range want {
			want[i].Offset, want[i].Codec = int64(i), codec.String()
		}
		got, err := scanAll(sealed(codec, written...), Keep{Payload: 1000, Headers: 3, HeaderBytes: 102})
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%s: %v\n%.2000s", codec, err, diff)
		}
	}
}

func TestABatchThatUnpacksToSomethingHugeTakesLittleMemory(t *testing.T) {
	huge := kafka.Record{Key: text("k"), Value: kafka.PayloadOf(make([]byte, MaxUnpacked+4<<20))}
	plain := sealed(Uncompressed, kafka.Record{Value: text("first")}, huge, kafka.Record{Value: text("lost")})
	for _, codec := range everyCodec[1:] {
		b := Batch(bytes.Clone(plain[:HeaderSize]))
		b[atAttributes+1] = byte(codec)
		b = withRecords(b, new(Codecs).pack(codec, plain[HeaderSize:]))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := scanAll(b, Keep{Payload: 1000})
		runtime.ReadMemStats(&after)
		if !errors.Is(err, ErrTooLarge) || len(got) != 2 || len(got[1].Value.Bytes) != 1000 || got[1].Value.Size != huge.Value.Size || got[1].HeaderCount != -1 {
			t.Errorf("%s: %d records, and %v", codec, len(got), err)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
			t.Errorf("%s took %d bytes", codec, used)
		}
	}
}

func TestScannerReadsABareSnappyBlockUnlessItIsHuge(t *testing.T) {
	record := kafka.Record{Value: text("from librdkafka")}
	b := sealed(Snappy, record)
	if got, err := scanAll(withRecords(b, snappy.Encode(nil, Single(record)[HeaderSize:])), Keep{Payload: 100}); err != nil || string(got[0].Value.Bytes) != "from librdkafka" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := scanAll(withRecords(b, binary.AppendUvarint(nil, 1<<30)), Keep{}); !errors.Is(err, errNeedsMemory) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedBatchAddsNoBytes(t *testing.T) {
	var s Scanner
	b, all := sealed(Gzip, kafka.Record{Value: text("some")}), func(*kafka.Record) bool { return true }
	if err := s.Scan(b, Keep{}, all); err != nil || s.Unpacked() == 0 {
		t.Fatalf("got %d bytes, %v", s.Unpacked(), err)
	}
	b[len(b)-1]++
	if err := s.Scan(b, Keep{}, all); err == nil || s.Unpacked() != 0 {
		t.Errorf("got %d bytes, %v", s.Unpacked(), err)
	}
}

func FuzzScanner(f *testing.F) {
	record := kafka.Record{Key: text("k"), Value: text("value"), Headers: []kafka.Header{{Name: text("h"), Value: text("v")}}}
	for _, codec := range everyCodec {
		f.Add([]byte(sealed(codec, record, record)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < HeaderSize {
			return
		}
		b := withRecords(bytes.Clone(data), data[HeaderSize:])
		if b.Legacy() {
			binary.BigEndian.PutUint32(b[atLeaderEpoch:], legacyChecksum(b))
		}
		got, _ := scanAll(b, Keep{Payload: 4, Headers: 2, HeaderBytes: 4})
		for _, r := range got {
			if len(r.Key.Bytes) > 4 || len(r.Value.Bytes) > 4 || len(r.Headers) > 2 {
				t.Errorf("kept too much: %+v", r)
			}
		}
	})
}
