// Package apply carries out a plan. Run is the only code that changes a cluster's topics, ACLs, quotas and subjects,
// but for the moves of replicas, which take too long for one call: StartMoves, CancelMoves and Throttle.
// Credential is the only code that changes its SCRAM users and delegation tokens, and Group resets and deletes consumer groups.
// Record is the only code that writes a test record.
package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
)

// Outcome is what became of a step.
type Outcome string

// A step is InDoubt when its call had no clear answer and the cluster can't be read.
const (
	Done    Outcome = "done"
	Failed  Outcome = "failed"
	InDoubt Outcome = "in-doubt"
)

// Result is the outcome of the step at an index of the plan.
type Result struct {
	Index   int
	Outcome Outcome
	Detail  string
	// Provisional marks a step that had no answer and failed as far as the cluster shows. A
	// controller that was stalled may still carry it out.
	Provisional bool
	// Owns are claims that only the outcome tells: the version and the id that a schema got.
	Owns map[string]string
}

// Journal records steps durably. An error stops the apply.
type Journal interface {
	// Starting comes before a call, so that a crash leaves a trace of what may have been sent.
	Starting(ctx context.Context, indexes []int) error
	Finished(ctx context.Context, results []Result) error
}

// Patience says how long to wait for a cluster to show a write.
type Patience struct {
	// Accepted is for a write that the controller has acknowledged, and Doubted for one that had no answer.
	Accepted, Doubted time.Duration
}

// DefaultPatience suits a production cluster.
var DefaultPatience = Patience{Accepted: time.Minute, Doubted: 10 * time.Second}

type run struct {
	cluster *cluster.Client
	plan    *plan.Plan
	journal Journal
	Options
}

// Run carries out the steps phase by phase, and reads back until the cluster agrees. A
// failure skips all later phases: the journal never hears of their steps. The caller has
// made sure that the plan is current, and that nothing else is applied meanwhile. It stops short of the plan's moves.
func Run(ctx context.Context, c *cluster.Client, p *plan.Plan, journal Journal, patience Patience) error {
	return RunWith(ctx, c, p, journal, Options{Patience: patience, BatchSize: StepsPerCall})
}

// Options are the ways in which a run can differ.
type Options struct {
	Patience Patience
	// BatchSize is the most steps in a call.
	BatchSize int
	// NoReadBack is for a caller who has other work to do while the brokers catch up, and calls Await after it.
	NoReadBack bool
	// Registry is the cluster's. A plan that writes to a subject needs it.
	Registry *registry.Client
}

// RunWith is Run with options.
func RunWith(ctx context.Context, c *cluster.Client, p *plan.Plan, journal Journal, options Options) error {
	r := run{cluster: c, plan: p, journal: journal, Options: options}
	return r.phases(ctx, func(phase plan.Phase) bool { return phase < plan.PhaseMove })
}

// RunAfterMoves is Run for the steps that have waited for the plan's moves.
func RunAfterMoves(ctx context.Context, c *cluster.Client, p *plan.Plan, journal Journal, patience Patience) error {
	r := run{cluster: c, plan: p, journal: journal, Options: Options{Patience: patience, BatchSize: StepsPerCall}}
	return r.phases(ctx, func(phase plan.Phase) bool { return phase > plan.PhaseMove })
}

