package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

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
