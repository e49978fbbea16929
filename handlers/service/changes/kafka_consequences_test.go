package changes_test

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

const logDirsTool kafkatest.Tool = "org.apache.kafka.tools.LogDirsCommand"

// sumOf adds up the numbers that a pattern finds.
func sumOf(pattern, text string) (sum uint64) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		sum += must(strconv.ParseUint(strings.ReplaceAll(match[1], ",", ""), 10, 64))
	}
	return sum
}

func TestOnKafkaADeletionTellsWhatIsLostAndWhoReadsIt(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	apps, last := onBroker(w, broker), time.Now().Add(-3*time.Hour)
	apps.create("NS-orders", 2, nil)
	apps.create("NS-empty", 1, nil)
	apps.create("NS-other", 1, nil)
	apps.write("NS-orders", 0, 700, 100, last)
	apps.write("NS-orders", 1, 600, 100, last.Add(-time.Hour))
	apps.write("NS-other", 0, 1, 100, last)
	var gone kadm.Offsets
	gone.AddOffset(w.own("NS-orders"), 0, 100, -1)
	w.NoError(must(apps.admin.DeleteRecords(w.Ctx, gone)).Error())
	apps.commit("NS-classic", "NS-orders", 650, 500)
	apps.commit("NS-nightly", "NS-orders", 700, 10)
	// This group has members, but they have moved on to another topic.
	apps.commit("NS-moved", "NS-orders", 700, 600)
	apps.consume("NS-moved", "NS-other")
	apps.consume("NS-classic", "NS-orders")
	apps.consume("NS-modern", "NS-orders", kgo.ServerSideBalancer())
	w.NoError(apps.client(kgo.ShareGroup(w.own("NS-queue")), kgo.ConsumeTopics(w.own("NS-orders"))).Ping(w.Ctx))
	kafkatest.Await(t, func() error {
		if groups := fmt.Sprint(must(apps.admin.ListGroupsByType(w.Ctx, []string{"consumer", "share"}, "Stable")).Groups()); !strings.Contains(groups, w.own("NS-modern NS-queue")) {
			return fmt.Errorf("the groups of the newer protocols are %s", groups)
		}
		return nil
	})

	change := w.propose("topics: [{name: NS-empty, disabled: true}, {name: NS-orders, partitions: 1, recreate: true}]")
	bytes := sumOf(`"size":(\d+)`, broker.RunWarm(t, logDirsTool, "--describe", "--topic-list", w.own("NS-orders")))
	lag := sumOf(`orders +\d+ +\d+ +\d+ +(\d+)`, broker.RunWarm(t, kafkatest.GroupsTool, "--describe", "--group", w.own("NS-classic")))
	if bytes < 130_000 || lag != 150 {
		t.Fatalf("Kafka's tools give %d bytes and a lag of %d", bytes, lag)
	}
	w.tells(change,
		"warning: recreating topic NS-orders loses up to 1,200 records", "takes "+humanize.IBytes(bytes), last.UTC().Format(time.DateTime)+" UTC, 3 hours before",
		"warning: 3 groups read topic NS-orders now: NS-classic (1 member, lag 150), NS-modern (1 member, no offsets), NS-queue (1 member, lag unknown)",
		"warning: 2 groups lose their offsets on topic NS-orders", "NS-moved (lag 0), NS-nightly (lag 590)",
		"note: deleting topic NS-empty loses no records", "No consumer group reads it")
	w.doesNotTell(change, "is unknown", "are unknown")

	apps.write("NS-orders", 0, 5, 100, last)
	w.tells(w.ends(w.propose("topics: [{name: NS-orders, disabled: true}]"), store.StateApplied, ""), "deleting topic NS-orders loses up to 1,205 records")
	kafkatest.Await(t, func() error {
		if offsets, err := apps.admin.FetchOffsets(w.Ctx, w.own("NS-nightly")); len(offsets) > 0 {
			return fmt.Errorf("the offsets outlast the topic: %v, %w", offsets, err)
		}
		return nil
	})
}

