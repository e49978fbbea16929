package specs

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Edited is a revision's text with edits for one cluster. On the other clusters where the spec has been applied, it
// means what it meant. It saves nothing. The caller has authorized it.
func (s *Service) Edited(ctx context.Context, base store.Revision, cluster string, edits spec.Edits) (string, error) {
	text, err := s.db.Text(ctx, base)
	if err != nil {
		return "", err
	}
	keep, err := s.db.AppliedTo(ctx, base.SpecID)
	if err != nil {
		return "", err
	}
	err = s.queued(ctx, len(text), func() (err error) {
		if text, err = spec.Edit(text, cluster, keep, edits); err != nil {
			return service.Errorf(service.Invalid, "%v", err)
		}
		return nil
	})
	return text, err
}
