package mirror

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
)

// randomLog is a partition as a broker could return it, written with franz-go's encoders.
type randomLog struct {
	dice    *rand.Rand
	data    []byte
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	next    int64
	// open has the first offset of each producer's transaction.
	open map[int64]int64
}

var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

var compressors = func() (all []kgo.Compressor) {
	for _, codec := range codecs {
		all = append(all, must(kgo.DefaultCompressor(codec)))
	}
	return all
}()

func newRandomLog(seed uint64) *randomLog {
	l := &randomLog{dice: rand.New(rand.NewPCG(seed, 0)), open: map[int64]int64{}}
	for range 1 + l.dice.IntN(20) {
		producer := l.dice.Int64N(4)
		if _, open := l.open[producer]; open && l.dice.IntN(2) == 0 {
			l.endTransaction(producer)
		} else {
			l.addRecords(producer)
		}
	}
	for producer := range int64(4) {
		if _, open := l.open[producer]; open {
			l.endTransaction(producer)
		}
	}
	return l
}

func (l *randomLog) bytes() []byte {
	if l.dice.IntN(5) == 0 {
		return nil
	}
	return bytes.Repeat([]byte{byte(l.dice.IntN(9))}, l.dice.IntN(300))
}

func (l *randomLog) addRecords(producer int64) {
	span, compacted, attributes := 1+l.dice.Int32N(30), l.dice.IntN(4) == 0, int16(l.dice.IntN(len(codecs)))
	var records []kmsg.Record
	for delta := range span {
		if !compacted || l.dice.IntN(3) == 0 {
			record := kmsg.Record{OffsetDelta: delta, TimestampDelta64: l.dice.Int64N(2000) - 1000, Key: l.bytes(), Value: l.bytes()}
			for range l.dice.IntN(3) {
				record.Headers = append(record.Headers, kmsg.Header{Key: "h", Value: l.bytes()})
			}
			records = append(records, record)
		}
	}
	// LogAppendTime, and a delete horizon.
	attributes |= []int16{0, 0, 0, 0x08, 0x40}[l.dice.IntN(5)]
	if _, open := l.open[producer]; producer >= 2 {
		if attributes |= 0x10; !open {
			l.open[producer] = l.next
		}
	}
	l.add(attributes, producer, span, records)
}

func (l *randomLog) endTransaction(producer int64) {
	commit := byte(l.dice.IntN(2))
	if commit == 0 {
		l.aborted = append(l.aborted, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: producer, FirstOffset: l.open[producer]})
	}
	delete(l.open, producer)
	l.add(0x30, producer, 1, []kmsg.Record{{Key: []byte{0, 0, 0, commit}, Value: make([]byte, 6)}})
}

func (l *randomLog) add(attributes int16, producer int64, span int32, records []kmsg.Record) {
	b := kmsg.RecordBatch{
		FirstOffset: l.next, Magic: 2, Attributes: attributes, LastOffsetDelta: span - 1, FirstTimestamp: 1e12, MaxTimestamp: 1e12 + 1000,
		ProducerID: producer, NumRecords: int32(len(records)),
	}
	for _, record := range records {
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		b.Records = record.AppendTo(b.Records)
	}
	if compressor := compressors[attributes&7]; compressor != nil {
		b.Records, _ = compressor.Compress(new(bytes.Buffer), b.Records)
	}
	b.Length = int32(batch.HeaderSize - 12 + len(b.Records))
	encoded := b.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[17:], crc32.Checksum(encoded[21:], crc32.MakeTable(crc32.Castagnoli)))
	l.data, l.next = append(l.data, encoded...), l.next+int64(span)
}

var decompressor = kgo.DefaultDecompressor()

// consume is the oracle: what franz-go's consumer makes of batches.
func consume(t *testing.T, data []byte, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) []*kgo.Record {
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{IsolationLevel: kgo.ReadCommitted()},
		&kmsg.FetchResponseTopicPartition{RecordBatches: data, AbortedTransactions: slices.Clone(aborted)}, decompressor, nil)
	if fetched.Err != nil {
		t.Fatal(fetched.Err)
	}
	return fetched.Records
}

