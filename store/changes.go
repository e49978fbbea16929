package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
)

// State is where a change is in its life.
type State string

// The states. StateApproved is never stored: it is an open change that has the approvals that
// its cluster needs now, so a change to the configuration can't leave it wrong.
const (
	StateOpen      State = "open"
	StateApproved  State = "approved"
	StateApplying  State = "applying"
	StateApplied   State = "applied"
	StateFailed    State = "failed"
	StateStale     State = "stale"
	StateRejected  State = "rejected"
	StateWithdrawn State = "withdrawn"
)

// Pending reports whether the change can still be reviewed and applied.
func (s State) Pending() bool {
	return s == StateOpen || s == StateApproved
}

// Change is a proposed plan, without the plan itself.
type Change struct {
	ID       int64
	SpecID   int64
	Spec     string
	Revision int
	// Base is the revision that was last applied to the cluster when this was proposed, or 0.
	Base      int
	Cluster   string
	ClusterID string
	AuthorID  int64
	Author    string
	Reason    string
	CreatedAt time.Time
	UpdatedAt time.Time
	State     State
	Digest    string
	Steps     int
	Blocked   bool
	Counts    plan.Counts
	Options   plan.Options
	// Applier is who pressed Apply.
	Applier Origin
	// Prefix is what all the names that it touches start with.
	Prefix string
	// ReviewedAs is a name of its cluster that was stricter than Cluster when it was proposed, or empty.
	ReviewedAs string
	// Emergency is why it was applied without its approvals, and Reviewer is who has reviewed it since.
	Emergency, Reviewer string
	// Widened are the streams that it makes or widens.
	Widened []kafka.Stream
	// Losses are its plan's. They are nil if it was proposed before they were stored.
	Losses []plan.RecordLoss
	// Request is what a change without a spec asks for, and Elsewhere is what any change touches on other clusters.
	Request   plan.Request
	Elsewhere []plan.Reach

	// Approvers and Needed are the approvals that count, and how many the cluster asks for.
	// They depend on the configuration, so the changes service fills them in.
	Approvers []string
	Needed    int
	// WhyMore is set where a policy asks for more than the cluster otherwise does.
	WhyMore string
}

// HasSpec tells a revision of a spec from what a form has requested.
func (c Change) HasSpec() bool {
	return c.Request.Form == ""
}

// Object names the spec, or what the request is about.
func (c Change) Object() string {
	return cmp.Or(c.Request.Name, c.Spec)
}

// About says what was proposed.
func (c Change) About() string {
	if !c.HasSpec() {
		return c.Request.String()
	}
	return fmt.Sprintf("revision %d of %s", c.Revision, c.Spec)
}

const selectChanges = `SELECT c.id, ifnull(c.spec_id, 0), ifnull(specs.name, ''), ifnull(c.revision, 0), c.base, c.cluster, c.cluster_id, c.author_id, author.name, c.reason,
		c.created_at, c.updated_at, c.state, c.digest, c.steps, c.blocked, c.counts, c.options, ifnull(applier.name, ''), c.applied_via, c.applied_from,
		c.prefix, c.reviewed_as, c.emergency, ifnull(reviewer.name, ''), c.widened, c.request, c.elsewhere, c.losses
	FROM changes c LEFT JOIN specs ON specs.id = c.spec_id JOIN people author ON author.id = c.author_id
		LEFT JOIN people applier ON applier.id = c.applier_id LEFT JOIN people reviewer ON reviewer.id = c.reviewer_id`

func changeColumns(c *Change) []any {
	return []any{
		&c.ID, &c.SpecID, &c.Spec, &c.Revision, &c.Base, &c.Cluster, &c.ClusterID, &c.AuthorID, &c.Author, &c.Reason,
		micros{&c.CreatedAt}, micros{&c.UpdatedAt}, &c.State, &c.Digest, &c.Steps, &c.Blocked, fromJSON(&c.Counts), fromJSON(&c.Options),
		&c.Applier.Actor, &c.Applier.Via, &c.Applier.Address, &c.Prefix, &c.ReviewedAs, &c.Emergency, &c.Reviewer, fromJSON(&c.Widened),
		fromJSON(&c.Request), fromJSON(&c.Elsewhere), fromJSON(&c.Losses),
	}
}

// Change finds a change.
func (r Reader) Change(ctx context.Context, id int64) (Change, error) {
	return one(ctx, r, changeColumns, selectChanges+" WHERE c.id = ?", id)
}

