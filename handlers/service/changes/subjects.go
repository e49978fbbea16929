package changes

import (
	"context"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// registryGlance is how long a registry in doubt may hold its cluster's turn, beyond the patience.
const registryGlance = 2 * time.Second

// runSteps needs the registry only for a plan that writes to it.
func (s *Service) runSteps(ctx context.Context, client *cluster.Client, change store.Change, p *plan.Plan) error {
	run := func(subjects *registry.Client) error {
		options := apply.Options{Patience: s.patience, BatchSize: apply.StepsPerCall, Registry: subjects}
		return apply.RunWith(ctx, client, p, s.journalOf(change, p), options)
	}
	if !slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return step.Kind == plan.KindSchema && step.Writes() }) {
		return run(nil)
	}
	return s.clusters.UseRegistry(change.Cluster, run)
}

// settleSubjects never fails: a registry that is down leaves its steps in doubt, and holds up no change without schemas.
func (s *Service) settleSubjects(ctx context.Context, change store.Change, p *plan.Plan, results []apply.Result, patience apply.Patience) []apply.Result {
	ctx, cancel := context.WithTimeout(ctx, patience.Doubted+registryGlance)
	defer cancel()
	_ = s.clusters.UseRegistry(s.clusters.NameOf(change.ClusterID, change.Cluster), func(client *registry.Client) error {
		results = apply.SettleSubjects(ctx, client, p, results, patience)
		return nil
	})
	return results
}

func mustConfirmSubjects(deleted, typed []string) error {
	if missing := slices.DeleteFunc(deleted, func(name string) bool { return slices.Contains(typed, name) }); len(missing) > 0 {
		return service.Errorf(service.Conflict, "this deletes the schemas of %s; confirm it with each subject's name", usertext.JoinSome(missing, 10))
	}
	return nil
}
