package changes

import (
	"context"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// warnOfLaterMoves is for a rollback or a promotion of an earlier revision. A move hands objects over at once,
// so such a revision would remove those that came, and adopt those that left.
func (s *Service) warnOfLaterMoves(ctx context.Context, revision store.Revision, p *plan.Plan) error {
	if revision.Newest {
		return nil
	}
	in, out, err := s.db.MovesAfter(ctx, store.RevisionID{SpecID: revision.SpecID, Number: revision.Number})
	adopts := func(step plan.Step) bool { return step.Action == plan.Adopt }
	removes := func(step plan.Step) bool {
		return step.Action == plan.Delete || step.Action == plan.Release || slices.ContainsFunc(step.Fields, func(f plan.Field) bool { return f.After == nil })
	}
	if in > 0 && slices.ContainsFunc(p.Steps, removes) {
		p.Findings.Add(kafka.Warning, kafka.Position{}, "entries were moved into this spec in revision %d; revision %d lacks them, so what it removes may be theirs", in, revision.Number)
	}
	if out > 0 && slices.ContainsFunc(p.Steps, adopts) {
		p.Findings.Add(kafka.Warning, kafka.Position{}, "entries were moved out of this spec in revision %d; revision %d still has them, so what it adopts may be another spec's now", out, revision.Number)
	}
	p.Findings = p.Findings.WorstFirst()
	return err
}
