package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/api"
	"kastellan/kafka/kafkatest"
)

const (
	sharedPartitions = 9
	// Each partition of the source has its own keys, whose values count up.
	keysPerPartition = 5
)

// plant is a console that copies nothing itself, its workers, and three streams of a topic that is being written.
type plant struct {
	t                   *testing.T
	source, destination *kafkatest.Cluster
	topic               string
	config, workers     string
	token, workerToken  string
	console             *server
	// written is how many rounds the source has. A round is one record for each partition.
	written     atomic.Int64
	stopWriting func()
	// copied is the highest round that has arrived, by stream and partition of the source.
	copied [2][sharedPartitions]atomic.Int64
}

// plantStreams are those that are followed. The third, "held", is for pausing.
var plantStreams = [2]string{"same", "keyed"}

func newPlant(t *testing.T) *plant {
	p := &plant{t: t, topic: kafkatest.Prefix() + "counts"}
	p.source, p.destination = kafkatest.Pair(t)
	dir := t.TempDir()
	clusters := fmt.Sprintf("clusters: [{name: a, approvals: 0, properties_file: %q}, {name: b, approvals: 0, properties_file: %q}]\n",
		p.source.Brokers[0].PropertiesFile(), p.destination.Brokers[0].PropertiesFile())
	p.config, p.workers = filepath.Join(dir, "kastellan.yaml"), filepath.Join(dir, "worker.yaml")
	p.check(os.WriteFile(p.config, []byte(clusters+"local_worker: false\nlisten: "+must(kafkatest.FreeAddress())), 0o600))
	p.check(os.WriteFile(p.workers, []byte(clusters+"metrics: {listen: '127.0.0.1:0'}"), 0o600))
	p.token, p.workerToken = enrol(t, p.config, "ops", "admin"), operate(t, p.config, "token", "create", "east", "--worker")
	t.Setenv("KASTELLAN_TOKEN", p.workerToken)
	p.source.CreateTopic(t, kafkatest.Topic{Name: p.topic, Partitions: sharedPartitions})

	p.serve()
	spec := "streams:\n"
	for name, more := range map[string]string{"same": "groups: [" + p.topic + "-reader]", "keyed": "partitioning: key", "held": "max-bytes-per-second: 1000000"} {
		p.destination.CreateTopic(t, kafkatest.Topic{Name: p.copyIn(name), Partitions: sharedPartitions})
		spec += fmt.Sprintf("- {name: %s, source: a, topics: [%s], rename: %s, group-id: %[3]s, %s}\n", name, p.topic, p.copyIn(name), more)
	}
	call[api.Spec](t, p.console, http.MethodPut, "/specs/mirror", spec)
	call[api.Change](t, p.console, http.MethodPost, "/changes", `{"spec": "mirror", "cluster": "b", "reason": "A test"}`)
	call[api.Change](t, p.console, http.MethodPost, "/changes/1/apply", "")
	p.console.await(t, 1, ended)
	p.write()
	p.follow()
	return p
}

func (p *plant) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *plant) copyIn(stream string) string { return p.topic + "-" + stream }

func (p *plant) serve() {
	p.console = start(p.t, "serve", "--config", p.config)
	p.console.token = p.token
}

func (p *plant) hire(name string) *server {
	return start(p.t, "worker", "--console", p.console.url, "--config", p.workers, "--name", name)
}

func (p *plant) signal(worker *server, signal syscall.Signal) {
	p.check(worker.Process.Signal(signal))
}

func keyOf(partition int32, round int64) string {
	return fmt.Sprintf("%d/%d", partition, round%keysPerPartition)
}

func parseRecord(key, value []byte) (partition int, round int64) {
	digits, _, _ := strings.Cut(string(key), "/")
	return must(strconv.Atoi(digits)), must(strconv.ParseInt(string(value), 10, 64))
}

// write adds some 20 rounds a second, counted from 1.
func (p *plant) write() {
	client := p.source.Client(p.t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	writing, cancel := context.WithCancel(p.t.Context())
	done := make(chan struct{})
	p.stopWriting = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for round := int64(1); writing.Err() == nil; round++ {
			var records []*kgo.Record
			for partition := range int32(sharedPartitions) {
				records = append(records, &kgo.Record{Topic: p.topic, Partition: partition, Key: []byte(keyOf(partition, round)), Value: strconv.AppendInt(nil, round, 10)})
			}
			if client.ProduceSync(p.t.Context(), records...).FirstErr() != nil {
				return
			}
			p.written.Store(round)
			time.Sleep(50 * time.Millisecond)
		}
	}()
}

