package records

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// Keep bounds what is kept of each record.
type Keep = batch.Keep

const (
	// mostPageBytes ends a page of large records early.
	mostPageBytes = 16 << 20
	// A page's rounds are small, since most of what is fetched to merge partitions isn't shown.
	pageRoundBytes, laneRoundBytes = 8 << 20, 256 << 10
)

// PageSize bounds a page.
type PageSize struct {
	Records int
	Keep    Keep
	// Patience is how long to go on after the first fetches. It cuts no fetch off, which would lose the answers of the other brokers.
	Patience time.Duration
}

// Page is the records between two cursors: all of them, so that paging loses and repeats none.
type Page struct {
	// Records are in the order of the reading: each partition's by offset, and the partitions merged by time.
	Records            []kafka.Record
	Older, Newer       Cursor
	HasOlder, HasNewer bool
	// Left counts the offsets of the range that lie beyond the page.
	Left  int64
	Notes []string
}

// stamp is a record without its bytes, which for every partition's next records would take too much memory.
type stamp struct {
	offset, through, time int64
	bytes                 int
}

// queue is the stamps of a lane that are read, the nearest first, of which the first taken are on the page.
type queue struct {
	stamps []stamp
	taken  int
}

func (q *queue) empty() bool { return q.taken == len(q.stamps) }

type merge struct {
	*walk
	size   PageSize
	queues map[*lane]*queue
	// order has the lane of each record of the page.
	order []*lane
	bytes int
	// deadline ends the patience, and late is set if that has ended the page.
	deadline time.Time
	late     bool
}

// Read gives the first page of a range. Partitions that can't be read are in its notes, unless none can.
func (t *Topic) Read(ctx context.Context, r Range, size PageSize) (Page, error) {
	w, err := t.newWalk(ctx, r)
	if err != nil {
		return Page{}, err
	}
	m := merge{walk: w, size: size, queues: map[*lane]*queue{}}
	for _, l := range w.lanes {
		m.queues[l] = &queue{}
	}
	var records []kafka.Record
	if err = m.choose(ctx); err == nil {
		records, err = m.load(ctx)
	}
	if err != nil {
		return Page{}, t.explain(err, "read")
	}
	page := m.page(records)
	switch {
	case m.stalled():
		page.Notes = append(page.Notes, "not all partitions could be fetched in "+size.Patience.String()+", so no record can be put in order; choose fewer partitions")
	case m.late && m.Since != "":
		page.Notes = append(page.Notes, "no more records were found in "+size.Patience.String()+", so the offsets before these are skipped")
	case m.late:
		page.Notes = append(page.Notes, "the page is short, since no more records were found in "+size.Patience.String()+"; the next goes on from here")
	}
	return page, w.hopeless()
}

func (m *merge) impatient() bool { return !m.deadline.IsZero() && !time.Now().Before(m.deadline) }

// stalled reports whether the time ran out before each lane had its first records, without which none can be taken.
func (m *merge) stalled() bool {
	return m.late && len(m.order) == 0 && slices.ContainsFunc(m.lanes, func(l *lane) bool {
		return l.open() && l.edge() == l.began
	})
}

func (m *merge) choose(ctx context.Context) error {
	for len(m.order) < m.size.Records && m.bytes < mostPageBytes {
		var hungry []*lane
		var next *lane
		for _, l := range m.lanes {
			switch q := m.queues[l]; {
			case q.empty() && l.open():
				hungry = append(hungry, l)
			case !q.empty() && (next == nil || m.before(l, next)):
				next = l
			}
		}
		switch {
		case len(hungry) > 0 && m.impatient():
			m.late = true
			return nil
		case len(hungry) > 0:
			if err := m.refill(ctx, hungry); err != nil {
				return err
			}
		case next == nil:
			return nil
		default:
			q := m.queues[next]
			m.order, m.bytes, q.taken = append(m.order, next), m.bytes+q.stamps[q.taken].bytes, q.taken+1
		}
	}
	return nil
}

// before compares the next records of two lanes. Of equal times, going backward is the reverse of going forward.
func (m *merge) before(a, b *lane) bool {
	qa, qb := m.queues[a], m.queues[b]
	return cmp.Or(cmp.Compare(qa.stamps[qa.taken].time, qb.stamps[qb.taken].time), cmp.Compare(a.partition, b.partition)) < 0 != a.backward
}

func roundBytes(lanes []*lane) int32 {
	return int32(min(len(lanes)*laneRoundBytes, pageRoundBytes)) //nolint:gosec // It is bounded.
}

func (m *merge) refill(ctx context.Context, hungry []*lane) error {
	stretches, err := m.round(ctx, hungry, roundBytes(hungry))
	if m.deadline.IsZero() {
		m.deadline = time.Now().Add(m.size.Patience)
	}
	for i, s := range stretches {
		q := m.queues[s.lane]
		// One more than fits shows whether there is a next page. However late, a round gives something.
		for room := m.size.Records - len(m.order) + 1; room > 0 && len(s.pieces) > 0 && ctx.Err() == nil && (i == 0 && q.empty() || !m.impatient()); {
			found := m.stamps(s, room)
			q.stamps, room = append(q.stamps, found...), room-len(found)
			switch {
			case room > 0:
				s.pass()
			case s.backward:
				s.moveTo(found[len(found)-1].offset)
			default:
				s.moveTo(found[len(found)-1].through + 1)
			}
		}
	}
	return err
}

