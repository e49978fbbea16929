package cluster_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

func TestOnKafkaSchemaIDsAreSampledAtBothEnds(t *testing.T) {
	broker, ctx, topic := kafkatest.Shared(t, kafkatest.Secured), t.Context(), kafkatest.Prefix()+"framed"
	options := must(kafkatest.Settings(t, broker.Properties(kafkatest.Admin)).FranzOptions(nil))
	producer := must(kgo.NewClient(append(options, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.ZstdCompression()))...))
	defer producer.Close()
	must(kadm.NewClient(producer).CreateTopic(ctx, 1, 1, nil, topic))
	framed := func(id uint32) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{0}, id), strings.Repeat("payload", 20)...)
	}
	write := func(count int, key, value []byte) {
		records := make([]*kgo.Record, count)
		for i := range records {
			records[i] = &kgo.Record{Key: key, Value: value}
		}
		must(0, producer.ProduceSync(ctx, records...).FirstErr())
	}
	write(1100, nil, framed(7))
	write(1, nil, framed(99))
	write(1500, []byte("plain"), framed(8))
	write(1, framed(9), nil)
	write(1, nil, binary.BigEndian.AppendUint64(nil, 1_700_000_000_000))

	console := kafkatest.Open(t, broker.Properties(kafkatest.Admin))
	listed := []kafka.Topic{must(console.Read(ctx, kafka.Scope{})).Topics[topic]}
	if got := console.SchemaIDs(ctx, listed)[topic]; !got.Known || !slices.Equal(got.Value, []int{7, 8, 9}) {
		t.Errorf("got %+v", got)
	}
	if got := kafkatest.Open(t, broker.Properties(kafkatest.Limited)).SchemaIDs(ctx, listed)[topic]; got.Known || got.Why == "" || len(got.Value) > 0 {
		t.Errorf("a login with no rights got %+v", got)
	}
}
