package conn

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Punctually returns when a request's context ends. franz-go itself waits on while a
// connection is being set up, though it then sends nothing more of that request.
func Punctually(ctx context.Context, to kmsg.Requestor, request kmsg.Request) (kmsg.Response, error) {
	type answer struct {
		response kmsg.Response
		err      error
	}
	answered := make(chan answer, 1)
	go func() {
		response, err := to.Request(ctx, request)
		answered <- answer{response, err}
	}()
	select {
	case a := <-answered:
		return a.response, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
