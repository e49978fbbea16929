package whocan

import (
	"cmp"
	"net/url"
	"strings"

	"kastellan/kafka"
)

// Binding is an ACL in a list.
type Binding struct {
	kafka.ACL
	// Owners are the specs that own it, of those that the person may know of. Managed counts the others too.
	Owners  []string
	Managed bool
}

// Filter chooses bindings. An empty field takes all.
type Filter struct {
	// Text is a part of the principal, name or host, or a whole name that the pattern fits.
	Text       string
	Principal  string
	Type       kafka.ResourceType
	Permission kafka.Permission
	// Operation also takes the bindings for all operations.
	Operation kafka.Operation
	// Order is a column. With a "-" before it, it runs backwards.
	Order string
}

// orders leave equal bindings by principal, as the catalog has them.
var orders = map[string]func(a, b kafka.ACL) int{
	"resource": func(a, b kafka.ACL) int {
		return cmp.Or(cmp.Compare(b.Type, a.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Pattern, a.Pattern))
	},
	"permission": func(a, b kafka.ACL) int { return cmp.Compare(a.Permission, b.Permission) },
	"operation":  func(a, b kafka.ACL) int { return cmp.Compare(a.Operation, b.Operation) },
	"host":       func(a, b kafka.ACL) int { return cmp.Compare(a.Host, b.Host) },
}

// ParseFilter takes a principal without a type for a user. An error is a *Mistake.
func ParseFilter(values url.Values) (Filter, error) {
	f := &fields{Values: values}
	filter := Filter{
		Text: strings.TrimSpace(f.Get("q")), Principal: f.Get(FieldPrincipal), Order: f.Get("sort"),
		Type:       optionalWord(f, "type", "resource type", kafka.ResourceTypes()),
		Permission: optionalWord(f, "permission", "permission", []kafka.Permission{kafka.Allow, kafka.Deny}),
		Operation:  optionalWord(f, FieldOperation, "operation", kafka.Operations()),
	}
	if filter.Principal != "" && !strings.Contains(filter.Principal, ":") {
		filter.Principal = "User:" + filter.Principal
	}
	if column := strings.TrimPrefix(filter.Order, "-"); orders[column] == nil && column != "principal" {
		filter.Order = "principal"
	}
	return filter, f.err
}

func (f *Filter) takes(acl *kafka.ACL) bool {
	return (f.Principal == "" || acl.Principal == f.Principal) && (f.Type == "" || acl.Type == f.Type) &&
		(f.Permission == "" || acl.Permission == f.Permission) && (f.Operation == "" || acl.Operation == f.Operation || acl.Operation == kafka.OpAll)
}

// Found is the result of a search.
type Found struct {
	Basis
	Filter   Filter
	Bindings Page[Binding]
	// All counts the bindings that the person sees, and Fitting those found only since their pattern fits the text.
	All, Fitting int
}

// Search leaves the owners to the caller.
func (v View) Search(filter Filter, page int) Found {
	return v.search(filter, func(places []int) Page[int] { return pageOf(places, page) })
}

// SearchWindow is Search for a window.
func (v View) SearchWindow(filter Filter, window Window) Found {
	return v.search(filter, func(places []int) Page[int] { return windowOf(places, window) })
}

func (v View) search(filter Filter, cut func(places []int) Page[int]) Found {
	l := v.listing()
	has := l.having(filter.Text)
	found, named := Found{Basis: v.Basis(), Filter: filter}, v.namedTypes(l, has, filter)
	var places []int
	if !v.partial && filter.Text == "" {
		places = make([]int, 0, len(l.acls))
	}
	l.inOrder(filter.Order, func(i int) {
		acl, words := &l.acls[i], l.wordsOf[i]
		if v.partial && !v.Sees(acl.Resource) {
			return
		}
		switch found.All++; {
		case !filter.takes(acl):
		case has[words.name] || has[words.principal] || has[words.host]:
			places = append(places, i)
		case len(named) > 0 && fits(acl.Resource, filter.Text) && named[acl.Type]:
			places, found.Fitting = append(places, i), found.Fitting+1
		}
	})
	found.Bindings = convert(cut(places), func(i int) Binding { return Binding{ACL: l.acls[i]} })
	return found
}

func fits(r kafka.Resource, name string) bool {
	return fitsByName(r, name) || r.Pattern == kafka.Literal && r.Name == kafka.Wildcard
}

func fitsByName(r kafka.Resource, name string) bool {
	return r.Name == name || r.Pattern == kafka.Prefixed && strings.HasPrefix(name, r.Name)
}

// namedTypes says which types of resource the text seems to name. A * fits any text, and would flood a search for a principal or a host.
func (v View) namedTypes(l *listing, has []bool, filter Filter) map[kafka.ResourceType]bool {
	named, isClient := map[kafka.ResourceType]bool{}, false
	if filter.Text == "" {
		return named
	}
	if _, exists := v.State.Topics[filter.Text]; exists {
		named[cmp.Or(filter.Type, kafka.ResourceTopic)] = true
		return named
	}
	for i, words := range l.wordsOf {
		client, resource := has[words.principal] || has[words.host], &l.acls[i].Resource
		if fitting := fitsByName(*resource, filter.Text); (fitting || client && !isClient) && v.Sees(*resource) {
			if isClient = isClient || client; fitting {
				named[resource.Type] = true
			}
		}
	}
	if !isClient && kafka.CheckTopicName(filter.Text) == nil {
		named[kafka.ResourceTopic] = true
	}
	if !isClient && filter.Type != "" {
		named[filter.Type] = true
	}
	return named
}
