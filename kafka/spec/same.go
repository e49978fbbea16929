package spec

import (
	"maps"
	"slices"
)

// reads reports whether a text is valid and declares just what s does, wherever on the page.
func (s *Spec) reads(text string) bool {
	parsed, findings := Parse([]byte(text))
	return !findings.HasError() && s.same(parsed)
}

func (s *Spec) same(other *Spec) bool {
	return slices.EqualFunc(s.Documents, other.Documents, Clusters.same) &&
		slices.EqualFunc(s.Topics, other.Topics, Topic.same) &&
		slices.EqualFunc(s.ACLs, other.ACLs, ACLEntry.same) &&
		slices.EqualFunc(s.Streams, other.Streams, Stream.same) &&
		slices.EqualFunc(s.Quotas, other.Quotas, Quota.same) &&
		slices.EqualFunc(s.Schemas, other.Schemas, Schema.same)
}

func (c Clusters) same(other Clusters) bool {
	return (c == nil) == (other == nil) && (slices.Equal(c, other) || c.covers(other) && other.covers(c))
}

func (t Topic) same(other Topic) bool {
	return t.Name == other.Name && t.Partitions == other.Partitions && t.ReplicationFactor == other.ReplicationFactor &&
		t.Disabled == other.Disabled && t.Recreate == other.Recreate &&
		maps.Equal(t.Configs, other.Configs) && t.Clusters.same(other.Clusters)
}

func (e ACLEntry) same(other ACLEntry) bool {
	return e.Resource == other.Resource && e.Permission == other.Permission && e.Disabled == other.Disabled &&
		slices.Equal(e.Principals, other.Principals) && slices.Equal(e.Hosts, other.Hosts) &&
		slices.Equal(e.Operations, other.Operations) && slices.Equal(e.Unexpected, other.Unexpected) &&
		e.Clusters.same(other.Clusters)
}

func (s Stream) same(other Stream) bool {
	return s.Resolve("", "", "").Equal(other.Resolve("", "", "")) && s.Disabled == other.Disabled && s.Clusters.same(other.Clusters)
}
