package mirror

import (
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
)

func TestAStopAndAStartRepeatNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w := newWorld(t, partitioning, 4)
		for range 3 {
			for range 20 {
				w.write(50, 400)
			}
			worker := w.start()
			w.await(worker, "a first record", func(r kafka.StreamReport) bool { return r.Records > 0 })
			if err := worker.Stop(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		w.awaitCopied(w.start())
		if duplicates := w.check(); duplicates > 0 || len(w.incidents) > 0 {
			t.Errorf("%d duplicates, incidents %v", duplicates, w.incidents)
		}
	})
}

func TestWorkersHandPartitionsOverWithoutRepeats(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w := newWorld(t, partitioning, 6)
		first := w.start()
		w.awaitCopied(first)
		second := w.start()
		w.await(second, "half of the partitions", func(r kafka.StreamReport) bool {
			w.write(5, 100)
			return len(r.Partitions) == 3 && r.Records > 0
		})
		if err := first.Stop(t.Context()); err != nil {
			t.Fatal(err)
		}
		w.write(5, 100)
		w.awaitCopied(second)
		if duplicates := w.check(); duplicates > 0 {
			t.Errorf("%d duplicates", duplicates)
		}
	})
}

func TestAPausedPartitionShowsItsLag(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 2)
	w.write(5, 10)
	worker := w.start()
	w.awaitCopied(worker)
	w.update(worker, kafka.StreamControl{Paused: []kafka.TopicPartition{{Topic: "in", Partition: 1}}})
	w.write(7, 10)
	w.awaitCopied(worker, 0)
	report := w.await(worker, "the lag", func(r kafka.StreamReport) bool { return r.Partitions[1].Lag() == 7 })
	later := time.Now().Add(time.Hour)
	if flowing, paused := report.Partitions[0], report.Partitions[1]; paused.State != kafka.PartitionPaused || paused.Records != 5 ||
		paused.Delay(later).Round(10*time.Minute) != time.Hour || flowing.Delay(later) != 0 {
		t.Errorf("got %+v", report)
	}
}

func TestRoutesComeAndGo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 2)
	routes := w.orders.Routes
	w.orders.Routes = nil
	worker := w.start()
	for range 3 {
		w.write(5, 10)
		w.orders.Routes = routes
		w.update(worker, kafka.StreamControl{})
		w.awaitCopied(worker)
		w.orders.Routes = nil
		if w.update(worker, kafka.StreamControl{}); len(worker.Report().Partitions) > 0 {
			t.Fatalf("got %+v", worker.Report())
		}
	}
	if duplicates := w.check(); duplicates > 0 {
		t.Errorf("%d duplicates", duplicates)
	}
}

func TestLanesShareABrokersPartitions(t *testing.T) {
	for brokers := int32(1); brokers <= 6; brokers++ {
		var counts [lanes]int
		for i := range int32(64) {
			counts[laneOf(0, "orders", i*brokers).number]++
		}
		for _, count := range counts {
			if count == 0 {
				t.Errorf("with %d brokers: %v", brokers, counts)
			}
		}
	}
}

func TestAResetNeverGoesBackBeforeTheStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 1)
	w.write(10, 10)
	w.orders.Routes[0].Starts, w.orders.Routes[0].Checkpointed = []int64{6}, 1
	worker := w.start()
	halted := w.await(worker, "the halt", func(r kafka.StreamReport) bool { return len(r.Partitions) == 1 && r.Partitions[0].Halt != nil }).Partitions[0]
	w.update(worker, kafka.StreamControl{Resets: []kafka.Reset{{TopicPartition: halted.TopicPartition, HaltKey: halted.Halt.Key, To: kafka.FromOldest}}})
	if copied := w.awaitCopied(worker).Records; copied != 4 {
		t.Errorf("%d records were copied", copied)
	}
}

func TestAnotherCopyHaltsEvenWithoutTopicIDs(t *testing.T) {
	worker := &Worker{incidents: newIncidents(nil, 0)}
	f, old := newFeed(kafka.TopicPartition{Topic: "in"}, &flow{destination: "new"}), topic{leaders: make([]leader, 1)}
	f.loaded, f.destination = true, "old"
	if worker.checkTopics(f, old, old); !f.halt.is(kafka.HaltDestinationReplaced) {
		t.Errorf("got %+v", f.halt)
	}
}

func TestASpareWorkerStandsByAndTakesOver(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w := newWorld(t, partitioning, 10)
		w.job.Stream.MaxWorkers = 1
		first := w.start()
		w.awaitCopied(first)
		spare := w.start()
		w.await(spare, "its place in the group", func(kafka.StreamReport) bool {
			_, generation := spare.group.GroupMetadata()
			return generation > 0
		})
		w.write(5, 100)
		if w.awaitCopied(first); len(spare.Report().Partitions) > 0 {
			t.Errorf("the spare worker has %+v", spare.Report())
		}
		if err := first.Stop(t.Context()); err != nil {
			t.Fatal(err)
		}
		w.write(5, 100)
		if w.awaitCopied(spare); w.check() > 0 {
			t.Error("records came twice")
		}
	})
}

func TestPartitioningCanChangeBothWaysWithoutLoss(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 10)
	for _, partitioning := range []kafka.Partitioning{kafka.ByIdentity, kafka.ByKey, kafka.ByKey, kafka.ByIdentity, kafka.ByKey} {
		w.job.Stream.Partitioning = partitioning
		w.write(17, 100)
		worker := w.start()
		w.awaitCopied(worker)
		if err := worker.Stop(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if duplicates := w.check(); duplicates > 0 || len(w.incidents) > 0 {
		t.Errorf("%d duplicates, incidents %v", duplicates, w.incidents)
	}
}

func TestWithNoStartAPartitionWithoutAnOffsetHalts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 1)
	w.job.Stream.Start = kafka.NoStart
	w.write(3, 10)
	worker := w.start()
	report := w.await(worker, "the halt", func(r kafka.StreamReport) bool { return len(r.Partitions) == 1 && r.Partitions[0].Halt != nil })
	halted := report.Partitions[0]
	if report.Records > 0 || !strings.Contains(halted.Problem, "start: none") {
		t.Errorf("got %+v", report)
	}
	w.update(worker, kafka.StreamControl{Resets: []kafka.Reset{{TopicPartition: halted.TopicPartition, HaltKey: halted.Halt.Key, To: kafka.FromOldest}}})
	w.awaitCopied(worker)
	w.check()
}
