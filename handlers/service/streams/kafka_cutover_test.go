package streams

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// asAdminOnKafka has a console that may list ACLs, and copy both ways.
func asAdminOnKafka(t *testing.T) (w *world, source, destination *kafkatest.Cluster, prefix string) {
	source, destination = kafkatest.Pair(t)
	t.Parallel()
	return newWorld(t, newSide(t, source.Properties(kafkatest.Admin)), newSide(t, destination.Properties(kafkatest.Admin))), source, destination, kafkatest.Prefix()
}

func valuesOf(records ...[]kafkatest.Record) (values []string) {
	for _, record := range slices.Concat(records...) {
		values = append(values, string(record.Value))
	}
	slices.Sort(values)
	return values
}

// numbering makes records that differ in their values, over two partitions.
type numbering struct{ made int }

func (n *numbering) next(count int, key func(int) int) (records []kafkatest.Record) {
	for range count {
		n.made++
		records = append(records, kafkatest.Record{Partition: int32(key(n.made) % 2), Key: fmt.Append(nil, key(n.made)), Value: fmt.Appendf(nil, "%04d", n.made)})
	}
	return records
}

func unique(number int) int { return number }

func TestOnKafkaAConsumerGoesOverAndBackWithNothingSkippedOrRepeated(t *testing.T) {
	w, source, destination, prefix := asAdminOnKafka(t)
	name, topic, group, copied := prefix+"s", prefix+"state", prefix+"billing", "dr."+prefix+"state"
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 2, Configs: map[string]string{"cleanup.policy": "compact", "segment.ms": "600000", "min.cleanable.dirty.ratio": "0.001"}})
	var n numbering
	// Every third record has a key of its own, and the later records start a segment, which leaves these to the cleaner.
	old := n.next(120, func(number int) int {
		if number%3 == 0 {
			return number
		}
		return 1000 + number%4
	})
	for i := range old {
		old[i].Timestamp = time.Now().Add(-time.Hour).UnixMilli()
	}
	plain, transactional := source.Producer(t, nil), source.Producer(t, map[string]string{"transactional.id": prefix})
	plain.Send(t, topic, old...)
	plain.Send(t, topic, n.next(10, unique)...)
	kafkatest.Await(t, func() error {
		if left := len(valuesOf(source.Read(t, topic)...)); left != 40+4+10 {
			return fmt.Errorf("the cleaner has left %d records", left)
		}
		return nil
	})
	transact := func(end func(testing.TB)) {
		transactional.Begin(t)
		transactional.Send(t, topic, n.next(10, unique)...)
		end(t)
	}
	transact(transactional.Commit)
	transact(transactional.Abort)
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], prefix: dr., groups: [%s]}]", name, topic, group))
	read := must(source.Consume(t, kafkatest.Admin, group, topic, 20))
	w.caughtUp(name, 2)
	w.restart()
	transact(transactional.Commit)
	read = append(read, must(source.Consume(t, kafkatest.Admin, group, topic, 25))...)

	// The stream has no lag while this is open, and yet it isn't drained.
	var id int64
	transact(func(testing.TB) {
		id = w.started(CutOverRequest(name, false))
		w.waitsFor(id, "a transaction is open in partitions "+topic+":0, "+topic+":1")
		transactional.Commit(t)
	})
	if detail := w.ends(id, store.StateApplied).Results[2].Detail; detail != "2 offsets written and read back, all exact" {
		t.Error(detail)
	}
	all, lag := valuesOf(source.Read(t, topic)...), 0
	described := destination.Brokers[0].Run(t, kafkatest.GroupsTool, "--describe", "--group", group)
	for _, row := range regexp.MustCompile(copied+` +\d +\d+ +\d+ +(\d+) `).FindAllStringSubmatch(described, -1) {
		var records int
		must(fmt.Sscan(row[1], &records))
		lag += records
	}
	if len(all) != 84 || lag != len(all)-len(read) {
		t.Errorf("of %d records %d are read, and Kafka's tool says:\n%s", len(all), len(read), described)
	}
	w.restart()
	early, late := n.next(6, unique), n.next(6, unique)
	producer := destination.Producer(t, nil)
	producer.Send(t, copied, early...)
	read = append(read, must(destination.Consume(t, kafkatest.Admin, group, copied, math.MaxInt32))...)
	if all = slices.Concat(all, valuesOf(early)); !slices.Equal(valuesOf(read), all) {
		t.Fatalf("the consumer has read %v of %v", valuesOf(read), all)
	}

	draft := must(w.WayBack(w.ctx, w.admin, name))[0]
	w.apply("a", must(spec.AddStream("", draft)))
	producer.Send(t, copied, late...)
	read = append(read, must(destination.Consume(t, kafkatest.Admin, group, copied, 2))...)
	w.carryOut(CutOverRequest(draft.Name, false))
	last := n.next(4, unique)
	plain.Send(t, topic, last...)
	w.carryOut(ReopeningRequest(name))
	read = append(read, must(source.Consume(t, kafkatest.Admin, group, topic, math.MaxInt32))...)
	w.caughtUp(name, 2)
	all = slices.Concat(all, valuesOf(late), valuesOf(last))
	for where, got := range map[string][]string{"the consumer": valuesOf(read), "a": valuesOf(source.Read(t, topic)...), "b": valuesOf(destination.Read(t, copied)...)} {
		if !slices.Equal(got, all) {
			t.Errorf("%s has %v, want %v", where, got, all)
		}
	}
}

