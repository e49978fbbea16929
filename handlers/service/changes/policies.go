package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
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
	p.Findings = slices.Concat(p.Findings, rules.Judge(policy.Input{
		Steps: p.Steps, Topics: input.State.Topics, Defaults: defaults, Desired: input.Desired, Places: request.parsed.Places,
		Former: formerTopics(input.Claims, input.Unfinished),
	}))
}

func formerTopics(claims []plan.Claim, unfinished map[string]plan.Step) map[string]bool {
	former := map[string]bool{}
	for _, claim := range claims {
		if claim.Kind == plan.KindTopic {
			former[claim.Key] = true
		}
	}
	for name := range unfinished {
		former[name] = true
	}
	return former
}

// breachesNow holds the steps of a waiting change against the present rules, and a new read of its topics.
func (s *Service) breachesNow(ctx context.Context, change store.Change, steps []plan.Step, state *kafka.State) (kafka.Findings, error) {
	rules := s.clusters.Policies(change.Cluster, change.ClusterID)
	if len(rules) == 0 || change.Blocked {
		return nil, nil
	}
	claims, claimsErr := s.db.Claims(ctx, change.ClusterID)
	unfinished, err := s.unfinishedReplacements(ctx, change.Spec, change.ClusterID)
	if err := errors.Join(claimsErr, err); err != nil {
		return nil, err
	}
	return rules.Judge(policy.Input{
		Steps: steps, Topics: state.Topics, Defaults: s.clusters.Defaults(ctx, change.Cluster, state, rules, steps), Former: formerTopics(claims, unfinished),
	}), nil
}

// showUnreadBreaches is breachesNow for the steps that take no read: all but those on topics.
func (s *Service) showUnreadBreaches(change store.Change, p *plan.Plan) {
	if rules := s.clusters.Policies(change.Cluster, change.ClusterID); len(rules) > 0 && change.State.Pending() && !change.Blocked {
		steps := slices.DeleteFunc(slices.Clone(p.Steps), func(step plan.Step) bool { return step.Kind == plan.KindTopic })
		showLaterBreaches(p, rules.Judge(policy.Input{Steps: steps}))
	}
}

// showLaterBreaches adds the errors and warnings that a stored plan doesn't have.
func showLaterBreaches(p *plan.Plan, now kafka.Findings) {
	const later = "new since this was proposed: "
	shown := map[string]bool{}
	for _, finding := range p.Findings.On(kafka.Breach) {
		shown[string(finding.Severity)+strings.TrimPrefix(finding.Message, later)] = true
	}
	for _, finding := range now {
		if finding.Severity != kafka.Note && !shown[string(finding.Severity)+finding.Message] {
			finding.Message = later + finding.Message
			p.Findings = append(p.Findings, finding)
		}
	}
	p.Findings = p.Findings.WorstFirst()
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
	change, err := s.db.Change(ctx, id)
	if err != nil || change.Emergency != "" {
		return nil, err
	}
	// The losses also decide under which of the cluster's names an approval counts.
	change.Losses = now.Plan.Losses
	// Where no policy asks for more, a lost approval is for the last check of rights to find.
	if err := s.judge(s.db.Reader, service.Console()).addApprovals(ctx, &change); err != nil || change.WhyMore == "" || len(change.Approvers) >= change.Needed {
		return nil, err
	}
	return []string{fmt.Sprintf("it has %d of the approvals that it now needs: %s", len(change.Approvers), change.WhyMore)}, nil
}
