package store

import (
	"context"
	"slices"

	"kastellan/kafka/grants"
)

// AuditReach is the entries that may concern one person: more than they are shown, but mostly far fewer than all.
type AuditReach struct {
	Person         string
	Specs, Changes []int64
	// Scopes take the entries on their clusters whose prefix they cover.
	Scopes []grants.Scope
}

// EntriesIn lists, newest first, the ids of a reach. Of the filter it heeds only the cursor, the days and the limit.
func (r Reader) EntriesIn(ctx context.Context, reach AuditReach, f AuditFilter) ([]int64, error) {
	span, err := r.spanOf(ctx, f)
	var ids []int64
	take := func(index, clause string, args ...any) {
		if err != nil {
			return
		}
		var found []int64
		found, err = all(ctx, r, single[int64], "SELECT id FROM audit INDEXED BY "+index+" WHERE "+clause+" AND id BETWEEN ? AND ? ORDER BY id DESC"+limitTo,
			append(args, span.first, span.last, f.Limit)...)
		if len(found) == f.Limit {
			// Nothing older can be among the newest.
			span.first = found[len(found)-1]
		}
		ids = append(ids, found...)
	}
	take("audit_by_change", "change_id IN (SELECT value FROM json_each(?))", toJSON(reach.Changes))
	take("audit_by_spec", "spec_id <> 0 AND spec_id IN (SELECT value FROM json_each(?))", toJSON(reach.Specs))
	take("audit_by_object", "object = ?", reach.Person)
	const underPrefix = "cluster <> '' AND prefix >= ? AND prefix < ? || " + afterAll
	for _, scope := range reach.Scopes {
		if len(scope.Clusters) == 0 {
			take("audit_by_prefix", underPrefix, scope.Prefix, scope.Prefix)
		}
		for _, cluster := range scope.Clusters {
			if scope.Prefix == grants.All {
				take("audit_by_cluster", "cluster = ?", cluster)
			} else {
				take("audit_by_prefix", underPrefix+" AND cluster = ?", scope.Prefix, scope.Prefix, cluster)
			}
		}
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	ids = slices.Compact(ids)
	return ids[:min(len(ids), f.Limit)], err
}
