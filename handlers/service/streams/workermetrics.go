package streams

import (
	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka"
	"kastellan/store"
)

// No series has a worker's name as a label, since each pod of a Deployment has a new one.
var (
	workersSeries  = prometheus.NewDesc("kastellan_workers", "Workers that the console knows, its own engine included, by state.", []string{"state"}, nil)
	activeSeries   = describe("workers", "Workers that have partitions of the stream.")
	pendingSeries  = describe("pending_workers", "Workers that haven't acknowledged the stream's latest order or definition.")
	troubledSeries = describe("troubled_workers", "Workers that can't take part in the stream, or report a problem with all of their part.")
)

func (s *Service) collectWorkers(metrics chan<- prometheus.Metric) {
	var streams []store.Stream
	for _, r := range s.allRunners() {
		streams = append(streams, r.meter.stored())
	}
	counts := map[kafka.WorkerState]float64{}
	if s.engine != nil {
		counts[kafka.WorkerOnline]++
	}
	s.crew.mu.Lock()
	for _, m := range s.crew.members {
		counts[s.crew.stateOf(m, streams)]++
	}
	s.crew.mu.Unlock()
	for _, state := range kafka.WorkerStates() {
		metrics <- prometheus.MustNewConstMetric(workersSeries, prometheus.GaugeValue, counts[state], string(state))
	}
}

func collectShares(gauge func(*prometheus.Desc, float64, ...string), r reading) {
	var active, troubled float64
	for _, share := range r.Workers {
		if share.Partitions > 0 {
			active++
		}
		if share.Problem != "" {
			troubled++
		}
	}
	gauge(activeSeries, active)
	gauge(pendingSeries, float64(len(r.Pending)))
	gauge(troubledSeries, troubled)
}
