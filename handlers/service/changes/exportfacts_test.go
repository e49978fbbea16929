package changes

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// SetFactTimes says how long facts are waited for, and has every reader of a waiting change read them again.
func (s *Service) SetFactTimes(read, page time.Duration) {
	s.factTimes = factTimes{read: read, page: page}
}

// PlanParsed is PlanRevision after the parse, with or without the facts.
func (s *Service) PlanParsed(ctx context.Context, revision store.Revision, parsed *spec.Spec, cluster string, withFacts bool) (Preview, error) {
	return s.plan(ctx, planRequest{
		spec: revision.Spec, revision: revisionKey(revision), parsed: parsed, scope: revision.Scope, cluster: cluster, reader: service.Operator(),
		read: s.clusters.Read, readSource: s.clusters.Sources().Read, withFacts: withFacts,
	})
}
