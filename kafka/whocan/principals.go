package whocan

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// Listed is a principal in a list, with the bindings that name it.
type Listed struct {
	Name      string
	SuperUser bool
	// Topics, Groups and Others count its ALLOW bindings.
	Topics, Groups, Others, Denies int
}

// Roster is a list of principals.
type Roster struct {
	Basis
	Principals Page[Listed]
	// All counts them without the search.
	All int
}

// Principals lists those that bindings name, and the known super users.
func (v View) Principals(text string, page int) Roster {
	return v.roster(text, func(names []string) Page[string] { return pageOf(names, page) })
}

// PrincipalsWindow is Principals for a window.
func (v View) PrincipalsWindow(text string, window Window) Roster {
	return v.roster(text, func(names []string) Page[string] { return windowOf(names, window) })
}

func (v View) roster(text string, cut func([]string) Page[string]) Roster {
	all, contains := v.principals(), searchFor(text)
	names := keep(slices.Sorted(maps.Keys(all)), contains)
	return Roster{v.Basis(), convert(cut(names), func(name string) Listed { return all[name] }), len(all)}
}

func (v View) principals() map[string]Listed {
	all := map[string]Listed{}
	if !v.partial {
		for _, name := range v.Index.Settings().SuperUsers.Value {
			if v.Index.IsSuperUser(name) {
				all[name] = Listed{Name: name, SuperUser: true}
			}
		}
	}
	var listed Listed
	flush := func() {
		if listed.Topics+listed.Groups+listed.Others+listed.Denies > 0 {
			listed.SuperUser = all[listed.Name].SuperUser
			all[listed.Name] = listed
		}
	}
	v.eachSeen(func(acl *kafka.ACL) {
		if acl.Principal != listed.Name {
			flush()
			listed = Listed{Name: acl.Principal}
		}
		switch {
		case acl.Permission == kafka.Deny:
			listed.Denies++
		case acl.Type == kafka.ResourceTopic:
			listed.Topics++
		case acl.Type == kafka.ResourceGroup:
			listed.Groups++
		default:
			listed.Others++
		}
	})
	flush()
	return all
}

// Right has only the bindings that the person may see. Its host is empty if none of those names it.
type Right struct {
	authz.Right
	// Outside is set if something outside the person's grants has a part in it.
	Outside bool
}

func (v View) right(whole authz.Right) Right {
	if !v.partial {
		return Right{Right: whole}
	}
	r := Right{Right: whole}
	r.Rules, r.Except = v.seen(whole.Rules), v.seen(whole.Except)
	r.Outside = len(r.Rules) < len(whole.Rules) || len(r.Except) < len(whole.Except) || v.Index.IsSuperUser(r.Principal)
	if r.Host != kafka.Wildcard && !slices.ContainsFunc(r.Rules, func(acl kafka.ACL) bool { return acl.Host == r.Host }) {
		r.Host = ""
	}
	return r
}

// rights keeps one of those that differ only in a hidden host.
func (v View) rights(whole []authz.Right) []Right {
	rights := make([]Right, len(whole))
	for i, right := range whole {
		rights[i] = v.right(right)
	}
	return slices.CompactFunc(rights, func(a, b Right) bool {
		return a.Host == "" && a.Client == b.Client && a.Resource == b.Resource && slices.Equal(a.Operations, b.Operations)
	})
}

// Narrowing cuts down the lists of a principal's or a resource's page.
type Narrowing struct {
	// Text is a part of a name.
	Text string
	// Operation is empty for any.
	Operation kafka.Operation
}

// Portrait is all that a principal can do.
type Portrait struct {
	Basis
	Principal       string
	SuperUser, Open bool
	Powers          []string
	Assumed         authz.Assumptions
	// Named is set if a binding names it.
	Named bool
	// Patterns has a right for each pattern and host.
	Patterns Page[Right]
	// Topics has, for each topic that exists and that it may do something to, its rights by host.
	Topics Page[[]Right]
	// Reads and Writes count such topics, whatever the narrowing.
	Reads, Writes int
}

// Principal works for any principal.
func (v View) Principal(name string, narrowing Narrowing, patternPage, topicPage int) Portrait {
	profile, contains := v.Index.Profile(name), searchFor(narrowing.Text)
	p := Portrait{Basis: v.Basis(), Principal: name, Open: profile.Open, Assumed: profile.Assumed}
	if !v.partial {
		p.SuperUser, p.Powers = profile.SuperUser, profile.Powers
	}
	patterns := slices.DeleteFunc(profile.Rights, func(r authz.Right) bool { return !v.Sees(r.Resource) })
	p.Named = slices.ContainsFunc(patterns, func(r authz.Right) bool {
		return slices.ContainsFunc(r.Rules, func(acl kafka.ACL) bool { return acl.Principal == name && acl.Resource == r.Resource })
	})
	patterns = slices.DeleteFunc(patterns, func(r authz.Right) bool {
		return !fits(r.Resource, narrowing.Text) && !contains(r.Name) || narrowing.Operation != "" && !slices.Contains(r.Operations, narrowing.Operation)
	})
	p.Patterns = convert(pageOf(patterns, patternPage), v.right)

	var topics []string
	reachOf := v.Index.Reacher(name, kafka.ResourceTopic)
	for _, topic := range v.seenTopics() {
		reach := reachOf(topic)
		if reach.Has(kafka.OpRead) {
			p.Reads++
		}
		if reach.Has(kafka.OpWrite) {
			p.Writes++
		}
		if !reach.Empty() && contains(topic) && (narrowing.Operation == "" || reach.Has(narrowing.Operation)) {
			topics = append(topics, topic)
		}
	}
	p.Topics = convert(pageOf(topics, topicPage), func(topic string) []Right { return v.rights(v.Index.Rights(name, kafka.ResourceTopic, topic)) })
	return p
}
