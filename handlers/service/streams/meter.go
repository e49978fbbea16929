package streams

import (
	"reflect"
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
	crew      *crew
	hasEngine bool

	mu sync.Mutex
	// These are as steer left them.
	stream  store.Stream
	job     job
	worker  *mirror.Worker
	routes  []kafka.Route
	problem string

	// seen is the keeper's.
	seen survey
	// report is the latest of the console's own worker. The counts of all others, and of its earlier ones, are in earlier.
	report  kafka.StreamReport
	earlier counts
	// claims are the partitions of all workers, and uncoveredAt is since when some partition has had none.
	claims      map[kafka.TopicPartition]claim
	uncoveredAt time.Time
	spreads     []spread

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
	if worker != m.worker {
		m.traffic = nil
	}
	if !sameCheckpoints(stream.Stream, m.stream.Stream) {
		m.claims, m.seen.partitions = nil, nil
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
	m.earlier, m.report, m.worker = m.earlier.plus(m.report), kafka.StreamReport{}, nil
	m.look()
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
		others := m.takeSpreads(now)
		span := store.StreamSpan{
			EndsAt: now, Length: length, Errors: total.errors - m.sampled.errors,
			Traffic: kafka.Traffic{Records: total.Records - m.sampled.Records + others.Records, Bytes: total.Bytes - m.sampled.Bytes + others.Bytes},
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
	m.rates, m.traffic = ratesOf(m.report.Partitions, m.traffic, seconds)
	for partition, c := range m.claims {
		if c.worker != localWorker {
			m.rates[partition] = c.rate
		}
	}
}

// ratesOf also gives the traffic from which to measure the next.
func ratesOf(partitions []kafka.PartitionReport, earlier map[kafka.TopicPartition]kafka.Traffic, seconds float64) (map[kafka.TopicPartition]rate, map[kafka.TopicPartition]kafka.Traffic) {
	rates, traffic := map[kafka.TopicPartition]rate{}, make(map[kafka.TopicPartition]kafka.Traffic, len(partitions))
	for _, p := range partitions {
		traffic[p.TopicPartition] = p.Traffic
		if before := earlier[p.TopicPartition]; p.Records > before.Records {
			rates[p.TopicPartition] = rate{float64(p.Records-before.Records) / seconds, float64(max(0, p.Bytes-before.Bytes)) / seconds}
		}
	}
	return rates, traffic
}

func lagOf(partitions []kafka.PartitionReport, now time.Time) (lag int64, delay time.Duration, known bool) {
	for _, p := range partitions {
		lag, delay, known = addUp(lag, p.Lag()), max(delay, p.Delay(now)), known || p.LagKnown()
	}
	return lag, delay, known
}

func byPartition(reports []kafka.PartitionReport) map[kafka.TopicPartition]kafka.PartitionReport {
	indexed := make(map[kafka.TopicPartition]kafka.PartitionReport, len(reports))
	for _, p := range reports {
		indexed[p.TopicPartition] = p
	}
	return indexed
}

// news are the topics with more checkpoints than their routes say, and the resets that are no longer needed.
func (m *meter) news() (checkpointed map[string]int, spent []kafka.Reset) {
	m.mu.Lock()
	defer m.mu.Unlock()
	checkpointed = map[string]int{}
	for _, route := range m.routes {
		leading := m.leadingCheckpoints(route.Source)
		// A topic that was deleted and created again can have fewer partitions, and the rest are new when they come.
		if exist, listed := m.seen.sizes[route.Source]; listed && exist < route.Checkpointed && leading <= exist {
			checkpointed[route.Source] = exist
		} else if leading > route.Checkpointed {
			checkpointed[route.Source] = leading
		}
	}
	for _, reset := range m.stream.Control.Resets {
		c := m.claims[reset.TopicPartition]
		// A halt shows also while its partition is paused, so either state means that it is over.
		over := c.State == kafka.PartitionCopying || c.State == kafka.PartitionPaused
		if over && c.Checkpoint != kafka.NoOffset && !c.doubtful || m.seen.gone[reset.Topic] {
			spent = append(spent, reset)
		}
	}
	return checkpointed, spent
}

// leadingCheckpoints counts from partition 0 up to the first that isn't known to have one. It is called with mu held.
func (m *meter) leadingCheckpoints(topic string) int {
	for next := (kafka.TopicPartition{Topic: topic}); ; next.Partition++ {
		if c, claimed := m.claims[next]; !claimed || c.doubtful || c.Checkpoint == kafka.NoOffset {
			return int(next.Partition)
		}
	}
}
