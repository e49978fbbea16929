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

// supersede withdraws the account's waiting changes of earlier revisions, or a commit that Git has reverted could
// still be approved and applied. Someone else's may be meant so, and gets a warning.
func (p *proposing) supersede(ctx context.Context, s *session) error {
	revision := s.report.Revision
	older, err := s.console.RecentChanges(ctx, p.name, p.cluster)
	older = slices.DeleteFunc(older, func(c api.ChangeSummary) bool { return !c.State.Pending() || c.Revision >= revision })
	if err != nil || len(older) == 0 {
		return err
	}
	own, err := s.console.AccountName(ctx)
	if err != nil {
		return err
	}
	for _, change := range older {
		if change.Author != own {
			s.report.Findings.Add(kafka.Warning, kafka.Position{}, "change %d by %s still waits, and would apply the earlier revision %d", change.ID, change.Author, change.Revision)
			continue
		}
		switch err := s.console.Withdraw(ctx, change.ID, fmt.Sprintf("Revision %d, from %s, replaces it.", revision, p.origin)); {
		case client.HasStatus(err, http.StatusConflict), client.HasStatus(err, http.StatusForbidden):
			s.report.Findings.Add(kafka.Warning, kafka.Position{}, "change %d, of the earlier revision %d, was not withdrawn: %v", change.ID, change.Revision, err)
		case err != nil:
			return err
		default:
			s.report.Findings.Add(kafka.Note, kafka.Position{}, "withdrew change %d, of the earlier revision %d", change.ID, change.Revision)
		}
	}
	return nil
}
