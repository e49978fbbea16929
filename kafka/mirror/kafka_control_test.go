package mirror_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// awaitBacklog waits until each partition of the source has got more records.
func (r *rig) awaitBacklog() {
	r.t.Helper()
	for _, topic := range r.topics() {
		before := r.source.Ends(r.t, topic)
		kafkatest.Await(r.t, func() error {
			for partition, end := range r.source.Ends(r.t, topic) {
				if end == before[partition] {
					return fmt.Errorf("partition %d of %s gets no records", partition, topic)
				}
			}
			return nil
		})
	}
}

func TestAFullPauseAndResume(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.feed()
		r.inFlight()
		r.start()
		for _, restart := range []bool{false, true} {
			r.flow()
			r.pause()
			checkpointed := map[string]int64{}
			for _, topic := range r.topics() {
				checkpointed[topic] = sum(r.checkpoints(topic))
			}
			if restart {
				r.stop()
				r.start()
			}
			r.awaitState(r.topics()[0], 0, kafka.PartitionPaused)
			r.awaitBacklog()
			r.awaitMembers(1)
			for topic, want := range checkpointed {
				if copied := sum(r.destination.Ends(t, copyOf(topic))); copied != want {
					t.Fatalf("%s was paused with %d records checkpointed, and %d are copied", topic, want, copied)
				}
			}
			r.resume()
		}
		r.flow()
		r.finishExactly()
	})
}

func TestPausingChosenPartitions(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		topic := r.plainRoute("orders", 3)
		r.write(topic, 10)
		r.start()
		r.catchUp(topic)
		r.control(kafka.StreamControl{Mode: kafka.ModeRunning, Paused: []kafka.TopicPartition{{Topic: topic, Partition: 0}}})
		for _, end := range []int64{20, 30} {
			r.write(topic, 10)
			r.awaitCheckpoint(topic, 1, end)
			r.awaitCheckpoint(topic, 2, end)
		}
		if copied := sum(r.destination.Ends(t, copyOf(topic))); copied != 10+30+30 {
			t.Errorf("%d records are copied", copied)
		}
		kafkatest.Await(t, func() error {
			if paused := r.awaitState(topic, 0, kafka.PartitionPaused); paused.Lag() != 20 || paused.Checkpoint != 10 {
				return fmt.Errorf("the paused partition is reported as %+v", paused)
			}
			return nil
		})
		r.resume()
		r.finishExactly()
	})
}

func TestKafkasGroupToolShowsAndMovesTheCheckpoints(t *testing.T) {
	t.Parallel()
	r := newRig(t, kafka.ByIdentity)
	topic, tool := r.plainRoute("orders", 2), r.source.Brokers[0]
	r.send(topic, append(r.records(0, 10), r.records(1, 2)...)...)
	r.start()
	r.catchUp(topic)
	r.pause()
	r.write(topic, 7)
	described := tool.Run(t, kafkatest.GroupsTool, "--describe", "--group", r.Stream.GroupID)
	for _, figures := range []string{"0 +10 +17 +7", "1 +2 +9 +7"} {
		// The partition, its checkpoint, its end and its lag come before the member's id, host and client id.
		if !regexp.MustCompile(topic + " +" + figures + ` +\S+ +/127.0.0.1 +` + r.reading.ClientID).MatchString(described) {
			t.Errorf("no member has %s in\n%s", figures, described)
		}
	}
	r.stop()

	// That is back for one partition, and forward for the other.
	tool.Run(t, kafkatest.GroupsTool, "--reset-offsets", "--group", r.Stream.GroupID, "--topic", topic, "--to-offset", "5", "--execute")
	r.Orders.Control.Mode, r.Orders.Routes[0].Checkpointed = kafka.ModeRunning, 2
	r.start()
	r.catchUp(topic)
	source := r.source.Read(t, topic)
	r.wantCopy(topic, [][]kafkatest.Record{slices.Concat(source[0][:10], source[0][5:]), slices.Concat(source[1][:2], source[1][5:])})
}

// wantCopy checks that each partition of a copy by identity holds just these records, repeats included.
func (r *rig) wantCopy(topic string, wanted [][]kafkatest.Record) {
	r.t.Helper()
	numbers := func(records []kafkatest.Record) (numbers []string) {
		for _, record := range records {
			numbers = append(numbers, string(record.Headers[0].Value))
		}
		return numbers
	}
	for partition, copied := range r.destination.Read(r.t, copyOf(topic)) {
		if !slices.EqualFunc(copied, wanted[partition], func(a, b kafkatest.Record) bool { return content(a) == content(b) }) {
			r.t.Fatalf("partition %d of %s has the records\n%s, not\n%s", partition, copyOf(topic), numbers(copied), numbers(wanted[partition]))
		}
	}
}

// A slow machine only makes it easier to stay under the limit.
func TestTheRateLimitHoldsBack(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		const rate, batches = 300_000, 12
		// A second's worth may go at once, and a batch for each partition may overshoot it.
		const burst = rate + 2*largeCount*valueSize
		topic := r.plainRoute("orders", 2)
		for range batches {
			r.write(topic, largeCount)
		}
		r.Stream.MaxBytesPerSecond = rate
		began := time.Now()
		r.start()
		kafkatest.Await(t, func() error {
			copied := sum(r.destination.Ends(t, copyOf(topic)))
			if allowed := burst + rate*time.Since(began).Seconds(); float64(copied*valueSize) > allowed {
				t.Fatalf("%d bytes are copied after %s, and %.0f are allowed", copied*valueSize, time.Since(began), allowed)
			}
			if copied < int64(r.numbered) {
				return fmt.Errorf("%d of %d records are copied", copied, r.numbered)
			}
			return nil
		})
		r.finishExactly()
	})
}
