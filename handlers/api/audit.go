package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
)

func (a *API) registerAudit() {
	route(a, huma.Operation{OperationID: "search-audit", Method: http.MethodGet, Path: "/audit"}, a.searchAudit)
	route(a, huma.Operation{OperationID: "verify-audit", Method: http.MethodGet, Path: "/audit/verify"}, a.verifyAudit)
}

type auditInput struct {
	Text    string `query:"q"`
	Actor   string `query:"actor"`
	Cluster string `query:"cluster"`
	Object  string `query:"object"`
	Action  string `query:"action"`
	Change  string `query:"change"`
	From    string `query:"from"`
	To      string `query:"to"`
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) searchAudit(ctx context.Context, actor service.Actor, in *auditInput) (*answer[List[audit.Record]], error) {
	page, err := a.Audit.Search(ctx, actor, audit.Query{
		Text: in.Text, Actor: in.Actor, Cluster: in.Cluster, Object: in.Object, Action: in.Action, Change: in.Change,
		From: in.From, To: in.To, Cursor: in.Cursor,
	}, in.Limit)
	return listOf(page.Entries, page.Next, audit.RecordOf), err
}

// Verification is the result of checking the hash chain.
type Verification struct {
	Whole bool `json:"whole"`
	// Entries is how many are sound, and Head the hash of the last of those.
	Entries int64  `json:"entries"`
	Head    string `json:"head"`
	Problem string `json:"problem,omitempty"`
}

func (a *API) verifyAudit(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[Verification], error) {
	v, err := a.Audit.Verify(ctx, actor)
	return &answer[Verification]{Verification{Whole: v.Problem == "", Entries: v.Entries, Head: v.Head, Problem: v.Problem}}, err
}
