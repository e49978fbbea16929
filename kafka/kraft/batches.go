package kraft

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"kastellan/kafka/batch"
)

// MaxBatch bounds a batch. It is twice what Kafka's controller writes at most.
const MaxBatch = 16 << 20

// sizePrefix is the offset and the length, which a batch's length doesn't count.
const sizePrefix = 12

// Damage is a place in a file that can't be read.
type Damage struct {
	File string
	// Position is the byte at which the batch starts.
	Position int64
	// Offset is the first of the log's offsets that can't be read. It is 0 in a snapshot.
	Offset int64
	Cause  error
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at position %d: %v", d.File, d.Position, d.Cause)
}

func (d *Damage) Unwrap() error { return d.Cause }

// badBatch is one that a crash in the middle of a write could have left.
type badBatch struct{ error }

func (b badBatch) Unwrap() error { return b.error }

var errCutShort = badBatch{errors.New("the file ends inside the batch")}

// batches reads a file's batches in turn, with one in memory at a time.
type batches struct {
	name string
	file fs.File
	in   *bufio.Reader
	// size is the file's when it was opened, since a running node goes on writing.
	size int64
	// position is where the batch that was read last, or that couldn't be, starts. held has what was read from there.
	position int64
	held     []byte
}

func openBatches(files fs.FS, name string) (*batches, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &batches{name: name, file: file, in: bufio.NewReaderSize(io.LimitReader(file, info.Size()), 64<<10), size: info.Size()}, nil
}

func (b *batches) close() { _ = b.file.Close() }

func (b *batches) damage(cause error) *Damage {
	return &Damage{File: b.name, Position: b.position, Cause: cause}
}

// next gives a batch that is good until the next call, or nil at the end. It has checked the checksum.
func (b *batches) next() (batch.Batch, error) {
	b.position, b.held = b.position+int64(len(b.held)), b.held[:0]
	left := b.size - b.position
	switch {
	case left == 0:
		return nil, nil
	case left < batch.HeaderSize:
		return nil, errCutShort
	}
	if err := b.hold(batch.HeaderSize); err != nil {
		return nil, err
	}
	size, plausible := sizeOf(b.held)
	switch {
	case size > MaxBatch:
		return nil, badBatch{fmt.Errorf("the batch claims %d bytes, and the limit is %d MiB", size, MaxBatch>>20)}
	case !plausible:
		return nil, badBatch{errors.New("no batch starts there")}
	case size > left:
		return nil, errCutShort
	}
	if err := b.hold(int(size)); err != nil {
		return nil, err
	}
	if batch.Batch(b.held).Verify() != nil {
		return nil, badBatch{errors.New("the batch's CRC is wrong")}
	}
	return b.held, nil
}

// hold reads on, until it has this many bytes from the position.
func (b *batches) hold(size int) error {
	had := len(b.held)
	b.held = slices.Grow(b.held, size-had)[:size]
	if _, err := io.ReadFull(b.in, b.held[had:]); err != nil {
		return fmt.Errorf("reading it failed: %w", err)
	}
	return nil
}

// sizeOf is the size that a header claims, and whether the header has the marks of one.
func sizeOf(header []byte) (size int64, plausible bool) {
	const atLength, atMagic, magic = 8, 16, 2
	size = sizePrefix + int64(binary.BigEndian.Uint32(header[atLength:]))
	return size, header[atMagic] == magic && size >= batch.HeaderSize
}

// isTail reports, after a badBatch, whether it is the last thing in the file. A wrong length makes a batch
// in the middle look like one that was cut short, so the rest is searched for another. Zeros may follow
// a torn batch: file systems leave those after a crash.
func (b *batches) isTail(offset int64) bool {
	const most = MaxBatch + batch.HeaderSize
	if b.hold(int(min(b.size-b.position, most))) != nil {
		return false
	}
	if len(b.held) >= batch.HeaderSize {
		// Whatever follows a batch of full length was written after it, even if it is damaged too.
		if size, plausible := sizeOf(b.held); plausible && size < int64(len(b.held)) && !zeros(b.held[size:]) {
			return false
		}
	}
	for rest := b.held[1:]; len(rest) >= batch.HeaderSize; rest = rest[1:] {
		if _, plausible := sizeOf(rest); plausible {
			later := batch.Batch(rest)
			// Each record takes several bytes, which bounds how far the offsets can have come.
			if gone := later.BaseOffset() - offset; gone >= 0 && gone <= most && later.NextOffset()-later.BaseOffset() == int64(later.Count()) {
				return false
			}
		}
	}
	for {
		size, err := b.in.Read(b.held)
		if !zeros(b.held[:size]) || err != nil {
			return size == 0 && errors.Is(err, io.EOF)
		}
	}
}

func zeros(in []byte) bool { return bytes.Count(in, []byte{0}) == len(in) }
