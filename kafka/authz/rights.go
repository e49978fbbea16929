package authz

import (
	"slices"

	"kastellan/kafka"
)

// Reach is the operations that a principal may do to a resource, each from some host.
type Reach struct {
	set operationSet
}

// Has reports whether an operation is among them.
func (r Reach) Has(operation kafka.Operation) bool {
	return r.set&setOf(operation) != 0
}

// Empty reports whether the principal may do nothing.
func (r Reach) Empty() bool {
	return r.set == 0
}

// Reacher gives a principal's Reach by a resource's name. It is for going through many, and not safe for concurrent use.
func (x *Index) Reacher(principal string, kind kafka.ResourceType) func(name string) Reach {
	every, super := Reach{honoured(kind)}, x.IsSuperUser(principal)
	var tried []string
	return func(name string) (reach Reach) {
		chain := x.narrowest(kind, name)
		if super || chain == nil && x.settings.AllowEveryone.Value {
			return every
		}
		tried = tried[:0]
		for r := range chain.holding(principal) {
			if r.Permission == kafka.Allow && r.reach&every.set&^reach.set != 0 && !slices.Contains(tried, r.Host) && x.WhyNoClientHas(r.Host) == "" {
				allowed, _ := x.sets(chain, Client{principal, r.Host})
				reach.set, tried = reach.set|allowed&every.set, append(tried, r.Host)
			}
		}
		return reach
	}
}

// Rights is a principal's part of a resource's Audience. It also has what a super user or an open resource needs no binding for.
func (x *Index) Rights(principal string, kind kafka.ResourceType, name string) []Right {
	resource, chain := kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}, x.narrowest(kind, name)
	if x.IsSuperUser(principal) || chain == nil && x.settings.AllowEveryone.Value {
		return []Right{{Resource: resource, Client: Client{principal, kafka.Wildcard}, Operations: Honoured(kind)}}
	}
	return x.rightsByHost(resource, chain, principal)
}
