package ledger

import (
	"cmp"
	"maps"
	"slices"

	"kastellan/kafka"
)

// mostHeld bounds the runs in memory. The others are read again when they are needed.
const mostHeld = 8 << 20

// Index knows the pages of a ledger. The zero value is empty. It is for one goroutine at a time.
type Index struct {
	books map[Book][]*entry
	// byKey has the pages by the keys of their records, since each is written many times.
	byKey map[string]*entry
	held  int
}

// entry is a page without its book, and without its runs unless they are held.
type entry struct {
	from, to, start, end int64
	// at is the offset of its record.
	at      int64
	runs    []byte
	shelved bool
}

// Add takes a record of the ledger's topic.
func (x *Index) Add(at int64, key string, p Page) {
	if x.books == nil {
		x.books, x.byKey = map[Book][]*entry{}, map[string]*entry{}
	}
	e := x.byKey[key]
	if e == nil {
		e = &entry{}
		x.byKey[key], x.books[p.Book] = e, append(x.books[p.Book], e)
	}
	// The last record holds even if it is a late try of a shorter page, since it is the one that compaction keeps.
	e.from, e.to, e.start, e.end, e.at = p.From, p.To, p.Start, p.End, at
	x.hold(e, p.runs)
}

func (x *Index) hold(e *entry, runs []byte) {
	if x.held += len(runs) - len(e.runs); x.held > mostHeld {
		for _, other := range x.byKey {
			// One run takes no more room than it takes to say where it is.
			if len(other.runs) > 16 {
				other.runs, other.shelved = nil, true
			}
		}
		x.held = len(runs)
	}
	e.runs, e.shelved = runs, false
}

// Forget drops the pages that retention has removed.
func (x *Index) Forget(before int64) {
	gone := func(e *entry) bool { return e.at < before }
	maps.DeleteFunc(x.byKey, func(_ string, e *entry) bool { return gone(e) })
	for book, entries := range x.books {
		if x.books[book] = slices.DeleteFunc(entries, gone); len(x.books[book]) == 0 {
			delete(x.books, book)
		}
	}
}

// Place is where a consumer goes on in a copy.
type Place struct {
	// Offset is NoOffset if nothing is known of the partition yet.
	Offset int64
	Fit    kafka.Fit
	// Missing counts the offsets from the consumer's on that the copy lacks: the stream began or was reset after them, or retention has removed them.
	Missing int64
}

// Loader reads the page at an offset of the ledger's topic.
type Loader func(at int64) (Page, error)

// Translate finds the last place in a copy from which a consumer gets all that was copied from a source offset on.
// held is what the copy has now, as read after the ledger was.
func (x *Index) Translate(book Book, offset int64, held kafka.OffsetRange, load Loader) (Place, error) {
	entries := x.books[book]
	if len(entries) == 0 {
		return Place{Offset: kafka.NoOffset, Fit: kafka.FitBehind}, nil
	}
	// known is the last offset at or before the consumer's that a page covers, and next is the first page after it.
	known, next := int64(kafka.NoOffset), firstAfter(offset, entries)
	for _, e := range entries {
		if e.from <= offset {
			known = max(known, min(offset, e.to))
		}
	}
	place := Place{Fit: kafka.FitExact}
	var err error
	if known != kafka.NoOffset {
		place, err = x.place(entries, known, load)
	}
	switch {
	case place.Offset > held.End:
		// The copy has lost records that it had acknowledged, or another's transaction hides them.
		return Place{Offset: held.End, Fit: kafka.FitEarlier}, err
	case known == offset:
		place.Missing = max(0, held.Oldest-place.Offset)
	case next == nil:
		place.Fit = kafka.FitBehind
	case next.start <= max(place.Offset, held.Oldest) && place.Fit == kafka.FitExact:
		// No page covers the offset, but the copy has nothing from that stretch either.
		place.Missing = next.from - offset + max(0, held.Oldest-next.start)
	default:
		place.Fit = kafka.FitEarlier
	}
	place.Missing += leftOutAfter(offset, entries)
	// Kafka takes an offset before the oldest record for none, and a consumer may then jump to the end.
	place.Offset = max(place.Offset, held.Oldest)
	return place, err
}

