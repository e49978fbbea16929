package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Work is a change without a spec while its form carries it out, one step after another.
type Work struct {
	Change store.Change
	Plan   *plan.Plan
	// Now is the same plan, as it was made again a moment ago.
	Now *plan.Plan

	service *Service
	// next is the step under way, or else the first that isn't done.
	next    int
	waiting string
}

// Done is how a step went.
type Done struct {
	// Detail is for the change's page and the audit log, and Before and Values are for the log alone.
	Detail         string
	Before, Values service.Values
	// Write is what the step changes in the store. It shares a transaction with the step's result.
	Write func(*store.Tx) error
}

// Step journals the next step before and after it is done. If that fails, the step stays open until the change is failed.
func (w *Work) Step(ctx context.Context, do func(plan.Step) (Done, error)) error {
	if err := (journal{w.service.db, w.Change, w.Plan}).Starting(ctx, []int{w.next}); err != nil {
		return err
	}
	done, err := do(w.Plan.Steps[w.next])
	if err != nil {
		return err
	}
	return w.finishStep(ctx, done)
}

func (w *Work) finishStep(ctx context.Context, done Done) error {
	// What has happened is recorded even while the console shuts down.
	ctx = context.WithoutCancel(ctx)
	if done.Write != nil {
		// This step happens only when it is recorded, and what it checked would be old after a wait.
		return w.record(ctx, done)
	}
	return w.service.keepAnswer(ctx, w.Change.ID, func() error { return w.record(ctx, done) })
}

func (w *Work) record(ctx context.Context, done Done) error {
	j, step := journal{w.service.db, w.Change, w.Plan}, w.Plan.Steps[w.next]
	result := apply.Result{Index: w.next, Outcome: apply.Done, Detail: done.Detail}
	err := w.service.db.Write(ctx, func(tx *store.Tx) error {
		if done.Write != nil {
			if err := done.Write(tx); err != nil {
				return err
			}
		}
		entry, after := j.entry(step, result), service.Values{}
		service.AddFields(service.Values{}, after, step.Fields)
		maps.Copy(after, done.Values)
		if entry.After = after.JSON(); done.Before != nil {
			entry.Before = done.Before.JSON()
		}
		return errors.Join(tx.FinishStep(ctx, w.Change.ID, result), tx.Audit(ctx, entry))
	})
	if err == nil {
		w.next, w.waiting = w.next+1, ""
	}
	return err
}

// Waiting says on the change's page what the step under way waits for.
func (w *Work) Waiting(ctx context.Context, words string) error {
	if words == w.waiting {
		return nil
	}
	w.waiting = words
	return w.service.db.Write(ctx, func(tx *store.Tx) error { return tx.NoteStep(ctx, w.Change.ID, w.next, words) })
}

func (s *Service) runRequested(ctx context.Context, change store.Change, reviewed *plan.Plan) {
	if change.Request.CallsCluster() {
		release, err := s.firstTurn(change.ClusterID)
		if err != nil {
			s.endRequested(ctx, change, errStopped)
			return
		}
		defer release()
	}
	now, moved, err := s.replan(ctx, change, reviewed)
	if now != nil {
		err = cmp.Or(s.checkRights(ctx, change), s.checkAdmin(ctx, change, reviewed))
	}
	if now != nil && err == nil && len(moved) == 0 && change.Request.AboutCredential() {
		// The record says what the login could do when it was handed out.
		reviewed.Findings = now.Findings
		err = s.db.Write(ctx, func(tx *store.Tx) error { return tx.SetFindings(ctx, change.ID, reviewed) })
	}
	switch {
	case reviewed.Offsets != nil && service.Is(err, service.Unavailable):
		s.putOff(ctx, change, err.Error())
	case err != nil:
		s.finish(ctx, change, store.StateFailed, "Nothing was written: "+err.Error())
	case len(moved) > 0:
		s.finish(ctx, change, store.StateStale, strings.Join(moved, "\n"))
	case holdsOf(now) != "":
		s.putOff(ctx, change, holdsOf(now))
	default:
		err = s.forms[change.Request.Form].CarryOut(ctx, &Work{Change: change, Plan: reviewed, Now: now, service: s})
		if s.clusters.Forget(change.ClusterID); err != nil && ctx.Err() != nil {
			err = errStopped
		} else if store.Unwritable(err) {
			err = fmt.Errorf("the console's disk may have been full: %w", err)
		}
		s.endRequested(ctx, change, err)
	}
}

// checkAdmin asks whether whoever applied a change that takes an admin still is one.
func (s *Service) checkAdmin(ctx context.Context, change store.Change, p *plan.Plan) error {
	if !p.TakesAdmin() {
		return nil
	}
	applier, err := s.db.Person(ctx, change.Applier.Actor)
	if err != nil {
		return err
	}
	return s.judge(s.db.Reader, service.Console()).mustBeAdmin(ctx, applier.ID, change)
}

var errStopped = errors.New("the console stopped during the apply")

// endRequested fails a change unless every step is done, and has its form put things in order in the same transaction.
func (s *Service) endRequested(ctx context.Context, change store.Change, cause error) {
	ctx = context.WithoutCancel(ctx)
	s.finishWith(ctx, change, func(tx *store.Tx) (store.State, string, error) {
		results, resultsErr := tx.Journal(ctx, change.ID)
		p, err := tx.Plan(ctx, change.ID)
		if err := errors.Join(resultsErr, err); err != nil {
			return "", "", err
		}
		open := slices.IndexFunc(results, func(r apply.Result) bool { return r.Outcome != apply.Done })
		if open < 0 && len(results) == change.Steps && (cause == nil || change.Steps > 0) {
			return store.StateApplied, "", nil
		}
		words := "a step was left out"
		if cause != nil {
			words = cause.Error()
		}
		if open >= 0 {
			result := apply.Result{Index: results[open].Index, Outcome: apply.Failed, Detail: words}
			if change.Request.CallsCluster() && !apply.HadNoEffect(cause) {
				result.Outcome = apply.InDoubt
			}
			err = journal{s.db, change, p}.record(ctx, tx, result)
		}
		if form := s.forms[change.Request.Form]; form != nil && err == nil {
			var standing string
			standing, err = form.Abandon(ctx, tx, change)
			words += ". " + standing
		}
		return store.StateFailed, words, err
	})
}
