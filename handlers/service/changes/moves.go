package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// recordMoves settles the brokers of a plan's reassignments, and reserves their topics. The caller has the cluster's
// turn. From here on the store says what is left to do, so a restart goes on with it.
func (s *Service) recordMoves(ctx context.Context, client *cluster.Client, change store.Change, p *plan.Plan) error {
	topics, err := apply.Assign(ctx, client, p, s.patience)
	if err != nil {
		return fmt.Errorf("no replica was moved: %w", err)
	}
	rate, _ := p.Throttle()
	return s.db.Write(ctx, func(tx *store.Tx) error {
		for i, step := range p.Steps {
			if step.Action == plan.Reassign {
				err = errors.Join(err, tx.StartStep(ctx, change.ID, i))
			}
		}
		return errors.Join(err, tx.AddMoves(ctx, store.Moves{ChangeID: change.ID, Topics: topics, Throttle: rate}))
	})
}

// resumeMoves follows a change again that the last run left in its moves, and reports whether it is one.
func (s *Service) resumeMoves(ctx context.Context, change store.Change) (bool, error) {
	if _, err := s.db.Moves(ctx, change.ID); err != nil {
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return false, err
	}
	p, planErr := s.db.Plan(ctx, change.ID)
	results, err := s.db.Journal(ctx, change.ID)
	if err := errors.Join(planErr, err); err != nil {
		return false, err
	}
	// Once a later step has been sent, it is an interrupted apply like any other.
	if slices.ContainsFunc(results, func(r apply.Result) bool { return p.Steps[r.Index].AfterMove }) {
		return false, nil
	}
	s.running.Go(func() { s.follow(s.following, change, p) })
	return true, nil
}

// follow takes a change from its recorded moves to its end. When ctx ends, it leaves the change applying, and Kafka goes on copying.
func (s *Service) follow(ctx context.Context, change store.Change, p *plan.Plan) {
	f := &follower{Service: s, change: change, plan: p, wake: service.NewSignal(), restingSince: map[string]time.Time{}}
	s.followers.Store(change.ID, f)
	defer s.followers.Delete(change.ID)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		ended, err := f.advance(ctx)
		if ended || ctx.Err() != nil {
			return
		}
		f.note(ctx, err)
		select {
		case <-ctx.Done():
			return
		case <-f.wake:
			pause = shortestPause
		case <-time.After(pause):
		}
	}
}

// advance does what is due now. After an error, it is tried again.
func (f *follower) advance(ctx context.Context) (ended bool, err error) {
	moves, err := f.db.Moves(ctx, f.change.ID)
	if err != nil {
		return false, err
	}
	if len(replicas.Open(moves.Topics)) > 0 {
		if moves.GivenUp {
			return false, f.giveUp(ctx, moves)
		}
		return false, f.useCluster(f.change, func(client *cluster.Client) error { return f.look(ctx, client, moves) })
	}
	if !moves.GivenUp {
		// What can't be cleared now is said at the end, and Watch goes on trying.
		_ = f.clearThrottles(ctx, f.change.ClusterID)
	}
	state, words, err := f.ending(ctx, moves)
	if err != nil || state == store.StateApplying || ctx.Err() != nil && state != store.StateApplied {
		return false, err
	}
	f.clusters.Forget(f.change.ClusterID)
	f.finishWith(ctx, f.change, func(tx *store.Tx) (store.State, string, error) {
		left, err := uncleared(ctx, tx.Reader, f.change)
		if len(left) > 0 {
			words = strings.TrimSpace(words + " The throttle on " + usertext.JoinSome(left, 10) + " could not be cleared yet; the console keeps trying.")
		}
		return state, words, err
	})
	return true, nil
}

// useCluster lends the client of any name that stands for a change's cluster.
func (s *Service) useCluster(change store.Change, work func(*cluster.Client) error) error {
	name := s.clusters.NameOf(change.ClusterID, change.Cluster)
	if name == "" {
		return service.Errorf(service.Unavailable, "the console has no name for cluster %s any more", change.ClusterID)
	}
	return s.clusters.Use(name, work)
}

// ending is for when each move has its result. It runs the steps that have waited, or gives StateApplying to be asked again.
func (f *follower) ending(ctx context.Context, moves store.Moves) (store.State, string, error) {
	results, err := f.db.Journal(ctx, f.change.ID)
	if err != nil {
		return "", "", err
	}
	var left []string
	for _, result := range results {
		if result.Outcome != apply.Done {
			left = append(left, result.Detail)
		}
	}
	if more := len(left) - 5; more > 0 {
		left = append(left[:5], "so it is with "+usertext.Count(more, "more topic"))
	}
	waiting := len(results) < f.change.Steps
	switch {
	case len(left) > 0 && moves.CancelledBy != "":
		return store.StateFailed, moves.CancelledBy + " cancelled the move: " + strings.Join(left, "; ") + ". Partitions that had finished stay moved.", nil
	case len(left) > 0:
		return store.StateFailed, "The move did not finish: " + strings.Join(left, "; ") + ".", nil
	case moves.CancelledBy != "" && waiting:
		return store.StateFailed, moves.CancelledBy + " cancelled the move, but every partition had finished. The steps after it were skipped.", nil
	case moves.CancelledBy != "":
		return store.StateApplied, "Every partition had finished before the move could be cancelled.", nil
	case !waiting:
		return store.StateApplied, "", nil
	}
	return f.afterMoves(ctx)
}

// afterMoves takes the cluster's turn again, and checks the steps that are left as an apply checks all.
func (f *follower) afterMoves(ctx context.Context) (store.State, string, error) {
	release, err := f.TakeTurn(ctx, f.change.ClusterID)
	if err != nil {
		return "", "", err
	}
	defer release()
	const skipped = "The replicas were moved, but the steps after that were skipped: "
	if err := f.checkRights(ctx, f.change); err != nil {
		return store.StateFailed, skipped + err.Error() + ".", nil
	}
	revision, err := f.db.Revision(ctx, f.change.Spec, f.change.Revision)
	if err != nil {
		return "", "", err
	}
	now, err := f.planChecked(ctx, service.Operator(), revision, f.change.Cluster, f.change.Options)
	if err != nil {
		return "", "", err
	}
	if moved := plan.MovedAfterMove(f.plan, now.Plan); len(moved) > 0 {
		// The broker that answered may not have heard yet that the move has ended.
		if !f.rested("", f.patience.Doubted) {
			return store.StateApplying, "", nil
		}
		return store.StateFailed, skipped + "they are no longer the plan: " + strings.Join(moved[:min(len(moved), 10)], "; ") + ".", nil
	}
	if cancelled, err := f.cancelledSince(ctx); cancelled || err != nil {
		return store.StateApplying, "", err
	}
	var failure error
	err = f.clusters.UseToWrite(ctx, f.change.Cluster, f.change.ClusterID, func(client *cluster.Client) error {
		// These are short, and get the time that any apply has when the console stops.
		failure = apply.RunAfterMoves(f.background, client, f.plan, f.journalOf(f.change, f.plan), f.patience) //nolint:contextcheck // See above.
		return nil
	})
	if failure != nil {
		return store.StateFailed, "The replicas were moved, but a step after that failed: " + failure.Error() + ".", nil
	}
	return store.StateApplied, "", err
}
