package store

import (
	"context"
	"time"

	"kastellan/kafka/replicas"
)

// Moves are the reassignments of one change.
type Moves struct {
	ChangeID int64
	SpecID   int64
	Topics   []replicas.Move
	// Sent is set once the cluster has answered for every partition.
	Sent bool
	// Throttle is the rate now, which may have been changed since the review.
	Throttle int64
	// CancelledBy names who asked for that, and GivenUp is set if the console is no longer to wait for the cluster.
	CancelledBy string
	GivenUp     bool
}

const selectMoves = "SELECT change_id, spec_id, topics, sent, throttle, cancelled_by, given_up FROM changes JOIN moves ON change_id = changes.id"

func movesColumns(m *Moves) []any {
	return []any{&m.ChangeID, &m.SpecID, fromJSON(&m.Topics), &m.Sent, &m.Throttle, &m.CancelledBy, &m.GivenUp}
}

// Moves finds those of a change that has got as far as them.
func (r Reader) Moves(ctx context.Context, changeID int64) (Moves, error) {
	return one(ctx, r, movesColumns, selectMoves+" WHERE change_id = ?", changeID)
}

// RunningMoves lists those of the changes that are being applied to a cluster, oldest first.
func (r Reader) RunningMoves(ctx context.Context, clusterID string) ([]Moves, error) {
	return all(ctx, r, movesColumns, selectMoves+" WHERE state = ? AND cluster_id = ? ORDER BY change_id", StateApplying, clusterID)
}

// AddMoves records what is about to be sent.
func (t *Tx) AddMoves(ctx context.Context, m Moves) error {
	return t.run(ctx, "INSERT INTO moves (change_id, topics, throttle) VALUES (?, ?, ?)", m.ChangeID, toJSON(m.Topics), m.Throttle)
}

// AdvanceMoves writes Topics and Sent. The rest is people's to change.
func (t *Tx) AdvanceMoves(ctx context.Context, m Moves) error {
	return t.run(ctx, "UPDATE moves SET topics = ?, sent = ? WHERE change_id = ?", toJSON(m.Topics), m.Sent, m.ChangeID)
}

// SteerMoves writes Throttle, CancelledBy and GivenUp.
func (t *Tx) SteerMoves(ctx context.Context, m Moves) error {
	return t.run(ctx, "UPDATE moves SET throttle = ?, cancelled_by = ?, given_up = ? WHERE change_id = ?", m.Throttle, m.CancelledBy, m.GivenUp, m.ChangeID)
}

// Throttle is a setting that the console holds, with the last change that it was set for.
type Throttle struct {
	replicas.Held
	ChangeID int64
}

// Throttles lists those of a cluster.
func (r Reader) Throttles(ctx context.Context, clusterID string) ([]Throttle, error) {
	return all(ctx, r, func(t *Throttle) []any {
		return []any{&t.Topic, &t.Broker, &t.Name, &t.Before, &t.Wanted, fromJSON(&t.Ours), &t.Confirmed, &t.ChangeID}
	}, "SELECT topic, broker, name, before, wanted, ours, confirmed, change_id FROM throttles WHERE cluster_id = ? ORDER BY topic, broker, name", clusterID)
}

// ThrottledClusters lists the ids of the clusters that have any.
func (r Reader) ThrottledClusters(ctx context.Context) ([]string, error) {
	return all(ctx, r, single[string], "SELECT DISTINCT cluster_id FROM throttles")
}

// HoldThrottle records a setting.
func (t *Tx) HoldThrottle(ctx context.Context, clusterID string, h Throttle) error {
	return t.run(ctx, "INSERT OR REPLACE INTO throttles (cluster_id, topic, broker, name, before, wanted, ours, confirmed, change_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		clusterID, h.Topic, h.Broker, h.Name, h.Before, h.Wanted, toJSON(h.Ours), h.Confirmed, h.ChangeID)
}

// ReleaseThrottle forgets a setting that has been put back.
func (t *Tx) ReleaseThrottle(ctx context.Context, clusterID string, s replicas.Setting) error {
	return t.run(ctx, "DELETE FROM throttles WHERE cluster_id = ? AND topic = ? AND broker = ? AND name = ?", clusterID, s.Topic, s.Broker, s.Name)
}

// Moving is how a change's reassignments stand, for one reader.
type Moving struct {
	// Running is set while they can be cancelled.
	Running     bool
	Throttle    int64
	CancelledBy string
	MoveReport
	// Uncleared names the brokers and topics whose throttle the console has yet to put back.
	Uncleared []string
	// Each of these says why the reader can't do that, or is nil.
	NoCancel, NoThrottle, NoGivingUp error
}

// MoveReport is what the last look at the cluster found. It is never stored.
type MoveReport struct {
	// ReadAt is zero until the cluster has been read.
	ReadAt time.Time
	replicas.Progress
	Topics []TopicProgress
	// Stalled says why the move doesn't advance, and Problem what keeps the console from following or steering it.
	Stalled, Problem string
}

// TopicProgress is one topic's part of it.
type TopicProgress struct {
	Name string
	replicas.Progress
}
