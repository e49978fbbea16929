package changes

import (
	"context"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
)

// consequences are those of some steps on the cluster of this name. They are worked out for each plan, as someone
// types too, and again from the stored steps while a change waits. So they rest on the input alone, never on a spec.
func (s *Service) consequences(_ context.Context, _ string, in impact.Input) kafka.Findings {
	return slices.Concat(
		impact.Topics(in),
	).WorstFirst()
}

func (s *Service) addConsequences(ctx context.Context, request planRequest, input plan.Input, p *plan.Plan) {
	in := impact.Input{Steps: p.Steps, State: input.State, Streams: input.Streams.Existing, CutOver: input.Streams.CutOver}
	p.Findings, p.FactsAt = slices.Concat(s.consequences(ctx, request.cluster, in), p.Findings), input.State.ReadAt
}
