package worker

import "github.com/prometheus/client_golang/prometheus"

// Collector has the one series that only the worker can give. The console has those of the streams, for all workers together.
func (p *Process) Collector() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "kastellan_worker_console_up", Help: "1 if the console took the worker's last report, and otherwise 0."}, func() float64 {
		if p.answered.Load() {
			return 1
		}
		return 0
	})
}