// ChangeFilter picks changes. A zero field picks all.
type ChangeFilter struct {
	States    []State
	Spec      string
	Cluster   string
	ClusterID string
	// About picks the changes without a spec that have its Kind and Name.
	About plan.Request
	// Text is part of the reason or the request, or of the name of the spec or the author.
	Text     string
	AuthorID int64
	// Since is the earliest time of the last change of state.
	Since time.Time
	ID    int64
	// SinceApplied picks changes that ended after their spec was last applied to their cluster.
	SinceApplied bool
	// Actionable leaves out changes that found nothing to do.
	Actionable bool
	// Stuck picks changes that can't go on, unless their spec or their object has been proposed to their cluster again.
	Stuck bool
	// InDoubt picks changes of specs that have a step whose result isn't known, or is provisional. No read settles a password.
	InDoubt bool
	// Emergency picks emergency applies, and Unreviewed those that nobody has reviewed since.
	Emergency, Unreviewed bool
	// Under leaves out most changes that have a name outside these prefixes, and none of the others.
	Under []string
	Below int64
	Limit int
}

// Changes lists changes, newest first.
func (r Reader) Changes(ctx context.Context, f ChangeFilter) ([]Change, error) {
	var c conditions
	c.addIf(len(f.States) > 0, "c.state IN (SELECT value FROM json_each(?))", toJSON(f.States))
	c.addIf(f.Spec != "", "specs.name = ?", f.Spec)
	c.addIf(f.Cluster != "", "c.cluster = ?", f.Cluster)
	c.addIf(f.ClusterID != "", "c.cluster_id = ?", f.ClusterID)
	c.addIf(f.Text != "", "instr(lower(c.reason || ' ' || ifnull(specs.name, (c.request ->> 'form') || ' ' || (c.request ->> 'name')) || ' ' || author.name), lower(?))", f.Text)
	c.addIf(f.About.Name != "", "c.spec_id IS NULL AND c.request ->> 'kind' = ? AND c.request ->> 'name' = ?", f.About.Kind, f.About.Name)
	c.addIf(f.ID != 0, "c.id = ?", f.ID)
	c.addIf(f.AuthorID != 0, "c.author_id = ?", f.AuthorID)
	c.addIf(!f.Since.IsZero(), "c.updated_at >= ?", f.Since.UnixMicro())
	c.addIf(f.SinceApplied, `NOT EXISTS (SELECT 1 FROM deployments d JOIN changes last ON last.id = d.change_id
		WHERE d.spec_id = c.spec_id AND d.cluster_id = c.cluster_id AND last.updated_at > c.updated_at)`)
	c.addIf(f.Actionable, "(c.steps > 0 OR c.blocked)")
	c.addIf(f.Stuck, `c.state IN ('open', 'failed', 'stale', 'rejected') AND (c.state <> 'open' OR c.blocked) AND specs.archived IS NOT TRUE AND NOT EXISTS
		(SELECT 1 FROM changes later WHERE later.spec_id IS c.spec_id AND later.cluster_id = c.cluster_id AND later.id > c.id
			AND later.request ->> 'kind' IS c.request ->> 'kind' AND later.request ->> 'name' IS c.request ->> 'name')`)
	c.addIf(f.InDoubt, "c.spec_id IS NOT NULL AND c.id IN (SELECT change_id FROM journal WHERE unsettled)")
	c.addIf(f.Emergency || f.Unreviewed, "c.emergency <> ''")
	c.addIf(f.Unreviewed, "c.reviewer_id IS NULL")
	c.addIf(len(f.Under) > 0 && !slices.Contains(f.Under, grants.All), "c.id IN ("+meeting+")", toJSON(f.Under), toJSON(startsOf(f.Under)))
	c.addIf(f.Below > 0, "c.id < ?", f.Below)
	if f.Limit == 0 {
		f.Limit = -1
	}
	return all(ctx, r, changeColumns, selectChanges+c.where()+" ORDER BY c.id DESC"+limitTo, append(c.args, f.Limit)...)
}

// Plan is the plan of a change, as it was proposed.
func (r Reader) Plan(ctx context.Context, changeID int64) (*plan.Plan, error) {
	p, err := one(ctx, r, func(p *plan.Plan) []any { return []any{fromJSON(p)} }, "SELECT plan FROM plans WHERE change_id = ?", changeID)
	return &p, err
}

// Reaches finds changes with only what says who may read them: ID, SpecID, Cluster, ReviewedAs, Prefix and Elsewhere.
func (r Reader) Reaches(ctx context.Context, ids []int64) ([]Change, error) {
	return all(ctx, r, func(c *Change) []any {
		return []any{&c.ID, &c.SpecID, &c.Cluster, &c.ReviewedAs, &c.Prefix, fromJSON(&c.Elsewhere)}
	},
		"SELECT id, ifnull(spec_id, 0), cluster, reviewed_as, prefix, elsewhere FROM changes WHERE id IN (SELECT value FROM json_each(?))", toJSON(ids))
}

// meeting has the ids of the changes whose shared prefix starts with one of some prefixes, or is the start of one.
const meeting = `SELECT changes.id FROM json_each(?) wanted CROSS JOIN changes INDEXED BY changes_by_prefix
	WHERE changes.prefix >= wanted.value AND changes.prefix < wanted.value || ` + afterAll + `
	UNION SELECT id FROM changes INDEXED BY changes_by_prefix WHERE prefix IN (SELECT value FROM json_each(?))`

