package streams

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"kastellan/kafka"
)

// claim is a partition as one worker reports it.
type claim struct {
	kafka.PartitionReport
	worker kafka.WorkerIdentity
	// rate is the worker's own measure. The console's engine has none.
	rate rate
	// doubtful is set if the worker follows earlier orders, or another claims the partition too. Nothing is stored on such a word.
	doubtful bool
	// leftAt is when the worker gave the partition up or fell silent, and zero while it has it.
	leftAt time.Time
}

var localWorker = kafka.WorkerIdentity{ID: kafka.LocalWorker, Name: kafka.LocalWorker}

// look reads the console's engine, and adds up all workers. It is called with mu held, as is all in this file but hear.
func (m *meter) look() {
	if m.worker != nil {
		m.report = m.worker.Report()
	}
	now, claims := time.Now(), make(map[kafka.TopicPartition]claim, len(m.claims))
	for _, p := range m.report.Partitions {
		claims[p.TopicPartition] = claim{PartitionReport: p, worker: localWorker}
	}
	for _, h := range m.crew.hands(m.stream) {
		for _, p := range h.Partitions {
			c := claim{PartitionReport: p, worker: h.WorkerIdentity, rate: h.rates[p.TopicPartition], doubtful: h.pending}
			switch rival, disputed := claims[p.TopicPartition]; {
			case !h.Running || !m.exists(p.TopicPartition):
			case disputed:
				claims[p.TopicPartition] = likelier(c, rival)
			default:
				claims[p.TopicPartition] = c
			}
		}
	}
	m.keepLeftovers(claims, now)
	m.claims = claims
	if m.coversAll() {
		m.uncoveredAt = time.Time{}
	} else if m.uncoveredAt.IsZero() {
		m.uncoveredAt = now
	}
}

// likelier settles a dispute. A worker that has lost a partition without knowing it is behind the one that took over.
func likelier(a, b claim) claim {
	if a.Position <= b.Position {
		a = b
	}
	a.doubtful = true
	return a
}

// exists goes by the source's last listing, if there is one.
func (m *meter) exists(p kafka.TopicPartition) bool {
	size, listed := m.seen.sizes[p.Topic]
	return m.seen.sizes == nil || listed && int(p.Partition) < size
}

// keepLeftovers has a partition that nobody reports any more stay as it was, until the keeper has read it from the source.
func (m *meter) keepLeftovers(claims map[kafka.TopicPartition]claim, now time.Time) {
	routed := m.routed()
	for partition, c := range m.claims {
		// Without a listing, nothing would bound what a worker can leave behind.
		bounded := m.seen.sizes != nil || c.worker == localWorker
		if _, claimed := claims[partition]; !claimed && routed[partition.Topic] && m.exists(partition) && bounded {
			c.leftAt, c.rate = cmp.Or(c.leftAt, now), rate{}
			claims[partition] = c
		}
	}
}

func (m *meter) routed() map[string]bool {
	routed := make(map[string]bool, len(m.routes))
	for _, route := range m.routes {
		routed[route.Source] = true
	}
	return routed
}

// coversAll reports whether workers have every partition of the topics that have joined.
func (m *meter) coversAll() bool {
	for _, route := range m.routes {
		for partition := range int32(m.seen.sizes[route.Source]) { //nolint:gosec // Kafka numbers partitions so.
			if c, claimed := m.claims[kafka.TopicPartition{Topic: route.Source, Partition: partition}]; !claimed || !c.leftAt.IsZero() {
				return false
			}
		}
	}
	return true
}

// partitions are sorted. They are the workers' or, where none can tell, what the keeper read from the source.
func (m *meter) partitions() []kafka.PartitionReport {
	all, held := make(map[kafka.TopicPartition]kafka.PartitionReport, len(m.claims)), false
	for partition, c := range m.claims {
		if c.leftAt.IsZero() {
			held = true
		} else {
			c.State, c.Problem, c.Halt = kafka.PartitionWaiting, "", nil
		}
		all[partition] = c.PartitionReport
	}
	routed := m.routed()
	for _, measured := range m.seen.partitions {
		switch c, claimed := m.claims[measured.TopicPartition]; {
		case !claimed && (!held || routed[measured.Topic]), !c.leftAt.IsZero() && m.seen.measuredAt.After(c.leftAt):
			all[measured.TopicPartition] = measured
		case claimed && !c.LagKnown():
			p := all[measured.TopicPartition]
			p.Position, p.Checkpoint, p.End, p.CurrentAt = measured.Position, measured.Checkpoint, measured.End, measured.CurrentAt
			all[measured.TopicPartition] = p
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b kafka.PartitionReport) int { return a.Compare(b.TopicPartition) })
}

// spread is traffic that a worker has reported, and that the history takes evenly until some time. Were it
// taken at once, a chart would jump whenever a sample had one report more than the last.
type spread struct {
	kafka.Traffic
	from, until time.Time
}

// hear takes what is new in a worker's report.
func (m *meter) hear(n news, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, c := &m.earlier, n.counts
	before := e.Traffic
	e.Records, e.Bytes = addUp(e.Records, c.Records), addUp(e.Bytes, c.Bytes)
	e.forwarded, e.reencoded, e.errors = addUp(e.forwarded, c.Forwarded), addUp(e.reencoded, c.Reencoded), addUp(e.errors, c.Errors)
	// No sample takes it as the console's own. Without a spread it is only counted, since nobody knows when it was copied.
	added := kafka.Traffic{Records: e.Records - before.Records, Bytes: e.Bytes - before.Bytes}
	m.sampled.Records, m.sampled.Bytes = m.sampled.Records+added.Records, m.sampled.Bytes+added.Bytes
	if n.covers > 0 && added != (kafka.Traffic{}) {
		m.spreads = append(m.spreads, spread{added, now, now.Add(n.covers)})
	}
	m.incidents = newest(append(m.incidents, n.incidents...), keptIncidents)
	if n.turned {
		m.look()
	}
}

// takeSpreads gives the traffic that is due by now.
func (m *meter) takeSpreads(now time.Time) (due kafka.Traffic) {
	for i := range m.spreads {
		s := &m.spreads[i]
		part := s.Traffic
		if now.Before(s.until) {
			fraction := max(0, now.Sub(s.from).Seconds()/s.until.Sub(s.from).Seconds())
			part = kafka.Traffic{Records: int64(fraction * float64(s.Records)), Bytes: int64(fraction * float64(s.Bytes))}
		}
		s.Records, s.Bytes, s.from = s.Records-part.Records, s.Bytes-part.Bytes, now
		due.Records, due.Bytes = due.Records+part.Records, due.Bytes+part.Bytes
	}
	m.spreads = slices.DeleteFunc(m.spreads, func(s spread) bool { return !now.Before(s.until) })
	return due
}
