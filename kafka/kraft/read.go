package kraft

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"kastellan/kafka/usertext"
)

// Read replays the log in a folder. It only opens files to read them. An unreadable one gives a *Damage.
func Read(files fs.FS, until Until) (*Image, error) {
	folder, err := openFolder(files)
	if err != nil {
		return nil, err
	}
	r := newReplay(folder, until)
	snapshot, err := r.newestSnapshot()
	if err != nil {
		return nil, err
	}
	return r.from(snapshot)
}

// newestSnapshot is the last that has nothing of what is not to be read. It has no name if there is none.
func (r *replay) newestSnapshot() (file, error) {
	for _, snapshot := range slices.Backward(r.folder.snapshots) {
		if r.until.excludesOffset(snapshot.offset - 1) {
			continue
		}
		if at, err := r.timeOf(snapshot); err != nil || !r.until.excludes(snapshot.offset-1, at) {
			return snapshot, err
		}
	}
	if oldest := r.folder.oldestStart(); oldest.offset > 0 && r.until != (Until{}) {
		at, err := r.timeOf(oldest)
		if err != nil {
			return file{}, err
		}
		return file{}, fmt.Errorf("the log doesn't go back to %s: the earliest that can be read is before offset %d, as of %s", r.until, oldest.offset, at.UTC().Format(TimeLayout))
	}
	return file{}, nil
}

// oldestStart is the first snapshot from which the segments lead on. It has no name if they go back to the beginning, or there is none.
func (f folder) oldestStart() file {
	if len(f.snapshots) == 0 || len(f.segments) > 0 && f.segments[0].offset == 0 {
		return file{}
	}
	for _, snapshot := range f.snapshots {
		if len(f.segments) > 0 && snapshot.offset >= f.segments[0].offset {
			return snapshot
		}
	}
	return f.snapshots[len(f.snapshots)-1]
}

func (r *replay) from(snapshot file) (*Image, error) {
	if snapshot.name != "" {
		if err := r.loadSnapshot(snapshot); err != nil {
			return nil, err
		}
	}
	segments := r.folder.segmentsFrom(r.end)
	for i, segment := range segments {
		if r.stopped = r.stopped || r.until.excludesOffset(r.end); r.stopped || r.torn {
			break
		}
		if segment.offset > r.end {
			return nil, r.gapBefore(segment)
		}
		if err := r.readSegment(segment, r.folder.empty(segments[i+1:])); err != nil {
			return nil, err
		}
	}
	return r.finish(snapshot), nil
}

func (r *replay) gapBefore(segment file) error {
	return fmt.Errorf("the offsets from %d to %d are missing: no snapshot or segment before %s has them", r.end, segment.offset-1, segment.name)
}

// readSegment takes a bad batch at the end of the last one for a write that was cut off.
func (r *replay) readSegment(segment file, last bool) error {
	in, err := openBatches(r.folder, segment.name)
	if err != nil {
		return err
	}
	defer in.close()
	for expected := segment.offset; !r.stopped; {
		r.reached = expected
		b, err := in.next()
		if bad := (badBatch{}); errors.As(err, &bad) && last && in.isTail(expected) {
			r.warn("%s ends in a torn batch at position %d (%v), so its last %s are left out.", segment.name, in.position, err, usertext.Count(int(in.size-in.position), "byte"))
			r.torn = true
			return nil
		}
		switch {
		case err != nil:
		case b == nil:
			return nil
		case in.position == 0 && expected == 0 && b.BaseOffset() == 1:
			// Logs that were written for exercises count from 1.
			r.warn("%s starts at offset 1, not 0.", segment.name)
			err = r.readBatch(b)
		case b.BaseOffset() != expected:
			// The checksum doesn't cover the offset.
			err = fmt.Errorf("the batch has offset %d where %d is due", b.BaseOffset(), expected)
		default:
			err = r.readBatch(b)
		}
		if err != nil {
			damage := in.damage(err)
			damage.Offset = r.end
			return damage
		}
		expected, r.stopped = b.NextOffset(), r.stopped || r.until.excludesOffset(r.end)
	}
	return nil
}

// doubtEnd is for a reading that ran out of log. A lost last segment leaves no gap, so only other files can tell of it.
func (r *replay) doubtEnd(snapshot file) {
	if mark := r.folder.markBeyond(r.end); mark != "" {
		r.warn("%s shows that the log went further, so what was written from offset %d on is missing.", mark, r.end)
	} else if len(r.folder.segments) == 0 || r.reached < r.end {
		r.warn("No segment leads on from %s, so what was written from offset %d on is missing.", snapshot.name, r.end)
	}
	if r.until != (Until{}) {
		r.warn("The log ends before %s, so all of it was read.", r.until)
	}
}

func (r *replay) finish(snapshot file) *Image {
	if r.open != nil {
		r.warn("A transaction that began at offset %d has not ended, so its %s are left out.", r.open.offset, usertext.Count(len(r.open.held), "record"))
	}
	if r.strays > 0 {
		r.warn("Skipped %s about a topic, partition, ACL, broker, credential or transaction that isn't there. The first is %s.", usertext.Count(r.strays, "record"), r.firstStray)
	}
	if !r.stopped && !r.until.excludesOffset(r.end) {
		r.doubtEnd(snapshot)
	}
	image := r.state.image()
	if skipped := skippedInWords(image.Skipped); skipped != "" {
		r.warn("Skipped records of types that this release doesn't know: %s.", skipped)
	}
	image.Snapshot, image.End, image.Warnings = snapshot.name, r.end, r.warnings
	if r.at.After(time.Unix(0, 0)) {
		image.At = r.at.UTC()
	}
	return image
}
