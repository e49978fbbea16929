package authz

import (
	"cmp"
	"slices"

	"kastellan/kafka"
)

// Right is what one client may do to the resources of one pattern, with wider patterns taken into account.
type Right struct {
	kafka.Resource
	Client
	// Operations are allowed, the implied ones included. Denied are those that a DENY refuses.
	Operations, Denied []kafka.Operation
	// Rules are the bindings behind it: in a Profile those of this pattern, and wider DENY bindings that cut them; in an Audience all.
	Rules []kafka.ACL
	// Except are the DENY bindings that take some of the Operations away for narrower names or hosts.
	Except []kafka.ACL
}

// Profile is all that a principal can do.
type Profile struct {
	Principal string
	SuperUser bool
	// Open is set if it may also do anything to a resource that no binding fits.
	Open bool
	// Rights has each pattern and host that a binding of its own or of User:* names, sorted by type and name.
	Rights []Right
	// Powers say in sentences what its rights on the cluster let it do beyond them, from some host.
	Powers  []string
	Assumed Assumptions
}

// Profile works for any principal, also one that no binding names.
func (x *Index) Profile(principal string) Profile {
	profile := Profile{Principal: principal, SuperUser: x.IsSuperUser(principal), Open: x.settings.AllowEveryone.Value}
	if !profile.SuperUser {
		profile.Assumed, profile.Powers = x.assumedOfRefusal()|x.assumedOfUnguarded(), x.powers(principal)
	}
	patterns := slices.Concat(x.naming[principal], x.naming[kafka.Everyone])
	slices.SortFunc(patterns, func(a, b *pattern) int {
		return cmp.Or(cmp.Compare(b.Type, a.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Pattern, a.Pattern))
	})
	patterns = slices.Compact(patterns)
	narrower := narrowerDenies(patterns, principal)
	for _, p := range patterns {
		if !matchesAResource(p.Resource) {
			continue
		}
		var hosts []string
		for _, rules := range p.here(principal) {
			for i := range rules {
				hosts = append(hosts, rules[i].Host)
			}
		}
		for _, host := range x.distinctHosts(hosts) {
			profile.Rights = append(profile.Rights, x.rightOn(p, Client{principal, host}, narrower[p]))
		}
	}
	return profile
}

// matchesAResource is false for a pattern of the cluster that misses its one name.
func matchesAResource(r kafka.Resource) bool {
	return r.Type != kafka.ResourceCluster || slices.Contains(kafka.Resource{Type: r.Type, Pattern: kafka.Literal, Name: kafka.ClusterResourceName}.Covering(), r)
}

// narrowerDenies has, for a pattern, the principal's DENY rules on patterns inside it.
func narrowerDenies(patterns []*pattern, principal string) map[*pattern][]*rule {
	denies := map[*pattern][]*rule{}
	for _, p := range patterns {
		for _, rules := range p.here(principal) {
			for i := range rules {
				for wider := p.wider; wider != nil && rules[i].Permission == kafka.Deny; wider = wider.wider {
					denies[wider] = append(denies[wider], &rules[i])
				}
			}
		}
	}
	return denies
}

func (x *Index) rightOn(p *pattern, client Client, narrower []*rule) Right {
	right, allowed := x.right(p.Resource, p, client)
	right.Rules = slices.DeleteFunc(right.Rules, func(acl kafka.ACL) bool { return acl.Resource != p.Resource && acl.Permission == kafka.Allow })
	for _, r := range narrower {
		if r.reach&allowed != 0 && x.meet(r.Host, client.Host) && !x.IsSuperUser(client.Principal) {
			right.Except = append(right.Except, r.ACL)
		}
	}
	return right
}

// right has every rule of the chain that holds for the client.
func (x *Index) right(resource kafka.Resource, chain *pattern, client Client) (Right, operationSet) {
	allowed, denied := x.sets(chain, client)
	super := x.IsSuperUser(client.Principal)
	if super {
		allowed, denied = everyOperation, 0
	}
	allowed, denied = allowed&honoured(resource.Type), denied&honoured(resource.Type)
	right := Right{Resource: resource, Client: client, Operations: allowed.list(), Denied: denied.list()}
	for r := range chain.holding(client.Principal) {
		if x.fits(r.Host, client.Host) {
			right.Rules = append(right.Rules, r.ACL)
		} else if r.Permission == kafka.Deny && r.reach&allowed != 0 && x.meet(r.Host, client.Host) && !super {
			right.Except = append(right.Except, r.ACL)
		}
	}
	return right, allowed
}

// meet reports whether some client fits both a binding's host and another.
func (x *Index) meet(bound, host string) bool {
	return x.fits(bound, host) || x.fits(host, bound) && x.WhyNoClientHas(bound) == ""
}

func (x *Index) powers(principal string) (sentences []string) {
	for _, power := range []struct {
		operation kafka.Operation
		sentence  string
	}{
		{kafka.OpAlter, "It may alter the cluster, so it can give itself any ACL, and set anyone's SCRAM password."},
		{kafka.OpDelete, "It may delete any topic, whatever the topic's ACLs say."},
		{kafka.OpCreate, "It may create any topic, whatever the topic's ACLs say."},
		{kafka.OpClusterAction, "It may act as a broker, and so read any topic as a replica."},
	} {
		verdict := x.CheckOne(Question{Client{principal, kafka.Wildcard}, power.operation, kafka.ResourceCluster, kafka.ClusterResourceName})
		if verdict.Allowed || len(verdict.OtherHosts) > 0 {
			sentences = append(sentences, power.sentence)
		}
	}
	return sentences
}

// Audience is who can do what to one resource.
type Audience struct {
	// Rights has each principal that a fitting binding names, sorted, from each host that makes a difference.
	// User:* stands for all the others.
	Rights     []Right
	SuperUsers []string
	// Open is set if no binding fits, and everyone may then do anything.
	Open    bool
	Assumed Assumptions
}

// Audience leaves out what rights on the cluster allow: see Profile.Powers.
func (x *Index) Audience(kind kafka.ResourceType, name string) Audience {
	audience, chain := Audience{Assumed: x.assumedOfRefusal()}, x.narrowest(kind, name)
	audience.SuperUsers = slices.DeleteFunc(slices.Clone(x.settings.SuperUsers.Value), func(principal string) bool { return !x.IsSuperUser(principal) })
	if chain == nil {
		audience.Open, audience.Assumed = x.settings.AllowEveryone.Value, audience.Assumed|x.assumedOfUnguarded()
		return audience
	}
	var principals []string
	for p := chain; p != nil; p = p.wider {
		for i := range p.rules {
			principals = append(principals, p.rules[i].Principal)
		}
	}
	slices.Sort(principals)
	resource := kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}
	for _, principal := range slices.Compact(principals) {
		audience.Rights = append(audience.Rights, x.rightsByHost(resource, chain, principal)...)
	}
	return audience
}

func (x *Index) rightsByHost(resource kafka.Resource, chain *pattern, principal string) (rights []Right) {
	var hosts []string
	for r := range chain.holding(principal) {
		hosts = append(hosts, r.Host)
	}
	hosts = x.distinctHosts(hosts)
	_, usual := x.right(resource, chain, Client{principal, kafka.Wildcard})
	// An address inside a range may differ from the range, though it agrees with the wildcard.
	ranges := slices.ContainsFunc(hosts, isRange)
	for _, host := range hosts {
		if right, allowed := x.right(resource, chain, Client{principal, host}); host == kafka.Wildcard || allowed != usual || ranges {
			rights = append(rights, right)
		}
	}
	return rights
}
