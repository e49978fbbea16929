package changes

import (
	"context"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// factTimes say how long facts may take, and how long they last.
type factTimes struct {
	// read is the most that facts add to a plan. What is missing by then is unknown.
	read time.Duration
	// page is how long a reader of a change waits for new ones. The read goes on, for the next reader.
	page time.Duration
	// current is how long they are shown without reading again.
	current time.Duration
}

var defaultFactTimes = factTimes{read: 5 * time.Second, page: 2 * time.Second, current: 5 * time.Second}

// readFacts never fails, and makes no call for steps that need none.
func (s *Service) readFacts(ctx context.Context, name string, in impact.Input) *kafka.Facts {
	ctx, cancel := context.WithTimeout(ctx, s.factTimes.read)
	defer cancel()
	in.Facts = &kafka.Facts{}
	err := s.clusters.Use(name, func(client *cluster.Client) error {
		moves := make(chan kafka.Findings, 1)
		go func() { moves <- forecastMoves(ctx, client, in.Steps, in.State) }()
		in.Facts = client.Facts(ctx, impact.DefaultsNeeded(in))
		defaults := in.Facts.Defaults
		in.Facts = client.Facts(ctx, impact.FactsNeeded(in))
		in.Facts.Defaults, in.Facts.Moves = defaults, <-moves
		in.Facts.Late = ctx.Err() != nil
		return nil
	})
	if err != nil {
		return nil
	}
	return in.Facts
}

// hasFacts reports whether a plan's consequences can change with the cluster.
func hasFacts(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(step plan.Step) bool {
		return step.Writes() && (step.Kind == plan.KindTopic || step.Kind == plan.KindACL)
	})
}

func setConsequences(p *plan.Plan, findings kafka.Findings, at time.Time) {
	p.Findings, p.FactsAt = slices.Concat(findings, p.Findings.NotOn(kafka.Consequence)).WorstFirst(), at
}

// keepConsequences stores those found just before a change is written, since they tell what it did.
func (s *Service) keepConsequences(ctx context.Context, id int64, reviewed *plan.Plan, now Preview) error {
	if now.lateFacts || !hasFacts(reviewed) {
		return nil
	}
	setConsequences(reviewed, now.Plan.Findings.On(kafka.Consequence), now.Plan.FactsAt)
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.SetFindings(ctx, id, reviewed) })
}

// nameGroups puts into findings the names of the groups that a reader may know of.
func nameGroups(findings kafka.Findings, covered func(group string) bool) {
	for i, finding := range findings {
		findings[i] = finding.Naming(covered)
	}
}
