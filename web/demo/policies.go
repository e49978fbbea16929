package demo

import (
	"context"
	_ "embed" // For the policies.

	"kastellan/handlers/service"
	"kastellan/kafka/policy"
	"kastellan/store/config"
)

//go:embed policies.yaml
var policies []byte

// Policies are prod's, of which stage shares one.
func Policies() ([]policy.Shared, error) {
	return config.Policies("policies.yaml", policies, "dev", "stage")
}

// breakPolicies leaves a change open that would do on dev, and that prod's policies block.
func (s *story) breakPolicies(ctx context.Context, author service.Actor) {
	s.write(ctx, author, "reviews", "Product reviews, as they run on a laptop")
	s.propose(ctx, author, "reviews", "prod", "Launch product reviews")
}
