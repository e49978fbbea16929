package mirror_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// BenchmarkTranslation copies one backlog with and without a carried group. The cost is far smaller than runs
// differ, so each iteration is a pair of runs, and the ratios come with their standard errors.
func BenchmarkTranslation(b *testing.B) {
	bench := newBench(b)
	for _, c := range []struct {
		name      string
		batchSize int
		records   int
	}{{"large", largeBatch, 6_000_000}, {"tiny", tinyBatch, 3_000_000}, {"compacted", 0, 8_000_000}} {
		b.Run(c.name, func(b *testing.B) {
			load := kafkatest.Load{Records: scaled(c.records), Size: 100, Partitions: benchPartitions}
			var e errand
			if c.batchSize > 0 {
				e = bench.backlog(b, "lz4", c.batchSize, load)
			} else {
				e, load.Records = bench.compactedBacklog(b, load)
			}
			mirror, group := bench.contenders(0)[0], kafkatest.Prefix()+"readers"
			halfway := kadm.Offsets{}
			for partition, end := range bench.source.Ends(b, e.topic) {
				halfway.AddOffset(e.topic, int32(partition), end/2, -1)
			}
			kafkatest.Await(b, func() error { return bench.source.Admin.CommitAllOffsets(b.Context(), group, halfway) })
			// The brokers' own compilers get a run that doesn't count.
			bench.drain(b, mirror, e, load)
			var pairs [][2]figures
			for b.Loop() {
				var pair [2]figures
				for _, carries := range []int{len(pairs) % 2, 1 - len(pairs)%2} {
					e.group = []string{"", group}[carries]
					pair[carries], _ = bench.drain(b, mirror, e, load)
				}
				if ends := bench.destination.Ends(b, kafka.LedgerTopic); ends[0] == 0 {
					b.Fatal("no page of the ledger was written")
				}
				// Or each new console would read the pages of all the earlier runs.
				bench.destination.DeleteTopics(b, kafka.LedgerTopic)
				pairs = append(pairs, pair)
			}
			reportPairs(b, pairs, byteRate, cpuPerGB)
		})
	}
}

func reportPairs(b *testing.B, pairs [][2]figures, units ...string) {
	b.ReportMetric(0, "ns/op")
	count := float64(len(pairs))
	for _, unit := range units {
		var base, mean, squares float64
		for _, pair := range pairs {
			ratio := math.Log(pair[1][unit] / pair[0][unit])
			base, mean, squares = base+pair[0][unit]/count, mean+ratio/count, squares+ratio*ratio
		}
		b.ReportMetric(math.Exp(mean), "ratio-of-"+unit)
		b.Logf("%.2f %s without a group, and %.3f ± %.3f times that with one", base, unit, math.Exp(mean), math.Sqrt((squares/count-mean*mean)/(count-1)))
	}
}

// compactedBacklog is the worst case: compaction has removed a third of the records at random, so a run is about three long.
func (bench *bench) compactedBacklog(b *testing.B, load kafkatest.Load) (_ errand, records int) {
	const samples = 8000
	e := bench.backlog(b, "lz4", largeBatch, kafkatest.Load{Records: samples, Size: load.Size, Partitions: load.Partitions})
	values := bench.source.Read(b, e.topic)[0]
	producer := bench.source.Client(b, kgo.DefaultProduceTopic(e.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(largeBatch), kgo.MaxBufferedRecords(200_000))
	dice := rand.New(rand.NewPCG(1, 1))
	for i := range load.Records {
		key := []byte("overwritten")
		if dice.IntN(3) > 0 {
			key = fmt.Append(nil, i)
			records++
		}
		producer.Produce(b.Context(), &kgo.Record{Partition: int32(i % load.Partitions), Key: key, Value: values[dice.IntN(len(values))].Value}, nil)
	}
	if err := producer.Flush(b.Context()); err != nil {
		b.Fatal(err)
	}
	// With the tests' small buffer, the cleaner would need many passes.
	buffer := []kadm.AlterConfig{{Name: "log.cleaner.dedupe.buffer.size", Value: new("33554432")}}
	if answers := must(bench.source.Admin.AlterBrokerConfigs(b.Context(), buffer)); answers[0].Err != nil {
		b.Fatal(answers[0].Err, answers[0].ErrMessage)
	}
	for _, config := range [][2]string{{"min.cleanable.dirty.ratio", "0.001"}, {"segment.ms", "1"}, {"cleanup.policy", "compact"}} {
		bench.source.Configure(b, e.topic, config[0], config[1])
	}
	// One more record in each partition ends the segment that the cleaner can't touch.
	for partition := range int32(load.Partitions) {
		if err := producer.ProduceSync(b.Context(), &kgo.Record{Partition: partition, Key: []byte("last")}).FirstErr(); err != nil {
			b.Fatal(err)
		}
	}
	// A few of the samples have the same key.
	most := records + samples + 2*load.Partitions
	kafkatest.Await(b, func() error {
		time.Sleep(3 * time.Second)
		if records = bench.count(b, e.topic); records > most {
			return fmt.Errorf("the cleaner has left %d records, not %d", records, most)
		}
		return nil
	})
	return e, records
}

func (bench *bench) count(b *testing.B, topic string) (records int) {
	consumer := bench.source.Client(b, kgo.ConsumeTopics(topic))
	defer consumer.Close()
	ends := bench.source.Ends(b, topic)
	for unread := len(ends); unread > 0 && b.Context().Err() == nil; {
		for record := range consumer.PollFetches(b.Context()).RecordsAll() {
			if records++; record.Offset == ends[record.Partition]-1 {
				unread--
			}
		}
	}
	return records
}
