package grants

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// prefixes is sorted, and none starts another, so only one can match a name.
type prefixes []string

func (p prefixes) cover(name string) bool {
	i, found := slices.BinarySearch(p, name)
	return found || i > 0 && strings.HasPrefix(name, p[i-1])
}

// within reports whether one of them starts with a prefix.
func (p prefixes) within(prefix string) bool {
	i, _ := slices.BinarySearch(p, prefix)
	return i < len(p) && strings.HasPrefix(p[i], prefix)
}

// with takes its prefixes in order.
func (p prefixes) with(prefix string) prefixes {
	if len(p) > 0 && strings.HasPrefix(prefix, p[len(p)-1]) {
		return p
	}
	return append(p, prefix)
}

// held is what some grants on one cluster, or on All, come to.
type held struct {
	byRank   [4]prefixes
	messages prefixes
	produce  prefixes
}

// Rights are all of a person's grants, indexed. The zero value allows nothing.
type Rights struct {
	byCluster map[string]*held
}

// Of indexes grants.
func Of(grants ...Grant) Rights {
	rights := Rights{byCluster: map[string]*held{}}
	for _, grant := range slices.SortedFunc(slices.Values(grants), func(a, b Grant) int { return cmp.Compare(a.Prefix, b.Prefix) }) {
		h := rights.byCluster[grant.Cluster]
		if h == nil {
			h = &held{}
			rights.byCluster[grant.Cluster] = h
		}
		for rank := range grant.Role.rank() + 1 {
			h.byRank[rank] = h.byRank[rank].with(grant.Prefix)
		}
		if grant.ReadsMessages() {
			h.messages = h.messages.with(grant.Prefix)
		}
		if grant.Produces() {
			h.produce = h.produce.with(grant.Prefix)
		}
	}
	return rights
}

// Names is the names that someone has a right on, on one cluster.
type Names struct {
	everywhere, here prefixes
}

// Cover reports whether a name, and so every name that starts with it, is among them.
func (n Names) Cover(name string) bool {
	return n.everywhere.cover(name) || n.here.cover(name)
}

// Meet reports whether any name that starts with a prefix is among them.
func (n Names) Meet(prefix string) bool {
	return n.Cover(prefix) || n.everywhere.within(prefix) || n.here.within(prefix)
}

// Sorted sorts names, and keeps those that are covered. It reuses the slice. Each prefix is one
// run of a sorted list, so the cost beyond the sort grows with the grants and not with the names.
func (n Names) Sorted(names []string) []string {
	slices.Sort(names)
	kept, rest := names[:0], names
	for _, prefix := range n.Prefixes() {
		start, _ := slices.BinarySearch(rest, prefix)
		rest = rest[start:]
		end := sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i], prefix) })
		kept, rest = append(kept, rest[:end]...), rest[end:]
	}
	return kept
}

// Prefixes lists the fewest prefixes that cover them, sorted.
func (n Names) Prefixes() []string {
	var fewest prefixes
	for _, prefix := range slices.Sorted(slices.Values(slices.Concat(n.everywhere, n.here))) {
		fewest = fewest.with(prefix)
	}
	return fewest
}

func (r Rights) names(cluster string, pick func(*held) prefixes) Names {
	var names Names
	if h := r.byCluster[All]; h != nil {
		names.everywhere = pick(h)
	}
	if cluster != All {
		if h := r.byCluster[cluster]; h != nil {
			names.here = pick(h)
		}
	}
	return names
}

// On is the names that the person has a role on, on a cluster or on All.
func (r Rights) On(role Role, cluster string) Names {
	return r.names(cluster, func(h *held) prefixes { return h.byRank[role.rank()] })
}

// Messages is the topics whose records the person may read on a cluster.
func (r Rights) Messages(cluster string) Names {
	return r.names(cluster, func(h *held) prefixes { return h.messages })
}

// Produce is the topics that the person may write test records to on a cluster.
func (r Rights) Produce(cluster string) Names {
	return r.names(cluster, func(h *held) prefixes { return h.produce })
}

// Everywhere reports whether the person has a role on all names of all clusters.
func (r Rights) Everywhere(role Role) bool {
	return r.On(role, All).Cover(All)
}

// Somewhere reports whether the person has a role on anything.
func (r Rights) Somewhere(role Role) bool {
	for _, h := range r.byCluster {
		if len(h.byRank[role.rank()]) > 0 {
			return true
		}
	}
	return false
}

// Highest is the most that the person is anywhere, or empty.
func (r Rights) Highest() Role {
	for _, role := range slices.Backward(Roles()) {
		if r.Somewhere(role) {
			return role
		}
	}
	return ""
}

// Sees reports whether the person has any grant on a cluster.
func (r Rights) Sees(cluster string) bool {
	return r.On(Viewer, cluster).Meet(All)
}

// Cover reports whether the person has a role on all of a scope.
func (r Rights) Cover(role Role, scope Scope) bool {
	if len(scope.Clusters) == 0 {
		return r.On(role, All).Cover(scope.Prefix)
	}
	return !slices.ContainsFunc(scope.Clusters, func(cluster string) bool { return !r.On(role, cluster).Cover(scope.Prefix) })
}

// Widest is the scope with this prefix on every cluster where the person has a role on it.
func (r Rights) Widest(role Role, prefix string) (scope Scope, found bool) {
	scope.Prefix = prefix
	if r.Cover(role, scope) {
		return scope, true
	}
	for cluster := range r.byCluster {
		if r.On(role, cluster).Cover(prefix) {
			scope.Clusters = append(scope.Clusters, cluster)
		}
	}
	slices.Sort(scope.Clusters)
	return scope, len(scope.Clusters) > 0
}

// Scopes lists the Widest scope of each prefix that the person has a role on, in order of the prefix.
func (r Rights) Scopes(role Role) []Scope {
	var all []string
	for _, h := range r.byCluster {
		all = append(all, h.byRank[role.rank()]...)
	}
	slices.Sort(all)
	var scopes []Scope
	for _, prefix := range slices.Compact(all) {
		scope, _ := r.Widest(role, prefix)
		scopes = append(scopes, scope)
	}
	return scopes
}
