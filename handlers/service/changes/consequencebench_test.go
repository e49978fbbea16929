package changes_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/impact"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

const clusterTopics, touchedTopics, benchmarkGroups = 10_000, 100, 50

// touching gives a spec's entry for one of the touched topics. Half of them lose all their data.
func touching(i int) string {
	edits := []string{
		"disabled: true", "disabled: true", "disabled: true", "disabled: true", "partitions: 2, recreate: true",
		"others: {retention.ms: 3600000}", "others: {retention.ms: 3600000}", "others: {retention.bytes: 1024}", "partitions: 6", "others: {max.message.bytes: 4096}",
	}
	return fmt.Sprintf("  - {name: NS-%d, %s}\n", i, edits[i%len(edits)])
}

// BenchmarkConsequences takes turns between plans with and without consequences, on one real broker, and reports
// their medians. Parsing and the broker's validation are in neither. docs/performance.md has the figures.
func BenchmarkConsequences(b *testing.B) {
	w, broker := onKafka(b, kafkatest.Secured, kafkatest.Admin)
	k := onBroker(w, broker)
	names := make([]string, clusterTopics)
	for i := range names {
		names[i] = fmt.Sprint(w.prefix, i)
	}
	for chunk := range slices.Chunk(names[touchedTopics:], 500) {
		w.NoError(must(k.admin.CreateTopics(w.Ctx, 1, 1, nil, chunk...)).Error())
		k.awaitLeader(chunk[len(chunk)-1], 1)
	}
	var touched strings.Builder
	for i, name := range names[:touchedTopics] {
		k.create(name, 3, nil)
		for partition := range int32(3) {
			k.write(name, partition, 50, 100, time.Now().Add(-2*time.Hour))
			k.write(name, partition, 50, 100, time.Now())
		}
		k.commit(fmt.Sprint("group-", i%benchmarkGroups), name, 10, 20, 30)
		if i%10 == 0 {
			k.consume(fmt.Sprint("live-", i), name)
		}
		touched.WriteString(touching(i))
	}
	var untouched strings.Builder
	for _, name := range names[touchedTopics:] {
		fmt.Fprintf(&untouched, "  - {name: %s, partitions: 1}\n", name)
	}
	b.Run("spec-of-100", func(b *testing.B) { compareWithFacts(b, w, "few", "topics:\n"+touched.String()) })
	b.Run("spec-of-10000", func(b *testing.B) { compareWithFacts(b, w, "all", "topics:\n"+touched.String()+untouched.String()) })
}

func compareWithFacts(b *testing.B, w *world, name, text string) {
	w.saveAs(w.Editor, name, text)
	revision := must(w.DB.Revision(w.Ctx, name, store.Latest))
	parsed, _, err := w.Specs.Parse(w.Ctx, w.own(text))
	w.NoError(err)
	planned := func(withFacts bool) changes.Preview {
		return must(w.PlanParsed(w.Ctx, revision, parsed, "prod", withFacts))
	}
	p := planned(true).Plan
	if said := fmt.Sprint(p.Findings.On(kafka.Consequence)); strings.Contains(said, "unknown") || !strings.Contains(said, "this deletes 50 topics: up to 15,000 records") {
		b.Fatalf("the consequences are %s", said)
	}
	// A plan without facts still has the sentences that need none. Their time is taken off it.
	factless := impact.Input{Steps: p.Steps, State: must(w.Clusters.Read(w.Ctx, "prod", plan.ScopeOf(p.Steps)))}
	runs := map[string]func(){"with": func() { planned(true) }, "without": func() { planned(false) }, "sentences": func() { impact.Topics(factless) }}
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
	with, without := median(times["with"]), median(times["without"])-median(times["sentences"])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(with.Seconds()*1000, "with-ms")
	b.ReportMetric(without.Seconds()*1000, "without-ms")
	b.ReportMetric(float64(with)/float64(without), "with/without")
}
