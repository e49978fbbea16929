package history

import (
	"context"
	"errors"
	"slices"

	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

// parse reads a stored revision. The caller has authorized that.
func (s *Service) parse(ctx context.Context, id store.RevisionID) (store.Revision, *spec.Spec, error) {
	revision, err := s.db.RevisionOf(ctx, id)
	if err != nil {
		return revision, nil, err
	}
	text, err := s.specs.Text(ctx, revision)
	if err != nil {
		return revision, nil, err
	}
	parsed, _, err := s.specs.Parse(ctx, text)
	return revision, parsed, err
}

// readsRevision also asks about the revision before, whose entries an edit shows.
func (r *reading) readsRevision(ctx context.Context, revision store.Revision) (reads, readsEarlier bool, err error) {
	if reads = r.actor.Reads(revision); !reads || revision.Number == 1 {
		return reads, reads, nil
	}
	earlier, err := r.db.RevisionOf(ctx, store.RevisionID{SpecID: revision.SpecID, Number: revision.Number - 1})
	return true, r.actor.Reads(earlier), err
}

func (r *reading) fromRevision(ctx context.Context, moment store.Moment) (entry *timeline.Entry, err error) {
	id := store.RevisionID{SpecID: moment.Ref, Number: moment.Number}
	revision, err := r.db.RevisionOf(ctx, id)
	if err != nil {
		return nil, err
	}
	reads, readsEarlier, err := r.readsRevision(ctx, revision)
	// A text with no clusters lists is for those of its scope, or of the scope that it once had.
	if reads && err == nil && !slices.ContainsFunc(r.names, revision.Scope.HasCluster) {
		reads, err = r.db.WasProposedTo(ctx, revision.SpecID, r.clusterID)
	}
	if !reads || err != nil {
		return nil, err
	}
	edits, err := store.Excerpts[timeline.Edit](ctx, r.db, moment)
	if !readsEarlier {
		edits = slices.DeleteFunc(edits, func(e timeline.Edit) bool { return e.Before != nil && (e.After == nil || e.Kind == plan.KindStream) })
	}
	differences := timeline.Edited(edits, r.names)
	if len(differences) == 0 || err != nil {
		return nil, err
	}
	entry = &timeline.Entry{
		At: revision.CreatedAt, Source: timeline.FromRevision, Actor: revision.Author, Reason: revision.Message, Spec: revision.Spec, Revision: revision.Number,
	}
	entry.SetDifferences(differences)
	entry.Action, entry.Summary = editWords(differences)
	return entry, r.addMove(ctx, entry, id)
}

func editWords(differences []timeline.Difference) (action, summary string) {
	all := func(verdict plan.Verdict) bool {
		return !slices.ContainsFunc(differences, func(d timeline.Difference) bool { return d.Verdict != verdict })
	}
	switch {
	case all(plan.Added):
		return "added", "added to the spec"
	case all(plan.Removed):
		return "dropped", "dropped from the spec"
	}
	return "edited", "edited in the spec"
}

// addMove tells a move from a revision that only drops or adds.
func (r *reading) addMove(ctx context.Context, entry *timeline.Entry, id store.RevisionID) error {
	partner, arrived, err := r.db.MovePartner(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	other, err := r.db.LatestOf(ctx, partner.SpecID)
	name := "another spec"
	if r.known.Has(other.Spec) {
		name = "spec " + other.Spec
	}
	if entry.Action, entry.Summary = "moved", "moved to "+name; arrived {
		entry.Summary = "moved here from " + name
	}
	// A move changes no value.
	for i := range entry.Differences {
		entry.Differences[i].Fields = nil
	}
	return err
}
