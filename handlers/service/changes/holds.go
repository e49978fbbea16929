package changes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// A change to a group is proposed and approved while its consumers run. What keeps it from being applied
// just now, such as those consumers, is a hold: it leaves the change open, with its approvals.

// Settler is a Form that can tell from the cluster what became of a step that a crash left under way.
type Settler interface {
	// Settle gives how the step went, or else what the cluster shows.
	Settle(ctx context.Context, change store.Change, step plan.Step) (Done, error)
}

// Outlook is a waiting change without a spec, planned again.
type Outlook struct {
	// Plan is nil if the change would turn stale, and Moved then says why.
	Plan  *plan.Plan
	Moved []string
}

// Outlook reads the cluster for a change that the actor has read.
func (s *Service) Outlook(ctx context.Context, actor service.Actor, change Detail) (Outlook, error) {
	now, moved, err := s.replan(ctx, change.Change, change.Plan)
	if err != nil || len(moved) > 0 {
		return Outlook{Moved: moved}, err
	}
	return Outlook{Plan: now}, s.hideStreams(ctx, actor, now)
}

// PreviewRequest is what Request would open, and stores nothing.
func (s *Service) PreviewRequest(ctx context.Context, actor service.Actor, request plan.Request) (*plan.Plan, error) {
	planned, err := s.planRequested(ctx, actor, request)
	if err == nil {
		err = s.MayRequest(actor, planned)
	}
	if err != nil {
		return nil, err
	}
	return planned.Plan, s.hideStreams(ctx, actor, planned.Plan)
}

// replan gives what has moved, or else the plan as it is now.
func (s *Service) replan(ctx context.Context, change store.Change, reviewed *plan.Plan) (*plan.Plan, []string, error) {
	now, err := s.planRequested(ctx, service.Operator(), change.Request)
	if service.Is(err, service.NotFound) {
		return nil, []string{err.Error()}, nil
	} else if err != nil {
		return nil, nil, err
	}
	return now.Plan, differences(reviewed, now.Plan), nil
}

func holdsOf(p *plan.Plan) string {
	if p == nil || p.Offsets == nil {
		return ""
	}
	return strings.Join(p.Offsets.Holds, "; ")
}

// heldUp asks the cluster before an apply starts. A change that has moved is let through, to turn stale.
func (s *Service) heldUp(ctx context.Context, actor service.Actor, id int64, reviewed *plan.Plan) error {
	if reviewed.Offsets == nil {
		return nil
	}
	change, _, err := s.judge(s.db.Reader, actor).find(ctx, id)
	if err != nil || !change.State.Pending() {
		return err
	}
	now, moved, err := s.replan(ctx, change, reviewed)
	if holds := holdsOf(now); len(moved) == 0 && holds != "" {
		return service.Errorf(service.Conflict, "change %d has to wait, and keeps its approvals: %s", id, holds)
	}
	return err
}

// putOff opens a change again whose hold has come up while it waited for its turn.
func (s *Service) putOff(ctx context.Context, change store.Change, holds string) {
	ctx = context.WithoutCancel(ctx)
	entry := changeEntry(change.Applier, "change.put-off", change)
	entry.Detail, entry.Outcome = fmt.Sprintf("change %d, %s, is open again: %s", change.ID, change.About(), holds), store.OutcomeRefused
	entry.Before, entry.After = stateValues(change), stateValues(store.Change{State: store.StateOpen})
	err := s.insist(ctx, change.ID, func() error {
		return s.db.Write(ctx, func(tx *store.Tx) error {
			return errors.Join(tx.SetState(ctx, change.ID, store.StateOpen), tx.SetEmergency(ctx, change.ID, ""),
				tx.AddEvent(ctx, change.ID, 0, store.PutOff, holds), tx.Audit(ctx, entry))
		})
	})
	if err != nil {
		s.log.ErrorContext(ctx, "opening a change again", "change", change.ID, "error", err)
	}
}

// settleRequested has the form of an interrupted change look for its last step on the cluster. It gives why the change fails, unless every step is done.
func (s *Service) settleRequested(ctx context.Context, change store.Change) error {
	settler, settles := s.forms[change.Request.Form].(Settler)
	p, planErr := s.db.Plan(ctx, change.ID)
	results, err := s.db.Journal(ctx, change.ID)
	last := len(results) - 1
	if !settles || errors.Join(planErr, err) != nil || last < 0 || results[last].Outcome != store.Sent {
		return errStopped
	}
	done, err := settler.Settle(ctx, change, p.Steps[last])
	if err == nil {
		err = (&Work{Change: change, Plan: p, service: s, next: last}).finishStep(ctx, done)
	}
	if err != nil {
		return fmt.Errorf("%w, and %w", errStopped, err)
	}
	return errStopped
}
