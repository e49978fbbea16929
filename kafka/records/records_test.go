package records_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"kastellan/kafka"
	"kastellan/kafka/records"
)

func pageOf(n int) records.PageSize {
	return records.PageSize{Records: n, Keep: records.Keep{Payload: 30}, Patience: time.Minute}
}

func offsetsOf(read []kafka.Record, partition int) (offsets []int64) {
	for _, r := range read {
		if int(r.Partition) == partition {
			offsets = append(offsets, r.Offset)
		}
	}
	return offsets
}

// pageOn reads from a range to the topic's end or start, and gives the records oldest first.
func pageOn(t *testing.T, topic *records.Topic, r records.Range, size int) (read []kafka.Record) {
	t.Helper()
	for backward := r.From.Backward(); ; {
		page := must(topic.Read(t.Context(), r, pageOf(size)))
		more := page.HasNewer
		if r.From, r.Cursor = records.AfterCursor, page.Newer; backward {
			r.From, r.Cursor, more = records.BeforeCursor, page.Older, page.HasOlder
		}
		if len(page.Records) > size || more && len(page.Records) < size {
			t.Fatalf("a page has %d records, of %d", len(page.Records), size)
		}
		if read = append(read, page.Records...); !more {
			if backward {
				slices.Reverse(read)
			}
			return read
		}
	}
}

