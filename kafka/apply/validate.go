package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// mostPartitions is librdkafka's limit. Above it the client fails the whole call unsent.
const mostPartitions = 100_000

// Validate asks the broker, in its validate-only mode, whether it would take the topic
// steps. Each refusal is an error finding. Nothing is written. Kafka has no such mode for
// deletes and ACLs.
func Validate(ctx context.Context, c *cluster.Client, p *plan.Plan) (kafka.Findings, error) {
	var findings kafka.Findings
	freed := map[string]bool{}
	var indexes []int
	for i, step := range p.Steps {
		switch {
		case step.Destructive():
			freed[kafka.CollisionKey(step.Name)] = true
		case step.Count(spec.Partitions) > mostPartitions:
			findings.Add(kafka.Error, kafka.Position{}, "topic %s can't have more than %d partitions", step.Name, mostPartitions)
		case step.Phase() == plan.PhaseWriteTopics:
			indexes = append(indexes, i)
		}
	}
	for _, batch := range batches(p.Steps, indexes) {
		steps := pick(p.Steps, batch)
		writes := topicWrites(steps)
		for i := range writes {
			// The name is still taken, so the replacement is tried under another.
			if freed[kafka.CollisionKey(writes[i].Name)] {
				writes[i].Name = unusedName(writes[i].Name)
			}
		}
		for i, err := range writeTopics(ctx, c, steps[0].Action, writes, cluster.ValidateOnly) {
			var refusal *cluster.Refusal
			if errors.As(err, &refusal) {
				reason := strings.ReplaceAll(refusal.Error(), writes[i].Name, steps[i].Name)
				findings.Add(kafka.Error, kafka.Position{}, "the broker refuses to %s: %s", steps[i], reason)
			} else if err != nil {
				return nil, fmt.Errorf("asking whether the broker would %s: %w", steps[i], err)
			}
		}
	}
	return findings, nil
}

// unusedName keeps the name's start, so that prefixed ACLs and naming policies still fit.
func unusedName(name string) string {
	suffix := "-" + strings.ToLower(rand.Text()[:10])
	return name[:min(len(name), kafka.MaxTopicNameLength-len(suffix))] + suffix
}
