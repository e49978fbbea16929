package streams

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
)

// side is a cluster as its applications and operators use it.
type side struct {
	t *testing.T
	// fake is nil for real Kafka.
	fake       *embedded.Cluster
	properties map[string]string
	client     *kgo.Client
	admin      *kadm.Client
	// reading and writing are the logins of streams, if it has them.
	reading, writing *conn.Settings
	// registry is nil if it has none.
	registry *conn.Registry
}

func newSide(t *testing.T, properties map[string]string) *side {
	options := must(kafkatest.Settings(t, properties).FranzOptions(nil))
	client := must(kgo.NewClient(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...))
	t.Cleanup(client.Close)
	return &side{t: t, properties: properties, client: client, admin: kadm.NewClient(client)}
}

func fakeSide(t *testing.T) *side {
	fake := must(embedded.Start(1))
	t.Cleanup(fake.Close)
	s := newSide(t, fake.Properties())
	s.fake = fake
	return s
}

func (s *side) create(partitions int32, topics ...string) {
	if err := must(s.admin.CreateTopics(s.t.Context(), partitions, 1, nil, topics...)).Error(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *side) delete(topic string) {
	must(s.admin.DeleteTopic(s.t.Context(), topic))
	s.client.PurgeTopicsFromClient(topic)
}

func (s *side) write(topic string, partition int32, count int) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Key: []byte(strconv.Itoa(i)), Value: []byte("a record")}
	}
	if err := s.client.ProduceSync(s.t.Context(), records...).FirstErr(); err != nil {
		s.t.Fatal(err)
	}
}

// ends are by partition. There are none if the topic doesn't exist.
func (s *side) ends(topic string) (ends []int64) {
	listed, _ := s.admin.ListEndOffsets(s.t.Context(), topic)
	for partition := int32(0); listed.Error() == nil && int(partition) < len(listed[topic]); partition++ {
		ends = append(ends, listed[topic][partition].Offset)
	}
	return ends
}

func (s *side) comesToHave(topic string, ends ...int64) {
	s.t.Helper()
	kafkatest.Await(s.t, func() error {
		if got := s.ends(topic); !slices.Equal(got, ends) {
			return fmt.Errorf("topic %s ends at %v, not %v", topic, got, ends)
		}
		return nil
	})
}