func inWords(r *kgo.Record) string {
	words := fmt.Sprintf("codec %d at %d: %s", r.Attrs.CompressionType(), r.Timestamp.UnixMilli(), brief(r.Key)+brief(r.Value))
	for _, header := range r.Headers {
		words += header.Key + brief(header.Value)
	}
	return words
}

func brief(field []byte) string {
	if field == nil {
		return "(null)"
	}
	return fmt.Sprintf("(%d bytes, %x)", len(field), crc32.ChecksumIEEE(field))
}

func TestACutHoldsWhatAConsumerWouldRead(t *testing.T) {
	c, forwarded := newCutter(), 0
	for seed := range uint64(300) {
		l := newRandomLog(seed)
		job := &cut{
			partition: 7, data: slices.Concat(l.data, l.data[:l.dice.IntN(batch.HeaderSize)]), aborted: l.aborted, from: at(l.dice.Int64N(l.next) / 2),
			barrier: []int64{math.MaxInt64, l.next/2 + 1}[l.dice.IntN(4)/3], partitions: []int32{0, 0, 1, 5}[l.dice.IntN(4)],
			limit: []int{1500, 1 << 20}[l.dice.IntN(2)], mergeBelow: l.dice.IntN(tinyBatch),
		}
		want, got := map[int32][]string{}, map[int32][]string{}
		for _, record := range consume(t, l.data, l.aborted) {
			if partition := c.partitionOf(job, record.Key); record.Offset >= job.from.offset && record.Offset < job.barrier {
				want[partition] = append(want[partition], inWords(record))
			}
		}
		c.cutAll([]*cut{job})
		for _, p := range job.parcels {
			if p.forwarded {
				forwarded++
			}
			p.batch.Stamp(batch.Producer{ID: 9}, 0)
			if !p.batch.Forwardable() || p.batch[22]&^7 != 0 || len(p.batch) > job.limit && p.batch.Count() > 1 {
				t.Fatalf("seed %d: a broker would refuse or misread a batch of %d bytes with the header %x", seed, len(p.batch), p.batch[:batch.HeaderSize])
			}
			for _, record := range consume(t, p.batch, nil) {
				got[p.partition] = append(got[p.partition], inWords(record))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || job.err != nil || job.round.end.offset != min(l.next, job.barrier) {
			t.Fatalf("seed %d: %v, ended at %d of %d\n%s", seed, job.err, job.round.end.offset, l.next, diff)
		}
	}
	if forwarded == 0 {
		t.Error("no batch was forwarded")
	}
}

func TestACutEndsBeforeACorruptBatch(t *testing.T) {
	l := &randomLog{}
	for range 3 {
		l.add(0, -1, 1, []kmsg.Record{{Value: []byte("payload")}})
	}
	l.data[2*len(l.data)/3-2] ^= 1
	job := &cut{data: l.data, from: at(0), barrier: math.MaxInt64, limit: 1 << 20, mergeBelow: tinyBatch}
	newCutter().cutAll([]*cut{job})
	if !errors.Is(job.err, batch.ErrChecksum) || job.round.end.offset != 1 || len(job.parcels) != 1 {
		t.Errorf("%v at %d, with %d parcels", job.err, job.round.end.offset, len(job.parcels))
	}
}

func FuzzCut(f *testing.F) {
	for seed := range uint64(5) {
		f.Add(newRandomLog(seed).data, uint8(seed))
	}
	c := newCutter()
	f.Fuzz(func(t *testing.T, data []byte, partitions uint8) {
		// With right checksums, the mutations get past the first check.
		data = bytes.Clone(data)
		for b, rest, _ := batch.Next(data); b != nil && !b.Legacy(); b, rest, _ = batch.Next(rest) {
			binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
		}
		job := &cut{data: data, from: at(0), barrier: math.MaxInt64, limit: 2000, mergeBelow: 500, partitions: int32(partitions % 4)}
		c.cutAll([]*cut{job})
		for _, p := range job.parcels {
			if upTo := p.shares[0].upTo.offset; p.batch.Count() < 1 || upTo <= 0 || upTo > job.round.end.offset {
				t.Errorf("a parcel of %d records ends at %d, and the cut at %d", p.batch.Count(), upTo, job.round.end.offset)
			}
		}
	})
}