// stamps are those of the nearest records of the nearest piece.
func (m *merge) stamps(s *stretch, most int) (found []stamp) {
	keep := m.size.Keep
	m.scan(s.lane, s.pieces[0], Keep{}, func(r *kafka.Record) bool {
		bytes := min(r.Key.Size, keep.Payload) + min(r.Value.Size, keep.Payload)
		if found = append(found, stamp{r.Offset, r.Through, r.Timestamp, bytes}); len(found) > most {
			found = found[1:]
		}
		return s.backward || len(found) < most
	})
	if s.backward {
		slices.Reverse(found)
	}
	return found
}

// load reads the chosen records again, now with their bytes. One that was cleaned meanwhile is left out.
func (m *merge) load(ctx context.Context) ([]kafka.Record, error) {
	again, loaded := map[*lane]*lane{}, map[int32][]kafka.Record{}
	for l, q := range m.queues {
		if q.taken > 0 {
			first, last := q.stamps[0], q.stamps[q.taken-1]
			again[l] = &lane{partition: l.partition, stable: l.stable, size: l.size, low: min(first.offset, last.offset), high: max(first.through, last.through) + 1}
		}
	}
	err := m.forward(ctx, slices.Collect(maps.Values(again)), m.size.Keep, func(r *kafka.Record) {
		loaded[r.Partition] = append(loaded[r.Partition], r.Clone())
	})
	for l, twin := range again {
		if twin.trouble != nil {
			// The cursor stays before its records.
			l.trouble, m.queues[l].taken, loaded[l.partition] = twin.trouble, 0, nil
		} else if l.backward {
			slices.Reverse(loaded[l.partition])
		}
	}
	var records []kafka.Record
	for _, l := range m.order {
		if waiting := loaded[l.partition]; len(waiting) > 0 {
			records, loaded[l.partition] = append(records, waiting[0]), waiting[1:]
		}
	}
	return records, err
}

// forward visits all records of lanes that go forward.
func (w *walk) forward(ctx context.Context, lanes []*lane, keep Keep, visit func(*kafka.Record)) error {
	for {
		if lanes = openLanes(lanes); len(lanes) == 0 {
			return nil
		}
		stretches, err := w.round(ctx, lanes, roundBytes(lanes))
		if err != nil {
			return err
		}
		for _, s := range stretches {
			for ; len(s.pieces) > 0 && ctx.Err() == nil; s.pass() {
				w.scan(s.lane, s.pieces[0], keep, func(r *kafka.Record) bool {
					visit(r)
					return true
				})
			}
		}
	}
}

func openLanes(lanes []*lane) []*lane {
	return slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return !l.open() })
}

// reached is where the page ends in a lane.
func (m *merge) reached(l *lane) int64 {
	switch q := m.queues[l]; {
	case q.empty():
		return l.edge()
	case l.backward:
		return q.stamps[q.taken].through + 1
	default:
		return q.stamps[q.taken].offset
	}
}

func (m *merge) page(records []kafka.Record) Page {
	low, high := func(l *lane) int64 { return l.began }, m.reached
	if m.From.Backward() {
		low, high = high, low
	}
	page := Page{Records: records, Older: m.cursorAt(low), Newer: m.cursorAt(high), Notes: m.notes()}
	// A partition that couldn't show anything is followed from the same place again.
	stalled := m.stalled()
	stays := func(l *lane) bool { return m.Since != "" && (stalled || l.trouble != nil && m.queues[l].taken == 0) }
	if m.Since != "" {
		page.Newer = m.cursorAt(func(l *lane) int64 {
			if stays(l) {
				return l.low
			}
			return high(l)
		})
	}
	for _, l := range m.lanes {
		if !l.placed || stays(l) {
			continue
		}
		page.HasOlder, page.HasNewer = page.HasOlder || low(l) > l.start, page.HasNewer || high(l) < l.end
		if l.backward {
			page.Left += max(low(l)-l.low, 0)
		} else {
			page.Left += max(l.high-high(l), 0)
		}
	}
	return page
}

// One reads the record at an offset, whatever became of its transaction. It reports whether there is one.
func (t *Topic) One(ctx context.Context, partition int32, offset int64, keep Keep) (record kafka.Record, found bool, err error) {
	w, err := t.newWalk(ctx, Range{From: FromOffset, Offset: offset, Partitions: []int32{partition}, Uncommitted: true})
	if err != nil || w.lanes[0].low != offset || !w.lanes[0].open() {
		return record, false, err
	}
	w.lanes[0].high = offset + 1
	if err := w.forward(ctx, w.lanes, keep, func(r *kafka.Record) { record, found = r.Clone(), true }); err != nil {
		return record, false, t.explain(err, "read")
	}
	return record, found, w.hopeless()
}

// Follow gives the newest records since a cursor, and in Newer the cursor for the next call. Left counts the offsets that
// it has skipped. Without a cursor it gives the newest of all.
func (t *Topic) Follow(ctx context.Context, r Range, since Cursor, size PageSize) (Page, error) {
	r.From, r.Since = FromEnd, since
	page, err := t.Read(ctx, r, size)
	if since == "" {
		page.Left = 0
	}
	return page, err
}
