package main

import (
	"flag"
	"net/http"
	"slices"
	"testing"
	"time"
)

var limitShare = flag.Int("limit-share", 1, "the `NUMBER` by which the valid specs of BenchmarkLimits are smaller than the limits")

// spent gives one request to a fresh console, and is the CPU time that it took, with its peak memory.
func spent(b *testing.B, check func(*cappedConsole)) (cpu time.Duration, peak float64) {
	c := consoleCapped(b, 16<<10, "")
	check(c)
	peak = c.peak()
	c.end()
	return c.ProcessState.UserTime() + c.ProcessState.SystemTime(), peak
}

// BenchmarkLimits sets the CPU time of each refusal, and of each spec that is just inside, against that of saving a valid one of 200,000 topics.
func BenchmarkLimits(b *testing.B) {
	idle, _ := spent(b, func(*cappedConsole) {})
	baseline, _ := spent(b, func(c *cappedConsole) {
		c.send(putting("large", manyTopics(200_000))).want(b, "revision", http.StatusOK)
	})
	measure := func(group string, shapes []shape, by way, statuses ...int) {
		for _, s := range shapes {
			b.Run(group+"/"+s.name, func(b *testing.B) {
				for b.Loop() {
					cpu, peak := spent(b, func(c *cappedConsole) { c.send(by.request(c, s.text())).want(b, s.refusal, statuses...) })
					b.ReportMetric((cpu - idle).Seconds(), "cpu-s")
					b.ReportMetric(float64(cpu-idle)/float64(baseline-idle), "of-baseline")
					b.ReportMetric(peak, "peak-MiB")
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
	refusals := []int{http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	measure("refused", slices.Concat(plainShapes, craftedShapes), byPut, refusals...)
	measure("refused-csv", csvShapes, csvWays[0], refusals...)
	measure("saved", insideShapes(*limitShare), byPut, http.StatusOK)
	measure("planned", insideShapes(*limitShare), byPlan, http.StatusOK)
	// The most values that a text may have are all built before its first mistake is found.
	measure("read", []shape{{"tiny keys", "must be a list", func() string { return tinyKeys(7_999_990) }}}, byPut, http.StatusUnprocessableEntity)
}
