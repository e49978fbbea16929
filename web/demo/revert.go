package demo

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/history"
)

// secondThoughts gives orders.returns a history: a config that is lowered by hand and raised again, and a change that is reverted.
func (s *story) secondThoughts(ctx context.Context, author, reviewer service.Actor, clusters *Clusters) {
	const name = "order-returns"
	s.write(ctx, author, name, "A topic for returned orders")
	s.rollOut(ctx, author, reviewer, name, "Launch returns", "prod")

	for _, replicas := range []string{"1", "2"} {
		s.do(func() error {
			if err := clusters.running[2].Configure(ctx, "orders.returns", "min.insync.replicas", &replicas); err != nil {
				return err
			}
			_, err := s.Drift.CheckNow(ctx, reviewer, "prod")
			return err
		})
	}

	s.write(ctx, author, name, "Keep returns for a day, and let the warehouse write them",
		"partitions: 3", "partitions: 6", "2592000000 # 30 days", "86400000 # 1 day", "[consumer]", "[consumer, write]")
	id := s.propose(ctx, author, name, "prod", "Make room for the holiday's returns")
	s.carryThrough(ctx, author, reviewer, id)
	s.do(func() (err error) {
		id, err = s.History.Revert(ctx, author, id, history.Proposal{Reason: "Refunds need a month of returns, and the warehouse's writes were duplicates"})
		return err
	})
	s.carryThrough(ctx, author, reviewer, id)
}
