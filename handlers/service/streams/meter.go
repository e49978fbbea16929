package streams

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/mirror"
	"kastellan/store"
)

// counts only ever grow, whatever becomes of a worker.
type counts struct {
	kafka.Traffic
	forwarded, reencoded, errors int64
}

func (c counts) plus(report kafka.StreamReport) counts {
	return counts{
		kafka.Traffic{Records: c.Records + report.Records, Bytes: c.Bytes + report.Bytes},
		c.forwarded + report.Forwarded, c.reencoded + report.Reencoded, c.errors + report.Errors,
	}
}

type rate struct{ records, bytes float64 }

// meter has all that is known of a running stream. Nothing waits for a cluster or the database while it is locked.
type meter struct {
	mu sync.Mutex
	// These are as steer left them.
	stream  store.Stream
	job     job
	worker  *mirror.Worker
	routes  []kafka.Route
	problem string

	// seen is the keeper's.
	seen survey
	// report is the worker's latest. After the worker has gone, its partitions stay and its counts are in earlier.
	report  kafka.StreamReport
	earlier counts

	sampledAt time.Time
	sampled   counts
	traffic   map[kafka.TopicPartition]kafka.Traffic
	rates     map[kafka.TopicPartition]rate
	// recent are the samples of the last minutes, and unsaved are those that the database lacks.
	recent, unsaved []store.StreamSpan
	incidents       []kafka.Incident
}

// differs reports whether steer has yet to hear of this.
func (m *meter) differs(stream store.Stream, wanted job) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return stream.ChangeID != m.stream.ChangeID || !reflect.DeepEqual(stream.Control, m.stream.Control) || !wanted.equal(m.job)
}

func (m *meter) steered(stream store.Stream, started job, worker *mirror.Worker, routes []kafka.Route, problem error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if worker != m.worker || !sameCheckpoints(stream.Stream, m.stream.Stream) {
		m.report, m.traffic = kafka.StreamReport{}, nil
	}
	m.stream, m.job, m.worker, m.routes, m.problem = stream, started, worker, routes, ""
	if problem != nil {
		m.problem = problem.Error()
	}
	m.look()
}

// retire keeps the counts of a worker that has stopped.
func (m *meter) retire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.look()
	m.earlier, m.report, m.worker = m.earlier.plus(m.report), kafka.StreamReport{Partitions: m.report.Partitions}, nil
	m.seen.measuredAt, m.seen.partitions = time.Time{}, nil
}

func (m *meter) look() {
	if m.worker != nil {
		m.report = m.worker.Report()
	}
}

// tell records an incident that the worker has counted.
func (m *meter) tell(incident kafka.Incident) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.incidents = newest(append(m.incidents, incident), keptIncidents)
}

// fail counts and records an incident of the console's own.
func (m *meter) fail(topic, message string) {
	m.tell(kafka.Incident{At: time.Now(), TopicPartition: kafka.TopicPartition{Topic: topic, Partition: kafka.NoPartition}, Message: message})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.earlier.errors++
}

func newest[T any](items []T, most int) []T {
	return items[max(0, len(items)-most):]
}

// sample closes a span. It reports whether there are news to record.
func (m *meter) sample(now time.Time) bool {
	m.mu.Lock()
	m.look()
	total, length := m.earlier.plus(m.report), now.Sub(m.sampledAt)
	if !m.sampledAt.IsZero() && length > 0 {
		span := store.StreamSpan{
			EndsAt: now, Length: length, Errors: total.errors - m.sampled.errors,
			Traffic: kafka.Traffic{Records: total.Records - m.sampled.Records, Bytes: total.Bytes - m.sampled.Bytes},
		}
		var known bool
		// A chart must not fall to zero because the source can't be asked.
		if span.Lag, span.Delay, known = lagOf(m.partitions(), now); !known && len(m.recent) > 0 {
			span.Lag, span.Delay = m.recent[len(m.recent)-1].Lag, m.recent[len(m.recent)-1].Delay
		}
		m.recent, m.unsaved = newest(append(m.recent, span), keptSamples), newest(append(m.unsaved, span), keptSamples)
		m.measureRates(length.Seconds())
	}
	m.sampledAt, m.sampled = now, total
	m.mu.Unlock()
	checkpointed, spent := m.news()
	return len(checkpointed) > 0 || len(spent) > 0
}

