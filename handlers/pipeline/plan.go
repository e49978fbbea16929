package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

const planTimeout = 5 * time.Minute

type planning struct{ specFile }

// Plan is `kastellan plan`.
func Plan() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan FILE --cluster NAME",
		Short: "Show what a spec file would change on one of a console's clusters",
		Long: "Has a console compare the file with the cluster as it is now, and prints the diff. Nothing is stored.\n" +
			"The exit status is 0 for no change, 2 for changes, and 1 for an error or a blocked plan.",
		Example: "  kastellan plan orders.yaml --cluster prod --format markdown > comment.md",
	}
	var p planning
	p.register(command)
	return newCommand(command, planTimeout, &p)
}

func (p *planning) run(ctx context.Context, s *session) error {
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	planned, err := p.plan(ctx, s)
	if err != nil {
		return err
	}
	if !planned.Blocked {
		s.report.StepsDigest = planned.StepsDigest
	}
	lost, err := p.lostEdit(ctx, s, planned)
	if lost != "" {
		s.report.Findings.Add(kafka.Warning, kafka.Position{}, "propose will refuse this: %s", lost)
	}
	if planned.ApprovalsReason != "" && len(planned.Steps) > 0 {
		s.report.Findings.Add(kafka.Note, kafka.Position{}, "it takes %s: %s", usertext.Count(planned.ApprovalsNeeded, "approval"), planned.ApprovalsReason)
	}
	switch {
	case err != nil:
		return err
	case planned.Blocked:
		return fmt.Errorf("the plan is blocked: %w", s.report.firstError())
	case len(planned.Steps) == 0:
		s.report.end(noChange, "No change: the cluster matches the file.")
	default:
		s.report.end(changes, "The plan has %s, and would need %s.", usertext.Count(len(planned.Steps), "step"), usertext.Count(planned.ApprovalsNeeded, "approval"))
	}
	if planned.LatestRevision == 0 {
		// A spec outside the token's grants looks the same, and its plan would also remove what the file has dropped.
		s.report.Message += " It is planned as a new spec, since this token sees none of that name."
	}
	return nil
}
