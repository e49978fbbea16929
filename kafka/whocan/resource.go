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
	Readers, Writers []string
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
	named, hidden := map[string]bool{kafka.Everyone: true}, map[string]bool{}
	for _, acl := range v.seen(fitting) {
		named[acl.Principal] = true
		c.Prefix = c.Prefix || acl.Pattern == kafka.Prefixed && acl.Name == r.Name && (r.Type != kafka.ResourceTopic || c.Note != "")
	}
	var rights []authz.Right
	for _, right := range audience.Rights {
		if !named[right.Principal] {
			if len(right.Operations) > 0 {
				hidden[right.Principal] = true
			}
			continue
		}
		if slices.Contains(right.Operations, kafka.OpRead) {
			c.Readers = append(c.Readers, right.Principal)
		}
		if slices.Contains(right.Operations, kafka.OpWrite) {
			c.Writers = append(c.Writers, right.Principal)
		}
		// What everyone may do, the principal that is searched for may too.
		if (contains(right.Principal) || right.Principal == kafka.Everyone) && (narrowing.Operation == "" || slices.Contains(right.Operations, narrowing.Operation)) {
			rights = append(rights, right)
		}
	}
	c.Readers, c.Writers, c.Hidden = slices.Compact(c.Readers), slices.Compact(c.Writers), len(hidden)
	c.Rights = pageOf(v.rights(rights), page)
	return c
}
