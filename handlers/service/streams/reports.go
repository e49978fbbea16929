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
	// mostWeight bounds the partitions that are kept of all workers together.
	mostWeight = 500_000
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
	sheet := s.board.current()
	orders, err := s.ordersOn(ctx, sheet)
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	report.Shares = tidiedShares(report, sheet.streams, now)
	all, movedOn := s.crew.take(report, address, sheet.streams, now)
	for _, n := range all {
		if r := s.runner(n.streamID); r != nil {
			r.meter.hear(n, now)
		}
	}
	if movedOn || report.Leaving {
		defer s.toCall.Raise()
	}
	switch {
	case report.Leaving:
		return kafka.WorkerOrders{Digest: report.Digest}, s.dismiss(context.WithoutCancel(ctx), report.ID)
	case orders.Digest == report.Digest:
		orders.Streams = nil
	case s.crew.send(report.ID, orders.Streams):
		// Should this fail, the worker still needs its orders.
		s.logFailure(ctx, s.saveCrew(context.WithoutCancel(ctx)))
	}
	return orders, nil
}

// take leaves out a report that a later one has just overtaken, since that had all its news.
// It also reports whether the worker has given up a definition.
func (c *crew) take(report kafka.WorkerReport, address string, streams map[int64]posted, now time.Time) (all []news, movedOn bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[report.ID]
	if m == nil || report.Uptime <= m.uptime && !c.isSilent(m, now) {
		return nil, false
	}
	covers := report.Uptime - m.uptime
	if covers <= 0 {
		m.shed()
	}
	if m.uptime == 0 || covers < 0 || covers > c.patience {
		covers = 0
	}
	room, shares := mostWeight, map[int64]*share{}
	m.weight = 0
	for _, other := range c.members {
		room -= other.weight
	}
	for _, said := range report.Shares {
		if _, exists := streams[said.StreamID]; exists {
			said = fitted(said, room-m.weight)
			m.weight += weightOf(said.Partitions...)
			next, n := m.shares[said.StreamID].after(said, report)
			n.covers, n.turned = covers, n.turned || report.Leaving || c.isSilent(m, now)
			shares[said.StreamID], all = next, append(all, n)
		}
	}
	movedOn = m.follow(report.Shares, streams)
	m.shares, m.Address, m.HeardAt, m.uptime, m.ahead, m.unsaved = shares, address, now, report.Uptime, report.Now.Sub(now), true
	if report.Leaving {
		maps.DeleteFunc(c.left, func(_ string, left goodbye) bool { return now.Sub(left.at) > longestWay })
		c.left[m.ID] = goodbye{now, report.Uptime}
	}
	return all, movedOn
}

// weightOf counts a partition with long texts as several.
func weightOf(partitions ...kafka.PartitionReport) (weight int) {
	for _, p := range partitions {
		size := len(p.Topic) + len(p.Problem)
		if p.Halt != nil {
			size += len(p.Halt.Key)
		}
		weight += 1 + size/256
	}
	return weight
}

// fitted omits the partitions for which there is no room, as a worker does.
func fitted(said kafka.ShareReport, room int) kafka.ShareReport {
	if weightOf(said.Partitions...) <= room {
		return said
	}
	return kafka.Slimmed([]kafka.ShareReport{said}, func(p kafka.PartitionReport) bool {
		room -= weightOf(p)
		return room >= 0
	})[0]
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
