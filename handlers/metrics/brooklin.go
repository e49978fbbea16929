package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka/mirror"
)

// aggregate is the value of a label that stands for the sum over all its others.
const aggregate = "aggregate"

// restartSpan is how often Brooklin looks for dead tasks, and so for how long it shows that it restarted one.
const restartSpan = 5 * time.Minute

// label keeps a stream, cluster or topic that is named like the sum apart from it. No name can have a tilde.
func label(name string) string {
	if name == aggregate {
		return name + "~"
	}
	return name
}

// name is one series of a family.
type name struct {
	*family
	values [2]string
}

// measure is the value of a series, with its rates if it is a meter.
type measure struct {
	name
	value int64
	meter meter
}

// exported is untyped, as the exporter leaves it. Some agents would add _total to the name of a counter.
func (m measure) exported() prometheus.Metric {
	value := float64(m.value)
	switch m.kind {
	case meterFiveMinutes:
		value = m.meter.rate(fiveMinutes)
	case meterFifteenMinutes:
		value = m.meter.rate(fifteenMinutes)
	}
	return prometheus.MustNewConstMetric(m.series, prometheus.UntypedValue, value, m.values[:m.labels]...)
}

// connector sums up the streams of one source, those that are no longer listed included.
type connector struct {
	mirror.StreamActivity
	restarted int64
}

func connectorsOf(activity mirror.Activity, now time.Time) map[string]connector {
	connectors := map[string]connector{}
	for source, totals := range activity.Former {
		connectors[source] = connector{StreamActivity: mirror.StreamActivity{Totals: totals}}
	}
	for _, stream := range activity.Streams {
		c := connectors[stream.Source]
		c.Totals, c.Load = c.Totals.Plus(stream.Totals), c.Load.Plus(stream.Load)
		if now.Sub(stream.LostAt) < restartSpan {
			c.restarted++
		}
		connectors[stream.Source] = c
	}
	return connectors
}

// sheet gathers the measures of one reading.
type sheet struct {
	at       time.Time
	meters   *history[name, meter]
	measures []measure
	// forFiles is set if the rates of all meters are needed, and not only those that are series.
	forFiles bool
}

func (s *sheet) add(f *family, value int64, labels ...string) {
	m := measure{name: name{family: f}, value: value}
	copy(m.values[:], labels)
	if f.kind == meterFiveMinutes || f.kind == meterFifteenMinutes || f.kind == meterCount && s.forFiles {
		m.meter = s.meters.of(m.name, newMeter)
		m.meter.observe(s.at, value)
		s.meters.next[m.name] = m.meter
	}
	s.measures = append(s.measures, m)
}

func (s *sheet) addEach(families []*family, value int64, labels ...string) {
	for _, f := range families {
		s.add(f, value, labels...)
	}
}

func (r *Reporter) brooklin(activity mirror.Activity, now time.Time) []measure {
	r.meters.begin(now)
	defer r.meters.end(now)
	s := sheet{at: now, meters: &r.meters, forFiles: r.settings.CSV.Dir != ""}
	for _, stream := range activity.Streams {
		for _, f := range perTask {
			s.add(f.family, f.of(stream), label(stream.Source), label(stream.Name))
		}
	}
	var all mirror.Totals
	for source, c := range connectorsOf(activity, now) {
		all = all.Plus(c.Totals)
		s.add(tasks, int64(c.Workers), label(source))
		s.addEach(restarts, c.restarted, label(source))
		s.addEach(produced, c.Acknowledged.Records, label(source))
		for _, f := range perTask {
			if f.aggregated {
				s.add(f.family, f.of(c.StreamActivity), label(source), aggregate)
			}
		}
	}
	if !r.settings.NoTopics {
		s.measures = slices.Grow(s.measures, 2*len(activity.Topics))
		for topic, queued := range activity.Topics {
			s.add(recordsWritten, queued.Records, label(topic))
			s.add(bytesWritten, queued.Bytes, label(topic))
		}
	}
	s.addEach(produced, all.Acknowledged.Records, aggregate)
	s.add(recordsWritten, all.Read.Records, aggregate)
	s.add(bytesWritten, all.Read.Bytes, aggregate)
	s.add(rounds, all.Rounds)
	s.add(isLeader, map[Role]int64{Console: 1}[r.role])
	return s.measures
}
