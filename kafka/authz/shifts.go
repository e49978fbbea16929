package authz

import (
	"maps"
	"slices"

	"kastellan/kafka"
)

// correct makes the shifts say of a region what is true there: it excepts what they claim wrongly, and adds what they leave out.
func (w *walk) correct(p *pattern, region Region, gained, lost operationSet, byDefault bool) {
	if gained|lost != 0 {
		w.credit(p, region.Client, gained, lost, byDefault)
	}
	here := place{p, region.Principal}
	unsaid := map[bool]operationSet{false: gained, true: lost}
	claims := w.claims(p, region.Client)
	for _, i := range slices.Sorted(maps.Keys(claims)) {
		shift, truth := &w.shifts[i], gained
		if shift.Lost {
			truth = lost
		}
		if wrong := claims[i] &^ truth; wrong != 0 {
			shift.Except = append(shift.Except, w.portion(p, region, wrong))
			w.marks[here] = append(w.marks[here], mark{region.Host, i, wrong, true})
		}
		unsaid[shift.Lost] &^= claims[i]
	}
	for _, isLoss := range [...]bool{true, false} {
		if set := unsaid[isLoss]; set != 0 {
			w.marks[here] = append(w.marks[here], mark{region.Host, len(w.shifts), set, false})
			w.shifts = append(w.shifts, Shift{Portion: w.portion(p, region, set), Lost: isLoss, ByDefault: byDefault})
		}
	}
}

// claims has, by shift, the operations that it says change for a client.
func (w *walk) claims(chain *pattern, client Client) (claims map[int]operationSet) {
	var exceptions []mark
	for p := chain; p != nil; p = p.wider {
		for _, principal := range [...]string{kafka.Everyone, client.Principal} {
			for _, m := range w.marks[place{p, principal}] {
				switch {
				case !w.Before.fits(m.host, client.Host):
				case m.except:
					exceptions = append(exceptions, m)
				case claims == nil:
					claims = map[int]operationSet{m.shift: m.set}
				default:
					claims[m.shift] = m.set
				}
			}
		}
	}
	for _, m := range exceptions {
		claims[m.shift] &^= m.set
	}
	return claims
}

// credit notes the changed bindings that have a part in what a client gains or loses.
func (w *walk) credit(chain *pattern, client Client, gained, lost operationSet, byDefault bool) {
	if byDefault && client == (Client{kafka.Everyone, kafka.Wildcard}) {
		// Whomever a first or a last binding names, it closes or opens the resource.
		for p := chain; p != nil; p = p.wider {
			for _, r := range p.rules {
				w.acting[r.ACL] = true
			}
		}
	}
	for r := range chain.holding(client.Principal) {
		created, moved := w.moved[r.ACL]
		effect := lost
		if created == (r.Permission == kafka.Allow) {
			effect = gained
		}
		if moved && r.reach&effect != 0 && w.Before.fits(r.Host, client.Host) {
			w.acting[r.ACL] = true
		}
	}
}

func (w *walk) portion(chain *pattern, region Region, set operationSet) Portion {
	portion := Portion{Region: region, Operations: set.list()}
	namedBy := func(names func(*rule) bool) {
		for r := range chain.holding(region.Principal) {
			if names(r) {
				if !w.Touches(r.Resource) && r.Type != kafka.ResourceCluster {
					portion.NamedBy = append(portion.NamedBy, r.Resource)
				}
				return
			}
		}
	}
	if region.Principal != kafka.Everyone {
		namedBy(func(r *rule) bool { return r.Principal == region.Principal })
	}
	if region.Host != kafka.Wildcard {
		namedBy(func(r *rule) bool { return r.Host == region.Host })
	}
	return portion
}

// Within is Decide for the resources of a pattern that no narrower one fits. The answer's name is the pattern's.
func (x *Index) Within(region Region, operation kafka.Operation) Answer {
	return x.decide(x.chainOf(region.Resource), Question{region.Client, operation, region.Type, region.Name})
}

// Reaches lists the operations that a binding allows or denies, of those that have an effect on its type.
func Reaches(acl kafka.ACL) []kafka.Operation {
	return (reachOf(acl) & honoured(acl.Type)).list()
}