func TestOnKafkaWhatALoginMayNotReadIsUnknown(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	user := kafkatest.Prefix() + "console"
	w := newWorld(t, configured(t, "prod", 0, broker.Login("SCRAM-SHA-256", user, "secret")))
	apps := onBroker(w, broker)
	w.NoError(must(apps.admin.AlterUserSCRAMs(w.Ctx, nil, []kadm.UpsertSCRAM{{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: "secret"}})).Error())
	allow := func(acls *kadm.ACLBuilder) {
		w.NoError(must(apps.admin.CreateACLs(w.Ctx, acls.Allow("User:"+user)))[0].Err)
		kafkatest.Await(t, func() error {
			if len(must(apps.admin.DescribeACLs(w.Ctx, acls.AllowHosts()))[0].Described) == 0 {
				return errors.New("the ACLs aren't listed")
			}
			return nil
		})
	}
	allow(kadm.NewACLs().Topics(w.prefix).ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpAlterConfigs, kadm.OpDelete))
	allow(kadm.NewACLs().Groups(w.own("NS-seen")).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe))
	for _, topic := range []string{"NS-a", "NS-b"} {
		apps.create(topic, 1, map[string]string{"retention.ms": "999999999999"})
		apps.write(topic, 0, 10, 100, time.Now())
	}
	apps.commit("NS-seen", "NS-a", 4)
	apps.commit("NS-unseen", "NS-a", 5)
	w.converge("topics: [{name: NS-b, others: {retention.ms: 999999999999}}]")

	const text = "topics: [{name: NS-a, disabled: true}, {name: NS-b, others: {retention.bytes: 10, max.message.bytes: 100}}]"
	change, login := w.propose(text), "the login User:"+user+" may not "
	w.tells(change, "loses up to 10 records", "Its size is unknown, since "+login+"describe the cluster", "1 group loses its offsets", "NS-seen (lag 6)",
		"warning: whether groups that aren't told of here read topics NS-a, NS-b is unknown, since "+login+"describe the cluster",
		"retention.ms of topic NS-b goes back to the broker's default", "That default is unknown",
		"older records of topic NS-b deletable. How many is unknown, since "+login+"describe the cluster",
		"How large its batches are is unknown, since "+login+"read the topic")
	w.doesNotTell(change, "No consumer group", " 0 B", "NS-unseen")
	if change.Blocked {
		t.Errorf("unknown facts block the change: %v", change.Plan.Findings)
	}

	// Now it is told of every group, and still may not read them all. Another topic shows the default.
	allow(kadm.NewACLs().Clusters().ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe))
	apps.create("NS-peer", 1, nil)
	w.tells(w.propose(text), "One copy of it takes 1.", "is unknown, since "+login+"describe every group", "retention.ms of 7 days (the broker's default)")
}

func TestOnKafkaRetentionDeletesWhatWasForetold(t *testing.T) {
	w, broker := onKafka(t, kafkatest.OpenByDefault, kafkatest.Admin)
	apps := onBroker(w, broker)
	// Each day's records get a segment of their own. The last day's are a minute old.
	for topic, config := range map[string]map[string]string{"NS-age": {"retention.ms": "-1"}, "NS-size": {}, "NS-default": {"retention.ms": "-1"}} {
		config["segment.ms"] = "3600000"
		apps.create(topic, 1, config)
		days := map[string]int{"NS-age": 5, "NS-size": 5, "NS-default": 10}[topic]
		for day := range days {
			apps.write(topic, 0, 100, 1000, time.Now().Add(-time.Minute-time.Duration(days-1-day)*24*time.Hour))
		}
	}
	apps.commit("NS-slow", "NS-age", 250)
	apps.commit("NS-quick", "NS-age", 300)
	w.converge("topics: [{name: NS-default, others: {retention.ms: -1}}]")

	change := w.propose("topics: [{name: NS-age, others: {retention.ms: 129600000}}, {name: NS-size, others: {retention.bytes: 250000}}, {name: NS-default}]")
	w.tells(change, "retention.ms of 1.5 days makes up to 300 records of topic NS-age deletable, 60% of what it holds, or about 29",
		"1 group has yet to read some of what topic NS-age may lose: NS-slow (50 records)",
		"retention.ms of 7 days (the broker's default) makes up to 300 records of topic NS-default deletable, 30%")
	w.doesNotTell(change, "NS-quick", "unknown")
	if others := change.Plan.Findings.NotOn(kafka.Consequence); len(others) > 0 {
		t.Errorf("it is also said that %v", others)
	}
	bySize := int64(sumOf(`about (\d+) records of topic NS-size`, w.told(change)))
	w.ends(change, store.StateApplied, "")
	kafkatest.Await(t, func() error {
		starts := must(apps.admin.ListStartOffsets(w.Ctx, w.own("NS-age"), w.own("NS-size"), w.own("NS-default")))
		start := func(topic string) int64 { return starts[w.own(topic)][0].Offset }
		// By size, the broker stops short of the segment that would take it under the limit.
		if start("NS-age") != 300 || start("NS-default") != 300 || start("NS-size") != 200 || bySize < 200 || bySize >= 300 {
			return fmt.Errorf("the broker has deleted %d, %d and %d records; by size %d were foretold", start("NS-age"), start("NS-default"), start("NS-size"), bySize)
		}
		return nil
	})
}

