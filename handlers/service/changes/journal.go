package changes

import (
	"context"
	"errors"
	"maps"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// journal records the steps of one change. A step's result, its audit entry and what it
// does to ownership are one transaction.
type journal struct {
	db     *store.Store
	change store.Change
	plan   *plan.Plan
}

func (j journal) Starting(ctx context.Context, indexes []int) error {
	return j.db.Write(ctx, func(tx *store.Tx) error {
		for _, index := range indexes {
			if err := tx.StartStep(ctx, j.change.ID, index); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j journal) Finished(ctx context.Context, results []apply.Result) error {
	return j.db.Write(ctx, func(tx *store.Tx) error {
		for _, result := range results {
			if err := j.record(ctx, tx, result); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j journal) record(ctx context.Context, tx *store.Tx, result apply.Result) error {
	step := j.plan.Steps[result.Index]
	err := errors.Join(tx.FinishStep(ctx, j.change.ID, result), tx.Audit(ctx, j.entry(step, result)))
	if err != nil || result.Outcome != apply.Done || !j.change.HasSpec() {
		return err
	}
	transfer := step.Transfer()
	maps.Copy(transfer.Take, result.Owns)
	return tx.Transfer(ctx, j.change.ClusterID, j.change.SpecID, transfer)
}

func (j journal) entry(step plan.Step, result apply.Result) store.Entry {
	entry := changeEntry(j.change.Applier, string(step.Kind)+"."+string(step.Action), j.change)
	entry.Object, entry.Prefix, entry.Detail = step.Subject(), step.Needs(), step.String()+emergencyMark(j.change)
	if !j.change.HasSpec() {
		// Its details can name what it touches on any cluster.
		names := []string{j.change.Prefix}
		for _, reach := range j.change.Elsewhere {
			names = append(names, reach.Names...)
		}
		entry.Prefix = grants.CommonPrefix(names)
	}
	if result.Detail != "" {
		entry.Detail += ": " + result.Detail
	}
	if result.Outcome != apply.Done {
		entry.Outcome = string(result.Outcome)
	}
	before, after := j.values(step)
	if step.Action == plan.Register {
		maps.Copy(before, plan.VersionClaims(step.Schema.Version, step.Schema.ID))
	}
	maps.Copy(after, result.Owns)
	entry.Before, entry.After = before.JSON(), after.JSON()
	return entry
}

func (j journal) values(step plan.Step) (before, after service.Values) {
	before, after = service.Values{}, service.Values{}
	// The object itself is on the side of the step where the spec has it.
	present := after
	if step.Action == plan.Delete || step.Action == plan.Release {
		present = before
	}
	if step.ACL != nil {
		maps.Copy(present, service.BindingValues(*step.ACL))
	}
	if j.change.HasSpec() && step.Action != plan.Alter && step.Action != plan.AddPartitions && step.Action != plan.Reassign && step.Action != plan.Register {
		present["spec"] = j.change.Spec
	}
	if step.Destructive() && step.TopicID != "" {
		before["topic id"] = step.TopicID
	}
	if step.Action == plan.Adopt {
		maps.Copy(after, step.Owns)
	}
	service.AddFields(before, after, step.Fields)
	return before, after
}