func (r *run) phases(ctx context.Context, due func(plan.Phase) bool) error {
	if r.plan.Blocked() {
		return errors.New("the plan has an error finding")
	}
	for _, calls := range phases(r.plan.Steps, r.BatchSize) {
		if !due(r.plan.Steps[calls[0][0]].Phase()) {
			continue
		}
		if err := r.phase(ctx, calls); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) phase(ctx context.Context, calls []batch) error {
	var done []int
	var failures []Result
	for _, indexes := range calls {
		results, answered, err := r.journaled(ctx, indexes)
		if err != nil {
			return err
		}
		for _, result := range results {
			if result.Outcome == Done {
				done = append(done, result.Index)
			} else {
				failures = append(failures, result)
			}
		}
		if !answered && len(failures) > 0 {
			break
		}
	}
	if len(failures) > 0 {
		return errors.Join(r.summarize(failures), r.finishReplacements(ctx, done))
	}
	return r.readBack(ctx, done)
}

// finishReplacements is the one exception to skipping later phases: a topic that has been
// deleted to be replaced isn't left missing because another's delete failed.
func (r *run) finishReplacements(ctx context.Context, done []int) error {
	deleted := map[string]bool{}
	for _, step := range pick(r.plan.Steps, done) {
		deleted[step.Name] = step.Phase() == plan.PhaseDeleteReplaced
	}
	var creates []int
	for i, step := range r.plan.Steps {
		if step.Recreate && step.Action == plan.Create && deleted[step.Name] {
			creates = append(creates, i)
		}
	}
	if len(creates) == 0 {
		return nil
	}
	return r.phase(ctx, batches(r.plan.Steps, creates, r.BatchSize))
}

// journaled makes one call between its two journal entries. It reports whether the cluster answered for every step.
func (r *run) journaled(ctx context.Context, indexes batch) (results []Result, answered bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, fmt.Errorf("the apply was stopped: %w", err)
	}
	if err := r.journal.Starting(ctx, indexes); err != nil {
		return nil, false, fmt.Errorf("writing the journal: %w", err)
	}
	if first := r.plan.Steps[indexes[0]]; first.Kind == plan.KindStream && first.Writes() {
		results, err := r.writeStreams(ctx, indexes)
		return results, true, err
	}
	if r.plan.Steps[indexes[0]].Kind == plan.KindSchema && r.plan.Steps[indexes[0]].Writes() {
		results = []Result{r.writeSubject(ctx, indexes[0])}
		// The next step may need this one, so a failure ends the phase as a call with no answer does.
		return results, false, r.record(ctx, results)
	}
	var doubts []Result
	for i, err := range r.send(ctx, pick(r.plan.Steps, indexes)) {
		var refusal *cluster.Refusal
		switch {
		case err == nil:
			results = append(results, Result{Index: indexes[i], Outcome: Done})
		case errors.As(err, &refusal):
			results = append(results, Result{Index: indexes[i], Outcome: Failed, Detail: refusal.Error()})
		default:
			doubts = append(doubts, Result{Index: indexes[i], Outcome: InDoubt, Detail: err.Error()})
		}
	}
	settled, _ := Settle(ctx, r.cluster, r.plan, doubts, r.Patience) // What can't be read stays in doubt.
	results = append(results, settled...)
	return results, len(doubts) == 0, r.record(ctx, results)
}

// record journals what has happened, even while the console shuts down.
func (r *run) record(ctx context.Context, results []Result) error {
	if err := r.journal.Finished(context.WithoutCancel(ctx), results); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}

// send makes the call. A cluster on ZooKeeper holds a deleted name for a while, so a
// replacement is sent again for as long as its name is taken by no new topic.
func (r *run) send(ctx context.Context, steps []plan.Step) []error {
	errs := call(ctx, r.cluster, steps)
	poll(ctx, r.Patience.Accepted, func() bool {
		var held []int
		for i, err := range errs {
			if steps[i].Recreate && cluster.AlreadyExists(err) {
				held = append(held, i)
			}
		}
		if len(held) == 0 {
			return true
		}
		state, err := r.cluster.Read(ctx, plan.ScopeOf(pick(steps, held)))
		if err != nil {
			return true
		}
		held = slices.DeleteFunc(held, func(i int) bool {
			topic, exists := state.Topics[steps[i].Name]
			if exists && topic.ID != steps[i].TopicID {
				errs[i] = &cluster.Refusal{Code: "TOPIC_ALREADY_EXISTS", Message: "something else created the topic first, as a running client does where brokers auto-create topics"}
				return true
			}
			return false
		})
		if len(held) == 0 {
			return true
		}
		for i, err := range call(ctx, r.cluster, pick(steps, held)) {
			errs[held[i]] = err
		}
		return false
	})
	return errs
}

func (r *run) summarize(failures []Result) error {
	first := failures[0]
	verb := "could not"
	if first.Outcome == InDoubt {
		verb = "can't tell whether the cluster did"
	}
	message := fmt.Sprintf("%s %s: %s", verb, r.plan.Steps[first.Index], first.Detail)
	if len(failures) > 1 {
		message += "; " + usertext.Count(len(failures)-1, "more step") + " did not succeed either"
	}
	return errors.New(message)
}
