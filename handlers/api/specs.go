package api

import (
	"context"
	"net/http"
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
	Text      string    `json:"text,omitempty"`
}

func specOf(r store.Revision) Spec {
	return Spec{Name: r.Spec, Revision: r.Number, Author: r.Author, Message: r.Message, CreatedAt: r.CreatedAt}
}

type specAnswer struct {
	ETag string `header:"ETag"`
	Body Spec
}

func answerSpec(r store.Revision, text string) *specAnswer {
	body := specOf(r)
	body.Text = text
	return &specAnswer{ETag: `"` + strconv.Itoa(r.Number) + `"`, Body: body}
}

func (a *API) registerSpecs() {
	route(a, huma.Operation{OperationID: "list-specs", Method: http.MethodGet, Path: "/specs"}, a.listSpecs)
	route(a, huma.Operation{OperationID: "get-spec", Method: http.MethodGet, Path: "/specs/{name}"}, a.getSpec)
	route(a, huma.Operation{
		OperationID: "put-spec", Method: http.MethodPut, Path: "/specs/{name}",
		// huma refuses a body that reaches its limit.
		MaxBodyBytes: spec.MaxBytes + 1, BodyReadTimeout: 5 * time.Minute,
	}, a.putSpec)
}

func (a *API) listSpecs(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Spec]], error) {
	latest, err := a.Specs.List(ctx, actor)
	return listOf(latest, "", specOf), err
}

type getSpecInput struct {
	Name     string `path:"name"`
	Revision int    `query:"revision" minimum:"0"`
}

func (a *API) getSpec(ctx context.Context, actor service.Actor, in *getSpecInput) (*specAnswer, error) {
	revision, text, err := a.Specs.Get(ctx, actor, in.Name, in.Revision)
	return answerSpec(revision, text), err
}

type putSpecInput struct {
	Name    string `path:"name"`
	Message string `query:"message"`
	IfMatch string `header:"If-Match"`
	RawBody []byte `contentType:"application/yaml"`
}

func (a *API) putSpec(ctx context.Context, actor service.Actor, in *putSpecInput) (*specAnswer, error) {
	draft := specs.Draft{Name: in.Name, Text: string(in.RawBody), Message: in.Message, Base: specs.AnyBase}
	if in.IfMatch == "*" {
		if _, err := a.Specs.Revision(ctx, actor, in.Name, store.Latest); service.Is(err, service.NotFound) {
			return nil, service.Errorf(service.Outdated, "%v", err)
		}
	} else if in.IfMatch != "" {
		var err error
		if draft.Base, err = strconv.Atoi(strings.Trim(strings.TrimPrefix(in.IfMatch, "W/"), `"`)); err != nil || draft.Base < 0 {
			return nil, service.Errorf(service.Outdated, "If-Match is %s, but must be a revision's number", usertext.Quote(in.IfMatch))
		}
	}
	revision, err := a.Specs.Save(ctx, actor, draft)
	return answerSpec(revision, ""), err
}
