package changes_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

const benchmarkTopics, benchmarkBindings = 1000, 5000

// BenchmarkPlan takes turns between plans and bare reads of the same objects on one real
// broker, and reports their medians. docs/performance.md has the method and the figures.
func BenchmarkPlan(b *testing.B) {
	w, broker := onKafka(b, kafkatest.Secured, kafkatest.Admin)
	text := "topics:\n" + numbered("  - name: NS-%d\n    partitions: 1\n    replication.factor: 1\n    others:\n      retention.ms: 86400000\n", benchmarkTopics) +
		"acls:\n" + numbered("  - resource-type: topic\n    mask: NS-%[1]d\n    principals: [User:app-%[1]d]\n    operations: [read, write, describe, create, describeconfigs]\n", benchmarkTopics)
	w.converge(text)
	revision := must(w.db.Revision(w.ctx, "shop", store.Latest))
	plan := func(revision store.Revision) {
		if p := must(w.PlanRevision(w.ctx, revision, "prod")).Plan; len(p.Steps) > 0 || len(p.Same.ACLs) != benchmarkBindings {
			b.Fatalf("%d steps, %d bindings", len(p.Steps), len(p.Same.ACLs))
		}
	}
	bare := newBareReader(b, broker)
	defer bare.close()
	var unseen store.Revision
	runs := []struct {
		name string
		run  func()
	}{
		{"read", bare.read},
		{"plan", func() { plan(revision) }},
		{"first-plan", func() { plan(unseen) }},
	}
	times := make([][]time.Duration, len(runs))
	const warmUp = 10
	round := 0
	measure := func() {
		// A text that no parse has seen, as after a restart.
		round++
		unseen = revision
		w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
			unseen.Number += round
			unseen, err = tx.AddRevision(w.ctx, unseen, w.own(text)+fmt.Sprintf("# %d\n", round))
			return err
		}))
		for i, r := range runs {
			runtime.GC()
			start := time.Now()
			r.run()
			times[i] = append(times[i], time.Since(start))
		}
	}
	for range warmUp {
		measure()
	}
	for b.Loop() {
		measure()
	}
	b.ReportMetric(0, "ns/op")
	for i, r := range runs {
		b.ReportMetric(median(times[i][warmUp:]).Seconds()*1000, r.name+"-ms")
		if i > 0 {
			b.ReportMetric(float64(median(times[i][warmUp:]))/float64(median(times[0][warmUp:])), r.name+"/read")
		}
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// bareReader asks for the topics, their configs and the ACLs with the console's own two
// clients, and does nothing with the answers but count them.
type bareReader struct {
	b     *testing.B
	franz *kgo.Client
	admin *confluent.AdminClient
}

func newBareReader(b *testing.B, broker *kafkatest.Broker) bareReader {
	b.Helper()
	settings := kafkatest.Settings(b, broker.Properties(kafkatest.Admin))
	return bareReader{b, must(kgo.NewClient(settings.FranzOptions()...)), must(confluent.NewAdminClient(settings.ConfluentConfig()))}
}

func (r bareReader) close() {
	r.franz.Close()
	r.admin.Close()
}

func (r bareReader) read() {
	ctx := r.b.Context()
	var resources []confluent.ConfigResource
	for _, topic := range must(kmsg.NewPtrMetadataRequest().RequestWith(ctx, r.franz)).Topics {
		resources = append(resources, confluent.ConfigResource{Type: confluent.ResourceTopic, Name: *topic.Topic})
	}
	topics, bindings := 0, 0
	for chunk := range slices.Chunk(resources, 250) {
		topics += len(must(r.admin.DescribeConfigs(ctx, chunk)))
	}
	all := kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	for _, resource := range must(all.RequestWith(ctx, r.franz)).Resources {
		bindings += len(resource.ACLs)
	}
	if topics != benchmarkTopics || bindings != benchmarkBindings {
		r.b.Fatalf("read %d topics and %d bindings; run the benchmark without the tests", topics, bindings)
	}
}
