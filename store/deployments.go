package store

import (
	"context"
	"strings"
)

// Deployment is the last applied change of a spec on a cluster.
type Deployment struct {
	Change
	// InForce is the change's revision, or a later one that only a move made, and that so asks nothing new of the cluster.
	InForce int
}

// Deployments lists them by spec.
func (r Reader) Deployments(ctx context.Context) ([]Deployment, error) {
	query := strings.Replace(selectChanges, "SELECT", "SELECT ifnull(d.moved_to, c.revision),", 1)
	return all(ctx, r, func(d *Deployment) []any { return append([]any{&d.InForce}, changeColumns(&d.Change)...) },
		query+" JOIN deployments d ON d.change_id = c.id ORDER BY specs.name, c.cluster")
}

// AppliedRevision is the revision of a spec that was last applied to a cluster, or 0.
func (r Reader) AppliedRevision(ctx context.Context, specID int64, clusterID string) (int, error) {
	return one(ctx, r, single[int], `SELECT ifnull(max(revision), 0) FROM deployments d JOIN changes c ON c.id = d.change_id
		WHERE d.spec_id = ? AND d.cluster_id = ?`, specID, clusterID)
}

// SetDeployment records a change as the last one applied for its spec and cluster.
func (t *Tx) SetDeployment(ctx context.Context, c Change) error {
	return t.run(ctx, "INSERT OR REPLACE INTO deployments (spec_id, cluster_id, change_id) VALUES (?, ?, ?)", c.SpecID, c.ClusterID, c.ID)
}

// SetInForce records that a later revision asks of a cluster what the applied one did.
func (t *Tx) SetInForce(ctx context.Context, d Deployment, revision int) error {
	return t.run(ctx, "UPDATE deployments SET moved_to = ? WHERE spec_id = ? AND cluster_id = ?", revision, d.SpecID, d.ClusterID)
}
