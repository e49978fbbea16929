package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// These are librdkafka's limits. Above them it fails the whole call unsent.
const (
	mostPartitions = 100_000
	mostReplicas   = 10_000
)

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
		case step.Count(spec.Partitions) > mostPartitions || step.Count(spec.ReplicationFactor) > mostReplicas:
			findings.Add(kafka.Error, kafka.Position{}, "topic %s can't have more than %d partitions or %d replicas", step.Name, mostPartitions, mostReplicas).Subject = step.Name
		case step.Phase() == plan.PhaseWriteTopics:
			indexes = append(indexes, i)
		}
	}
	for _, batch := range batches(p.Steps, indexes, stepsPerCall) {
		steps := pick(p.Steps, batch)
		writes := topicWrites(steps)
		for i := range writes {
			// The name is still taken, so the replacement is tried under another.
			if freed[kafka.CollisionKey(writes[i].Name)] {
				writes[i].Name = unusedName(writes[i].Name)
			}
		}
		for i, err := range writeTopics(ctx, c, steps[0].Action, writes, cluster.ValidateOnly) {
			var noAnswer *conn.Failure
			if errors.As(err, &noAnswer) {
				return nil, fmt.Errorf("asking whether the broker would %s: %w", steps[i], err)
			}
			if err != nil {
				reason := strings.ReplaceAll(err.Error(), writes[i].Name, steps[i].Name)
				findings.Add(kafka.Error, kafka.Position{}, "the broker refuses to %s: %s", steps[i], reason).Subject = steps[i].Name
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
