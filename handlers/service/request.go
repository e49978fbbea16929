package service

import "context"

type requestKey struct{}

// WithRequestID marks work as done for a request. What is logged with the context carries the id.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestKey{}, id)
}

// RequestID is empty for work that the console does by itself.
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestKey{}).(string)
	return id
}

// ForRequestOf gives work that outlives a request that request's id.
func ForRequestOf(request, work context.Context) context.Context {
	return WithRequestID(work, RequestID(request))
}
