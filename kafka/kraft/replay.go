package kraft

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/batch"
	"kastellan/kafka/usertext"
)

// mostHeld bounds a transaction. The largest that Kafka writes is a whole cluster that moves from ZooKeeper.
const mostHeld = 5_000_000

// replay applies batches to a state.
type replay struct {
	folder folder
	until  Until
	state  *state
	// observe, if set, is called for each record of a segment before it is applied.
	observe func(placed)

	// end is the offset after the last batch that was read, and at is that batch's time.
	end int64
	at  time.Time
	// reached is how far the segments go. It is behind end while a snapshot has more.
	reached int64
	// stopped is set once until is reached, and torn at a last batch that isn't whole.
	stopped, torn bool
	open          *transaction

	scanner    batch.Scanner
	fields     fields
	strays     int
	firstStray string
	warnings   []string
}

// placed is a record with its place in the log. One of a snapshot has no offset.
type placed struct {
	record
	offset int64
	millis int64
}

const inSnapshot = -1

type transaction struct {
	offset int64
	held   []placed
}

func newReplay(f folder, until Until) *replay {
	return &replay{folder: f, until: until, state: newState()}
}

func (r *replay) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// readBatch takes a segment's batch whole or not at all: a topic and its partitions are in one, and half of it is a cluster that never was.
func (r *replay) readBatch(b batch.Batch) error {
	at := time.UnixMilli(b.MaxTimestamp())
	switch {
	case b.NextOffset() <= b.BaseOffset():
		return batch.ErrMalformed
	case b.NextOffset() <= r.end:
		return nil // The snapshot has it.
	case r.until.excludes(b.NextOffset()-1, at):
		if r.stopped = true; r.until.time.IsZero() && !r.until.excludesOffset(b.BaseOffset()) {
			r.warn("Kafka wrote %s in one batch with those from %d on, so the reading stops before %[2]d.", r.until, b.BaseOffset())
		}
		return nil
	}
	if !b.Control() {
		if err := r.readRecords(b, r.end); err != nil {
			return err
		}
	}
	r.end, r.at = b.NextOffset(), at
	return nil
}

// readRecords skips those before an offset.
func (r *replay) readRecords(b batch.Batch, from int64) (failure error) {
	err := r.scanner.Scan(b, batch.Keep{Payload: MaxBatch}, func(raw *kafka.Record) bool {
		if r.scanner.Unpacked() > MaxBatch {
			failure = fmt.Errorf("the batch unpacks to more than %d MiB", MaxBatch>>20)
			return false
		}
		if raw.Offset < from {
			return true
		}
		r.fields = fields{rest: raw.Value.Bytes}
		decoded, err := decode(&r.fields)
		if decoded != nil {
			p := placed{decoded, raw.Offset, raw.Timestamp}
			if from == inSnapshot {
				p.offset = inSnapshot
			}
			err = r.take(p)
		}
		if err != nil {
			failure = fmt.Errorf("the record at offset %d can't be read: %w", raw.Offset, err)
		}
		return err == nil
	})
	if failure == nil && err != nil {
		failure = fmt.Errorf("the batch can't be read: %w", err)
	}
	return failure
}

// take holds the records of a transaction until it ends.
func (r *replay) take(p placed) error {
	mark, isMarker := p.record.(marker)
	switch {
	case r.open == nil && isMarker && mark == begin:
		r.open = &transaction{offset: p.offset}
	case r.open == nil:
		r.apply(p)
	case !isMarker && len(r.open.held) == mostHeld:
		return fmt.Errorf("its transaction has more than %s records", usertext.Number(mostHeld))
	case !isMarker:
		r.open.held = append(r.open.held, p)
	case mark == begin:
		return errors.New("it begins a transaction inside another")
	case mark == commit:
		for _, held := range r.open.held {
			r.apply(held)
		}
		fallthrough
	default:
		r.open = nil
	}
	return nil
}

// apply goes on after a record that fits nothing, since such a record may be why Kafka won't start.
func (r *replay) apply(p placed) {
	if r.observe != nil && p.offset != inSnapshot {
		r.observe(p)
	}
	if p.apply(r.state) {
		return
	}
	if r.strays++; r.strays == 1 {
		if r.firstStray = "at offset " + strconv.FormatInt(p.offset, 10); p.offset == inSnapshot {
			r.firstStray = "in the snapshot"
		}
	}
}

func skippedInWords(skipped map[int]int) string {
	var words []string
	for _, id := range slices.Sorted(maps.Keys(skipped)) {
		kind := "type " + strconv.Itoa(id)
		if id < 0 {
			kind = "further types"
		}
		words = append(words, usertext.Number(skipped[id])+" of "+kind)
	}
	return usertext.JoinSome(words, 10)
}
