// Package spec reads the YAML, and the older CSV, in which teams declare topics, ACLs, quotas, schemas and mirror streams.
package spec

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"kastellan/kafka"
)

// The limits of one spec.
const (
	MaxBytes = 64 << 20
	// MaxObjects counts topics, ACL bindings and quotas, after aliases and expansion.
	MaxObjects = 2_000_000
)

// Spec is what a text declares, for all clusters.
type Spec struct {
	Topics  []Topic
	ACLs    []ACLEntry
	Streams []Stream
	Quotas  []Quota
	Schemas []Schema
	// Documents says where each document may be applied.
	Documents []Clusters
	// Mentions has the first place of each name in a clusters list.
	Mentions map[string]kafka.Position
	Places   Places
	Tally    Tally
	// Skipped are the names of the topic entries that were left out for a mistake.
	Skipped []string
}

// Tally counts a text's entries as they were written: the items of topics, acls, streams, quotas and schemas, or the rows of a CSV file.
type Tally struct {
	Entries int
	// Invalid is how many of them were left out for a mistake, and InvalidACLs how many of those were ACLs.
	Invalid, InvalidACLs int
	// Unusable is set by a mistake outside any entry. The valid entries may then not mean what their author meant.
	Unusable bool
}

// Clusters limits something to the named clusters. Nil is every cluster.
type Clusters []string

// Has reports whether the limit lets a cluster in.
func (c Clusters) Has(cluster string) bool {
	return c == nil || slices.Contains(c, cluster)
}

// key tells no limit from an empty one.
func (c Clusters) key() string {
	if c == nil {
		return ""
	}
	return fmt.Sprintf("%q", []string(c))
}

func (c Clusters) covers(other Clusters) bool {
	return c == nil || other != nil && !slices.ContainsFunc(other, func(name string) bool { return !c.Has(name) })
}

func (c Clusters) meets(other Clusters) bool {
	if other == nil {
		return c == nil || len(c) > 0
	}
	return slices.ContainsFunc(other, c.Has)
}

// Topic is a declared topic, with its document's defaults filled in.
type Topic struct {
	Name string `json:"name"`
	// Partitions and ReplicationFactor are 0 where the spec doesn't name them.
	Partitions        int               `json:"partitions,omitempty"`
	ReplicationFactor int               `json:"replication_factor,omitempty"`
	Configs           map[string]string `json:"configs,omitempty"`
	// Disabled means that the topic must not exist.
	Disabled bool     `json:"disabled,omitempty"`
	Recreate bool     `json:"recreate,omitempty"`
	Clusters Clusters `json:"clusters,omitzero"`
	kafka.Position
}

// ACLEntry is one entry of acls. It stands for a binding for each principal, host and operation.
type ACLEntry struct {
	Resource   kafka.Resource
	Principals []string
	Hosts      []string
	Operations []kafka.Operation
	Permission kafka.Permission
	// Disabled means that the bindings must not exist.
	Disabled bool
	Clusters Clusters
	// Unexpected are the principals that the document's expectations don't list.
	Unexpected []string
	kafka.Position
}

// Binding is a declared ACL binding.
type Binding struct {
	kafka.ACL
	Disabled bool     `json:"disabled,omitempty"`
	Clusters Clusters `json:"clusters,omitzero"`
	kafka.Position
}

// Bindings expands the entry.
func (e ACLEntry) Bindings() iter.Seq[Binding] {
	return func(yield func(Binding) bool) {
		for _, principal := range e.Principals {
			for _, host := range e.Hosts {
				for _, operation := range e.Operations {
					acl := kafka.ACL{Resource: e.Resource, Principal: principal, Host: host, Operation: operation, Permission: e.Permission}
					if !yield(Binding{ACL: acl, Disabled: e.Disabled, Clusters: e.Clusters, Position: e.Position}) {
						return
					}
				}
			}
		}
	}
}

func (e ACLEntry) size() int {
	return len(e.Principals) * len(e.Hosts) * len(e.Operations)
}

// AppliesTo reports whether any document may be applied to a cluster.
func (s *Spec) AppliesTo(cluster string) bool {
	return slices.ContainsFunc(s.Documents, func(c Clusters) bool { return c.Has(cluster) })
}

// ClusterNames lists the clusters that the spec mentions, sorted.
func (s *Spec) ClusterNames() []string {
	return slices.Sorted(maps.Keys(s.Mentions))
}

// Bindings expands every ACL entry. A binding that several entries declare for the same
// clusters is listed once.
func (s *Spec) Bindings() []Binding {
	type declaration struct {
		kafka.ACL
		disabled bool
		clusters string
	}
	count := s.CountBindings()
	seen, bindings := make(map[declaration]bool, count), make([]Binding, 0, count)
	for _, entry := range s.ACLs {
		clusters := entry.Clusters.key()
		for binding := range entry.Bindings() {
			if key := (declaration{binding.ACL, binding.Disabled, clusters}); !seen[key] {
				seen[key] = true
				bindings = append(bindings, binding)
			}
		}
	}
	return bindings
}
