package streams

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/store"
)

const (
	// mostWorkers bounds what the holder of a token can make the console remember.
	mostWorkers = 1000
	// longestWay is far above the time that a report takes to arrive.
	longestWay = time.Minute
)

// enlist makes a member of the worker that a report comes from, unless it is one or can't be.
func (s *Service) enlist(ctx context.Context, worker store.Worker) error {
	c := s.crew
	if known, err := c.knows(worker); known || err != nil {
		return err
	}
	c.enlisting.Lock()
	defer c.enlisting.Unlock()
	if known, err := c.knows(worker); known || err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := s.makeRoom(ctx); err != nil {
		return err
	}
	if err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.AddWorker(ctx, worker) }); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members[worker.ID] = &member{Worker: worker}
	return nil
}

// makeRoom keeps a worker that crashes again and again, while a source can't be asked, from locking all others out.
func (s *Service) makeRoom(ctx context.Context) error {
	s.crew.mu.Lock()
	full := len(s.crew.members) >= mostWorkers
	s.crew.mu.Unlock()
	if !full {
		return nil
	}
	if id := s.crew.mostDispensable(); id != "" {
		return s.strikeOff(ctx, id)
	}
	return service.Errorf(service.TooMany, "the console knows %d workers, which is the most; forget those that are gone", mostWorkers)
}

// knows gives an error for a report that can't be a member's. No such error lasts, since a worker that is refused gets no orders.
func (c *crew) knows(worker store.Worker) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, uptime := worker.HeardAt, worker.HeardAt.Sub(worker.StartedAt)
	switch m, left := c.members[worker.ID], c.left[worker.ID]; {
	case m == nil && now.Sub(left.at) < longestWay && uptime <= left.uptime:
		return false, service.Errorf(service.Conflict, "worker %s has said goodbye", worker.Name)
	case m == nil:
		return false, nil
	case m.TokenID != worker.TokenID || m.Name != worker.Name:
		return false, service.Errorf(service.Conflict, "another worker has the id %s", worker.ID)
	case m.StartedAt.Sub(worker.StartedAt) <= longestWay:
	case !c.isSilent(m, now):
		return false, service.Errorf(service.Conflict, "worker %s started %s ago, so its uptime can't be %s", m.Name, now.Sub(m.StartedAt).Round(time.Second), uptime.Round(time.Second))
	default:
		// No other process reports under its id, so it is a clock that has jumped.
		m.StartedAt = worker.StartedAt
	}
	return true, nil
}
