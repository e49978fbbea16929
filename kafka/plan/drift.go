package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// Applied is what specs have made of a cluster. The claims say what must be there, also after a
// change that failed halfway or a move, which no one revision does.
type Applied struct {
	Claims []Claim
	// Disabled is what the last applied revisions say must not be there. These have no field.
	Disabled []Claim
}

// DisabledIn lists what a spec says must not exist.
func DisabledIn(name string, desired spec.Desired) []Claim {
	var disabled []Claim
	for _, topic := range desired.Topics {
		if topic.Disabled {
			disabled = append(disabled, Claim{Spec: name, Object: Object{KindTopic, topic.Name}})
		}
	}
	for _, binding := range desired.ACLs {
		if binding.Disabled {
			disabled = append(disabled, Claim{Spec: name, Object: Object{KindACL, binding.Key()}})
		}
	}
	for _, quota := range desired.Quotas {
		if quota.Disabled {
			disabled = append(disabled, Claim{Spec: name, Object: Object{KindQuota, quota.Key()}})
		}
	}
	for _, schema := range desired.Schemas {
		if schema.Disabled {
			disabled = append(disabled, Claim{Spec: name, Object: Object{KindSchema, schema.Subject}})
		}
	}
	return disabled
}

// Scope is what must be read of the cluster to compare it.
func (a Applied) Scope() kafka.Scope {
	var scope kafka.Scope
	for _, claims := range [][]Claim{a.Claims, a.Disabled} {
		for _, claim := range claims {
			scope.ACLs = scope.ACLs || claim.Kind == KindACL
			scope.Quotas = scope.Quotas || claim.Kind == KindQuota
			if claim.Kind == KindTopic && claim.Field == "" {
				scope.Topics = append(scope.Topics, claim.Key)
			}
		}
	}
	return scope
}

// Unread is what was applied and couldn't be compared. The zero value is nothing.
type Unread struct {
	// Principal is the login that was refused.
	Principal string `json:"principal,omitempty"`
	// Topics are sorted.
	Topics []string          `json:"topics,omitempty"`
	ACLs   kafka.ACLAccess   `json:"acls,omitempty"`
	Quotas kafka.QuotaAccess `json:"quotas,omitempty"`
	// Subjects are sorted, and Registry is why the last of them couldn't be read.
	Subjects []string `json:"subjects,omitempty"`
	Registry string   `json:"registry,omitempty"`
}

// UnreadIn is the part of a scope that a read of it didn't get.
func UnreadIn(state *kafka.State, scope kafka.Scope) Unread {
	unread := Unread{Topics: slices.Sorted(maps.Keys(state.Denied))}
	if scope.ACLs && state.ACLAccess != kafka.ACLsListed {
		unread.ACLs = state.ACLAccess
	}
	if scope.Quotas && state.QuotaAccess != kafka.QuotasListed {
		unread.Quotas = state.QuotaAccess
	}
	if unread.Any() {
		unread.Principal = state.Principal
	}
	return unread
}

// Any reports whether something is unread.
func (u Unread) Any() bool {
	return len(u.Topics) > 0 || u.ACLs != "" || u.Quotas != "" || len(u.Subjects) > 0
}

// Has reports whether an object is among it.
func (u Unread) Has(object Object) bool {
	if object.Kind == KindSchema {
		_, unread := slices.BinarySearch(u.Subjects, object.Key)
		return unread
	}
	_, denied := slices.BinarySearch(u.Topics, object.Key)
	return object.Kind == KindTopic && denied || object.Kind == KindACL && u.ACLs != "" || object.Kind == KindQuota && u.Quotas != ""
}

// DriftInput is all that a check depends on.
type DriftInput struct {
	Applied
	// State was read with Applied.Scope, and has Applied.Subjects.
	State *kafka.State
	// Earlier is what the last check found. That stands for whatever this one can't judge.
	Earlier []Drift
	// Writing are the objects that an apply may have written while the state was read.
	Writing map[Object]bool
	// Copies are the topics that streams write.
	Copies map[string]bool
}

