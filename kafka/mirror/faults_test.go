package mirror

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

func (f *fake) fail(key kmsg.Key, err *kerr.Error, count int, partitions ...int32) *kfake.FaultHandle {
	return f.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: count, Partitions: partitions})
}

func (f *fake) hangUp(key kmsg.Key) {
	f.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
}

func (w *world) update(worker *Worker, control kafka.StreamControl) {
	w.t.Helper()
	w.orders.Control = control
	if err := worker.Update(w.t.Context(), w.orders); err != nil {
		w.t.Fatal(err)
	}
}

// A timed-out append is written all the same, so this also shows that retries are recognised.
func TestPassingFaultsLoseAndRepeatNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w, dice := newWorld(t, partitioning, 6), rand.New(rand.NewPCG(5, 1))
		worker := w.start()
		faults := []func(){
			w.source.ShufflePartitionLeaders, w.destination.ShufflePartitionLeaders,
			func() { w.source.hangUp(kmsg.Fetch) },
			func() { w.destination.hangUp(kmsg.Produce) },
			func() { w.destination.fail(kmsg.Produce, kerr.RequestTimedOut, 2) },
			func() { w.destination.fail(kmsg.Produce, kerr.NotEnoughReplicas, 3, dice.Int32N(6)) },
			func() { w.source.fail(kmsg.Fetch, kerr.KafkaStorageError, 2, dice.Int32N(6)) },
			func() { w.source.fail(kmsg.OffsetCommit, kerr.CoordinatorLoadInProgress, 1) },
			func() {
				w.source.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, TopLevel: true, Err: kerr.FetchSessionIDNotFound})
			},
			func() {
				w.update(worker, kafka.StreamControl{Paused: []kafka.TopicPartition{{Topic: "in", Partition: dice.Int32N(6)}}})
			},
		}
		for range 150 {
			for range 1 + dice.IntN(8) {
				w.write(1+dice.IntN(20), dice.IntN(600))
			}
			faults[dice.IntN(len(faults))]()
			time.Sleep(time.Duration(dice.IntN(20)) * time.Millisecond)
		}
		w.update(worker, kafka.StreamControl{})
		w.awaitCopied(worker)
		if duplicates := w.check(); duplicates > 0 {
			t.Errorf("%d duplicates", duplicates)
		}
	})
}

func TestAForgottenProducerLosesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w := newWorld(t, partitioning, 3)
		worker := w.start()
		for _, refusal := range []*kerr.Error{kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber, kerr.InvalidProducerEpoch} {
			fault := w.destination.fail(kmsg.Produce, refusal, 1, 1)
			for range 10 {
				w.write(30, 300)
			}
			if w.awaitCopied(worker); fault.Hits() != 1 {
				t.Errorf("%v was answered %d times", refusal, fault.Hits())
			}
		}
		if duplicates := w.check(); duplicates > 0 {
			t.Errorf("%d duplicates", duplicates)
		}
	})
}

func TestARefusedRecordHaltsItsPartitionAtThatRecord(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w := newWorld(t, partitioning, 3)
		for range 4 {
			w.write(100, 100)
		}
		var poisoned atomic.Bool
		for partition := range int32(3) {
			w.destination.Fault(kfake.Fault{
				Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{partition}, Err: kerr.InvalidRecord, Count: -1,
				When: func(request kmsg.Request) bool {
					return poisoned.Load() && slices.ContainsFunc(request.(*kmsg.ProduceRequest).Topics[0].Partitions, func(p kmsg.ProduceRequestTopicPartition) bool {
						return p.Partition == partition && bytes.Contains(p.Records[batch.HeaderSize:], []byte("1 237 \x00"))
					})
				},
			})
		}
		poisoned.Store(true)
		worker := w.start()
		w.awaitCopied(worker, 0, 2)
		w.await(worker, "another try", func(r kafka.StreamReport) bool { return r.Errors > 1 })
		w.write(10, 100)
		halted := w.awaitCopied(worker, 0, 2).Partitions[1]
		if halted.State != kafka.PartitionHalted || halted.Halt.Cause != kafka.HaltRefused || halted.Checkpoint != 237 || !strings.Contains(halted.Problem, "offset 237") {
			t.Errorf("got %+v", halted)
		}
		poisoned.Store(false)
		if after := w.awaitCopied(worker).Partitions[1]; after.State != kafka.PartitionCopying {
			t.Errorf("got %+v", after)
		}
		if duplicates := w.check(); duplicates > 0 || len(w.incidents) != 1 {
			t.Errorf("%d duplicates, incidents %v", duplicates, w.incidents)
		}
	})
}