func (p *plant) follow() {
	for i, name := range plantStreams {
		client := p.destination.Client(p.t, kgo.ConsumeTopics(p.copyIn(name)))
		go func() {
			for p.t.Context().Err() == nil {
				client.PollFetches(p.t.Context()).EachRecord(func(record *kgo.Record) {
					partition, round := parseRecord(record.Key, record.Value)
					p.copied[i][partition].Store(max(round, p.copied[i][partition].Load()))
				})
			}
		}()
	}
}

// await looks often, since times are taken with it. It says what it last saw if it gives up.
func (p *plant) await(what string, holds func() (bool, any)) {
	p.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if ok, seen := holds(); ok {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting until %s: %+v", what, seen)
		}
	}
}

// reaches waits until both copies have a round of every partition.
func (p *plant) reaches(round int64) {
	p.t.Helper()
	p.await(fmt.Sprint("both copies have round ", round), func() (bool, any) {
		var have []int64
		for i := range plantStreams {
			for partition := range sharedPartitions {
				have = append(have, p.copied[i][partition].Load())
			}
		}
		return slices.Min(have) >= round, have
	})
}

// recovers logs how long it takes from an event until records that were written after it have arrived from every partition.
func (p *plant) recovers(event string, happen func()) {
	p.t.Helper()
	began := time.Now()
	happen()
	p.reaches(p.written.Load() + 2)
	p.t.Logf("%s: every partition flows after %.1f s", event, time.Since(began).Seconds())
}

func (p *plant) stream(name string) api.Stream {
	return call[api.Stream](p.t, p.console, http.MethodGet, "/streams/"+name, "")
}

// sharedBy waits until the console shows both streams running, with their partitions among just these workers.
func (p *plant) sharedBy(workers ...string) {
	p.t.Helper()
	for _, name := range plantStreams {
		p.await(fmt.Sprint(name, " is shared by ", workers), func() (bool, any) {
			stream, owners := p.stream(name), []string{}
			for _, partition := range stream.Partitions {
				owners = append(owners, partition.Worker)
			}
			slices.Sort(owners)
			return stream.State == "running" && len(owners) == sharedPartitions && slices.Equal(slices.Compact(owners), workers), stream
		})
	}
}

// settled waits until the streams' checkpoints have passed what is written now.
func (p *plant) settled() {
	p.t.Helper()
	written := p.written.Load()
	for _, name := range append(plantStreams[:], "held") {
		p.await(name+" has caught up", func() (bool, any) {
			stream := p.stream(name)
			behind := func(p api.StreamPartition) bool { return p.Checkpoint == nil || *p.Checkpoint < written }
			return len(stream.Partitions) == sharedPartitions && !slices.ContainsFunc(stream.Partitions, behind), stream
		})
	}
}

// verify reads the copies with Kafka's Java consumer.
func (p *plant) verify() {
	p.t.Helper()
	written := p.written.Load()
	for _, name := range append(plantStreams[:], "held") {
		last, highest, homes := map[string]int64{}, map[string]int64{}, map[string]int{}
		seen, count := map[[2]int64]bool{}, 0
		for number, records := range p.destination.Read(p.t, p.copyIn(name)) {
			for _, record := range records {
				partition, round := parseRecord(record.Key, record.Value)
				key := string(record.Key)
				if home, known := homes[key]; known && home != number || name != "keyed" && number != partition || round > highest[key]+keysPerPartition {
					p.t.Fatalf("%s: partition %d has key %s with %d after %d", name, number, key, round, highest[key])
				}
				last[key], highest[key], homes[key], seen[[2]int64{int64(partition), round}] = round, max(highest[key], round), number, true
				count++
			}
		}
		for partition := range int32(sharedPartitions) {
			for round := written - keysPerPartition + 1; round <= written; round++ {
				if key := keyOf(partition, round); last[key] != round {
					p.t.Errorf("%s: the last value of key %s is %d, not %d", name, key, last[key], round)
				}
			}
		}
		if int64(len(seen)) != written*sharedPartitions {
			p.t.Errorf("%s has %d of the %d records", name, len(seen), written*sharedPartitions)
		}
		p.t.Logf("%s: %d records, of which %d came twice", name, len(seen), count-len(seen))
	}
}