type driftFinder struct {
	DriftInput
	unread  Unread
	earlier map[Claim]Drift
	found   []Drift
}

// FindDrift compares a cluster with what was applied to it. An object that several specs own has an item for each that it differs from.
func FindDrift(in DriftInput) ([]Drift, Unread, error) {
	f := driftFinder{DriftInput: in, unread: UnreadIn(in.State, in.Scope()), earlier: map[Claim]Drift{}}
	f.unread.addSubjects(in.State.Subjects, in.Subjects())
	for _, drift := range in.Earlier {
		f.earlier[Claim{Spec: drift.Spec, Object: drift.Object()}] = drift
	}
	owned, claimed := map[Claim][]Field{}, map[Object]bool{}
	for _, claim := range in.Claims {
		whole := Claim{Spec: claim.Spec, Object: claim.Object}
		fields := owned[whole]
		if claim.Field != "" && !kafka.IsThrottle(claim.Field) {
			fields = append(fields, Field{Name: claim.Field, Before: &Value{Text: claim.Value}})
		}
		owned[whole], claimed[claim.Object] = fields, true
	}
	for claim, fields := range owned {
		if err := f.judge(claim, fields, false); err != nil {
			return nil, Unread{}, err
		}
	}
	for _, claim := range in.Disabled {
		// A later change has made it again, or a stream has.
		if claimed[claim.Object] || claim.Kind == KindTopic && in.Copies[claim.Key] {
			continue
		}
		if err := f.judge(claim, nil, true); err != nil {
			return nil, Unread{}, err
		}
	}
	slices.SortFunc(f.found, CompareDrifts)
	return f.found, f.unread, nil
}

func (f *driftFinder) judge(claim Claim, applied []Field, disabled bool) error {
	if claim.Kind == KindStream {
		return nil
	}
	earlier, known := f.earlier[claim]
	if f.Writing[claim.Object] || f.unread.Has(claim.Object) {
		if known {
			f.found = append(f.found, earlier)
		}
		return nil
	}
	target, err := TargetOf(claim.Object)
	if err != nil {
		return fmt.Errorf("the ownership table is damaged: %w", err)
	}
	drift := Drift{Spec: claim.Spec, Target: target}
	switch exists := target.existsIn(f.State); {
	case disabled && exists:
		drift.How, drift.Fields = DriftBack, target.fieldsIn(f.State)
	case disabled:
		return nil
	case !exists:
		drift.How, drift.Fields = DriftGone, applied
	default:
		if drift.How, drift.Fields = DriftChanged, f.changedFields(target, applied, earlier); len(drift.Fields) == 0 {
			return nil
		}
	}
	// A level alone is adopted without touching the spec's text.
	if _, otherSchema := drift.field(SchemaID); target.Kind == KindSchema && drift.How != DriftGone && (otherSchema || drift.HasNewVersion()) {
		drift.Latest = new(f.State.Subjects.ByName[target.Name].Latest)
	}
	slices.SortFunc(drift.Fields, func(a, b Field) int { return fieldOrder(a.Name, b.Name) })
	f.found = append(f.found, drift)
	return nil
}

func (f *driftFinder) changedFields(target Target, applied []Field, earlier Drift) (changed []Field) {
	for _, field := range applied {
		if live := f.State.Topics[target.Name]; field.Name == spec.ReplicationFactor && (live.Reassigning || live.MayBeReassigning) {
			if was, drifted := earlier.field(field.Name); drifted && earlier.How == DriftChanged {
				changed = append(changed, was)
			}
		} else if field.After = target.valueIn(f.State, field.Name); !isSetTo(field.Name, field.After, field.Before.Text) {
			changed = append(changed, field)
		}
	}
	return changed
}

// isSetTo doesn't count a value that is only inherited, which the broker's next change would take along.
func isSetTo(name string, live *Value, text string) bool {
	return live != nil && !live.Inherited && SameValue(name, live.Text, text)
}

// CompareDrifts orders items by spec, and then as a diff does.
func CompareDrifts(a, b Drift) int {
	return cmp.Or(cmp.Compare(a.Spec, b.Spec), compareTargets(a.Target, b.Target))
}
