package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

const (
	// indexEvery keeps the backlog small. A page indexes what is left itself, for up to pagePatience.
	indexEvery   = time.Minute
	pagePatience = 3 * time.Second
	// largestForPage leaves larger revisions to the background, since no deadline ends a parse.
	largestForPage = 50_000
	// marksAtOnce bounds a transaction, since an apply's journal waits for the same writer.
	marksAtOnce = 2000
)

var errTooLarge = errors.New("a revision is too large to wait for")

// sources are in the order in which they are indexed, the dearest last.
var sources = []store.MarkSource{store.MarkChange, store.MarkEntry, store.MarkRevision}

// Run keeps the index up to date until ctx ends. Its first round reads all that earlier releases stored.
func (s *Service) Run(ctx context.Context) {
	service.Repeat(ctx, indexEvery, s.wake, func(bool) {
		if err := s.CatchUp(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("indexing history", "error", err)
		}
	})
}

// CatchUp indexes all that is stored.
func (s *Service) CatchUp(ctx context.Context) error {
	return s.catchUpAll(ctx, math.MaxInt)
}

// catchUpAll parses no revision with more objects than largest.
func (s *Service) catchUpAll(ctx context.Context, largest int) (err error) {
	for _, source := range sources {
		err = errors.Join(err, s.catchUp(ctx, source, largest))
	}
	return err
}

// catchUpBriefly leaves to Run what takes longer than a page should.
func (s *Service) catchUpBriefly(ctx context.Context) (complete bool, err error) {
	brief, cancel := context.WithTimeout(ctx, pagePatience)
	defer cancel()
	if err = s.catchUpAll(brief, largestForPage); err == nil || brief.Err() == nil && !errors.Is(err, errTooLarge) {
		return true, err
	}
	s.wake.Raise()
	return false, ctx.Err()
}

func (s *Service) catchUp(ctx context.Context, source store.MarkSource, largest int) error {
	if err := s.indexing[source].Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.indexing[source].Release(1)
	backlogs, err := s.db.Backlogs(ctx, source)
	for i := 0; i < len(backlogs) && err == nil; i++ {
		switch b := (&batch{db: s.db, Backlog: backlogs[i], largest: largest}); source {
		case store.MarkChange:
			err = s.indexChanges(ctx, b)
		case store.MarkEntry:
			err = s.indexEntries(ctx, b)
		case store.MarkRevision:
			err = s.indexRevisions(ctx, b)
		}
	}
	return err
}

// batch gathers marks, and stores them together with how far the backlog has been read.
type batch struct {
	db *store.Store
	store.Backlog
	largest int
	marks   []store.Mark
	// work counts what has been read since the last write.
	work int
}

// file adds a mark like this one for each key.
func file[T any](b *batch, mark store.Mark, excerpts map[string][]T) (err error) {
	mark.Source = b.Source
	for key, excerpt := range excerpts {
		mark.Key = key
		if mark.Excerpt, err = json.Marshal(excerpt); err != nil {
			return err
		}
		b.marks = append(b.marks, mark)
	}
	return nil
}

// reach notes that all up to last is filed, which took some work, and writes when that is worth it.
func (b *batch) reach(ctx context.Context, last int64, work int) error {
	if b.Last, b.work = last, b.work+work; b.work+len(b.marks) < marksAtOnce && b.Last < b.Newest {
		return nil
	}
	for len(b.marks) > marksAtOnce {
		if err := b.db.Write(ctx, func(tx *store.Tx) error { return tx.AddMarks(ctx, b.marks[:marksAtOnce]) }); err != nil {
			return err
		}
		b.marks = b.marks[marksAtOnce:]
	}
	marks := b.marks
	b.marks, b.work = nil, 0
	return b.db.Write(ctx, func(tx *store.Tx) error { return errors.Join(tx.AddMarks(ctx, marks), tx.SetProgress(ctx, b.Backlog)) })
}

