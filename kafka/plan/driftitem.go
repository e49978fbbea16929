package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// Target is a topic, a binding, a quota or a subject, named as a step on it would be.
type Target struct {
	Kind  Kind               `json:"kind"`
	Name  string             `json:"name"`
	ACL   *kafka.ACL         `json:"acl,omitempty"`
	Quota *kafka.QuotaEntity `json:"quota,omitempty"`
}

func aclTarget(acl kafka.ACL) Target {
	return Target{Kind: KindACL, Name: acl.String(), ACL: &acl}
}

func quotaTarget(entity kafka.QuotaEntity) Target {
	return Target{Kind: KindQuota, Name: entity.String(), Quota: &entity}
}

// TargetOf reverses Target.Object.
func TargetOf(object Object) (Target, error) {
	switch object.Kind {
	case KindACL:
		acl, err := kafka.ParseACLKey(object.Key)
		return aclTarget(acl), err
	case KindQuota:
		entity, err := kafka.ParseQuotaKey(object.Key)
		return quotaTarget(entity), err
	default:
		return Target{Kind: object.Kind, Name: object.Key}, nil
	}
}

func (t Target) step() Step {
	return Step{Action: Release, Kind: t.Kind, Name: t.Name, ACL: t.ACL, Quota: t.Quota}
}

// Object is its name in the ownership table.
func (t Target) Object() Object { return t.step().Transfer().Object }

// Subject is as a step's.
func (t Target) Subject() string { return t.step().Subject() }

// Needs is the name that a person's grants must cover to see it.
func (t Target) Needs() string { return t.step().Needs() }

// ID stands for its kind and name in an address or a form, which a name may not survive.
func (t Target) ID() string {
	sum := sha256.Sum256([]byte(string(t.Kind) + " " + t.Name))
	return hex.EncodeToString(sum[:8])
}

func (t Target) String() string {
	switch t.Kind {
	case KindACL:
		return "ACL " + t.Name
	case KindQuota:
		return "the quota of " + t.Name
	case KindSchema:
		return "subject " + kafka.Visible(t.Name)
	default:
		return string(t.Kind) + " " + t.Name
	}
}

func compareTargets(a, b Target) int {
	if a.ACL != nil && b.ACL != nil {
		return kafka.CompareACLs(*a.ACL, *b.ACL)
	}
	rank := func(kind Kind) int { return slices.Index([]Kind{KindTopic, KindACL, KindQuota, KindSchema}, kind) }
	return cmp.Or(cmp.Compare(rank(a.Kind), rank(b.Kind)), cmp.Compare(a.Name, b.Name))
}

func (t Target) existsIn(state *kafka.State) bool {
	switch t.Kind {
	case KindACL:
		return state.ACLs[*t.ACL]
	case KindQuota:
		return len(state.Quotas[*t.Quota]) > 0
	case KindSchema:
		return state.Subjects.ByName[t.Name].Version() > 0
	default:
		_, exists := state.Topics[t.Name]
		return exists
	}
}

func (t Target) valueIn(state *kafka.State, field string) *Value {
	if t.Kind == KindQuota {
		return quotaValue(state.Quotas[*t.Quota], kafka.QuotaKey(field))
	}
	if t.Kind == KindSchema {
		return subjectValue(state.Subjects, t.Name, field)
	}
	return liveValue(state.Topics[t.Name], field)
}

// fieldsIn lists what is set on it, as the After of each field. Throttles are left out.
func (t Target) fieldsIn(state *kafka.State) (fields []Field) {
	var names []string
	switch t.Kind {
	case KindQuota:
		for _, key := range state.Quotas[*t.Quota].Keys() {
			names = append(names, string(key))
		}
	case KindSchema:
		if names = []string{SchemaVersion, SchemaID}; state.Subjects.ByName[t.Name].Level != "" {
			names = append(names, spec.Compatibility)
		}
	case KindTopic:
		names = append(names, spec.Partitions, spec.ReplicationFactor)
		names = append(names, slices.DeleteFunc(sortedFields(state.Topics[t.Name].Overrides), kafka.IsThrottle)...)
	default:
	}
	for _, name := range names {
		fields = append(fields, Field{Name: name, After: t.valueIn(state, name)})
	}
	return fields
}

// DriftKind is how an object has drifted.
type DriftKind string

// Back is an object that exists although its spec disables it.
const (
	DriftChanged DriftKind = "changed"
	DriftGone    DriftKind = "gone"
	DriftBack    DriftKind = "back"
)

// Drift is an object that is no longer as a spec applied it. Its JSON is stored, without the spec, which can be renamed.
type Drift struct {
	Spec string `json:"-"`
	Target
	How DriftKind `json:"how"`
	// Fields have the applied value as Before, and the live one as After.
	Fields []Field `json:"fields,omitempty"`
	// Latest is the live schema of a subject whose version has drifted.
	Latest *kafka.Schema `json:"latest,omitempty"`
}

func (d Drift) field(name string) (Field, bool) { return fieldNamed(d.Fields, name) }

// AddsTo reports whether the item tells of something that was done to the cluster since an earlier one.
func (d Drift) AddsTo(earlier Drift) bool {
	if d.How != earlier.How || d.How != DriftChanged {
		return d.How != earlier.How
	}
	return slices.ContainsFunc(d.Fields, func(field Field) bool {
		was, known := earlier.field(field.Name)
		return !known || !sameOverride(field.Name, was.After, field.After)
	})
}

// sameOverride takes all that isn't set on the object for the same.
func sameOverride(name string, a, b *Value) bool {
	if a == nil || a.Inherited {
		return b == nil || b.Inherited
	}
	return isSetTo(name, b, a.Text)
}

// String says what has happened, and names no spec.
func (d Drift) String() string {
	switch d.How {
	case DriftGone:
		return d.Target.String() + " is gone"
	case DriftBack:
		return d.Target.String() + " is back, although it is disabled"
	default:
		return d.Target.String() + " has changed: " + fieldChanges(d.Fields)
	}
}
