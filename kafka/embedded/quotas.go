package embedded

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Limit sets a key of a user's quota, as another tool would. The imitation stores quotas, and enforces none.
func (c *Cluster) Limit(ctx context.Context, user string, key kafka.QuotaKey, value float64) error {
	request := kmsg.NewPtrAlterClientQuotasRequest()
	request.Entries = []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: kafka.QuotaUser, Name: &user}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: strings.ReplaceAll(string(key), "-", "_"), Value: value}},
	}}
	client, err := c.client()
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return fmt.Errorf("setting a quota: %w", err)
	}
	return kerr.ErrorForCode(response.Entries[0].ErrorCode)
}
