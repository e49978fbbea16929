package records

import (
	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// firstSpan is how far back the first fetch of a lane starts.
const firstSpan = 128

// lane is the reading of one partition.
type lane struct {
	partition int32
	backward  bool
	// The partition has the offsets from start to written. Those before stable are in no open transaction, and end is one of the two.
	start, stable, written, end int64
	placed                      bool
	// The offsets from low and before high are left to read. One of the two was at began.
	low, high, began int64

	// Kafka fetches only forward. So a lane that goes backward guesses: it starts span before high, and uses the
	// answer if that reaches high. The last one that didn't held fits offsets, and ended at floor.
	span, floor, fits int64
	// size is the least bytes to ask for, and served the round in which it last got some.
	size   int32
	served int

	// trouble ends the lane. failures and silences count the fetches in a row that failed, or had nothing.
	trouble            error
	failures, silences int
	// deleted and empty count the offsets that were gone, and those that the broker had nothing for.
	deleted, empty int64
}

func (l *lane) open() bool { return l.trouble == nil && l.low < l.high }

// edge is the place between what is read and what is left.
func (l *lane) edge() int64 {
	if l.backward {
		return l.high
	}
	return l.low
}

// moveTo never goes back, nor beyond what is left.
func (l *lane) moveTo(offset int64) {
	if offset = min(max(offset, l.low), l.high); l.backward {
		l.high = offset
	} else {
		l.low = offset
	}
}

// aim is where the next fetch starts. Only a fetch before stable tells which records were aborted, and it goes no further.
func (l *lane) aim() int64 {
	if !l.backward {
		return l.low
	}
	from := max(l.high-l.span, l.low)
	if l.high > l.stable {
		from = max(from, l.stable)
	}
	switch left := l.high - l.floor; {
	case l.fits == 0 || left <= 0:
		return from
	case left <= l.fits:
		return max(from, l.floor)
	default:
		// Halving finds the far side of a gap of any size in a few fetches.
		return max(from, l.floor+left/2)
	}
}

// adjust learns from a fetch that reached high, and needed some of the bytes that it was allowed.
func (l *lane) adjust(from int64, needed, allowed int) {
	const mostGrowth, mostSpan = 8, 1 << 50
	growth := min(0.8*float64(allowed)/float64(max(needed, 1)), mostGrowth)
	l.span = min(max(int64(float64(l.high-from)*growth), 1), mostSpan)
	if l.fits > 0 && from <= l.floor {
		l.span, l.fits = l.fits, 0
	}
}

// piece is a batch with the offsets that it stands for, up to the next one's.
type piece struct {
	batch.Batch
	from, to    int64
	transaction kafka.Transaction
}

// stretch is what a fetch has for a lane: all that there is between its edge and far, the nearest piece first.
type stretch struct {
	*lane
	pieces []piece
	far    int64
}

// scan gives the records of a piece that are left to read, oldest first, and then one for those that can't be read.
func (w *walk) scan(l *lane, p piece, keep batch.Keep, visit func(*kafka.Record) bool) {
	next, stopped := p.from, false
	err := w.scanner.Scan(p.Batch, keep, func(r *kafka.Record) bool {
		if next = r.Offset + 1; r.Offset < l.low {
			return true
		}
		r.Partition, r.Through, r.Transaction = l.partition, r.Offset, p.transaction
		stopped = r.Offset >= l.high || !visit(r)
		return !stopped
	})
	if from, to := max(next, l.low), min(p.to, l.high); err != nil && !stopped && from < to {
		lost := kafka.Record{
			Partition: l.partition, Offset: from, Through: to - 1, Timestamp: p.time(), Key: kafka.PayloadOf(nil), Value: kafka.PayloadOf(nil),
			Transaction: p.transaction, Unreadable: err.Error(),
		}
		visit(&lost)
	}
}

func (p piece) time() int64 {
	if p.Legacy() {
		return -1
	}
	return p.MaxTimestamp()
}

// pass moves the lane beyond the nearest piece, and beyond the stretch if that was its last.
func (s *stretch) pass() {
	switch p := s.pieces[0]; {
	case len(s.pieces) == 1:
		s.moveTo(s.far)
	case s.backward:
		s.moveTo(p.from)
	default:
		s.moveTo(p.to)
	}
	s.pieces = s.pieces[1:]
}
