package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/whocan"
)

// Access says whether a principal may do an operation or a job.
type Access struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
	// Rule is the binding that decided: for a job, that of the first need that agrees with the verdict.
	Rule           *kafka.ACL  `json:"rule,omitempty"`
	Needs          []Need      `json:"needs"`
	Missing        []kafka.ACL `json:"missing"`
	Blocking       []kafka.ACL `json:"blocking"`
	HiddenBlocking int         `json:"hidden_blocking,omitempty"`
	OtherHosts     []string    `json:"other_hosts"`
	HiddenHosts    int         `json:"hidden_hosts,omitempty"`
	Assumptions    []string    `json:"assumptions"`
	Notes          []string    `json:"notes"`
}

// Need is one question that a broker puts to its authorizer.
type Need struct {
	Operation kafka.Operation    `json:"operation"`
	Type      kafka.ResourceType `json:"resource_type"`
	Name      string             `json:"name"`
	Allowed   bool               `json:"allowed"`
	Ground    authz.Ground       `json:"ground"`
	Reason    string             `json:"reason"`
	Rule      *kafka.ACL         `json:"rule,omitempty"`
}

type accessInput struct {
	Name string `path:"name"`
	// query goes to the parser that the page has too.
	query url.Values
}

// Resolve is for huma.
func (i *accessInput) Resolve(ctx huma.Context) []error {
	address := ctx.URL()
	i.query = address.Query()
	return nil
}

func (a *API) registerAccess() {
	route(a, huma.Operation{Method: http.MethodGet, Path: "/clusters/{name}/access"}, a.access)
}

func (a *API) access(ctx context.Context, actor service.Actor, input *accessInput) (*answer[Access], error) {
	inquiry, err := access.Parse(whocan.ParseInquiry, input.query)
	if err != nil {
		return nil, err
	}
	reply, err := a.Access.Ask(ctx, actor, input.Name, inquiry)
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

// orEmpty makes a list that is [] in JSON, and never null.
func orEmpty[T any](items []T) []T {
	return append([]T{}, items...)
}
