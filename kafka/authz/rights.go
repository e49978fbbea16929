package authz

import "kastellan/kafka"

// Reaches reports whether a principal may, from some host, do an operation to a resource. With all, any operation counts.
func (x *Index) Reaches(principal string, operation kafka.Operation, kind kafka.ResourceType, name string) bool {
	chain := x.narrowest(kind, name)
	if x.IsSuperUser(principal) || chain == nil && x.settings.AllowEveryone.Value {
		return true
	}
	wanted := honoured(kind)
	if operation != kafka.OpAll {
		wanted &= setOf(operation)
	}
	for r := range chain.holding(principal) {
		if r.Permission != kafka.Allow || r.reach&wanted == 0 || x.whyNoClientHas(r.Host) != "" {
			continue
		}
		if allowed, _ := x.sets(chain, Client{principal, r.Host}); allowed&wanted != 0 {
			return true
		}
	}
	return false
}

// Rights is a principal's part of a resource's Audience. It also has what a super user or an open resource needs no binding for.
func (x *Index) Rights(principal string, kind kafka.ResourceType, name string) []Right {
	resource, chain := kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}, x.narrowest(kind, name)
	if x.IsSuperUser(principal) || chain == nil && x.settings.AllowEveryone.Value {
		return []Right{{Resource: resource, Client: Client{principal, kafka.Wildcard}, Operations: Honoured(kind)}}
	}
	return x.rightsByHost(resource, chain, principal)
}
