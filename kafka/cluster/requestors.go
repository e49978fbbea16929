package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/conn"
)

// punctual is the client, whose requests return when their context ends.
type punctual struct{ *kgo.Client }

func (p punctual) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return conn.Punctually(ctx, p.Client, request)
}

// brokerLine is punctual for one broker. franz-go never sends such a request again.
type brokerLine struct{ kmsg.Requestor }

func (c *Client) at(broker int32) brokerLine { return brokerLine{c.franz.Broker(int(broker))} }

func (b brokerLine) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return conn.Punctually(ctx, b.Requestor, request)
}

// unhurried is for a write whose request has no timeout of its own. franz-go would take a broker that is slow with it
// for hung, and give up or send it again, and the broker would carry out both. This waits as long as the call may.
// franz-go then doesn't know the request's type, so this is not for one that must reach a coordinator or a certain broker by itself.
func (c *Client) unhurried(to kmsg.Requestor) kmsg.Requestor {
	return unhurried{to, c.timeoutMillis()}
}

type unhurried struct {
	to     kmsg.Requestor
	millis int32
}

func (u unhurried) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if _, forController := request.(kmsg.AdminRequest); forController {
		return u.to.Request(ctx, timedForController{timed{request, u.millis}})
	}
	return u.to.Request(ctx, timed{request, u.millis})
}

// timed is a kmsg.TimeoutRequest, whose answer franz-go awaits that much longer. The timeout isn't sent.
type timed struct {
	kmsg.Request
	millis int32
}

func (t timed) Timeout() int32 { return t.millis }

type timedForController struct{ timed }

func (timedForController) IsAdminRequest() {}

var (
	_ kmsg.TimeoutRequest = timed{}
	_ kmsg.AdminRequest   = timedForController{}
)
