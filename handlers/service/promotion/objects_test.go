package promotion_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kastellan/handlers/service"
	"kastellan/handlers/service/promotion"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
)

var sides = promotion.Two{"left", "right"}

func (w *world) pairs(actor service.Actor, kind plan.Kind, text string) (lines []string) {
	objects := must(w.Objects(w.Ctx, actor, sides, kind, text))
	for _, pair := range objects.Pairs {
		line := fmt.Sprint(pair.Name, ": ", pair.Likeness, " ", pair.Presence)
		for _, field := range pair.Fields {
			if pair.Likeness == plan.Differs {
				line += fmt.Sprint(" ", field.Name, field.Values)
			}
		}
		lines = append(lines, line)
	}
	return append(lines, strings.Join(append(objects.Gaps[:], objects.Unreachable[:]...), "|"))
}

func (w *world) wantPairs(actor service.Actor, kind plan.Kind, text string, want ...string) {
	w.TB.Helper()
	if diff := cmp.Diff(want, w.pairs(actor, kind, text)); diff != "" {
		w.TB.Error(diff)
	}
}

func TestObjectsSideBySide(t *testing.T) {
	left, right := servicetest.Fake(t), servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "left", left.Properties()), servicetest.Cluster(t, "right", right.Properties()))
	w.Save("shop", `
topics:
  - {name: a.same, others: {cleanup.policy: "compact,delete", min.cleanable.dirty.ratio: 0.0001}, clusters: [left]}
  - {name: a.differs, partitions: 2, others: {flush.ms: 5}, clusters: [left]}
  - {name: a.differs, partitions: 3, others: {flush.ms: 6}, clusters: [right]}
  - {name: a.left, clusters: [left]}
  - {name: b.right, clusters: [right]}
acls:
  - {resource-type: topic, mask: a.same, principals: [User:app], operations: [read]}
  - {resource-type: topic, mask: b.right, principals: [User:app], operations: [read], clusters: [right]}
quotas:
  - {user: app, producer-byte-rate: 1000, consumer-byte-rate: 7, clusters: [left]}
  - {user: app, producer-byte-rate: 2000, consumer-byte-rate: 7, clusters: [right]}`)
	w.NoError(right.CreateTopic("a.same", 1, map[string]string{"cleanup.policy": "delete, compact", "min.cleanable.dirty.ratio": "1.0E-4", "leader.replication.throttled.replicas": "0:1"}))
	w.apply("shop", 1, "left")
	w.apply("shop", 1, "right")
	const differs, nothingAmiss = "a.differs: differs [present present] partitions[2 3] flush.ms[5 6]", "|||"
	w.wantPairs(w.Editor, plan.KindTopic, "", differs, "a.left: left-only [present absent]", "b.right: right-only [absent present]", "a.same: same [present present]", nothingAmiss)
	w.wantPairs(w.Editor, plan.KindTopic, "DIFF", differs, nothingAmiss)
	w.wantPairs(w.Editor, plan.KindACL, "", "ALLOW User:app read on topic b.right: right-only [absent present]", "ALLOW User:app read on topic a.same: same [present present]", nothingAmiss)
	w.wantPairs(w.Editor, plan.KindQuota, "", "user app: differs [present present] producer-byte-rate[1000 2000]", nothingAmiss)

	// Whether the right has it or not, the answer is the same.
	uneven := w.Holder("uneven", grants.Grant{Role: grants.Viewer, Cluster: "left"}, grants.Grant{Role: grants.Viewer, Cluster: "right", Prefix: "a.s"})
	w.wantPairs(uneven, plan.KindTopic, "", "a.differs: unknown [present hidden]", "a.left: unknown [present hidden]", "a.same: same [present present]", nothingAmiss)
	w.wantPairs(uneven, plan.KindACL, "", "ALLOW User:app read on topic a.same: same [present present]", nothingAmiss)
	w.wantPairs(uneven, plan.KindQuota, "", "user app: unknown [present hidden]", "|seeing the quotas of right takes a grant with no prefix there, which an admin can give you||")
	for _, pair := range must(w.Objects(w.Ctx, uneven, sides, plan.KindTopic, "differs")).Pairs {
		for _, field := range pair.Fields {
			if field.Values[1] != nil {
				t.Errorf("a hidden topic shows %v", field)
			}
		}
	}
	if _, err := w.Objects(w.Ctx, w.Holder("one", grants.Grant{Role: grants.Admin, Cluster: "left"}), sides, plan.KindTopic, ""); !service.Is(err, service.NotFound) {
		t.Errorf("with no grant on one side: %v", err)
	}
}

