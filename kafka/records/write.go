package records

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// AnyPartition leaves the choice to PartitionFor.
const AnyPartition = -1

// PartitionFor checks a chosen partition. Otherwise a key goes where Java's producer puts it, and no key to any that has a leader.
func (t *Topic) PartitionFor(chosen int32, key kafka.Payload) (int32, error) {
	switch {
	case chosen != AnyPartition:
		return chosen, t.check("partition", chosen)
	case !key.Null():
		// A nil key would count as none.
		keyed := &kgo.Record{Key: append([]byte{}, key.Bytes...)}
		return int32(kgo.StickyKeyPartitioner(nil).ForTopic(t.Name).Partition(keyed, len(t.leaders))), nil //nolint:gosec // It is a partition.
	}
	order := rand.Perm(len(t.leaders))
	return int32(order[max(slices.IndexFunc(order, func(p int) bool { return t.leaders[p] >= 0 }), 0)]), nil //nolint:gosec // It is a partition.
}

// Refused is a write that has not happened. After any other error it may have.
type Refused struct{ error }

// refusals are the answers that a broker gives only before it appends, with words for those that a person can act on.
var refusals = map[*kerr.Error]string{
	kerr.MessageTooLarge:          "the record is larger than the topic's max.message.bytes",
	kerr.RecordListTooLarge:       "the record is larger than the topic's segment.bytes",
	kerr.NotEnoughReplicas:        "the partition has fewer replicas in sync than min.insync.replicas",
	kerr.InvalidRecord:            "the broker calls the record invalid, as it does one without a key in a compacted topic",
	kerr.InvalidTimestamp:         "the console's clock is further from the broker's than the topic allows",
	kerr.CorruptMessage:           "",
	kerr.TopicAuthorizationFailed: "",
	kerr.InvalidTopicException:    "",
	kerr.UnknownTopicID:           "",
	kerr.PolicyViolation:          "",
}

// Write sends a record to its partition once, with no retry, and waits for all replicas in sync. It gives the offset.
func (t *Topic) Write(ctx context.Context, record kafka.Record) (int64, error) {
	leader := t.leaders[record.Partition]
	// A leader that can't be reached now is a plain no, where a failed write would leave a doubt.
	if _, err := callLeader[*kmsg.MetadataResponse](ctx, t, leader, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}); err != nil {
		return 0, &Refused{t.explain(err, "write to")}
	}
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, int32(t.reader.settings.Attempt().Milliseconds()) //nolint:gosec // It is seconds.
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: t.Name, TopicID: t.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: record.Partition, Records: batch.Single(record)}},
	}}
	response, err := callLeader[*kmsg.ProduceResponse](ctx, t, leader, request)
	switch {
	case err != nil:
		return 0, t.explain(err, "write to")
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	refusal := kerr.TypedErrorForCode(answer.ErrorCode)
	switch words, refused := refusals[refusal]; {
	case refusal == nil:
		return answer.BaseOffset, nil
	case words != "":
		return 0, &Refused{errors.New(words)}
	case refused:
		return 0, &Refused{t.explain(refusal, "write to")}
	}
	return 0, errors.New("the broker answered " + refusal.Message)
}
