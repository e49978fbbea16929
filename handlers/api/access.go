package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/whocan"
)

// Access says whether a principal may do an operation or a job.
type Access struct {
	Allowed        bool        `json:"allowed"`
	Reason         string      `json:"reason" doc:"Sentences on what decided, and what was assumed"`
	Rule           *kafka.ACL  `json:"rule,omitempty" doc:"The binding that decided the first need that agrees with the verdict, if one did and you may see it"`
	Needs          []Need      `json:"needs" doc:"Each right that it takes"`
	Missing        []kafka.ACL `json:"missing" doc:"The least bindings to add. They are enough only if no DENY is in the way. Empty for the name * and the principal User:*"`
	Blocking       []kafka.ACL `json:"blocking" doc:"The DENY bindings in the way"`
	HiddenBlocking int         `json:"hidden_blocking,omitempty" doc:"How many more are outside your grants"`
	OtherHosts     []string    `json:"other_hosts" doc:"The hosts from which the verdict is the opposite, with * for those that no ACL names"`
	HiddenHosts    int         `json:"hidden_hosts,omitempty" doc:"How many more you may not see"`
	Assumptions    []string    `json:"assumptions" doc:"What isn't known, and would change the verdict"`
	Notes          []string    `json:"notes" doc:"What may be wrong with the question"`
}

// Need is one question that a broker puts to its authorizer.
type Need struct {
	Operation kafka.Operation    `json:"operation"`
	Type      kafka.ResourceType `json:"resource_type"`
	Name      string             `json:"name"`
	Allowed   bool               `json:"allowed"`
	Ground    authz.Ground       `json:"ground" doc:"rule, no-allow, no-bindings, super-user, outside-grants or no-authorizer"`
	Reason    string             `json:"reason"`
	Rule      *kafka.ACL         `json:"rule,omitempty"`
}

// AccessQuery asks about one operation, or about a job. It is exported so that huma reads it where it is embedded.
type AccessQuery struct {
	ParsedQuery
	Principal       string `query:"principal" doc:"With its type, such as User:app. It is needed"`
	Host            string `query:"host" doc:"An IP address. Without it, any that no ACL names"`
	Operation       string `query:"operation" doc:"In any letter case, with any separators: Read, DESCRIBE_CONFIGS. all asks for every operation"`
	Type            string `query:"resource_type" doc:"Likewise: Topic, TransactionalId"`
	Name            string `query:"name" doc:"The resource's name. The cluster's may be left out"`
	Job             string `query:"job" doc:"produce, consume or transact, in place of operation, resource_type and name"`
	Topic           string `query:"topic" doc:"The topic of a job"`
	Group           string `query:"group" doc:"The group that consumes"`
	TransactionalID string `query:"transactional_id" doc:"The id that transacts"`
}

func (a *API) registerAccess() {
	route(a, reading("ask-access", "/clusters/{name}/access"), a.access)
	route(a, reading("offer-access", "/clusters/{name}/access/offer"), a.offerAccess)
	route(a, creating("propose-access", "/clusters/{name}/access"), a.proposeAccess)
}

func (a *API) access(ctx context.Context, actor service.Actor, input *AccessQuery) (*answer[Access], error) {
	inquiry, err := access.Parse(whocan.ParseInquiry, input.values)
	if err != nil {
		return nil, err
	}
	reply, err := a.Access.Ask(ctx, actor, input.Cluster, inquiry)
	if err != nil {
		return nil, err
	}
	body := Access{
		Allowed: reply.Allowed, Reason: reply.Reason(), Rule: reply.Decisive()[0].Rule,
		Missing: orEmpty(reply.Missing), Blocking: orEmpty(reply.Blocking), HiddenBlocking: reply.HiddenBlocks,
		OtherHosts: orEmpty(reply.OtherHosts), HiddenHosts: reply.HiddenHosts, Assumptions: orEmpty(reply.Assumed.Clauses()), Notes: orEmpty(reply.Notes),
	}
	for _, need := range reply.Answers {
		body.Needs = append(body.Needs, Need{need.Operation, need.Type, need.Name, need.Allowed, need.Ground, whocan.Why(need), need.Rule})
	}
	return &answer[Access]{body}, nil
}