// eachTopic runs a check on seeded topics, committed and not.
func eachTopic(t *testing.T, check func(dice *rand.Rand, topic *records.Topic, logs []*log, uncommitted bool)) {
	t.Helper()
	topic, b := openTopic(t, make([]*log, 4)...)
	for seed := range uint64(30) {
		dice := rand.New(rand.NewPCG(seed, 1))
		b.edit(func() { b.logs = []*log{randomLog(dice), randomLog(dice), randomLog(dice), randomLog(dice)} })
		if check(dice, topic, b.logs, seed%3 == 0); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func TestPagingLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	eachTopic(t, func(dice *rand.Rand, topic *records.Topic, logs []*log, uncommitted bool) {
		from := func(from records.From, cursor records.Cursor) []kafka.Record {
			return pageOn(t, topic, records.Range{From: from, Cursor: cursor, Uncommitted: uncommitted}, 5+dice.IntN(60))
		}
		middle := must(topic.Read(t.Context(), records.Range{From: records.FromOffset, Offset: dice.Int64N(1 << 34), Uncommitted: uncommitted}, pageOf(9)))
		for name, read := range map[string][]kafka.Record{
			"forward": from(records.FromStart, ""), "backward": from(records.FromEnd, ""),
			"both ways": slices.Concat(from(records.BeforeCursor, middle.Older), middle.Records, from(records.AfterCursor, middle.Newer)),
		} {
			for partition, l := range logs {
				if got, want := offsetsOf(read, partition), l.shown(uncommitted); !slices.Equal(got, want) {
					t.Errorf("%s, partition %d:\n got %v\nwant %v", name, partition, got, want)
				}
			}
			if i := slices.IndexFunc(read, func(r kafka.Record) bool { return !bytes.HasPrefix(r.Value.Bytes, []byte(valueAt(r.Offset, 0))) }); i >= 0 {
				t.Errorf("%s: offset %d has %q", name, read[i].Offset, read[i].Value.Bytes)
			}
		}
	})
}

func needles(bounds records.Bounds, r records.Range, hits *[]kafka.Record) records.Search {
	return records.Search{
		Range: r, Bounds: bounds, Keep: records.Keep{Payload: 30},
		Match: func(_ context.Context, r *kafka.Record) bool { return bytes.Contains(r.Value.Bytes, []byte("needle")) },
		Report: func(_ records.Progress, hit *kafka.Record) {
			if hit != nil {
				*hits = append(*hits, *hit)
			}
		},
	}
}

func searchOn(t *testing.T, topic *records.Topic, r records.Range, bounds records.Bounds) (hits []kafka.Record, read int) {
	t.Helper()
	for backward := r.From.Backward(); ; {
		p := must(topic.Search(t.Context(), needles(bounds, r, &hits)))
		reached := map[records.Stop]bool{
			records.AtHits: p.Hits == bounds.Hits, records.AtRecords: p.Records == bounds.Records, records.AtBytes: p.Bytes >= bounds.Bytes, records.Exhausted: p.Passed == p.Total,
		}
		const largestBatch = 12 * 41_000
		if !reached[p.Stop] || p.Hits > bounds.Hits || p.Records > bounds.Records || p.Bytes > bounds.Bytes+largestBatch {
			t.Fatalf("within %+v it came to %+v", bounds, p)
		}
		if r.From, r.Cursor, read = records.AfterCursor, p.Cursor, read+int(p.Records); backward {
			r.From = records.BeforeCursor
		}
		if p.Stop == records.Exhausted {
			if backward {
				slices.Reverse(hits)
			}
			return hits, read
		}
	}
}

func TestASearchStopsAtEachBoundAndGoesOnFromThere(t *testing.T) {
	t.Parallel()
	eachTopic(t, func(dice *rand.Rand, topic *records.Topic, logs []*log, uncommitted bool) {
		for _, from := range []records.From{records.FromStart, records.FromEnd} {
			bounds := records.Bounds{Records: 10 + dice.Int64N(60), Hits: 2 + dice.IntN(12), Bytes: 1 << (16 + dice.IntN(8)), Time: time.Minute}
			hits, read := searchOn(t, topic, records.Range{From: from, Uncommitted: uncommitted}, bounds)
			for partition, l := range logs {
				read -= len(l.shown(uncommitted))
				want := slices.DeleteFunc(l.shown(uncommitted), func(offset int64) bool { return offset%5 != 0 })
				if got := offsetsOf(hits, partition); !slices.Equal(got, want) {
					t.Errorf("from the %s, partition %d:\n got %v\nwant %v", from, partition, got, want)
				}
			}
			if read != 0 {
				t.Errorf("from the %s, the count of records is off by %d", from, read)
			}
		}
	})
}

func plainLog(count int) *log {
	l := &log{}
	l.addPlain(count)
	return l
}

func TestASearchThatRunsOutOfTimeLeavesTheRecordAtHand(t *testing.T) {
	t.Parallel()
	topic, _ := openTopic(t, plainLog(20))
	var hits []kafka.Record
	bounds := records.Bounds{Records: 100, Bytes: 1 << 20, Hits: 100, Time: time.Second}
	search := needles(bounds, records.Range{From: records.FromStart}, &hits)
	match := search.Match
	search.Match = func(ctx context.Context, r *kafka.Record) bool {
		if r.Offset == 10 {
			<-ctx.Done()
			return false
		}
		return match(ctx, r)
	}
	first := must(topic.Search(t.Context(), search))
	bounds.Time = time.Minute
	must(topic.Search(t.Context(), needles(bounds, records.Range{From: records.AfterCursor, Cursor: first.Cursor}, &hits)))
	if got := offsetsOf(hits, 0); first.Stop != records.AtTime || !slices.Equal(got, []int64{0, 5, 10, 15}) {
		t.Errorf("stopped at %q, and found %v", first.Stop, got)
	}
}

func TestPartitionsAreMergedByTime(t *testing.T) {
	t.Parallel()
	logs := []*log{{}, {}, {}}
	for at := range int64(90) {
		l := logs[at*at%7%3]
		l.add(stored{from: l.end, to: l.end + 1, offsets: []int64{l.end}}, 0, at, 0, nil)
	}
	topic, _ := openTopic(t, logs...)
	for _, from := range []records.From{records.FromStart, records.FromEnd} {
		for i, r := range pageOn(t, topic, records.Range{From: from}, 7) {
			if r.Timestamp != int64(i) {
				t.Fatalf("from the %s, record %d is of time %d", from, i, r.Timestamp)
			}
		}
	}
}

func TestGoingBackOverAHugeGapTakesFewFetches(t *testing.T) {
	t.Parallel()
	l := plainLog(50_000)
	l.end += 1 << 40
	l.addPlain(1)
	topic, b := openTopic(t, l)
	got := offsetsOf(must(topic.Read(t.Context(), records.Range{From: records.FromEnd}, pageOf(3))).Records, 0)
	b.Lock()
	defer b.Unlock()
	if !slices.Equal(got, []int64{l.end - 1, 49_999, 49_998}) || b.fetches > 80 {
		t.Errorf("got %v in %d fetches", got, b.fetches)
	}
}

func TestADamagedBatchIsOneNoteAndTheReadingGoesOn(t *testing.T) {
	t.Parallel()
	l := plainLog(2)
	l.add(stored{from: 2, to: 1000, offsets: []int64{2, 500, 999}}, 0, 2, 0, nil)
	l.batches[2].bytes[70]++
	l.addPlain(2)
	topic, _ := openTopic(t, l)
	for _, from := range []records.From{records.FromStart, records.FromEnd} {
		read := pageOn(t, topic, records.Range{From: from}, 1)
		if got := offsetsOf(read, 0); !slices.Equal(got, []int64{0, 1, 2, 1000, 1001}) || read[2].Through != 999 || !strings.Contains(read[2].Unreadable, "checksum") {
			t.Errorf("from the %s: %+v", from, read)
		}
	}
}

func TestAPartitionThatFailsIsNamedAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	topic, b := openTopic(t, plainLog(3), plainLog(3))
	b.edit(func() { b.logs[1].refusal = kerr.NotLeaderForPartition })
	page := must(topic.Read(t.Context(), records.Range{From: records.FromEnd}, pageOf(10)))
	if len(page.Records) != 3 || !slices.Equal(page.Notes, []string{"partition 1 can't be read: it has no leader"}) {
		t.Errorf("got %+v", page)
	}
	if _, err := topic.Read(t.Context(), records.Range{From: records.FromEnd, Partitions: []int32{1}}, pageOf(10)); err == nil {
		t.Error("a topic that can't be read passes for an empty one")
	}
	b.edit(func() { b.logs[1].refusal = nil })
	if rest := pageOn(t, topic, records.Range{From: records.BeforeCursor, Cursor: page.Older}, 10); len(rest) != 3 || len(offsetsOf(rest, 1)) != 3 {
		t.Errorf("then got %+v", rest)
	}
}

