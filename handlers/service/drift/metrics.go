package drift

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"kastellan/handlers/service"
	"kastellan/kafka"
)

func series(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("kastellan_drift_"+name, help, []string{"cluster"}, nil)
}

var (
	itemsSeries      = series("items", "Objects that differ from what was applied, once for each spec. Missing until a check has read the cluster.")
	successSeries    = series("last_success_timestamp_seconds", "When the last check that could read the cluster began. Missing until there was one.")
	failedSeries     = series("check_failed", "1 if the cluster couldn't be read, so that the items are those of an earlier check.")
	incompleteSeries = series("check_incomplete", "1 if the login was refused some of the topics, the ACLs or the quotas that were applied, or subjects couldn't be read.")
)

// Collector gives the series of each name of a cluster, from the store.
func (s *Service) Collector() prometheus.Collector {
	return collector{s}
}

type collector struct{ *Service }

func (collector) Describe(all chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{itemsSeries, successSeries, failedSeries, incompleteSeries} {
		all <- desc
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, cluster := range c.clusters.List(service.Operator()) {
		// The other series of the scrape are still good.
		if err := c.collect(ctx, metrics, cluster); err != nil {
			c.log.Error("reading drift for a scrape", "cluster", cluster.Name, "error", err)
		}
	}
}

func (c collector) collect(ctx context.Context, metrics chan<- prometheus.Metric, cluster kafka.Cluster) error {
	check, checkErr := c.lastCheck(ctx, cluster)
	items, err := c.db.CountDrift(ctx, cluster.ID, everything)
	if err := errors.Join(checkErr, err); err != nil {
		return err
	}
	gauge := func(desc *prometheus.Desc, value float64) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, cluster.Name)
	}
	flag := map[bool]float64{true: 1}
	gauge(failedSeries, flag[check.Problem != ""])
	if !check.ReadAt.IsZero() {
		gauge(itemsSeries, float64(items))
		gauge(successSeries, float64(check.ReadAt.Unix()))
		gauge(incompleteSeries, flag[check.Unread.Any()])
	}
	return nil
}
