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
