package demo

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka/plan"
)

// move leaves a change on stage copying replicas. The topic is small, so the throttle is low enough for that to take two hours.
func (s *story) move(ctx context.Context, author, reviewer service.Actor, clusters *Clusters) {
	s.do(func() error {
		return clusters.running[1].CreateUnreplicated(ctx, "platform.audit-trail", 0, 0, 0, 120_000, 600_000, 1_500_000, 2_000_000, 3_000_000)
	})
	s.write(ctx, author, "audit-trail", "Give the audit trail three replicas")
	s.do(func() error {
		id, err := s.Changes.Propose(ctx, author, changes.Proposal{
			Spec: "audit-trail", Cluster: "stage", Reason: "Keep the audit trail when a broker fails", Options: plan.Options{Throttle: new(int64(1000))},
		})
		if err != nil {
			return err
		}
		change, err := s.Changes.Get(ctx, reviewer, id)
		if err == nil {
			err = s.Changes.Approve(ctx, reviewer, id, change.Digest, "")
		}
		if err != nil {
			return err
		}
		return s.Changes.Apply(ctx, author, id, nil)
	})
}
