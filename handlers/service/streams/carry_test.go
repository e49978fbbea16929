package streams

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// commit gives a group offsets in a topic, by partition.
func (s *side) commit(group, topic string, offsets ...int64) {
	s.commitInEpoch(-1, group, topic, offsets...)
}

// commitInEpoch names one leader epoch, whatever that of the records. Sarama 1.41 names 0.
func (s *side) commitInEpoch(epoch int32, group, topic string, offsets ...int64) {
	all := kadm.Offsets{}
	for partition, offset := range offsets {
		all.Add(kadm.Offset{Topic: topic, Partition: int32(partition), At: offset, LeaderEpoch: epoch})
	}
	kafkatest.Await(s.t, func() error { return s.admin.CommitAllOffsets(s.t.Context(), group, all) })
}

// carries waits until a group's offsets on the source are translated with one fit, and gives what the destination then has.
func (w *world) carries(stream, group string, fit kafka.Fit, source ...int64) (destination []int64) {
	w.t.Helper()
	var offsets []kafka.CarriedOffset
	w.until(stream, func(s kafka.StreamStatus) bool {
		i := slices.IndexFunc(s.Carried, func(g kafka.CarriedGroup) bool { return g.Name == group && g.Problem == "" })
		if i >= 0 {
			offsets = s.Carried[i].Offsets
		}
		return slices.EqualFunc(offsets, source, func(o kafka.CarriedOffset, at int64) bool { return o.Source == at && o.Fit == fit && o.Translated >= 0 })
	})
	committed := must(w.b.admin.FetchOffsets(w.ctx, group))
	for _, o := range offsets {
		at, has := committed.Lookup(o.Copy, o.Partition)
		if !has {
			at.At = kafka.NoOffset
		}
		destination = append(destination, at.At)
	}
	return destination
}

func (w *world) wantCarried(stream, group string, fit kafka.Fit, source, destination int64) {
	w.t.Helper()
	if got := w.carries(stream, group, fit, source); got[0] != destination {
		w.t.Errorf("offset %d of group %s became %d, want %d", source, group, got[0], destination)
	}
}

// allowCarrying adds the ACLs that docs/reference/failover.md asks for.
func allowCarrying(t *testing.T, source, destination *kafkatest.Cluster, prefix string) {
	allow(t, source, kadm.NewACLs().Groups(prefix).Operations(kadm.OpDescribe))
	allow(t, destination, kadm.NewACLs().Groups(prefix).Topics(prefix).Operations(kadm.OpRead))
	allow(t, destination, kadm.NewACLs().Topics(kafka.LedgerTopic).Operations(kadm.OpRead, kadm.OpWrite, kadm.OpCreate, kadm.OpDescribeConfigs))
}

// MirrorMaker 2 has left out offset 0 (KAFKA-10048), and copied the offset of an emptied partition as it was (KAFKA-12635).
func TestOnKafkaOffsetsInEmptyPartitionsAreCarried(t *testing.T) {
	w, source, destination, prefix := onKafka(t)
	allowCarrying(t, source, destination, prefix)
	name, topic, group := prefix+"s", prefix+"orders", prefix+"billing"
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 3})
	w.a.write(topic, 1, 70)
	w.a.write(topic, 2, 100)
	must(source.Admin.DeleteRecords(w.ctx, kadm.Offsets{topic: {1: {Topic: topic, Partition: 1, At: 70}, 2: {Topic: topic, Partition: 2, At: 30}}}))
	w.a.commit(group, topic, 0, 70, 50)
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], groups: [%s]}]", name, topic, group))
	w.carries(name, group, kafka.FitExact, 0, 70, 50)
	described := destination.Brokers[0].Run(t, kafkatest.GroupsTool, "--describe", "--group", group)
	for _, row := range []string{"0 +0 +0 +0", "1 +0 +0 +0", "2 +20 +70 +50"} {
		if !regexp.MustCompile(topic + " +" + row + " ").MatchString(described) {
			t.Errorf("Kafka's tool doesn't show %q:\n%s", row, described)
		}
	}
	w.wantAudited("group.carry", store.OutcomeOK, "began to carry the offsets of group "+group)
}

