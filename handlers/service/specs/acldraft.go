package specs

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// WithACLs is a revision's text with bindings added for one cluster, or a new text if base has no number.
// It saves nothing. The caller has authorized it.
func (s *Service) WithACLs(ctx context.Context, base store.Revision, cluster string, acls []kafka.ACL) (text string, err error) {
	if base.Number > 0 {
		if text, err = s.Text(ctx, base); err != nil {
			return "", err
		}
	}
	err = s.queued(ctx, len(text), func() (err error) {
		if text, err = spec.AddACLs(text, cluster, acls); err != nil {
			return service.Errorf(service.Invalid, "%v", err)
		}
		return nil
	})
	return text, err
}
