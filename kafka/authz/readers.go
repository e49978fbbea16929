package authz

import (
	"maps"
	"slices"

	"kastellan/kafka"
)

// Move is consumers going from one cluster to another. Both states have their ACLs read.
type Move struct {
	Source, Destination *kafka.State
	// Copies has the name on the destination of each topic, and Groups keep their names.
	Copies map[string]string
	Groups []string
}

// Reader is a principal that may read a topic of a move on the source.
type Reader struct {
	Principal string
	// Topics and Groups are those that it may read there, sorted.
	Topics, Groups []string
	// Through are the patterns of the source's bindings that make it a reader, or that Missing repeats.
	Through []kafka.Resource
	// Mentions says where the host of each gap is named and, under the wildcard, where the principal is.
	Mentions map[string]Mention
	// Gaps are what it may read on the source, and not on the destination.
	Gaps []Gap
	// Missing are the bindings that close those that no DENY causes. They include the DENY bindings that keep access as narrow as on the source.
	Missing []kafka.ACL
}

// Mention has the patterns of the bindings that name a principal or a host, on either cluster.
type Mention struct {
	Source, Destination []kafka.Resource
}

// Gap is a topic or a group of the destination that a reader may not read from a host.
type Gap struct {
	kafka.Resource
	Host string
	// DeniedBy is nil if the gap is only for want of an ALLOW.
	DeniedBy *kafka.ACL
	// MayBeOpen is set if no binding guards the resource, and the cluster may be one that lets everyone in then.
	MayBeOpen bool
}

// Readers is how a move's readers fare.
type Readers struct {
	// All are sorted by principal.
	All []Reader
	// Unguarded are the source's topics and groups that anyone may be allowed to read, so that their readers aren't known.
	Unguarded []kafka.Resource
}

// passage is one resource on both clusters.
type passage struct {
	from, to       kafka.Resource
	before, after  Guard
	mayBeOpenAfter bool
}

// Readers compares the two clusters for every principal and host that a binding tells apart from the rest.
func (m Move) Readers() (readers Readers) {
	source, destination := New(m.Source.ACLs), New(m.Destination.ACLs)
	var passages []passage
	add := func(kind kafka.ResourceType, from, to string) {
		p := passage{
			from: kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: from}, to: kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: to},
			before: source.Guard(kind, from), after: destination.Guard(kind, to),
		}
		p.mayBeOpenAfter = m.Destination.MayBeOpen && len(p.after) == 0
		if passages = append(passages, p); m.Source.MayBeOpen && len(p.before) == 0 {
			readers.Unguarded = append(readers.Unguarded, p.from)
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(m.Copies)) {
		add(kafka.ResourceTopic, topic, m.Copies[topic])
	}
	for _, group := range m.Groups {
		add(kafka.ResourceGroup, group, group)
	}
	mentions := mentionsOf(passages)
	for _, principal := range slices.Sorted(maps.Keys(mentions)) {
		own, everyones := mentions[principal], mentions[kafka.Everyone]
		named := slices.AppendSeq(slices.Collect(maps.Keys(own)), maps.Keys(everyones))
		named = slices.DeleteFunc(named, func(host string) bool { return host == kafka.Wildcard })
		// The wildcard comes first, since what it lacks covers the others.
		reader := follow(principal, slices.Concat([]string{kafka.Wildcard}, slices.Compact(slices.Sorted(slices.Values(named)))), passages)
		if len(reader.Topics) == 0 {
			continue
		}
		reader.Mentions = map[string]Mention{kafka.Wildcard: own[kafka.Wildcard]}
		for _, gap := range reader.Gaps {
			if _, has := reader.Mentions[gap.Host]; !has {
				a, b := own[gap.Host], everyones[gap.Host]
				reader.Mentions[gap.Host] = Mention{slices.Concat(a.Source, b.Source), slices.Concat(a.Destination, b.Destination)}
			}
		}
		readers.All = append(readers.All, reader)
	}
	return readers
}

