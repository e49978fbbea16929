package spec

import (
	"cmp"
	"fmt"
	"slices"

	"kastellan/kafka"
)

// exportFold joins sorted bindings into few entries. Two entries join only if they differ in one
// list alone, and then the joined one stands for the bindings of both and no other.
func exportFold(bindings []kafka.ACL) []ACLEntry {
	entries := make([]ACLEntry, len(bindings))
	for i, acl := range bindings {
		entries[i] = ACLEntry{
			Resource: acl.Resource, Permission: acl.Permission,
			Principals: []string{acl.Principal}, Hosts: []string{acl.Host}, Operations: []kafka.Operation{acl.Operation},
		}
	}
	entries = exportJoin(entries, func(e *ACLEntry) *[]kafka.Operation { return &e.Operations })
	entries = exportJoin(entries, func(e *ACLEntry) *[]string { return &e.Hosts })
	entries = exportJoin(entries, func(e *ACLEntry) *[]string { return &e.Principals })
	types := kafka.ResourceTypes()
	slices.SortStableFunc(entries, func(a, b ACLEntry) int {
		return cmp.Or(
			cmp.Compare(slices.Index(types, a.Resource.Type), slices.Index(types, b.Resource.Type)),
			cmp.Compare(a.Resource.Name, b.Resource.Name), cmp.Compare(a.Resource.Pattern, b.Resource.Pattern),
			cmp.Compare(a.Permission, b.Permission),
		)
	})
	return entries
}

// exportJoin joins the entries that are equal but for one list, and keeps their order.
func exportJoin[S ~string](entries []ACLEntry, list func(*ACLEntry) *[]S) []ACLEntry {
	var joined []ACLEntry
	places := map[string]int{}
	for _, entry := range entries {
		items := *list(&entry)
		*list(&entry) = nil
		r := entry.Resource
		rest := fmt.Sprintf("%s %s %q %s %q %q %q", r.Type, r.Pattern, r.Name, entry.Permission, entry.Principals, entry.Hosts, entry.Operations)
		place, seen := places[rest]
		if !seen {
			place, places[rest] = len(joined), len(joined)
			joined = append(joined, entry)
		}
		all := list(&joined[place])
		*all = append(*all, items...)
	}
	return joined
}
