package demo

import (
	"context"
	"errors"

	"kastellan/handlers/service"
	"kastellan/kafka"
)

// drift has people change the clusters with other tools, and checks find that.
func (s *story) drift(ctx context.Context, viewer service.Actor, clusters *Clusters) {
	dev, stage, prod := clusters.running[0], clusters.running[1], clusters.running[2]
	found := func(cluster string, meddle func() error) {
		s.do(meddle)
		s.do(func() error {
			_, err := s.Drift.CheckNow(ctx, viewer, cluster)
			return err
		})
	}
	found("prod", func() error {
		return errors.Join(
			prod.Configure(ctx, "orders.shipped", "min.insync.replicas", new("1")),
			prod.Configure(ctx, "orders.shipped", "max.message.bytes", new("5242880")),
			prod.CreateTopic("platform.debug", 1, map[string]string{"retention.ms": "3600000"}),
		)
	})
	found("prod", func() error {
		return errors.Join(
			prod.Limit(ctx, "log-shipper", kafka.ProducerByteRate, 80<<20),
			prod.Revoke(ctx, "User:monitoring", kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Literal, Name: kafka.Wildcard}),
		)
	})
	found("stage", func() error {
		return errors.Join(stage.Grow(ctx, "platform.dead-letters", 6), stage.Configure(ctx, "payments.ledger", "retention.ms", nil))
	})
	found("dev", func() error { return dev.DeleteTopic("orders.load-test") })
}
