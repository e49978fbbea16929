package kraft

import (
	"cmp"
	"errors"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// The types of the control records that a snapshot begins and ends with.
const (
	snapshotHeader = 3
	snapshotFooter = 4
)

// control gives the type and the value of a control batch's first record. The type is -1 for any other batch.
func (r *replay) control(b batch.Batch) (kind int16, value fields) {
	kind = -1
	if b != nil && b.Control() {
		// An unreadable record is of no type.
		_ = r.scanner.Scan(b, batch.Keep{Payload: 64}, func(raw *kafka.Record) bool {
			key := fields{rest: raw.Key.Bytes}
			key.int16() // The version.
			kind, value = key.int16(), fields{rest: raw.Value.Bytes}
			return false
		})
	}
	return kind, value
}

// openSnapshot reads the header, which says when the last record that the snapshot holds was written.
func (r *replay) openSnapshot(snapshot file) (*batches, time.Time, error) {
	in, err := openBatches(r.folder, snapshot.name)
	if err != nil {
		return nil, time.Time{}, err
	}
	first, err := in.next()
	kind, header := r.control(first)
	if kind != snapshotHeader {
		in.close()
		return nil, time.Time{}, in.damage(cmp.Or(err, errors.New("a snapshot's header is due")))
	}
	header.int16() // The version.
	return in, time.UnixMilli(header.signed(8)), nil
}

func (r *replay) timeOf(snapshot file) (time.Time, error) {
	in, at, err := r.openSnapshot(snapshot)
	if err == nil {
		in.close()
	}
	return at, err
}

// loadSnapshot takes no torn end, since Kafka gives a snapshot its name only once it is whole.
func (r *replay) loadSnapshot(snapshot file) error {
	in, at, err := r.openSnapshot(snapshot)
	if err != nil {
		return err
	}
	defer in.close()
	for last := int16(snapshotHeader); ; {
		b, err := in.next()
		switch {
		case err != nil:
		case b == nil && last == snapshotFooter:
			r.end, r.at = snapshot.offset, at
			return nil
		case b == nil:
			err = errors.New("it ends without a snapshot's footer, so it is not whole")
		case !b.Control():
			err = r.readRecords(b, inSnapshot)
		}
		if err != nil {
			return in.damage(err)
		}
		last, _ = r.control(b)
	}
}
