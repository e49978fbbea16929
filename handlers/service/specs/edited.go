package specs

import (
	"context"
	"errors"

	"kastellan/handlers/service"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Edited is a revision's text with edits for one cluster. On the other clusters where the spec has been applied or
// owns something, it means what it meant. It saves nothing. The caller has authorized it.
func (s *Service) Edited(ctx context.Context, base store.Revision, cluster string, edits spec.Edits) (string, error) {
	text, err := s.Text(ctx, base)
	if err != nil {
		return "", err
	}
	keep, err := s.db.InForceOn(ctx, base.SpecID, cluster)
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

// ErrOutsideScope is for an edit that only a wider scope would hold.
var ErrOutsideScope = errors.New("the edit has names outside the spec's scope")

// StageEdit is Stage for a text that follows a spec's latest revision and keeps its scope.
func (s *Service) StageEdit(ctx context.Context, actor service.Actor, latest store.Revision, cluster, text, message string) (Staged, error) {
	staged, err := s.Stage(ctx, actor, Generated{Base: latest, Cluster: cluster, Text: text, Holds: latest.Scope.Prefix, Message: message})
	if staged.Parsed != nil && !staged.Revision.Scope.Equal(latest.Scope) {
		return Staged{}, ErrOutsideScope
	}
	return staged, err
}
