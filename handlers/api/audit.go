package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
)

func (a *API) registerAudit() {
	route(a, reading("search-audit", "/audit"), a.searchAudit)
	route(a, reading("verify-audit", "/audit/verify"), a.verifyAudit)
	route(a, reading("export-audit", "/audit/export"), a.exportAudit)
}

// AuditFilter picks entries. It is exported so that huma reads it where it is embedded.
type AuditFilter struct {
	Text    string `query:"q" doc:"Words to find anywhere in an entry"`
	Actor   string `query:"actor" doc:"A person's name"`
	Cluster string `query:"cluster" doc:"A cluster's name"`
	Object  string `query:"object" doc:"The name of a topic, spec, person or other object"`
	Action  string `query:"action" doc:"Such as topic.delete"`
	Change  string `query:"change" doc:"A change's number"`
	From    string `query:"from" doc:"A date in UTC or an RFC 3339 time, which is included"`
	To      string `query:"to" doc:"Likewise"`
}

func (f AuditFilter) query() audit.Query {
	return audit.Query{Text: f.Text, Actor: f.Actor, Cluster: f.Cluster, Object: f.Object, Action: f.Action, Change: f.Change, From: f.From, To: f.To}
}

type auditInput struct {
	AuditFilter
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) searchAudit(ctx context.Context, actor service.Actor, in *auditInput) (*answer[List[audit.Record]], error) {
	query := in.query()
	query.Cursor = in.Cursor
	page, err := a.Audit.Search(ctx, actor, query, in.Limit)
	return listOf(page.Entries, page.Next, audit.RecordOf), err
}

// Verification is the result of checking the hash chain.
type Verification struct {
	Whole   bool   `json:"whole" doc:"Whether every entry is sound"`
	Entries int64  `json:"entries" doc:"How many are sound"`
	Head    string `json:"head" doc:"The hash of the last of those"`
	Problem string `json:"problem,omitempty"`
}

func (a *API) verifyAudit(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[Verification], error) {
	v, err := a.Audit.Verify(ctx, actor)
	return &answer[Verification]{Verification{Whole: v.Problem == "", Entries: v.Entries, Head: v.Head, Problem: v.Problem}}, err
}