func (m *meter) measureRates(seconds float64) {
	traffic := make(map[kafka.TopicPartition]kafka.Traffic, len(m.traffic))
	m.rates = map[kafka.TopicPartition]rate{}
	for _, p := range m.report.Partitions {
		traffic[p.TopicPartition] = p.Traffic
		if before := m.traffic[p.TopicPartition]; p.Records > before.Records {
			m.rates[p.TopicPartition] = rate{float64(p.Records-before.Records) / seconds, float64(max(0, p.Bytes-before.Bytes)) / seconds}
		}
	}
	m.traffic = traffic
}

func lagOf(partitions []kafka.PartitionReport, now time.Time) (lag int64, delay time.Duration, known bool) {
	for _, p := range partitions {
		lag, delay, known = lag+p.Lag(), max(delay, p.Delay(now)), known || p.LagKnown()
	}
	return lag, delay, known
}

// partitions are the worker's or, while none can tell, what the keeper read from the source.
func (m *meter) partitions() []kafka.PartitionReport {
	if _, _, known := lagOf(m.report.Partitions, time.Time{}); m.seen.measuredAt.IsZero() || m.worker != nil && known {
		return m.report.Partitions
	}
	if m.worker != nil && len(m.report.Partitions) > 0 {
		return withOffsets(m.report.Partitions, m.seen.partitions)
	}
	return m.seen.partitions
}

func byPartition(reports []kafka.PartitionReport) map[kafka.TopicPartition]kafka.PartitionReport {
	indexed := make(map[kafka.TopicPartition]kafka.PartitionReport, len(reports))
	for _, p := range reports {
		indexed[p.TopicPartition] = p
	}
	return indexed
}

func withOffsets(reports, measured []kafka.PartitionReport) []kafka.PartitionReport {
	offsets := byPartition(measured)
	reports = slices.Clone(reports)
	for i := range reports {
		if from, read := offsets[reports[i].TopicPartition]; read {
			p := &reports[i]
			p.Position, p.Checkpoint, p.End, p.CurrentAt = from.Position, from.Checkpoint, from.End, from.CurrentAt
		}
	}
	return reports
}

// news are the topics with more checkpoints than their routes say, and the resets that are no longer needed.
func (m *meter) news() (checkpointed map[string]int, spent []kafka.Reset) {
	m.mu.Lock()
	defer m.mu.Unlock()
	leading := map[string]int{}
	for _, p := range m.report.Partitions {
		if p.Checkpoint != kafka.NoOffset && int(p.Partition) == leading[p.Topic] {
			leading[p.Topic]++
		}
	}
	checkpointed = map[string]int{}
	for _, route := range m.routes {
		// A topic that was deleted and created again can have fewer partitions, and the rest are new when they come.
		if exist, listed := m.seen.sizes[route.Source]; listed && exist < route.Checkpointed && leading[route.Source] <= exist {
			checkpointed[route.Source] = exist
		} else if leading[route.Source] > route.Checkpointed {
			checkpointed[route.Source] = leading[route.Source]
		}
	}
	if len(m.stream.Control.Resets) == 0 {
		return checkpointed, nil
	}
	reports := byPartition(m.report.Partitions)
	for _, reset := range m.stream.Control.Resets {
		p := reports[reset.TopicPartition]
		// A halt shows also while its partition is paused, so either state means that it is over.
		if over := p.State == kafka.PartitionCopying || p.State == kafka.PartitionPaused; over && p.Checkpoint != kafka.NoOffset || m.seen.gone[reset.Topic] {
			spent = append(spent, reset)
		}
	}
	return checkpointed, spent
}
