package store

import "context"

// ClusterIDs maps each cluster name to the Kafka cluster id that it last answered with.
func (r Reader) ClusterIDs(ctx context.Context) (map[string]string, error) {
	type row struct{ name, id string }
	ids := map[string]string{}
	err := each(ctx, r, func(r *row) []any { return []any{&r.name, &r.id} }, func(r row) error {
		ids[r.name] = r.id
		return nil
	}, "SELECT name, cluster_id FROM cluster_ids")
	return ids, err
}

// SetClusterID records the id that a name answers with.
func (t *Tx) SetClusterID(ctx context.Context, name, id string) error {
	return t.run(ctx, "INSERT OR REPLACE INTO cluster_ids (name, cluster_id) VALUES (?, ?)", name, id)
}
