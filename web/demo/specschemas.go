package demo

import (
	"context"

	"kastellan/handlers/service"
)

// evolveSchemas has a spec own two subjects on prod, and leaves a new version of one waiting for review.
func (s *story) evolveSchemas(ctx context.Context, author, reviewer service.Actor) {
	s.write(ctx, author, "order-schemas", "Describe refunds")
	s.rollOut(ctx, author, reviewer, "order-schemas", "Register the schemas of refunds", "prod")
	const last = `"type": "shop.RefundReason"}`
	s.write(ctx, author, "order-schemas", "Say who approved a refund",
		last, last+",\n          "+`{"name": "approvedBy", "type": ["null", "string"], "default": null}`)
	s.propose(ctx, author, "order-schemas", "prod", "Record who approved each refund")
}
