package authz

import (
	"cmp"
	"maps"
	"slices"

	"kastellan/kafka"
)

// Region is all the resources that a pattern fits, for a principal or everyone, from a host, a range or anywhere.
// No region has a super user.
type Region struct {
	kafka.Resource
	Client
}

// Portion is some operations in a region.
type Portion struct {
	Region
	Operations []kafka.Operation
	// NamedBy are patterns with bindings that name the principal and the host, where those are not wildcards
	// and no binding within the changed patterns does.
	NamedBy []kafka.Resource
}

// Shift is access that is gained or lost in all of a region, except in some parts of it.
type Shift struct {
	Portion
	Lost   bool
	Except []Portion
	// ByDefault is set if the resources had no binding before, or have none after, on a cluster that is open by default.
	ByDefault bool
}

// Difference is what creating and deleting some bindings does to the answers of Decide.
type Difference struct {
	// Shifts tell of every answer that changes, and of no other. Wider ones come first.
	Shifts []Shift
	// Idle are the bindings that have no part in any shift.
	Idle []kafka.ACL
}

// Transition is a cluster's bindings before and after a change, as far as they bear on it.
type Transition struct {
	// Before and After answer only for resources that a changed binding fits, and for the cluster.
	Before, After *Index
	both, changed *Index
	// moved has true for a binding that is created, and false for one that is deleted.
	moved map[kafka.ACL]bool
}

// NewTransition passes over what is created though it is there, or deleted though it isn't.
func NewTransition(acls map[kafka.ACL]bool, created, deleted []kafka.ACL) Transition {
	moved, changed, around := map[kafka.ACL]bool{}, map[kafka.ACL]bool{}, map[kafka.Resource]bool{}
	for i, acl := range slices.Concat(created, deleted) {
		if creates := i < len(created); creates != acls[acl] {
			moved[acl], changed[acl] = creates, true
			for _, wider := range acl.Covering() {
				around[wider] = true
			}
		}
	}
	t := Transition{changed: NewIndex(changed, kafka.Authorizer{}), moved: moved}
	near := map[kafka.ACL]bool{}
	for acl := range acls {
		if acl.Type == kafka.ResourceCluster || around[acl.Resource] || t.changed.chainOf(acl.Resource) != nil {
			near[acl] = true
		}
	}
	t.Before = NewIndex(near, kafka.Authorizer{})
	maps.Copy(near, changed)
	t.both = NewIndex(near, kafka.Authorizer{})
	maps.DeleteFunc(near, func(acl kafka.ACL, _ bool) bool { return changed[acl] && !moved[acl] })
	t.After = NewIndex(near, kafka.Authorizer{})
	return t
}

// With is the same transition under other settings.
func (t Transition) With(settings kafka.Authorizer) Transition {
	t.Before, t.After = t.Before.With(settings), t.After.With(settings)
	return t
}

// Touches reports whether a changed binding fits all of a pattern.
func (t Transition) Touches(r kafka.Resource) bool {
	return t.changed.chainOf(r) != nil
}

// With is an index of the same bindings under other settings.
func (x *Index) With(settings kafka.Authorizer) *Index {
	other := *x
	other.settings = settings
	return &other
}

// chainOf starts the chain of the patterns that fit all that a pattern does.
func (x *Index) chainOf(r kafka.Resource) *pattern {
	switch s := x.shelves[r.Type]; {
	case s == nil:
		return nil
	case r.Pattern == kafka.Prefixed:
		return s.prefixOf(r.Name, len(s.prefixed))
	case r.Name == kafka.Wildcard:
		return s.literal[kafka.Wildcard]
	}
	return x.narrowest(r.Type, r.Name)
}

// mark is where a shift starts, or where it doesn't hold.
type mark struct {
	host   string
	shift  int
	set    operationSet
	except bool
}

type place struct {
	*pattern
	principal string
}

// walk visits each kind of request that the bindings tell apart, the wider before the narrower, and corrects
// at each what the shifts so far say of it.
type walk struct {
	Transition
	shifts []Shift
	marks  map[place][]mark
	acting map[kafka.ACL]bool
}

