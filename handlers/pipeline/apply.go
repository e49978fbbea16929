package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kastellan/handlers/api"
	"kastellan/handlers/client"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	applyTimeout = 30 * time.Minute
	// mostStarts bounds the requests to apply that get no answer, while the change stays as it was.
	mostStarts = 5
)

type applying struct {
	id       int64
	digest   string
	confirm  []string
	approval time.Duration
}

// Apply is `kastellan apply`.
func Apply() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply CHANGE-ID",
		Short: "Apply an approved change in a console, and wait for its end",
		Long: "Starts the change, waits for its end, and prints each step's outcome. A rerun follows an apply that is under way.\n" +
			"The exit status is 2 if it changed something, 0 if the change has no steps or was applied before, and 1 for an error.",
		Example: "  kastellan apply 42 --digest \"$digest\" --wait-for-approval 1h --confirm old-orders",
	}
	var a applying
	command.Flags().StringVar(&a.digest, "digest", "", "apply only if the change has this `DIGEST`, as propose printed it")
	command.Flags().StringSliceVar(&a.confirm, "confirm", nil, "a `TOPIC` or subject that the change may delete; repeat it for more")
	command.Flags().DurationVar(&a.approval, "wait-for-approval", 0, "wait this `DURATION` for the approvals, before --timeout starts")
	return newCommand(command, applyTimeout, &a)
}

func (a *applying) check(_ *session, id string) (err error) {
	a.id, err = strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(id), "#"), 10, 64)
	switch {
	case err != nil || a.id < 1:
		return fmt.Errorf("%s is not a change's number; apply takes the one that propose printed", usertext.Quote(id))
	case a.approval < 0:
		return errors.New("--wait-for-approval can't be negative")
	}
	a.digest, err = givenDigest("digest", a.digest, "a change's digest")
	return err
}

func (a *applying) run(ctx context.Context, s *session) error {
	w := &watch{session: s, id: a.id}
	if err := a.read(ctx, w); err != nil {
		return err
	}
	if a.digest != "" && !strings.HasPrefix(w.change.Digest, a.digest) {
		return fmt.Errorf("change %d has the digest %s, not %s, so it is another plan than the one that was seen; nothing was applied", a.id, w.change.Digest, a.digest)
	}
	if w.change.State == store.StateApplied {
		s.report.end(noChange, "No change: change %d was applied before.", a.id)
		return nil
	}
	if err := a.awaitApproval(ctx, w); err != nil {
		return err
	}
	if c := w.change; c.State.Pending() && c.Revision < c.LatestRevision {
		s.tell("warning: change %d applies revision %d, and the spec's latest is %d", a.id, c.Revision, c.LatestRevision)
	}
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	if err := a.start(ctx, w); err != nil {
		return err
	}
	if err := w.while(ctx, store.StateApplying); err != nil {
		return fmt.Errorf("%w; change %d goes on in the console, and a rerun waits for its end", err, a.id)
	}
	switch {
	case w.change.State != store.StateApplied:
		return whyEnded(w.change)
	case len(w.change.Steps) == 0:
		s.report.end(noChange, "No change: change %d is applied, and had no steps.", a.id)
	default:
		s.report.end(changes, "Applied change %d: %s done.", a.id, usertext.Count(len(w.change.Steps), "step"))
	}
	if w.change.Secret == store.SecretWaits {
		s.tell("The change made a secret, which its page shows once to the token's person.")
	}
	return nil
}

// read isn't patient, so that a wrong address fails at once.
func (a *applying) read(ctx context.Context, w *watch) error {
	ctx, cancel := w.withTimeout(ctx)
	defer cancel()
	if err := w.take(w.console.Change(ctx, a.id)); err != nil {
		return err
	}
	diff, err := w.console.Diff(ctx, a.id)
	if err == nil {
		w.report.Diff = &diff
	}
	return err
}

// awaitApproval first tells what would keep the change from starting anyway.
func (a *applying) awaitApproval(ctx context.Context, w *watch) error {
	unconfirmed := slices.DeleteFunc(slices.Clone(w.change.Destroys), func(name string) bool { return slices.Contains(a.confirm, name) })
	switch {
	case !w.change.State.Pending():
		return nil
	case w.report.Blocked:
		return fmt.Errorf("change %d is blocked: %w", a.id, w.report.firstError())
	case w.change.Lapsed != "":
		return errors.New(w.change.Lapsed)
	case len(unconfirmed) > 0:
		return fmt.Errorf("change %d deletes %s, with their data; pass --confirm with each name to allow that", a.id, usertext.JoinSome(unconfirmed, 20))
	case w.change.State == store.StateApproved:
		return nil
	case a.approval == 0:
		return fmt.Errorf("%s; it is reviewed at %s, and --wait-for-approval waits for that", approvals(w.change), w.console.Page(a.id))
	}
	w.tell("Waiting up to %s for a review at %s", a.approval, w.console.Page(a.id))
	ctx, cancel := context.WithTimeoutCause(ctx, a.approval, fmt.Errorf("the --wait-for-approval of %s has passed", a.approval))
	defer cancel()
	if err := w.while(ctx, store.StateOpen); err != nil {
		return fmt.Errorf("%w; %s", err, approvals(w.change))
	}
	return nil
}

func (a *applying) start(ctx context.Context, w *watch) error {
	for attempt := 1; w.change.State.Pending(); attempt++ {
		call, cancel := context.WithTimeout(ctx, lookWithin)
		refusal := w.take(w.console.Apply(call, a.id, a.confirm))
		cancel()
		lost := client.IsOutage(refusal)
		if !lost && !client.HasStatus(refusal, http.StatusConflict) {
			return refusal
		}
		// The request may have arrived, or someone else may have been quicker.
		w.wasAway = false
		if err := w.look(ctx); err != nil {
			return fmt.Errorf("%w; change %d may have started, and a rerun tells", err, a.id)
		}
		// A console that is about to stop refuses too.
		if w.change.State.Pending() && (!lost && !w.wasAway || attempt == mostStarts) {
			return refusal
		}
	}
	return nil
}

func approvals(change api.Change) string {
	words := fmt.Sprintf("change %d needs %s and has %d", change.ID, usertext.Count(change.ApprovalsNeeded, "approval"), len(change.Approvers))
	if len(change.Approvers) > 0 {
		words += ", from " + usertext.Join(change.Approvers)
	}
	if change.ApprovalsReason != "" {
		words += ": " + change.ApprovalsReason
	}
	return words
}

// whyEnded is for a change that has stopped without being applied.
func whyEnded(change api.Change) error {
	kind := store.EventKind(change.State)
	if change.State.Pending() {
		kind = store.PutOff
	}
	var last api.Event
	for _, event := range change.Events {
		if event.Kind == kind {
			last = event
		}
	}
	what := "is " + string(change.State)
	switch change.State {
	case store.StateStale:
		what = "is stale, so nothing was written; propose it again"
	case store.StateFailed:
		what = "failed"
	case store.StateRejected, store.StateWithdrawn:
		what = strings.TrimSuffix("was "+string(change.State)+" by "+last.Person, " by ")
	case store.StateOpen, store.StateApproved:
		what = "was put off with nothing written, and keeps its approvals"
	}
	if last.Text != "" {
		what += ":\n  " + strings.ReplaceAll(last.Text, "\n", "\n  ")
	}
	return fmt.Errorf("change %d %s", change.ID, what)
}
