package mirror_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

const benchPartitions = 8

// The Java producer's batch.size, which counts compressed bytes. Tiny is a few records of 100 B, or one of 1 KB.
const largeBatch, tinyBatch = 256 << 10, 512

// backlog fills a new topic of the source, which is deleted when the case ends.
func (bench *bench) backlog(b *testing.B, codec string, batchSize int, load kafkatest.Load) errand {
	b.Helper()
	e := errand{topic: kafkatest.Prefix() + "events", partitions: load.Partitions, partitioning: kafka.ByIdentity, codec: codec, linger: 20 * time.Millisecond}
	bench.source.CreateTopic(b, kafkatest.Topic{Name: e.topic, Partitions: e.partitions})
	b.Cleanup(func() {
		if _, err := bench.source.Admin.DeleteTopic(context.WithoutCancel(b.Context()), e.topic); err != nil {
			b.Error(err)
		}
	})
	buffer := max(32<<20, 2*batchSize*load.Partitions)
	configs := map[string]string{"compression.type": codec, "batch.size": strconv.Itoa(batchSize), "buffer.memory": strconv.Itoa(buffer), "linger.ms": "1000"}
	if batchSize == tinyBatch {
		// Each open batch holds its codec's buffers too.
		configs["buffer.memory"] = "1000000"
	}
	bench.source.Producer(b, configs).Fill(b, e.topic, load)
	return e
}

func scaled(count int) int { return max(1, int(float64(count)**scale)) }

// BenchmarkThroughput has each mirror copy the same backlog. Each iteration is a round of both.
func BenchmarkThroughput(b *testing.B) {
	bench, warm := newBench(b), map[string]bool{}
	for _, c := range []struct {
		name         string
		partitioning kafka.Partitioning
		batchSize    int
		// records is the backlog for each size of value.
		records map[int]int
	}{
		{"large", kafka.ByIdentity, largeBatch, map[int]int{100: 6_000_000, 1000: 1_200_000}},
		{"tiny", kafka.ByIdentity, tinyBatch, map[int]int{100: 2_000_000, 1000: 400_000}},
		{"key", kafka.ByKey, largeBatch, map[int]int{100: 5_000_000, 1000: 1_000_000}},
	} {
		for _, size := range []int{100, 1000} {
			for _, codec := range []string{"lz4", "zstd"} {
				b.Run(fmt.Sprintf("%s-%dB-%s", c.name, size, codec), func(b *testing.B) {
					load := kafkatest.Load{Records: scaled(c.records[size]), Size: size, Partitions: benchPartitions}
					if size == 1000 && codec == "lz4" && c.batchSize == largeBatch {
						// MirrorMaker 2 is quickest here, and needs as long to warm up as elsewhere.
						load.Records *= 2
					}
					e := bench.backlog(b, codec, c.batchSize, load)
					if e.partitioning = c.partitioning; !warm[codec] {
						// The brokers' own compilers get a run that doesn't count.
						bench.drain(b, bench.contenders(0)[0], e, load)
						warm[codec] = true
					}
					bench.race(b, e, load)
				})
			}
		}
	}
}

func (bench *bench) race(b *testing.B, e errand, load kafkatest.Load) {
	rounds := results{}
	// By key, the first run says where the records belong, and every other must agree.
	var wanted []int64
	if e.partitioning == kafka.ByIdentity {
		wanted = bench.source.Ends(b, e.topic)
	}
	for b.Loop() {
		for _, mirror := range bench.contenders(len(rounds[ours])) {
			result, ends := bench.drain(b, mirror, e, load)
			if wanted == nil {
				wanted = ends
			}
			if !slices.Equal(ends, wanted) {
				b.Fatalf("%s filled the partitions with %d records, not %d", mirror.name, ends, wanted)
			}
			rounds[mirror.name] = append(rounds[mirror.name], result)
		}
	}
	b.Logf("%d records, each stored in %.1f bytes", load.Records, storedEach(b, bench.source, e.topic, load))
	rounds.report(b, []string{byteRate, cpuPerGB, peak}, recordRate, mirrorCores, compilerCores, sourceCores, destinationCores, stored, window)
}

