package streams

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

func TestHistoryIsDownsampledAndBounded(t *testing.T) {
	w := fakeWorld(t)
	w.apply("b", listedStream)
	// Ten records a second for 31 days, with one spike. The last hours are as fine as their tier.
	var spans []store.StreamSpan
	now := time.Now()
	for age := LongestHistory + 24*time.Hour; age > time.Minute; {
		length := 2 * time.Minute
		if age > 25*time.Hour {
			length = time.Hour
		} else if age <= 3*time.Hour {
			length = 10 * time.Second
		}
		age -= length
		spans = append(spans, store.StreamSpan{EndsAt: now.Add(-age), Length: length, Traffic: kafka.Traffic{Records: int64(10 * length.Seconds())}})
	}
	spike := &spans[len(spans)-30]
	spike.Lag, spike.Delay, spike.Errors = 999, time.Minute, 7
	w.write(func(tx *store.Tx) error { return saveHistory(w.ctx, tx, 1, spans) })

	for _, tier := range tiers {
		history := must(w.History(w.ctx, w.admin, "s", tier.kept))
		stored := must(w.db.StreamSpans(w.ctx, 1, tier.step, time.Time{}))
		if history.Step != tier.step || len(history.Samples) < 700 || len(stored) > 722 || math.Abs(history.Samples[5].RecordsPerSecond-10) > 0.001 ||
			!slices.ContainsFunc(history.Samples, func(s kafka.StreamSample) bool { return s.Lag == 999 && s.Delay == time.Minute && s.Errors >= 7 }) {
			t.Errorf("%v: %d samples and %d rows, such as %+v", tier, len(history.Samples), len(stored), history.Samples[5])
		}
	}
	for _, span := range []time.Duration{0, LongestHistory + 1} {
		_, err := w.History(w.ctx, w.admin, "s", span)
		w.refused(err, service.Invalid, "at most 30 days")
	}
}

func TestHistoryAndErrorsOutlastARestartButNotTheStream(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "t")
	w.apply("b", listedStream)
	w.caughtUp("s", 1)
	w.a.write("t", 0, 50)
	w.b.comesToHave("t", 50)
	for batch := range 2 {
		for i := range keptIncidents - 1 {
			w.runner(1).meter.fail("t", fmt.Sprint(batch, i))
		}
		w.restart()
		w.caughtUp("s", 1)
	}
	var records, errors int64
	for _, span := range must(w.db.StreamSpans(w.ctx, 1, time.Hour, time.Time{})) {
		records, errors = records+span.Records, errors+span.Errors
	}
	incidents := must(w.Get(w.ctx, w.admin, "s")).Incidents
	if records != 50 || errors != 2*(keptIncidents-1) || len(must(w.db.Incidents(w.ctx, 1))) != keptIncidents || incidents[0].Message != fmt.Sprint(1, keptIncidents-2) {
		t.Errorf("the history has %d records and %d errors; the incidents are %v", records, errors, incidents)
	}

	w.apply("b", "streams: [{name: s, disabled: true}]")
	w.restart()
	if len(must(w.List(w.ctx, w.admin)))+len(must(w.db.Incidents(w.ctx, 1)))+len(must(w.db.StreamSpans(w.ctx, 1, time.Hour, time.Time{}))) > 0 {
		t.Error("something is left of the deleted stream")
	}
}
