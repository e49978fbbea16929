package changes

import (
	"context"
	"slices"

	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// unfinishedReplacements finds the topics that a failed change deleted and didn't create
// again. Their create steps are the only record of the configs that no spec names.
func (s *Service) unfinishedReplacements(ctx context.Context, spec, clusterID string) (map[string]plan.Step, error) {
	// A new spec has no name yet, and to the filter that would mean every spec.
	if spec == "" {
		return map[string]plan.Step{}, nil
	}
	failed, err := s.db.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateFailed}, Spec: spec, ClusterID: clusterID, SinceApplied: true})
	if err != nil {
		return nil, err
	}
	unfinished := map[string]plan.Step{}
	for _, change := range slices.Backward(failed) {
		p, err := s.db.Plan(ctx, change.ID)
		if err != nil {
			return nil, err
		}
		results, err := s.results(ctx, change)
		if err != nil {
			return nil, err
		}
		deleted := map[string]bool{}
		for i, step := range p.Steps {
			switch outcome := results[i].Outcome; {
			case step.Destructive():
				deleted[step.Name] = outcome == apply.Done || outcome == apply.InDoubt
			case step.Recreate && deleted[step.Name] && outcome != apply.Done:
				unfinished[step.Name] = step
			case step.Kind == plan.KindTopic && step.Action == plan.Create && outcome == apply.Done:
				delete(unfinished, step.Name)
			}
		}
	}
	return unfinished, nil
}
