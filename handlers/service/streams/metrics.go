package streams

import (
	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka"
	"kastellan/store"
)

// No series has a topic or a partition as a label, so their number depends only on that of the streams.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("kastellan_stream_"+name, help, append([]string{"stream"}, labels...), nil)
}

var (
	infoSeries       = describe("info", "Always 1, with the stream's clusters and partitioning as labels.", "source", "destination", "partitioning")
	stateSeries      = describe("state", "1 for the state that the stream is in, and 0 for the others.", "state")
	recordsSeries    = describe("records_total", "Records that the destination has acknowledged.")
	bytesSeries      = describe("bytes_total", "Bytes that the destination has acknowledged, compressed as they were sent.")
	batchesSeries    = describe("batches_total", "Batches sent, by whether they were forwarded unopened or re-encoded.", "path")
	errorsSeries     = describe("errors_total", "Errors in copying, and in preparing topics.")
	lagSeries        = describe("lag_records", "Offsets of the source that are not copied yet. Missing while that isn't known.")
	delaySeries      = describe("lag_seconds", "How long the oldest record that is not copied has waited. Missing while that isn't known.")
	partitionsSeries = describe("partitions", "Source partitions, by state.", "state")
	topicsSeries     = describe("topics", "Source topics that have joined.")
	refusedSeries    = describe("refused_topics", "Source topics that can't be copied, wholly or in part.")
)

var partitionStates = []kafka.PartitionState{kafka.PartitionCopying, kafka.PartitionWaiting, kafka.PartitionPaused, kafka.PartitionHalted, kafka.PartitionStopped}

// Collector gives every stream's series. It reads only memory.
func (s *Service) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		for _, r := range s.allRunners() {
			stream := r.meter.stored()
			now := r.meter.read(stream)
			now.Carried = s.carried(stream)
			collect(metrics, now)
		}
		s.collectWorkers(metrics)
	})
}

func (m *meter) stored() store.Stream {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stream
}

func collect(metrics chan<- prometheus.Metric, r reading) {
	send := func(kind prometheus.ValueType) func(*prometheus.Desc, float64, ...string) {
		return func(series *prometheus.Desc, value float64, labels ...string) {
			metrics <- prometheus.MustNewConstMetric(series, kind, value, append([]string{r.Name}, labels...)...)
		}
	}
	gauge, counter := send(prometheus.GaugeValue), send(prometheus.CounterValue)
	gauge(infoSeries, 1, r.Source, r.Destination, string(r.Partitioning))
	current := map[kafka.StreamState]float64{r.State: 1}
	for _, state := range kafka.StreamStates() {
		gauge(stateSeries, current[state], string(state))
	}
	counter(recordsSeries, float64(r.counts.Records))
	counter(bytesSeries, float64(r.counts.Bytes))
	counter(batchesSeries, float64(r.counts.forwarded), "forwarded")
	counter(batchesSeries, float64(r.counts.reencoded), "reencoded")
	counter(errorsSeries, float64(r.counts.errors))
	collectGroups(gauge, r.Carried)
	if r.LagKnown {
		gauge(lagSeries, float64(r.Now.Lag))
		gauge(delaySeries, r.Now.Delay.Seconds())
	}
	for _, state := range partitionStates {
		gauge(partitionsSeries, float64(r.Counts[state]), string(state))
	}
	gauge(topicsSeries, float64(r.TopicCount))
	gauge(refusedSeries, float64(r.Refused))
	collectShares(gauge, r)
}
