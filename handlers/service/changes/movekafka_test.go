package changes_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

// racked is a world on three real brokers. Its tests share the brokers' rates, so they don't run side by side.
type racked struct {
	*world
	kafka *kafkatest.Cluster
	tools *kafkatest.Broker
}

func onRacks(t *testing.T, user string) racked {
	t.Helper()
	c := kafkatest.Racked(t)
	w := newWorld(t, configured(t, "prod", 0, c.Properties(user)))
	// On a busy machine, a real broker can lag by more than a fake's patience.
	w.restartWith(apply.DefaultPatience.Doubted)
	return racked{w, c, c.Brokers[0]}
}

// filled creates a topic with one replica, and 2 MB in its first partition.
func (w racked) filled(name string, partitions int, configs map[string]string) string {
	topic := w.own(name)
	w.kafka.CreateTopic(w.TB, kafkatest.Topic{Name: topic, Partitions: partitions, Configs: configs})
	w.kafka.Producer(w.TB, map[string]string{"batch.size": "16000", "linger.ms": "5"}).Fill(w.TB, topic, kafkatest.Load{Records: 2000, Size: 1000, Partitions: 1})
	return topic
}

// throttles are those that Kafka's config tool shows on the brokers and a topic, sorted and without repeats.
func (w racked) throttles(topic string) string {
	described := w.tools.RunWarm(w.TB, kafkatest.ConfigsTool, "--describe", "--entity-type", "brokers") +
		w.tools.RunWarm(w.TB, kafkatest.ConfigsTool, "--describe", "--topic", topic)
	var set []string
	for line := range strings.Lines(described) {
		if config, _, _ := strings.Cut(strings.TrimSpace(line), " "); strings.Contains(config, ".throttled.") {
			set = append(set, strings.Replace(config, "replication.throttled.", "", 1))
		}
	}
	slices.Sort(set)
	return strings.Join(slices.Compact(set), " ")
}

// wantPlaced takes the number of replicas of each partition, and gives the number on each broker.
func (w racked) wantPlaced(topic string, factors ...int) (load map[int]int) {
	w.TB.Helper()
	kafkatest.Await(w.TB, func() error {
		load = map[int]int{}
		var got []int
		for _, p := range w.tools.Placements(w.TB, topic) {
			racks := map[string]bool{}
			for _, broker := range p.Replicas {
				racks[kafkatest.Racks[broker]] = true
				load[broker]++
			}
			if got = append(got, len(p.Replicas)); len(racks) != min(2, len(p.Replicas)) || len(p.InSync) != len(p.Replicas) || p.Leader != p.Replicas[0] {
				return fmt.Errorf("a partition of %s is %+v", topic, p)
			}
		}
		if !slices.Equal(got, factors) {
			return fmt.Errorf("the partitions of %s have %v replicas, want %v", topic, got, factors)
		}
		return nil
	})
	return load
}

// writer writes numbered records with acks=all, as fast as they are acknowledged.
type writer struct {
	acknowledged atomic.Int64
	stop         func() (records []*kgo.Record)
}