func (s *Service) indexChanges(ctx context.Context, b *batch) error {
	for id := b.Last + 1; id <= b.Newest; id++ {
		change, err := s.db.Change(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		p, planErr := s.db.Plan(ctx, id)
		if err := errors.Join(err, planErr); err != nil {
			return err
		}
		mark := store.Mark{ClusterID: change.ClusterID, Ref: id, At: change.CreatedAt}
		if err := file(b, mark, timeline.StepsByKey(change.Request, p.Steps)); err != nil {
			return err
		}
		if err := b.reach(ctx, id, 10+len(p.Same.Topics)/10); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) indexRevisions(ctx context.Context, b *batch) error {
	var was timeline.Declarations
	for number := b.Last; number > 0 && was == nil; number-- {
		var err error
		if _, was, err = s.declarations(ctx, b, number); err != nil {
			return err
		}
	}
	for number := b.Last + 1; number <= b.Newest; number++ {
		revision, is, err := s.declarations(ctx, b, number)
		if err == nil && is != nil {
			err = s.fileRevision(ctx, b, revision, timeline.EditsByKey(was, is))
			was = is
		}
		if err != nil {
			return err
		}
		if err := b.reach(ctx, number, 10+len(is)/10); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) fileRevision(ctx context.Context, b *batch, revision store.Revision, edits map[string][]timeline.Edit) error {
	mark := store.Mark{Ref: revision.SpecID, Number: revision.Number, At: revision.CreatedAt}
	_, arrived, err := s.db.MovePartner(ctx, store.RevisionID{SpecID: revision.SpecID, Number: revision.Number})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if arrived {
		// Both revisions of a move have one time, and leaving reads better before arriving.
		mark.At = mark.At.Add(time.Microsecond)
	}
	return file(b, mark, edits)
}

// declarations are nil for a text that an earlier release took and this one doesn't. The next revision then has its edits too.
func (s *Service) declarations(ctx context.Context, b *batch, number int64) (store.Revision, timeline.Declarations, error) {
	id := store.RevisionID{SpecID: b.SpecID, Number: int(number)}
	if r, err := s.db.RevisionOf(ctx, id); err != nil || r.Topics+r.Bindings+r.Quotas+r.Schemas > b.largest {
		return r, nil, cmp.Or(err, errTooLarge)
	}
	revision, parsed, err := s.parse(ctx, id)
	if service.Is(err, service.Invalid) {
		return revision, nil, nil
	} else if err != nil {
		return revision, nil, err
	}
	return revision, timeline.Declare(parsed), nil
}

func (s *Service) indexEntries(ctx context.Context, b *batch) error {
	const entriesAtOnce = 20_000
	// The ids come first: a name that is confirmed in between is then among the confirmations.
	ids, idsErr := s.db.ClusterIDs(ctx)
	confirmations, err := s.db.Entries(ctx, store.AuditFilter{Action: "cluster.confirm", Limit: -1})
	if err := errors.Join(idsErr, err); err != nil {
		return err
	}
	confirmations = slices.DeleteFunc(confirmations, func(e store.Entry) bool { return e.Outcome != store.OutcomeOK })
	for b.Last < b.Newest {
		upTo := min(b.Last+entriesAtOnce, b.Newest)
		entries, err := s.db.EntriesBetween(ctx, b.Last, upTo)
		if err != nil {
			return err
		}
		for _, e := range entries {
			clusterID := ids[e.Cluster]
			for _, later := range confirmations {
				if later.ID > e.ID && later.Cluster == e.Cluster {
					clusterID = valuesOf(later.Before)["id"]
				}
			}
			for _, key := range keysOfEntry(e) {
				if clusterID != "" {
					b.marks = append(b.marks, store.Mark{Key: key, ClusterID: clusterID, Source: b.Source, Ref: e.ID, At: e.At})
				}
			}
		}
		if err := b.reach(ctx, upTo, marksAtOnce); err != nil {
			return err
		}
	}
	return nil
}
