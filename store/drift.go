package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"kastellan/kafka/plan"
)

// DriftItem is drift that a check has found.
type DriftItem struct {
	plan.Drift
	SpecID int64
	// ChangedAt is when it was last seen to drift further.
	FirstSeen, ChangedAt time.Time
}

// Drift lists a cluster's items, by spec.
func (r Reader) Drift(ctx context.Context, clusterID string) ([]DriftItem, error) {
	items, err := all(ctx, r, func(i *DriftItem) []any {
		return []any{fromJSON(&i.Drift), &i.Spec, &i.SpecID, micros{&i.FirstSeen}, micros{&i.ChangedAt}}
	}, "SELECT item, specs.name, spec_id, first_seen, changed_at FROM drift JOIN specs ON specs.id = spec_id WHERE cluster_id = ?", clusterID)
	slices.SortFunc(items, func(a, b DriftItem) int { return plan.CompareDrifts(a.Drift, b.Drift) })
	return items, err
}

// CountDrift counts a cluster's items whose names start with any of some prefixes.
func (r Reader) CountDrift(ctx context.Context, clusterID string, prefixes []string) (int, error) {
	if slices.Contains(prefixes, "") {
		return one(ctx, r, single[int], "SELECT count(*) FROM drift WHERE cluster_id = ?", clusterID)
	}
	return one(ctx, r, single[int], `SELECT count(DISTINCT drift.rowid) FROM json_each(?) CROSS JOIN drift
		WHERE cluster_id = ? AND needs >= value AND needs < value || `+afterAll, toJSON(append([]string{}, prefixes...)), clusterID)
}

// PutDrift adds or replaces an item.
func (t *Tx) PutDrift(ctx context.Context, clusterID string, item DriftItem) error {
	return t.run(ctx, "INSERT OR REPLACE INTO drift (cluster_id, spec_id, kind, object, needs, first_seen, changed_at, item) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		clusterID, item.SpecID, item.Kind, item.Object().Key, item.Needs(), item.FirstSeen.UnixMicro(), item.ChangedAt.UnixMicro(), toJSON(item.Drift))
}

// DeleteDrift removes an item.
func (t *Tx) DeleteDrift(ctx context.Context, clusterID string, item DriftItem) error {
	return t.run(ctx, "DELETE FROM drift WHERE cluster_id = ? AND spec_id = ? AND kind = ? AND object = ?", clusterID, item.SpecID, item.Kind, item.Object().Key)
}

// DriftCheck is how the checks of a cluster have gone. The zero value is no check yet.
type DriftCheck struct {
	// CheckedAt is when the last one began, and Problem why it failed, if it did.
	CheckedAt time.Time
	Problem   string
	// ReadAt is when the last one that could read the cluster began, and Unread what it was refused.
	ReadAt time.Time
	Unread plan.Unread
}

// DriftCheck reads that.
func (r Reader) DriftCheck(ctx context.Context, clusterID string) (DriftCheck, error) {
	check, err := one(ctx, r, func(c *DriftCheck) []any {
		return []any{micros{&c.CheckedAt}, &c.Problem, micros{&c.ReadAt}, fromJSON(&c.Unread)}
	}, "SELECT checked_at, problem, read_at, unread FROM drift_checks WHERE cluster_id = ?", clusterID)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return check, err
}

// PassDriftCheck records a check that has read the cluster.
func (t *Tx) PassDriftCheck(ctx context.Context, clusterID string, began time.Time, unread plan.Unread) error {
	return t.run(ctx, "INSERT OR REPLACE INTO drift_checks (cluster_id, checked_at, problem, read_at, unread) VALUES (?1, ?2, '', ?2, ?3)",
		clusterID, began.UnixMicro(), toJSON(unread))
}

// FailDriftCheck records one that hasn't, and leaves what the earlier ones found.
func (t *Tx) FailDriftCheck(ctx context.Context, clusterID string, began time.Time, problem string) error {
	return t.run(ctx, `INSERT INTO drift_checks (cluster_id, checked_at, problem, unread) VALUES (?, ?, ?, '{}')
		ON CONFLICT DO UPDATE SET checked_at = excluded.checked_at, problem = excluded.problem`, clusterID, began.UnixMicro(), problem)
}

// StepID names a step of a change.
type StepID struct {
	ChangeID int64
	Index    int
}

// StepsInFlux lists the steps of specs whose write to a cluster may not have been both seen and recorded by a time, by change.
// While a change runs, which a reassignment can make hours, a step counts for as long as the cluster may lag behind it.
func (r Reader) StepsInFlux(ctx context.Context, clusterID string, since time.Time, lag time.Duration) ([]StepID, error) {
	return all(ctx, r, func(s *StepID) []any { return []any{&s.ChangeID, &s.Index} },
		`SELECT change_id, step FROM changes c CROSS JOIN journal ON change_id = c.id
		WHERE c.cluster_id = ?1 AND c.spec_id IS NOT NULL AND (c.state IN ('applying', 'failed') OR c.updated_at >= ?2)
			AND (unsettled OR finished_at >= ?2 OR (c.state = 'applying' OR c.updated_at >= ?2) AND finished_at >= ?3) ORDER BY change_id`,
		clusterID, since.UnixMicro(), since.Add(-lag).UnixMicro())
}

// AppliedBetween reports whether the apply of a spec to a cluster ended, well or not, between two times.
func (r Reader) AppliedBetween(ctx context.Context, clusterID string, from, to time.Time) (bool, error) {
	return one(ctx, r, single[bool], `SELECT EXISTS (SELECT 1 FROM changes
		WHERE cluster_id = ? AND spec_id IS NOT NULL AND state IN ('applied', 'failed') AND updated_at BETWEEN ? AND ?)`, clusterID, from.UnixMicro(), to.UnixMicro())
}