// FirstCopy takes back what Translate gave for an offset that may lie in records which the source has since lost. The stream
// then copied that offset twice, and the consumer has read nothing of the second time, so the first counts.
func (x *Index) FirstCopy(book Book, offset int64, place Place, held kafka.OffsetRange, load Loader) (Place, error) {
	for _, e := range x.books[book] {
		if offset < e.from || e.to < offset {
			continue
		}
		at, err := x.translate(e, offset, load)
		if at = max(at, held.Oldest); at < place.Offset {
			place.Offset, place.Fit = at, kafka.FitEarlier
		}
		if err != nil {
			return place, err
		}
	}
	return place, nil
}

// Shortfall is by how much a copy is shorter than its source between an offset and the ledger's first page, if that comes after it.
// Records that were never copied explain that, but so can transactions and compaction.
func (x *Index) Shortfall(book Book, offset int64, held kafka.OffsetRange) int64 {
	first := firstAfter(kafka.NoOffset, x.books[book])
	if first == nil || first.from <= offset {
		return 0
	}
	return max(0, first.from-offset-max(0, first.start-held.Oldest))
}

// place translates an offset that some page covers. After a crash two do, and the later copy counts. But until
// the replay has caught up, some records are only in the earlier one, and the consumer must not pass those.
func (x *Index) place(entries []*entry, offset int64, load Loader) (Place, error) {
	var latest *entry
	for _, e := range entries {
		if e.from <= offset && offset <= e.to && (latest == nil || latest.before(e)) {
			latest = e
		}
	}
	at, err := x.translate(latest, offset, load)
	place, reach := Place{Offset: at, Fit: kafka.FitExact}, reachOf(latest, entries)
	for _, e := range entries {
		if err != nil || e.to <= reach || e.start >= place.Offset {
			continue
		}
		if at, err = x.translate(e, reach, load); at < min(place.Offset, e.end) {
			if place = (Place{Offset: at, Fit: kafka.FitBehind}); e.from >= reach {
				// That is no replay: the copy has lost its end, or has only what an earlier worker wrote.
				place.Fit = kafka.FitEarlier
			}
		}
	}
	return place, err
}

func firstAfter(offset int64, entries []*entry) (first *entry) {
	for _, e := range entries {
		if e.from > offset && (first == nil || e.from < first.from || e.from == first.from && e.start < first.start) {
			first = e
		}
	}
	return first
}

// leftOutAfter counts the offsets in the holes that begin at or after one, and of which the copy has nothing.
func leftOutAfter(offset int64, entries []*entry) (count int64) {
	later := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.to < offset })
	slices.SortFunc(later, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.start, b.start)) })
	var reach, end int64
	for i, e := range later {
		if i > 0 && e.from > reach && e.start <= end {
			count += e.from - reach
		}
		reach, end = max(reach, e.to), max(end, e.end)
	}
	return count
}

// reachOf is the source offset up to which a consumer gets every record if it reads on from a page.
func reachOf(first *entry, entries []*entry) int64 {
	reach := first.to
	for before := int64(kafka.NoOffset); before < reach; {
		before = reach
		for _, e := range entries {
			if e.from <= reach && e.start >= first.end {
				reach = max(reach, e.to)
			}
		}
	}
	return reach
}

// before is the order in the copy.
func (e *entry) before(other *entry) bool {
	return e.end < other.end || e.end == other.end && e.start < other.start
}

func (x *Index) translate(e *entry, offset int64, load Loader) (int64, error) {
	if offset >= e.to {
		return e.end, nil
	}
	if e.shelved {
		p, err := load(e.at)
		if err != nil {
			return 0, err
		}
		if p.From != e.from || p.Start != e.start {
			return 0, ErrNotAPage
		}
		x.hold(e, p.runs)
	}
	return (&Page{From: e.from, Start: e.start, End: e.end, runs: e.runs}).translate(offset), nil
}
