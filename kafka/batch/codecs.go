package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is a compression, by its number in Kafka's format.
type Codec byte

// The codecs.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// MaxUnpacked bounds the memory that one batch can take. It is above the largest request that a broker takes by default.
const MaxUnpacked = 128 << 20

// ErrTooLarge is a batch that unpacks to more than MaxUnpacked.
var ErrTooLarge = fmt.Errorf("it unpacks to more than %d MiB", MaxUnpacked>>20)

// lz4Block is the block size of Kafka's own clients.
const lz4Block = 64 << 10

// Codecs keeps compressors and their buffers for one goroutine. The zero value is ready, and makes each when it is first needed.
type Codecs struct {
	input    bytes.Reader
	unpacked []byte
	packed   bytes.Buffer

	gzipReader gzip.Reader
	gzipWriter *gzip.Writer
	lz4Reader  *lz4.Reader
	lz4Writer  *lz4.Writer
	zstdReader *zstd.Decoder
	zstdWriter *zstd.Encoder
}

// Capacity is the memory that the buffers keep.
func (c *Codecs) Capacity() int { return cap(c.unpacked) + c.packed.Cap() }

// Unpack decompresses. The result is good until the next call.
func (c *Codecs) Unpack(codec Codec, packed []byte) (unpacked []byte, err error) {
	c.input.Reset(packed)
	defer c.input.Reset(nil)
	switch codec {
	case Uncompressed:
		return packed, nil
	case Gzip:
		if err = c.gzipReader.Reset(&c.input); err == nil {
			unpacked, err = c.readAll(&c.gzipReader)
		}
	case Snappy:
		unpacked, err = c.unpackSnappy(packed)
	case LZ4:
		if c.lz4Reader == nil {
			c.lz4Reader = lz4.NewReader(nil)
		}
		c.lz4Reader.Reset(&c.input)
		unpacked, err = c.readAll(c.lz4Reader)
	case Zstd:
		unpacked, err = c.unpackZstd(packed)
	default:
		return nil, fmt.Errorf("it has the unknown codec %d", codec)
	}
	switch {
	case len(unpacked) > MaxUnpacked || errors.Is(err, ErrTooLarge):
		return nil, ErrTooLarge
	case err != nil:
		return nil, fmt.Errorf("it can't be decompressed: %w", err)
	}
	return unpacked, nil
}

func (c *Codecs) readAll(reader io.Reader) ([]byte, error) {
	c.unpacked = c.unpacked[:0]
	for len(c.unpacked) <= MaxUnpacked {
		// With room for a whole block, lz4 decodes in place.
		c.unpacked = slices.Grow(c.unpacked, lz4Block)
		n, err := reader.Read(c.unpacked[len(c.unpacked):cap(c.unpacked)])
		if c.unpacked = c.unpacked[:len(c.unpacked)+n]; errors.Is(err, io.EOF) {
			return c.unpacked, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, ErrTooLarge
}

// unpackSnappy takes both Java's framing and librdkafka's bare block.
func (c *Codecs) unpackSnappy(packed []byte) ([]byte, error) {
	for size := max(cap(c.unpacked), min(4*len(packed)+1, MaxUnpacked)); ; size = min(2*size, MaxUnpacked) {
		c.unpacked = slices.Grow(c.unpacked[:0], size)
		unpacked, err := xerial.DecodeCapped(c.unpacked, packed)
		if !errors.Is(err, xerial.ErrDstTooSmall) {
			return unpacked, err
		}
		if size >= MaxUnpacked {
			return nil, ErrTooLarge
		}
	}
}

func (c *Codecs) unpackZstd(packed []byte) ([]byte, error) {
	if c.zstdReader == nil {
		// Only a wrong option is an error. With a concurrency of 1 it starts no goroutine, and needs no Close.
		c.zstdReader, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxUnpacked))
	}
	unpacked, err := c.zstdReader.DecodeAll(packed, c.unpacked[:0])
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, ErrTooLarge
	case err == nil:
		c.unpacked = unpacked
	}
	return unpacked, err
}

// pack takes a codec that Unpack has taken. The result is good until the next call.
func (c *Codecs) pack(codec Codec, records []byte) []byte {
	c.packed.Reset()
	switch codec {
	case Gzip:
		if c.gzipWriter == nil {
			c.gzipWriter = gzip.NewWriter(nil)
		}
		c.gzipWriter.Reset(&c.packed)
		return c.writeAll(c.gzipWriter, records)
	case Snappy:
		c.packed.Grow(len(records))
		return xerial.Encode(c.packed.Bytes(), records)
	case LZ4:
		if c.lz4Writer == nil {
			// The batch has a checksum of its own.
			c.lz4Writer = lz4.NewWriter(nil)
			_ = c.lz4Writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(lz4.CCompatFast))
		}
		c.lz4Writer.Reset(&c.packed)
		return c.writeAll(c.lz4Writer, records)
	case Zstd:
		if c.zstdWriter == nil {
			c.zstdWriter, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
				zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<19))
		}
		c.packed.Grow(len(records))
		return c.zstdWriter.EncodeAll(records, c.packed.Bytes())
	}
	return records
}

// writeAll can't fail, since the writer's output is memory.
func (c *Codecs) writeAll(writer io.WriteCloser, records []byte) []byte {
	_, _ = writer.Write(records)
	_ = writer.Close()
	return c.packed.Bytes()
}
