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
func (s *Service) consequences(ctx context.Context, name string, in impact.Input) kafka.Findings {
	return slices.Concat(
		impact.Topics(in),
		moveConsequences(in),
		s.accessConsequences(ctx, name, in),
	).WorstFirst()
}

// addConsequences replaces the few that the planner tells by itself, for those who plan without a console.
// It reports whether the cluster was too slow with some facts.
func (s *Service) addConsequences(ctx context.Context, request planRequest, input plan.Input, p *plan.Plan) (late bool) {
	in := impact.Input{Steps: p.Steps, State: input.State, Streams: input.Streams.Existing, CutOver: input.Streams.CutOver, Places: map[string]kafka.Position{}}
	if request.withFacts && hasFacts(p) {
		in.Facts = s.readFacts(ctx, request.cluster, in)
	}
	for _, topic := range input.Desired.Topics {
		in.Places[topic.Name] = topic.Position
	}
	setConsequences(p, s.consequences(ctx, request.cluster, in), input.State.ReadAt)
	return in.Facts != nil && in.Facts.Late
}
