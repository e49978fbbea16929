package spec

import (
	"cmp"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Desired is what a spec asks of one cluster, each object once.
type Desired struct {
	Topics  []Topic
	ACLs    []Binding
	Streams []Stream
	Quotas  []Quota
	// Schemas come after those that they refer to.
	Schemas []Schema
	// Conflicts are errors between entries that are each valid alone.
	Conflicts kafka.Findings
}

// For picks the entries that hold on a cluster. Duplicates are judged only then, so a topic
// can have other values on each cluster.
func (s *Spec) For(cluster string) Desired {
	var desired Desired
	desired.addTopics(s.Topics, cluster)
	desired.addACLs(s.ACLs, cluster)
	desired.addStreams(s.Streams, cluster)
	desired.addQuotas(s.Quotas, cluster)
	desired.addSchemas(s.Schemas, cluster)
	return desired
}

// Scope is what must be read of a cluster to plan for it.
func (d Desired) Scope() kafka.Scope {
	scope := kafka.Scope{ACLs: len(d.ACLs) > 0, Quotas: len(d.Quotas) > 0, Topics: make([]string, len(d.Topics))}
	for i, topic := range d.Topics {
		scope.Topics[i] = topic.Name
	}
	return scope
}

func (d *Desired) addTopics(topics []Topic, cluster string) {
	declared := make(map[string]kafka.Position, len(topics))
	kept := make(map[string]Topic, len(topics))
	for _, topic := range topics {
		if !topic.Clusters.Has(cluster) {
			continue
		}
		if first, twice := declared[topic.Name]; twice {
			d.Conflicts.Add(kafka.Error, topic.Position, "topic %s is declared twice; the first is on line %d", topic.Name, first.Line)
			continue
		}
		declared[topic.Name] = topic.Position
		d.Topics = append(d.Topics, topic)
		if topic.Disabled {
			continue
		}
		key := kafka.CollisionKey(topic.Name)
		if other, collides := kept[key]; collides {
			d.Conflicts.Add(kafka.Error, topic.Position,
				`topic %s collides with %s on line %d: Kafka takes "." and "_" for the same character`, topic.Name, other.Name, other.Line)
		}
		kept[key] = topic
	}
}

func (d *Desired) addACLs(entries []ACLEntry, cluster string) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e ACLEntry) bool { return !e.Clusters.Has(cluster) })
	d.Conflicts = append(d.Conflicts, aclConflicts(entries)...)
	size := 0
	for _, entry := range entries {
		size += entry.size()
	}
	seen := make(map[kafka.ACL]bool, size)
	d.ACLs = make([]Binding, 0, size)
	for _, entry := range entries {
		for binding := range entry.Bindings() {
			if !seen[binding.ACL] {
				seen[binding.ACL] = true
				d.ACLs = append(d.ACLs, binding)
			}
		}
	}
}

// aclConflicts expands each entry at most once, however many clusters there are.
func aclConflicts(entries []ACLEntry) kafka.Findings {
	var conflicts kafka.Findings
	disabled := map[kafka.ACL][]*ACLEntry{}
	for i, entry := range entries {
		if len(entry.Unexpected) > 0 {
			conflicts.Add(kafka.Error, entry.Position, "expectations.principals of this document doesn't list %s", usertext.JoinSome(entry.Unexpected, 5))
		}
		if entry.Disabled {
			for binding := range entry.Bindings() {
				// An entry for clusters that are covered already can find no other conflict.
				if others := disabled[binding.ACL]; !slices.ContainsFunc(others, func(o *ACLEntry) bool { return o.Clusters.covers(entry.Clusters) }) {
					disabled[binding.ACL] = append(others, &entries[i])
				}
			}
		}
	}
	for _, entry := range entries {
		if entry.Disabled || len(disabled) == 0 {
			continue
		}
		for binding := range entry.Bindings() {
			others := disabled[binding.ACL]
			if i := slices.IndexFunc(others, func(o *ACLEntry) bool { return o.Clusters.meets(entry.Clusters) }); i >= 0 {
				conflicts.Add(kafka.Error, others[i].Position, "%s is both declared and disabled; the other entry is on line %d", binding.ACL, entry.Line)
				break
			}
		}
	}
	return conflicts
}

// Conflicts lists the conflicts on any cluster, each once, in the order of the text.
func (s *Spec) Conflicts() kafka.Findings {
	all := aclConflicts(s.ACLs)
	seen := map[kafka.Finding]bool{}
	// Only topics whose names meet can conflict, and they are few.
	uses := map[string]int{}
	for _, topic := range s.Topics {
		uses[kafka.CollisionKey(topic.Name)]++
	}
	suspects := slices.DeleteFunc(slices.Clone(s.Topics), func(t Topic) bool { return uses[kafka.CollisionKey(t.Name)] == 1 })
	quotas := repeatedQuotas(s.Quotas)
	// No cluster has the empty name, so it stands for those that the spec doesn't mention.
	for _, cluster := range append(s.ClusterNames(), "") {
		var desired Desired
		desired.addTopics(suspects, cluster)
		desired.addStreams(s.Streams, cluster)
		desired.addQuotas(quotas, cluster)
		desired.addSchemas(s.Schemas, cluster)
		for _, conflict := range desired.Conflicts {
			if !seen[conflict] {
				seen[conflict] = true
				all = append(all, conflict)
			}
		}
		if len(seen) > maxFindings {
			break
		}
	}
	sortByPosition(all)
	return all
}

// Check is Parse and Conflicts together: all that can be said of a file without a cluster.
func Check(file []byte) (*Spec, kafka.Findings) {
	parsed, findings := Parse(file)
	findings = append(findings, parsed.Conflicts()...)
	sortByPosition(findings)
	return parsed, findings
}

func sortByPosition(findings kafka.Findings) {
	slices.SortStableFunc(findings, func(a, b kafka.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}