func TestOnKafkaProducersMeetWhatWasForetold(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	apps := onBroker(w, broker)
	for _, topic := range []string{"NS-large", "NS-state", "NS-safe"} {
		apps.create(topic, 1, nil)
	}
	for _, size := range []int{100, 30_000, 100} {
		apps.write("NS-large", 0, 1, size, time.Now())
	}
	// Only one of these batches fits a fetch for both.
	apps.create("NS-huge", 2, map[string]string{"max.message.bytes": "9000000"})
	huge := apps.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(9_000_000))
	for partition := range int32(2) {
		w.NoError(huge.ProduceSync(w.Ctx, &kgo.Record{Topic: w.own("NS-huge"), Partition: partition, Value: make([]byte, 3<<20)}).FirstErr())
	}
	apps.write("NS-state", 0, 7, 10, time.Now())
	apps.create("NS-keys", 4, nil)
	placeKeys := func() (partitions []int32) {
		records := make([]*kgo.Record, 2000)
		for i := range records {
			records[i] = &kgo.Record{Topic: w.own("NS-keys"), Key: fmt.Append(nil, "customer-", i)}
		}
		// This partitioner hashes keys as Kafka's Java producer does.
		w.NoError(apps.client(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil))).ProduceSync(w.Ctx, records...).FirstErr())
		for _, record := range records {
			partitions = append(partitions, record.Partition)
		}
		return partitions
	}
	before := placeKeys()

	change := w.propose(`topics: [{name: NS-large, others: {max.message.bytes: 10240}}, {name: NS-state, others: {cleanup.policy: compact}},
  {name: NS-huge, others: {max.message.bytes: 1048576}}, {name: NS-keys, partitions: 6}, {name: NS-safe, others: {min.insync.replicas: 2}}]`)
	w.tells(change, "2 of 2 would have been refused, and the largest has 3.0 MiB", "with max.message.bytes of 10 KiB, topic NS-large refuses any larger batch", "1 of 3 would have been refused, and the largest has 29 KiB",
		"topic NS-state starts being compacted", "producers that send no key are refused. It holds up to 7 records",
		"going from 4 to 6 partitions moves about 67% of the keys of topic NS-keys",
		"min.insync.replicas 2 but replication factor 1. Kafka then asks for every replica and no more")
	w.doesNotTell(change, "xxx", "at once")
	w.ends(change, store.StateApplied, "")

	apps.awaitLeader("NS-keys", 6)
	moved := 0.0
	for i, partition := range placeKeys() {
		if partition != before[i] {
			moved++
		}
	}
	if share := moved / float64(len(before)); math.Abs(share-0.67) > 0.04 {
		t.Errorf("%.2f of the keys moved", share)
	}
	large, keyless := apps.tryWrite("NS-large", 0, 1, 30_000, time.Now()), apps.tryWrite("NS-state", 0, 1, 10, time.Now())
	if !errors.Is(large, kerr.MessageTooLarge) || !errors.Is(keyless, kerr.InvalidRecord) {
		t.Errorf("a large batch gets %v, and a record without a key %v", large, keyless)
	}
	apps.write("NS-safe", 0, 1, 10, time.Now())
}
