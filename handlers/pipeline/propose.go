package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"kastellan/handlers/api"
	"kastellan/handlers/client"
	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

type proposing struct {
	specFile
	reason     string
	allowEmpty bool
	// stepsDigest is that of the plan that was reviewed, or its start.
	stepsDigest string
}

// Propose is `kastellan propose`.
func Propose() *cobra.Command {
	command := &cobra.Command{
		Use:   "propose FILE --cluster NAME --reason TEXT",
		Short: "Save a spec file in a console, and open a change for review",
		Long: "Saves the file as the spec's next revision, and opens a change. A rerun finds both, and makes no more.\n" +
			"It refuses to overwrite a revision that was saved in the console or from another file, and stores nothing if the plan is blocked.\n" +
			"The exit status is 0 for no change, 2 if there is a change to apply, and 1 for an error.",
		Example: `  kastellan propose orders.yaml --cluster prod --reason "Keep orders for 30 days" --format json`,
	}
	var p proposing
	p.register(command)
	command.Flags().StringVar(&p.reason, "reason", "", "a `TEXT` that tells reviewers why")
	command.Flags().BoolVar(&p.allowEmpty, "allow-empty", false, "open a change with no steps too, which records that the cluster matches this revision")
	command.Flags().StringVar(&p.stepsDigest, "steps-digest", "", "propose only if the steps still have this `DIGEST`, as plan printed it")
	return newCommand(command, planTimeout, &p)
}

func (p *proposing) check(s *session, path string) (err error) {
	if err := p.specFile.check(s, path); err != nil {
		return err
	}
	// The console would refuse it only after the revision has been saved.
	if p.reason, err = service.RequiredProse("reason", p.reason); err != nil {
		return fmt.Errorf("--reason: %w", err)
	}
	p.stepsDigest, err = givenDigest("steps-digest", p.stepsDigest, "a plan's steps digest")
	return err
}

func (p *proposing) run(ctx context.Context, s *session) error {
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	if err := p.propose(ctx, s); err != nil {
		if s.report.Diff != nil && !client.IsOutage(err) {
			p.warnOfOutdated(ctx, s)
		}
		return err
	}
	if err := p.supersede(ctx, s); err != nil {
		return fmt.Errorf("changes of earlier revisions may still wait, and a rerun withdraws them: %w", err)
	}
	return nil
}

func (p *proposing) propose(ctx context.Context, s *session) error {
	planned, err := p.plan(ctx, s)
	if err != nil {
		return err
	}
	earlier, err := p.earlierChange(ctx, s, planned)
	if err == nil {
		err = p.mustBeReviewed(planned, earlier)
	}
	switch {
	case err != nil:
		return err
	case earlier.ID != 0:
		return p.show(ctx, s, earlier, false)
	case planned.Blocked:
		return fmt.Errorf("the plan is blocked, so nothing was stored: %w", s.report.firstError())
	case planned.CannotPropose != "":
		return errors.New(planned.CannotPropose)
	}
	if err := p.save(ctx, s, planned); err != nil {
		return err
	}
	if len(planned.Steps) == 0 && !p.allowEmpty {
		s.report.end(noChange, "No change: the cluster matches the file, which is revision %d.", s.report.Revision)
		return nil
	}
	proposal := client.Proposal{Spec: p.name, Revision: s.report.Revision, Cluster: p.cluster, Reason: p.reason, Options: p.options}
	if p.stepsDigest != "" {
		// The console plans once more, and the cluster may have moved by then.
		proposal.StepsDigest = planned.StepsDigest
	}
	change, err := s.console.Propose(ctx, proposal)
	if client.IsOutage(err) {
		return fmt.Errorf("%w; if the change was opened, a rerun finds it", err)
	} else if err != nil {
		return err
	}
	return p.show(ctx, s, change, true)
}

