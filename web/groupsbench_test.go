package web

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

var groupCount = flag.Int("groups", 10_000, "how many groups BenchmarkGroups has")

// BenchmarkGroups has groups on 500 topics of 6 partitions, on Apache Kafka. It compares reading their lag with kadm's Lag, and times the list's page.
func BenchmarkGroups(b *testing.B) {
	login := kafkatest.Shared(b, kafkatest.Secured).Properties(kafkatest.Admin)
	settings, ctx, prefix := kafkatest.Settings(b, login), b.Context(), kafkatest.Prefix()
	admin := must(kadm.NewOptClient(append(must(settings.FranzOptions(settings.Tokens())), kgo.MetadataMinAge(10*time.Millisecond))...))
	defer admin.Close()
	topics := make([]string, min(500, *groupCount))
	for i := range topics {
		topics[i] = fmt.Sprint(prefix, "topic-", i)
	}
	s := newSite(b, named(b, "prod", 1, login))
	s.check(must(admin.CreateTopics(ctx, 6, 1, nil, topics...)).Error())
	eventually(b, "the topics have leaders", func() bool {
		ends, err := admin.ListEndOffsets(ctx, topics...)
		return err == nil && ends.Error() == nil
	})
	var commits errgroup.Group
	commits.SetLimit(64)
	for i := range *groupCount {
		var offsets kadm.Offsets
		for partition := range int32(6) {
			offsets.AddOffset(topics[i%len(topics)], partition, 0, -1)
		}
		commits.Go(func() error { return admin.CommitAllOffsets(ctx, fmt.Sprint(prefix, i), offsets) })
	}
	s.check(commits.Wait())

	b.Run("read", func(b *testing.B) {
		client := kafkatest.Open(b, login)
		var ours, theirs time.Duration
		for b.Loop() {
			start := time.Now()
			listed := len(must(client.ListGroups(ctx)).Groups)
			between := time.Now()
			lags := len(must(admin.Lag(ctx)))
			if ours, theirs = ours+between.Sub(start), theirs+time.Since(between); listed < *groupCount || lags != listed {
				b.Fatalf("read %d groups, and kadm %d", listed, lags)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(ours.Seconds()*1000/float64(b.N), "ms")
		b.ReportMetric(ours.Seconds()/theirs.Seconds(), "of-kadm")
	})
	b.Run("page", func(b *testing.B) {
		s.check(s.Groups.Refresh(ctx, s.actors[grants.Viewer], "prod"))
		viewer := s.signedIn(grants.Viewer)
		var took []time.Duration
		for b.Loop() {
			start := time.Now()
			page := viewer.get("/clusters/prod/groups?q=topic&sort=-lag&page=2")
			if took = append(took, time.Since(start)); !strings.Contains(page.body, "Page 2 of") {
				b.Fatalf("no second page: %.1000s", page.body)
			}
		}
		slices.Sort(took)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
	})
}