func TestAHeadThatIsDeletedMeanwhileIsSaid(t *testing.T) {
	t.Parallel()
	topic, b := openTopic(t, plainLog(10))
	b.edit(func() { b.beforeFetch = func() { b.logs[0].start = 7 } })
	page := must(topic.Read(t.Context(), records.Range{From: records.FromStart}, pageOf(10)))
	if !slices.Equal(offsetsOf(page.Records, 0), []int64{7, 8, 9}) || len(page.Notes) != 1 || !strings.Contains(page.Notes[0], "deleted 7 offsets") {
		t.Errorf("got %+v", page)
	}
}

func TestFollowingCountsWhatItSkipsAndLosesNothingToAFailure(t *testing.T) {
	t.Parallel()
	topic, b := openTopic(t, plainLog(30), plainLog(0))
	var cursor records.Cursor
	follow := func(edit func(), shown int, skipped int64) {
		t.Helper()
		b.edit(edit)
		page := must(topic.Follow(t.Context(), records.Range{}, cursor, pageOf(10)))
		if cursor = page.Newer; len(page.Records) != shown || page.Left != skipped {
			t.Errorf("showed %d and skipped %d, want %d and %d", len(page.Records), page.Left, shown, skipped)
		}
	}
	follow(func() {}, 10, 0)
	follow(func() {}, 0, 0)
	follow(func() { b.logs[0].addPlain(20); b.logs[1].addPlain(5) }, 10, 15)
	follow(func() { b.logs[1].addPlain(4); b.logs[1].refusal = kerr.KafkaStorageError }, 0, 0)
	follow(func() { b.logs[1].refusal = nil }, 4, 0)
}

func TestBadRequestsNameTheirField(t *testing.T) {
	t.Parallel()
	topic, _ := openTopic(t, plainLog(3))
	other, _ := openTopic(t, plainLog(3))
	foreign := must(other.Read(t.Context(), records.Range{From: records.FromEnd}, pageOf(1))).Older
	for words, r := range map[string]records.Range{
		"no partition 1": {Partitions: []int32{0, 1}}, "damaged": {Cursor: "%"}, "another topic": {Cursor: foreign},
	} {
		if bad, ok := errors.AsType[*records.BadRequest](topic.Check(r)); !ok || !strings.Contains(bad.Message, words) {
			t.Errorf("got %v, want %q", bad, words)
		}
	}
}