// After a restart, MirrorMaker 2 has stalled for groups behind its last sync point (KAFKA-15905).
func TestOnKafkaEveryOffsetIsExactOverTransactionsAndRestarts(t *testing.T) {
	w, source, destination, prefix := onKafka(t)
	allowCarrying(t, source, destination, prefix)
	name, topic, group := prefix+"s", prefix+"orders", prefix+"billing"
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], groups: [%s]}]", name, topic, group))
	producer, numbered := source.Producer(t, map[string]string{"transactional.id": prefix}), 0
	for range 2 {
		for transaction := range 3 {
			producer.Begin(t)
			numbered += 2
			producer.Send(t, topic, kafkatest.Record{Value: fmt.Append(nil, numbered-1)}, kafkatest.Record{Value: fmt.Append(nil, numbered)})
			if transaction == 1 {
				producer.Abort(t)
			} else {
				producer.Commit(t)
			}
		}
		w.a.comesToHave(topic, int64(numbered/2*3))
		w.until(name, func(s kafka.StreamStatus) bool {
			return len(s.Partitions) == 1 && s.Partitions[0].Checkpoint == int64(numbered/2*3)
		})
		w.restart()
	}
	originals, copies := source.Read(t, topic)[0], destination.Read(t, topic)[0]
	values := func(records []kafkatest.Record, from int64) (all []string) {
		for _, record := range records {
			if record.Offset >= from {
				all = append(all, string(record.Value))
			}
		}
		return all
	}
	for offset := range int64(numbered/2*3 + 1) {
		w.a.commit(group, topic, offset)
		if got, want := values(copies, w.carries(name, group, kafka.FitExact, offset)[0]), values(originals, offset); !slices.Equal(got, want) {
			t.Errorf("from offset %d, a consumer reads %v in the copy and %v in the source", offset, got, want)
		}
	}
}

func TestOnKafkaAGroupIsNeverMovedBackOrWhileItHasMembers(t *testing.T) {
	w, source, destination, prefix := onKafka(t)
	allowCarrying(t, source, destination, prefix)
	name, topic, group, denied := prefix+"s", prefix+"orders", prefix+"billing", "not-"+prefix
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	w.a.write(topic, 0, 100)
	w.a.commit(group, topic, 40)
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], groups: [%s, %s]}]", name, topic, group, denied))
	w.wantCarried(name, group, kafka.FitExact, 40, 40)
	w.a.commit(group, topic, 10)
	w.wantCarried(name, group, kafka.FitExact, 10, 40)

	members := func(count int) {
		w.until(name, func(s kafka.StreamStatus) bool {
			return slices.ContainsFunc(s.Carried, func(g kafka.CarriedGroup) bool { return g.Name == group && g.DestinationMembers == count })
		})
	}
	consumer := destination.Client(t, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	members(1)
	w.a.commit(group, topic, 60)
	w.wantCarried(name, group, kafka.FitExact, 60, 40)
	consumer.LeaveGroup()
	members(0)
	w.wantCarried(name, group, kafka.FitExact, 60, 60)

	w.check(w.Pause(w.ctx, w.admin, Order{Stream: name}))
	w.a.write(topic, 0, 50)
	w.a.commit(group, topic, 130)
	w.wantCarried(name, group, kafka.FitBehind, 130, 100)
	w.check(w.Resume(w.ctx, w.admin, Order{Stream: name}))
	w.wantCarried(name, group, kafka.FitExact, 130, 130)

	w.until(name, func(s kafka.StreamStatus) bool {
		return slices.ContainsFunc(s.Carried, func(g kafka.CarriedGroup) bool {
			return strings.Contains(g.Problem, "may not describe group "+denied+" on a")
		})
	})
}

