package mirror

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
)

// fake is an embedded cluster with a client. The tests on it inject what a real broker can't be made to do on cue.
type fake struct {
	*embedded.Cluster
	t        *testing.T
	id       string
	settings conn.Settings
	client   *kgo.Client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFake(t *testing.T, brokers int) *fake {
	f := &fake{Cluster: must(embedded.Start(brokers)), t: t}
	t.Cleanup(f.Close)
	f.settings = must(conn.FromProperties(f.Properties()))
	f.client = f.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	f.id = *must(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), f.client)).ClusterID
	return f
}

func (f *fake) connect(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(must(f.settings.FranzOptions(nil)), options...)...))
	f.t.Cleanup(client.Close)
	return client
}

func (f *fake) create(topic string, partitions int32) {
	if err := f.CreateTopic(topic, partitions, nil); err != nil {
		f.t.Fatal(err)
	}
}

// world is topic "in" on one cluster, mirrored to "out" on another. Each record's value starts with its partition and its number there.
type world struct {
	t                   *testing.T
	source, destination *fake
	job                 Job
	orders              Orders
	engine              *Engine
	written             []int

	mu        sync.Mutex
	incidents []kafka.Incident
}

func newWorld(t *testing.T, partitioning kafka.Partitioning, partitions int32) *world {
	w := &world{t: t, source: newFake(t, 2), destination: newFake(t, 2), written: make([]int, partitions)}
	w.source.create("in", partitions)
	w.destination.create("out", partitions)
	w.engine = NewEngine(Options{SessionTimeout: 6 * time.Second, CommitEvery: 50 * time.Millisecond, LookEvery: 100 * time.Millisecond, RetryEvery: 300 * time.Millisecond})
	w.orders = Orders{Routes: []kafka.Route{{Source: "in", Destination: "out"}}}
	w.job = Job{
		Stream: kafka.Stream{Name: "s", SourceID: w.source.id, DestinationID: w.destination.id, Partitioning: partitioning, GroupID: "g"},
		Source: w.source.settings, Destination: w.destination.settings,
		OnIncident: func(incident kafka.Incident) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.incidents = append(w.incidents, incident)
		},
	}
	return w
}

func (w *world) start() *Worker {
	worker := must(w.engine.Start(w.job, w.orders))
	w.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.t.Context()), time.Second)
		defer cancel()
		_ = worker.Stop(ctx)
	})
	return worker
}

// write adds a batch of records, padded to a size, to each partition.
func (w *world) write(records, size int) {
	var all []*kgo.Record
	for partition := range w.written {
		for range records {
			number := w.written[partition]
			w.written[partition]++
			value := fmt.Appendf(nil, "%d %d ", partition, number)
			value = append(value, make([]byte, max(0, size-len(value)))...)
			all = append(all, &kgo.Record{Topic: "in", Partition: int32(partition), Key: []byte(strconv.Itoa(number % 17)), Value: value})
		}
	}
	if err := w.source.client.ProduceSync(w.t.Context(), all...).FirstErr(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) await(worker *Worker, what string, done func(kafka.StreamReport) bool) kafka.StreamReport {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		report := worker.Report()
		if done(report) {
			return report
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("waited in vain for %s: %+v", what, report)
		}
	}
}

// awaitCopied waits for the checkpoints of the partitions, or of all.
func (w *world) awaitCopied(worker *Worker, partitions ...int) kafka.StreamReport {
	w.t.Helper()
	return w.await(worker, "the copy", func(report kafka.StreamReport) bool {
		copied := map[int]bool{}
		for _, p := range report.Partitions {
			if p.Checkpoint == int64(w.written[p.Partition]) {
				copied[int(p.Partition)] = true
			}
		}
		for _, partition := range partitions {
			if !copied[partition] {
				return false
			}
		}
		return partitions != nil || len(copied) == len(w.written)
	})
}

// check reads the destination. It fails if a record is missing or first seen out of order, and counts the duplicates.
func (w *world) check() (duplicates int) {
	w.t.Helper()
	total := int64(0)
	for _, partition := range w.destination.PartitionInfos("out") {
		total += partition.HighWatermark
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	reader := w.destination.connect(kgo.ConsumeTopics("out"))
	seen, last, counts := map[[2]int]bool{}, map[[2]int]int{}, make([]int, len(w.written))
	for total > 0 && ctx.Err() == nil {
		reader.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			total--
			var partition, number int
			must(fmt.Sscanf(string(record.Value[:min(len(record.Value), 24)]), "%d %d", &partition, &number))
			if seen[[2]int{partition, number}] {
				duplicates++
				return
			}
			path := [2]int{partition, int(record.Partition)}
			if number < last[path] || w.job.Stream.Partitioning == kafka.ByIdentity && path[0] != path[1] {
				w.t.Errorf("record %d of partition %d is after %d in partition %d", number, partition, last[path], record.Partition)
			}
			seen[[2]int{partition, number}], last[path] = true, number
			counts[partition]++
		})
	}
	for partition, count := range counts {
		if count != w.written[partition] {
			w.t.Errorf("partition %d: %d of %d records arrived", partition, count, w.written[partition])
		}
	}
	return duplicates
}

func bothWays(t *testing.T, test func(*testing.T, kafka.Partitioning)) {
	t.Parallel()
	for _, partitioning := range []kafka.Partitioning{kafka.ByIdentity, kafka.ByKey} {
		t.Run(string(partitioning), func(t *testing.T) {
			t.Parallel()
			test(t, partitioning)
		})
	}
}