// mustBeReviewed checks --steps-digest. A plan with no steps passes, since a rerun finds that after the apply.
func (p *proposing) mustBeReviewed(planned api.Plan, earlier api.Change) error {
	switch {
	case p.stepsDigest == "":
	case planned.StepsDigest == "":
		return errors.New("the console is of an earlier release, which can't check --steps-digest; nothing was stored")
	case earlier.ID != 0 && !strings.HasPrefix(earlier.StepsDigest, p.stepsDigest):
		return fmt.Errorf("change %d of this file is %s, but its steps are not those with the digest %s; run plan again, and have it reviewed", earlier.ID, earlier.State, p.stepsDigest)
	case earlier.ID == 0 && !planned.Blocked && len(planned.Steps) > 0 && !strings.HasPrefix(planned.StepsDigest, p.stepsDigest):
		return fmt.Errorf("these steps are not those with the digest %s, so nothing was stored: the file, the flags or the cluster have changed since that plan; "+
			"run plan again, and have it reviewed", p.stepsDigest)
	}
	return nil
}

// earlierChange finds the change that an earlier run opened, unless it is of no more use. It is zero if there is none.
func (p *proposing) earlierChange(ctx context.Context, s *session, planned api.Plan) (api.Change, error) {
	if planned.Revision == 0 {
		return api.Change{}, nil
	}
	recent, err := s.console.RecentChanges(ctx, p.name, p.cluster)
	for _, found := range recent {
		// An apply that is under way has already changed the plan.
		same := found.Digest == planned.Digest && (found.State.Pending() || found.State == store.StateRejected)
		switch {
		case found.Revision != planned.Revision:
		case found.State == store.StateApplied && len(planned.Steps) == 0:
			p.allowEmpty = false
			return api.Change{}, nil
		case same || found.State == store.StateApplying:
			change, err := s.console.Change(ctx, found.ID)
			if err != nil || !change.State.Pending() || !change.Findings.HasError() && !planned.Blocked && change.Lapsed == "" {
				return change, err
			}
		}
	}
	return api.Change{}, err
}

func (p *proposing) save(ctx context.Context, s *session, planned api.Plan) error {
	if planned.Revision > 0 {
		return nil
	}
	if lost, err := p.lostEdit(ctx, s, planned); err != nil {
		return err
	} else if lost != "" {
		return errors.New(lost)
	}
	saved, err := s.console.Save(ctx, p.name, p.text, savedFrom+p.origin, planned.LatestRevision)
	if client.HasStatus(err, http.StatusPreconditionFailed) {
		return fmt.Errorf("spec %s was saved by someone else just now, so nothing was stored: %w", p.name, err)
	}
	s.report.Revision = saved.Revision
	return err
}

// show reports the change as it is stored, since the cluster may have moved since the plan.
func (p *proposing) show(ctx context.Context, s *session, change api.Change, opened bool) error {
	r := s.report
	r.takeChange(change, s.console.Page(change.ID))
	r.Findings, r.Change.Opened = p.placed(r.Findings), opened
	diff, err := s.console.Diff(ctx, change.ID)
	if err != nil {
		return fmt.Errorf("change %d is %s, but its diff can't be read: %w", change.ID, change.State, err)
	}
	r.Diff = &diff
	how := fmt.Sprintf("Change %d has this plan already", change.ID)
	if opened {
		how = fmt.Sprintf("Opened change %d", change.ID)
	}
	switch {
	case change.State == store.StateRejected:
		return fmt.Errorf("%w\nchange the file, or propose it again in the console", whyEnded(change))
	case r.Blocked:
		return fmt.Errorf("change %d is blocked: %w", change.ID, r.firstError())
	case change.State == store.StateOpen:
		r.end(changes, "%s. It needs %s and has %d.", how, usertext.Count(change.ApprovalsNeeded, "approval"), len(change.Approvers))
	case change.State == store.StateApproved:
		r.end(changes, "%s. It is ready to apply.", how)
	case change.State == store.StateApplying, change.State == store.StateApplied:
		r.end(changes, "%s, and is %s.", how, change.State)
	default:
		return whyEnded(change)
	}
	return nil
}
