package changes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// An apply can be cut short by a shutdown, by a full disk, or by a restore. Each still ends with a true record.

// diskPause is the time between attempts to record something on a disk that has refused it.
const diskPause = 500 * time.Millisecond

// Drain is the start of a shutdown. Applies that have their cluster's turn go on, and no other starts.
func (s *Service) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopAdmitting()
}

// admit comes before the transaction that starts an apply. Close waits until leave is called.
func (s *Service) admit() (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.admitting.Err() != nil {
		return nil, service.Errorf(service.Conflict, "the console is shutting down, and starts no apply; try again when it is back")
	}
	s.running.Add(1)
	return s.running.Done, nil
}

// firstTurn is TakeTurn for an apply that hasn't written anything yet. It fails once the console is shutting down.
func (s *Service) firstTurn(clusterID string) (release func(), err error) {
	if release, err = s.TakeTurn(s.admitting, clusterID); err == nil && s.admitting.Err() != nil {
		release()
		return nil, s.admitting.Err()
	}
	return release, err
}

// insist repeats a write that records what has happened for as long as the disk refuses it, or until the console stops.
func (s *Service) insist(ctx context.Context, changeID int64, write func() error) error {
	err := write()
	if store.Unwritable(err) {
		s.log.ErrorContext(ctx, "the database can't be written, so the record of an apply waits; is the disk full?", "change", changeID, "error", err)
	}
	for store.Unwritable(err) && s.background.Err() == nil {
		select {
		case <-s.background.Done():
		case <-time.After(diskPause):
		}
		err = write()
	}
	return err
}

// keepAnswer is insist in the middle of an apply. Its error stops the apply even if a later attempt succeeds: the plan was checked before the wait.
func (s *Service) keepAnswer(ctx context.Context, changeID int64, write func() error) error {
	var first error
	err := s.insist(ctx, changeID, func() error {
		err := write()
		first = cmp.Or(first, err)
		return err
	})
	return cmp.Or(err, first)
}

// insistentJournal keeps the cluster's answers until they can be recorded.
type insistentJournal struct {
	streamKeeper
	service *Service
}

func (s *Service) journalOf(change store.Change, p *plan.Plan) insistentJournal {
	return insistentJournal{streamKeeper{journal{s.db, change, p}, s.clusters}, s}
}

func (j insistentJournal) Finished(ctx context.Context, results []apply.Result) error {
	return j.service.keepAnswer(ctx, j.change.ID, func() error { return j.streamKeeper.Finished(ctx, results) })
}

// whyStopped puts the cause before an error that only shows its effect.
func whyStopped(ctx context.Context, err error) string {
	switch {
	case ctx.Err() != nil:
		return "The console was stopped during the apply: " + err.Error()
	case store.Unwritable(err):
		return "The console's disk may have been full: " + err.Error()
	}
	return err.Error()
}

// mustNotBeRestored keeps a move from a backup from sending anything: that may have been done, and undone, since.
func (s *Service) mustNotBeRestored(ctx context.Context, changeID int64) error {
	events, err := s.db.Events(ctx, changeID)
	if slices.ContainsFunc(events, func(event store.Event) bool { return event.Kind == store.Restored }) {
		return errors.New("the console was restored from a backup that was taken during this apply")
	}
	return err
}
