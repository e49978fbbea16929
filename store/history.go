package store

import (
	"context"
	"encoding/json"
	"time"

	"kastellan/kafka/plan"
)

// MarkSource is what a mark points at. Of marks with one time, the higher source counts as the later.
type MarkSource int

// The sources.
const (
	MarkRevision MarkSource = iota + 1
	MarkEntry
	MarkChange
)

// Mark files a revision, an audit entry or a change under an object's key.
type Mark struct {
	Key, ClusterID string
	Source         MarkSource
	// Ref is the id of the spec, the entry or the change, and Number is the revision's.
	Ref    int64
	Number int
	At     time.Time
	// Excerpt is the part that is about the key, so that a page reads no plan and parses no text.
	Excerpt json.RawMessage
}

// AddMarks leaves out those that are there already, as after a stop halfway through a revision.
func (t *Tx) AddMarks(ctx context.Context, marks []Mark) error {
	for _, m := range marks {
		err := t.run(ctx, "INSERT OR IGNORE INTO history (key, cluster_id, source, ref, number, at, excerpt) VALUES (?, ?, ?, ?, ?, ?, ?)",
			m.Key, m.ClusterID, m.Source, m.Ref, m.Number, m.At.UnixMicro(), string(m.Excerpt))
		if err != nil {
			return err
		}
	}
	return nil
}

// Backlog is what the index lacks of a source: all after Last, up to Newest. Only revisions have a SpecID.
type Backlog struct {
	Source               MarkSource
	SpecID, Last, Newest int64
}

// Backlogs lists those of a source that aren't empty.
func (r Reader) Backlogs(ctx context.Context, source MarkSource) ([]Backlog, error) {
	newest := map[MarkSource]string{
		MarkRevision: "SELECT id AS spec_id, (SELECT max(number) FROM revisions WHERE spec_id = specs.id) AS newest FROM specs",
		MarkEntry:    "SELECT 0 AS spec_id, max(id) AS newest FROM audit",
		MarkChange:   "SELECT 0 AS spec_id, max(id) AS newest FROM changes",
	}[source]
	return all(ctx, r, func(b *Backlog) []any { return []any{&b.Source, &b.SpecID, &b.Last, &b.Newest} },
		"SELECT ?1, n.spec_id, ifnull(last, 0), newest FROM ("+newest+`) n
		LEFT JOIN history_progress p ON p.source = ?1 AND p.spec_id = n.spec_id WHERE newest > ifnull(last, 0)`, source)
}

// SetProgress records a backlog's Last.
func (t *Tx) SetProgress(ctx context.Context, b Backlog) error {
	return t.run(ctx, "INSERT OR REPLACE INTO history_progress (source, spec_id, last) VALUES (?, ?, ?)", b.Source, b.SpecID, b.Last)
}

// Place is where a moment is in a timeline. The zero value is before the newest.
type Place struct {
	Micros int64
	Source MarkSource
	Mark   int64
}

// Moment is a revision, an audit entry or a change, with its marks under some keys.
type Moment struct {
	Place
	Ref    int64
	Number int
	Marks  []int64
}

// Moments lists what is filed under some keys for a cluster, newest first, from the one after a place. A change is where it last moved on.
func (r Reader) Moments(ctx context.Context, keys []string, clusterID string, after Place, limit int) ([]Moment, error) {
	return all(ctx, r, func(m *Moment) []any {
		return []any{&m.Micros, &m.Source, &m.Mark, &m.Ref, &m.Number, fromJSON(&m.Marks)}
	}, `SELECT max(ifnull(c.updated_at, h.at)) AS time, h.source, min(h.id) AS mark, h.ref, h.number, json_group_array(h.id)
		FROM history h LEFT JOIN changes c ON h.source = ?1 AND c.id = h.ref
		WHERE h.key IN (SELECT value FROM json_each(?2)) AND h.cluster_id IN ('', ?3)
		GROUP BY h.source, h.ref, h.number HAVING ?4 = 0 OR (time, h.source, mark) < (?4, ?5, ?6)
		ORDER BY time DESC, h.source DESC, mark DESC`+limitTo, MarkChange, toJSON(keys), clusterID, after.Micros, after.Source, after.Mark, limit)
}

// Excerpts joins the lists that the marks of a moment hold.
func Excerpts[T any](ctx context.Context, r Reader, moment Moment) ([]T, error) {
	var joined []T
	err := each(ctx, r, func(list *[]T) []any { return []any{fromJSON(list)} }, func(list []T) error {
		joined = append(joined, list...)
		return nil
	}, "SELECT excerpt FROM history WHERE id IN (SELECT value FROM json_each(?))", toJSON(moment.Marks))
	return joined, err
}

