// Package authz decides from a cluster's ACLs what Kafka's StandardAuthorizer would. It is pure.
// An Index gives the authorizer's own answers. An Authorizer has no settings, and errs on the side of a refusal.
package authz

import (
	"net/netip"
	"slices"
	"strings"

	"kastellan/kafka"
)

// Client is who asks. The principal kafka.Everyone and the host kafka.Wildcard stand for any that no binding names.
type Client struct {
	Principal, Host string
}

// Authorizer is a cluster's bindings, by pattern.
type Authorizer map[kafka.Resource][]kafka.ACL

// New indexes bindings.
func New(acls map[kafka.ACL]bool) Authorizer {
	a := Authorizer{}
	for acl := range acls {
		a[acl.Resource] = append(a[acl.Resource], acl)
	}
	return a
}

// Guard is the bindings whose pattern fits one resource. If there are none, allow.everyone.if.no.acl.found decides.
type Guard []kafka.ACL

// Guard gives the bindings in a fixed order.
func (a Authorizer) Guard(kind kafka.ResourceType, name string) (guard Guard) {
	for _, pattern := range (kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}).Covering() {
		guard = append(guard, a[pattern]...)
	}
	slices.SortFunc(guard, kafka.CompareACLs)
	return guard
}

// Decision has the bindings that apply to a request.
type Decision struct {
	Allows, Denies []kafka.ACL
}

// Allowed lets any DENY win, however specific an ALLOW is.
func (d Decision) Allowed() bool {
	return len(d.Denies) == 0 && len(d.Allows) > 0
}

// Decide judges one operation.
func (g Guard) Decide(client Client, operation kafka.Operation) (d Decision) {
	for _, acl := range g {
		switch {
		case acl.Principal != client.Principal && acl.Principal != kafka.Everyone, !gives(acl, operation), !fitsHost(acl, client.Host):
		case acl.Permission == kafka.Deny:
			d.Denies = append(d.Denies, acl)
		default:
			d.Allows = append(d.Allows, acl)
		}
	}
	return d
}

// Consume judges what a consumer does with a topic or a group: it describes it, and then reads.
func (g Guard) Consume(client Client) Decision {
	d := g.Decide(client, kafka.OpRead)
	if len(d.Denies) == 0 {
		d.Denies = g.Decide(client, kafka.OpDescribe).Denies
	}
	return d
}

// gives knows that only an ALLOW implies other operations.
func gives(acl kafka.ACL, operation kafka.Operation) bool {
	switch {
	case acl.Operation == operation, acl.Operation == kafka.OpAll:
		return true
	case acl.Permission == kafka.Deny:
		return false
	case operation == kafka.OpDescribe:
		return slices.Contains([]kafka.Operation{kafka.OpRead, kafka.OpWrite, kafka.OpDelete, kafka.OpAlter}, acl.Operation)
	}
	return operation == kafka.OpDescribeConfigs && acl.Operation == kafka.OpAlterConfigs
}

// fitsHost lets a range deny its addresses, but never allow them, since brokers before 4.4 take it for a name that no client has.
func fitsHost(acl kafka.ACL, host string) bool {
	if acl.Permission == kafka.Allow {
		return acl.Host == kafka.Wildcard || acl.Host == host
	}
	return contains(acl.Host, host)
}

// contains takes the wildcard, a range or an address on either side.
func contains(outer, inner string) bool {
	if outer == kafka.Wildcard || outer == inner {
		return true
	}
	wide, narrow := rangeOf(outer), rangeOf(inner)
	// Brokers compare an address as text, so only a range contains anything but itself.
	return strings.Contains(outer, "/") && wide.Overlaps(narrow) && wide.Bits() <= narrow.Bits()
}

// rangeOf gives one that overlaps nothing for a host that is neither a range nor an address.
func rangeOf(host string) netip.Prefix {
	if address, err := netip.ParseAddr(host); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(host)
	return prefix
}
