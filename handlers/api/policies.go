package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/policy"
)

// Policy is a rule with the configuration's keys, and in plain words.
type Policy struct {
	Name                 string         `json:"name"`
	Severity             kafka.Severity `json:"severity"`
	Says                 []string       `json:"says" doc:"The rule in plain words"`
	Message              string         `json:"message,omitempty"`
	Only                 []string       `json:"only,omitempty"`
	Except               []string       `json:"except,omitempty"`
	TopicNames           []string       `json:"topic_names,omitempty"`
	StreamNames          []string       `json:"stream_names,omitempty"`
	GroupNames           []string       `json:"group_names,omitempty"`
	PrincipalNames       []string       `json:"principal_names,omitempty"`
	Bounds               []policy.Bound `json:"bounds,omitempty" doc:"Its limits on partitions, replication_factor and configs, with values as Kafka writes them"`
	NoWildcardPrincipals bool           `json:"no_wildcard_principals,omitempty"`
	Protected            bool           `json:"protected,omitempty"`
	DestructiveApprovals int            `json:"destructive_approvals,omitempty"`
}

func (a *API) registerPolicies() {
	route(a, reading("list-policies", "/clusters/{name}/policies"), a.policies)
}

func (a *API) policies(_ context.Context, actor service.Actor, input *NamePath) (*answer[List[Policy]], error) {
	rules, err := a.Clusters.PoliciesFor(actor, input.Name)
	return listOf(rules, "", policyOf), err
}

func policyOf(r policy.Rule) Policy {
	p := Policy{
		Name: r.Name, Severity: r.Severity, Message: r.Message, Only: r.Only.Texts(), Except: r.Except.Texts(),
		TopicNames: r.TopicNames.Texts(), StreamNames: r.StreamNames.Texts(), GroupNames: r.GroupNames.Texts(), PrincipalNames: r.PrincipalNames.Texts(),
		Bounds: r.Bounds, NoWildcardPrincipals: r.NoWildcards, Protected: r.Protected, DestructiveApprovals: r.Approvals,
	}
	for _, sentence := range r.Says() {
		p.Says = append(p.Says, sentence.String())
	}
	return p
}
