package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/store"
)

// Inbox is the changes that concern you.
type Inbox struct {
	Emergencies []ChangeSummary `json:"emergencies" doc:"Applied without their approvals, and yours to review"`
	Review      []ChangeSummary `json:"review" doc:"Those that you may approve"`
	Apply       []ChangeSummary `json:"apply" doc:"Your own that are approved"`
	Rework      []ChangeSummary `json:"rework" doc:"Your own that need another try"`
	Waiting     []ChangeSummary `json:"waiting" doc:"Your own that wait for others"`
}

func (a *API) registerInbox() {
	route(a, reading("get-inbox", "/inbox"), a.inbox)
	route(a, reading("list-deployments", "/deployments"), a.listDeployments)
}

func (a *API) inbox(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[Inbox], error) {
	inbox, err := a.Changes.Inbox(ctx, actor)
	return &answer[Inbox]{Inbox{
		Emergencies: each(inbox.Emergencies, summaryOf), Review: each(inbox.Review, summaryOf),
		Apply: each(inbox.Apply, summaryOf), Rework: each(inbox.Rework, summaryOf), Waiting: each(inbox.Waiting, summaryOf),
	}}, err
}

// Deployment is the last applied change of a spec on a cluster.
type Deployment struct {
	Spec     string `json:"spec"`
	Cluster  string `json:"cluster" doc:"The name that the change was proposed under"`
	Revision int    `json:"revision"`
	Change   int64  `json:"change"`
}

type deploymentsInput struct {
	Spec    string `query:"spec" doc:"Only this spec's"`
	Cluster string `query:"cluster" doc:"Only those under this name"`
}

func (a *API) listDeployments(ctx context.Context, actor service.Actor, in *deploymentsInput) (*answer[List[Deployment]], error) {
	found, err := a.Changes.Deployments(ctx, actor, func(d store.Change) bool {
		return (in.Spec == "" || d.Spec == in.Spec) && (in.Cluster == "" || d.Cluster == in.Cluster)
	})
	return listOf(found, "", func(d store.Change) Deployment { return Deployment{d.Spec, d.Cluster, d.Revision, d.ID} }), err
}