func TestOnKafkaALostSourceRepeatsButSkipsNothingThatWasCopied(t *testing.T) {
	source, destination := kafkatest.Pair(t)
	t.Parallel()
	prefix := kafkatest.Prefix()
	name, topic, group := prefix+"s", prefix+"orders", prefix+"billing"
	a := newSide(t, source.Properties(kafkatest.Admin))
	w := newWorld(t, a, newSide(t, destination.Properties(kafkatest.Admin)))
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	var n numbering
	records := n.next(30, func(number int) int { return 2 * number })
	source.Producer(t, nil).Send(t, topic, records...)
	must(source.Consume(t, kafkatest.Admin, group, topic, 10))
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], groups: [%s]}]", name, topic, group))
	w.wantCarried(name, group, kafka.FitExact, 10, 10)
	w.caughtUp(name, 1)

	w.stop()
	must(source.Consume(t, kafkatest.Admin, group, topic, 5))
	a.properties["bootstrap.servers"] = must(kafkatest.FreeAddress())
	w.open()
	w.carryOut(CutOverRequest(name, true))
	if got := valuesOf(must(destination.Consume(t, kafkatest.Admin, group, topic, math.MaxInt32))); !slices.Equal(got, valuesOf(records[10:])) {
		t.Errorf("the consumer reads %v", got)
	}
}

func TestOnKafkaAReaderIsReadyExactlyIfItCanRead(t *testing.T) {
	w, source, destination, prefix := asAdminOnKafka(t)
	name, topic, group, principal := prefix+"s", prefix+"orders", prefix+"billing", "User:"+kafkatest.Limited
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	w.a.write(topic, 0, 3)
	allow(t, source, kadm.NewACLs().Topics(prefix).Groups(prefix).Operations(kadm.OpRead))
	stream := fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], groups: [%s]}]\n", name, topic, group)
	w.apply("b", stream)
	w.b.comesToHave(topic, 3)
	must(source.Consume(t, kafkatest.Limited, group, topic, 1))

	agrees := func(verdict plan.ReadinessVerdict, gaps int) Failover {
		t.Helper()
		failover := w.concerned(name, verdict, "")
		readers := failover.Readiness.Access.All
		if i := slices.IndexFunc(readers, func(r authz.Reader) bool { return r.Principal == principal }); i < 0 || len(readers[i].Gaps) != gaps {
			t.Fatalf("want %d gaps, got %+v", gaps, readers)
		}
		// One broker may be a moment behind the other.
		kafkatest.Await(t, func() error {
			if _, err := destination.Consume(t, kafkatest.Limited, group, topic, 1); gaps == 0 {
				return err
			} else if err == nil || !strings.Contains(err.Error(), "AuthorizationException") {
				return fmt.Errorf("the consumer isn't refused: %w", err)
			}
			return nil
		})
		// What it has read there would put it ahead of its translation.
		w.b.commit(group, topic, 1)
		return failover
	}
	acls := func(entries ...string) { w.apply("b", stream+"acls:\n- "+strings.Join(entries, "\n- ")) }
	entry := func(kind, mask, rest string) string {
		return fmt.Sprintf("{resource-type: %s, mask: %s, %s}", kind, mask, rest)
	}
	reads, everyone := "principals: ['"+principal+"'], operations: [read]", "principals: ['User:*'], operations: [all], resource-pattern: prefixed"

	missing := agrees(plan.NotReady, 2).MissingACLs
	acls(entry("topic", topic, reads))
	agrees(plan.NotReady, 1)
	acls(entry("topic", topic, reads+", hosts: [192.0.2.1]"), entry("group", group, reads))
	agrees(plan.NotReady, 1)
	acls(entry("topic", prefix, everyone), entry("group", prefix, everyone))
	agrees(plan.Ready, 0)
	acls(entry("topic", prefix, everyone), entry("group", prefix, everyone), entry("topic", topic, "principals: ['"+principal+"'], operations: [describe], permission: deny, hosts: [127.0.0.1]"))
	agrees(plan.NotReady, 1)
	w.apply("b", stream+missing)
	agrees(plan.Ready, 0)
}

func TestOnKafkaALoginThatMayNotListACLsLeavesReadinessUnknown(t *testing.T) {
	w, source, _, prefix := onKafka(t)
	source.CreateTopic(t, kafkatest.Topic{Name: prefix + "orders", Partitions: 1})
	w.apply("b", fmt.Sprintf("streams: [{name: %ss, source: a, topics: [%[1]sorders]}]", prefix))
	w.concerned(prefix+"s", plan.Unsure, "may not list the ACLs of a")
	w.carryOut(CutOverRequest(prefix+"s", false))
}
