package whocan

import (
	"net/url"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// ParseNarrowing reads the fields q and operation. An error is a *Mistake.
func ParseNarrowing(values url.Values) (Narrowing, error) {
	f := &fields{Values: values}
	operation := optionalWord(f, FieldOperation, "operation", kafka.Operations())
	if operation == kafka.OpAll {
		operation = ""
	}
	return Narrowing{strings.TrimSpace(f.Get("q")), operation}, f.err
}

// Crowd is the principals that may do an operation. Hidden counts those that only bindings outside the person's grants name.
type Crowd struct {
	Names  []string
	Hidden int
}

// crowdOf takes rights in the order of their principals. With all, any operation counts.
func crowdOf(rights []authz.Right, operation kafka.Operation, named map[string]bool) Crowd {
	var all []string
	for _, right := range rights {
		if slices.Contains(right.Operations, operation) || operation == kafka.OpAll && len(right.Operations) > 0 {
			all = append(all, right.Principal)
		}
	}
	all = slices.Compact(all)
	names := keep(all, func(principal string) bool { return named[principal] })
	return Crowd{names, len(all) - len(names)}
}

// Company is who can do what to one resource.
type Company struct {
	Basis
	Resource   kafka.Resource
	SuperUsers []string
	// Guarded is set if a binding fits it, and Open if none does and that lets everyone in.
	Guarded, Open bool
	Assumed       authz.Assumptions
	// Prefix is set if the name is that of a prefixed pattern, and of no topic that the console knows.
	Prefix bool
	// Note is a sentence if it is a topic that the console doesn't know.
	Note string
	// Rights are by principal and host. User:* stands for all that have none of their own.
	Rights Page[Right]
	// Readers and Writers may do that from some host, whatever the narrowing.
	Readers, Writers Crowd
	// Hidden counts the principals that may do something, and that only bindings outside the person's grants name.
	Hidden int
}

// Resource is for one that the person sees.
func (v View) Resource(r kafka.Resource, narrowing Narrowing, page int) Company {
	audience, fitting, contains := v.Index.Audience(r.Type, r.Name), v.Index.Fitting(r.Type, r.Name), searchFor(narrowing.Text)
	c := Company{Basis: v.Basis(), Resource: r, Guarded: len(fitting) > 0, Open: audience.Open, Assumed: audience.Assumed, Note: v.lacksTopic(r.Type, r.Name)}
	if !v.partial {
		c.SuperUsers = audience.SuperUsers
	}
	named := map[string]bool{kafka.Everyone: true}
	for _, acl := range v.seen(fitting) {
		named[acl.Principal] = true
		c.Prefix = c.Prefix || acl.Pattern == kafka.Prefixed && acl.Name == r.Name && (r.Type != kafka.ResourceTopic || c.Note != "" || r.Name == kafka.Wildcard)
	}
	c.Readers, c.Writers = crowdOf(audience.Rights, kafka.OpRead, named), crowdOf(audience.Rights, kafka.OpWrite, named)
	c.Hidden = crowdOf(audience.Rights, kafka.OpAll, named).Hidden
	rights := keep(audience.Rights, func(r authz.Right) bool {
		// What everyone may do, the principal that is searched for may too.
		wanted := contains(r.Principal) || r.Principal == kafka.Everyone
		return named[r.Principal] && wanted && (narrowing.Operation == "" || slices.Contains(r.Operations, narrowing.Operation))
	})
	c.Rights = pageOf(v.rights(rights), page)
	return c
}
