package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/kafka/spec"
)

// maxBodyWithSpec has room for a spec at the limit whose every character JSON escapes as two.
const maxBodyWithSpec = 2*spec.MaxBytes + handlers.MaxBody

var (
	errLargeSpec = service.Errorf(service.TooLarge, "the spec is larger than the limit of %d MiB; split it into several", spec.MaxBytes>>20)
	errLargeRest = service.Errorf(service.TooLarge, "apart from the spec's text, the body is larger than the limit of %d MiB", handlers.MaxBody>>20)
)

func specBodyOf(ctx huma.Context, limit int64) io.Reader {
	c := humaecho.UnwrapV4(ctx)
	return handlers.SpecBody(c.Response(), c.Request(), limit)
}

func readSpecBody(body io.Reader) ([]byte, error) {
	content, err := io.ReadAll(body)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errLargeSpec
	case err != nil && !errors.As(err, new(*service.Error)):
		return nil, service.Errorf(service.Invalid, "the body can't be read: %v", err)
	}
	return content, err
}

// withSpecText lets a body have a whole spec, which is too large to repeat or to read in huma's few seconds.
// It is measured first, since huma takes up to a hundred times the size of JSON that is all tiny values.
func (a *API) withSpecText(operation huma.Operation) huma.Operation {
	operation.MaxBodyBytes, operation.BodyReadTimeout = maxBodyWithSpec, -1
	operation.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		c := humaecho.UnwrapV4(ctx)
		body, err := readSpecBody(specBodyOf(ctx, maxBodyWithSpec))
		if err == nil {
			err = checkSpecJSON(body)
		}
		if err != nil {
			a.ShowError(err, c)
			return
		}
		// A MultiReader lets go of the bytes once they are read.
		c.Request().Body = io.NopCloser(io.MultiReader(bytes.NewReader(body)))
		next(ctx)
	}}
	return withSecrets(operation)
}

// checkSpecJSON takes the longest string for the spec, and holds the rest to the limit of any other body.
func checkSpecJSON(body []byte) error {
	longest, leastDecoded := 0, 0
	for at := 0; at < len(body); at++ {
		if body[at] != '"' {
			continue
		}
		start, decoded := at, 0
		for at++; at < len(body) && body[at] != '"'; at, decoded = at+1, decoded+1 {
			if bytes.HasPrefix(body[at:], []byte(`\u`)) {
				at += len("u0000")
			} else if body[at] == '\\' {
				at++
			}
		}
		if at-start > longest {
			longest, leastDecoded = at-start, decoded
		}
	}
	switch {
	case leastDecoded > spec.MaxBytes:
		return errLargeSpec
	case len(body)-longest > handlers.MaxBody:
		return errLargeRest
	}
	return nil
}

func mustBeWithinLimit(size int) error {
	if size > spec.MaxBytes {
		return errLargeSpec
	}
	return nil
}
