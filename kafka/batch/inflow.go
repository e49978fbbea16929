package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// mostAtOnce bounds what a codec needs in memory to give its next byte: a block of snappy, or a window of zstd.
const mostAtOnce = 32 << 20

var errNeedsMemory = fmt.Errorf("unpacking it takes more than %d MiB at once", mostAtOnce>>20)

func (c Codec) String() string {
	if names := []string{"none", "gzip", "snappy", "lz4", "zstd"}; int(c) < len(names) {
		return names[c]
	}
	return "unknown"
}

// inflow unpacks a batch as far as it is read, so that memory doesn't grow with what it unpacks to.
type inflow struct {
	// ready is unpacked and unread. It lies in buffer, unless the batch isn't compressed.
	ready, buffer []byte
	// from is nil once all is ready.
	from     io.Reader
	unpacked int64
	err      error

	packed bytes.Reader
	gzip   gzip.Reader
	snappy snappyBlocks
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

func (f *inflow) open(codec Codec, packed []byte) {
	f.packed.Reset(packed)
	f.ready, f.from, f.unpacked, f.err = nil, nil, 0, nil
	switch codec {
	case Uncompressed:
		f.ready, f.unpacked = packed, int64(len(packed))
	case Gzip:
		f.from = &f.gzip
		f.failToUnpack(f.gzip.Reset(&f.packed))
	case Snappy:
		f.from = &f.snappy
		f.snappy.reset(packed)
	case LZ4:
		if f.lz4 == nil {
			f.lz4 = lz4.NewReader(nil)
		}
		f.from = f.lz4
		f.lz4.Reset(&f.packed)
	case Zstd:
		if f.zstd == nil {
			// Only a wrong option is an error. With a concurrency of 1 it starts no goroutine, and needs no Close.
			f.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostAtOnce))
		}
		f.from = f.zstd
		f.failToUnpack(f.zstd.Reset(&f.packed))
	default:
		f.fail(fmt.Errorf("it has the unknown codec %d", codec))
	}
}

// fail keeps the first error.
func (f *inflow) fail(err error) {
	if f.err == nil {
		f.err, f.ready, f.from = err, nil, nil
	}
}

func (f *inflow) failToUnpack(err error) {
	switch {
	case errors.Is(err, errNeedsMemory), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		f.fail(errNeedsMemory)
	case err != nil:
		// A codec's own words may quote the bytes.
		f.fail(errors.New("it can't be decompressed"))
	}
}

// fill unpacks until this many bytes are ready or there are no more. What was taken before may be overwritten.
func (f *inflow) fill(size int) {
	if len(f.ready) >= size || f.from == nil {
		return
	}
	f.buffer = append(f.buffer[:0], f.ready...)
	// With room for a whole block, lz4 decodes in place.
	f.buffer = slices.Grow(f.buffer, size+lz4Block-len(f.buffer))
	for len(f.buffer) < size && f.from != nil {
		if f.unpacked > MaxUnpacked {
			f.fail(ErrTooLarge)
			return
		}
		n, err := f.from.Read(f.buffer[len(f.buffer):cap(f.buffer)])
		f.buffer, f.unpacked = f.buffer[:len(f.buffer)+n], f.unpacked+int64(n)
		if errors.Is(err, io.EOF) {
			f.from = nil
		} else if err != nil {
			f.failToUnpack(err)
			return
		}
	}
	f.ready = f.buffer
}

// position is the number of bytes that have been read.
func (f *inflow) position() int64 { return f.unpacked - int64(len(f.ready)) }

// take gives bytes that are good until the next fill, or none after a failure.
func (f *inflow) take(size int) []byte {
	if f.fill(size); len(f.ready) < size {
		f.fail(ErrMalformed)
		return nil
	}
	taken := f.ready[:size:size]
	f.ready = f.ready[size:]
	return taken
}

func (f *inflow) skip(size int) {
	for ; size > lz4Block && f.err == nil; size -= lz4Block {
		f.take(lz4Block)
	}
	f.take(size)
}

func (f *inflow) varint() int64 {
	if len(f.ready) > 0 && f.ready[0] < 0x80 {
		first := f.ready[0]
		f.ready = f.ready[1:]
		return int64(first>>1) ^ -int64(first&1)
	}
	for {
		value, size := binary.Varint(f.ready)
		switch {
		case size > 0:
			f.ready = f.ready[size:]
			return value
		case size < 0 || f.from == nil:
			f.fail(ErrMalformed)
			return 0
		}
		f.fill(len(f.ready) + 1)
	}
}

// fixed reads a signed number of 1, 4 or 8 bytes.
func (f *inflow) fixed(size int) (value int64) {
	for _, b := range f.take(size) {
		value = value<<8 | int64(b)
	}
	unused := 64 - 8*size
	return value << unused >> unused
}

// snappyBlocks reads both Java's framing and librdkafka's bare block, one block at a time.
type snappyBlocks struct {
	packed, block, unread []byte
	framed                bool
}

// Java's framing starts with this and two versions.
const (
	snappyMagic      = "\x82SNAPPY\x00"
	snappyHeaderSize = len(snappyMagic) + 8
)

func (s *snappyBlocks) reset(packed []byte) {
	s.packed, s.unread = packed, nil
	if s.framed = len(packed) >= snappyHeaderSize && string(packed[:len(snappyMagic)]) == snappyMagic; s.framed {
		s.packed = packed[snappyHeaderSize:]
	}
}

func (s *snappyBlocks) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		if len(s.packed) == 0 {
			return 0, io.EOF
		}
		if err := s.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *snappyBlocks) nextBlock() error {
	block := s.packed
	if s.packed = nil; s.framed {
		if len(block) < 4 || int64(binary.BigEndian.Uint32(block)) > int64(len(block)-4) {
			return ErrMalformed
		}
		end := 4 + int(binary.BigEndian.Uint32(block))
		block, s.packed = block[4:end], block[end:]
	}
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return err
	case size > mostAtOnce:
		return errNeedsMemory
	}
	s.block = slices.Grow(s.block[:0], size)
	s.unread, err = snappy.Decode(s.block[:size], block)
	return err
}
