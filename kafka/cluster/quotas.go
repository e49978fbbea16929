package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Quotas lists all of them. A cluster that forbids or lacks the API is no error.
func (c *Client) Quotas(ctx context.Context) (kafka.Quotas, kafka.QuotaAccess, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	// A filter with no components that isn't strict matches every entity.
	response, err := kmsg.NewPtrDescribeClientQuotasRequest().RequestWith(ctx, c.franz)
	if err != nil && c.lacksAPI(ctx, kmsg.DescribeClientQuotas) {
		return nil, kafka.QuotasUnsupported, nil
	} else if err != nil {
		return nil, kafka.QuotasNotRead, fmt.Errorf("listing quotas: %w", c.settings.Diagnose(err))
	}
	switch response.ErrorCode {
	case kerr.ClusterAuthorizationFailed.Code:
		return nil, kafka.QuotasDenied, nil
	case kerr.UnsupportedVersion.Code, kerr.InvalidRequest.Code, kerr.PolicyViolation.Code:
		return nil, kafka.QuotasUnsupported, nil
	}
	if err := itemError(response.ErrorCode, response.ErrorMessage); err != nil {
		return nil, kafka.QuotasNotRead, fmt.Errorf("listing quotas: %w", err)
	}
	quotas := make(kafka.Quotas, len(response.Entries))
	for _, entry := range response.Entries {
		var entity kafka.QuotaEntity
		for _, part := range entry.Entity {
			entity = entity.With(kafka.QuotaPartOf(part.Type, part.Name))
		}
		values := kafka.QuotaValues{}
		for _, value := range entry.Values {
			values[kafka.QuotaKeyOf(value.Key)] = value.Value
		}
		if len(values) > 0 {
			quotas[entity] = values
		}
	}
	return quotas, kafka.QuotasListed, nil
}

// QuotaWrite sets and removes keys of one entity, and leaves its others as they are.
type QuotaWrite struct {
	Entity kafka.QuotaEntity
	Set    kafka.QuotaValues
	Remove []kafka.QuotaKey
}

func (w QuotaWrite) key() string { return w.Entity.Key() }

func (w QuotaWrite) entry() kmsg.AlterClientQuotasRequestEntry {
	var entry kmsg.AlterClientQuotasRequestEntry
	for _, part := range w.Entity.Parts() {
		wire := kmsg.AlterClientQuotasRequestEntryEntity{Type: part.Type}
		if !part.Default {
			wire.Name = &part.Name
		}
		entry.Entity = append(entry.Entity, wire)
	}
	for _, key := range w.Set.Keys() {
		entry.Ops = append(entry.Ops, kmsg.AlterClientQuotasRequestEntryOp{Key: key.Wire(), Value: w.Set[key]})
	}
	for _, key := range w.Remove {
		entry.Ops = append(entry.Ops, kmsg.AlterClientQuotasRequestEntryOp{Key: key.Wire(), Remove: true})
	}
	return entry
}

// AlterQuotas returns a result for each write.
func (c *Client) AlterQuotas(ctx context.Context, writes []QuotaWrite, mode Mode) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrAlterClientQuotasRequest()
	request.ValidateOnly = mode == ValidateOnly
	for _, write := range writes {
		request.Entries = append(request.Entries, write.entry())
	}
	response, err := request.RequestWith(ctx, c.unhurried(c.franz))
	if err != nil && c.lacksAPI(ctx, kmsg.AlterClientQuotas) {
		return inOrder(writes, QuotaWrite.key, nil, itemError(kerr.UnsupportedVersion.Code, new("the cluster has no API to change quotas")))
	} else if err != nil {
		return inOrder(writes, QuotaWrite.key, nil, c.settings.Diagnose(err))
	}
	// The answers come in any order.
	results := map[string]error{}
	for _, answer := range response.Entries {
		var entity kafka.QuotaEntity
		for _, part := range answer.Entity {
			entity = entity.With(kafka.QuotaPartOf(part.Type, part.Name))
		}
		if answer.ErrorCode == kerr.ClusterAuthorizationFailed.Code {
			answer.ErrorMessage = new("the login may not change quotas; it needs alterconfigs on the cluster")
		}
		results[entity.Key()] = itemError(answer.ErrorCode, answer.ErrorMessage)
	}
	return inOrder(writes, QuotaWrite.key, results, nil)
}
