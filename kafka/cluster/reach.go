package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// punctual returns when a request's context ends. franz-go itself waits on while a
// connection is being set up, though it then sends nothing more of that request.
type punctual struct{ *kgo.Client }

func (p punctual) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return punctually(ctx, p.Client, request)
}

func punctually(ctx context.Context, to kmsg.Requestor, request kmsg.Request) (kmsg.Response, error) {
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

// reachAny logs in at the addresses that the cluster advertises, which a bootstrap server's
// answer says nothing about. One is enough: a cluster works while a broker is down.
func (c *Client) reachAny(ctx context.Context, brokers []kafka.Broker) error {
	results := make(chan error, len(brokers))
	for _, broker := range brokers {
		go func() {
			// To cancel a request closes its connection, which other calls share.
			ctx, cancel := c.deadline(context.WithoutCancel(ctx))
			defer cancel()
			if _, err := c.franz.Broker(broker.ID).RetriableRequest(ctx, kmsg.NewPtrApiVersionsRequest()); err != nil {
				results <- c.settings.DiagnoseAt(broker.Address, err)
			} else {
				results <- nil
			}
		}()
	}
	var failure error
	for range brokers {
		select {
		case failure = <-results:
			if failure == nil {
				return nil
			}
		case <-ctx.Done():
			if failure == nil {
				failure = c.settings.DiagnoseAt(brokers[0].Address, ctx.Err())
			}
			return failure
		}
	}
	return failure
}
