package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
)

// poll calls try until it reports true or the time is up. It calls it at least once.
func poll(ctx context.Context, patience time.Duration, try func() bool) {
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; !try() && time.Now().Before(deadline); pause = min(2*pause, time.Second) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// mustBe refuses an answer from another cluster than the plan's.
func mustBe(clusterID, answeredAs string) error {
	if answeredAs != clusterID {
		return fmt.Errorf("the address answers as cluster %s, not %s", answeredAs, clusterID)
	}
	return nil
}

// watch reads until no step is missing from the cluster. It returns the effects, and the
// error, of the last read. Only the cluster with that id is believed.
func watch(ctx context.Context, c *cluster.Client, steps []plan.Step, clusterID string, patience time.Duration) ([]plan.Effect, error) {
	effects := make([]plan.Effect, len(steps))
	var lastErr error
	poll(ctx, patience, func() bool {
		state, err := c.Read(ctx, plan.ScopeOf(steps))
		if err == nil {
			err = mustBe(clusterID, state.ClusterID)
		}
		if lastErr = err; err != nil {
			return false
		}
		for i, step := range steps {
			// Another broker may answer the next read, from an older copy.
			if effects[i] != plan.Present {
				effects[i] = step.EffectIn(state)
			}
		}
		return !slices.Contains(effects, plan.Missing)
	})
	return effects, lastErr
}

// readBack waits for the brokers to show what the controller has acknowledged.
func (r *run) readBack(ctx context.Context, indexes []int) error {
	steps := pick(r.plan.Steps, indexes)
	// A replacement is created at once, before a client can, and reading that back covers its delete.
	// A step on a subject has been read back already.
	if r.NoReadBack || steps[0].Kind == plan.KindSchema || !steps[0].Calls() || steps[0].Phase() == plan.PhaseDeleteReplaced {
		return nil
	}
	effects, err := watch(ctx, r.cluster, steps, r.plan.ClusterID, r.Patience.Accepted)
	if i := slices.Index(effects, plan.Hidden); err == nil && i >= 0 {
		return fmt.Errorf("the cluster accepted the step to %s, but the login is no longer authorized to read it back", steps[i])
	}
	return shortfall(steps, effects, err, r.Patience)
}

// Await waits until the brokers show steps that the controller has acknowledged. A topic is created
// with its configs in one write, so it is enough that it is listed. One that later ACLs hide from
// the login counts as shown.
func Await(ctx context.Context, c *cluster.Client, clusterID string, steps []plan.Step, patience Patience) error {
	if len(steps) == 0 {
		return nil
	}
	listing, err := c.Read(ctx, kafka.Scope{})
	if err == nil {
		steps = slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool {
			_, listed := listing.Topics[step.Name]
			return listed && step.Kind == plan.KindTopic && step.Action == plan.Create && !step.Recreate
		})
	}
	if len(steps) == 0 {
		return nil
	}
	effects, err := watch(ctx, c, steps, clusterID, patience.Accepted)
	return shortfall(steps, effects, err, patience)
}

func shortfall(steps []plan.Step, effects []plan.Effect, err error, patience Patience) error {
	if err != nil {
		return fmt.Errorf("the cluster accepted the steps so far, but could not be read back: %w", err)
	}
	if i := slices.Index(effects, plan.Missing); i >= 0 {
		return fmt.Errorf("the cluster accepted the step to %s, but didn't show it within %s", steps[i], patience.Accepted)
	}
	return nil
}

// Settle finds out, by reading only, what became of steps in doubt. It never sends a step
// again. Those that it can't tell stay as they are; the error is that of the last read.
func Settle(ctx context.Context, c *cluster.Client, p *plan.Plan, doubts []Result, patience Patience) ([]Result, error) {
	var settled, writes []Result
	for _, doubt := range doubts {
		switch step := p.Steps[doubt.Index]; {
		case step.Calls() && step.Kind == plan.KindSchema:
			// That is for SettleSubjects.
			settled = append(settled, doubt)
		case step.Calls():
			writes = append(writes, doubt)
		default:
			// Such a step is nothing but its journal entry.
			settled = append(settled, Result{Index: doubt.Index, Outcome: Failed, Detail: doubt.Detail})
		}
	}
	if len(writes) == 0 {
		return settled, nil
	}
	steps := make([]plan.Step, len(writes))
	for i, doubt := range writes {
		steps[i] = p.Steps[doubt.Index]
	}
	effects, err := watch(ctx, c, steps, p.ClusterID, patience.Doubted)
	for i, doubt := range writes {
		settled = append(settled, doubt.settledBy("cluster", effects[i], err))
	}
	return settled, err
}

// settledBy is what a doubt comes to after a read of the cluster or the registry.
func (r Result) settledBy(witness string, effect plan.Effect, unread error) Result {
	switch {
	case effect == plan.Present && r.Provisional:
		r = Result{Index: r.Index, Outcome: Done, Detail: "the call had no answer, and the " + witness + " carried it out late"}
	case r.Provisional:
	case effect == plan.Present:
		r.Outcome, r.Detail = Done, r.Detail+"; the "+witness+" shows that it was done"
	case effect == plan.Missing && unread == nil:
		r.Outcome, r.Provisional, r.Detail = Failed, true, r.Detail+"; the "+witness+" shows that it was not done"
	}
	return r
}
