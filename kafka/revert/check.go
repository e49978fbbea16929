package revert

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// replaced stands in an item for the deleting and creating again of a topic. No config has such a name.
const replaced = "(replaced)"

// aim is something that the inverse needs a step for. An object that is to exist has the empty value.
type aim struct {
	item
	to *string
	// missed is the note for when the plan has no such step.
	missed Note
}

func (s *subject) aim(field string, to *string) {
	what := fmt.Sprintf("%s of %s doesn't go back to %s", field, s, inWords(to))
	switch {
	case field == replaced:
		what = s.String() + " isn't recreated"
	case field == "" && to == nil:
		what = s.String() + " isn't deleted"
	case field == "":
		what = s.String() + " doesn't come back"
	case to == nil:
		what = fmt.Sprintf("%s of %s isn't removed", field, s)
	}
	why := "the plan has no step for it"
	if s.shared[item{s.object, field}] {
		why = "another spec owns it too"
	} else if to == nil {
		why = "the spec doesn't own it"
	}
	s.aims = append(s.aims, aim{item{s.object, field}, to, s.noteOf(Left, what+", since "+why)})
}

// effect is what a plan does to an item.
type effect struct {
	field    string
	from, to *string
}

func (s *subject) effects() []effect {
	var all []effect
	creates := s.did(plan.Create)
	deletes := s.did(plan.Delete)
	was, left := sides(s.done)
	switch kind := s.object.Kind; {
	case kind == plan.KindQuota:
	case kind == plan.KindSchema && s.did(plan.Register):
		was, left = values{plan.SchemaVersion: "the latest"}, values{plan.SchemaVersion: "a new one"}
		if level := slices.IndexFunc(s.done, func(step plan.Step) bool { return step.Action == plan.Alter }); level >= 0 {
			from, to := sides(s.done[level : level+1])
			all = append(all, effect{spec.Compatibility, from.get(spec.Compatibility), to.get(spec.Compatibility)})
		}
	case creates && deletes:
		all = append(all, effect{field: replaced, to: new(string)})
	case deletes:
		return []effect{{}}
	case creates && kind != plan.KindTopic:
		return []effect{{to: new(string)}}
	case creates:
		all = append(all, effect{to: new(string)})
	case s.step.Was != nil:
		was, left = partsOf(*s.step.Was), partsOf(*s.step.Stream)
	}
	for _, name := range changed(was, left) {
		all = append(all, effect{name, was.get(name), left.get(name)})
	}
	return all
}

// Check compares the plan of the edited spec with the inverse. It adds to the notes what the plan doesn't do, and what it does besides.
func (v Inverse) Check(p *plan.Plan) Notes {
	open := make(map[item]*string, len(v.aims))
	for _, a := range v.aims {
		open[a.item] = a.to
	}
	var extra Notes
	for _, s := range subjectsOf(p.Steps, nil) {
		effects := s.effects()
		others := slices.DeleteFunc(slices.Clone(effects), func(e effect) bool {
			to, aimed := open[item{s.object, e.field}]
			if aimed = aimed && same(e.field, to, e.to); aimed {
				delete(open, item{s.object, e.field})
			}
			return aimed
		})
		if len(others) > 0 || len(effects) == 0 && (!v.touched[s.object] || s.step.Writes()) {
			extra = append(extra, s.noteOf(Extra, s.doing(others)))
		}
	}
	notes := slices.Clone(v.Notes)
	for _, a := range v.aims {
		if _, missed := open[a.item]; missed {
			notes = append(notes, a.missed)
		}
	}
	return append(notes, extra...)
}

// ForRetry fits the notes of a revert to another plan of its revision, which has other steps if the cluster or the options differ.
func (ns Notes) ForRetry(first, retry []plan.Step) Notes {
	planned, needs := map[string]bool{}, map[string]bool{}
	for _, step := range first {
		planned[step.InFull()] = true
	}
	var extra Notes
	for _, s := range subjectsOf(retry, nil) {
		if needs[s.step.Needs()] = true; slices.ContainsFunc(s.done, func(step plan.Step) bool { return step.Writes() && !planned[step.InFull()] }) {
			extra = append(extra, s.noteOf(Extra, s.doing(s.effects())))
		}
	}
	kept := slices.DeleteFunc(slices.Clone(ns), func(n Note) bool { return n.Sort == Extra && (!needs[n.Needs] || slices.Contains(extra, n)) })
	return append(kept, extra...)
}

func (s *subject) doing(effects []effect) string {
	if len(effects) == 0 || effects[0].field == "" {
		return s.step.String()
	}
	if effects[0].field == replaced {
		return "delete " + s.String() + " with its records, and create it again"
	}
	words := make([]string, len(effects))
	for i, e := range effects {
		words[i] = fmt.Sprintf("%s from %s to %s", e.field, inWords(e.from), inWords(e.to))
	}
	return "change " + s.String() + ": " + strings.Join(words, ", ")
}

// ReleasesMore reports whether Options.Release has the plan keep something that the spec has dropped for another reason.
func (v Inverse) ReleasesMore(p *plan.Plan) bool {
	return v.Options.Release && slices.ContainsFunc(p.Steps, func(step plan.Step) bool {
		object := objectOf(step)
		return slices.ContainsFunc(step.Releases, func(name string) bool { return !isShape(name) && !v.givesUp[item{object, name}] }) ||
			step.Kind == plan.KindACL && step.Action == plan.Release && !v.touched[object]
	})
}
