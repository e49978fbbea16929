package apply

import (
	"context"
	"fmt"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
)

func quotaWrites(steps []plan.Step) []cluster.QuotaWrite {
	writes := make([]cluster.QuotaWrite, len(steps))
	for i, step := range steps {
		set, remove := step.Limits()
		writes[i] = cluster.QuotaWrite{Entity: *step.Quota, Set: set, Remove: remove}
	}
	return writes
}

// validateQuotas gives its findings no subject, so that only a grant with no prefix shows them.
func validateQuotas(ctx context.Context, c *cluster.Client, p *plan.Plan) (kafka.Findings, error) {
	var findings kafka.Findings
	var indexes []int
	for i, step := range p.Steps {
		if step.Kind == plan.KindQuota && step.Writes() {
			indexes = append(indexes, i)
		}
	}
	for _, batch := range batches(p.Steps, indexes, StepsPerCall) {
		steps := pick(p.Steps, batch)
		for i, err := range c.AlterQuotas(ctx, quotaWrites(steps), cluster.ValidateOnly) {
			if cluster.Unanswered(err) {
				return nil, fmt.Errorf("asking whether the broker would %s: %w", steps[i], err)
			}
			if err != nil {
				findings.Add(kafka.Error, kafka.Position{}, "the broker refuses to %s: %v", steps[i], err)
			}
		}
	}
	return findings, nil
}
