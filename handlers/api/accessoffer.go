package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/whocan"
)

// AccessOffer is what a proposal would add, so that a question is answered with yes.
type AccessOffer struct {
	Bindings    []kafka.ACL      `json:"bindings" doc:"The least that allow it. Empty if there is nothing to add"`
	Fingerprint string           `json:"fingerprint" doc:"Stands for these bindings in the proposal"`
	Closes      []kafka.Resource `json:"closes,omitempty" doc:"Resources that get their first ACL, which shuts out others if the cluster is open by default"`
	Obstacle    string           `json:"obstacle,omitempty" doc:"Why you can't propose them"`
	Denies      []Binding        `json:"denies,omitempty" doc:"The DENY bindings in the way"`
	Pending     int64            `json:"pending,omitempty" doc:"An open change of just these bindings"`
	Spec        string           `json:"spec,omitempty" doc:"The likeliest spec to take them"`
	Specs       []string         `json:"specs" doc:"All that can"`
	NewSpec     string           `json:"new_spec,omitempty" doc:"A free name for a new one"`
	PassedOver  []string         `json:"passed_over,omitempty" doc:"A sentence for each likely spec that can't"`
}

func (a *API) offerAccess(ctx context.Context, actor service.Actor, in *AccessQuery) (*answer[AccessOffer], error) {
	inquiry, err := access.Parse(whocan.ParseInquiry, in.values)
	if err != nil {
		return nil, err
	}
	// Asking reads the cluster afresh, and the offer rests on that read.
	if _, err := a.Access.Ask(ctx, actor, in.Cluster, inquiry); err != nil {
		return nil, err
	}
	o, err := a.Access.Offer(ctx, actor, in.Cluster, inquiry)
	return &answer[AccessOffer]{AccessOffer{
		Bindings: orEmpty(o.Bindings), Fingerprint: o.Fingerprint(), Closes: o.Closes, Obstacle: o.Obstacle, Denies: each(o.Denies, bindingOf),
		Pending: o.Pending, Spec: o.Spec, Specs: orEmpty(o.Specs), NewSpec: o.NewSpec, PassedOver: o.PassedOver,
	}}, err
}

type proposeAccessInput struct {
	AccessQuery
	Body struct {
		Fingerprint string `json:"fingerprint" doc:"That of the offer. If other bindings are needed by now, the answer is 409"`
		Spec        string `json:"spec,omitempty" doc:"The spec that gets the bindings"`
		NewSpec     string `json:"new_spec,omitempty" doc:"Without spec, the name of a new one"`
		Reason      string `json:"reason"`
	}
}

func (a *API) proposeAccess(ctx context.Context, actor service.Actor, in *proposeAccessInput) (*answer[Change], error) {
	inquiry, err := access.Parse(whocan.ParseInquiry, in.values)
	if err != nil {
		return nil, err
	}
	body := in.Body
	id, err := a.Access.Propose(ctx, actor, in.Cluster, access.Proposal{Inquiry: inquiry, Saw: body.Fingerprint, Spec: body.Spec, NewSpec: body.NewSpec, Reason: body.Reason})
	return a.changeAfter(ctx, actor, id, err)
}
