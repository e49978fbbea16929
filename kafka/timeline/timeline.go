// Package timeline says which objects a step or a revision is about, and what it did to each. It is pure.
package timeline

import (
	"strconv"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// KindPrincipal is an object only to its history, which follows its bindings, quotas and credentials.
const KindPrincipal plan.Kind = "principal"

// Kinds lists what has a timeline.
func Kinds() []plan.Kind {
	return []plan.Kind{plan.KindTopic, KindPrincipal, plan.KindStream, plan.KindGroup, plan.KindSchema}
}

// Object is a topic, a principal, a stream, a group or a subject.
type Object struct {
	Kind plan.Kind
	Name string
}

// Key is what the object's history is filed under. Databases hold it, so it never changes.
func (o Object) Key() string {
	return string(o.Kind) + " " + o.Name
}

// Keys adds those of the prefixes and the wildcard, whose bindings hold for a topic too.
func (o Object) Keys() []string {
	if o.Kind != plan.KindTopic {
		return []string{o.Key()}
	}
	var keys []string
	for _, resource := range (kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: o.Name}).Covering() {
		keys = append(keys, resourceKey(resource))
	}
	return keys
}

func resourceKey(resource kafka.Resource) string {
	if resource.Pattern == kafka.Prefixed {
		return "prefix " + resource.Name
	}
	return Object{plan.KindTopic, resource.Name}.Key()
}

// KeysOf lists the histories that a step belongs to. Only its kind and its object count.
func KeysOf(step plan.Step) []string {
	switch {
	case step.ACL != nil && step.ACL.Type == kafka.ResourceTopic:
		return []string{Object{KindPrincipal, step.ACL.Principal}.Key(), resourceKey(step.ACL.Resource)}
	case step.ACL != nil:
		return []string{Object{KindPrincipal, step.ACL.Principal}.Key()}
	case step.Quota != nil && step.Quota.User.Name != "":
		return []string{Object{KindPrincipal, "User:" + step.Quota.User.Name}.Key()}
	case step.Quota != nil:
		return []string{Object{plan.KindQuota, step.Name}.Key()}
	case step.Group != nil:
		keys := []string{Object{plan.KindGroup, step.Name}.Key()}
		for _, topic := range step.Group.Topics {
			keys = append(keys, Object{plan.KindTopic, topic.Name}.Key())
		}
		return keys
	case step.Credential != nil:
		return []string{Object{KindPrincipal, step.Credential.Principal}.Key()}
	}
	return []string{Object{step.Kind, step.Name}.Key()}
}

// UserIn reads the user's name from a quota's entity in words. It is empty if there is none.
func UserIn(entity string) string {
	rest, found := strings.CutPrefix(entity, kafka.QuotaUser+" ")
	if !found {
		return ""
	}
	if quoted, err := strconv.QuotedPrefix(rest); err == nil && rest[0] == '"' {
		name, _ := strconv.Unquote(quoted)
		return name
	}
	name, _, _ := strings.Cut(rest, ", ")
	return name
}

// Source is where an entry comes from.
type Source string

// An operation is what was done outside a change, such as a pause.
const (
	FromRevision  Source = "revision"
	FromChange    Source = "change"
	FromDrift     Source = "drift"
	FromOperation Source = "operation"
)

// Entry is one thing that happened to an object, with only what its reader may see.
type Entry struct {
	At     time.Time `json:"time"`
	Source Source    `json:"source"`
	// Action is added, edited, dropped or moved for a revision, the state of a change, and else that of the audit log.
	Action  string `json:"action"`
	Summary string `json:"summary"`
	// Actor saved the revision, proposed the change or, where only its steps are shown, applied it.
	Actor  string `json:"actor"`
	Reason string `json:"reason,omitempty"`
	// Cluster is the name that it happened under, where that is not the one asked for.
	Cluster  string `json:"cluster,omitempty"`
	Spec     string `json:"spec,omitempty"`
	Revision int    `json:"revision,omitempty"`
	// Change is 0 if the change has steps outside the reader's grants.
	Change     int64   `json:"change,omitempty"`
	Blocked    bool    `json:"blocked,omitempty"`
	Emergency  bool    `json:"emergency,omitempty"`
	Reverts    int64   `json:"reverts,omitempty"`
	RevertedBy int64   `json:"reverted_by,omitempty"`
	Events     []Stage `json:"events,omitempty"`
	// Ends marks the deletion of the topic itself, so that all before it is about an earlier topic of that name.
	Ends        bool         `json:"ends,omitempty"`
	Differences []Difference `json:"differences"`
	// More counts the differences that were left out, past MostDifferences.
	More int `json:"more,omitempty"`
}

// MostDifferences bounds an entry, since one change can give a principal thousands of bindings.
const MostDifferences = 200

// SetDifferences keeps the first of them, and counts the rest.
func (e *Entry) SetDifferences(all []Difference) {
	kept := min(len(all), MostDifferences)
	e.Differences, e.More = append([]Difference{}, all[:kept]...), len(all)-kept
}

// Stage is a point in the life of a change.
type Stage struct {
	Person string    `json:"person"`
	At     time.Time `json:"time"`
	Kind   string    `json:"kind"`
	Text   string    `json:"text,omitempty"`
}

// Difference is what happened to one topic, binding, quota, credential or stream.
type Difference struct {
	Kind    plan.Kind    `json:"kind"`
	Name    string       `json:"name"`
	Verdict plan.Verdict `json:"verdict"`
	Fields  []plan.Field `json:"fields,omitempty"`
	// Says is set for a step of a change without a spec, and Outcome once a change has been started.
	Says    string `json:"says,omitempty"`
	Outcome string `json:"outcome,omitempty"`
}

// Page is some of an object's history, newest first.
type Page struct {
	Entries []Entry
	// Next is empty on the last page.
	Next string
	// Owners are the specs that own the object now, or a principal's bindings and quotas. HiddenOwners are outside the reader's grants.
	Owners       []string
	HiddenOwners int
	// Incomplete is set while what was stored earlier is still being indexed.
	Incomplete bool
	// Elsewhere is the destination of the stream of this name, if that is another cluster.
	Elsewhere string
}
