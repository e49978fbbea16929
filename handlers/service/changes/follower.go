package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// A follower looks often at first, since most moves are short.
const (
	shortestPause = 25 * time.Millisecond
	longestPause  = 2 * time.Second
)

// follower carries out the moves of one change. It holds nothing that a restart would miss.
type follower struct {
	*Service
	change store.Change
	plan   *plan.Plan
	wake   service.Signal
	watch  replicas.Watch
	// restingSince has, by topic, when none of its partitions was first seen moving.
	restingSince map[string]time.Time

	reporting sync.Mutex
	report    store.MoveReport
}

// look reads the cluster once, and does what that calls for.
func (f *follower) look(ctx context.Context, client *cluster.Client, moves store.Moves) error {
	layout, err := apply.ReadLayout(ctx, client, f.change.ClusterID, replicas.Names(moves.Topics), false)
	if err != nil {
		return fmt.Errorf("the cluster can't be read, and a move that has started goes on without the console: %w", err)
	}
	f.measure(layout, moves)
	if !moves.Sent && moves.CancelledBy == "" {
		return f.send(ctx, client, layout, moves)
	}
	var hindered error
	if moves.CancelledBy != "" {
		if err := apply.CancelMoves(ctx, client, layout, moves.Topics); err != nil {
			hindered = fmt.Errorf("the move can't be cancelled yet: %w", err)
		}
	}
	if err := f.recordEnded(ctx, layout, moves); err != nil {
		return err
	}
	if err := f.throttle(ctx, client, f.change); err != nil {
		hindered = cmp.Or(hindered, fmt.Errorf("the throttle can't be changed: %w", err))
	}
	return hindered
}

// send never starts a move without its throttle.
func (f *follower) send(ctx context.Context, client *cluster.Client, layout *replicas.Layout, moves store.Moves) error {
	// After a restart, this may be long after the apply's own check.
	refusal := f.checkRights(ctx, f.change)
	if refusal == nil {
		if err := f.throttle(ctx, client, f.change); cluster.Refused(err) {
			refusal = fmt.Errorf("the cluster refused the throttle on %w", err)
		} else if err != nil {
			return fmt.Errorf("the move waits for its throttle: %w", err)
		}
	}
	if cancelled, err := f.cancelledSince(ctx); cancelled || err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	if refusal != nil {
		for i := range moves.Topics {
			moves.Topics[i].Refusal = refusal.Error()
		}
	} else if err := apply.StartMoves(ctx, client, layout, moves.Topics); err != nil {
		return fmt.Errorf("the request to start the move had no answer: %w", err)
	}
	moves.Sent = true
	ctx = context.WithoutCancel(ctx)
	f.clusters.Forget(f.change.ClusterID)
	return f.db.Write(ctx, func(tx *store.Tx) error { return tx.AdvanceMoves(ctx, moves) })
}

// cancelledSince is the last look before a write that a wait has preceded. A cancel has woken the follower, so its next round deals with it.
func (f *follower) cancelledSince(ctx context.Context) (bool, error) {
	moves, err := f.db.Moves(ctx, f.change.ID)
	return moves.CancelledBy != "", err
}

// rested reports whether a topic has been seen at rest for a while.
func (f *follower) rested(topic string, atLeast time.Duration) bool {
	if f.restingSince[topic].IsZero() {
		f.restingSince[topic] = time.Now()
	}
	return time.Since(f.restingSince[topic]) >= atLeast
}

// resultOf has no outcome while the move goes on. The controller says at once that it has ended, and a broker
// says a little later how; so only plain success is believed at first sight.
func (f *follower) resultOf(layout *replicas.Layout, move replicas.Move, cancelled bool) apply.Result {
	standing, reached := layout.StandingOf(move), layout.Reached(move)
	patience := f.patience.Doubted
	if (cancelled || move.Refusal != "") && !standing.Doubtful {
		patience = min(patience, longestPause)
	}
	switch {
	case len(standing.Moving) > 0:
		delete(f.restingSince, move.Topic)
		return apply.Result{}
	case (!reached || standing.Doubtful) && !f.rested(move.Topic, patience):
		return apply.Result{}
	case reached:
		return apply.Result{Outcome: apply.Done, Detail: "moved " + usertext.Count(len(move.Shifts), "partition")}
	case standing.Gone:
		return apply.Result{Outcome: apply.Failed, Detail: "topic " + move.Topic + " was deleted meanwhile"}
	}
	words := layout.Describe(move.Topic)
	switch {
	case move.Refusal != "":
		words += ", because " + move.Refusal
	case !cancelled:
		words += ", because something else cancelled its reassignment, replaced it or added partitions"
	}
	return apply.Result{Outcome: apply.Failed, Detail: words}
}

func (f *follower) recordEnded(ctx context.Context, layout *replicas.Layout, moves store.Moves) error {
	return f.record(ctx, moves, func(move replicas.Move) apply.Result { return f.resultOf(layout, move, moves.CancelledBy != "") })
}

// giveUp leaves the steps in doubt, for a later read to settle.
func (f *follower) giveUp(ctx context.Context, moves store.Moves) error {
	return f.record(ctx, moves, func(move replicas.Move) apply.Result {
		return apply.Result{Outcome: apply.InDoubt, Detail: "the cluster never took the cancel, so topic " + move.Topic + " may still be moving"}
	})
}

// record ends the open moves that have a result.
func (f *follower) record(ctx context.Context, moves store.Moves, resultOf func(replicas.Move) apply.Result) error {
	var results []apply.Result
	for i, move := range moves.Topics {
		if move.Ended {
			continue
		}
		if result := resultOf(move); result.Outcome != "" {
			result.Index = slices.IndexFunc(f.plan.Steps, func(s plan.Step) bool { return s.Action == plan.Reassign && s.Name == move.Topic })
			results, moves.Topics[i].Ended = append(results, result), true
		}
	}
	if len(results) == 0 {
		return nil
	}
	defer f.wake.Raise()
	return f.db.Write(ctx, func(tx *store.Tx) (err error) {
		for _, result := range results {
			err = errors.Join(err, journal{f.db, f.change, f.plan}.record(ctx, tx, result))
		}
		return errors.Join(err, tx.AdvanceMoves(ctx, moves))
	})
}

func (f *follower) measure(layout *replicas.Layout, moves store.Moves) {
	report := store.MoveReport{ReadAt: time.Now(), Progress: layout.ProgressOf(moves.Topics...)}
	report.Stalled = f.watch.Stalled(report.Progress, report.ReadAt)
	for _, move := range moves.Topics {
		report.Topics = append(report.Topics, store.TopicProgress{Name: move.Topic, Progress: layout.ProgressOf(move)})
	}
	f.reporting.Lock()
	defer f.reporting.Unlock()
	report.Problem = f.report.Problem
	f.report = report
}

// note keeps the last figures beside the problem, if there is one.
func (f *follower) note(ctx context.Context, problem error) {
	f.reporting.Lock()
	defer f.reporting.Unlock()
	if problem != nil && f.report.Problem == "" {
		f.log.WarnContext(ctx, "following a reassignment", "change", f.change.ID, "cluster", f.change.Cluster, "error", problem)
	}
	if f.report.Problem = ""; problem != nil {
		f.report.Problem = problem.Error()
	}
}

// reportOf is empty for a change that nothing follows.
func (s *Service) reportOf(id int64) store.MoveReport {
	found, follows := s.followers.Load(id)
	if !follows {
		return store.MoveReport{}
	}
	f := found.(*follower)
	f.reporting.Lock()
	defer f.reporting.Unlock()
	return f.report
}
