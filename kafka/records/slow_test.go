package records_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/records"
)

func TestAFetchThatOutlastsThePatienceStillCounts(t *testing.T) {
	t.Parallel()
	topic, b := openTopic(t, plainLog(3))
	size := pageOf(1)
	cursor := must(topic.Follow(t.Context(), records.Range{}, "", size)).Newer
	size.Patience = time.Millisecond
	b.edit(func() {
		b.logs[0].addPlain(1)
		b.beforeFetch = func() { time.Sleep(50 * time.Millisecond) }
	})
	if page := must(topic.Follow(t.Context(), records.Range{}, cursor, size)); !slices.Equal(offsetsOf(page.Records, 0), []int64{3}) || page.Left != 0 {
		t.Errorf("got %+v", page)
	}
}

func TestATailOfMorePartitionsThanCanBeFetchedInTimeKeepsItsPlace(t *testing.T) {
	t.Parallel()
	logs := make([]*log, 300)
	for i := range logs {
		logs[i] = &log{}
	}
	topic, b := openTopic(t, logs...)
	size := pageOf(500)
	cursor := must(topic.Follow(t.Context(), records.Range{}, "", size)).Newer
	b.edit(func() {
		for _, l := range logs {
			l.addPlain(1)
		}
	})
	size.Patience = 0
	page := must(topic.Follow(t.Context(), records.Range{}, cursor, size))
	if page.Left != 0 || len(page.Notes) != 1 || !strings.Contains(page.Notes[0], "fewer partitions") {
		t.Errorf("skipped %d, with the notes %q", page.Left, page.Notes)
	}
	if page = must(topic.Follow(t.Context(), records.Range{}, page.Newer, pageOf(500))); len(page.Records) != len(logs) {
		t.Errorf("then got %d records", len(page.Records))
	}
}

func TestASearchKeepsToItsTimeWhileItAsksForOffsets(t *testing.T) {
	t.Parallel()
	topic, b := openTopic(t, plainLog(3))
	cursor := must(topic.Read(t.Context(), records.Range{From: records.FromStart}, pageOf(1))).Newer
	answer := make(chan struct{})
	defer close(answer)
	b.edit(func() { b.beforeListing = func() { <-answer } })
	bounds := records.Bounds{Records: 100, Bytes: 1 << 20, Hits: 100, Time: 50 * time.Millisecond}
	got, err := topic.Search(t.Context(), needles(bounds, records.Range{From: records.AfterCursor, Cursor: cursor}, new([]kafka.Record)))
	if _, known := got.Left(); known || got.Cursor != cursor || err == nil || !strings.Contains(err.Error(), "within the search's 50ms") {
		t.Errorf("got %+v, %v", got, err)
	}
}