// BenchmarkMemory shows our peak with a backlog, with ten times that, and over 1,000 partitions.
func BenchmarkMemory(b *testing.B) {
	bench := newBench(b)
	for _, c := range []struct {
		name                           string
		records, partitions, batchSize int
	}{
		{"backlog-1x", 300_000, benchPartitions, largeBatch},
		{"backlog-10x", 3_000_000, benchPartitions, largeBatch},
		{"1000-partitions", 1_000_000, 1000, 64 << 10},
	} {
		b.Run(c.name, func(b *testing.B) {
			load := kafkatest.Load{Records: scaled(c.records), Size: 1000, Partitions: c.partitions}
			e := bench.backlog(b, "lz4", c.batchSize, load)
			for _, e.partitioning = range partitionings {
				b.Run(string(e.partitioning), func(b *testing.B) {
					rounds := results{}
					for b.Loop() {
						result, _ := bench.drain(b, bench.contenders(0)[0], e, load)
						rounds[ours] = append(rounds[ours], result)
					}
					rounds.report(b, []string{peak}, byteRate, cpuPerGB)
				})
			}
		})
	}
}

// BenchmarkDelay times records of 1 KB from the source's producer to the destination's consumer, at a steady rate.
func BenchmarkDelay(b *testing.B) {
	bench, rounds := newBench(b), results{}
	for b.Loop() {
		for _, mirror := range bench.contenders(len(rounds[ours])) {
			rounds[mirror.name] = append(rounds[mirror.name], bench.timeRecords(b, mirror))
		}
	}
	rounds.report(b, []string{tailDelay, medianDelay}, recordRate, mirrorCores, compilerCores, sourceCores, destinationCores, peak)
}

func (bench *bench) timeRecords(b *testing.B, mirror contender) figures {
	const perSecond, size, samples = 5000, 1000, 1000
	warmUp, timed := scaled(25*perSecond), scaled(15*perSecond)
	e := bench.backlog(b, "lz4", largeBatch, kafkatest.Load{Records: samples, Size: size, Partitions: benchPartitions})
	// Lingering buys throughput with delay, so here MirrorMaker 2 doesn't.
	e.linger = 0
	values := slices.Concat(bench.source.Read(b, e.topic)...)
	bench.destination.CreateTopic(b, kafkatest.Topic{Name: e.topic, Partitions: e.partitions})
	process := mirror.start(b, e)
	bench.awaitCopied(b, process, e, samples)
	producer := bench.source.Client(b, kgo.DefaultProduceTopic(e.topic), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	consumer := bench.destination.Client(b, kgo.ConsumeTopics(e.topic))
	began := time.Now()
	ctx, cancel := context.WithTimeout(b.Context(), time.Duration(warmUp+timed)*time.Second/perSecond+2*time.Minute)
	defer cancel()
	go func() {
		for sent := 0; sent < warmUp+timed && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			for due := min(warmUp+timed, int(time.Since(began).Seconds()*perSecond)); sent < due; sent++ {
				stamp := []kgo.RecordHeader{{Key: "sent", Value: binary.BigEndian.AppendUint64(nil, uint64(time.Since(began)))}}
				producer.Produce(ctx, &kgo.Record{Key: values[sent%samples].Key, Value: values[sent%samples].Value, Headers: stamp}, nil)
			}
		}
	}()
	var delays []float64
	var first reading
	for len(delays) < warmUp+timed {
		fetches := consumer.PollFetches(ctx)
		if err := cmp.Or(ctx.Err(), fetches.Err()); err != nil {
			b.Fatalf("after %d records from %s: %v", len(delays), mirror.name, err)
		}
		now := time.Since(began)
		for record := range fetches.RecordsAll() {
			if len(record.Headers) > 0 {
				delays = append(delays, float64(now-time.Duration(binary.BigEndian.Uint64(record.Headers[0].Value)))/1e6)
			}
		}
		if len(delays) >= warmUp && first.at.IsZero() {
			first = bench.read(process, int64(len(delays)))
		}
	}
	result := between(first, bench.read(process, int64(len(delays))), size)
	delays = slices.Sorted(slices.Values(delays[warmUp:]))
	result[medianDelay], result[tailDelay], result[peak] = delays[len(delays)/2], delays[len(delays)*99/100], peakMiB(process.Pid)
	process.Kill()
	producer.Close()
	consumer.Close()
	bench.destination.DeleteTopics(b, e.topic)
	return result
}
