package store

import "context"

// Registry is the Schema Registry of a cluster that was added in the browser.
type Registry struct {
	Cluster string
	// URLs has commas between its addresses.
	URLs, Username string
	// Authorities and Certificate are PEM.
	Authorities, Certificate string
	// Secrets is sealed.
	Secrets []byte
}

// Registries lists them.
func (r Reader) Registries(ctx context.Context) ([]Registry, error) {
	return all(ctx, r, func(g *Registry) []any {
		return []any{&g.Cluster, &g.URLs, &g.Username, &g.Authorities, &g.Certificate, &g.Secrets}
	}, "SELECT cluster, urls, username, authorities, certificate, secrets FROM cluster_registries")
}

// SaveRegistry sets a cluster's registry.
func (t *Tx) SaveRegistry(ctx context.Context, g Registry) error {
	return t.run(ctx, "INSERT OR REPLACE INTO cluster_registries (cluster, urls, username, authorities, certificate, secrets) VALUES (?, ?, ?, ?, ?, ?)",
		g.Cluster, g.URLs, g.Username, g.Authorities, g.Certificate, g.Secrets)
}

// DeleteRegistry deletes the settings and secrets of a cluster's registry.
func (t *Tx) DeleteRegistry(ctx context.Context, cluster string) error {
	return t.run(ctx, "DELETE FROM cluster_registries WHERE cluster = ?", cluster)
}
