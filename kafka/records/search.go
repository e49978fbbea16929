package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
)

const searchRoundBytes = 8 << 20

// Bounds end a search. Bytes are counted unpacked, and are passed by at most one batch.
type Bounds struct {
	Records, Bytes int64
	Time           time.Duration
	Hits           int
}

// Stop is why a search has ended.
type Stop string

// Only Exhausted has read all of its range.
const (
	Exhausted   Stop = "end"
	AtRecords   Stop = "records"
	AtBytes     Stop = "bytes"
	AtTime      Stop = "time"
	AtHits      Stop = "hits"
	Interrupted Stop = "interrupted"
)

// Progress is how far a search has come.
type Progress struct {
	Records, Bytes int64
	Hits           int
	// Cut counts the records that were searched only in part, and Unreadable the offsets that weren't at all.
	Cut, Unreadable int64
	// Passed counts the offsets behind it, of Total.
	Passed, Total int64
	// The rest is set at its end. A search from Cursor, in the same direction, reads just what this one hasn't.
	Stop   Stop
	Cursor Cursor
	Notes  []string
}

// Left counts the offsets that it has yet to pass. That is unknown until the brokers have told their ends.
func (p Progress) Left() (offsets int64, known bool) {
	return p.Total - p.Passed, p.Total > 0 || p.Stop == Exhausted
}

// Search is a range to go through, and what to look for.
type Search struct {
	Range
	Bounds Bounds
	Keep   Keep
	// Match may not keep the record. Its answer doesn't count once the context has ended.
	Match func(context.Context, *kafka.Record) bool
	// Report is told the progress now and then, and with each hit. Match and it are called by the caller's goroutine.
	Report func(progress Progress, hit *kafka.Record)
}

type search struct {
	*walk
	Search
	Progress
}

// Search reads until the range or a bound ends, or ctx does. Also with an error, the progress says how far it came.
func (t *Topic) Search(ctx context.Context, wanted Search) (Progress, error) {
	bounded, cancel := context.WithTimeout(ctx, wanted.Bounds.Time)
	defer cancel()
	w, err := t.newWalk(bounded, wanted.Range)
	if err != nil {
		if bounded.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("its leaders didn't all tell their offsets within the search's %s", wanted.Bounds.Time)
		}
		return Progress{Cursor: wanted.Cursor}, err
	}
	s := search{walk: w, Search: wanted}
	s.Total = s.left()
	err = s.run(bounded)
	switch {
	case s.Stop != "":
	case ctx.Err() != nil:
		s.Stop, err = Interrupted, nil
	case bounded.Err() != nil && (err == nil || errors.Is(err, context.DeadlineExceeded)):
		s.Stop, err = AtTime, nil
	default:
		s.Stop, err = Interrupted, t.explain(err, "read")
	}
	s.Passed, s.Cursor, s.Notes = s.Total-s.left(), w.cursorAt((*lane).edge), w.notes()
	if s.Stop == Exhausted && slices.ContainsFunc(w.lanes, func(l *lane) bool { return l.trouble != nil }) {
		s.Stop = Interrupted
	}
	return s.Progress, cmp.Or(err, w.hopeless())
}

func (s *search) left() (offsets int64) {
	for _, l := range s.lanes {
		if l.placed {
			offsets += l.high - l.low
		}
	}
	return offsets
}

func (s *search) run(ctx context.Context) error {
	for {
		s.Passed = s.Total - s.left()
		s.Report(s.Progress, nil)
		lanes := openLanes(s.lanes)
		if len(lanes) == 0 {
			s.Stop = Exhausted
			return nil
		}
		if s.Stop = s.bound(); s.Stop != "" {
			return nil
		}
		stretches, err := s.round(ctx, lanes, searchRoundBytes)
		if err != nil {
			return err
		}
		for len(stretches) > 0 && s.bound() == "" && ctx.Err() == nil {
			// Taking the batches by time makes the first hits about the nearest ones.
			next := slices.MinFunc(stretches, s.nearer)
			if next.backward {
				s.searchBackward(ctx, next)
			} else {
				s.searchForward(ctx, next)
			}
			s.Bytes += s.scanner.Unpacked()
			stretches = slices.DeleteFunc(stretches, func(st *stretch) bool { return len(st.pieces) == 0 })
		}
	}
}

func (s *search) nearer(a, b *stretch) int {
	if a.backward {
		a, b = b, a
	}
	return cmp.Compare(a.pieces[0].time(), b.pieces[0].time())
}

func (s *search) bound() Stop {
	switch {
	case s.Hits >= s.Bounds.Hits:
		return AtHits
	case s.Records >= s.Bounds.Records:
		return AtRecords
	case s.Bytes >= s.Bounds.Bytes:
		return AtBytes
	}
	return ""
}

// tally is what some records add to the progress.
type tally struct{ records, cut, unreadable int64 }

func (t *tally) count(r *kafka.Record) {
	switch {
	case r.Unreadable != "":
		t.unreadable += r.Through - r.Offset + 1
	case r.Cut():
		t.records, t.cut = t.records+1, t.cut+1
	default:
		t.records++
	}
}

func (s *search) add(t tally) {
	s.Records, s.Cut, s.Unreadable = s.Records+t.records, s.Cut+t.cut, s.Unreadable+t.unreadable
}

func (s *search) hit(r *kafka.Record) {
	s.Hits++
	s.Report(s.Progress, r)
}

func (s *search) searchForward(ctx context.Context, st *stretch) {
	var seen tally
	whole, next := true, st.low
	s.scan(st.lane, st.pieces[0], s.Keep, func(r *kafka.Record) bool {
		matches := r.Unreadable == "" && s.Match(ctx, r)
		// A match that was cut off may have been wrong.
		if whole = ctx.Err() == nil; !whole {
			return false
		}
		if seen.count(r); matches {
			s.hit(new(r.Clone()))
		}
		next, whole = r.Through+1, s.Hits < s.Bounds.Hits && s.Records+seen.records < s.Bounds.Records
		return whole
	})
	if s.add(seen); whole {
		st.pass()
	} else {
		st.moveTo(next)
	}
}

// searchBackward can read a batch only forward. So it takes no more offsets than the bound on records has left,
// and holds the batch's hits until it knows which are the last.
func (s *search) searchBackward(ctx context.Context, st *stretch) {
	type found struct {
		record kafka.Record
		before tally
	}
	p, room := st.pieces[0], s.Bounds.Hits-s.Hits
	from := max(st.low, min(st.high, p.to)-(s.Bounds.Records-s.Records))
	var seen tally
	var hits []found
	s.scan(&lane{partition: st.partition, low: from, high: st.high}, p, s.Keep, func(r *kafka.Record) bool {
		if r.Unreadable == "" && s.Match(ctx, r) {
			if hits = append(hits, found{r.Clone(), seen}); len(hits) > room {
				hits[0], hits = found{}, hits[1:]
			}
		}
		seen.count(r)
		return ctx.Err() == nil
	})
	switch {
	case ctx.Err() != nil:
		return
	case len(hits) == room:
		before := hits[0].before
		seen = tally{seen.records - before.records, seen.cut - before.cut, seen.unreadable - before.unreadable}
		st.moveTo(hits[0].record.Offset)
	case from > max(p.from, st.low):
		st.moveTo(from)
	default:
		st.pass()
	}
	s.add(seen)
	for _, hit := range slices.Backward(hits) {
		s.hit(&hit.record)
	}
}
