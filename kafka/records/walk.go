package records

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"kastellan/kafka/usertext"
)

// From is where a reading begins, and so which way it goes.
type From string

// FromEnd and BeforeCursor go towards older records, and the others towards newer ones.
const (
	FromEnd      From = "end"
	FromStart    From = "start"
	FromOffset   From = "offset"
	FromTime     From = "time"
	BeforeCursor From = "before"
	AfterCursor  From = "after"
)

// Backward reports whether newer records come first.
func (f From) Backward() bool { return f == FromEnd || f == BeforeCursor }

// Range says which records to read.
type Range struct {
	From   From
	Offset int64
	Time   time.Time
	Cursor Cursor
	// Since ends a reading that goes backward.
	Since Cursor
	// Partitions is empty for all.
	Partitions []int32
	// Uncommitted adds the records of aborted and open transactions.
	Uncommitted bool
}

// walk goes through a range, a fetch at a time.
type walk struct {
	*Topic
	Range
	lanes []*lane
	// given is the range's Cursor, and since its Since.
	given, since map[int32]int64
	rounds       int
}

// Check gives the BadRequest that reading a range would, without a call.
func (t *Topic) Check(r Range) error {
	return (&walk{Topic: t, Range: r}).prepare()
}

func (w *walk) prepare() error {
	var givenErr, sinceErr error
	w.given, givenErr = w.offsetsAt(w.Cursor)
	w.since, sinceErr = w.offsetsAt(w.Since)
	return cmp.Or(givenErr, sinceErr, w.chooseLanes())
}

func (t *Topic) newWalk(ctx context.Context, r Range) (*walk, error) {
	w := &walk{Topic: t, Range: r}
	if err := w.prepare(); err != nil {
		return nil, err
	}
	if err := w.place(ctx); err != nil {
		return nil, t.explain(err, "read")
	}
	return w, w.hopeless()
}

func (w *walk) chooseLanes() error {
	chosen := slices.Compact(slices.Sorted(slices.Values(w.Range.Partitions)))
	if len(chosen) == 0 {
		for partition := int32(0); w.has(partition); partition++ {
			chosen = append(chosen, partition)
		}
	}
	for _, partition := range chosen {
		if err := w.check("partitions", partition); err != nil {
			return err
		}
		w.lanes = append(w.lanes, &lane{partition: partition, backward: w.From.Backward(), span: firstSpan})
	}
	return nil
}

// place finds what each lane has to read. The ends are asked for in the order in which they lie, since they only grow.
func (w *walk) place(ctx context.Context) error {
	err := cmp.Or(
		w.listOffsets(ctx, w.lanes, earliest, readUncommitted, func(l *lane, offset int64) { l.start = offset }),
		w.listOffsets(ctx, w.lanes, latest, readCommitted, func(l *lane, offset int64) { l.stable = max(offset, l.start) }),
		w.listOffsets(ctx, w.lanes, latest, readUncommitted, func(l *lane, offset int64) { l.written = max(offset, l.stable) }),
	)
	if err == nil && w.From == FromTime {
		err = w.listOffsets(ctx, w.lanes, max(w.Time.UnixMilli(), 0), readUncommitted, func(l *lane, offset int64) {
			if l.low = offset; offset < 0 {
				l.low = l.written
			}
		})
	}
	for _, l := range w.lanes {
		if l.placed = l.trouble == nil; l.placed {
			w.placeLane(l)
		}
	}
	return err
}

func (w *walk) placeLane(l *lane) {
	if l.end = l.stable; w.Uncommitted {
		l.end = l.written
	}
	l.high = l.end
	given, inCursor := w.given[l.partition]
	since, inSince := w.since[l.partition]
	switch {
	case w.From == FromOffset:
		l.low, inCursor = w.Offset, true
	case w.From == AfterCursor:
		l.low = given
	case w.From == BeforeCursor && inCursor:
		l.low, l.high = since, min(given, l.end)
	case l.backward:
		l.low = since
	}
	if !l.backward && inCursor || l.backward && inSince {
		l.deleted = max(l.start-l.low, 0)
	}
	l.high = max(l.high, l.start)
	l.low = min(max(l.low, l.start), l.high)
	l.began = l.edge()
}

// hopeless is the trouble of the first lane, if every one has some.
func (w *walk) hopeless() error {
	if slices.ContainsFunc(w.lanes, func(l *lane) bool { return l.trouble == nil }) {
		return nil
	}
	return fmt.Errorf("partition %d: %w", w.lanes[0].partition, w.explain(w.lanes[0].trouble, "read"))
}

// cursorAt leaves a partition that couldn't be placed where it was.
func (w *walk) cursorAt(offset func(*lane) int64) Cursor {
	offsets := map[int32]int64{}
	for _, l := range w.lanes {
		if l.placed {
			offsets[l.partition] = offset(l)
		} else if given, found := w.given[l.partition]; found {
			offsets[l.partition] = given
		} else if since, found := w.since[l.partition]; found {
			offsets[l.partition] = since
		}
	}
	return w.cursor(offsets)
}

// notes say what the reading has left out, other than by its bounds.
func (w *walk) notes() (notes []string) {
	troubles, others := map[string][]string{}, map[string][]string{}
	var deleted, withheld, empty int64
	for _, l := range w.lanes {
		name := strconv.Itoa(int(l.partition))
		if l.trouble != nil {
			why := w.explain(l.trouble, "read").Error()
			troubles[why] = append(troubles[why], name)
			continue
		}
		for kind, count := range map[string]int64{"deleted": l.deleted, "withheld": l.written - l.end, "empty": l.empty} {
			if count > 0 {
				others[kind] = append(others[kind], name)
			}
		}
		deleted, withheld, empty = deleted+l.deleted, withheld+l.written-l.end, empty+l.empty
	}
	for _, why := range slices.Sorted(maps.Keys(troubles)) {
		notes = append(notes, partitionsInWords(troubles[why])+" can't be read: "+why)
	}
	for _, note := range []struct {
		kind, words string
		count       int64
	}{
		{"deleted", "Kafka has deleted %s of %s, so the reading starts after them", deleted},
		{"withheld", "an open transaction holds back the last %s of %s", withheld},
		{"empty", "the broker gave nothing for the last %s of %s", empty},
	} {
		if note.count > 0 {
			notes = append(notes, fmt.Sprintf(note.words, usertext.Count(int(note.count), "offset"), partitionsInWords(others[note.kind])))
		}
	}
	return notes
}

func partitionsInWords(names []string) string {
	if len(names) == 1 {
		return "partition " + names[0]
	}
	return "partitions " + usertext.JoinSome(names, 10)
}
