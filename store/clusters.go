package store

import (
	"context"
	"database/sql"
)

// ClusterIDs maps each cluster name to the Kafka cluster id that it stands for.
func (r Reader) ClusterIDs(ctx context.Context) (map[string]string, error) {
	type row struct{ name, id string }
	ids := map[string]string{}
	err := each(ctx, r, func(r *row) []any { return []any{&r.name, &r.id} }, func(r row) error {
		ids[r.name] = r.id
		return nil
	}, "SELECT name, cluster_id FROM cluster_ids")
	return ids, err
}

// SetClusterID records the id that a name stands for.
func (t *Tx) SetClusterID(ctx context.Context, name, id string) error {
	return t.run(ctx, "INSERT OR REPLACE INTO cluster_ids (name, cluster_id) VALUES (?, ?)", name, id)
}

// Cluster is a cluster that was added in the browser.
type Cluster struct {
	Name string
	// Properties has no secret. Secrets is sealed.
	Properties string
	Secrets    []byte
	Approvals  int
	// LowerBy, if set, has asked for the approvals to be LowerTo.
	LowerBy string
	LowerTo int
	// SuperUsers and AllowEveryone are the authorizer's settings as a broker's file has them, or empty where nobody has said.
	SuperUsers, AllowEveryone string
}

// Clusters lists them in the order in which they were added.
func (r Reader) Clusters(ctx context.Context) ([]Cluster, error) {
	return all(ctx, r, func(c *Cluster) []any {
		return []any{&c.Name, &c.Properties, &c.Secrets, &c.Approvals, &c.LowerBy, &c.LowerTo, &c.SuperUsers, &c.AllowEveryone}
	}, `SELECT c.name, properties, secrets, approvals, ifnull(people.name, ''), lower_to, super_users, allow_everyone
		FROM clusters c LEFT JOIN people ON people.id = lower_by ORDER BY c.id`)
}

// SaveCluster adds a cluster, or replaces the one of that name.
func (t *Tx) SaveCluster(ctx context.Context, c Cluster) error {
	return t.run(ctx, `INSERT INTO clusters (name, properties, secrets, approvals, lower_to, lower_by)
		VALUES (?, ?, ?, ?, ?, (SELECT id FROM people WHERE name = ?))
		ON CONFLICT (name) DO UPDATE SET (properties, secrets, approvals, lower_to, lower_by) =
			(excluded.properties, excluded.secrets, excluded.approvals, excluded.lower_to, excluded.lower_by)`,
		c.Name, c.Properties, c.Secrets, c.Approvals, c.LowerTo, sql.NullString{String: c.LowerBy, Valid: c.LowerBy != ""})
}

// SetAuthorizer stores a cluster's SuperUsers and AllowEveryone, which SaveCluster leaves as they are.
func (t *Tx) SetAuthorizer(ctx context.Context, c Cluster) error {
	return t.run(ctx, "UPDATE clusters SET super_users = ?, allow_everyone = ? WHERE name = ?", c.SuperUsers, c.AllowEveryone, c.Name)
}

// DeleteCluster deletes a cluster's settings and secrets.
func (t *Tx) DeleteCluster(ctx context.Context, name string) error {
	return t.run(ctx, "DELETE FROM clusters WHERE name = ?", name)
}

// FormerName is a name that no longer stands for a cluster, with the approvals that it asked for.
type FormerName struct {
	ClusterID, Name string
	Approvals       int
}

// FormerNames lists them.
func (r Reader) FormerNames(ctx context.Context) ([]FormerName, error) {
	return all(ctx, r, func(f *FormerName) []any { return []any{&f.ClusterID, &f.Name, &f.Approvals} },
		"SELECT cluster_id, name, approvals FROM former_names")
}

// AddFormerName never lowers what the name asked for at an earlier time.
func (t *Tx) AddFormerName(ctx context.Context, f FormerName) error {
	return t.run(ctx, `INSERT INTO former_names (cluster_id, name, approvals) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET approvals = max(approvals, excluded.approvals)`, f.ClusterID, f.Name, f.Approvals)
}

// LowerFormerNames caps what a cluster's former names ask for.
func (t *Tx) LowerFormerNames(ctx context.Context, clusterID string, approvals int) error {
	return t.run(ctx, "UPDATE former_names SET approvals = min(approvals, ?) WHERE cluster_id = ?", approvals, clusterID)
}
