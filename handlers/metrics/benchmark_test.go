package metrics

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

// BenchmarkReport has 100 streams that copy 10,000 topics.
func BenchmarkReport(b *testing.B) {
	activity := mirror.Activity{Topics: map[string]kafka.Traffic{}}
	for i := range 10_000 {
		if activity.Topics[fmt.Sprint("topic-", i)] = (kafka.Traffic{Records: int64(i)}); i < 100 {
			activity.Streams = append(activity.Streams, running("east", fmt.Sprint("stream-", i), int64(i)))
		}
	}
	reporter := newReporter(func() mirror.Activity { return activity }, Console, config.Metrics{}, slog.Default(), time.Now())
	b.Run("sample", func(b *testing.B) {
		for b.Loop() {
			reporter.readNow()
		}
	})
	b.Run("scrape", func(b *testing.B) {
		handler := reporter.Handler()
		for b.Loop() {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/metrics", nil))
			b.ReportMetric(float64(answer.Body.Len()), "bytes")
		}
	})
}
