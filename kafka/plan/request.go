package plan

import (
	"fmt"

	"kastellan/kafka"
)

// Form is a kind of change that has no spec.
type Form string

// The forms.
const (
	CutOverForm   Form = "cut-over"
	ReopeningForm Form = "reopening"
)

// Request is what a change without a spec asks for: all that is needed to plan it again. Its JSON is stored.
type Request struct {
	Form Form `json:"form,omitempty"`
	// Kind and Name are the object that it is about.
	Kind Kind   `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	// SourceLost asks for a cut-over that doesn't contact the source.
	SourceLost bool `json:"source_lost,omitempty"`
	// Cluster and Options are for a credential.
	Cluster string             `json:"cluster,omitempty"`
	Options *CredentialOptions `json:"options,omitempty"`
	// Group is for a reset or a deletion of one, with Cluster.
	Group *GroupOptions `json:"group,omitempty"`
}

func (r Request) String() string {
	if r.AboutCredential() {
		return fmt.Sprintf("the %s of %s", r.Form, credentialInWords(r.Kind, r.Name, r.MakesToken()))
	}
	if r.AboutGroup() {
		return r.groupInWords()
	}
	words := fmt.Sprintf("the %s of %s %s", r.Form, r.Kind, kafka.Visible(r.Name))
	if r.SourceLost {
		words += " without its source"
	}
	return words
}

// CallsCluster reports whether each of the request's steps is one call to the cluster that it names.
func (r Request) CallsCluster() bool {
	return r.AboutCredential() || r.AboutGroup()
}

// Reach is names on another cluster than a change's own. That cluster's grants and approvals hold for the change too.
type Reach struct {
	Cluster   string   `json:"cluster"`
	ClusterID string   `json:"cluster_id"`
	Names     []string `json:"names"`
}

// Of makes the plan of a change without a spec. Basis enters the digest as a revision does.
func Of(clusterID, basis string, steps []Step, findings kafka.Findings) *Plan {
	return &Plan{ClusterID: clusterID, Digest: digest(clusterID, basis, steps), Steps: steps, Findings: findings.WorstFirst()}
}

// ownDiff shows a step of a change without a spec by its fields alone.
func (s Step) ownDiff() TopicDiff {
	diff := TopicDiff{Name: s.Name, Verdict: Changed}
	for _, field := range s.Fields {
		diff.Rows = append(diff.Rows, FieldRow{field, fieldVerdict(field)})
	}
	return diff
}

func (p *Plan) groupDiffs() (diffs []GroupDiff) {
	for _, step := range p.Steps {
		if step.Kind == KindGroup {
			diff := step.ownDiff()
			diff.Verdict = step.verdict()
			diffs = append(diffs, diff)
		}
	}
	return diffs
}