func (w racked) write(topic string, partitions int32) *writer {
	client := w.kafka.Client(w.TB, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	var running sync.WaitGroup
	var stopped atomic.Bool
	var records []*kgo.Record
	result := &writer{stop: func() []*kgo.Record {
		stopped.Store(true)
		running.Wait()
		return records
	}}
	running.Go(func() {
		for i := int32(0); !stopped.Load(); i++ {
			record := &kgo.Record{Topic: topic, Partition: i % partitions, Value: []byte(strconv.Itoa(int(i)))}
			if err := client.ProduceSync(w.Ctx, record).FirstErr(); err != nil {
				w.TB.Errorf("record %d was refused: %v", i, err)
				return
			}
			records = append(records, record)
			result.acknowledged.Add(1)
			time.Sleep(5 * time.Millisecond)
		}
	})
	w.TB.Cleanup(func() { result.stop() })
	return result
}

func (wr *writer) goesOn(tb testing.TB) {
	tb.Helper()
	enough := wr.acknowledged.Load() + 30
	kafkatest.Await(tb, func() error {
		if wr.acknowledged.Load() < enough {
			return errors.New("writes aren't acknowledged")
		}
		return nil
	})
}

func TestOnKafkaTheFactorGoesFromOneToThreeToTwoUnderWrites(t *testing.T) {
	w := onRacks(t, kafkatest.Admin)
	topic := w.filled("NS-orders", 6, nil)
	writes := w.write(topic, 6)
	writes.goesOn(t)

	id := w.startMove(w.proposeMove("shop", "topics: [{name: NS-orders, replication.factor: 3, others: {min.insync.replicas: 3}}]", 50_000))
	w.movesUntil(id, func(m *store.Moving) bool { return m.BytesCopied > 0 })
	writes.goesOn(t)
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.DefaultRate, ""))
	w.endsAs(id, store.StateApplied, "")
	w.wantPlaced(topic, 3, 3, 3, 3, 3, 3)
	writes.goesOn(t)

	w.converge("topics: [{name: NS-orders, replication.factor: 2, others: {min.insync.replicas: 2}}]")
	if load := w.wantPlaced(topic, 2, 2, 2, 2, 2, 2); load[3] != 6 || load[1] < 2 || load[2] < 2 {
		t.Errorf("the brokers have %v replicas", load)
	}
	writes.goesOn(t)

	records := writes.stop()
	read := w.kafka.Read(t, topic)
	for _, record := range records {
		if partition := read[record.Partition]; int(record.Offset) >= len(partition) || string(partition[record.Offset].Value) != string(record.Value) {
			t.Fatalf("record %s, acknowledged at %d of partition %d, is lost", record.Value, record.Offset, record.Partition)
		}
	}
	if total := len(slices.Concat(read...)); total != 2000+len(records) || w.throttles(topic) != "" {
		t.Errorf("%d records were read and %d written, and the throttles are %q", total, 2000+len(records), w.throttles(topic))
	}
	t.Logf("%d records were written meanwhile", len(records))
}

func TestOnKafkaASlowMoveOutlastsARestartAndIsCancelled(t *testing.T) {
	w := onRacks(t, kafkatest.Admin)
	// The topic's own list and a broker's own rate must come back.
	topic := w.filled("NS-logs", 2, map[string]string{replicas.LeaderReplicas: "1:2"})
	w.tools.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--broker", "2", "--add-config", replicas.LeaderRate+"=7777777")
	defer w.tools.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--broker", "2", "--delete-config", replicas.LeaderRate)
	const before, text = "leader.rate=7777777 leader.replicas=1:2", "topics: [{name: NS-logs, replication.factor: 3}]"
	kafkatest.Await(t, func() error {
		if got := w.throttles(topic); got != before {
			return errors.New(got)
		}
		return nil
	})

	const rate = 10_000
	change := w.proposeMove("shop", text, rate)
	w.finds(change, kafka.Note, "topic NS-logs gains 4 replicas: about 3.9 MiB to copy, which takes about 7 minutes at 10 kB/s")
	w.finds(change, kafka.Warning, "a throttle already on broker 2, of 7777777 bytes")
	began := time.Now()
	id := w.startMove(change)
	first := w.movesUntil(id, func(m *store.Moving) bool { return m.PartitionsDone == 1 && m.BytesCopied > 0 })
	if got := w.throttles(topic); !strings.Contains(got, "follower.rate=10000 follower.replicas=0:") || !strings.Contains(got, "leader.rate=10000 leader.replicas=1:2,0:1") {
		t.Errorf("the throttles are %q", got)
	}

	w.restartWith(apply.DefaultPatience.Doubted)
	w.ends(w.proposeMove("other", "topics: [{name: NS-other, replication.factor: 2}]", rate), store.StateApplied, "")
	later := w.movesUntil(id, func(m *store.Moving) bool { return m.BytesCopied > first.BytesCopied })
	// A throttle lets each fetch through whole, and counts it afterwards.
	if most := int64(2*rate*time.Since(began).Seconds()) + 200_000; later.BytesCopied > most {
		t.Errorf("%d bytes were copied, and the throttle allows %d", later.BytesCopied, most)
	}
	t.Logf("%d bytes in %s", later.BytesCopied, time.Since(began))
	if listed := w.tools.RunWarm(t, kafkatest.ReassignTool, "--list"); !strings.Contains(listed, topic+"-0: replicas: 1,") {
		t.Errorf("Kafka lists %s", listed)
	}

	w.NoError(w.CancelMove(w.Ctx, w.Editor, id, ""))
	w.endsAs(id, store.StateFailed, "topic NS-logs has 1 partition with 3 replicas and 1 partition with 1 replica")
	w.wantPlaced(topic, 1, 3)
	if listed := w.tools.RunWarm(t, kafkatest.ReassignTool, "--list"); w.throttles(topic) != before || strings.Contains(listed, topic) {
		t.Errorf("the throttles are %q, and Kafka lists %s", w.throttles(topic), listed)
	}

	w.converge(text)
	if w.wantPlaced(topic, 3, 3); w.throttles(topic) != before || len(w.kafka.Read(t, topic)[0]) != 2000 {
		t.Errorf("the throttles are %q", w.throttles(topic))
	}
}

