package koc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

func execute(ctx context.Context, client *cluster.Client, o options, in input, r *report) error {
	r.progress("Reading the cluster")
	state, err := client.Read(ctx, in.Scope())
	if err != nil {
		return fmt.Errorf("nothing was written, since the cluster can't be read: %w", err)
	}
	p := plan.MakeForKoc(in.Desired, state)
	// Asking first keeps a topic whole when the broker would refuse its replacement.
	r.progress("Checking %s", usertext.Count(len(p.Steps), "request"))
	refusals, err := apply.Validate(ctx, client, &p.Plan)
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	p.Drop(refusals)
	for _, finding := range slices.Concat(p.Findings, refusals) {
		r.finding("", finding)
	}
	j := &journal{report: r, interrupted: ctx.Err, total: len(p.Steps), done: map[string]int{}}
	for _, steps := range independentParts(p.Steps, o.batchSize) {
		if ctx.Err() != nil {
			break
		}
		j.steps, j.answers = steps, 0
		failures := j.failed
		// Brokers take a while to make new logs, and the ACLs needn't wait for that.
		options := apply.Options{Patience: apply.DefaultPatience, BatchSize: o.batchSize, NoReadBack: len(steps) > 0 && isPlainWrite(steps[0])}
		// An interrupt takes effect between calls, so that none is left in doubt.
		err := apply.RunWith(context.WithoutCancel(ctx), client, &plan.Plan{ClusterID: p.ClusterID, Steps: steps}, j, options)
		// A refusal has been reported, and holds up no other part. Anything else means that the cluster is in trouble.
		if err != nil && ctx.Err() == nil && (j.failed == failures || j.unanswered) {
			r.fail("%v", err)
			break
		}
	}
	r.progress("Waiting for the brokers to show the topics")
	if err := apply.Await(ctx, client, p.ClusterID, j.written, apply.DefaultPatience); err != nil && ctx.Err() == nil {
		r.fail("%v", err)
	}
	if unsent := j.total - j.finished; unsent > 0 && ctx.Err() != nil {
		r.fail("interrupted, with %s not sent", usertext.Count(unsent, "request"))
	} else if unsent > 0 {
		r.fail("%s not sent, because of the errors above", usertext.Count(unsent, "request"))
	}
	j.summarize()
	r.print(statistics(in, p, o))
	return nil
}

func isPlainWrite(step plan.Step) bool {
	return step.Phase() == plan.PhaseWriteTopics && !step.Recreate
}

// independentParts splits sorted steps where a refusal in one part is no reason to skip the next.
// Replacements go a batch at a time, so that few topics are missing at once. The ACLs stay
// together, so that a refused DENY stops the ALLOWs.
func independentParts(steps []plan.Step, batchSize int) [][]plan.Step {
	var deletes, replaced, replacements, writes []plan.Step
	topics := 0
	for ; topics < len(steps) && steps[topics].Kind == plan.KindTopic; topics++ {
		switch step := steps[topics]; {
		case step.Recreate && step.Destructive():
			replaced = append(replaced, step)
		case step.Recreate:
			replacements = append(replacements, step)
		case step.Destructive():
			deletes = append(deletes, step)
		default:
			writes = append(writes, step)
		}
	}
	parts := [][]plan.Step{deletes}
	for start := 0; start < len(replaced); start += batchSize {
		end := min(start+batchSize, len(replaced))
		parts = append(parts, slices.Concat(replaced[start:end], replacements[start:end]))
	}
	return append(parts, writes, steps[topics:])
}

// journal writes each call and its answers to the log, in koc's words.
type journal struct {
	report      *report
	interrupted func() error
	// steps are those of the part that runs, and answers counts their results.
	steps   []plan.Step
	answers int
	sentAt  time.Time

	total, finished, failed int
	unanswered              bool
	// done counts the steps that succeeded, by their label.
	done map[string]int
	// written are the plain writes among them, which are still to be read back.
	written []plan.Step
}

func (j *journal) Starting(_ context.Context, indexes []int) error {
	// A topic that has been deleted to be replaced is created again in any case.
	if err := j.interrupted(); err != nil && !j.steps[indexes[0]].Recreate {
		return err
	}
	j.sentAt = time.Now()
	j.report.progress("Applying: %s of %s requests done", usertext.Number(j.finished), usertext.Number(j.total))
	return nil
}

func label(step plan.Step) string {
	return string(step.Action) + " " + string(step.Kind)
}

func (j *journal) Finished(_ context.Context, results []apply.Result) error {
	took, first := time.Since(j.sentAt).Milliseconds(), j.steps[results[0].Index]
	names, lines := make([]string, len(results)), make([]string, 1, len(results)+1)
	for i, result := range results {
		step := j.steps[result.Index]
		names[i], j.answers = step.Name, j.answers+1
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("DONE #%d [%d ms]: %s: %s: %s", j.answers, took, step, result.Outcome, result.Detail), ": "))
	}
	what := "topics"
	if first.Kind == plan.KindACL {
		what = "ACLs"
	}
	lines[0] = fmt.Sprintf("%s [%d ms]: Requested %s: %s", strings.ToUpper(string(first.Action)), took, what, usertext.Join(names))
	j.report.record(lines...)
	for _, result := range results {
		j.count(result)
	}
	return nil
}

func (j *journal) count(result apply.Result) {
	step := j.steps[result.Index]
	j.finished++
	if result.Outcome == apply.Done {
		if j.done[label(step)]++; isPlainWrite(step) {
			j.written = append(j.written, step)
		}
		return
	}
	j.failed++
	j.unanswered = j.unanswered || result.Provisional || result.Outcome == apply.InDoubt
	verb := "could not"
	if result.Outcome == apply.InDoubt {
		verb = "can't tell whether the cluster did"
	}
	j.report.finding("", kafka.Finding{Severity: kafka.Error, Message: verb + " " + step.String() + ": " + result.Detail})
}

func (j *journal) summarize() {
	count := func(action plan.Action, kind plan.Kind) int {
		return j.done[label(plan.Step{Action: action, Kind: kind})]
	}
	j.report.info("topics: %d deleted, %d created, %d altered; ACL bindings: %d created, %d deleted",
		count(plan.Delete, plan.KindTopic), count(plan.Create, plan.KindTopic), count(plan.Alter, plan.KindTopic),
		count(plan.Create, plan.KindACL), count(plan.Delete, plan.KindACL))
}

// statistics is koc's table, to the character, since pipelines scrape it.
func statistics(in input, p *plan.KocPlan, o options) string {
	text := fmt.Sprintf(`TOTAL STATISTICS:
----------------
  Total processed lines . . . . . . . . . . . . . . . . . . : %d
  Total generated requests  . . . . . . . . . . . . . . . . : %d [batch_size: %d]
  Total ignored requests to create topic  . . . . . . . . . : %d
  Total ignored requests to delete topic  . . . . . . . . . : %d
  Total ignored requests to alter topic . . . . . . . . . . : %d
  Total ignored ACL requests  . . . . . . . . . . . . . . . : %d
  Total parsing errors  . . . . . . . . . . . . . . . . . . : %d [exps: %d]
`, in.lines, in.requests(), o.batchSize, p.IgnoredCreates, p.IgnoredDeletes, p.IgnoredAlters, in.ignoredACLs, in.invalid+in.exceptions, in.exceptions)
	if o.validate {
		text += fmt.Sprintf("  Total ignored topic duplicate lines . . . . . . . . . . . : %d\n", in.topicDuplicates)
	}
	return text
}
