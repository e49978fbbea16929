package changes

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// PlanRevision is the plan that a proposal makes, before the broker is asked to validate it.
func (s *Service) PlanRevision(ctx context.Context, revision store.Revision, cluster string) (Preview, error) {
	return s.planRevision(ctx, service.Operator(), revision, cluster, plan.Options{})
}