// mentionsOf has, for each principal that is named, the hosts that are named with it. The wildcard stands for the principal itself.
func mentionsOf(passages []passage) map[string]map[string]Mention {
	mentions, seen := map[string]map[string]Mention{}, [2]map[kafka.ACL]bool{{}, {}}
	for _, p := range passages {
		for side, guard := range [2]Guard{p.before, p.after} {
			onSource := side == 0
			for _, acl := range guard {
				// An ALLOW on the destination alone makes nobody a reader, and leaves no gap.
				if seen[side][acl] || acl.Permission == kafka.Allow && (!onSource || !gives(acl, kafka.OpRead)) {
					continue
				}
				if seen[side][acl] = true; mentions[acl.Principal] == nil {
					mentions[acl.Principal] = map[string]Mention{}
				}
				for _, host := range slices.Compact([]string{kafka.Wildcard, acl.Host}) {
					mention := mentions[acl.Principal][host]
					if onSource {
						mention.Source = append(mention.Source, acl.Resource)
					} else {
						mention.Destination = append(mention.Destination, acl.Resource)
					}
					mentions[acl.Principal][host] = mention
				}
			}
		}
	}
	return mentions
}

// follow takes the topics before the groups, which matter only from a host that reads a topic.
func follow(principal string, hosts []string, passages []passage) Reader {
	reader, reading := Reader{Principal: principal}, map[string]bool{}
	for _, p := range passages {
		isTopic, reads, covered := p.from.Type == kafka.ResourceTopic, false, false
		for _, host := range hosts {
			client := Client{principal, host}
			before := p.before.Consume(client)
			if !before.Allowed() || !isTopic && !reading[host] {
				continue
			}
			if reads = true; isTopic {
				reading[host] = true
				reader.restsOn(before.Allows...)
			}
			if after := p.after.Consume(client); !after.Allowed() && !covered {
				reader.lacks(p, client, after)
				covered = host == kafka.Wildcard
			}
		}
		if reads && isTopic {
			reader.Topics = append(reader.Topics, p.from.Name)
		} else if reads {
			reader.Groups = append(reader.Groups, p.from.Name)
		}
	}
	slices.SortFunc(reader.Missing, kafka.CompareACLs)
	reader.Missing = slices.Compact(reader.Missing)
	return reader
}

func (r *Reader) restsOn(acls ...kafka.ACL) {
	for _, acl := range acls {
		if !slices.Contains(r.Through, acl.Resource) {
			r.Through = append(r.Through, acl.Resource)
		}
	}
}

func (r *Reader) lacks(p passage, client Client, after Decision) {
	gap := Gap{Resource: p.to, Host: client.Host, MayBeOpen: p.mayBeOpenAfter}
	if len(after.Denies) > 0 {
		gap.DeniedBy = &after.Denies[0]
	}
	if r.Gaps = append(r.Gaps, gap); len(after.Allows) > 0 {
		return
	}
	allow := kafka.ACL{Resource: p.to, Principal: client.Principal, Host: client.Host, Operation: kafka.OpRead, Permission: kafka.Allow}
	r.Missing = append(r.Missing, allow)
	for _, deny := range p.before {
		// A DENY that covers all of the ALLOW would have made it no reader, so only one that is narrower in some way is left.
		shared := client
		if client.Principal == kafka.Everyone {
			shared.Principal = deny.Principal
		}
		if contains(client.Host, deny.Host) {
			shared.Host = deny.Host
		}
		// One that the destination lets in already keeps that.
		if len(Guard{deny}.Consume(shared).Denies) > 0 && len(p.after.Consume(shared).Allows) == 0 {
			r.restsOn(deny)
			r.Missing = append(r.Missing, kafka.ACL{Resource: p.to, Principal: shared.Principal, Host: shared.Host, Operation: kafka.OpRead, Permission: kafka.Deny})
		}
	}
}

// Unsure reports whether all that a reader lacks may be open to everyone.
func (r Reader) Unsure() bool {
	return len(r.Gaps) > 0 && !slices.ContainsFunc(r.Gaps, func(gap Gap) bool { return !gap.MayBeOpen })
}
