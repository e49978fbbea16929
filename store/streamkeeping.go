package store

import (
	"context"
	"time"

	"kastellan/kafka/plan"
)

// StreamOwner is the spec that owns a stream.
func (r Reader) StreamOwner(ctx context.Context, stream Stream) (string, error) {
	return one(ctx, r, single[string], "SELECT specs.name FROM specs CROSS JOIN ownership ON spec_id = specs.id WHERE cluster_id = ? AND kind = ? AND object = ?",
		stream.DestinationID, plan.KindStream, stream.Name)
}

// SetStreamCopy writes a topic's Joined, Copy, Made and MadeID, and leaves where it starts as it is.
// It does nothing if the stream is gone.
func (t *Tx) SetStreamCopy(ctx context.Context, streamID int64, topic StreamTopic) error {
	return t.run(ctx, `INSERT INTO stream_topics (stream_id, topic, joined, starts, starts_id, checkpointed, copy, made, made_id)
		SELECT id, ?, ?, 'null', '', 0, ?, ?, ? FROM streams WHERE id = ?
		ON CONFLICT DO UPDATE SET joined = excluded.joined, copy = excluded.copy, made = excluded.made, made_id = excluded.made_id`,
		topic.Topic, topic.Joined, topic.Copy, topic.Made, topic.MadeID, streamID)
}

// SetCheckpointed records how many partitions of a topic have had a checkpoint.
func (t *Tx) SetCheckpointed(ctx context.Context, streamID int64, topic string, partitions int) error {
	return t.run(ctx, "UPDATE stream_topics SET checkpointed = ? WHERE stream_id = ? AND topic = ?", partitions, streamID, topic)
}

// UnjoinStreamTopics has every topic of a stream join anew.
func (t *Tx) UnjoinStreamTopics(ctx context.Context, streamID int64) error {
	return t.run(ctx, "UPDATE stream_topics SET joined = 0 WHERE stream_id = ?", streamID)
}

// SentStep is a step that a stream may have sent to its destination. It has all that its audit entry needs.
type SentStep struct {
	ID       int64 `json:"-"`
	StreamID int64 `json:"-"`

	Stream   string `json:"stream"`
	ChangeID int64  `json:"change_id"`
	Cluster  string `json:"cluster"`
	// Topic is the source topic that the step is for.
	Topic string    `json:"topic"`
	Step  plan.Step `json:"step"`
	// MissedAt is when the step, having had no answer, was audited as failed. The cluster may still carry it out.
	MissedAt time.Time `json:"missed_at,omitzero"`
}

// AddSentStep comes before the call, and sets the step's id.
func (t *Tx) AddSentStep(ctx context.Context, step *SentStep) (err error) {
	step.ID, err = t.insert(ctx, "INSERT INTO stream_steps (stream_id, sent) VALUES (?, ?)", step.StreamID, toJSON(step))
	return err
}

// MissSentStep sets a step's MissedAt.
func (t *Tx) MissSentStep(ctx context.Context, step SentStep) error {
	step.MissedAt = t.Now
	return t.run(ctx, "UPDATE stream_steps SET sent = ? WHERE id = ?", toJSON(step), step.ID)
}

// DeleteSentStep is for a step whose outcome is audited, and final.
func (t *Tx) DeleteSentStep(ctx context.Context, id int64) error {
	return t.run(ctx, "DELETE FROM stream_steps WHERE id = ?", id)
}

func sentStepColumns(s *SentStep) []any {
	return []any{fromJSON(s), &s.ID, &s.StreamID}
}

// SentSteps lists a stream's steps whose outcome isn't known.
func (r Reader) SentSteps(ctx context.Context, streamID int64) ([]SentStep, error) {
	return all(ctx, r, sentStepColumns, "SELECT sent, id, stream_id FROM stream_steps WHERE stream_id = ? ORDER BY id", streamID)
}

// OrphanedSteps lists those of the streams that have been deleted.
func (r Reader) OrphanedSteps(ctx context.Context) ([]SentStep, error) {
	return all(ctx, r, sentStepColumns, "SELECT sent, id, stream_id FROM stream_steps WHERE stream_id NOT IN (SELECT id FROM streams) ORDER BY id")
}
