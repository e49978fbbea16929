package streams

import (
	"context"
	"errors"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

const (
	// LongestHistory is how far back a stream's history goes.
	LongestHistory = 30 * 24 * time.Hour
	// recentHistory is served from the samples in memory, of which there are keptSamples.
	recentHistory = 15 * time.Minute
	keptSamples   = 460
	keptIncidents = 100
)

// tier is history in buckets of one step. Each has 720 of them.
type tier struct{ step, kept time.Duration }

var tiers = []tier{{10 * time.Second, 2 * time.Hour}, {2 * time.Minute, 24 * time.Hour}, {time.Hour, LongestHistory}}

// fold adds spans, which are in order, into buckets.
func fold(spans []store.StreamSpan, step time.Duration) (buckets []store.StreamSpan) {
	for _, span := range spans {
		span.EndsAt = span.EndsAt.Add(step - 1).Truncate(step)
		if len(buckets) == 0 || !buckets[len(buckets)-1].EndsAt.Equal(span.EndsAt) {
			buckets = append(buckets, span)
			continue
		}
		b := &buckets[len(buckets)-1]
		b.Length, b.Records, b.Bytes, b.Errors = b.Length+span.Length, b.Records+span.Records, b.Bytes+span.Bytes, b.Errors+span.Errors
		b.Lag, b.Delay = max(b.Lag, span.Lag), max(b.Delay, span.Delay)
	}
	return buckets
}

func sampleOf(span store.StreamSpan) kafka.StreamSample {
	seconds := max(span.Length, time.Millisecond).Seconds()
	return kafka.StreamSample{
		At: span.EndsAt, RecordsPerSecond: float64(span.Records) / seconds, BytesPerSecond: float64(span.Bytes) / seconds,
		Lag: span.Lag, Delay: span.Delay, Errors: span.Errors,
	}
}

// takeUnsaved empties what it gives.
func (m *meter) takeUnsaved() (spans []store.StreamSpan, incidents []kafka.Incident) {
	m.mu.Lock()
	defer m.mu.Unlock()
	spans, incidents, m.unsaved, m.incidents = m.unsaved, m.incidents, nil, nil
	return spans, incidents
}

func (m *meter) inMemory() (recent, unsaved []store.StreamSpan, incidents []kafka.Incident) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.recent), slices.Clone(m.unsaved), slices.Clone(m.incidents)
}

// save writes what all streams have measured since the last time, and drops what has grown too old.
func (s *Service) save(ctx context.Context) error {
	runners := s.allRunners()
	if len(runners) == 0 {
		return nil
	}
	// The lock is taken inside the transaction, so that pages don't wait while this waits for another writer.
	unlock := func() {}
	defer func() { unlock() }()
	ctx = context.WithoutCancel(ctx)
	return s.db.Write(ctx, func(tx *store.Tx) (err error) {
		s.saving.Lock()
		unlock = s.saving.Unlock
		for _, r := range runners {
			spans, incidents := r.meter.takeUnsaved()
			err = errors.Join(err, saveHistory(ctx, tx, r.id, spans))
			if len(incidents) > 0 {
				err = errors.Join(err, tx.AddIncidents(ctx, r.id, incidents, keptIncidents))
			}
		}
		return err
	})
}

// saveHistory adds spans, which are in order, to each tier of a stream's history.
func saveHistory(ctx context.Context, tx *store.Tx, streamID int64, spans []store.StreamSpan) (err error) {
	for _, t := range tiers {
		for _, bucket := range fold(spans, t.step) {
			err = errors.Join(err, tx.AddStreamSpan(ctx, streamID, t.step, bucket))
		}
		err = errors.Join(err, tx.DropStreamSpans(ctx, streamID, t.step, tx.Now.Add(-t.kept)))
	}
	return err
}

// History is how a stream did in the last span of time, in the finest steps that are kept for so long.
func (s *Service) History(ctx context.Context, actor service.Actor, name string, span time.Duration) (kafka.StreamHistory, error) {
	stream, err := find(ctx, s.db.Reader, actor, name)
	if err != nil {
		return kafka.StreamHistory{}, err
	}
	if span <= 0 || span > LongestHistory {
		return kafka.StreamHistory{}, service.BadField("span", "the span is %s, but must be above zero and at most 30 days", span)
	}
	now := time.Now()
	history := kafka.StreamHistory{From: now.Add(-span), To: now, Step: tiers[slices.IndexFunc(tiers, func(t tier) bool { return t.kept >= span })].step}
	s.saving.RLock()
	spans, err := s.db.StreamSpans(ctx, stream.ID, history.Step, history.From)
	recent, unsaved, _ := s.meterOf(stream).inMemory()
	s.saving.RUnlock()
	if span <= recentHistory && len(recent) > 0 {
		history.Step = s.pace.Sample
		spans = append(slices.DeleteFunc(spans, func(stored store.StreamSpan) bool { return !stored.EndsAt.Before(recent[0].EndsAt) }), recent...)
	} else {
		spans = fold(append(spans, unsaved...), history.Step)
	}
	for _, span := range spans {
		// The last bucket is still filling.
		if span.EndsAt.After(now) {
			span.EndsAt = now
		}
		if span.EndsAt.After(history.From) {
			history.Samples = append(history.Samples, sampleOf(span))
		}
	}
	return history, err
}

// incidents are the newest first.
func (s *Service) incidents(ctx context.Context, stream store.Stream) ([]kafka.Incident, error) {
	s.saving.RLock()
	defer s.saving.RUnlock()
	stored, err := s.db.Incidents(ctx, stream.ID)
	_, _, unsaved := s.meterOf(stream).inMemory()
	incidents := newest(append(stored, unsaved...), keptIncidents)
	slices.Reverse(incidents)
	return incidents, err
}
