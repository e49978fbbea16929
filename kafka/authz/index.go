package authz

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"kastellan/kafka"
)

// Index is a cluster's bindings and settings. It never changes, and is safe for concurrent use.
type Index struct {
	settings kafka.Authorizer
	shelves  map[kafka.ResourceType]*shelf
	// naming has the patterns on which a principal has bindings.
	naming map[string][]*pattern
}

// shelf is the patterns of one resource type.
type shelf struct {
	literal map[string]*pattern
	// prefixed is sorted by name.
	prefixed []*pattern
	// star starts the chain of a resource whose name is the wildcard.
	star *pattern
}

// pattern is the bindings of one kafka.Resource. A nil pattern has none.
type pattern struct {
	kafka.Resource
	// rules are sorted by principal, and everyones is the part of them for User:*.
	rules, everyones []rule
	// wider is the narrowest other pattern that matches all that this one does. So those that fit a name are a chain.
	wider *pattern
}

type rule struct {
	kafka.ACL
	reach operationSet
}

// NewIndex indexes bindings.
func NewIndex(acls map[kafka.ACL]bool, settings kafka.Authorizer) *Index {
	x := &Index{settings: settings, shelves: map[kafka.ResourceType]*shelf{}, naming: map[string][]*pattern{}}
	patterns := map[kafka.Resource]*pattern{}
	for acl := range acls {
		p := patterns[acl.Resource]
		if p == nil {
			p = &pattern{Resource: acl.Resource}
			patterns[acl.Resource] = p
			x.shelve(p)
		}
		p.rules = append(p.rules, rule{acl, reachOf(acl)})
	}
	for _, p := range patterns {
		slices.SortFunc(p.rules, func(a, b rule) int { return kafka.CompareACLs(a.ACL, b.ACL) })
		p.everyones = p.rulesOf(kafka.Everyone)
		for i := range p.rules {
			if principal := p.rules[i].Principal; i == 0 || principal != p.rules[i-1].Principal {
				x.naming[principal] = append(x.naming[principal], p)
			}
		}
	}
	for _, s := range x.shelves {
		s.link()
	}
	return x
}

// shelve leaves out a pattern type of a later Kafka, whose matches aren't known.
func (x *Index) shelve(p *pattern) {
	s := x.shelves[p.Type]
	if s == nil {
		s = &shelf{literal: map[string]*pattern{}}
		x.shelves[p.Type] = s
	}
	switch p.Pattern {
	case kafka.Literal:
		s.literal[p.Name] = p
	case kafka.Prefixed:
		s.prefixed = append(s.prefixed, p)
	}
}

func (s *shelf) link() {
	slices.SortFunc(s.prefixed, func(a, b *pattern) int { return cmp.Compare(a.Name, b.Name) })
	for i, p := range s.prefixed {
		p.wider = s.prefixOf(p.Name, i)
	}
	for name, p := range s.literal {
		if name != kafka.Wildcard {
			p.wider = s.prefixOf(name, len(s.prefixed))
		}
	}
	s.star = s.prefixOf(kafka.Wildcard, len(s.prefixed))
	if all := s.literal[kafka.Wildcard]; all != nil {
		s.star = &pattern{Resource: all.Resource, rules: all.rules, everyones: all.everyones, wider: s.star}
	}
}

// prefixOf is the longest of the first prefixes that starts a name, or else the wildcard.
// Every prefix of a name also starts the last one that sorts before it, so it is in that one's chain.
func (s *shelf) prefixOf(name string, among int) *pattern {
	after := sort.Search(among, func(i int) bool { return s.prefixed[i].Name > name })
	if after > 0 {
		for p := s.prefixed[after-1]; p != nil && p.Pattern == kafka.Prefixed; p = p.wider {
			if strings.HasPrefix(name, p.Name) {
				return p
			}
		}
	}
	if strings.HasPrefix(name, kafka.Wildcard) {
		// StandardAuthorizer passes over a literal that only starts the name, and makes no exception for the wildcard.
		return nil
	}
	return s.literal[kafka.Wildcard]
}

// narrowest starts the chain of the patterns that fit a name.
func (x *Index) narrowest(kind kafka.ResourceType, name string) *pattern {
	s := x.shelves[kind]
	if s == nil {
		return nil
	}
	if name == kafka.Wildcard {
		return s.star
	}
	if p := s.literal[name]; p != nil {
		return p
	}
	return s.prefixOf(name, len(s.prefixed))
}

func (p *pattern) rulesOf(principal string) []rule {
	start := sort.Search(len(p.rules), func(i int) bool { return p.rules[i].Principal >= principal })
	end := start
	for end < len(p.rules) && p.rules[end].Principal == principal {
		end++
	}
	return p.rules[start:end]
}

// here gives the pattern's rules that hold for a principal: its own, and then everyone's.
func (p *pattern) here(principal string) [2][]rule {
	if principal == kafka.Everyone {
		return [2][]rule{p.everyones}
	}
	return [2][]rule{p.rulesOf(principal), p.everyones}
}

// holding gives the rules of the whole chain that hold for a principal, the narrowest pattern first.
func (p *pattern) holding(principal string) iter.Seq[*rule] {
	return func(yield func(*rule) bool) {
		for p := p; p != nil; p = p.wider {
			for _, rules := range p.here(principal) {
				for i := range rules {
					if !yield(&rules[i]) {
						return
					}
				}
			}
		}
	}
}

// Settings are those that the index was made with.
func (x *Index) Settings() kafka.Authorizer {
	return x.settings
}

// IsSuperUser reports whether a principal is known to be one. User:* in super.users stands for nobody.
func (x *Index) IsSuperUser(principal string) bool {
	return principal != kafka.Everyone && slices.Contains(x.settings.SuperUsers.Value, principal)
}

// Principals lists those that a binding names, and the known super users, sorted.
func (x *Index) Principals() []string {
	names := slices.AppendSeq(slices.Clone(x.settings.SuperUsers.Value), maps.Keys(x.naming))
	slices.Sort(names)
	return slices.Compact(names)
}

// Fitting lists the bindings whose pattern fits a resource, the narrowest pattern first.
func (x *Index) Fitting(kind kafka.ResourceType, name string) (acls []kafka.ACL) {
	for p := x.narrowest(kind, name); p != nil; p = p.wider {
		for _, r := range p.rules {
			acls = append(acls, r.ACL)
		}
	}
	return acls
}