// ChangesUnder lists the changes that ChangeFilter.Under keeps.
func (r Reader) ChangesUnder(ctx context.Context, prefixes []string) ([]int64, error) {
	return all(ctx, r, single[int64], meeting, toJSON(prefixes), toJSON(startsOf(prefixes)))
}

// startsOf lists every shorter text that one of some starts with.
func startsOf(texts []string) (starts []string) {
	for _, text := range texts {
		for end := range text {
			starts = append(starts, text[:end])
		}
	}
	return starts
}

var errUncovered = errors.New("a name is not covered")

// Covers reports whether every name that a change touches is among some names.
func (r Reader) Covers(ctx context.Context, names grants.Names, c Change) (bool, error) {
	// The shared prefix settles most, with no query.
	if covered := names.Cover(c.Prefix); covered || !names.Meet(c.Prefix) {
		return covered, nil
	}
	err := each(ctx, r, single[string], func(name string) error {
		if !names.Cover(name) {
			return errUncovered
		}
		return nil
	}, "SELECT name FROM change_names WHERE change_id = ?", c.ID)
	if errors.Is(err, errUncovered) {
		return false, nil
	}
	return err == nil, err
}

// Sees reports whether rights cover every step of a change, under either name of its cluster, and what it touches elsewhere.
func (r Reader) Sees(ctx context.Context, rights grants.Rights, c Change) (bool, error) {
	for _, reach := range c.Elsewhere {
		if !rights.On(grants.Viewer, reach.Cluster).CoverEach(reach.Names) {
			return false, nil
		}
	}
	covered, err := r.Covers(ctx, rights.On(grants.Viewer, c.Cluster), c)
	if covered || err != nil || c.ReviewedAs == "" {
		return covered, err
	}
	return r.Covers(ctx, rights.On(grants.Viewer, c.ReviewedAs), c)
}

// AddChange stores an open change with its plan and the names that it touches, which are distinct and at least one.
func (t *Tx) AddChange(ctx context.Context, c Change, p *plan.Plan, names []string) (int64, error) {
	id, err := t.insert(ctx, `INSERT INTO changes
		(spec_id, revision, base, cluster, cluster_id, author_id, reason, created_at, updated_at, state, digest, steps, blocked, counts, options, prefix, reviewed_as, widened,
			request, elsewhere, losses)
		VALUES (nullif(?, 0), nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		c.SpecID, c.Revision, c.Base, c.Cluster, p.ClusterID, c.AuthorID, c.Reason, t.Now.UnixMicro(), t.Now.UnixMicro(), StateOpen,
		p.Digest, len(p.Steps), p.Blocked(), toJSON(c.Counts), toJSON(c.Options), grants.CommonPrefix(names), c.ReviewedAs, toJSON(p.Widened()),
		toJSON(c.Request), toJSON(c.Elsewhere), toJSON(p.Losses))
	if err == nil {
		err = t.run(ctx, "INSERT INTO change_names (change_id, name) SELECT ?, value FROM json_each(?)", id, toJSON(names))
	}
	if err != nil {
		return 0, err
	}
	return id, t.run(ctx, "INSERT INTO plans (change_id, plan) VALUES (?, ?)", id, toJSON(p))
}

// SetFindings replaces a stored plan's findings, and when their facts were read. Its steps and its digest stay.
func (t *Tx) SetFindings(ctx context.Context, id int64, p *plan.Plan) error {
	return t.run(ctx, "UPDATE plans SET plan = json_set(plan, '$.findings', json(?), '$.facts_at', json(?)) WHERE change_id = ?", toJSON(p.Findings), toJSON(p.FactsAt), id)
}

// SetState moves a change on.
func (t *Tx) SetState(ctx context.Context, id int64, state State) error {
	return t.run(ctx, "UPDATE changes SET state = ?, updated_at = ? WHERE id = ?", state, t.Now.UnixMicro(), id)
}

// SetApplier records who pressed Apply.
func (t *Tx) SetApplier(ctx context.Context, id, personID int64, origin Origin) error {
	return t.run(ctx, "UPDATE changes SET applier_id = ?, applied_via = ?, applied_from = ? WHERE id = ?", personID, origin.Via, origin.Address, id)
}

// SetEmergency marks a change as applied without its approvals.
func (t *Tx) SetEmergency(ctx context.Context, id int64, reason string) error {
	return t.run(ctx, "UPDATE changes SET emergency = ? WHERE id = ?", reason, id)
}

// SetReviewer records who has reviewed an emergency apply.
func (t *Tx) SetReviewer(ctx context.Context, id, personID int64) error {
	return t.run(ctx, "UPDATE changes SET reviewer_id = ? WHERE id = ?", personID, id)
}
