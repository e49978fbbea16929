package mirror

import (
	"slices"

	"kastellan/kafka/batch"
	"kastellan/kafka/ledger"
)

const (
	// binSize is the size of a new batch before compression. Larger ones pack no better, and leave the CPU's cache.
	binSize = 512 << 10
	// mostBinned bounds all bins together, for a destination with many partitions.
	mostBinned = 8 << 20
)

// bin collects records for one partition of the destination.
type bin struct {
	batch.Builder
	partition int32
	codec     batch.Codec
	shares    []share
	runs      []ledger.Run
	listed    bool
}

func (c *cutter) binOf(job *cut, partition int32) *bin {
	if job.partitions == 0 {
		return &c.bins[0]
	}
	return &c.bins[partition]
}

// add takes one record, unless it has been taken before. A record above the limit gets a batch to itself.
func (c *cutter) add(job *cut, record *batch.Record, codec batch.Codec, epoch int32) {
	if record.Offset < job.round.end.offset {
		return
	}
	job.round.end = point{record.Offset + 1, epoch}
	partition := c.partitionOf(job, record.Key)
	if job.ahead != nil && record.Offset < job.ahead[partition] {
		return
	}
	b := c.binOf(job, partition)
	// What doesn't compress grows a little.
	room := min(binSize, job.limit-job.limit/32-2*batch.HeaderSize)
	if b.codec != codec || b.Size()+len(record.Body)+batch.RecordOverhead > room || job.mostRecords != nil && b.Count() == job.mostRecords[partition] {
		c.seal(job, b)
	}
	if !b.listed {
		b.listed, c.filled = true, append(c.filled, partition)
	}
	b.partition, b.codec = partition, codec
	c.binned -= b.Size()
	b.Add(record.Timestamp, record.Body)
	c.binned += b.Size()
	if last := len(b.shares) - 1; last >= 0 && b.shares[last].round == job.round {
		b.shares[last].upTo = job.round.end
		b.shares[last].records++
	} else {
		b.shares = append(b.shares, share{job.round, job.round.end, 1})
	}
	if job.ledgered {
		b.note(record.Offset)
	}
	if c.binned > mostBinned {
		c.sealAll(job)
	}
}

func (b *bin) note(offset int64) {
	if last := len(b.runs) - 1; last >= 0 && b.runs[last].Source+b.runs[last].Count == offset {
		b.runs[last].Count++
	} else {
		b.runs = append(b.runs, ledger.Run{Source: offset, Count: 1})
	}
}

func (c *cutter) seal(job *cut, b *bin) {
	if b.Count() == 0 {
		return
	}
	c.binned -= b.Size()
	sealed := b.Seal(&c.codecs, b.codec)
	c.made += len(sealed)
	job.parcels = append(job.parcels, &parcel{batch: sealed, partition: b.partition, shares: b.shares, runs: slices.Clone(b.runs)})
	b.shares, b.runs = nil, b.runs[:0]
}

func (c *cutter) sealAll(job *cut) {
	for _, partition := range c.filled {
		b := c.binOf(job, partition)
		c.seal(job, b)
		b.listed = false
	}
	c.filled = c.filled[:0]
}

// bloated reports whether a huge record or many partitions have left buffers that aren't worth keeping.
func (c *cutter) bloated() bool {
	kept := c.codecs.Capacity()
	for i := range c.bins {
		kept += c.bins[i].Capacity()
	}
	return kept > 3*mostBinned
}
