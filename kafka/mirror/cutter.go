package mirror

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
)

// cut is the work of turning what a fetch brought of one partition into parcels. It touches no state of the worker.
type cut struct {
	topic     string
	partition int32
	data      []byte
	aborted   []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// Only records from `from` up to before barrier are taken.
	from    point
	barrier int64
	// alone keeps its records out of other cuts' batches, which they would bring down.
	alone bool
	// ledgered has the parcels say which offsets they hold.
	ledgered bool
	// partitions is the number to hash keys by, or 0 by identity.
	partitions, bundle int32
	// limit is the largest batch that the destination takes. Batches under mergeBelow are merged.
	limit, mergeBelow int
	// lacksZstd has such batches packed again with lz4.
	lacksZstd bool
	// By partition of the destination, ahead has the offsets before which records are already there, and
	// mostRecords has caps on a batch.
	ahead       map[int32]int64
	mostRecords map[int32]int32

	// round says how far it got, and err why it got no further. The parcels of a flow's cuts are in order
	// when the cuts are, and may hold records of earlier cuts.
	round   *round
	err     error
	parcels []*parcel
	largest int
}

func (job *cut) sharesBinsWith(next *cut) bool {
	return job.partitions > 0 && job.topic == next.topic && job.bundle == next.bundle && !job.alone && !next.alone
}

// cutter has the buffers for cuts.
type cutter struct {
	codecs batch.Codecs
	hash   kgo.TopicPartitioner
	probe  kgo.Record
	// bins has one for each partition of the destination by key, and else one. filled lists those with records.
	bins   []bin
	filled []int32
	// binned is the bytes in the bins, and made those of the batches that came out.
	binned, made int
}

func newCutter() *cutter {
	// Without a hasher of its own, this one hashes as Kafka's Java producer does.
	return &cutter{hash: kgo.StickyKeyPartitioner(nil).ForTopic("")}
}

// cutAll takes the cuts of a flow next to each other.
func (c *cutter) cutAll(cuts []*cut) {
	c.made = 0
	var last *cut
	for _, job := range cuts {
		if last != nil && !last.sharesBinsWith(job) {
			c.sealAll(last)
		}
		if missing := int(max(job.partitions, 1)) - len(c.bins); missing > 0 {
			c.bins = append(c.bins, make([]bin, missing)...)
		}
		job.round = &round{end: job.from, acked: marks{partitions: job.partitions}}
		job.err, last = c.cut(job), job
	}
	c.sealAll(last)
	c.probe.Key = nil
}

func (c *cutter) cut(job *cut) error {
	aborts := newAborts(job.aborted)
	// Batches that grow a lot when they are packed again must not flood the memory. The rest is fetched again.
	for data := job.data; c.made < window && job.round.end.offset < job.barrier; {
		b, rest, err := batch.Next(data)
		if b == nil {
			return err
		}
		data, job.largest = rest, max(job.largest, len(b))
		if b.Legacy() {
			err = c.cutLegacy(job, b)
		} else {
			err = c.cutBatch(job, b, rest, aborts.Skips(b))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) cutBatch(job *cut, b batch.Batch, rest []byte, skip bool) error {
	whole := !skip && b.Forwardable() && b.BaseOffset() >= job.round.end.offset && b.NextOffset() <= job.barrier &&
		len(b) <= job.limit && len(job.ahead) == 0 && len(job.mostRecords) == 0 && job.codecFor(b) == b.Codec()
	if whole && job.partitions == 0 && !c.merges(job, b, rest) {
		// It keeps the source's checksum, so the destination verifies it from end to end.
		c.forward(job, b, job.partition)
		job.pass(b)
		return nil
	}
	err := b.Verify()
	if err == nil && !skip && b.Count() > 0 && b.NextOffset() > job.round.end.offset && b.BaseOffset() < job.barrier {
		err = c.open(job, b, whole)
	}
	if err == nil {
		job.pass(b)
	}
	return err
}

func (job *cut) codecFor(b batch.Batch) batch.Codec {
	if job.lacksZstd && b.Codec() == batch.Zstd {
		return batch.LZ4
	}
	return b.Codec()
}

// pass moves the end of the cut over a batch, or up to the barrier.
func (job *cut) pass(b batch.Batch) {
	switch end := min(b.NextOffset(), job.barrier); {
	case end < job.round.end.offset:
	case b.BaseOffset() >= job.barrier:
		job.round.end.offset = end
	default:
		job.round.end = point{end, b.LeaderEpoch()}
		if millis := b.MaxTimestamp(); millis > 0 {
			job.round.recordAt = time.UnixMilli(millis)
		}
	}
}

func (c *cutter) open(job *cut, b batch.Batch, whole bool) error {
	unpacked, err := c.codecs.Unpack(b.Codec(), b[batch.HeaderSize:])
	if err != nil {
		return err
	}
	// The source's producers often hash just as we do, and then the batch needn't be packed again.
	if whole && job.partitions > 0 && len(b) >= job.mergeBelow {
		if partition, single := c.singlePartition(job, b.Records(unpacked)); single {
			c.forward(job, b, partition)
			return nil
		}
	}
	var record batch.Record
	records, codec := b.Records(unpacked), job.codecFor(b)
	for records.Next(&record) && record.Offset < job.barrier {
		c.add(job, &record, codec, b.LeaderEpoch())
	}
	if record.Offset >= job.barrier {
		return nil
	}
	return records.Err()
}

// merges reports whether a batch is small, and has a neighbour to be merged with.
func (c *cutter) merges(job *cut, b batch.Batch, rest []byte) bool {
	if len(b) >= job.mergeBelow {
		return false
	}
	next, _, _ := batch.Next(rest)
	return c.bins[0].Count() > 0 || next != nil && len(next) < job.mergeBelow
}

func (c *cutter) singlePartition(job *cut, records batch.Records) (partition int32, single bool) {
	var record batch.Record
	for first := true; records.Next(&record); first = false {
		this := c.partitionOf(job, record.Key)
		if !first && this != partition {
			return 0, false
		}
		partition = this
	}
	return partition, records.Err() == nil
}

// partitionOf keeps the keyless records of a partition together, and so in order.
func (c *cutter) partitionOf(job *cut, key []byte) int32 {
	switch {
	case job.partitions == 0:
		return job.partition
	case key == nil:
		return job.partition % job.partitions
	}
	c.probe.Key = key
	return int32(c.hash.Partition(&c.probe, int(job.partitions))) //nolint:gosec // It is less than job.partitions.
}

func (c *cutter) forward(job *cut, b batch.Batch, partition int32) {
	c.seal(job, c.binOf(job, partition))
	job.parcels = append(job.parcels, &parcel{
		batch: b, partition: partition, forwarded: true, shares: []share{{job.round, point{b.NextOffset(), b.LeaderEpoch()}, b.Count()}},
	})
}