func TestAGroupThatIsAddedLaterIsPutEarlyUntilItReachesTheLedger(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "orders")
	w.a.write("orders", 0, 10)
	w.a.commit("billing", "orders", 4)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders]}]")
	w.caughtUp("s", 1)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], groups: [billing]}]")
	w.wantCarried("s", "billing", kafka.FitEarlier, 4, 0)
	w.a.write("orders", 0, 10)
	w.a.commit("billing", "orders", 15)
	w.wantCarried("s", "billing", kafka.FitExact, 15, 15)

	// The open page is written to the new topic.
	w.b.delete(kafka.LedgerTopic)
	w.a.commit("billing", "orders", 17)
	w.wantCarried("s", "billing", kafka.FitExact, 17, 17)
	// A worker can use the topic before its creation is read back and audited.
	w.until("s", func(kafka.StreamStatus) bool { return len(w.audited("topic.create", store.OutcomeOK)) >= 3 })
	w.wantAudited("topic.create", store.OutcomeOK, "create topic orders", "create topic "+kafka.LedgerTopic, "create topic "+kafka.LedgerTopic)
}

func TestRecordsBeforeTheStreamsStartAreCountedAsUncopied(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "orders")
	w.a.write("orders", 0, 10)
	w.a.commit("billing", "orders", 4)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], start: latest, groups: [billing]}]")
	w.wantCarried("s", "billing", kafka.FitExact, 4, 0)
	if got := must(w.Get(w.ctx, w.admin, "s")).Carried[0].Offsets[0]; got.Uncopied != 6 || got.SourceEnd != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestRecordsBeforeTheStartAreUncopiedForAGroupThatIsAddedLaterToo(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "orders")
	w.a.write("orders", 0, 10)
	w.a.commit("billing", "orders", 4)
	w.a.commit("audit", "orders", 10)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], start: latest}]")
	w.a.write("orders", 0, 10)
	w.until("s", func(s kafka.StreamStatus) bool { return len(s.Partitions) == 1 && s.Partitions[0].Checkpoint == 20 })
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], start: latest, groups: [audit, billing]}]")
	w.wantCarried("s", "billing", kafka.FitEarlier, 4, 0)
	w.wantCarried("s", "audit", kafka.FitEarlier, 10, 0)
	if got := must(w.Get(w.ctx, w.admin, "s")).Carried; got[0].Offsets[0].Uncopied != 0 || got[1].Offsets[0].Uncopied != 6 {
		t.Errorf("got %+v", got)
	}
}

func TestAPartitionThatCannotBeReadHoldsUpNoOther(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(2, "orders")
	w.a.write("orders", 0, 10)
	w.a.write("orders", 1, 10)
	w.a.commit("billing", "orders", 1, 1)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], groups: [billing]}]")
	w.carries("s", "billing", kafka.FitExact, 1, 1)
	for _, s := range []*side{w.a, w.b} {
		s.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.UnknownServerError, Count: 1 << 30, Partitions: []int32{1}})
	}
	w.until("s", func(s kafka.StreamStatus) bool {
		return strings.Contains(s.Carried[0].Problem, "partition 1 of topic orders")
	})
	w.a.commit("billing", "orders", 5, 5)
	w.until("s", func(s kafka.StreamStatus) bool {
		return s.Carried[0].Offsets[0].Destination == 5 && s.Carried[0].Offsets[1].Translated == kafka.NoOffset
	})
}

func TestAFirstCommitThatFailsInPartIsAuditedOnce(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(2, "orders")
	w.a.write("orders", 0, 10)
	w.a.write("orders", 1, 10)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], groups: [billing]}]")
	w.caughtUp("s", 2)
	refusal := w.b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.TopicAuthorizationFailed, Count: 1 << 30, Partitions: []int32{1}})
	w.a.commit("billing", "orders", 1, 1)
	w.until("s", func(s kafka.StreamStatus) bool {
		return len(s.Carried) > 0 && strings.Contains(s.Carried[0].Problem, "can't be written")
	})
	w.wantAudited("group.carry", store.OutcomeOK, "began to carry the offsets of group billing")
	refusal.Remove()
	w.carries("s", "billing", kafka.FitExact, 1, 1)
	w.wantAudited("group.carry", store.OutcomeOK, "began to carry the offsets of group billing")
}
