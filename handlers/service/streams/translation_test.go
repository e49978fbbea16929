package streams

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
)

// It kills a broker, so it doesn't run in parallel.
func TestOnKafkaAnIdleGroupSkipsNothingAfterAnUncleanElection(t *testing.T) {
	source, destination := kafkatest.Pair(t)
	prefix := kafkatest.Prefix()
	name, topic, idle, slow, stale := prefix+"s", prefix+"orders", prefix+"idle", prefix+"slow", prefix+"stale"
	allowReadingTheSource(t, source, destination, prefix)
	allow(t, source, kadm.NewACLs().Groups(prefix).Operations(kadm.OpDescribe))
	a := newSide(t, source.Properties(kafkatest.Admin))
	a.properties = source.Properties(kafkatest.Limited)
	w := newWorld(t, a, newSide(t, destination.Properties(kafkatest.Admin)))
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1, Replicas: []int32{1, 2}, Configs: map[string]string{"unclean.leader.election.enable": "true"}})
	var n numbering
	producer := source.Producer(t, map[string]string{"acks": "1", "enable.idempotence": "false"})
	write := func(count int) []kafkatest.Record {
		records := n.next(count, func(int) int { return 0 })
		producer.Send(t, topic, records...)
		return records
	}
	write(5)
	w.a.comesToHave(topic, 5)
	source.MoveLeaders(t, topic, 2)
	write(5)
	w.a.comesToHave(topic, 10)

	// A clean change of leader has ended epoch 0, which says nothing of this group.
	w.a.commitInEpoch(0, stale, topic, 8)
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], groups: [%s, %s, %s]}]", name, topic, idle, slow, stale))
	w.wantCarried(name, stale, kafka.FitExact, 8, 8)
	w.concerned(name, plan.Unsure, "the offset of group "+stale+" in partition "+topic+":0 is past the end of its leader epoch")
	w.wantFinding(w.request(CutOverRequest(name, true)).Plan.Findings, kafka.Note, "was past the end of its leader epoch")

	inSync := func(partition kadm.PartitionDetail) bool { return len(partition.ISR) == 2 }
	source.AwaitPartitions(t, topic, inSync)
	replication := source.Link(t, "broker-1-fetcher")
	replication.BlackHole()
	// The first write may answer a fetch that was already on its way.
	write(1)
	lost := write(19)
	w.a.comesToHave(topic, 30)
	must(source.Consume(t, kafkatest.Admin, idle, topic, 30))
	must(source.Consume(t, kafkatest.Admin, slow, topic, 20))
	w.wantCarried(name, idle, kafka.FitExact, 30, 30)
	w.wantCarried(name, slow, kafka.FitExact, 20, 20)

	restart := kafkatest.Kill(t, source.Brokers[1])
	replication.Heal()
	replication.Cut()
	source.AwaitPartitions(t, topic, func(partition kadm.PartitionDetail) bool { return partition.Leader == 1 })
	fork := source.Ends(t, topic)[0]
	if fork > 11 {
		t.Fatalf("the source still ends at %d", fork)
	}
	// The stream's group may be without a coordinator until then, and would copy records twice.
	restart()
	w.until(name, func(s kafka.StreamStatus) bool { return len(s.Partitions) == 1 && s.Partitions[0].Checkpoint == fork })
	fresh := write(30)
	w.b.comesToHave(topic, 60)
	w.wantCarried(name, idle, kafka.FitEarlier, 30, 30)
	w.wantCarried(name, slow, kafka.FitEarlier, 20, 20)
	w.a.commitInEpoch(0, stale, topic, fork+28)
	w.wantCarried(name, stale, kafka.FitExact, fork+28, 58)

	// Kafka's own consumer goes back to the fork too, and its next commit makes the translation exact again.
	if got := valuesOf(must(source.Consume(t, kafkatest.Admin, idle, topic, 25))); !slices.Equal(got, valuesOf(fresh[:25])) {
		t.Errorf("on the source, the idle group reads %v", got)
	}
	w.wantCarried(name, idle, kafka.FitExact, fork+25, 55)

	// From now on the source no longer knows where it forked.
	must(source.Admin.DeleteRecords(w.ctx, kadm.Offsets{topic: {0: {Topic: topic, At: 22}}}))
	w.carryOut(CutOverRequest(name, false))
	described := destination.Brokers[0].Run(t, kafkatest.GroupsTool, "--describe", "--group", slow)
	if !regexp.MustCompile(topic + " +0 +20 +60 +40 ").MatchString(described) {
		t.Errorf("Kafka's tool says:\n%s", described)
	}
	if got := valuesOf(must(destination.Consume(t, kafkatest.Admin, slow, topic, math.MaxInt32))); !slices.Equal(got, valuesOf(lost[9:], fresh)) {
		t.Errorf("on the destination, the slow group reads %v", got)
	}
}

func TestAnOffsetWhoseEpochCannotBeCheckedGoesToItsFirstCopy(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "orders")
	w.a.write("orders", 0, 10)
	w.apply("b", "streams: [{name: s, source: a, topics: [orders], groups: [billing]}]")
	own := w.caughtUp("s", 1).GroupID
	w.check(w.Stop(w.ctx, w.admin, Order{Stream: "s"}))
	w.a.commit(own, "orders", 2)
	w.check(w.Resume(w.ctx, w.admin, Order{Stream: "s"}))
	w.b.comesToHave("orders", 18)
	w.caughtUp("s", 1)

	refusal := w.a.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetForLeaderEpoch}, Err: kerr.UnknownServerError, Count: 1 << 30})
	w.a.commitInEpoch(0, "billing", "orders", 5)
	w.until("s", func(s kafka.StreamStatus) bool {
		return len(s.Carried) > 0 && strings.Contains(s.Carried[0].Problem, "on a, reading the leader epochs of partition 0 of topic orders") &&
			s.Carried[0].Offsets[0].Destination == 5 && s.Carried[0].Offsets[0].Fit == kafka.FitEarlier
	})
	refusal.Remove()
	w.wantCarried("s", "billing", kafka.FitExact, 5, 13)

	// A doubt that comes later doesn't make the group seem ahead of its translation.
	w.a.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetForLeaderEpoch}, Err: kerr.UnknownServerError, Count: 1 << 30})
	w.until("s", func(s kafka.StreamStatus) bool { return s.Carried[0].Offsets[0].Fit == kafka.FitEarlier })
	if got := must(w.Get(w.ctx, w.admin, "s")).Carried[0].Offsets[0]; got.Translated != 13 || got.Destination != 13 {
		t.Errorf("got %+v", got)
	}
}