// Difference takes time by the bindings near the changed ones, and not by the resources.
func (t Transition) Difference() Difference {
	w := walk{Transition: t, marks: map[place][]mark{}, acting: map[kafka.ACL]bool{}}
	for _, kind := range kafka.ResourceTypes() {
		if kind != kafka.ResourceCluster {
			for _, p := range t.touched(kind) {
				w.visit(p.Resource, p, w.isOpen(p.Resource) != w.isOpenAround(p))
			}
		} else if only := (kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: kafka.ClusterResourceName}); t.Touches(only) {
			w.visit(only, t.both.chainOf(only), true)
		}
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(t.moved)), func(acl kafka.ACL) bool { return w.acting[acl] })
	slices.SortFunc(idle, kafka.CompareACLs)
	return Difference{Shifts: w.shifts, Idle: idle}
}

// touched lists the patterns within the changed ones, each after those that cover it.
func (t Transition) touched(kind kafka.ResourceType) []*pattern {
	s := t.both.shelves[kind]
	if s == nil {
		return nil
	}
	patterns := slices.DeleteFunc(slices.AppendSeq(slices.Clone(s.prefixed), maps.Values(s.literal)), func(p *pattern) bool { return !t.Touches(p.Resource) })
	all := s.literal[kafka.Wildcard]
	slices.SortFunc(patterns, func(a, b *pattern) int {
		switch all {
		case a:
			return -1
		case b:
			return 1
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Pattern, a.Pattern))
	})
	return patterns
}

// openness says whether everyone may do anything, before and after.
type openness struct{ before, after bool }

func (w *walk) isOpen(r kafka.Resource) openness {
	open := w.Before.settings.AllowEveryone.Value
	return openness{open && w.Before.chainOf(r) == nil, open && w.After.chainOf(r) == nil}
}

func (w *walk) isOpenAround(p *pattern) openness {
	if p.wider != nil {
		return w.isOpen(p.wider.Resource)
	}
	open := w.Before.settings.AllowEveryone.Value
	return openness{open, open}
}

// visit leaves out the principals for whom a pattern is no different from the next wider one.
func (w *walk) visit(r kafka.Resource, p *pattern, concernsAll bool) {
	concernsAll = concernsAll || len(p.everyones) > 0
	var principals []string
	for q := p; q != nil && (q == p || concernsAll); q = q.wider {
		for i := range q.rules {
			if name := q.rules[i].Principal; name != kafka.Everyone && (i == 0 || name != q.rules[i-1].Principal) && !w.Before.IsSuperUser(name) {
				principals = append(principals, name)
			}
		}
	}
	slices.Sort(principals)
	if principals = slices.Compact(principals); concernsAll {
		principals = slices.Insert(principals, 0, kafka.Everyone)
	}
	before, after, open, every := w.Before.chainOf(r), w.After.chainOf(r), w.isOpen(r), honoured(r.Type)
	for _, principal := range principals {
		for _, host := range w.hostsOn(p, principal) {
			region := Region{r, Client{principal, host}}
			had, _ := w.Before.sets(before, region.Client)
			has, _ := w.After.sets(after, region.Client)
			if open.before {
				had = every
			}
			if open.after {
				has = every
			}
			w.correct(p, region, has&^had&every, had&^has&every, open.before != open.after)
		}
	}
}

// hostsOn lists those that a chain tells apart for a principal, each after those that contain it.
func (w *walk) hostsOn(chain *pattern, principal string) []string {
	hosts := []string{kafka.Wildcard}
	for r := range chain.holding(principal) {
		if r.Host != kafka.Wildcard {
			hosts = append(hosts, r.Host)
		}
	}
	if len(hosts) == 1 {
		return hosts
	}
	depth := func(host string) int {
		if host == kafka.Wildcard || isRange(host) {
			return rangeOf(host).Bits()
		}
		return 129
	}
	hosts = w.Before.distinctHosts(hosts)
	slices.SortStableFunc(hosts, func(a, b string) int { return cmp.Compare(depth(a), depth(b)) })
	return hosts
}
