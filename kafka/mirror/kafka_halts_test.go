package mirror_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

func (r *rig) awaitHalt(topic string, partition int32, cause kafka.HaltCause) kafka.Halt {
	r.t.Helper()
	report := r.awaitState(topic, partition, kafka.PartitionHalted)
	if report.Halt == nil || report.Halt.Cause != cause || report.Problem == "" {
		r.t.Fatalf("partition %d of %s should halt as %s, and has %+v: %q", partition, topic, cause, report.Halt, report.Problem)
	}
	kafkatest.Await(r.t, func() error {
		if !r.toldOf(topic) {
			return errors.New("no incident tells of the halt")
		}
		return nil
	})
	return *report.Halt
}

// othersGoOn copies new records of a topic, twice, which also gives a halted partition the time to go wrong.
func (r *rig) othersGoOn(topic string) {
	r.t.Helper()
	for range 2 {
		r.write(topic, 5)
		r.catchUp(topic)
	}
}

// Each harmed topic has a partition for each choice that a halt may offer, and this checkpoint in all of them.
const harmedPartitions, harmedAt = 3, 10

func recreate(r *rig, cluster *kafkatest.Cluster, topic string) {
	r.t.Helper()
	cluster.DeleteTopics(r.t, topic)
	cluster.CreateTopic(r.t, kafkatest.Topic{Name: topic, Partitions: harmedPartitions})
}

func overtake(r *rig, topic string) {
	r.write(topic, 20)
	r.trim(topic, 20)
}

func replaceSource(r *rig, topic string) {
	recreate(r, r.source, topic)
	// More than the checkpoint, so that only the topic's id gives it away. A new producer knows the new id.
	r.producer = nil
	r.write(topic, 30)
}

func replaceDestination(r *rig, topic string) {
	recreate(r, r.destination, copyOf(topic))
	r.write(topic, 20)
}

func loseCheckpoints(r *rig, topic string) {
	r.write(topic, 20)
	deleted, err := r.source.Admin.DeleteOffsets(r.t.Context(), r.Stream.GroupID, kadm.TopicsSet{topic: {0: {}, 1: {}, 2: {}}})
	if err := errors.Join(err, deleted.Error()); err != nil {
		r.t.Fatal(err)
	}
}

// Covers strimzi #3375 (a rebuilt destination gets no data).
func TestAHaltThatWouldLoseRecordsWaitsForAReset(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name  string
		cause kafka.HaltCause
		while kafka.RunMode
		harm  func(*rig, string)
	}{
		{"retention overtakes", kafka.HaltOutOfRange, kafka.ModePaused, overtake},
		{"retention overtakes", kafka.HaltOutOfRange, kafka.ModeStopped, overtake},
		{"source recreated", kafka.HaltSourceReplaced, kafka.ModeRunning, replaceSource},
		// Kafka deletes a topic's checkpoints with it, and a worker that wasn't there sees only that.
		{"source recreated", kafka.HaltCheckpointLost, kafka.ModeStopped, replaceSource},
		{"destination recreated", kafka.HaltDestinationReplaced, kafka.ModeRunning, replaceDestination},
		{"destination recreated", kafka.HaltDestinationReplaced, kafka.ModeStopped, replaceDestination},
		{"checkpoints deleted", kafka.HaltCheckpointLost, kafka.ModeStopped, loseCheckpoints},
	} {
		t.Run(fmt.Sprintf("%s while %s", c.name, c.while), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kafka.ByIdentity)
			harmed, other := r.plainRoute("harmed", harmedPartitions), r.plainRoute("other", 2)
			r.write(harmed, harmedAt)
			r.start()
			r.catchUp(harmed)
			r.Orders.Routes = slices.Clone(r.Orders.Routes)
			r.Orders.Routes[0].Checkpointed = harmedPartitions
			copied := r.source.Read(t, harmed)
			if c.cause == kafka.HaltDestinationReplaced {
				copied = make([][]kafkatest.Record, harmedPartitions)
			}
			r.meanwhile(c.while, func() { c.harm(r, harmed) })
			r.resetEachWay(harmed, other, c.cause, copied)
		})
	}
}

// meanwhile does something with the stream in a mode, and then has it run again.
func (r *rig) meanwhile(mode kafka.RunMode, act func()) {
	r.t.Helper()
	switch mode {
	case kafka.ModeStopped:
		r.stop()
		defer r.start()
	case kafka.ModePaused:
		r.pause()
		defer r.resume()
	}
	act()
}

