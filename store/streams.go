package store

import (
	"context"
	"time"

	"kastellan/kafka"
)

// Stream is a stream that has been applied.
type Stream struct {
	ID int64
	kafka.Stream
	// ChangeID is the change that last wrote the definition.
	ChangeID  int64
	CreatedAt time.Time
	Control   kafka.StreamControl
	// ControlledAt is when Control was last set.
	ControlledAt time.Time
}

const selectStreams = "SELECT id, definition, change_id, created_at, control, controlled_at FROM streams"

func streamColumns(s *Stream) []any {
	return []any{&s.ID, fromJSON(&s.Stream), &s.ChangeID, micros{&s.CreatedAt}, fromJSON(&s.Control), micros{&s.ControlledAt}}
}

// Streams lists every stream, by name.
func (r Reader) Streams(ctx context.Context) ([]Stream, error) {
	return all(ctx, r, streamColumns, selectStreams+" ORDER BY name")
}

// Stream reads one.
func (r Reader) Stream(ctx context.Context, name string) (Stream, error) {
	return one(ctx, r, streamColumns, selectStreams+" WHERE name = ?", name)
}

// PutStream adds a stream, running, or replaces the definition of the one with its name. One that was
// asked for through Brooklin's API can begin paused or stopped, or with partitions paused.
func (t *Tx) PutStream(ctx context.Context, stream kafka.Stream, changeID int64) error {
	return t.run(ctx, `INSERT INTO streams (name, definition, change_id, created_at, control, controlled_at)
		VALUES (?1, ?2, ?3, ?4, ifnull((SELECT d.control`+datastreamChanges+`WHERE c.id = ?3), ?5), ?6)
		ON CONFLICT (name) DO UPDATE SET definition = excluded.definition, change_id = excluded.change_id`,
		stream.Name, toJSON(stream), changeID, t.Now.UnixMicro(), toJSON(kafka.StreamControl{Mode: kafka.ModeRunning}), t.Now.UnixMicro())
}

// DeleteStream removes a stream with its topics and its history.
func (t *Tx) DeleteStream(ctx context.Context, name string) error {
	return t.run(ctx, "DELETE FROM streams WHERE name = ?", name)
}

// SetStreamControl stores what people have asked of a stream.
func (t *Tx) SetStreamControl(ctx context.Context, streamID int64, control kafka.StreamControl) error {
	if control.Mode == kafka.ModeStopped {
		if err := t.keepStopSettled(ctx, streamID); err != nil {
			return err
		}
	}
	return t.run(ctx, "UPDATE streams SET control = ?, controlled_at = ? WHERE id = ?", toJSON(control), t.Now.UnixMicro(), streamID)
}

// TidyStreamControl replaces the control without counting as an order.
func (t *Tx) TidyStreamControl(ctx context.Context, streamID int64, control kafka.StreamControl) error {
	return t.run(ctx, "UPDATE streams SET control = ? WHERE id = ?", toJSON(control), streamID)
}

// StreamTopic is a source topic of a stream.
type StreamTopic struct {
	Topic string
	// Joined is set once the topic may be copied.
	Joined bool
	// These are as in kafka.Route.
	Starts       []int64
	StartsID     string
	Checkpointed int
	// Copy is the topic on the destination that it joined with. Made is set if the stream created that,
	// and MadeID is its id, once that has been read.
	Copy, MadeID string
	Made         bool
}

// StreamTopics lists a stream's topics, by name.
func (r Reader) StreamTopics(ctx context.Context, streamID int64) ([]StreamTopic, error) {
	return all(ctx, r, func(t *StreamTopic) []any {
		return []any{&t.Topic, &t.Joined, fromJSON(&t.Starts), &t.StartsID, &t.Checkpointed, &t.Copy, &t.Made, &t.MadeID}
	},
		"SELECT topic, joined, starts, starts_id, checkpointed, copy, made, made_id FROM stream_topics WHERE stream_id = ? ORDER BY topic", streamID)
}

// PutStreamTopic adds or replaces a topic of a stream.
func (t *Tx) PutStreamTopic(ctx context.Context, streamID int64, topic StreamTopic) error {
	return t.run(ctx, `INSERT OR REPLACE INTO stream_topics (stream_id, topic, joined, starts, starts_id, checkpointed, copy, made, made_id)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		streamID, topic.Topic, topic.Joined, toJSON(topic.Starts), topic.StartsID, topic.Checkpointed, topic.Copy, topic.Made, topic.MadeID)
}

// DeleteStreamTopic forgets a topic of a stream.
func (t *Tx) DeleteStreamTopic(ctx context.Context, streamID int64, topic string) error {
	return t.run(ctx, "DELETE FROM stream_topics WHERE stream_id = ? AND topic = ?", streamID, topic)
}
