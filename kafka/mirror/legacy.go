package mirror

import (
	"bytes"
	"cmp"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
)

// cutLegacy decodes a message of the formats before Kafka 0.11, which no broker takes any more.
func (c *cutter) cutLegacy(job *cut, message batch.Batch) error {
	options := kgo.ProcessFetchPartitionOpts{Offset: job.round.end.offset, Topic: job.topic, Partition: job.partition}
	unpacker := legacyUnpacker{codecs: &c.codecs}
	decoded, _ := kgo.ProcessFetchPartition(options, &kmsg.FetchResponseTopicPartition{RecordBatches: message}, &unpacker, nil)
	if err := cmp.Or(unpacker.err, decoded.Err); err != nil {
		return err
	}
	var body []byte
	for _, old := range decoded.Records {
		if old.Offset >= job.barrier {
			break
		}
		record := batch.Record{Offset: old.Offset, Timestamp: old.Timestamp.UnixMilli(), Key: old.Key}
		if old.Attrs.TimestampType() < 0 {
			record.Timestamp = -1
		}
		body = batch.AppendBody(body[:0], old.Key, old.Value)
		record.Body = body
		c.add(job, &record, unpacker.codec, -1)
	}
	// Such a message has the offset of the last record in it.
	job.round.end = at(max(job.round.end.offset, min(message.BaseOffset()+1, job.barrier)))
	return nil
}

// legacyUnpacker bounds what a message unpacks to, and learns its codec.
type legacyUnpacker struct {
	codecs *batch.Codecs
	codec  batch.Codec
	err    error
}

func (u *legacyUnpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if codec == kgo.CodecNone {
		return packed, nil
	}
	u.codec = batch.Codec(codec) //nolint:gosec // It comes from three bits.
	var unpacked []byte
	unpacked, u.err = u.codecs.Unpack(u.codec, batch.MendLegacy(u.codec, packed))
	return bytes.Clone(unpacked), u.err
}
