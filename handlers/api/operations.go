package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"
)

func reading(id, path string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path}
}

func posting(id, path string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path}
}

func creating(id, path string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, DefaultStatus: http.StatusCreated}
}

// starting is for what goes on after the answer.
func starting(id, path string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, DefaultStatus: http.StatusAccepted}
}

func putting(id, path string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPut, Path: path}
}

func deleting(id, path string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodDelete, Path: path}
}

// noContent is the answer of an operation that has nothing to tell.
type noContent struct{}

const unechoedKey = "unechoed"

// withSecrets keeps an operation's body out of its errors. huma repeats a body that it refuses, and scripts log errors.
func withSecrets(operation huma.Operation) huma.Operation {
	operation.Metadata = map[string]any{unechoedKey: true}
	return operation
}

func dropEchoes(ctx huma.Context, _ string, body any) (any, error) {
	if refusal, is := body.(*huma.ErrorModel); is && ctx.Operation().Metadata[unechoedKey] != nil {
		for _, detail := range refusal.Errors {
			detail.Value = nil
		}
	}
	return body, nil
}

// pathParam decodes a parameter exactly once. The router gives it encoded only where the address has escapes that Go wouldn't write, such as %2F.
func pathParam(ctx huma.Context, name string) string {
	if ctx.URL().RawPath == "" {
		return ctx.Param(name)
	}
	// The server has refused an address with a bad escape.
	value, _ := url.PathUnescape(ctx.Param(name))
	return value
}

// NamePath is the name in an address. It is exported so that huma reads it where it is embedded.
type NamePath struct {
	Name string `path:"name"`
}

// Resolve is for huma.
func (p *NamePath) Resolve(ctx huma.Context) []error {
	p.Name = pathParam(ctx, "name")
	return nil
}

type idPath struct {
	ID int64 `path:"id"`
}

// whyNot is a refusal in words, or empty.
func (a *API) whyNot(ctx context.Context, err error) string {
	if err == nil {
		return ""
	}
	_, known := a.Explain(ctx, err)
	return known.Message
}

type consoleURLKey struct{}

// consoleURL is the console's address as the caller reached it.
func consoleURL(ctx context.Context) string {
	address, _ := ctx.Value(consoleURLKey{}).(string)
	return address
}
