package store

import (
	"context"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/datastream"
)

// Asked is what a call of Brooklin's API asked for.
type Asked struct {
	// Stream is nil for a delete. It has no cluster ids.
	Stream *kafka.Stream `json:"stream,omitempty"`
	// Source and Destination are kept so that a caller reads back what it wrote.
	Source      datastream.Connection `json:"source"`
	Destination datastream.Connection `json:"destination"`
}

// DatastreamChange is a change of a revision that Brooklin's API wrote.
type DatastreamChange struct {
	Asked
	// Control is what the stream begins with, if the change makes it.
	Control    kafka.StreamControl
	ID, SpecID int64
	State      State
	CreatedAt  time.Time
}

// Unfinished reports whether the change may still take effect.
func (c DatastreamChange) Unfinished() bool {
	return c.State == StateOpen || c.State == StateApplying
}

const (
	datastreamChanges       = " FROM datastream_revisions d JOIN changes c ON c.spec_id = d.spec_id AND c.revision = d.number "
	selectDatastreamChanges = "SELECT d.asked, d.control, c.id, c.spec_id, c.state, c.created_at" + datastreamChanges
	isUnfinished            = "c.state IN ('open', 'applying')"
)

func datastreamChangeColumns(c *DatastreamChange) []any {
	return []any{fromJSON(&c.Asked), fromJSON(&c.Control), &c.ID, &c.SpecID, &c.State, micros{&c.CreatedAt}}
}

// DatastreamChange finds a change, if Brooklin's API wrote its revision.
func (r Reader) DatastreamChange(ctx context.Context, id int64) (DatastreamChange, error) {
	return one(ctx, r, datastreamChangeColumns, selectDatastreamChanges+"WHERE c.id = ?", id)
}

// LastDatastreamChange is the newest such change of a stream that is unfinished or, with none, the newest of all.
func (r Reader) LastDatastreamChange(ctx context.Context, name string) (DatastreamChange, error) {
	return one(ctx, r, datastreamChangeColumns, selectDatastreamChanges+"WHERE d.name = ? AND c.steps > 0 ORDER BY "+isUnfinished+" DESC, c.id DESC LIMIT 1", name)
}

// DatastreamNames lists the streams that exist, and those of which such a change is unfinished, sorted.
func (r Reader) DatastreamNames(ctx context.Context) ([]string, error) {
	return all(ctx, r, single[string], "SELECT name FROM streams UNION SELECT d.name"+datastreamChanges+"WHERE "+isUnfinished+" ORDER BY 1")
}

// Authorship says how much of a spec is the work of Brooklin's API.
type Authorship struct {
	// Generated is the number of the last revision that it wrote for the stream, or 0.
	Generated int
	// Untouched is set if the newest revision has a text that it wrote.
	Untouched bool
}

// Authorship is that of a spec, of which it is given the newest revision.
func (r Reader) Authorship(ctx context.Context, latest Revision, stream string) (Authorship, error) {
	return one(ctx, r, func(a *Authorship) []any { return []any{&a.Generated, &a.Untouched} },
		`SELECT ifnull(max(number), 0), ifnull(max(sha256 = ?), 0) FROM datastream_revisions JOIN revisions USING (spec_id, number)
		WHERE spec_id = ? AND name = ?`, latest.SHA256, latest.SpecID, stream)
}

// PutDatastreamRevision marks a revision as written by Brooklin's API.
func (t *Tx) PutDatastreamRevision(ctx context.Context, revision Revision, name string, asked Asked, control kafka.StreamControl) error {
	return t.run(ctx, "INSERT OR REPLACE INTO datastream_revisions (spec_id, number, name, asked, control) VALUES (?, ?, ?, ?, ?)",
		revision.SpecID, revision.Number, name, toJSON(asked), toJSON(control))
}

// SpentSpec is a generated spec, with the name of the stream that it was for.
type SpentSpec struct {
	ID     int64
	Stream string
}

// SpentSpecs lists the generated specs whose stream was deleted, was withdrawn before it was made, or has been asked for anew.
func (r Reader) SpentSpecs(ctx context.Context) ([]SpentSpec, error) {
	return all(ctx, r, func(s *SpentSpec) []any { return []any{&s.ID, &s.Stream} }, `SELECT DISTINCT d.spec_id, d.name FROM datastream_revisions d
		WHERE NOT EXISTS (SELECT 1 FROM streams s JOIN changes c ON c.id = s.change_id WHERE s.name = d.name AND c.spec_id = d.spec_id)
		AND NOT EXISTS (SELECT 1 FROM changes c WHERE c.spec_id = d.spec_id AND `+isUnfinished+`)
		AND ((SELECT state FROM changes c WHERE c.spec_id = d.spec_id ORDER BY c.id DESC LIMIT 1) IN ('applied', 'withdrawn')
			OR EXISTS (SELECT 1 FROM datastream_revisions later WHERE later.name = d.name AND later.spec_id > d.spec_id))`)
}

// ForgetDatastreamRevisions makes a generated spec one like any other.
func (t *Tx) ForgetDatastreamRevisions(ctx context.Context, specID int64) error {
	return t.run(ctx, "DELETE FROM datastream_revisions WHERE spec_id = ?", specID)
}

// SettleStop has a stop count as done for Brooklin's API until the stream is resumed. It does nothing if a later order has been given.
func (t *Tx) SettleStop(ctx context.Context, stream Stream) error {
	return t.run(ctx, `INSERT OR REPLACE INTO settled_stops (stream_id, controlled_at)
		SELECT id, controlled_at FROM streams WHERE id = ? AND controlled_at = ? AND control ->> 'mode' = ?`, stream.ID, stream.ControlledAt.UnixMicro(), string(kafka.ModeStopped))
}

// keepStopSettled is for an order that leaves a stream stopped, before that order is stored.
func (t *Tx) keepStopSettled(ctx context.Context, streamID int64) error {
	return t.run(ctx, "UPDATE settled_stops SET controlled_at = ?2 WHERE stream_id = ?1 AND controlled_at = (SELECT controlled_at FROM streams WHERE id = ?1)", streamID, t.Now.UnixMicro())
}

// StopIsSettled reports whether SettleStop holds for a stream's latest order.
func (r Reader) StopIsSettled(ctx context.Context, stream Stream) (bool, error) {
	return one(ctx, r, single[bool], "SELECT EXISTS (SELECT 1 FROM settled_stops WHERE stream_id = ? AND controlled_at = ?)", stream.ID, stream.ControlledAt.UnixMicro())
}
