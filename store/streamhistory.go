package store

import (
	"context"
	"time"

	"kastellan/kafka"
)

// StreamSpan is what a stream did in a stretch of time.
type StreamSpan struct {
	EndsAt time.Time
	// Length is how much of it was measured.
	Length time.Duration
	kafka.Traffic
	Errors int64
	// Lag and Delay are the highest that were seen.
	Lag   int64
	Delay time.Duration
}

// AddStreamSpan adds a span to the bucket with its end, among those of one step. It does nothing if the stream is gone.
func (t *Tx) AddStreamSpan(ctx context.Context, streamID int64, step time.Duration, span StreamSpan) error {
	return t.run(ctx, `INSERT INTO stream_history (stream_id, step, ends_at, length, records, bytes, errors, lag, delay)
		SELECT id, ?, ?, ?, ?, ?, ?, ?, ? FROM streams WHERE id = ?
		ON CONFLICT DO UPDATE SET length = length + excluded.length, records = records + excluded.records, bytes = bytes + excluded.bytes,
			errors = errors + excluded.errors, lag = max(lag, excluded.lag), delay = max(delay, excluded.delay)`,
		step.Microseconds(), span.EndsAt.UnixMicro(), span.Length.Microseconds(), span.Records, span.Bytes, span.Errors, span.Lag, span.Delay.Microseconds(), streamID)
}

// DropStreamSpans removes the buckets of one step that ended before a time.
func (t *Tx) DropStreamSpans(ctx context.Context, streamID int64, step time.Duration, before time.Time) error {
	return t.run(ctx, "DELETE FROM stream_history WHERE stream_id = ? AND step = ? AND ends_at < ?", streamID, step.Microseconds(), before.UnixMicro())
}

// StreamSpans lists the buckets of one step that end after a time, oldest first.
func (r Reader) StreamSpans(ctx context.Context, streamID int64, step time.Duration, after time.Time) ([]StreamSpan, error) {
	return all(ctx, r, func(s *StreamSpan) []any {
		return []any{micros{&s.EndsAt}, &s.Length, &s.Records, &s.Bytes, &s.Errors, &s.Lag, &s.Delay}
	}, "SELECT ends_at, length * 1000, records, bytes, errors, lag, delay * 1000 FROM stream_history WHERE stream_id = ? AND step = ? AND ends_at > ? ORDER BY ends_at",
		streamID, step.Microseconds(), after.UnixMicro())
}

// AddIncidents appends to a stream's incidents, and keeps only the newest. It does nothing if the stream is gone.
func (t *Tx) AddIncidents(ctx context.Context, streamID int64, incidents []kafka.Incident, keep int) error {
	for _, incident := range incidents {
		err := t.run(ctx, "INSERT INTO stream_incidents (stream_id, at, topic, partition, message) SELECT id, ?, ?, ?, ? FROM streams WHERE id = ?",
			incident.At.UnixMicro(), incident.Topic, incident.Partition, incident.Message, streamID)
		if err != nil {
			return err
		}
	}
	return t.run(ctx, "DELETE FROM stream_incidents WHERE stream_id = ?1 AND id <= (SELECT id FROM stream_incidents WHERE stream_id = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
		streamID, keep)
}

// Incidents lists a stream's incidents, oldest first.
func (r Reader) Incidents(ctx context.Context, streamID int64) ([]kafka.Incident, error) {
	return all(ctx, r, func(i *kafka.Incident) []any { return []any{micros{&i.At}, &i.Topic, &i.Partition, &i.Message} },
		"SELECT at, topic, partition, message FROM stream_incidents WHERE stream_id = ? ORDER BY id", streamID)
}
