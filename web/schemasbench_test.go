package web

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"kastellan/kafka/grants"
	"kastellan/views"
)

// BenchmarkSubjectList compares the list of 10,000 subjects with a page that has only the frame.
func BenchmarkSubjectList(b *testing.B) {
	fake := fakeRegistry(b)
	for i := range 10_000 {
		must(fake.Add(fmt.Sprintf("team-%d.topic-%d-value", i%50, i), avroRecord(fmt.Sprint("R", i), "")))
	}
	viewer := siteWithRegistry(b, fakeCluster(b), fake, time.Minute).signedIn(grants.Viewer)
	timed := func(path string) time.Duration {
		began := time.Now()
		if r := viewer.get(path); r.status != http.StatusOK {
			b.Fatalf("%s answers %d", path, r.status)
		}
		return time.Since(began)
	}
	list := views.SchemasURL("prod") + "?q=topic&sort=id&page=100"
	timed(list)
	var lists, frames []time.Duration
	for b.Loop() {
		lists, frames = append(lists, timed(list)), append(frames, timed(views.SchemasURL("dev")))
	}
	p95 := func(all []time.Duration) float64 {
		slices.Sort(all)
		return all[len(all)*95/100].Seconds() * 1000
	}
	b.ReportMetric(p95(lists), "p95-ms")
	b.ReportMetric(p95(lists)/p95(frames), "x-empty-page")
}
