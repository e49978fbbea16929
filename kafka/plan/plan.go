// Package plan compares what a spec asks for with what a cluster holds. It is the only
// package that does, and it is pure: the same input gives the same plan.
package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// Input is all that a plan depends on.
type Input struct {
	// Spec is the spec's name, as claims have it.
	Spec string
	// Revision identifies the text, and enters the digest.
	Revision string
	Desired  spec.Desired
	// Claims are those of every spec on this cluster.
	Claims  []Claim
	State   *kafka.State
	Options Options
	// Unfinished has, by topic, the create steps of replacements that failed after their delete.
	Unfinished map[string]Step
	Streams    StreamInput
	// Logins are those that a quota should not be on by mistake.
	Logins []kafka.OwnLogin
	// Throttle is the cluster's rate for copying replicas, in bytes a second, or 0 for no limit.
	Throttle int64
	// TellsAccess is set by a caller who tells what the steps do to access, so that the plan needn't warn of it.
	TellsAccess bool
}

// Options are the choices on the change form.
type Options struct {
	// Release keeps on the cluster the overrides, ACLs, quotas and compatibility levels that the spec owns and no longer declares.
	Release bool `json:"release,omitempty"`
	// Recreate names topics with recreate: true to replace although their shape is right.
	Recreate []string `json:"recreate,omitempty"`
	// Throttle, if set, replaces the cluster's.
	Throttle *int64 `json:"throttle,omitempty"`
}

// Plan is a value that is stored, reviewed, and applied later.
type Plan struct {
	ClusterID string `json:"cluster_id"`
	// Digest covers the cluster id, the revision and the steps. Approvals are bound to it.
	Digest string `json:"digest"`
	// Steps are in the order in which they are applied.
	Steps    []Step         `json:"steps"`
	Findings kafka.Findings `json:"findings"`
	// Same is what the spec names and the cluster already has.
	Same Same `json:"same"`
	// Offers says which options would change this plan.
	Offers Options `json:"offers"`
	// Opens are the resources that lose their last ACL, where that may open them to everyone.
	Opens []string `json:"opens,omitempty"`
	// TakesOver names the streams that start afresh in a group that exists already.
	TakesOver []string `json:"takes_over,omitempty"`
	// Losses rest on live values too. They are stored with the change, whose approvals they can raise.
	Losses []RecordLoss `json:"-"`
	// Elsewhere are the subjects that it writes, on clusters that share the registry. They are stored with the change too.
	Elsewhere []Reach `json:"-"`
	// Offsets are what a step on a group came to when the plan was made.
	Offsets *OffsetMoves `json:"offsets,omitempty"`
	// FactsAt is when the facts behind the consequences among the findings were read.
	FactsAt time.Time `json:"facts_at,omitzero"`
}

// Same is the context of a diff.
type Same struct {
	// Topics has the fields that stay as they are, also for a topic that has steps.
	Topics  map[string][]Field `json:"topics,omitempty"`
	ACLs    []kafka.ACL        `json:"acls,omitempty"`
	Streams []kafka.Stream     `json:"streams,omitempty"`
	Quotas  []SameQuota        `json:"quotas,omitempty"`
	Schemas []SameSchema       `json:"schemas,omitempty"`
}

// Blocked reports whether an error finding keeps the plan from being applied.
func (p *Plan) Blocked() bool {
	return p.Findings.HasError()
}

// Destroys names the topics whose data the plan deletes.
func (p *Plan) Destroys() []string {
	var names []string
	for _, step := range p.Steps {
		if step.Destructive() {
			names = append(names, step.Name)
		}
	}
	return names
}

// Bind sets the digest of a plan that was made before its revision was stored.
func (p *Plan) Bind(revision string) {
	p.Digest = digest(p.ClusterID, revision, p.Steps)
}

// StepsDigest leaves out the revision, so it is the same for a text before and after it is saved.
// In its place are the effects that Moved minds although they change no step.
func (p *Plan) StepsDigest() string {
	return digest(p.ClusterID, fmt.Sprintf("%q %q", p.Opens, slices.Sorted(slices.Values(p.TakesOver))), p.Steps)
}

type planner struct {
	Input
	plan   Plan
	owners owners
}

// Make plans the steps that bring a cluster to what a spec asks for.
func Make(in Input) *Plan {
	p := planner{Input: in, owners: indexClaims(in.Claims, in.Spec)}
	p.plan = Plan{
		ClusterID: in.State.ClusterID,
		Steps:     []Step{},
		Findings:  slices.Clone(in.Desired.Conflicts),
		Same:      Same{Topics: map[string][]Field{}},
	}
	p.planTopics()
	p.planACLs()
	p.planQuotas()
	p.planSchemas()
	p.planStreams()
	// The planners emit steps sorted by object, which a stable sort keeps within each phase.
	slices.SortStableFunc(p.plan.Steps, func(a, b Step) int { return cmp.Compare(a.Phase(), b.Phase()) })
	p.plan.Findings = p.plan.Findings.WorstFirst()
	p.plan.Digest = digest(in.State.ClusterID, in.Revision, p.plan.Steps)
	return &p.plan
}

func (p *planner) add(step Step) {
	p.plan.Steps = append(p.plan.Steps, step)
}

func (p *planner) find(severity kafka.Severity, at kafka.Position, format string, args ...any) *kafka.Finding {
	return p.plan.Findings.Add(severity, at, format, args...)
}

func digest(clusterID, revision string, steps []Step) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q\n", clusterID, revision)
	encoder := json.NewEncoder(hash)
	for i := range steps {
		// A step is plain data and a hash takes every write, so this can't fail.
		_ = encoder.Encode(&steps[i])
	}
	return hex.EncodeToString(hash.Sum(nil))
}
