package grants

import (
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

// Scope is where a spec may be applied, and the names that it may hold. The zero value is everything.
type Scope struct {
	// Clusters is empty for all of them.
	Clusters []string
	Prefix   string
}

// ScopeOn is the scope of one cluster, or All.
func ScopeOn(cluster, prefix string) Scope {
	if cluster == All {
		return Scope{Prefix: prefix}
	}
	return Scope{Clusters: []string{cluster}, Prefix: prefix}
}

// HasCluster reports whether the scope takes in a cluster.
func (s Scope) HasCluster(name string) bool {
	return len(s.Clusters) == 0 || slices.Contains(s.Clusters, name)
}

// HasName reports whether the scope takes in a name.
func (s Scope) HasName(name string) bool {
	return strings.HasPrefix(name, s.Prefix)
}

// Contains reports whether another scope lies inside this one, so that whoever covers this one covers that.
func (s Scope) Contains(other Scope) bool {
	clusters := len(s.Clusters) == 0 || len(other.Clusters) > 0 && !slices.ContainsFunc(other.Clusters, func(name string) bool { return !s.HasCluster(name) })
	return clusters && s.HasName(other.Prefix)
}

// Equal doesn't count the order of the clusters.
func (s Scope) Equal(other Scope) bool {
	return s.Contains(other) && other.Contains(s)
}

// Names is the prefix in words.
func (s Scope) Names() string {
	if s.Prefix == All {
		return "all names"
	}
	return "names that start with " + usertext.Quote(s.Prefix)
}

// Where is the clusters in words.
func (s Scope) Where() string {
	if len(s.Clusters) == 0 {
		return "all clusters"
	}
	return usertext.Join(s.Clusters)
}

func (s Scope) String() string {
	return s.Names() + " in " + s.Where()
}
