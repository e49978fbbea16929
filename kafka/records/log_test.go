package records_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/records"
)

// stored is a batch of a made-up log.
type stored struct {
	bytes    []byte
	from, to int64
	// offsets are its records'. A batch that is damaged has only its first, for the note that stands for it.
	offsets      []int64
	producer     int64
	aborted      bool
	endsASegment bool
}

// log is a partition as compaction, transactions and retention leave it, which no test could get a broker to in time.
type log struct {
	batches            []stored
	start, stable, end int64
	refusal            *kerr.Error
}

// shown are the offsets that a reader should get.
func (l *log) shown(uncommitted bool) (offsets []int64) {
	for _, b := range l.batches {
		for _, offset := range b.offsets {
			if offset >= l.start && (uncommitted || !b.aborted && offset < l.stable) {
				offsets = append(offsets, offset)
			}
		}
	}
	return offsets
}

// valueAt has "needle" in every fifth record.
func valueAt(offset int64, padding int) string {
	if offset%5 == 0 {
		return fmt.Sprint(offset, " needle", strings.Repeat(".", padding))
	}
	return fmt.Sprint(offset, " ", strings.Repeat(".", padding))
}

func (l *log) add(b stored, attributes int16, at int64, padding int, key []byte) {
	header := kmsg.RecordBatch{
		FirstOffset: b.from, Magic: 2, Attributes: attributes, LastOffsetDelta: int32(b.to - b.from - 1),
		FirstTimestamp: at, MaxTimestamp: at, ProducerID: b.producer, NumRecords: int32(len(b.offsets)),
	}
	for _, offset := range b.offsets {
		record := kmsg.Record{OffsetDelta: int32(offset - b.from), Key: key, Value: []byte(valueAt(offset, padding))}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		header.Records = record.AppendTo(header.Records)
	}
	header.Length = int32(batch.HeaderSize - 12 + len(header.Records))
	b.bytes = header.AppendTo(nil)
	binary.BigEndian.PutUint32(b.bytes[17:], crc32.Checksum(b.bytes[21:], crc32.MakeTable(crc32.Castagnoli)))
	if key != nil {
		b.offsets = nil
	}
	l.batches, l.end, l.stable = append(l.batches, b), b.to, b.to
}

func (l *log) addPlain(count int) {
	for range count {
		l.add(stored{from: l.end, to: l.end + 1, offsets: []int64{l.end}, producer: -1}, 0, l.end, 0, nil)
	}
}

func randomLog(dice *rand.Rand) *log {
	const transactional, control = 0x10, 0x20
	l := &log{}
	for producer := range int64(dice.IntN(25)) {
		b := stored{from: l.end + []int64{0, 0, 0, 7, 1 << 33}[dice.IntN(5)], producer: -1, endsASegment: dice.IntN(6) == 0}
		b.to = b.from + 1 + dice.Int64N(12)
		for offset := b.from; offset < b.to; offset++ {
			if dice.IntN(4) > 0 {
				b.offsets = append(b.offsets, offset)
			}
		}
		at, padding := producer*10+dice.Int64N(30), []int{0, 0, 0, 500, 40_000}[dice.IntN(5)]
		if dice.IntN(3) > 0 {
			l.add(b, 0, at, padding, nil)
			continue
		}
		b.producer, b.aborted = producer, dice.IntN(2) == 0
		l.add(b, transactional, at, padding, nil)
		verdict := []byte{0, 0, 0, 1}
		if b.aborted {
			verdict[3] = 0
		}
		l.add(stored{from: l.end, to: l.end + 1, offsets: []int64{l.end}, producer: producer}, transactional|control, at, 0, verdict)
	}
	if dice.IntN(3) == 0 {
		open := l.end
		l.add(stored{from: open, to: open + 2, offsets: []int64{open, open + 1}, producer: 99}, transactional, 300, 0, nil)
		l.addPlain(2)
		l.stable = open
	}
	if len(l.batches) > 8 && dice.IntN(2) == 0 {
		l.start = l.batches[2].to - 1
	}
	return l
}

