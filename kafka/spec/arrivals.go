package spec

import (
	"fmt"
	"slices"

	"kastellan/kafka"
)

// checkArrivals finds a conflict that the arriving entries would take part in. Comparing Conflicts
// before and after would not do: lines shift, and an old conflict can hide a new one.
func checkArrivals(target, arriving *Spec) error {
	if err := checkArrivingTopics(target.Topics, arriving.Topics); err != nil {
		return err
	}
	for _, stream := range arriving.Streams {
		if slices.ContainsFunc(target.Streams, func(other Stream) bool { return other.Name == stream.Name && other.Clusters.meets(stream.Clusters) }) {
			return fmt.Errorf("the target spec would declare stream %s twice; remove one of the entries first", stream.Name)
		}
	}
	quotas := claims[kafka.QuotaEntity]{}
	for i, quota := range slices.Concat(target.Quotas, arriving.Quotas) {
		if i >= len(target.Quotas) && quotas.meet(quota.QuotaEntity, quota.Clusters) {
			return fmt.Errorf("the target spec would declare the quota of %s twice; remove one of the entries first", quota.QuotaEntity)
		}
		quotas.add(quota.QuotaEntity, quota.Clusters)
	}
	subjects := claims[string]{}
	for i, schema := range slices.Concat(target.Schemas, arriving.Schemas) {
		if i >= len(target.Schemas) && subjects.meet(schema.Subject, schema.Clusters) {
			return fmt.Errorf("the target spec would declare subject %s twice; remove one of the entries first", kafka.Visible(schema.Subject))
		}
		subjects.add(schema.Subject, schema.Clusters)
	}
	return checkArrivingACLs(target.ACLs, arriving.ACLs)
}

// claims has the clusters on which something is declared.
type claims[K comparable] map[K][]Clusters

func (c claims[K]) add(key K, clusters Clusters) {
	if !slices.ContainsFunc(c[key], func(other Clusters) bool { return other.covers(clusters) }) {
		c[key] = append(c[key], clusters)
	}
}

func (c claims[K]) meet(key K, clusters Clusters) bool {
	return slices.ContainsFunc(c[key], clusters.meets)
}

func checkArrivingTopics(present, arriving []Topic) error {
	names, kept := claims[string]{}, claims[string]{}
	for i, topic := range slices.Concat(present, arriving) {
		key := kafka.CollisionKey(topic.Name)
		switch {
		case i < len(present):
		case names.meet(topic.Name, topic.Clusters):
			return fmt.Errorf("the target spec would declare topic %s twice; remove one of the entries first", topic.Name)
		case !topic.Disabled && kept.meet(key, topic.Clusters):
			return fmt.Errorf(`topic %s would collide with another in the target spec, as Kafka takes "." and "_" for the same character; remove one of them first`, topic.Name)
		}
		names.add(topic.Name, topic.Clusters)
		if !topic.Disabled {
			kept.add(key, topic.Clusters)
		}
	}
	return nil
}

func checkArrivingACLs(present, arriving []ACLEntry) error {
	type declaration struct {
		kafka.ACL
		disabled bool
	}
	declared := claims[declaration]{}
	for _, entry := range arriving {
		for binding := range entry.Bindings() {
			declared.add(declaration{binding.ACL, binding.Disabled}, binding.Clusters)
		}
	}
	for _, entry := range slices.Concat(present, arriving) {
		for binding := range entry.Bindings() {
			if declared.meet(declaration{binding.ACL, !binding.Disabled}, binding.Clusters) {
				return fmt.Errorf("the target spec would have %s both declared and disabled; remove one of the entries first", binding.ACL)
			}
		}
	}
	return nil
}