func TestFailingPartitionsLeaveTheMemoryToTheOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 12)
	for range 30 {
		w.write(1, 200<<10)
	}
	fault := w.destination.fail(kmsg.Produce, kerr.NotEnoughReplicas, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	worker, most := w.start(), int64(0)
	w.await(worker, "partition 0, and a reason for the rest", func(r kafka.StreamReport) bool {
		most = max(most, w.engine.held.Load())
		return len(r.Partitions) == 12 && r.Partitions[0].Checkpoint == 30 && strings.Contains(r.Partitions[5].Problem, "NOT_ENOUGH_REPLICAS")
	})
	// Each fetcher can go over by one fetch, which it holds twice for a moment.
	if most > window+2*lanes*2*largeFetch {
		t.Errorf("held %d MiB of a backlog of 70", most>>20)
	}
	fault.Remove()
	w.awaitCopied(worker)
	w.check()
	w.await(worker, "all memory to be given back", func(kafka.StreamReport) bool { return w.engine.held.Load() == 0 })
	worker.mu.Lock()
	defer worker.mu.Unlock()
	if worker.parked != 0 {
		t.Errorf("%d bytes are still parked", worker.parked)
	}
}

func TestAnUnknownLimitIsFoundByHalving(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 1)
	if err := errors.Join(w.destination.DeleteTopic("out"), w.destination.CreateTopic("out", 1, map[string]string{kafka.MaxMessageBytes: "5000"})); err != nil {
		t.Fatal(err)
	}
	w.destination.fail(kmsg.DescribeConfigs, kerr.TopicAuthorizationFailed, -1)
	w.write(200, 500)
	w.awaitCopied(w.start())
	if duplicates := w.check(); duplicates > 0 {
		t.Errorf("%d duplicates", duplicates)
	}
}

func TestNothingIsWrittenToAnotherCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 1)
	w.job.Stream.DestinationID = "the-approved-one"
	w.write(5, 10)
	report := w.await(w.start(), "the problem", func(r kafka.StreamReport) bool {
		return r.Problem != "" && len(r.Partitions) == 1 && r.Partitions[0].Checkpoint == 0
	})
	if !strings.Contains(report.Problem, "not the-approved-one") || w.destination.PartitionInfo("out", 0).HighWatermark != 0 {
		t.Errorf("got %+v", report)
	}
}

func TestNothingIsWrittenBeforeTheGroupHasTheProducer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 1)
	w.write(5, 10)
	fault := w.source.fail(kmsg.OffsetCommit, kerr.IllegalGeneration, -1)
	worker := w.start()
	if err := fault.Wait(t.Context(), 10); err != nil || worker.Report().Records != 0 {
		t.Fatalf("%v: %+v", err, worker.Report())
	}
	fault.Remove()
	w.awaitCopied(worker)
}

func TestAPausedPartitionThatCannotDrainHoldsUpNoLaterOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 2)
	fault := w.destination.fail(kmsg.Produce, kerr.NotEnoughReplicas, -1, 1)
	w.write(5, 10)
	worker := w.start()
	if err := fault.Wait(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	w.orders.Control.Paused = []kafka.TopicPartition{{Topic: "in", Partition: 1}}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := worker.Update(ctx, w.orders); err == nil || !strings.Contains(err.Error(), "1 partition") {
		t.Errorf("got %v", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	w.orders.Control.Mode = kafka.ModePaused
	if err := worker.Update(ctx, w.orders); err != nil {
		t.Error(err)
	}
}

func TestAPartitionRecoversWhileOthersStillFail(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 6)
	for range 25 {
		w.write(1, 200<<10)
	}
	var faults []*kfake.FaultHandle
	for partition := range int32(6) {
		faults = append(faults, w.destination.fail(kmsg.Produce, kerr.NotEnoughReplicas, -1, partition))
	}
	worker := w.start()
	w.await(worker, "every partition to fail", func(r kafka.StreamReport) bool {
		return len(r.Partitions) == 6 && !slices.ContainsFunc(r.Partitions, func(p kafka.PartitionReport) bool { return !strings.Contains(p.Problem, "REPLICAS") })
	})
	for partition, fault := range faults {
		fault.Remove()
		w.awaitCopied(worker, partition)
	}
	w.check()
}

func TestRecordsAreCopiedWhileTheLedgerCannotBeWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 2)
	w.job.Stream.Groups = []string{"billing"}
	w.write(5, 10)
	worker := w.start()
	w.awaitCopied(worker)
	w.await(worker, "the problem", func(r kafka.StreamReport) bool { return strings.Contains(r.Problem, "has no topic "+kafka.LedgerTopic) })
	w.destination.create(kafka.LedgerTopic, 1)
	w.await(worker, "its end", func(r kafka.StreamReport) bool { return r.Problem == "" })
	if pages := w.destination.PartitionInfos(kafka.LedgerTopic)[0].HighWatermark; pages != 2 {
		t.Errorf("%d pages were written", pages)
	}
}