// fetch follows Kafka: whole batches up to a segment's end, then part of one, and an oversized first one only if asked to.
func (l *log) fetch(asked kmsg.FetchRequestTopicPartition, isolation int8, atLeastOne bool) kmsg.FetchResponseTopicPartition {
	answer := kmsg.NewFetchResponseTopicPartition()
	answer.Partition, answer.HighWatermark = asked.Partition, l.end
	if asked.FetchOffset < l.start || asked.FetchOffset > l.end {
		answer.ErrorCode = kerr.OffsetOutOfRange.Code
		return answer
	}
	first := slices.IndexFunc(l.batches, func(b stored) bool { return b.to > asked.FetchOffset })
	for i := first; i >= 0 && i < len(l.batches) && (isolation == 0 || l.batches[i].from < l.stable); i++ {
		b, room := l.batches[i], max(int(asked.PartitionMaxBytes)-len(answer.RecordBatches), 0)
		if len(b.bytes) > room && (i > first || !atLeastOne) {
			if i > first {
				answer.RecordBatches = append(answer.RecordBatches, b.bytes[:room]...)
			}
			break
		}
		if answer.RecordBatches = append(answer.RecordBatches, b.bytes...); b.aborted && isolation == 1 {
			answer.AbortedTransactions = append(answer.AbortedTransactions, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: b.producer, FirstOffset: b.from})
		}
		if b.endsASegment {
			break
		}
	}
	return answer
}

// broker serves logs as the partitions of the topic "t".
type broker struct {
	sync.Mutex
	logs    []*log
	fetches int
	// beforeFetch runs with the lock held.
	beforeFetch func()
	// beforeListing does too.
	beforeListing func()
}

func openTopic(t *testing.T, logs ...*log) (*records.Topic, *broker) {
	t.Helper()
	fake := must(embedded.Start(2))
	t.Cleanup(fake.Close)
	if err := fake.CreateTopic("t", int32(len(logs)), nil); err != nil {
		t.Fatal(err)
	}
	b := &broker{logs: logs, beforeFetch: func() {}, beforeListing: func() {}}
	for key, answer := range map[kmsg.Key]func(kmsg.Request) kmsg.Response{kmsg.Fetch: b.fetch, kmsg.ListOffsets: b.listOffsets} {
		fake.ControlKey(int16(key), func(request kmsg.Request) (kmsg.Response, error, bool) {
			fake.KeepControl()
			b.Lock()
			defer b.Unlock()
			return answer(request), nil, true
		})
	}
	topic := must(kafkatest.Open(t, fake.Properties()).OpenTopic(t.Context(), "t"))
	t.Cleanup(topic.Close)
	return topic, b
}

func (b *broker) edit(change func()) {
	b.Lock()
	defer b.Unlock()
	change()
}

func (b *broker) fetch(raw kmsg.Request) kmsg.Response {
	b.beforeFetch()
	b.fetches++
	request, response := raw.(*kmsg.FetchRequest), raw.ResponseKind().(*kmsg.FetchResponse)
	topic, first := kmsg.FetchResponseTopic{Topic: "t", TopicID: request.Topics[0].TopicID}, true
	for _, asked := range request.Topics[0].Partitions {
		answer := b.logs[asked.Partition].fetch(asked, request.IsolationLevel, first)
		if refusal := b.logs[asked.Partition].refusal; refusal != nil {
			answer.ErrorCode, answer.RecordBatches = refusal.Code, nil
		}
		topic.Partitions, first = append(topic.Partitions, answer), first && len(answer.RecordBatches) == 0
	}
	response.Topics = append(response.Topics, topic)
	return response
}

func (b *broker) listOffsets(raw kmsg.Request) kmsg.Response {
	b.beforeListing()
	request, response := raw.(*kmsg.ListOffsetsRequest), raw.ResponseKind().(*kmsg.ListOffsetsResponse)
	topic := kmsg.ListOffsetsResponseTopic{Topic: "t"}
	for _, asked := range request.Topics[0].Partitions {
		l := b.logs[asked.Partition]
		answer := kmsg.ListOffsetsResponseTopicPartition{Partition: asked.Partition, Offset: l.end}
		if asked.Timestamp == -2 {
			answer.Offset = l.start
		} else if request.IsolationLevel == 1 {
			answer.Offset = l.stable
		}
		topic.Partitions = append(topic.Partitions, answer)
	}
	response.Topics = append(response.Topics, topic)
	return response
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
