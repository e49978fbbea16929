package changes_test

import (
	"flag"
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

var benchmarkTopics = flag.Int("topics", 1000, "the size of BenchmarkPlan: each topic has five bindings")

// BenchmarkPlan takes turns between plans and bare reads of the same objects on one real
// broker, and reports their medians. docs/performance.md has the method and the figures.
func BenchmarkPlan(b *testing.B) {
	w, broker := onKafka(b, kafkatest.Secured, kafkatest.Admin)
	text := "topics:\n" + numbered("  - name: NS-%d\n    partitions: 1\n    replication.factor: 1\n    others:\n      retention.ms: 86400000\n", *benchmarkTopics) +
		"acls:\n" + numbered("  - resource-type: topic\n    mask: NS-%[1]d\n    principals: [User:app-%[1]d]\n    operations: [read, write, describe, create, describeconfigs]\n", *benchmarkTopics)
	w.converge(text)
	revision := must(w.DB.Revision(w.Ctx, "shop", store.Latest))
	bare := newBareReader(b, broker)
	defer bare.close()
	runs := map[string]func(){
		"read":       func() { bare.read(bare.configsByConfluent) },
		"franz-read": func() { bare.read(bare.configsByFranz) },
		"plan": func() {
			if p := must(w.PlanRevision(w.Ctx, revision, "prod")).Plan; len(p.Steps) > 0 || len(p.Same.ACLs) != *benchmarkTopics*5 {
				b.Fatalf("%d steps, %d bindings", len(p.Steps), len(p.Same.ACLs))
			}
		},
	}
	times := map[string][]time.Duration{}
	measure := func() {
		for name, run := range runs {
			runtime.GC()
			start := time.Now()
			run()
			times[name] = append(times[name], time.Since(start))
		}
	}
	// The broker's JIT compiler needs a while.
	for range 20 {
		measure()
	}
	clear(times)
	for b.Loop() {
		measure()
	}
	b.ReportMetric(0, "ns/op")
	for name := range runs {
		b.ReportMetric(median(times[name]).Seconds()*1000, name+"-ms")
		if name != "plan" {
			b.ReportMetric(float64(median(times["plan"]))/float64(median(times[name])), "plan/"+name)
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
	return bareReader{b, must(kgo.NewClient(must(settings.FranzOptions(nil))...)), must(confluent.NewAdminClient(settings.ConfluentConfig()))}
}

func (r bareReader) close() {
	r.franz.Close()
	r.admin.Close()
}

func (r bareReader) configsByConfluent(topics []string) int {
	resources := make([]confluent.ConfigResource, len(topics))
	for i, name := range topics {
		resources[i] = confluent.ConfigResource{Type: confluent.ResourceTopic, Name: name}
	}
	return len(must(r.admin.DescribeConfigs(r.b.Context(), resources)))
}

func (r bareReader) configsByFranz(topics []string) int {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	return len(must(request.RequestWith(r.b.Context(), r.franz)).Resources)
}

func (r bareReader) read(configs func(topics []string) int) {
	ctx := r.b.Context()
	var names []string
	for _, topic := range must(kmsg.NewPtrMetadataRequest().RequestWith(ctx, r.franz)).Topics {
		names = append(names, *topic.Topic)
	}
	topics, bindings := 0, 0
	for chunk := range slices.Chunk(names, 250) {
		topics += configs(chunk)
	}
	all := kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	for _, resource := range must(all.RequestWith(ctx, r.franz)).Resources {
		bindings += len(resource.ACLs)
	}
	if topics != *benchmarkTopics || bindings != *benchmarkTopics*5 {
		r.b.Fatalf("read %d topics and %d bindings; run the benchmark without the tests", topics, bindings)
	}
}
