package spec

import (
	"cmp"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Desired is what a spec asks of one cluster, each object once.
type Desired struct {
	Topics []Topic
	ACLs   []Binding
	// Conflicts are errors between entries that are each valid alone.
	Conflicts kafka.Findings
}

// For picks the entries that hold on a cluster. Duplicates are judged only then, so a topic
// can have other values on each cluster.
func (s *Spec) For(cluster string) Desired {
	var desired Desired
	desired.addTopics(s.Topics, cluster)
	desired.addACLs(s.ACLs, cluster)
	return desired
}

// Scope is what must be read of a cluster to plan for it.
func (d Desired) Scope() kafka.Scope {
	scope := kafka.Scope{ACLs: len(d.ACLs) > 0, Topics: make([]string, len(d.Topics))}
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
	index := map[kafka.ACL]int{}
	for _, entry := range entries {
		if !entry.Clusters.Has(cluster) {
			continue
		}
		if len(entry.Unexpected) > 0 {
			d.Conflicts.Add(kafka.Error, entry.Position,
				"expectations.principals of this document doesn't list %s", usertext.JoinSome(entry.Unexpected, 5))
		}
		contradicted := false
		for _, binding := range entry.Bindings() {
			first, seen := index[binding.ACL]
			if !seen {
				index[binding.ACL] = len(d.ACLs)
				d.ACLs = append(d.ACLs, binding)
			} else if d.ACLs[first].Disabled != binding.Disabled && !contradicted {
				contradicted = true
				d.Conflicts.Add(kafka.Error, entry.Position,
					"%s is both declared and disabled; the other entry is on line %d", binding.ACL, d.ACLs[first].Line)
			}
		}
	}
}

// Conflicts lists the conflicts on any cluster, each once, in the order of the text.
func (s *Spec) Conflicts() kafka.Findings {
	var all kafka.Findings
	seen := map[kafka.Finding]bool{}
	// No cluster has the empty name, so it stands for those that the spec doesn't mention.
	for _, cluster := range append(s.ClusterNames(), "") {
		for _, conflict := range s.For(cluster).Conflicts {
			if !seen[conflict] {
				seen[conflict] = true
				all = append(all, conflict)
			}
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
