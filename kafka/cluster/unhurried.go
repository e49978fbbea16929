package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// unhurried is for a write whose request has no timeout of its own. franz-go would take a broker that is slow with it
// for hung, and send it again, and the broker would carry out both. This waits as long as the call may.
type unhurried struct{ *Client }

func (u unhurried) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return u.franz.Request(ctx, &timed{request, u.timeoutMillis()})
}

// timed is a kmsg.TimeoutRequest, whose answer franz-go awaits that much longer. The timeout isn't sent.
type timed struct {
	kmsg.Request
	millis int32
}

var _ kmsg.TimeoutRequest = (*timed)(nil)

func (t *timed) Timeout() int32 { return t.millis }
