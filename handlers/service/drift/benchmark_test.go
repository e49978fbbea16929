package drift_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/kafkatest"
)

var (
	benchmarkTopics = flag.Int("topics", 1000, "how many topics BenchmarkCheck applies")
	benchmarkOnFake = flag.Bool("fake", false, "run BenchmarkCheck on an embedded cluster")
)

// BenchmarkCheck takes turns between checks and plans of one applied spec, and reports their medians.
func BenchmarkCheck(b *testing.B) {
	var properties map[string]string
	if *benchmarkOnFake {
		properties = servicetest.Fake(b).Properties()
	} else {
		properties = kafkatest.Shared(b, kafkatest.Secured).Properties(kafkatest.Admin)
	}
	w, ns := newWorld(b, servicetest.Cluster(b, "prod", properties)), kafkatest.Prefix()
	var text strings.Builder
	text.WriteString("topics:\n")
	for i := range *benchmarkTopics {
		fmt.Fprintf(&text, "  - name: %s%d\n    partitions: 1\n    replication.factor: 1\n    others:\n      retention.ms: 86400000\n", ns, i)
	}
	w.deploy("shop", text.String())
	runs := map[string]func(){
		"check": func() { w.finds() },
		"plan":  func() { must(w.Changes.Rehearse(w.Ctx, w.Editor, changes.Proposal{Spec: "shop", Cluster: "prod"})) },
	}
	w.finds()
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, run := range runs {
			runtime.GC()
			start := time.Now()
			run()
			times[name] = append(times[name], time.Since(start))
		}
	}
	median := func(name string) float64 {
		return slices.Sorted(slices.Values(times[name]))[len(times[name])/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median("check")*1000, "check-ms")
	b.ReportMetric(median("plan")*1000, "plan-ms")
	b.ReportMetric(median("check")/median("plan"), "check/plan")
}
