package authz

import (
	"slices"
	"strings"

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
	mayFit := x.mayFit(principal, kind)
	return func(name string) (reach Reach) {
		if !super && !x.settings.AllowEveryone.Value && !mayFit(name) {
			return reach
		}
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

// mayFit quickly rules out most of the names that no binding for a principal fits.
func (x *Index) mayFit(principal string, kind kafka.ResourceType) func(name string) bool {
	const mostPrefixes = 16
	literals, prefixes := map[string]bool{}, []string{}
	for _, p := range slices.Concat(x.naming[principal], x.naming[kafka.Everyone]) {
		if p.Type == kind && p.Pattern == kafka.Prefixed {
			prefixes = append(prefixes, p.Name)
		} else if p.Type == kind {
			literals[p.Name] = true
		}
	}
	all := literals[kafka.Wildcard] || len(prefixes) > mostPrefixes
	return func(name string) bool {
		return all || literals[name] || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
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
