package api

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Spec is one revision of a spec. Lists and saves leave out the text.
type Spec struct {
	Name      string    `json:"name"`
	Revision  int       `json:"revision"`
	Author    string    `json:"author"`
	Message   string    `json:"message"`
	CreatedAt time.Time `json:"created_at"`
	Clusters  []string  `json:"clusters" doc:"With prefix, its scope. Empty for all"`
	Prefix    string    `json:"prefix" doc:"Empty for all names"`
	Archived  bool      `json:"archived"`
	Text      string    `json:"text,omitempty" doc:"Lists and saves leave it out"`
}

func specOf(r store.Revision) Spec {
	return Spec{
		Name: r.Spec, Revision: r.Number, Author: r.Author, Message: r.Message, CreatedAt: r.CreatedAt,
		Clusters: orEmpty(r.Scope.Clusters), Prefix: r.Scope.Prefix, Archived: r.Archived,
	}
}

type specAnswer struct {
	ETag string `header:"ETag" doc:"The revision, for If-Match"`
	Body Spec
}

func answerSpec(r store.Revision, text string) *specAnswer {
	body := specOf(r)
	body.Text = text
	return &specAnswer{ETag: `"` + strconv.Itoa(r.Number) + `"`, Body: body}
}

func (a *API) registerSpecs() {
	route(a, reading("list-specs", "/specs"), a.listSpecs)
	route(a, reading("get-spec", "/specs/{name}"), a.getSpec)
	route(a, putting("put-spec", "/specs/{name}"), a.putSpec)
}

func (a *API) listSpecs(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Spec]], error) {
	latest, err := a.Specs.List(ctx, actor)
	return listOf(latest, "", specOf), err
}

type getSpecInput struct {
	Name     string `path:"name"`
	Revision int    `query:"revision" minimum:"0" doc:"The latest by default"`
}

func (a *API) getSpec(ctx context.Context, actor service.Actor, in *getSpecInput) (*specAnswer, error) {
	revision, text, err := a.Specs.Get(ctx, actor, in.Name, in.Revision)
	return answerSpec(revision, text), err
}

type putSpecInput struct {
	Name     string   `path:"name"`
	Message  string   `query:"message" doc:"What this revision is for"`
	Clusters []string `query:"clusters" doc:"With prefix, the scope of a new spec; the widest of yours that holds the text by default"`
	Prefix   string   `query:"prefix" doc:"What all names of a new spec start with"`
	IfMatch  string   `header:"If-Match" doc:"The revision that you started from, or 0 for a new spec"`
	body     io.Reader
}

// Resolve keeps the body unread, since huma's own errors for an empty or a large one wouldn't say what a spec needs.
func (in *putSpecInput) Resolve(ctx huma.Context) []error {
	in.body = specBodyOf(ctx, spec.MaxBytes)
	return nil
}

func (a *API) putSpec(ctx context.Context, actor service.Actor, in *putSpecInput) (*specAnswer, error) {
	text, err := readSpecBody(in.body)
	if err != nil {
		return nil, err
	}
	draft := specs.Draft{Name: in.Name, Text: string(text), Message: in.Message, Base: specs.AnyBase, Scope: askedScope(in.Clusters, in.Prefix)}
	if in.IfMatch == "*" {
		if _, err := a.Specs.Revision(ctx, actor, in.Name, store.Latest); service.Is(err, service.NotFound) {
			return nil, service.Errorf(service.Outdated, "%v", err)
		}
	} else if in.IfMatch != "" {
		if draft.Base, err = strconv.Atoi(strings.Trim(strings.TrimPrefix(in.IfMatch, "W/"), `"`)); err != nil || draft.Base < 0 {
			return nil, service.Errorf(service.Outdated, "If-Match is %s, but must be a revision's number", usertext.Quote(in.IfMatch))
		}
	}
	revision, err := a.Specs.Save(ctx, actor, draft)
	return answerSpec(revision, ""), err
}

// askedScope is nil if the request leaves the scope to the console.
func askedScope(clusters []string, prefix string) *specs.Scope {
	if prefix == "" && len(clusters) == 0 {
		return nil
	}
	return &specs.Scope{Clusters: clusters, Prefix: prefix}
}
