package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

// Move is how a change's reassignments stand. It has figures only while they run, once the cluster has been read.
type Move struct {
	Running     bool           `json:"running"`
	Throttle    int64          `json:"throttle" doc:"Bytes a second for each broker, or 0 for no limit"`
	CancelledBy string         `json:"cancelled_by,omitempty"`
	ReadAt      time.Time      `json:"read_at,omitzero"`
	Progress    *MoveProgress  `json:"progress,omitempty" doc:"That of all topics together, as of read_at, while it runs"`
	Topics      []MoveProgress `json:"topics,omitempty"`
	Stalled     string         `json:"stalled,omitempty" doc:"Why it doesn't advance"`
	Problem     string         `json:"problem,omitempty" doc:"What keeps the console from reading, throttling or cancelling it"`
	Uncleared   []string       `json:"uncleared,omitempty" doc:"The brokers and topics that still have its throttle after it has ended"`
}

// MoveProgress has null for the bytes if a broker didn't tell its sizes.
type MoveProgress struct {
	Topic          string `json:"topic,omitempty"`
	Partitions     int    `json:"partitions"`
	PartitionsDone int    `json:"partitions_done"`
	Bytes          *int64 `json:"bytes" doc:"Null if a broker didn't tell"`
	BytesCopied    *int64 `json:"bytes_copied"`
}

func progressOf(topic string, p replicas.Progress) MoveProgress {
	progress := MoveProgress{Topic: topic, Partitions: p.Partitions, PartitionsDone: p.PartitionsDone}
	if p.Sized {
		progress.Bytes, progress.BytesCopied = &p.Bytes, &p.BytesCopied
	}
	return progress
}

func moveOf(m *store.Moving) *Move {
	if m == nil {
		return nil
	}
	move := &Move{Running: m.Running, Throttle: m.Throttle, CancelledBy: m.CancelledBy, Stalled: m.Stalled, Problem: m.Problem, Uncleared: m.Uncleared}
	if m.Running && !m.ReadAt.IsZero() {
		move.ReadAt, move.Progress = m.ReadAt, new(progressOf("", m.Progress))
		for _, topic := range m.Topics {
			move.Topics = append(move.Topics, progressOf(topic.Name, topic.Progress))
		}
	}
	return move
}

func (a *API) registerMoves() {
	route(a, starting("cancel-move", "/changes/{id}/cancel"), a.withComment(a.Changes.CancelMove))
	route(a, starting("give-up-move", "/changes/{id}/give-up"), a.withComment(a.Changes.GiveUpMove))
	route(a, starting("throttle-move", "/changes/{id}/throttle"), a.throttleMove)
}

type throttleInput struct {
	ID   int64 `path:"id"`
	Body struct {
		Throttle int64  `json:"throttle" doc:"Bytes a second for each broker, or 0 for no limit"`
		Comment  string `json:"comment,omitempty"`
	}
}

func (a *API) throttleMove(ctx context.Context, actor service.Actor, in *throttleInput) (*answer[Change], error) {
	return a.changeAfter(ctx, actor, in.ID, a.Changes.ThrottleMove(ctx, actor, in.ID, in.Body.Throttle, in.Body.Comment))
}
