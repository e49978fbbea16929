package store

import "context"

// Deployments lists the last applied change of each spec on each cluster, by spec.
func (r Reader) Deployments(ctx context.Context) ([]Change, error) {
	return all(ctx, r, changeColumns, selectChanges+" JOIN deployments d ON d.change_id = c.id ORDER BY specs.name, c.cluster")
}

// AppliedRevision is the revision of a spec that was last applied to a cluster, or 0.
func (r Reader) AppliedRevision(ctx context.Context, specID int64, clusterID string) (int, error) {
	return one(ctx, r, single[int], `SELECT ifnull(max(revision), 0) FROM deployments d JOIN changes c ON c.id = d.change_id
		WHERE d.spec_id = ? AND d.cluster_id = ?`, specID, clusterID)
}

// AppliedRevisions is AppliedRevision by the id of each spec.
func (r Reader) AppliedRevisions(ctx context.Context, clusterID string) (map[int64]int, error) {
	numbers := map[int64]int{}
	return numbers, each(ctx, r, func(id *RevisionID) []any { return []any{&id.SpecID, &id.Number} }, func(id RevisionID) error {
		numbers[id.SpecID] = id.Number
		return nil
	}, "SELECT d.spec_id, revision FROM deployments d JOIN changes c ON c.id = d.change_id WHERE d.cluster_id = ?", clusterID)
}

// SetDeployment records a change as the last one applied for its spec and cluster.
func (t *Tx) SetDeployment(ctx context.Context, c Change) error {
	return t.run(ctx, "INSERT OR REPLACE INTO deployments (spec_id, cluster_id, change_id) VALUES (?, ?, ?)", c.SpecID, c.ClusterID, c.ID)
}

// AppliedTo lists the names under which a spec was last applied to each of its clusters.
func (r Reader) AppliedTo(ctx context.Context, specID int64) ([]string, error) {
	return all(ctx, r, single[string], "SELECT c.cluster FROM deployments d JOIN changes c ON c.id = d.change_id WHERE d.spec_id = ? ORDER BY 1", specID)
}

// InForceOn adds to AppliedTo a name for each cluster, other than that of except, where the spec only owns something, from a failed change or a move.
func (r Reader) InForceOn(ctx context.Context, specID int64, except string) ([]string, error) {
	return all(ctx, r, single[string], `SELECT c.cluster FROM deployments d JOIN changes c ON c.id = d.change_id WHERE d.spec_id = ?1
		UNION SELECT ifnull((SELECT cluster FROM changes WHERE spec_id = ?1 AND cluster_id = i.cluster_id AND state IN ('applying', 'failed') ORDER BY id DESC LIMIT 1), min(name))
		FROM cluster_ids i WHERE EXISTS (SELECT 1 FROM ownership WHERE spec_id = ?1 AND cluster_id = i.cluster_id)
			AND NOT EXISTS (SELECT 1 FROM deployments WHERE spec_id = ?1 AND cluster_id = i.cluster_id)
			AND i.cluster_id NOT IN (SELECT cluster_id FROM cluster_ids WHERE name = ?2) GROUP BY i.cluster_id ORDER BY 1`, specID, except)
}
