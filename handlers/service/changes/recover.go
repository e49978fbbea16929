package changes

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	settleEvery = 30 * time.Second
	// lateWrites is how long a call that had no answer is still looked for on the cluster.
	lateWrites = 10 * time.Minute
)

// Recover ends, in the background, the applies that the last run left unfinished. It only
// reads the clusters: no step is sent again, and none that was never sent is sent now.
// A change that was moving replicas is the exception: it goes on.
func (s *Service) Recover(ctx context.Context) error {
	interrupted, err := s.db.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateApplying}})
	if err != nil {
		return err
	}
	byCluster := map[string][]store.Change{}
	for _, change := range slices.Backward(interrupted) {
		resumed, err := s.resumeMoves(ctx, change)
		if err != nil {
			return err
		}
		if !resumed {
			byCluster[change.ClusterID] = append(byCluster[change.ClusterID], change)
		}
	}
	for clusterID, changes := range byCluster {
		// The turn is taken before any request is served, so that no new apply gets in first.
		release, err := s.TakeTurn(ctx, clusterID)
		if err != nil {
			return err
		}
		s.running.Go(func() {
			defer release()
			for _, change := range changes {
				s.recoverChange(s.background, change)
			}
		})
	}
	return nil
}

func (s *Service) recoverChange(ctx context.Context, change store.Change) {
	if !change.HasSpec() {
		s.endRequested(ctx, change, s.settleRequested(ctx, change))
		return
	}
	err := s.insist(ctx, change.ID, func() error {
		_, err := s.settle(ctx, change, s.patience)
		return err
	})
	var results []apply.Result
	if err == nil {
		results, err = s.db.Journal(ctx, change.ID)
	}
	if err != nil {
		s.log.Error("settling an interrupted apply", "change", change.ID, "error", err)
		return
	}
	counts := map[apply.Outcome]int{}
	for _, result := range results {
		counts[result.Outcome]++
	}
	// A change with no steps has no journal to show that it passed its checks.
	if counts[apply.Done] == change.Steps && change.Steps > 0 {
		s.finish(ctx, change, store.StateApplied, "The console stopped during the apply, but every step was done.")
		return
	}
	words := fmt.Sprintf("The console stopped during the apply, with %s of %s done.", usertext.Number(counts[apply.Done]), usertext.Count(change.Steps, "step"))
	if counts[apply.InDoubt] > 0 {
		words += fmt.Sprintf(" The cluster could not be read, which left %s in doubt.", usertext.Count(counts[apply.InDoubt], "step"))
	}
	s.finish(ctx, change, store.StateFailed, words)
}

// look is how a look at the cluster went.
type look struct {
	learnt bool
	// unread is why the cluster couldn't be read, or nil.
	unread error
}

// settle looks at the cluster for the steps of a change that have no final result. The caller has the cluster's turn.
func (s *Service) settle(ctx context.Context, change store.Change, patience apply.Patience) (look, error) {
	results, err := s.db.Journal(ctx, change.ID)
	if err != nil {
		return look{}, err
	}
	var doubts []apply.Result
	recorded := map[int]apply.Outcome{}
	for _, result := range results {
		recorded[result.Index] = result.Outcome
		if result.Outcome == store.Sent {
			result.Outcome, result.Detail = apply.InDoubt, "the console stopped before it had recorded an answer"
		}
		if result.Outcome == apply.InDoubt || result.Provisional {
			doubts = append(doubts, result)
		}
	}
	if len(doubts) == 0 {
		return look{}, nil
	}
	p, err := s.db.Plan(ctx, change.ID)
	if err != nil {
		return look{}, err
	}
	// If no name stands for the cluster any more, the steps stay in doubt.
	var unread error
	_ = s.clusters.Use(s.clusters.NameOf(change.ClusterID, change.Cluster), func(client *cluster.Client) error {
		doubts, unread = apply.Settle(ctx, client, p, doubts, patience)
		return nil
	})
	doubts = s.settleSubjects(ctx, change, p, doubts, patience)
	news := slices.DeleteFunc(doubts, func(r apply.Result) bool { return r.Outcome == recorded[r.Index] })
	return look{len(news) > 0, unread}, journal{s.db, change, p}.Finished(ctx, news)
}

// lookAgain settles a change that has failed, and corrects its ending by what it finds.
// Provisional failures of this age become final.
func (s *Service) lookAgain(ctx context.Context, change store.Change, age time.Duration) error {
	seen, err := s.settle(ctx, change, apply.Patience{})
	if err != nil {
		return err
	}
	if seen.unread != nil {
		return service.Errorf(service.Unavailable, "change %d has steps with no answer, and the cluster can't be read to settle them: %v", change.ID, seen.unread)
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.ConfirmFailures(ctx, change.ID, age); err != nil || !seen.learnt {
			return err
		}
		results, err := tx.Journal(ctx, change.ID)
		if err != nil {
			return err
		}
		newest, err := tx.Changes(ctx, store.ChangeFilter{ID: change.ID, SinceApplied: true})
		if err != nil {
			return err
		}
		done := len(slices.DeleteFunc(results, func(r apply.Result) bool { return r.Outcome != apply.Done }))
		words := fmt.Sprintf("A later read of the cluster settled what had no answer: %s of %s done.", usertext.Number(done), usertext.Count(change.Steps, "step"))
		if done == change.Steps && len(newest) > 0 {
			return end(ctx, tx, change, store.StateApplied, words)
		}
		return tx.AddEvent(ctx, change.ID, 0, store.EventKind(store.StateFailed), words)
	})
}

// settleCluster is the last look before another apply, whose writes would pass for late ones.
func (s *Service) settleCluster(ctx context.Context, clusterID string) error {
	changes, err := s.db.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateFailed}, ClusterID: clusterID, InDoubt: true})
	for i := len(changes) - 1; i >= 0 && err == nil; i-- {
		err = s.lookAgain(ctx, changes[i], 0)
	}
	return err
}

// SettleDoubts looks again, once, at the steps that failed changes have left in doubt.
func (s *Service) SettleDoubts(ctx context.Context) error {
	changes, err := s.db.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateFailed}, InDoubt: true})
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, change := range changes {
		group.Go(func() error {
			release, err := s.TakeTurn(ctx, change.ClusterID)
			if err != nil {
				return err
			}
			defer release()
			return s.lookAgain(ctx, change, lateWrites)
		})
	}
	return group.Wait()
}

// Watch calls SettleDoubts and ClearThrottles now and then, until ctx ends.
func (s *Service) Watch(ctx context.Context) {
	service.Repeat(ctx, settleEvery, nil, func(bool) {
		if err := s.SettleDoubts(ctx); err != nil && ctx.Err() == nil && !service.Is(err, service.Unavailable) {
			s.log.Error("settling steps in doubt", "error", err)
		}
		if err := s.ClearThrottles(ctx); err != nil && ctx.Err() == nil && !service.Is(err, service.Unavailable) {
			s.log.Error("clearing throttles", "error", err)
		}
	})
}
