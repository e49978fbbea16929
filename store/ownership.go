package store

import (
	"context"

	"kastellan/kafka/plan"
)

// Specs come first in the join, as they do in the table's key.
const selectClaims = "SELECT specs.name, kind, object, field, value FROM specs CROSS JOIN ownership ON spec_id = specs.id WHERE cluster_id = ?"

func claimColumns(c *plan.Claim) []any {
	return []any{&c.Spec, (*string)(&c.Kind), &c.Key, &c.Field, &c.Value}
}

// Claims lists what every spec owns on a cluster.
func (r Reader) Claims(ctx context.Context, clusterID string) ([]plan.Claim, error) {
	return all(ctx, r, claimColumns, selectClaims+" ORDER BY specs.id", clusterID)
}

// TopicOwners maps each owned topic of a cluster to its specs.
func (r Reader) TopicOwners(ctx context.Context, clusterID string) (map[string][]string, error) {
	return r.Owners(ctx, clusterID, plan.KindTopic)
}

// Owners maps the key of each owned object of a kind to its specs.
func (r Reader) Owners(ctx context.Context, clusterID string, kind plan.Kind) (map[string][]string, error) {
	owners := map[string][]string{}
	err := each(ctx, r, claimColumns, func(c plan.Claim) error {
		owners[c.Key] = append(owners[c.Key], c.Spec)
		return nil
	}, selectClaims+" AND kind = ? AND field = '' ORDER BY specs.id", clusterID, kind)
	return owners, err
}

// Owned is an object that a spec owns on a cluster.
type Owned struct {
	ClusterID string
	plan.Object
}

// OwnedBy lists what a spec owns, on every cluster.
func (r Reader) OwnedBy(ctx context.Context, specID int64) ([]Owned, error) {
	return all(ctx, r, func(o *Owned) []any { return []any{&o.ClusterID, (*string)(&o.Kind), &o.Key} },
		"SELECT cluster_id, kind, object FROM ownership WHERE spec_id = ? AND field = '' ORDER BY cluster_id, kind, object", specID)
}

// CopyClaims gives a second spec all that the first owns of an object.
func (t *Tx) CopyClaims(ctx context.Context, object Owned, from, to int64) error {
	return t.run(ctx, `INSERT OR REPLACE INTO ownership (cluster_id, spec_id, kind, object, field, value)
		SELECT cluster_id, ?, kind, object, field, value FROM ownership WHERE spec_id = ? AND cluster_id = ? AND kind = ? AND object = ?`,
		to, from, object.ClusterID, object.Kind, object.Key)
}

// Transfer records what a step that has succeeded does to its spec's claims.
func (t *Tx) Transfer(ctx context.Context, clusterID string, specID int64, transfer plan.Transfer) error {
	const deleteClaims = "DELETE FROM ownership WHERE cluster_id = ? AND spec_id = ? AND kind = ? AND object = ?"
	if transfer.DropAll {
		if err := t.run(ctx, deleteClaims, clusterID, specID, transfer.Kind, transfer.Key); err != nil {
			return err
		}
	}
	for _, field := range transfer.Drop {
		if err := t.run(ctx, deleteClaims+" AND field = ?", clusterID, specID, transfer.Kind, transfer.Key, field); err != nil {
			return err
		}
	}
	for field, value := range transfer.Take {
		err := t.run(ctx, "INSERT OR REPLACE INTO ownership (cluster_id, spec_id, kind, object, field, value) VALUES (?, ?, ?, ?, ?, ?)",
			clusterID, specID, transfer.Kind, transfer.Key, field, value)
		if err != nil {
			return err
		}
	}
	return nil
}

// OwnsACLs reports whether a spec owns a binding on any cluster.
func (r Reader) OwnsACLs(ctx context.Context, spec string) (bool, error) {
	return r.ownsAny(ctx, spec, plan.KindACL)
}

// OwnsQuotas reports whether a spec owns a quota on any cluster.
func (r Reader) OwnsQuotas(ctx context.Context, spec string) (bool, error) {
	return r.ownsAny(ctx, spec, plan.KindQuota)
}

func (r Reader) ownsAny(ctx context.Context, spec string, kind plan.Kind) (bool, error) {
	return one(ctx, r, single[bool], "SELECT EXISTS (SELECT 1 FROM specs JOIN ownership ON spec_id = specs.id WHERE specs.name = ? AND kind = ?)", spec, kind)
}

// ACLOwners maps the keys of some bindings of a cluster to the specs that own them.
func (r Reader) ACLOwners(ctx context.Context, clusterID string, keys []string) (map[string][]string, error) {
	return r.OwnersOf(ctx, clusterID, plan.KindACL, keys)
}

// OwnersOf maps the keys of a few objects of a cluster to the specs that own them.
func (r Reader) OwnersOf(ctx context.Context, clusterID string, kind plan.Kind, keys []string) (map[string][]string, error) {
	owners := map[string][]string{}
	if len(keys) == 0 {
		return owners, nil
	}
	err := each(ctx, r, func(c *plan.Claim) []any { return []any{&c.Spec, &c.Key} }, func(c plan.Claim) error {
		owners[c.Key] = append(owners[c.Key], c.Spec)
		return nil
	}, `SELECT specs.name, object FROM ownership INDEXED BY ownership_by_object JOIN specs ON spec_id = specs.id
		WHERE cluster_id = ? AND kind = ? AND field = '' AND object IN (SELECT value FROM json_each(?)) ORDER BY specs.id`, clusterID, kind, toJSON(keys))
	return owners, err
}
