package plan

import (
	"slices"

	"kastellan/kafka"
)

// Unmanaged is an object that no spec owns, or the values on an owned one that no spec names.
type Unmanaged struct {
	Target
	// Fields have the live values as After.
	Fields []Field
	// Partly marks an owned object, and Owners are its specs.
	Partly bool
	Owners []string
}

// FindUnmanaged lists what a cluster holds beyond what was applied. The state has the configs of the owned topics. It leaves out
// Kafka's and the console's own topics, the copies that streams write, throttles, and what is disabled, which is drift.
func FindUnmanaged(applied Applied, state *kafka.State, copies map[string]bool) []Unmanaged {
	owners, named := map[Object][]string{}, map[Claim]bool{}
	for _, claim := range applied.Claims {
		if claim.Field == "" {
			owners[claim.Object] = append(owners[claim.Object], claim.Spec)
		}
		named[Claim{Object: claim.Object, Field: claim.Field}] = true
	}
	disabled := map[Object]bool{}
	for _, claim := range applied.Disabled {
		disabled[claim.Object] = true
	}
	var found []Unmanaged
	consider := func(target Target) {
		object := target.Object()
		item := Unmanaged{Target: target, Fields: target.fieldsIn(state), Owners: owners[object], Partly: len(owners[object]) > 0}
		if item.Partly {
			item.Fields = slices.DeleteFunc(item.Fields, func(f Field) bool { return !f.IsConfig() || named[Claim{Object: object, Field: f.Name}] })
		}
		if item.Partly && len(item.Fields) > 0 || !item.Partly && !disabled[object] {
			found = append(found, item)
		}
	}
	for name, topic := range state.Topics {
		if !topic.IsSystem() && !copies[name] {
			consider(Target{Kind: KindTopic, Name: name})
		}
	}
	for acl := range state.ACLs {
		consider(aclTarget(acl))
	}
	for entity := range state.Quotas {
		consider(quotaTarget(entity))
	}
	slices.SortFunc(found, func(a, b Unmanaged) int { return compareTargets(a.Target, b.Target) })
	return found
}
