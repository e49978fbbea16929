package datastreams

import (
	"cmp"
	"context"
	"errors"
	"time"

	"kastellan/handlers/service"
	"kastellan/store"
)

// tidyEvery is for changes that are withdrawn in the console, of which nothing tells.
const tidyEvery = time.Minute

// Run archives the generated specs that have served their purpose, until ctx ends. Scripts make many short-lived streams.
func (s *Service) Run(ctx context.Context) {
	service.Repeat(ctx, tidyEvery, s.untidy, func(bool) {
		if err := s.tidy(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("archiving the specs of deleted datastreams", "error", err)
		}
	})
}

func (s *Service) tidy(ctx context.Context) error {
	if spent, err := s.db.SpentSpecs(ctx); err != nil || len(spent) == 0 {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		spent, err := tx.SpentSpecs(ctx)
		for _, spec := range spent {
			err = cmp.Or(err, archive(ctx, tx, spec))
		}
		return err
	})
}

// archive leaves alone a spec that a person has made their own. It forgets the others, so one that is unarchived stays so.
func archive(ctx context.Context, tx *store.Tx, spec store.SpentSpec) error {
	latest, err := tx.LatestOf(ctx, spec.ID)
	if err != nil {
		return err
	}
	if authorship, err := tx.Authorship(ctx, latest, spec.Stream); err != nil || !authorship.Untouched {
		return err
	}
	if owned, err := tx.OwnedBy(ctx, spec.ID); err != nil || len(owned) > 0 {
		return err
	}
	if err := tx.ForgetDatastreamRevisions(ctx, spec.ID); err != nil || latest.Archived {
		return err
	}
	entry := service.Console().Entry("spec.archive", latest.Spec)
	entry.SpecID, entry.Prefix, entry.Detail = spec.ID, latest.Scope.Prefix, "archived "+latest.Spec+", which has no datastream any more"
	latest.Archived = true
	return errors.Join(tx.UpdateSpec(ctx, latest), tx.Audit(ctx, entry))
}
