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

// These are librdkafka's limits. Above them it fails the whole call unsent.
const (
	mostPartitions = 100_000
	mostReplicas   = 10_000
)

// Validate asks the broker, in its validate-only mode, whether it would take the steps on topics
// and quotas. Each refusal is an error finding. Nothing is written. Kafka has no such mode for
// ACLs, or for deleting a topic.
func Validate(ctx context.Context, c *cluster.Client, p *plan.Plan) (kafka.Findings, error) {
	var findings kafka.Findings
	freed := map[string]bool{}
	var indexes, later []int
	for i, step := range p.Steps {
		switch {
		case step.Destructive():
			freed[kafka.CollisionKey(step.Name)] = true
		case step.Count(spec.Partitions) > mostPartitions || step.Count(spec.ReplicationFactor) > mostReplicas:
			findings.Add(kafka.Error, kafka.Position{}, "topic %s can't have more than %d partitions or %d replicas", step.Name, mostPartitions, mostReplicas).Subject = step.Name
		case step.Phase() == plan.PhaseWriteTopics:
			indexes = append(indexes, i)
		case step.AfterMove:
			// One call can't name a topic twice.
			later = append(later, i)
		}
	}
	for _, batch := range append(batches(p.Steps, indexes, StepsPerCall), batches(p.Steps, later, StepsPerCall)...) {
		steps := pick(p.Steps, batch)
		writes := topicWrites(steps)
		for i, err := range validate(ctx, c, steps[0].Action, writes, freed) {
			if cluster.Unanswered(err) {
				return nil, fmt.Errorf("asking whether the broker would %s: %w", steps[i], err)
			}
			if err != nil {
				findings.Add(kafka.Error, kafka.Position{}, "the broker refuses to %s: %v", steps[i], err).Subject = steps[i].Name
			}
		}
	}
	refusals, err := validateQuotas(ctx, c, p)
	return append(findings, refusals...), err
}

// validate asks twice about a name that is still taken. Under that name, the broker says whether the
// login may create it, and no more. The rest it judges only under a name that is free.
func validate(ctx context.Context, c *cluster.Client, action plan.Action, writes []cluster.TopicWrite, freed map[string]bool) []error {
	errs := writeTopics(ctx, c, action, writes, cluster.ValidateOnly)
	var taken []int
	var trials []cluster.TopicWrite
	for i, write := range writes {
		if freed[kafka.CollisionKey(write.Name)] && errs[i] != nil && !cluster.NotAuthorized(errs[i]) {
			write.Name = unusedName(write.Name)
			taken, trials = append(taken, i), append(trials, write)
		}
	}
	if len(trials) == 0 {
		return errs
	}
	for i, err := range writeTopics(ctx, c, action, trials, cluster.ValidateOnly) {
		var refusal *cluster.Refusal
		if cluster.NotAuthorized(err) {
			err = errors.New("a replacement is first tried under a longer name, so the login needs create on this name as a prefix")
		} else if errors.As(err, &refusal) {
			refusal.Message = strings.ReplaceAll(refusal.Message, trials[i].Name, writes[taken[i]].Name)
		}
		errs[taken[i]] = err
	}
	return errs
}

// unusedName keeps the name's start, so that prefixed ACLs and naming policies still fit.
func unusedName(name string) string {
	suffix := "-" + strings.ToLower(rand.Text()[:10])
	return name[:min(len(name), kafka.MaxTopicNameLength-len(suffix))] + suffix
}
