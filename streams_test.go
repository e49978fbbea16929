package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/api"
	"kastellan/kafka/kafkatest"
)

const numberedPartitions = 3

func connect(t *testing.T, broker *kafkatest.Broker, options ...kgo.Opt) *kgo.Client {
	base := must(kafkatest.Settings(t, broker.Properties(kafkatest.Admin)).FranzOptions(nil))
	client := must(kgo.NewClient(append(base, options...)...))
	t.Cleanup(client.Close)
	return client
}

// writeNumbered writes 0, 1, 2 and so on to each partition, until stop is called. That gives how many each has.
func writeNumbered(t *testing.T, client *kgo.Client, topic string) (stop func() int) {
	writing, cancel := context.WithCancel(t.Context())
	next := make(chan int, 1)
	go func() {
		number := 0
		defer func() { next <- number }()
		for ; writing.Err() == nil; number++ {
			var records []*kgo.Record
			for partition := range int32(numberedPartitions) {
				records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(strconv.Itoa(number))})
			}
			if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
				return
			}
		}
	}()
	return func() int {
		cancel()
		return <-next
	}
}

// tally follows a copy. Seen is how many numbers each partition has had, all in order.
type tally struct {
	client   *kgo.Client
	seen     [numberedPartitions]int
	repeated int
}

func (y *tally) readUpTo(t *testing.T, count int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for min(y.seen[0], y.seen[1], y.seen[2]) < count {
		if ctx.Err() != nil {
			t.Fatalf("the copy has %v of %d", y.seen, count)
		}
		y.client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			switch number := must(strconv.Atoi(string(record.Value))); {
			case number < y.seen[record.Partition]:
				y.repeated++
			case number > y.seen[record.Partition]:
				t.Fatalf("partition %d has %d before %d", record.Partition, number, y.seen[record.Partition])
			default:
				y.seen[record.Partition]++
			}
		})
	}
}

func TestAStreamSurvivesAStopAndAKill(t *testing.T) {
	source, destination := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Shared(t, kafkatest.NoAuthorizer)
	topic, config := kafkatest.Prefix()+"numbers", filepath.Join(t.TempDir(), "kastellan.yaml")
	text := fmt.Sprintf("listen: 127.0.0.1:0\nmetrics: {listen: '127.0.0.1:0'}\nclusters: [{name: a, approvals: 0, properties_file: %q}, {name: b, approvals: 0, properties_file: %q}]",
		source.PropertiesFile(), destination.PropertiesFile())
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	token := enrol(t, config, "ops", "admin")
	serve := func() *server {
		s := start(t, "serve", "--config", config)
		s.token = token
		return s
	}
	producer := connect(t, source, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	must(kadm.NewClient(producer).CreateTopic(t.Context(), numberedPartitions, 1, nil, topic))
	copied := tally{client: connect(t, destination, kgo.ConsumeTopics(topic), kgo.MetadataMinAge(100*time.Millisecond))}

	s := serve()
	call[api.Spec](t, s, http.MethodPut, "/specs/mirror", fmt.Sprintf("streams: [{name: numbers, source: a, topics: [%s]}]", topic))
	call[api.Change](t, s, http.MethodPost, "/changes", `{"spec": "mirror", "cluster": "b", "reason": "A test"}`)
	call[api.Change](t, s, http.MethodPost, "/changes/1/apply", "")
	stop := writeNumbered(t, producer, topic)
	copied.readUpTo(t, 100)
	s.stop(t)
	atStop := int(must(kadm.NewClient(producer).ListEndOffsets(t.Context(), topic))[topic][0].Offset)
	s = serve()
	copied.readUpTo(t, atStop+100)
	if copied.repeated > 0 {
		t.Errorf("a clean stop repeated %d records", copied.repeated)
	}

	if err := s.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = s.Wait()
	s = serve()
	written := stop()
	copied.readUpTo(t, written)
	t.Logf("the kill repeated %d of %d records", copied.repeated, numberedPartitions*written)

	metrics := regexp.MustCompile(`http://\S+`).FindString(must(s.output.ReadString('\n')))
	kafkatest.Await(t, func() error {
		if series := fetch(t, metrics); !strings.Contains(series, `kastellan_stream_lag_records{stream="numbers"} 0`) {
			return fmt.Errorf("%s has %s", metrics, series)
		}
		return nil
	})
	if stream := call[api.Stream](t, s, http.MethodGet, "/streams/numbers", ""); len(stream.Partitions) != numberedPartitions || stream.State != "running" {
		t.Errorf("the stream is %+v", stream)
	}
	s.stop(t)
}
