package streams

import (
	"context"
	"maps"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

const (
	// mostWorkers bounds what the holder of a token can make the console remember.
	mostWorkers = 1000
	// shortestRate keeps a report that hurries after another from making the rates jump.
	shortestRate = 500 * time.Millisecond
)

// news is what a report adds to one stream.
type news struct {
	streamID int64
	counts   kafka.StreamCounts
	// covers is the time in which the counts came about, or 0 if that is unknown or long.
	covers    time.Duration
	incidents []kafka.Incident
	// turned is set if the worker has acknowledged, started or stopped.
	turned bool
}

// Report takes a worker's report, and answers with its orders. The caller has checked the token.
func (s *Service) Report(ctx context.Context, token store.WorkerToken, address string, report kafka.WorkerReport) (kafka.WorkerOrders, error) {
	if err := checkReport(report); err != nil {
		return kafka.WorkerOrders{}, err
	}
	select {
	case <-s.started:
	case <-ctx.Done():
		return kafka.WorkerOrders{}, service.Errorf(service.Unavailable, "the console is still starting")
	}
	now := time.Now()
	// It is stored before it gets an order, so that no restart forgets a worker that mirrors.
	err := s.enlist(ctx, store.Worker{
		WorkerIdentity: report.WorkerIdentity, TokenID: token.ID, Version: plain(report.Version, longestWord), Address: address, StartedAt: now.Add(-report.Uptime), HeardAt: now,
	})
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	orders, err := s.ordersOn(ctx, s.board.current())
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	streams := make(map[int64]kafka.Assignment, len(orders.Streams))
	for _, assignment := range orders.Streams {
		streams[assignment.StreamID] = assignment
	}
	for i, share := range report.Shares {
		report.Shares[i] = tidied(share, streams[share.StreamID].Stream, report.Now, now)
	}
	for _, n := range s.crew.take(report, address, streams, now) {
		if r := s.runner(n.streamID); r != nil {
			r.meter.hear(n, now)
		}
	}
	if report.Leaving {
		return kafka.WorkerOrders{Digest: report.Digest}, s.dismiss(context.WithoutCancel(ctx), report.ID)
	}
	if orders.Digest == report.Digest {
		orders.Streams = nil
	}
	return orders, nil
}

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
	if err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.AddWorker(ctx, worker) }); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members[worker.ID] = &member{Worker: worker}
	return nil
}

// knows gives an error for a worker that can't be a member.
func (c *crew) knows(worker store.Worker) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m := c.members[worker.ID]; {
	case m != nil && (m.TokenID != worker.TokenID || m.Name != worker.Name):
		return false, service.Errorf(service.Conflict, "another worker has the id %s", worker.ID)
	case m != nil:
		return true, nil
	case !c.left[worker.ID].IsZero():
		return false, service.Errorf(service.Conflict, "worker %s has said goodbye", worker.Name)
	case len(c.members) >= mostWorkers:
		return false, service.Errorf(service.TooMany, "the console knows %d workers, which is the most; forget those that are gone", mostWorkers)
	}
	return false, nil
}

// take leaves out a report that a later one has overtaken, since that had all its news.
func (c *crew) take(report kafka.WorkerReport, address string, streams map[int64]kafka.Assignment, now time.Time) (all []news) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[report.ID]
	if m == nil || report.Uptime <= m.uptime {
		return nil
	}
	covers := report.Uptime - m.uptime
	if m.uptime == 0 || covers > c.patience {
		covers = 0
	}
	follows, shares := map[int64]store.Followed{}, map[int64]*share{}
	for _, said := range report.Shares {
		assignment, exists := streams[said.StreamID]
		// The definition is the console's own, and not the worker's word.
		followed, had := m.Follows[said.StreamID]
		if exists && (!had || said.Mark == assignment.Mark) {
			followed.Stream = assignment.Stream
		}
		if followed.Mark = said.Mark; exists || had {
			follows[said.StreamID] = followed
		}
		if exists && shares[said.StreamID] == nil {
			next, n := m.shares[said.StreamID].after(said, report)
			n.covers, n.turned = covers, n.turned || report.Leaving || c.isSilent(m, now)
			shares[said.StreamID], all = next, append(all, n)
		}
	}
	m.Follows, m.shares, m.Address, m.HeardAt, m.uptime, m.ahead, m.unsaved = follows, shares, address, now, report.Uptime, report.Now.Sub(now), true
	if report.Leaving {
		maps.DeleteFunc(c.left, func(_ string, at time.Time) bool { return now.Sub(at) > time.Minute })
		c.left[m.ID] = now
	}
	return all
}

// after gives the share that follows from a report. The one before is nil if the worker or the console is new.
func (before *share) after(said kafka.ShareReport, report kafka.WorkerReport) (*share, news) {
	if before == nil {
		before = &share{ShareReport: kafka.ShareReport{Total: said.Counted, Earlier: said.Earlier}}
	}
	n := news{streamID: said.StreamID, counts: said.Total.Beyond(before.Total), turned: said.Mark != before.Mark || said.Running != before.Running}
	for i, incident := range said.Incidents {
		if said.Earlier+int64(i) >= before.Earlier {
			incident.Message = "on worker " + report.Name + ", " + incident.Message
			n.incidents = append(n.incidents, incident)
		}
	}
	next := &share{ShareReport: said, rates: before.rates, traffic: before.traffic, ratedAt: before.ratedAt}
	next.Total, next.Earlier, next.Incidents = before.Total.Plus(n.counts), max(before.Earlier, said.Earlier+int64(len(said.Incidents))), nil
	if length := report.Uptime - before.ratedAt; before.traffic == nil || length >= shortestRate {
		next.rates, next.traffic = ratesOf(said.Partitions, before.traffic, length.Seconds())
		if next.ratedAt = report.Uptime; before.traffic == nil {
			next.rates = nil
		}
	}
	return next, n
}
