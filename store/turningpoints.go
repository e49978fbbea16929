package store

import (
	"context"

	"kastellan/kafka"
)

// TurningPoints lists those whose origin is on a cluster, by topic.
func (r Reader) TurningPoints(ctx context.Context, originClusterID string) ([]kafka.TurningPoint, error) {
	return all(ctx, r, func(p *kafka.TurningPoint) []any { return []any{fromJSON(p)} },
		"SELECT point FROM turning_points WHERE origin_cluster_id = ? ORDER BY cluster_id, topic, origin", originClusterID)
}

// PutTurningPoint replaces the point of the same copy and origin.
func (t *Tx) PutTurningPoint(ctx context.Context, p kafka.TurningPoint) error {
	return t.run(ctx, "INSERT OR REPLACE INTO turning_points (cluster_id, topic, origin_cluster_id, origin, point) VALUES (?, ?, ?, ?, ?)",
		p.ClusterID, p.Topic, p.OriginClusterID, p.Origin, toJSON(p))
}