// resetEachWay checks that a topic stays halted with only some records copied, and then answers each
// partition's halt with another of its choices.
func (r *rig) resetEachWay(harmed, other string, cause kafka.HaltCause, copied [][]kafkatest.Record) {
	t := r.t
	var halts []kafka.Halt
	for partition := range int32(harmedPartitions) {
		halts = append(halts, r.awaitHalt(harmed, partition, cause))
	}
	r.othersGoOn(other)
	r.stop()
	r.Orders.Control.Resets = []kafka.Reset{{TopicPartition: kafka.TopicPartition{Topic: harmed}, HaltKey: "another halt", To: kafka.FromEnd}}
	r.start()
	r.othersGoOn(other)
	var resets []kafka.Reset
	for partition, halt := range halts {
		again := r.awaitHalt(harmed, int32(partition), cause)
		if again.Key != halt.Key || len(halt.Choices) == 0 || !slices.Equal(again.Choices, halt.Choices) {
			t.Fatalf("the halt was %+v, and is %+v after a restart", halt, again)
		}
		where := kafka.TopicPartition{Topic: harmed, Partition: int32(partition)}
		resets = append(resets, kafka.Reset{TopicPartition: where, HaltKey: halt.Key, To: halt.Choices[partition%len(halt.Choices)]})
	}
	r.wantCopy(harmed, copied)

	ends := r.source.Ends(t, harmed)
	r.control(kafka.StreamControl{Mode: kafka.ModeRunning, Resets: resets})
	r.catchUp(harmed)
	// A reset that stays in the orders must not act again.
	r.meanwhile(kafka.ModeStopped, func() { r.write(harmed, 5) })
	r.catchUp(harmed)
	for partition, records := range r.source.Read(t, harmed) {
		from := map[kafka.ResetTo]int64{kafka.FromOldest: 0, kafka.FromCheckpoint: harmedAt, kafka.FromEnd: ends[partition]}[resets[partition].To]
		copied[partition] = append(copied[partition], slices.DeleteFunc(records, func(record kafkatest.Record) bool { return record.Offset < from })...)
	}
	r.wantCopy(harmed, copied)
	r.wantNone(other, r.compare(other, r.source.Read(t, other)))
}

// Covers strimzi #5933 (a record over 1 MB halts only its partition).
func TestAHaltEndsWithItsCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cause               kafka.HaltCause
		config, strict, lax string
		spoil               func(*kafkatest.Record)
	}{
		"5 MB":    {kafka.HaltTooLarge, "max.message.bytes", "1048588", "8000000", func(record *kafkatest.Record) { record.Value = noise(5 << 20) }},
		"keyless": {kafka.HaltRefused, "cleanup.policy", "compact", "delete", func(record *kafkatest.Record) { record.Key = nil }},
		"too old": {kafka.HaltRefused, "message.timestamp.before.max.ms", "86400000", "864000000", func(record *kafkatest.Record) { record.Timestamp -= 86400000 }},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, r *rig) {
				topic := r.route(kafkatest.Topic{Name: "orders", Partitions: 3, Configs: roomy}, map[string]string{c.config: c.strict})
				const bad = 10 + 3
				r.write(topic, 10)
				records := r.records(0, 10)
				c.spoil(&records[bad-10])
				r.send(topic, records...)
				r.write(topic, largeCount)
				r.start()
				if halt := r.awaitHalt(topic, 0, c.cause); len(halt.Choices) > 0 {
					t.Errorf("the halt waits for one of %s", halt.Choices)
				}
				for range 3 {
					r.write(topic, 5)
					ends := r.source.Ends(t, topic)
					r.awaitCheckpoint(topic, 1, ends[1])
					r.awaitCheckpoint(topic, 2, ends[2])
				}
				if checkpoint := r.checkpoints(topic)[0]; checkpoint > bad {
					t.Fatalf("the checkpoint is %d, past the record at %d", checkpoint, bad)
				}
				r.destination.Configure(t, copyOf(topic), c.config, c.lax)
				r.finishExactly()
				r.awaitState(topic, 0, kafka.PartitionCopying)
			})
		})
	}
}

// The logins have no more rights than a stream needs.
func TestADeniedTopicHaltsAlone(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		const user = "User:" + kafkatest.Limited
		unread, unwritten, other := r.plainRoute("unread", 1), r.plainRoute("unwritten", 1), r.plainRoute("other", 2)
		allow := func() *kadm.ACLBuilder {
			return kadm.NewACLs().Allow(user).AllowHosts("*").Topics(r.prefix).ResourcePatternType(kadm.ACLPatternPrefixed)
		}
		deny := func(topic string, operation kadm.ACLOperation) *kadm.ACLBuilder {
			return kadm.NewACLs().Deny(user).DenyHosts("*").Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation)
		}
		denials := map[*kafkatest.Cluster]*kadm.ACLBuilder{r.source: deny(unread, kadm.OpRead), r.destination: deny(copyOf(unwritten), kadm.OpWrite)}
		for cluster, denial := range denials {
			must(cluster.Admin.CreateACLs(t.Context(), denial))
		}
		must(r.source.Admin.CreateACLs(t.Context(), allow().Groups(r.prefix).Operations(kadm.OpRead)))
		must(r.destination.Admin.CreateACLs(t.Context(), allow().Operations(kadm.OpWrite, kadm.OpDescribeConfigs)))
		r.write(unread, 10)
		r.write(unwritten, 10)
		r.connect(kafkatest.Limited)
		r.start()
		r.awaitHalt(unread, 0, kafka.HaltNotAuthorized)
		r.awaitHalt(unwritten, 0, kafka.HaltNotAuthorized)
		r.othersGoOn(other)
		for cluster, denial := range denials {
			must(cluster.Admin.DeleteACLs(t.Context(), denial))
		}
		r.finishExactly()
	})
}

// By identity the batch is forwarded unopened, so it is the destination that finds the damage.
func TestADamagedBatchIsNeverCopied(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		topic := r.route(kafkatest.Topic{Name: "damaged", Partitions: 2, Replicas: []int32{1}}, nil)
		r.write(topic, largeCount)
		r.write(topic, largeCount)
		mend := r.source.Brokers[0].Flip(t, topic, 30)
		r.write(topic, largeCount)
		r.start()
		r.awaitHalt(topic, 0, kafka.HaltCorrupt)
		r.awaitCheckpoint(topic, 1, 3*largeCount)
		r.awaitCheckpoint(topic, 0, largeCount)
		mend()
		r.finishExactly()
	})
}
