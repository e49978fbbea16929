package api

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/whocan"
)

// AccessBasis is what a list about ACLs rests on.
type AccessBasis struct {
	ReadAt       time.Time `json:"read_at" doc:"When the ACLs were read, which is up to 10 seconds ago"`
	NoAuthorizer bool      `json:"no_authorizer,omitempty" doc:"The cluster has no authorizer, so everyone may do everything"`
	Partial      bool      `json:"partial,omitempty" doc:"Your grants cover only some names, and the rest is left out"`
	Caveat       string    `json:"caveat,omitempty" doc:"A sentence if the authorizer is not one of Kafka's own"`
}

func basisOf(b whocan.Basis) AccessBasis {
	return AccessBasis{ReadAt: b.ReadAt.UTC(), NoAuthorizer: b.NoAuthorizer, Partial: b.Partial(), Caveat: b.Caveat}
}

// Page is a page of a list whose length is known.
type Page[T any] struct {
	List[T]
	Total int `json:"total" doc:"How many there are on all pages"`
}

func pageOf[S, T any](page whocan.Page[S], convert func(S) T) Page[T] {
	var next string
	if page.Number < page.Pages() {
		next = strconv.Itoa(page.Number + 1)
	}
	return Page[T]{listOf(page.Items, next, convert).Body, page.Total}
}

// WindowQuery asks for a page of any length. It is exported so that huma reads it where it is embedded.
type WindowQuery struct {
	Cursor int `query:"cursor" minimum:"0"`
	Limit  int `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (q WindowQuery) window() whocan.Window {
	return whocan.Window{Offset: q.Cursor, Limit: q.Limit}
}

func windowOf[S, T any](q WindowQuery, page whocan.Page[S], convert func(S) T) Page[T] {
	var next string
	if end := q.Cursor + len(page.Items); end < page.Total {
		next = strconv.Itoa(end)
	}
	return Page[T]{listOf(page.Items, next, convert).Body, page.Total}
}

// Binding is an ACL on a cluster.
type Binding struct {
	kafka.ACL
	Managed bool     `json:"managed" doc:"Whether any spec owns it"`
	Specs   []string `json:"specs" doc:"Its owners, of those that you may read"`
}

func bindingOf(b whocan.Binding) Binding {
	return Binding{ACL: b.ACL, Managed: b.Managed, Specs: orEmpty(b.Owners)}
}

// Bindings is a page of ACLs.
type Bindings struct {
	Page[Binding]
	AccessBasis
}

// Flaw is a binding to look at.
type Flaw struct {
	Binding
	Says    string     `json:"says"`
	By      *kafka.ACL `json:"by,omitempty" doc:"The binding that covers or overrides it"`
	Outside bool       `json:"outside,omitempty" doc:"That binding is outside your grants"`
}

// Flaws is a page of the flaws of one kind.
type Flaws struct {
	Kind authz.FlawKind `json:"kind"`
	Page[Flaw]
}

// Hygiene is what is odd about a cluster's ACLs.
type Hygiene struct {
	AccessBasis
	Kinds         []Flaws `json:"kinds" doc:"Those that open access come first"`
	Bindings      int     `json:"bindings" doc:"How many were checked"`
	Unsettled     int     `json:"unsettled" doc:"How many patterns match no listed topic, but may match one that the console can't see"`
	GroupsProblem string  `json:"groups_problem,omitempty" doc:"Why the groups couldn't be listed, which leaves their bindings unchecked"`
}

func (a *API) registerACLs() {
	const cluster = "/clusters/{name}"
	route(a, reading("list-acls", cluster+"/acls"), a.listACLs)
	route(a, reading("check-hygiene", cluster+"/hygiene"), a.hygiene)
	route(a, reading("list-principals", cluster+"/principals"), a.listPrincipals)
	route(a, reading("get-principal", cluster+"/principal"), a.getPrincipal)
	route(a, reading("get-resource", cluster+"/resource"), a.getResource)
}

// ParsedQuery is a cluster, and the query that goes to the parser that the page has too. The fields beside it only describe that query.
type ParsedQuery struct {
	Cluster string `path:"name"`
	values  url.Values
}

// Resolve is for huma.
func (q *ParsedQuery) Resolve(ctx huma.Context) []error {
	address := ctx.URL()
	q.values = address.Query()
	return nil
}

type listACLsInput struct {
	ParsedQuery
	Text       string `query:"q" doc:"A part of the principal, name or host, or a whole name that the pattern fits"`
	Principal  string `query:"principal" doc:"Only this one's. Without a type, it is a User"`
	Type       string `query:"type" doc:"A resource type, such as topic"`
	Permission string `query:"permission" doc:"ALLOW or DENY"`
	Operation  string `query:"operation" doc:"It also finds the bindings for all operations"`
	Sort       string `query:"sort" doc:"A column, such as principal. With - before it, the order runs backwards"`
	WindowQuery
}

func (a *API) listACLs(ctx context.Context, actor service.Actor, in *listACLsInput) (*answer[Bindings], error) {
	filter, err := access.Parse(whocan.ParseFilter, in.values)
	if err != nil {
		return nil, err
	}
	found, err := a.Access.SearchWindow(ctx, actor, in.Cluster, filter, in.window())
	return &answer[Bindings]{Bindings{windowOf(in.WindowQuery, found.Bindings, bindingOf), basisOf(found.Basis)}}, err
}

type hygieneInput struct {
	NamePath
	Text   string         `query:"q" doc:"A part of the principal or name"`
	Kind   authz.FlawKind `query:"kind" enum:"everyone,overridden,covered,matches-nothing" doc:"Only this kind. A cursor needs it"`
	Cursor int            `query:"cursor" minimum:"0"`
}

func (a *API) hygiene(ctx context.Context, actor service.Actor, in *hygieneInput) (*answer[Hygiene], error) {
	if in.Cursor != 0 && in.Kind == "" {
		return nil, service.BadField("kind", "each kind has pages of its own, so a cursor takes a kind")
	}
	checkup, err := a.Access.Hygiene(ctx, actor, in.Name, in.Text, func(authz.FlawKind) int { return in.Cursor })
	groups := slices.DeleteFunc(checkup.Groups, func(g whocan.FlawGroup) bool { return in.Kind != "" && g.Kind != in.Kind })
	kinds := each(groups, func(g whocan.FlawGroup) Flaws {
		return Flaws{g.Kind, pageOf(g.Page, func(f whocan.Flaw) Flaw { return Flaw{bindingOf(f.Binding), f.Says, f.By, f.Outside} })}
	})
	return &answer[Hygiene]{Hygiene{basisOf(checkup.Basis), kinds, checkup.Bindings, checkup.Unsettled, checkup.GroupsProblem}}, err
}
