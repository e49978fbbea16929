package mirror_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
)

// inFlight slows the destination's answers, so that whatever happens finds batches on their way.
func (r *rig) inFlight() { r.writing.Delay(60 * time.Millisecond) }

// shortSession is for tests that wait for a dead member to be put out of the group.
const shortSession = 6 * time.Second

// Covers brooklin #809 (many duplicates after a restart), as does the next test.
func TestACleanStopMakesNoDuplicates(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.feed()
		r.inFlight()
		for range 2 {
			r.start()
			r.flow()
			r.stop()
			r.awaitMembers(0)
		}
		process := r.spawn(t)
		r.flow()
		terminate(t, process)
		r.start()
		r.finishExactly()
	})
}

// awaitUncheckpointed waits for a moment at which a kill would leave records to be copied again.
func (r *rig) awaitUncheckpointed() {
	kafkatest.Await(r.t, func() error {
		for _, topic := range r.topics() {
			if sum(r.destination.Ends(r.t, copyOf(topic))) <= sum(r.checkpoints(topic)) {
				return fmt.Errorf("nothing of %s is copied past its checkpoints", topic)
			}
		}
		return nil
	})
}

func TestAKillReplaysOnlyFromTheCheckpoint(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.Options.SessionTimeout, r.Options.CommitEvery = shortSession, 2*time.Second
		r.feed()
		r.inFlight()
		process := r.spawn(t)
		r.flow()
		r.awaitUncheckpointed()
		process.Kill()
		checkpoints := map[string][]int64{}
		for _, topic := range r.topics() {
			checkpoints[topic] = r.checkpoints(topic)
		}
		r.Options.SessionTimeout = time.Minute
		r.start()
		r.flow()
		for topic, repeated := range r.finish() {
			for _, record := range repeated {
				if record.Offset < checkpoints[topic][record.Partition] {
					t.Fatalf("%s: %s came again, though the checkpoints were %d", topic, describe(record), checkpoints[topic])
				}
			}
		}
	})
}

func TestCutConnections(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.feed()
		r.inFlight()
		r.start()
		for _, link := range []*kafkatest.Link{r.reading, r.writing, r.reading, r.writing} {
			r.flow()
			if link.Cut() == 0 {
				t.Fatal("the worker has no connection through the proxy")
			}
		}
		r.flow()
		r.finish()
	})
}

func TestALostAnswerMakesNoDuplicates(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.feed()
		r.inFlight()
		r.start()
		for round := range int64(3) {
			r.flow()
			r.writing.LoseAnswers(kmsg.Produce, 2)
			r.reading.LoseAnswers(kmsg.Fetch, 1)
			r.reading.LoseAnswers(kmsg.OffsetCommit, 1)
			kafkatest.Await(t, func() error {
				if written, read := r.writing.Lost.Load(), r.reading.Lost.Load(); min(written, read) < 2*(round+1) {
					return fmt.Errorf("only %d and %d answers are lost", written, read)
				}
				return nil
			})
		}
		r.flow()
		r.finishExactly()
	})
}

func TestConnectionsThatFallSilent(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		r.Options.SessionTimeout = shortSession
		r.Source["request.timeout.ms"], r.Destination["request.timeout.ms"] = "3000", "3000"
		r.feed()
		r.start()
		for _, link := range []*kafkatest.Link{r.writing, r.reading} {
			r.flow()
			// The connections that are open stay dead, and only a timeout can tell.
			link.BlackHole()
			link.Heal()
		}
		r.flow()
		r.finish()
	})
}

func TestLeadersMoveOnEitherSide(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.feed(1, 2)
		r.inFlight()
		r.start()
		for _, leader := range []int32{2, 1} {
			r.flow()
			for _, topic := range r.topics() {
				r.source.MoveLeaders(t, topic, leader)
			}
			r.flow()
			for _, topic := range r.copies() {
				r.destination.MoveLeaders(t, topic, leader)
			}
		}
		r.flow()
		r.finish()
	})
}

func TestTwoWorkersShareAStream(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.feed()
		r.inFlight()
		first := r.start()
		r.flow()
		awaitShares := func(workers ...*mirror.Worker) {
			kafkatest.Await(t, func() error {
				for i, worker := range workers {
					if share := worker.Report().Partitions; len(share) != 4/len(workers) || worker.Report().Records == 0 {
						return fmt.Errorf("worker %d of %d has %+v", i+1, len(workers), share)
					}
				}
				return nil
			})
			r.flow()
		}
		second := r.start()
		awaitShares(first, second)
		r.worker = first
		r.stop()
		awaitShares(second)
		r.finishExactly()
	})
}

func TestAFrozenWorkerCannotOverwriteNewerValues(t *testing.T) {
	bothWays(t, testAFrozenWorker)
}

func testAFrozenWorker(t *testing.T, r *rig) {
	// By key, two of the bundles have two partitions, and all write every partition of the copy.
	const partitions, keys = 10, 100
	topic := r.plainRoute("state", partitions)
	set := func(value string) {
		var records []kafkatest.Record
		for key := range int32(keys) {
			records = append(records, kafkatest.Record{Partition: key % partitions, Key: fmt.Append(nil, "state-", key), Value: []byte(value)})
		}
		r.send(topic, records...)
	}
	r.Options.SessionTimeout = shortSession
	frozen, late := r.spawn(t), r.writing
	set("first")
	r.catchUp(topic)
	// The partitions are on two brokers, and a write to each has left the worker when it freezes.
	late.Hold(kmsg.Produce)
	set("stale")
	kafkatest.Await(t, func() error {
		if held := late.Held.Load(); held < 2 {
			return fmt.Errorf("%d writes are on their way", held)
		}
		return nil
	})
	send(t, frozen, syscall.SIGSTOP)
	r.awaitMembers(0)

	r.connect(kafkatest.Admin)
	r.Options.SessionTimeout = time.Minute
	// The frozen worker's partitions go to two others.
	r.start()
	r.start()
	r.awaitMembers(2)
	set("newest")
	r.catchUp(topic)
	late.Heal()
	send(t, frozen, syscall.SIGCONT)
	r.awaitMembers(3)
	r.write(topic, 1)
	r.catchUp(topic)
	terminate(t, frozen)
	r.finish()
	last := map[string]string{}
	for _, record := range slices.Concat(r.destination.Read(t, copyOf(topic))...) {
		last[string(record.Key)] = string(record.Value)
	}
	for key := range keys {
		if value := last[fmt.Sprint("state-", key)]; value != "newest" {
			t.Errorf("key %d ends with the value %q", key, value)
		}
	}
}
