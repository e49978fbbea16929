package spec

import (
	"fmt"
	"slices"

	"kastellan/kafka"
)

func presenceOf(disabled bool) Presence {
	if disabled {
		return Disabled
	}
	return Declared
}

// acls takes each edited binding out of the entries that say otherwise of it, and declares it once as it should be.
func (e *editor) acls(edits []ACLEdit) error {
	wanted, resources := map[kafka.ACL]Presence{}, map[kafka.Resource]bool{}
	for _, edit := range edits {
		wanted[edit.ACL], resources[edit.Resource] = edit.To, true
	}
	var touched []int
	placed := map[kafka.ACL]bool{}
	for index, entry := range e.spec.ACLs {
		if !resources[entry.Resource] || !entry.Clusters.Has(e.cluster) {
			continue
		}
		touched = append(touched, index)
		for binding := range entry.Bindings() {
			if to, edited := wanted[binding.ACL]; edited && to == presenceOf(entry.Disabled) {
				placed[binding.ACL] = true
			}
		}
	}
	for _, index := range touched {
		e.splitACLs(index, wanted, placed)
	}
	var missing [LeftOut][]kafka.ACL
	for _, edit := range edits {
		to := wanted[edit.ACL]
		if to == LeftOut || placed[edit.ACL] {
			continue
		}
		if err := e.mustExpect(e.cluster, edit.Principal); err != nil && to == Declared {
			return fmt.Errorf("the spec can't declare %s: %w", edit.ACL, err)
		}
		missing[to], placed[edit.ACL] = append(missing[to], edit.ACL), true
	}
	for to, acls := range missing {
		slices.SortFunc(acls, kafka.CompareACLs)
		e.rewrite.added[aclList] = append(e.rewrite.added[aclList], folded(acls, Presence(to) == Disabled, Clusters{e.cluster})...)
	}
	return nil
}

func (e *editor) splitACLs(index int, wanted map[kafka.ACL]Presence, placed map[kafka.ACL]bool) {
	entry := e.spec.ACLs[index]
	var staying, leaving, turned []kafka.ACL
	for binding := range entry.Bindings() {
		to, edited := wanted[binding.ACL]
		if !edited || to == presenceOf(entry.Disabled) {
			staying = append(staying, binding.ACL)
			continue
		}
		if leaving = append(leaving, binding.ACL); to != LeftOut && !placed[binding.ACL] {
			turned, placed[binding.ACL] = append(turned, binding.ACL), true
		}
	}
	if len(leaving) == 0 {
		return
	}
	here, rest := e.divide(entry.Clusters)
	pieces := folded(staying, entry.Disabled, entry.Clusters)
	if rest != nil {
		pieces = append(pieces, folded(leaving, entry.Disabled, rest)...)
	}
	e.rewrite.replace(aclList, index, append(pieces, folded(turned, !entry.Disabled, here)...))
}

func folded(acls []kafka.ACL, disabled bool, clusters Clusters) []form {
	var forms []form
	for _, entry := range exportFold(acls) {
		entry.Disabled, entry.Clusters = disabled, clusters
		forms = append(forms, entry.form())
	}
	return forms
}