func TestOnKafkaAMinimumAboveTheOldFactorStopsWritesAsThePlanWarns(t *testing.T) {
	w := onRacks(t, kafkatest.Admin)
	strict := map[string]string{kafka.MinInsyncReplicas: "2"}
	topic, advised := w.filled("NS-strict", 1, strict), w.filled("NS-advised", 1, strict)
	change := w.proposeMove("shop", "topics: [{name: NS-strict, replication.factor: 3}, {name: NS-advised, replication.factor: 3, others: {min.insync.replicas: 1}}]", slowRate)
	w.tells(change, "warning: topic NS-strict refuses writes with acks=all from the start of the move until the new replicas have caught up")
	w.doesNotTell(change, "NS-advised refuses")
	client := w.kafka.Client(t, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.DisableIdempotentWrite(), kgo.RecordRetries(1), kgo.MetadataMinAge(100*time.Millisecond))
	writeGets := func(topic string, want error) {
		t.Helper()
		kafkatest.Await(t, func() error {
			ctx, cancel := context.WithTimeout(w.Ctx, 10*time.Second)
			defer cancel()
			if err := client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr(); !errors.Is(err, want) {
				return fmt.Errorf("a write to %s got %w", topic, err)
			}
			return nil
		})
	}
	writeGets(topic, nil)

	id := w.startMove(change)
	writeGets(topic, kerr.NotEnoughReplicas)
	writeGets(advised, nil)
	unsafe := &kgo.Record{Topic: topic}
	w.NoError(w.kafka.Client(t, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()).ProduceSync(w.Ctx, unsafe).FirstErr())
	if end := w.kafka.Ends(t, topic)[0]; end > unsafe.Offset {
		t.Errorf("consumers can read up to %d, and a write with acks=1 is at %d", end, unsafe.Offset)
	}
	w.finds(w.proposeMove("other", "topics: [{name: NS-strict, replication.factor: 2}]", slowRate), kafka.Error, "is being reassigned already")
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.DefaultRate, ""))
	w.endsAs(id, store.StateApplied, "")
	writeGets(topic, nil)
}

func TestOnKafkaEachRightThatTheLoginLacksShowsInThePlan(t *testing.T) {
	w := onRacks(t, kafkatest.Limited)
	topic := w.own("NS-guarded")
	w.kafka.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	const text = "topics: [{name: NS-guarded, replication.factor: 2}]"
	for _, c := range [][2]string{
		{"--operation DescribeConfigs --topic " + topic + " --operation Describe", "can't see reassignments"},
		{"--operation Describe --cluster", "can't reassign partitions"},
		{"--operation Alter --cluster", "can't throttle the move: broker"},
		{"--operation DescribeConfigs --cluster", "can't throttle the move: broker"},
		{"--operation AlterConfigs --cluster", "can't throttle the move: topic"},
		{"--operation AlterConfigs --topic " + topic, ""},
	} {
		w.tools.RunWarm(t, kafkatest.ACLsTool, append(strings.Fields(c[0]), "--add", "--allow-principal", "User:"+kafkatest.Limited)...)
		kafkatest.Await(t, func() error {
			if errs := w.propose(text).Plan.Findings.Of(kafka.Error); (len(errs) == 0) != (c[1] == "") || len(errs) > 0 && !strings.Contains(errs[0].Message, c[1]) {
				return fmt.Errorf("after %s, the errors are %v", c[0], errs)
			}
			return nil
		})
	}
	w.converge(text)
	w.wantPlaced(topic, 2)
}
