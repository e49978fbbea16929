package changes

import (
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Clusters can share a Schema Registry. These rules keep a sandbox from being a side door to production's subjects.

// sharedClaims are what other specs own of the registry through other clusters. A laxer cluster's don't count, or a sandbox could block production.
func (s *Service) sharedClaims(ctx context.Context, cluster string, input plan.Input) (shared []plan.Claim, _ error) {
	if len(input.Desired.Schemas) == 0 {
		return nil, nil
	}
	for _, sharer := range s.clusters.RegistrySharers(cluster, input.State.ClusterID, nil) {
		claims, err := s.db.Claims(ctx, sharer.ClusterID)
		if err != nil {
			return nil, err
		}
		shared = append(shared, slices.DeleteFunc(claims, func(c plan.Claim) bool { return c.Kind != plan.KindSchema || c.Spec == input.Spec })...)
	}
	return shared, nil
}

// addSharers takes a plan whose losses are known. Its note names no cluster, since a preview's reader may not know of it.
func (s *Service) addSharers(cluster string, p *plan.Plan) {
	var writes []plan.Step
	for _, step := range p.Steps {
		if step.Kind == plan.KindSchema && step.Writes() {
			writes = append(writes, step)
		}
	}
	written := plan.SubjectsOf(writes)
	if len(written) == 0 {
		return
	}
	p.Elsewhere = s.clusters.RegistrySharers(cluster, p.ClusterID, lossesOf(written, p.Losses))
	for i := range p.Elsewhere {
		p.Elsewhere[i].Names = written
	}
	if len(p.Elsewhere) > 0 {
		p.Findings.Add(kafka.Warning, kafka.Position{}, "the Schema Registry is shared with %s, whose subjects this changes too, and whose grants and approvals hold for it",
			usertext.Count(len(p.Elsewhere), "other cluster")).Subject = written[0]
	}
}

func lossesOf(names []string, losses []plan.RecordLoss) []plan.RecordLoss {
	return slices.DeleteFunc(slices.Clone(losses), func(loss plan.RecordLoss) bool { return !slices.Contains(names, loss.Topic) })
}

func mustCoverSharers(actor service.Actor, p *plan.Plan) error {
	for _, reach := range p.Elsewhere {
		if actor.Rights.On(grants.Editor, reach.Cluster).CoverEach(reach.Names) {
			continue
		}
		where := "another cluster"
		if actor.Rights.Sees(reach.Cluster) {
			where = reach.Cluster
		}
		return service.Errorf(service.Forbidden, "the Schema Registry is shared with %s, so changing its subjects takes the editor role there too, which your grants don't cover", where)
	}
	return nil
}

// sharersMoved catches a cluster that has come to share the registry, or has become as strict, since the review.
func sharersMoved(change store.Change, now *plan.Plan) []string {
	for _, reach := range now.Elsewhere {
		if !slices.ContainsFunc(change.Elsewhere, func(was plan.Reach) bool { return was.Cluster == reach.Cluster && was.ClusterID == reach.ClusterID }) {
			return []string{"it now needs the grants and approvals of another cluster that shares the Schema Registry"}
		}
	}
	return nil
}
