package handlers

import (
	"context"
	"strings"
)

// Visit is what is known of how a request came in.
//
// Handlers and pages write every path as if the console were at the root of its host. The server puts the prefix on
// those in HTML links and forms, redirects and cookies. Only an address that is shown as text, or sent as data, needs Prefix.
type Visit struct {
	// Prefix is the path that the console is under, such as /kastellan, or empty. The request's URL no longer has it.
	Prefix string
	// Address is the client's, if a trusted proxy has named one.
	Address string
	// Route and Person are for the log, and are set as they become known. Route is a pattern, such as /changes/:id.
	Route, Person string
}

type visitKey struct{}

// WithVisit attaches a visit to a request's context.
func WithVisit(ctx context.Context, visit *Visit) context.Context {
	return context.WithValue(ctx, visitKey{}, visit)
}

// VisitOf gives an empty visit outside a request.
func VisitOf(ctx context.Context) *Visit {
	if visit, ok := ctx.Value(visitKey{}).(*Visit); ok {
		return visit
	}
	return &Visit{}
}

// Inside takes the prefix off a path, which may have a query. A path that isn't under the prefix stays as it is.
func (v *Visit) Inside(path string) string {
	switch rest, found := strings.CutPrefix(path, v.Prefix); {
	case !found || v.Prefix == "":
		return path
	case rest == "" || rest[0] == '?':
		return "/" + rest
	case rest[0] == '/':
		return rest
	}
	return path
}
