package streams

import (
	"context"
	"errors"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// lateWrites is how long a call that had no answer is still looked for on the destination.
const lateWrites = 10 * time.Minute

// journal records a stream's steps. Each is stored before it is sent, and stays until its outcome
// is in the audit log, so a crash leaves no write unaudited.
type journal struct {
	*keeper
	steps []store.SentStep
	// broken is the store's error, as opposed to a step's.
	broken error
}

func (j *journal) plan(stream store.Stream) *plan.Plan {
	p := &plan.Plan{ClusterID: stream.DestinationID}
	for _, sent := range j.steps {
		p.Steps = append(p.Steps, sent.Step)
	}
	return p
}

func (j *journal) Starting(ctx context.Context, indexes []int) error {
	j.broken = j.db.Write(ctx, func(tx *store.Tx) (err error) {
		for _, index := range indexes {
			err = errors.Join(err, tx.AddSentStep(ctx, &j.steps[index]))
		}
		return err
	})
	return j.broken
}

// Finished audits a step that keeps failing only the first time, and leaves for settle one that is in doubt or may land late.
func (j *journal) Finished(ctx context.Context, results []apply.Result) error {
	j.broken = j.db.Write(ctx, func(tx *store.Tx) error {
		stored, err := tx.SentSteps(ctx, j.id)
		missed := map[string]int64{}
		for _, sent := range stored {
			if !sent.MissedAt.IsZero() {
				missed[sent.Step.String()] = sent.ID
			}
		}
		for _, result := range results {
			sent := j.steps[result.Index]
			// What this try writes would pass for the late write of an earlier one.
			if earlier, found := missed[sent.Step.String()]; found && (result.Outcome != apply.Failed || result.Provisional) {
				err = errors.Join(err, tx.DeleteSentStep(ctx, earlier))
			}
			if _, again := j.failures[sent.Step.String()]; !again || result.Outcome == apply.Done {
				err = errors.Join(err, tx.Audit(ctx, stepEntry(sent, result)))
			}
			if result.Provisional {
				err = errors.Join(err, tx.MissSentStep(ctx, sent))
			} else if result.Outcome != apply.InDoubt {
				err = errors.Join(err, tx.DeleteSentStep(ctx, sent.ID))
			}
			if result.Outcome == apply.Done && sent.Step.Action == plan.Create && sent.Topic != "" {
				err = errors.Join(err, tx.SetStreamCopy(ctx, j.id, store.StreamTopic{Topic: sent.Topic, Copy: sent.Step.Name, Made: true}))
			}
		}
		return err
	})
	for _, result := range results {
		if sent := j.steps[result.Index]; result.Outcome == apply.Done {
			delete(j.failures, sent.Step.String())
		} else if j.broken == nil {
			j.failures[sent.Step.String()] = failure{sent.Topic, result.Detail, result.Outcome == apply.InDoubt}
		}
	}
	return j.broken
}

func stepEntry(sent store.SentStep, result apply.Result) store.Entry {
	step := sent.Step
	entry := service.Console().Entry(string(step.Kind)+"."+string(step.Action), step.Name)
	entry.Cluster, entry.Prefix, entry.ChangeID, entry.Detail = sent.Cluster, step.Needs(), sent.ChangeID, step.String()+" for stream "+sent.Stream
	if result.Detail != "" {
		entry.Detail += ": " + result.Detail
	}
	if result.Outcome != apply.Done {
		entry.Outcome = string(result.Outcome)
	}
	before, after := service.Values{}, service.Values{}
	service.AddFields(before, after, step.Fields)
	entry.Before, entry.After = before.JSON(), after.JSON()
	return entry
}

// carryOut sends steps. The caller holds the destination's turn. A step that fails is no error here: failures has it.
func (k *keeper) carryOut(ctx context.Context, stream store.Stream, steps []store.SentStep) error {
	defer k.clusters.Forget(stream.DestinationID)
	j := &journal{keeper: k, steps: steps}
	return k.clusters.UseToWrite(ctx, stream.Destination, stream.DestinationID, func(client *cluster.Client) error {
		err := apply.Run(ctx, client, j.plan(stream), j, apply.DefaultPatience)
		failed := slices.ContainsFunc(steps, func(sent store.SentStep) bool { return k.failures[sent.Step.String()].why != "" })
		if err != nil && j.broken == nil && !failed {
			return service.Errorf(service.Unavailable, "preparing topics on %s: %v", stream.Destination, err)
		}
		return j.broken
	})
}

// settle finds out what became of the steps that a crash or a lost answer left in doubt, and looks again for those that were missed.
func (k *keeper) settle(ctx context.Context, stream store.Stream) error {
	steps, err := k.db.SentSteps(ctx, k.id)
	if err != nil || len(steps) == 0 {
		return err
	}
	owners, err := k.db.TopicOwners(ctx, stream.DestinationID)
	if err != nil {
		return err
	}
	j, newest := &journal{keeper: k, steps: steps}, map[string]int{}
	for i, sent := range steps {
		newest[sent.Step.String()] = i
	}
	var doubts []apply.Result
	for i, sent := range steps {
		switch {
		case sent.MissedAt.IsZero():
			doubts = append(doubts, apply.Result{Index: i, Outcome: apply.InDoubt, Detail: "the console had no answer"})
		// Otherwise what the cluster shows may be the work of a later try, or of a spec.
		case newest[sent.Step.String()] == i && len(owners[sent.Step.Name]) == 0:
			doubts = append(doubts, apply.Result{Index: i, Outcome: apply.Failed, Provisional: true})
		}
	}
	return k.clusters.Use(stream.Destination, func(client *cluster.Client) error {
		// The call was sent a while ago, so one read tells.
		results, err := apply.Settle(ctx, client, j.plan(stream), doubts, apply.Patience{})
		if err != nil {
			return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", stream.Destination, err)
		}
		news := slices.DeleteFunc(results, func(r apply.Result) bool { return r.Provisional && !steps[r.Index].MissedAt.IsZero() })
		if len(news) > 0 {
			err = j.Finished(ctx, news)
		}
		if err == nil && slices.ContainsFunc(steps, isOverdue) {
			err = k.giveUp(ctx)
		}
		return err
	})
}

func isOverdue(sent store.SentStep) bool {
	return !sent.MissedAt.IsZero() && time.Since(sent.MissedAt) >= lateWrites
}

// giveUp ends the search for the steps that were missed long ago. Their failures are audited already.
func (k *keeper) giveUp(ctx context.Context) error {
	return k.db.Write(ctx, func(tx *store.Tx) error {
		steps, err := tx.SentSteps(ctx, k.id)
		for _, sent := range steps {
			if isOverdue(sent) {
				err = errors.Join(err, tx.DeleteSentStep(ctx, sent.ID))
			}
		}
		return err
	})
}

// auditOrphans closes the books on steps whose stream was deleted before they were settled.
func (s *Service) auditOrphans(ctx context.Context) error {
	steps, err := s.db.OrphanedSteps(ctx)
	steps = slices.DeleteFunc(steps, func(sent store.SentStep) bool { return s.runner(sent.StreamID) != nil })
	if err != nil || len(steps) == 0 {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) (err error) {
		for _, sent := range steps {
			entry := stepEntry(sent, apply.Result{Outcome: apply.InDoubt, Detail: "the stream was deleted before the outcome was known"})
			err = errors.Join(err, tx.Audit(ctx, entry), tx.DeleteSentStep(ctx, sent.ID))
		}
		return err
	})
}
