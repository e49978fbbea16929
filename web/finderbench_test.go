package web

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

// BenchmarkSearchBox searches 10,000 topics and the principals of 50,000 bindings over HTTP. The baseline is the page without a text.
func BenchmarkSearchBox(b *testing.B) {
	fake := fakeCluster(b)
	for i := range benchTopics {
		if err := fake.CreateTopic(benchTopic(i), 1, nil); err != nil {
			b.Fatal(err)
		}
	}
	for chunk := range slices.Chunk(benchACLs(), 5000) {
		if err := errors.Join(kafkatest.Open(b, fake.Properties()).CreateACLs(b.Context(), chunk)...); err != nil {
			b.Fatal(err)
		}
	}
	s := newSite(b, named(b, "prod", 1, fake.Properties()))
	script, browser := s.script(grants.Viewer), s.signedIn(grants.Viewer)
	eventually(b, "a read of each list", func() bool { return script.find("x").Complete })
	if counts := script.find("e").Counts; counts[0].Total != benchTopics {
		b.Fatalf("found %+v", counts)
	}
	for _, c := range [][2]string{{"baseline", "/search"}, {"one-topic", "/search?q=" + benchTopic(9999)}, {"everything", "/search?q=e"}, {"suggestions", "/search/suggestions?q=e"}} {
		b.Run(c[0], func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				start := time.Now()
				if r := browser.get(c[1]); r.status != http.StatusOK {
					b.Fatal(r.status, r.body)
				}
				took = append(took, time.Since(start))
			}
			slices.Sort(took)
			b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}
