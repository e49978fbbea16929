package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/whocan"
)

// ListedPrincipal is a principal with the counts of the bindings that name it.
type ListedPrincipal struct {
	Name      string `json:"name"`
	SuperUser bool   `json:"super_user"`
	Topics    int    `json:"topics" doc:"ALLOW bindings on topics"`
	Groups    int    `json:"groups" doc:"ALLOW bindings on groups"`
	Others    int    `json:"others" doc:"Other ALLOW bindings"`
	Denies    int    `json:"denies"`
}

// Principals is a page of principals.
type Principals struct {
	Page[ListedPrincipal]
	AccessBasis
}

// Right is what a principal may do to a pattern or a resource from a host.
type Right struct {
	kafka.Resource
	Principal  string            `json:"principal"`
	Host       string            `json:"host" doc:"Empty if no binding that you may see names it"`
	Operations []kafka.Operation `json:"operations" doc:"Those that are allowed, the implied ones included"`
	Denied     []kafka.Operation `json:"denied" doc:"Those that a DENY refuses"`
	Rules      []kafka.ACL       `json:"rules" doc:"The bindings behind it"`
	Except     []kafka.ACL       `json:"except,omitempty" doc:"DENY bindings that take some of it away for narrower names or hosts"`
	Outside    bool              `json:"outside,omitempty" doc:"Something outside your grants has a part in it"`
}

func rightOf(r whocan.Right) Right {
	return Right{
		Resource: r.Resource, Principal: r.Principal, Host: r.Host, Operations: orEmpty(r.Operations), Denied: orEmpty(r.Denied),
		Rules: orEmpty(r.Rules), Except: r.Except, Outside: r.Outside,
	}
}

// TopicRights are a principal's rights on a topic that exists.
type TopicRights struct {
	Topic  string  `json:"topic"`
	Rights []Right `json:"rights" doc:"One for each host"`
}

// PrincipalRights is all that a principal can do.
type PrincipalRights struct {
	AccessBasis
	Principal   string            `json:"principal"`
	SuperUser   bool              `json:"super_user"`
	Open        bool              `json:"open" doc:"Whether it may do anything to resources that have no ACL"`
	Named       bool              `json:"named" doc:"Whether any binding names it"`
	Powers      []string          `json:"powers" doc:"What it can do that reaches far, in sentences"`
	Assumptions []string          `json:"assumptions" doc:"What isn't known, and would change this"`
	Reads       int               `json:"reads" doc:"How many topics it may read"`
	Writes      int               `json:"writes" doc:"How many topics it may write"`
	Patterns    Page[Right]       `json:"patterns"`
	Topics      Page[TopicRights] `json:"topics"`
}

// Crowd is the principals that may do an operation from some host.
type Crowd struct {
	Names  []string `json:"names"`
	Hidden int      `json:"hidden,omitempty" doc:"How many more only bindings outside your grants name"`
}

// ResourceRights is who can do what to a resource. User:* stands for all that have no right of their own.
type ResourceRights struct {
	Page[Right]
	AccessBasis
	Resource    kafka.Resource `json:"resource"`
	SuperUsers  []string       `json:"super_users" doc:"Those that are known, and that you may know of"`
	Guarded     bool           `json:"guarded" doc:"Whether any binding fits it"`
	Open        bool           `json:"open" doc:"Whether none does, and that lets everyone in"`
	Readers     Crowd          `json:"readers"`
	Writers     Crowd          `json:"writers"`
	Hidden      int            `json:"hidden,omitempty" doc:"How many principals with a right on it only bindings outside your grants name"`
	Assumptions []string       `json:"assumptions" doc:"What isn't known, and would change this"`
	Note        string         `json:"note,omitempty"`
}

type listPrincipalsInput struct {
	NamePath
	Text string `query:"q"`
	WindowQuery
}

func (a *API) listPrincipals(ctx context.Context, actor service.Actor, in *listPrincipalsInput) (*answer[Principals], error) {
	roster, err := a.Access.PrincipalsWindow(ctx, actor, in.Name, in.Text, in.window())
	page := windowOf(in.WindowQuery, roster.Principals, func(l whocan.Listed) ListedPrincipal { return ListedPrincipal(l) })
	return &answer[Principals]{Principals{page, basisOf(roster.Basis)}}, err
}

type principalInput struct {
	ParsedQuery
	Principal     string `query:"name" required:"true" doc:"The principal with its type, such as User:app"`
	Text          string `query:"q"`
	Operation     string `query:"operation" doc:"Only rights to this operation"`
	PatternCursor int    `query:"patterns_cursor" minimum:"0" doc:"The next of patterns"`
	TopicCursor   int    `query:"topics_cursor" minimum:"0" doc:"The next of topics"`
}

func (a *API) getPrincipal(ctx context.Context, actor service.Actor, in *principalInput) (*answer[PrincipalRights], error) {
	narrowing, err := access.Parse(whocan.ParseNarrowing, in.values)
	if err != nil {
		return nil, err
	}
	p, err := a.Access.Principal(ctx, actor, in.Cluster, in.Principal, narrowing, in.PatternCursor, in.TopicCursor)
	return &answer[PrincipalRights]{PrincipalRights{
		AccessBasis: basisOf(p.Basis), Principal: p.Principal, SuperUser: p.SuperUser, Open: p.Open, Named: p.Named, Powers: orEmpty(p.Powers),
		Assumptions: orEmpty(p.Assumed.Clauses()), Reads: p.Reads, Writes: p.Writes, Patterns: pageOf(p.Patterns, rightOf),
		Topics: pageOf(p.Topics, func(rights []whocan.Right) TopicRights { return TopicRights{rights[0].Name, each(rights, rightOf)} }),
	}}, err
}

type resourceInput struct {
	ParsedQuery
	Type      string `query:"type" required:"true" doc:"A resource type, such as topic"`
	Name      string `query:"name" doc:"The resource's name. The cluster's may be left out"`
	Text      string `query:"q" doc:"A part of a principal"`
	Operation string `query:"operation" doc:"Only rights to this operation"`
	Cursor    int    `query:"cursor" minimum:"0"`
}

func (a *API) getResource(ctx context.Context, actor service.Actor, in *resourceInput) (*answer[ResourceRights], error) {
	resource, err := access.Parse(whocan.ParseResource, in.values)
	if err != nil {
		return nil, err
	}
	narrowing, err := access.Parse(whocan.ParseNarrowing, in.values)
	if err != nil {
		return nil, err
	}
	c, err := a.Access.Resource(ctx, actor, in.Cluster, resource, narrowing, in.Cursor)
	return &answer[ResourceRights]{ResourceRights{
		Page: pageOf(c.Rights, rightOf), AccessBasis: basisOf(c.Basis), Resource: c.Resource, SuperUsers: orEmpty(c.SuperUsers), Guarded: c.Guarded, Open: c.Open,
		Readers: Crowd{orEmpty(c.Readers.Names), c.Readers.Hidden}, Writers: Crowd{orEmpty(c.Writers.Names), c.Writers.Hidden},
		Hidden: c.Hidden, Assumptions: orEmpty(c.Assumed.Clauses()), Note: c.Note,
	}}, err
}
