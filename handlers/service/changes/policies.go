package changes

import (
	"context"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
	"kastellan/store"
)

// addBreaches holds a plan against its cluster's policies. It works out the losses even where
// there are none, since a rule that comes later counts for the changes that are open.
func (s *Service) addBreaches(ctx context.Context, request planRequest, input plan.Input, p *plan.Plan) {
	rules := s.clusters.Policies(request.cluster, p.ClusterID)
	defaults := s.clusters.Defaults(ctx, request.cluster, input.State, rules, p.Steps)
	if p.Losses = policy.Losses(p.Steps, input.State.Topics, defaults); len(rules) == 0 {
		return
	}
	former := map[string]bool{}
	for _, claim := range input.Claims {
		if claim.Kind == plan.KindTopic {
			former[claim.Key] = true
		}
	}
	for name := range input.Unfinished {
		former[name] = true
	}
	p.Findings = slices.Concat(p.Findings, rules.Judge(policy.Input{
		Steps: p.Steps, Topics: input.State.Topics, Defaults: defaults, Desired: input.Desired, Places: request.parsed.Places, Former: former,
	}))
}

// addFormBreaches is for a change without a spec, which has no step on a topic.
func (s *Service) addFormBreaches(planned Planned) {
	p := planned.Plan
	p.Losses = []plan.RecordLoss{}
	p.Findings = slices.Concat(p.Findings, s.clusters.Policies(planned.Cluster, p.ClusterID).Judge(policy.Input{Steps: p.Steps})).WorstFirst()
}

// addLosses is for a change that was proposed before losses were stored, and has only its steps to go by.
func (j *judge) addLosses(ctx context.Context, change *store.Change) error {
	if change.Losses != nil || !slices.ContainsFunc(j.clusters.Policies(change.Cluster, change.ClusterID), func(rule policy.Rule) bool { return rule.Approvals > 0 }) {
		return nil
	}
	p, err := j.db.Plan(ctx, change.ID)
	if err == nil {
		change.Losses = policy.Losses(p.Steps, nil, policy.Defaults{})
	}
	return err
}

// lossesMoved catches the same steps losing records that they didn't, as when the broker's default has been lowered since.
func (s *Service) lossesMoved(ctx context.Context, id int64, now Preview) ([]string, error) {
	change, err := s.judge(s.db.Reader, service.Console()).load(ctx, id)
	if err != nil || now.WhyMore == "" || change.Emergency != "" || len(change.Approvers) >= now.Approvals {
		return nil, err
	}
	return []string{fmt.Sprintf("it has %d of the approvals that it now needs: %s", len(change.Approvers), now.WhyMore)}, nil
}
