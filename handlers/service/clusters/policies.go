package clusters

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
	"kastellan/kafka/spec"
)

// defaultsPatience keeps a preview from waiting long on a cluster that has gone since its recent read.
const defaultsPatience = 10 * time.Second

// Policies are the rules of all the names of a cluster. The caller has authorized it.
func (s *Service) Policies(name, clusterID string) policy.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.policies(name, clusterID)
}

// policies also counts the names that the cluster had in the browser, or an admin could shed
// its rules by adding it again under another. The caller holds mu.
func (s *Service) policies(name, clusterID string) (rules policy.Set) {
	for _, m := range s.members {
		if m.Name == name || s.isCluster(m, clusterID) {
			rules = rules.With(s.policiesOf(m)...)
		}
	}
	for _, former := range s.former {
		if m := s.find(former.Name); former.ClusterID == clusterID && (m == nil || !m.inFile) {
			rules = rules.With(s.sharedWith(former.Name, false)...)
		}
	}
	return rules
}

func (s *Service) policiesOf(m *member) policy.Set {
	return append(s.sharedWith(m.Name, m.inFile), m.Policies...)
}

func (s *Service) sharedWith(name string, inFile bool) (rules policy.Set) {
	for _, shared := range s.shared {
		if shared.HoldsOn(name, inFile) {
			rules = append(rules, shared.Rule)
		}
	}
	return rules
}

// PoliciesFor are the rules that bear on the names which the actor may see. It doesn't contact the cluster.
func (s *Service) PoliciesFor(actor service.Actor, name string) (policy.Set, error) {
	if err := s.Require(actor, name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	rules := s.policies(name, s.ids[name])
	s.mu.Unlock()
	return rules.Within(actor.Rights.On(grants.Viewer, name).Prefixes()), nil
}

// IdlePolicies names the rules with a browser_clusters pattern that matches no cluster yet, which may be a slip.
func (s *Service) IdlePolicies() (names []string) {
	members := s.all()
	for _, shared := range s.shared {
		if slices.ContainsFunc(shared.InBrowser, func(pattern policy.Pattern) bool {
			return !slices.ContainsFunc(members, func(m *member) bool { return !m.inFile && policy.Patterns{pattern}.Match(m.Name) })
		}) {
			names = append(names, shared.Name)
		}
	}
	return names
}

// RulesWith is Rules for a change that loses records. If a policy asks for more approvals, a name that has it is the strictest.
func (s *Service) RulesWith(name, clusterID string, losses []plan.RecordLoss) Rules {
	s.mu.Lock()
	defer s.mu.Unlock()
	rules := s.rules(name, clusterID)
	if len(losses) == 0 {
		return rules
	}
	demand := s.policies(name, clusterID).Demand(losses)
	if demand.Approvals <= rules.Approvals {
		return rules
	}
	rules.Approvals, rules.Why = demand.Approvals, demand.Why
	asks := func(m *member) bool {
		return m != nil && (m.Name == name || s.isCluster(m, clusterID)) && s.policiesOf(m).Demand(losses).Approvals == demand.Approvals
	}
	if i := slices.IndexFunc(s.members, asks); i >= 0 && !asks(s.find(rules.Strictest)) {
		rules.Strictest = s.members[i].Name
	}
	return rules
}

// Defaults reads what rules need to know of a cluster's defaults to judge some steps. Mostly that is nothing.
func (s *Service) Defaults(ctx context.Context, name string, state *kafka.State, rules policy.Set, steps []plan.Step) policy.Defaults {
	defaults := policy.Defaults{Values: map[string]string{}}
	s.addDefaults(ctx, name, state, rules.Needs(steps), steps, &defaults)
	return defaults
}

// addDefaults never fails: the rules say what stays unknown.
func (s *Service) addDefaults(ctx context.Context, name string, state *kafka.State, fields []string, steps []plan.Step, defaults *policy.Defaults) {
	if len(fields) == 0 {
		return
	}
	_ = s.Use(name, func(client *cluster.Client) error {
		ctx, cancel := context.WithTimeout(ctx, defaultsPatience)
		defer cancel()
		maps.Copy(defaults.Values, client.DefaultConfigs(ctx, fields))
		fresh := slices.IndexFunc(steps, func(step plan.Step) bool { return step.Action == plan.Create && state.Absent[step.Name] })
		if fresh >= 0 && (slices.Contains(fields, spec.Partitions) || slices.Contains(fields, spec.ReplicationFactor)) {
			if partitions, replicas := client.DefaultShape(ctx, steps[fresh].Name); partitions > 0 && replicas > 0 {
				defaults.Values[spec.Partitions], defaults.Values[spec.ReplicationFactor] = strconv.Itoa(partitions), strconv.Itoa(replicas)
			}
		}
		return nil
	})
	if unknown := defaults.Learn(state, fields); len(unknown) > 0 && len(state.Topics) > 0 {
		// A login that may not ask a broker still sees what other topics inherit.
		const samples = 20
		others := slices.Sorted(maps.Keys(state.Topics))
		if wider, err := s.Recent(ctx, name, kafka.Scope{Topics: others[max(0, len(others)-samples):]}); err == nil {
			defaults.Learn(wider, unknown)
		}
	}
}

// CopyJudge holds the steps on a stream's own topics against its destination's policies. It asks for each default once, if a step needs it.
func (s *Service) CopyJudge(ctx context.Context, stream kafka.Stream, destination *kafka.State) plan.CopyJudge {
	rules := s.Policies(stream.Destination, stream.DestinationID)
	if len(rules) == 0 {
		return nil
	}
	defaults := policy.Defaults{Values: map[string]string{}}
	var asked []string
	return func(step plan.Step, live kafka.Topic) kafka.Findings {
		steps := []plan.Step{step}
		fields := slices.DeleteFunc(rules.Needs(steps), func(field string) bool { return slices.Contains(asked, field) })
		asked = append(asked, fields...)
		s.addDefaults(ctx, stream.Destination, destination, fields, steps, &defaults)
		return rules.Judge(policy.Input{Steps: steps, Topics: map[string]kafka.Topic{step.Name: live}, Defaults: defaults})
	}
}