func TestAnUnreachableSideIsNotAnEmptyOne(t *testing.T) {
	left := servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "left", left.Properties()), servicetest.Cluster(t, "right", map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}))
	w.Save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "left")
	if objects := must(w.Objects(w.Ctx, w.Editor, sides, plan.KindTopic, "")); len(objects.Pairs) > 0 || objects.Unreachable[0] != "" || objects.Unreachable[1] == "" {
		t.Errorf("got %+v", objects)
	}
	if pairs := must(w.Service.Specs(w.Ctx, w.Editor, sides, "")); len(pairs) != 1 || pairs[0].Offer == nil {
		t.Errorf("the specs are %+v", pairs)
	}
}

func TestWhatRealKafkaKeepsFromTheLoginIsNotMissing(t *testing.T) {
	broker, left := kafkatest.Shared(t, kafkatest.Secured), servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "left", left.Properties()), servicetest.Cluster(t, "right", broker.Properties(kafkatest.Limited)))
	for _, topic := range []string{"open.typed", "open.inherits", "shape", "secret"} {
		w.NoError(left.CreateTopic(topic, 1, map[string]string{"min.cleanable.dirty.ratio": "0.0001"}))
		args := []string{"--create", "--topic", topic, "--config", "min.cleanable.dirty.ratio=0.00010"}
		if topic == "open.inherits" {
			args = args[:3]
		}
		broker.RunWarm(t, kafkatest.TopicsTool, args...)
	}
	w.Save("shop", "topics: [{name: open.absent}]\nacls: [{resource-type: topic, mask: shape, principals: [User:app], operations: [read]}]")
	w.apply("shop", 1, "left")
	allow := []string{"--add", "--allow-principal", "User:limited", "--operation", "describe"}
	broker.RunWarm(t, kafkatest.ACLsTool, append(allow, "--operation", "describeconfigs", "--topic", "open.", "--resource-pattern-type", "prefixed")...)
	broker.RunWarm(t, kafkatest.ACLsTool, append(allow, "--topic", "shape")...)
	client := kafkatest.Open(t, broker.Properties(kafkatest.Limited))
	for deadline := time.Now().Add(time.Minute); len(must(client.Read(w.Ctx, kafka.Scope{})).Topics) < 3 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	w.wantPairs(w.Editor, plan.KindTopic, "",
		"open.inherits: differs [present present] min.cleanable.dirty.ratio[0.0001 0.5 inherited]", "open.absent: left-only [present absent]",
		"secret: unknown [present unreadable]", "shape: unknown [present configs-unreadable]", "open.typed: same [present present]", "|||")
	w.wantPairs(w.Editor, plan.KindACL, "", "ALLOW User:app read on topic shape: unknown [present unreadable]",
		"|the console's login on right may not list ACLs; allow it describe on the cluster||")
}

// BenchmarkTopics compares from reads that are recent, as every page after the first does.
func BenchmarkTopics(b *testing.B) {
	left, right := servicetest.Fake(b), servicetest.Fake(b)
	for i := range 10000 {
		name := fmt.Sprint("topic-", i)
		if left.CreateTopic(name, 1, map[string]string{"retention.ms": "1000"}) != nil || right.CreateTopic(name, int32(1+i%100/99), map[string]string{"retention.ms": "1000"}) != nil {
			b.Fatal("can't create", name)
		}
	}
	w, began := newWorld(b, servicetest.Cluster(b, "left", left.Properties()), servicetest.Cluster(b, "right", right.Properties())), time.Now()
	if pairs := must(w.Objects(w.Ctx, w.Editor, sides, plan.KindTopic, "")).Pairs; len(pairs) != 10000 || pairs[99].Likeness != plan.Differs || pairs[100].Likeness != plan.Alike {
		b.Fatalf("got %d pairs", len(pairs))
	}
	first := time.Since(began)
	for b.Loop() {
		must(w.Objects(w.Ctx, w.Editor, sides, plan.KindTopic, ""))
	}
	b.ReportMetric(first.Seconds(), "s/first")
}
