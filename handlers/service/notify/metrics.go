package notify

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("kastellan_webhook_"+name, help, []string{"webhook"}, nil)
}

var (
	deliveredSeries = describe("delivered_total", "Messages that the receiver has taken.")
	failedSeries    = describe("failed_total", "Messages that the console has given up on.")
	attemptsSeries  = describe("failed_attempts_total", "Attempts that failed, whether or not another followed.")
	waitingSeries   = describe("waiting", "Messages that are yet to be delivered.")
	ageSeries       = describe("waiting_seconds", "How long ago the event of the oldest waiting message happened, or 0.")
)

// Collector gives every webhook's series. Those of what waits are missing while the store can't be read.
func (s *Service) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		for _, w := range s.webhooks {
			send := func(series *prometheus.Desc, kind prometheus.ValueType, value float64) {
				metrics <- prometheus.MustNewConstMetric(series, kind, value, w.Name)
			}
			send(deliveredSeries, prometheus.CounterValue, float64(w.delivered.Load()))
			send(failedSeries, prometheus.CounterValue, float64(w.failed.Load()))
			send(attemptsSeries, prometheus.CounterValue, float64(w.failedAttempts.Load()))
			count, since, err := s.db.WaitingDeliveries(ctx, w.Name)
			if err != nil {
				continue
			}
			var age time.Duration
			if count > 0 {
				age = time.Since(since)
			}
			send(waitingSeries, prometheus.GaugeValue, float64(count))
			send(ageSeries, prometheus.GaugeValue, age.Seconds())
		}
	})
}
