package pipeline

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"kastellan/handlers/api"
	"kastellan/handlers/client"
	"kastellan/kafka"
)

// outdated lists the waiting changes of revisions before the file's. A file that isn't saved comes after them all.
func (p *proposing) outdated(ctx context.Context, s *session) ([]api.ChangeSummary, error) {
	revision := s.report.Revision
	recent, err := s.console.RecentChanges(ctx, p.name, p.cluster)
	return slices.DeleteFunc(recent, func(c api.ChangeSummary) bool { return !c.State.Pending() || revision > 0 && c.Revision >= revision }), err
}

func (r *report) warnOfWaiting(change api.ChangeSummary) {
	r.Findings.Add(kafka.Warning, kafka.Position{}, "change %d by %s still waits, and would apply the earlier revision %d", change.ID, change.Author, change.Revision)
}

// warnOfOutdated is for a run that has failed, and so replaces nothing.
func (p *proposing) warnOfOutdated(ctx context.Context, s *session) {
	older, _ := p.outdated(ctx, s) // The run's own error is the one to report.
	for _, change := range older {
		s.report.warnOfWaiting(change)
	}
}

// supersede withdraws the account's waiting changes of earlier revisions, or a commit that Git has reverted could
// still be approved and applied. Someone else's may be meant so, and gets a warning.
func (p *proposing) supersede(ctx context.Context, s *session) error {
	older, err := p.outdated(ctx, s)
	if err != nil || len(older) == 0 {
		return err
	}
	own, err := s.console.AccountName(ctx)
	if err != nil {
		return err
	}
	for _, change := range older {
		if change.Author != own {
			s.report.warnOfWaiting(change)
			continue
		}
		switch err := s.console.Withdraw(ctx, change.ID, fmt.Sprintf("Revision %d, from %s, replaces it.", s.report.Revision, p.origin)); {
		case client.HasStatus(err, http.StatusConflict), client.HasStatus(err, http.StatusForbidden):
			s.report.Findings.Add(kafka.Warning, kafka.Position{}, "change %d, of the earlier revision %d, was not withdrawn: %v", change.ID, change.Revision, err)
		case err != nil:
			return err
		default:
			s.report.Findings.Add(kafka.Warning, kafka.Position{}, "withdrew change %d, of the earlier revision %d", change.ID, change.Revision)
		}
	}
	return nil
}
