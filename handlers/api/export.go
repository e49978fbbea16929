package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
)

// Export is a cluster, or a name prefix of it, as the text of a spec.
type Export struct {
	Cluster       string          `json:"cluster"`
	Prefix        string          `json:"prefix" doc:"The longer one that your grants cover, if they cover less than you asked for"`
	Parts         []string        `json:"parts,omitempty" doc:"The prefixes, if those are several"`
	Topics        int             `json:"topics"`
	Bindings      int             `json:"bindings"`
	OwnedTopics   int             `json:"owned_topics" doc:"How many topics specs own"`
	OwnedBindings int             `json:"owned_bindings"`
	Quotas        int             `json:"quotas,omitempty"`
	OwnedQuotas   int             `json:"owned_quotas,omitempty"`
	ACLs          kafka.ACLAccess `json:"acls" doc:"listed, denied or no-authorizer"`
	LeftOut       []string        `json:"left_out" doc:"A sentence for each gap"`
	Text          string          `json:"text"`
}

type exportInput struct {
	Name   string `path:"name"`
	Prefix string `query:"prefix" doc:"Only names that start with this"`
	Owned  bool   `query:"owned" doc:"Include what specs own"`
	Quotas bool   `query:"quotas" doc:"Include quotas, which takes a grant and a request with no prefix"`
}

func (a *API) registerExport() {
	route(a, reading("export-cluster", "/clusters/{name}/export"), a.export)
}

func (a *API) export(ctx context.Context, actor service.Actor, input *exportInput) (*answer[Export], error) {
	e, err := a.Clusters.Export(ctx, actor, clusters.Selection{Cluster: input.Name, Prefix: input.Prefix, WithOwned: input.Owned, WithQuotas: input.Quotas})
	return exportOf(e), err
}

func exportOf(e kafka.Export) *answer[Export] {
	return &answer[Export]{Export{
		Cluster: e.Cluster, Prefix: e.Prefix, Parts: e.Parts, Topics: e.Topics, Bindings: e.Bindings, OwnedTopics: e.OwnedTopics, OwnedBindings: e.OwnedBindings,
		Quotas: e.Quotas, OwnedQuotas: e.OwnedQuotas, ACLs: e.ACLAccess, LeftOut: orEmpty(e.LeftOut), Text: e.Text,
	}}
}
