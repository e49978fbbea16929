package authz_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// holds reads a region as a person would, without the index.
func holds(p authz.Portion, q authz.Question) bool {
	name := p.Name == q.Name
	switch {
	case p.Pattern == kafka.Prefixed:
		name = strings.HasPrefix(q.Name, p.Name)
	case p.Name == kafka.Wildcard:
		name = !strings.HasPrefix(q.Name, kafka.Wildcard)
	}
	host := p.Host == kafka.Wildcard || p.Host == q.Host
	if block, err := netip.ParsePrefix(p.Host); err == nil {
		host = block.Contains(netip.MustParseAddr(q.Host))
	}
	return name && host && p.Type == q.Type && (p.Principal == kafka.Everyone || p.Principal == q.Principal) && slices.Contains(p.Operations, q.Operation)
}

// everyQuestion has each name that the bindings tell apart, for every principal, address and operation.
func everyQuestion(acls []kafka.ACL, visit func(authz.Question)) {
	names := map[kafka.ResourceType][]string{kafka.ResourceCluster: {kafka.ClusterResourceName}}
	who, hosts := []string{"User:nobody"}, []string{"172.16.0.1", "10.0.0.9", "10.2.0.1", "2001:db8:0:0:0:0:0:9", "2001:db9:0:0:0:0:0:9"}
	for _, acl := range acls {
		if acl.Type != kafka.ResourceCluster {
			names[acl.Type] = append(names[acl.Type], "z", acl.Name, acl.Name+"z")
		}
		if acl.Principal != kafka.Everyone {
			who = append(who, acl.Principal)
		}
		if host, err := authz.Host(strings.TrimSuffix(acl.Host, "/32")); err == nil && host != kafka.Wildcard {
			hosts = append(hosts, host)
		}
	}
	distinct := func(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }
	who, hosts = distinct(who), distinct(hosts)
	for kind, all := range names {
		// A resource that is itself named * is the one that no pattern describes alone.
		for _, name := range slices.DeleteFunc(distinct(all), func(name string) bool { return name == kafka.Wildcard }) {
			for _, operation := range authz.Honoured(kind) {
				for _, principal := range who {
					for _, host := range hosts {
						visit(authz.Question{Client: authz.Client{Principal: principal, Host: host}, Operation: operation, Type: kind, Name: name})
					}
				}
			}
		}
	}
}

// saidOf has true if the shifts claim a loss for a question, and false if they claim a gain.
func saidOf(shifts []authz.Shift, q authz.Question, super bool) map[bool]bool {
	said := map[bool]bool{}
	for _, shift := range shifts {
		if holds(shift.Portion, q) && !super && !slices.ContainsFunc(shift.Except, func(p authz.Portion) bool { return holds(p, q) }) {
			said[shift.Lost] = true
		}
	}
	return said
}

func TestShiftsTellOfEveryAnswerThatChangesAndOfNoOther(t *testing.T) {
	var changed, exceptions, idle int
	for seed := range uint64(250) {
		before := newWorld(seed, seed%3 == 0)
		before = before.with(before.acls[:min(len(before.acls), 2+int(seed%40))])
		var created, deleted []kafka.ACL
		for range 1 + before.IntN(6) {
			if acl := before.binding(); before.IntN(2) == 0 && len(before.acls) > 0 {
				deleted = append(deleted, pick(before.dice, before.acls))
			} else if !slices.Contains(before.acls, acl) {
				created = append(created, acl)
			}
		}
		after := before.with(slices.Concat(before.without(deleted...).acls, created))
		difference := authz.NewTransition(setOf(before.acls), created, deleted).With(before.settings).Difference()
		everyQuestion(slices.Concat(before.acls, created), func(q authz.Question) {
			had, has := before.Decide(q).Allowed, after.Decide(q).Allowed
			said := saidOf(difference.Shifts, q, before.IsSuperUser(q.Principal))
			if said[true] != (had && !has) || said[false] != (has && !had) {
				t.Fatalf("seed %d: %+v goes from %t to %t, but the shifts are %+v\ncreated %v\ndeleted %v\nfrom %v", seed, q, had, has, difference.Shifts, created, deleted, before.acls)
			}
			if had == has {
				return
			}
			changed++
			for _, acl := range difference.Idle {
				own := authz.Portion{Region: authz.Region{Resource: acl.Resource, Client: authz.Client{Principal: acl.Principal, Host: acl.Host}}, Operations: authz.Reaches(acl)}
				if widens := slices.Contains(created, acl) == (acl.Permission == kafka.Allow); widens == has && before.WhyNoClientHas(acl.Host) == "" && holds(own, q) {
					t.Fatalf("seed %d: %+v changes as %v would have it, which is called idle", seed, q, acl)
				}
			}
		})
		for _, shift := range difference.Shifts {
			exceptions += len(shift.Except)
		}
		idle += len(difference.Idle)
	}
	if changed < 10000 || exceptions < 100 || idle < 100 {
		t.Errorf("the worlds are too tame: %d changed answers, %d exceptions, %d idle bindings", changed, exceptions, idle)
	}
}
