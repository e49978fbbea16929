package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
)

// BenchmarkListPages asks for each list over HTTP, on an embedded cluster of three brokers with 10,000 topics of 100 specs, and
// 1,000 groups. The baseline is what a page without a snapshot would wait for at the least: one listing of the topics.
func BenchmarkListPages(b *testing.B) {
	const topics, teams, groups = 10_000, 100, 1000
	fake := must(embedded.Start(3))
	b.Cleanup(fake.Close)
	s := newSite(b, named(b, "prod", 1, fake.Properties()))
	name := func(i int) string { return fmt.Sprintf("team-%03d.events-%d", i%teams, i) }
	for team := range teams {
		text := "topics:\n"
		for i := team; i < topics; i += teams {
			text += fmt.Sprintf("  - {name: %s, partitions: %d, replication_factor: 3}\n", name(i), 1+i*7%6)
		}
		s.save(fmt.Sprint("team-", team), text)
		s.applied(s.actors[grants.Editor], fmt.Sprint("team-", team), "A benchmark")
	}
	login := plain.Auth{User: fake.Properties()["sasl.username"], Pass: fake.Properties()["sasl.password"]}
	client := must(kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.SASL(login.AsMechanism())))
	b.Cleanup(client.Close)
	for i := range groups {
		var offsets kadm.Offsets
		offsets.AddOffset(name(i), 0, 0, -1)
		s.check(kadm.NewClient(client).CommitAllOffsets(b.Context(), fmt.Sprint("reader-", i), offsets))
	}
	s.person("team", grants.Grant{Role: grants.Viewer, Prefix: "team-007."})
	viewer, team, actor := s.signedIn(grants.Viewer), s.signedIn("team"), s.actors[grants.Viewer]
	s.check(s.Browse.Refresh(b.Context(), actor, "prod"))
	s.check(s.Groups.Refresh(b.Context(), actor, "prod"))

	p95 := func(took []time.Duration) float64 {
		return slices.Sorted(slices.Values(took))[len(took)*95/100].Seconds() * 1000
	}
	var listings []time.Duration
	for range 20 {
		start := time.Now()
		must(s.Clusters.Read(b.Context(), "prod", kafka.Scope{}))
		listings = append(listings, time.Since(start))
	}
	for _, page := range []struct {
		name       string
		as         *caller
		path, want string
	}{
		{"topics", viewer, "/topics?page=200", name(9999)},
		{"topics-search", viewer, "/topics?q=events-99", "111 topics"},
		{"topics-by-size", viewer, "/topics?sort=-size", "Page 1 of 200"},
		{"topics-by-partitions", viewer, "/topics?sort=-partitions&page=100", "Page 100 of 200"},
		{"topics-of-a-team", team, "/topics", "100 topics"},
		{"overview", viewer, "", "10,000"},
		{"overview-of-a-team", team, "", "team-007."},
		{"brokers", viewer, "/brokers", "10,000"},
		{"groups", viewer, "/groups?sort=-lag", "reader-"},
	} {
		b.Run(page.name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				start := time.Now()
				r := page.as.get("/clusters/prod" + page.path)
				if took = append(took, time.Since(start)); r.status != http.StatusOK || !strings.Contains(r.body, page.want) {
					b.Fatalf("status %d, and no %s in %.2000s", r.status, page.want, r.column("main"))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(p95(took), "p95-ms")
			b.ReportMetric(p95(listings), "live-listing-p95-ms")
			b.ReportMetric(p95(took)/p95(listings), "ratio")
		})
	}
}
