package demo

import (
	"context"
	"errors"

	"kastellan/kafka"
	"kastellan/kafka/embedded"
)

// addShipping gives a cluster a team that has no spec yet, for an export to adopt.
func addShipping(ctx context.Context, running *embedded.Cluster) error {
	all := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "shipping."}
	tracking := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "shipping.tracking"}
	groups := kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Prefixed, Name: "shipping."}
	return errors.Join(
		running.CreateTopic("shipping.labels", 6, nil),
		running.CreateTopic("shipping.rates", 3, map[string]string{"cleanup.policy": "compact"}),
		running.CreateTopic("shipping.tracking", 12, map[string]string{"retention.ms": "2592000000", "min.insync.replicas": "2"}),
		running.Allow(ctx, "User:shipping", all, kafka.OpRead, kafka.OpWrite, kafka.OpDescribe),
		running.Allow(ctx, "User:shipping", groups, kafka.OpRead),
		running.Allow(ctx, "User:storefront", tracking, kafka.OpRead, kafka.OpDescribe),
		running.Allow(ctx, "User:CN=support,O=Example", tracking, kafka.OpRead, kafka.OpDescribe),
		running.Limit(ctx, "shipping", kafka.ProducerByteRate, 4<<20),
	)
}

// addLeftovers gives a cluster the ACLs that gather over the years, for the hygiene page to find.
func addLeftovers(ctx context.Context, running *embedded.Cluster) error {
	topic := func(name string) kafka.Resource {
		return kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: name}
	}
	return errors.Join(
		running.Allow(ctx, kafka.Everyone, topic("_schemas"), kafka.OpRead),
		running.Allow(ctx, "User:warehouse", topic("payments.captured"), kafka.OpRead),
		running.Allow(ctx, "User:old-billing", topic("billing.invoices"), kafka.OpWrite),
		running.Allow(ctx, "User:analytics", topic("shipping.*"), kafka.OpRead),
		running.Allow(ctx, "User:storefront ", topic("shipping.rates"), kafka.OpRead),
		running.Allow(ctx, "User:shipping", topic("shipping.labels"), kafka.OpWrite),
	)
}
