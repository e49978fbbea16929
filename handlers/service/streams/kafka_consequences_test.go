package streams

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/impact"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
)

// This is about consequences, and is here because it takes the clusters of two brokers that this package has.
func TestOnKafkaConsequencesCountOneCopyAndTheReplicasInSync(t *testing.T) {
	c, _ := kafkatest.Pair(t)
	t.Parallel()
	ctx, prefix, console := t.Context(), kafkatest.Prefix(), kafkatest.Open(t, c.Properties(kafkatest.Admin))
	whole, lagging := prefix+"whole", prefix+"lagging"
	c.CreateTopic(t, kafkatest.Topic{Name: whole, Partitions: 1, Replicas: []int32{1, 2}, Configs: map[string]string{"min.insync.replicas": "2"}})
	c.CreateTopic(t, kafkatest.Topic{Name: lagging, Partitions: 1, Replicas: []int32{1}, Configs: map[string]string{"leader.replication.throttled.replicas": "*"}})
	producer := c.Client(t, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableIdempotentWrite(), kgo.RecordRetries(5),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }), kgo.MetadataMinAge(50*time.Millisecond))
	write := func(topic string) error {
		return producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: make([]byte, 500_000)}).FirstErr()
	}
	if err := errors.Join(write(whole), write(lagging), write(lagging), write(lagging), write(lagging), write(lagging), write(lagging), write(lagging)); err != nil {
		t.Fatal(err)
	}
	// A new replica that is throttled stays out of sync. The rate holds only for topics that ask for it.
	must(c.Admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "leader.replication.throttled.rate", Value: new("1")}}, 1))
	kafkatest.Await(t, func() error {
		if values(must(c.Admin.DescribeBrokerConfigs(ctx, 1))[0])["leader.replication.throttled.rate"] != "1" {
			return errors.New("the throttle isn't there")
		}
		return nil
	})
	must(c.Admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{lagging: {0: {1, 2}}}))
	defer c.DeleteTopics(t, lagging)

	size := must(c.Admin.DescribeBrokerLogDirs(ctx, 2, kadm.TopicsSet{whole: {0: {}}})).Size()
	kafkatest.Await(t, func() error {
		state := must(console.Read(ctx, kafka.Scope{Topics: []string{whole, lagging}}))
		in := impact.Input{State: state, Steps: []plan.Step{
			{Action: plan.Delete, Kind: plan.KindTopic, Name: whole, TopicID: state.Topics[whole].ID},
			{Action: plan.Alter, Kind: plan.KindTopic, Name: lagging, TopicID: state.Topics[lagging].ID, Fields: []plan.Field{{Name: kafka.MinInsyncReplicas, After: &plan.Value{Text: "2"}}}},
		}}
		in.Facts = console.Facts(ctx, impact.FactsNeeded(in))
		told := fmt.Sprint(impact.Topics(in))
		if !strings.Contains(told, "takes "+humanize.IBytes(uint64(size))) || !strings.Contains(told, "fewer than 2 replicas are in sync on 1 partition") {
			return fmt.Errorf("with a copy of %d bytes, it is told that %s", size, told)
		}
		return nil
	})
	c.Configure(t, lagging, kafka.MinInsyncReplicas, "2")
	kafkatest.Await(t, func() error {
		if err := write(lagging); !errors.Is(err, kerr.NotEnoughReplicas) {
			return fmt.Errorf("a write gets %w", err)
		}
		return nil
	})
}
