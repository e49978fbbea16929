package changes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

// steering has the rules of who may do what to a change's running moves.
type steering struct {
	*judge
	change store.Change
	plan   *plan.Plan
	// moves is empty if the change hasn't got as far as them.
	moves  store.Moves
	report store.MoveReport
}

func (s *Service) steering(ctx context.Context, j *judge, change store.Change, p *plan.Plan) (steering, error) {
	moves, err := j.db.Moves(ctx, change.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return steering{j, change, p, moves, s.reportOf(change.ID)}, err
}

// running also covers the wait for the steps after the moves, which a cluster that can't be read makes long.
func (s steering) running() bool {
	waits := slices.ContainsFunc(s.plan.Steps, func(step plan.Step) bool { return step.AfterMove })
	return s.change.State == store.StateApplying && s.moves.ChangeID != 0 && (waits || len(replicas.Open(s.moves.Topics)) > 0)
}

func (s steering) maySteer(ctx context.Context, role grants.Role) error {
	if err := s.require(ctx, role, s.change); err != nil || s.running() {
		return err
	}
	return service.Errorf(service.Conflict, "change %d is not moving replicas", s.change.ID)
}

func (s steering) mayCancel(ctx context.Context) error {
	if err := s.maySteer(ctx, grants.Editor); err != nil || s.moves.CancelledBy == "" {
		return err
	}
	return service.Errorf(service.Conflict, "%s has already cancelled the move", s.moves.CancelledBy)
}

// mayThrottle leaves to approvers a rate above the one that was reviewed.
func (s steering) mayThrottle(ctx context.Context, rate int64) error {
	if err := s.maySteer(ctx, grants.Editor); err != nil {
		return err
	}
	reviewed, copies := s.plan.Throttle()
	if !copies {
		return service.Errorf(service.Conflict, "change %d only drops replicas, so there is nothing to throttle", s.change.ID)
	}
	if replicas.Faster(rate, reviewed) && replicas.Faster(rate, s.moves.Throttle) && s.change.Needed > 0 && s.require(ctx, grants.Approver, s.change) != nil {
		return service.Errorf(service.Forbidden, "the move was reviewed at %s, and only an approver can let it go faster", replicas.RateText(reviewed))
	}
	return nil
}

func (s steering) mayGiveUp(ctx context.Context) error {
	if err := s.maySteer(ctx, grants.Admin); err != nil || s.moves.CancelledBy != "" && s.report.Problem != "" && !s.moves.GivenUp {
		return err
	}
	return service.Errorf(service.Conflict, "the console gives up only on a move that has been cancelled, when the cluster doesn't take that")
}

// movingOf is nil for a change that hasn't got as far as moves.
func (s *Service) movingOf(ctx context.Context, j *judge, change store.Change, p *plan.Plan) (*store.Moving, error) {
	st, err := s.steering(ctx, j, change, p)
	if err != nil || st.moves.ChangeID == 0 {
		return nil, err
	}
	moving := &store.Moving{
		Running: st.running(), Throttle: st.moves.Throttle, CancelledBy: st.moves.CancelledBy, MoveReport: st.report,
		NoCancel: st.mayCancel(ctx), NoThrottle: st.mayThrottle(ctx, st.moves.Throttle), NoGivingUp: st.mayGiveUp(ctx),
	}
	if change.State != store.StateApplying {
		moving.Uncleared, err = uncleared(ctx, j.db, change)
	}
	return moving, err
}

// steer records what a person wants of running moves. Their follower does it, now or when the cluster can be reached.
func (s *Service) steer(ctx context.Context, actor service.Actor, id int64, action, did string, kind store.EventKind, words string, do func(*steering) error) error {
	err := s.act(ctx, actor, id, action, did, words, func(tx *store.Tx, j *judge, change store.Change) error {
		p, planErr := tx.Plan(ctx, id)
		st, err := s.steering(ctx, j, change, p)
		if err := errors.Join(planErr, err); err != nil {
			return err
		}
		if err := do(&st); err != nil {
			return err
		}
		if kind == store.Throttled {
			words = strings.TrimSpace("To " + replicas.RateText(st.moves.Throttle) + ". " + words)
		}
		return errors.Join(tx.SteerMoves(ctx, st.moves), tx.AddEvent(ctx, id, actor.ID, kind, words))
	})
	if found, follows := s.followers.Load(id); follows && err == nil {
		found.(*follower).wake.Raise()
	}
	return err
}

// CancelMove takes back the partitions that haven't finished. It needs no approval, and returns before the cluster has done it.
func (s *Service) CancelMove(ctx context.Context, actor service.Actor, id int64, comment string) error {
	comment, invalid := service.Prose("comment", comment)
	return s.steer(ctx, actor, id, "change.cancel", "cancelled the move of", store.Cancelled, comment, func(st *steering) error {
		err := cmp.Or(st.mayCancel(ctx), invalid)
		st.moves.CancelledBy = actor.Name
		return err
	})
}

// GiveUpMove ends a change whose cancel the cluster doesn't take, as when it is gone for good.
func (s *Service) GiveUpMove(ctx context.Context, actor service.Actor, id int64, comment string) error {
	comment, invalid := service.Prose("comment", comment)
	return s.steer(ctx, actor, id, "change.give-up", "gave up following the move of", store.GaveUp, comment, func(st *steering) error {
		err := cmp.Or(st.mayGiveUp(ctx), invalid)
		st.moves.GivenUp = true
		return err
	})
}

// ThrottleMove gives a running move another rate.
func (s *Service) ThrottleMove(ctx context.Context, actor service.Actor, id int64, rate int64, comment string) error {
	comment, invalid := service.Prose("comment", comment)
	if err := replicas.CheckRate(rate); err != nil {
		invalid = service.Errorf(service.Invalid, "%v", err)
	}
	return s.steer(ctx, actor, id, "change.throttle", "set the throttle to "+replicas.RateText(rate)+" for", store.Throttled, comment, func(st *steering) error {
		err := cmp.Or(st.mayThrottle(ctx, rate), invalid)
		st.moves.Throttle = rate
		return err
	})
}