// EntriesBetween lists the audit entries after one id and up to another that aren't refusals, nor the steps and stages of a change.
func (r Reader) EntriesBetween(ctx context.Context, after, upTo int64) ([]Entry, error) {
	return all(ctx, r, entryColumns, "SELECT "+entryFields+` FROM audit NOT INDEXED WHERE id > ? AND id <= ? AND outcome <> ? AND cluster <> ''
		AND action NOT LIKE 'change.%' AND (change_id = 0 OR via = 'console' OR action = 'secret.collect') ORDER BY id`, after, upTo, OutcomeRefused)
}

// Entry finds an audit entry.
func (r Reader) Entry(ctx context.Context, id int64) (Entry, error) {
	return one(ctx, r, entryColumns, "SELECT "+entryFields+" FROM audit WHERE id = ?", id)
}

// RevisionOf finds a revision by its spec's id.
func (r Reader) RevisionOf(ctx context.Context, id RevisionID) (Revision, error) {
	return one(ctx, r, revisionColumns, selectRevisions+" WHERE r.spec_id = ? AND r.number = ?", id.SpecID, id.Number)
}

// MovePartner finds the revision that a move made together with this one, and says whether this one got the entries.
func (r Reader) MovePartner(ctx context.Context, id RevisionID) (partner RevisionID, arrived bool, err error) {
	type row struct {
		RevisionID
		arrived bool
	}
	found, err := one(ctx, r, func(r *row) []any { return []any{&r.SpecID, &r.Number, &r.arrived} },
		`SELECT from_spec_id, from_number + 1, TRUE FROM revision_details WHERE spec_id = ?1 AND number = ?2 AND from_spec_id <> 0
		UNION ALL SELECT spec_id, number, FALSE FROM revision_details WHERE from_spec_id = ?1 AND from_number = ?2 - 1`, id.SpecID, id.Number)
	return found.RevisionID, found.arrived, err
}

// MovesAfter gives the spec's first later revisions into which, and out of which, a move took entries. Each is 0 if there is none.
func (r Reader) MovesAfter(ctx context.Context, id RevisionID) (in, out int, err error) {
	found, err := one(ctx, r, func(n *[2]int) []any { return []any{&n[0], &n[1]} },
		`SELECT (SELECT ifnull(min(number), 0) FROM revision_details WHERE spec_id = ?1 AND number > ?2 AND from_spec_id <> 0),
			(SELECT ifnull(min(from_number) + 1, 0) FROM revision_details WHERE from_spec_id = ?1 AND from_number >= ?2)`, id.SpecID, id.Number)
	return found[0], found[1], err
}

// WasProposedTo reports whether a spec has ever had a change on a cluster.
func (r Reader) WasProposedTo(ctx context.Context, specID int64, clusterID string) (bool, error) {
	return one(ctx, r, single[bool], "SELECT EXISTS (SELECT 1 FROM changes WHERE spec_id = ? AND cluster_id = ?)", specID, clusterID)
}

// ClaimsOn lists who owns an object.
func (r Reader) ClaimsOn(ctx context.Context, clusterID string, object plan.Object) ([]plan.Claim, error) {
	return all(ctx, r, claimColumns, selectClaims+" AND kind = ? AND object = ? AND field = ''", clusterID, object.Kind, object.Key)
}

// ClaimsWith lists who owns the objects of a kind whose keys hold a text.
func (r Reader) ClaimsWith(ctx context.Context, clusterID string, kind plan.Kind, text string) ([]plan.Claim, error) {
	return all(ctx, r, claimColumns, selectClaims+" AND kind = ? AND field = '' AND instr(object, ?)", clusterID, kind, text)
}

// StepOutcomes has the outcomes of those of some steps that have been started.
func (r Reader) StepOutcomes(ctx context.Context, changeID int64, indexes []int) (map[int]string, error) {
	type row struct {
		index   int
		outcome string
	}
	outcomes := map[int]string{}
	err := each(ctx, r, func(r *row) []any { return []any{&r.index, &r.outcome} }, func(r row) error {
		outcomes[r.index] = r.outcome
		return nil
	}, "SELECT step, outcome FROM journal WHERE change_id = ? AND step IN (SELECT value FROM json_each(?))", changeID, toJSON(indexes))
	return outcomes, err
}
